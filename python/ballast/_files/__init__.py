"""Parquet, HDF5 and other files as Arrow tables. Their libraries are imported only when needed."""

import os
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any

Path = str | os.PathLike[str]

_EXTRAS = {"pyarrow": "parquet", "h5py": "hdf5", "zarr": "zarr", "uproot": "root", "mpi4py": "mpi"}


def need(library: str, purpose: str) -> Any:
    try:
        return import_module(library)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {library}, which cannot be imported ({error}); "
            f"install it with: pip install 'ballast[{_EXTRAS[library]}]'"
        ) from None


def read(
    glob: Path | Iterable[Path],
    comm: Any = None,
    *,
    columns: Sequence[str] | None = None,
    flatten: bool = True,
) -> Any:
    """The rows of Parquet, HDF5, Arrow, .npy, Zarr or ROOT files, as one pyarrow Table.

    `glob` is a file, a folder or a pattern, or a list of them. With `comm`, a communicator of
    mpi4py, each rank reads and gets an even share of the rows, in order, and all ranks get the same
    types and categories. `columns` names the columns to read, which by default are all.
    With `flatten`, lists of one length become the columns NAME.0, NAME.1 and so on, as ballast's
    functions need them.

        table = ballast.read("events/*.parquet")
        X, y = table.drop_columns("label"), table["label"]
    """
    need("pyarrow", "ballast.read")
    from ballast._files.shares import read_share
    from ballast._files.team import Team

    specs = [glob] if isinstance(glob, (str, os.PathLike)) else glob
    chosen = [columns] if isinstance(columns, str) else columns
    return read_share([os.fspath(spec) for spec in specs], chosen, flatten, Team(comm))
