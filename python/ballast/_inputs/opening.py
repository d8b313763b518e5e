"""Recognising what the caller passed, without importing a library that the caller has not."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np

from ballast._inputs.cells import Table, Unfit
from ballast._inputs.numpy_table import ListTable, MaskedTable, NumpyTable, SparseTable

_LIBRARIES = {"pandas": "Pandas", "polars": "Polars", "pyarrow": "Arrow"}


@contextmanager
def about(subject: str) -> Iterator[None]:
    try:
        yield
    except Unfit as fault:
        raise ValueError(f"{subject} {fault}") from None


def _open(given: Any, name: str) -> Table:
    homes = {cls.__module__.partition(".")[0] for cls in type(given).__mro__}
    for library in homes & _LIBRARIES.keys():
        module = import_module(f"ballast._inputs.{_LIBRARIES[library].lower()}_table")
        if isinstance(given, module.CLASSES):
            table: Table = getattr(module, f"{_LIBRARIES[library]}Table")(given)
            return table
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(given):
        return SparseTable(given)
    if "numpy.ma" in sys.modules and isinstance(given, np.ma.MaskedArray):
        return MaskedTable(given)
    if isinstance(given, (list, tuple, range)):
        try:
            return ListTable(given)
        except ValueError:
            raise ValueError(
                f"`{name}` is ragged: its rows differ in length; give each as many values, with "
                "None for those that are missing"
            ) from None
    # NumPy would try to index a lazy frame.
    return NumpyTable(np.empty(()) if hasattr(given, "collect") else np.asarray(given))


def open_table(given: Any, name: str) -> Table:
    table = _open(given, name)
    if not table.shape:
        remedy = "an array, a list, or a frame or series of pandas, Polars or Arrow"
        raise TypeError(
            f"`{name}` is of the type {type(given).__name__}, which has no rows to read; "
            + ("call its collect() first" if hasattr(given, "collect") else f"pass {remedy}")
        )
    return table


def open_column(given: Any, name: str) -> Table:
    table = open_table(given, name)
    if table.shape[1:] not in ((), (1,)):
        if table.shape[0] == 0:
            return NumpyTable(np.empty(0))
        raise ValueError(
            f"`{name}` has the shape {table.shape}; give one value for each row, as one column"
        )
    return table
