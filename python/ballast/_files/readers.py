"""Reading a stretch of rows from one file, with the library of its format."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ballast._files import need
from ballast._files.cells import FOREIGN, batch_rows, nest
from ballast._files.listing import File, naturally

# The schema of a bare matrix has this key, since the names of its columns are made up.
UNNAMED = b"ballast.unnamed"


class Reader(ExitStack):
    """An open file. It holds no rows, and `batches` holds a bounded number at a time."""

    schema: Any

    def __init__(self, file: File) -> None:
        super().__init__()

    def count(self) -> int:
        raise NotImplementedError

    def batches(self, names: Sequence[str], rows: range) -> Iterator[Any]:
        raise NotImplementedError


def overlap(rows: range, first: int, count: int) -> range:
    """Those of the rows that lie in a stretch, counted from its start."""
    return range(max(rows.start - first, 0), min(rows.stop - first, count))


def steps(rows: range, cells_in_a_row: int) -> Iterator[slice]:
    step = batch_rows(cells_in_a_row)
    return (slice(start, min(start + step, rows.stop)) for start in rows[::step])


def _cut(batches: Iterator[Any], rows: range) -> Iterator[Any]:
    first = 0
    while first < rows.stop and (batch := next(batches, None)) is not None:
        if wanted := overlap(rows, first, len(batch)):
            yield batch.slice(wanted.start, len(wanted))
        first += len(batch)


class Parquet(Reader):
    def __init__(self, file: File) -> None:
        super().__init__(file)
        source = self.enter_context(pa.OSFile(file.path))
        self.file = pq.ParquetFile(source, buffer_size=1 << 16, pre_buffer=False)
        self.schema = self.file.schema_arrow

    def count(self) -> int:
        return int(self.file.metadata.num_rows)

    def batches(self, names: Sequence[str], rows: range) -> Iterator[Any]:
        first = 0
        for number in range(self.file.num_row_groups):
            group = self.file.metadata.row_group(number)
            if wanted := overlap(rows, first, group.num_rows):
                cells = sum(group.column(c).num_values for c in range(group.num_columns))
                step = batch_rows(cells // group.num_rows)
                yield from _cut(self.file.iter_batches(step, [number], names, False), wanted)
            first += group.num_rows


class Arrow(Reader):
    """The file format, which is also Feather's, and the stream format."""

    def __init__(self, file: File) -> None:
        super().__init__(file)
        self.source = self.enter_context(pa.OSFile(file.path))
        self.indexed = self.source.read(6) == b"ARROW1"
        self.schema = self._open([]).schema

    def _open(self, fields: list[int]) -> Any:
        self.source.seek(0)
        opener = pa.ipc.open_file if self.indexed else pa.ipc.open_stream
        return opener(self.source, options=pa.ipc.IpcReadOptions(included_fields=fields))

    def _lengths(self) -> Iterator[int]:
        stored = self._open([0])
        if self.indexed:
            return (len(stored.get_batch(b)) for b in range(stored.num_record_batches))
        return map(len, stored)

    def count(self) -> int:
        return sum(self._lengths())

    def batches(self, names: Sequence[str], rows: range) -> Iterator[Any]:
        lengths = list(self._lengths()) if self.indexed else []
        stored, first = self._open([self.schema.get_field_index(name) for name in names]), 0
        if not self.indexed:
            yield from _cut(iter(stored), rows)
        for number, length in enumerate(lengths):
            if wanted := overlap(rows, first, length):
                yield stored.get_batch(number).slice(wanted.start, len(wanted))
            first += length


def from_numpy(values: Any) -> Any:
    """Rows with further dimensions become lists of a fixed size."""
    if values.dtype.kind in "SUTO":
        flat = pa.array(values.ravel().tolist(), pa.string())
    else:
        flat = pa.array(np.ascontiguousarray(values, values.dtype.newbyteorder("=")).ravel())
    return nest(flat, values.shape[1:])


def type_of(dtype: Any, shape: tuple[int, ...]) -> Any:
    try:
        return from_numpy(np.empty((0, *shape), dtype)).type if all(shape) else FOREIGN
    except pa.ArrowException:
        return FOREIGN


class Arrays(Reader):
    """A bare matrix or a record array is a table. Any other array is one column."""

    def describe(self, arrays: dict[str, Any], bare: bool) -> None:
        self.arrays = arrays
        # For each column: its array, and what picks it from a block of that array's rows.
        self.places: dict[str, tuple[str, Any]] = {}
        fields, unnamed = [], False
        for key, array in arrays.items():
            if not array.shape:
                raise ValueError("it holds one value, and no rows")
            picks: dict[str, Any] = {key: ...}
            if array.dtype.names:
                picks = {name: name for name in array.dtype.names}
            elif unnamed := bare and len(array.shape) == 2:
                picks = {f"column_{c}": np.s_[:, c] for c in range(array.shape[1])}
            empty = np.empty((0, *array.shape[1:]), array.dtype)
            for name, pick in picks.items():
                self.places[name] = key, pick
                fields.append((name, type_of(empty[pick].dtype, empty[pick].shape[1:])))
        self.schema = pa.schema(fields, {UNNAMED: b""} if unnamed else None)

    def count(self) -> int:
        lengths = {array.shape[0]: key for key, array in self.arrays.items()}
        if len(lengths) != 1:
            found = ", ".join(f"{key} has {rows} rows" for rows, key in lengths.items())
            raise ValueError(f"it must hold arrays with as many rows, but {found or 'has none'}")
        return int(next(iter(lengths)))

    def block(self, key: str, rows: slice) -> Any:
        return self.arrays[key][rows]

    def batches(self, names: Sequence[str], rows: range) -> Iterator[Any]:
        places = [self.places[name] for name in names]
        keys = {key for key, _ in places}
        cells = (prod(a.shape[1:]) * max(1, a.dtype.itemsize // 8) for a in self.arrays.values())
        for step in steps(rows, sum(cells)):
            blocks = {key: self.block(key, step) for key in keys}
            yield pa.record_batch([from_numpy(blocks[key][pick]) for key, pick in places], names)


class NumPy(Arrays):
    def __init__(self, file: File) -> None:
        super().__init__(file)
        self.path = file.path
        self.describe({"X": self.block("X", ...)}, bare=True)

    def block(self, key: str, rows: Any) -> Any:
        # Each block is mapped afresh, so that the pages of earlier ones are let go.
        return np.lib.format.open_memmap(self.path, "r")[rows]


class Zarr(Arrays):
    def __init__(self, file: File) -> None:
        super().__init__(file)
        stored = need("zarr", f"reading {file.path}").open(file.path, mode="r")
        if hasattr(stored, "shape"):
            self.describe({"X": stored}, bare=True)
        elif groups := sorted(stored.group_keys()):
            raise ValueError(f"it holds groups; name one, as in {file.path}/{groups[0]}")
        else:
            keys = sorted(stored.array_keys(), key=naturally)
            self.describe({key: stored[key] for key in keys if stored[key].shape}, bare=False)
        for key, array in self.arrays.items():
            if packed := {"scale_factor", "add_offset", "_FillValue"} & set(array.attrs):
                raise ValueError(f"{key} has a {min(packed)}; write it with xarray's to_netcdf")


class Root(Reader):
    def __init__(self, file: File) -> None:
        super().__init__(file)
        uproot = need("uproot", f"reading {file.path}")
        source = self.enter_context(open(file.path, "rb"))  # noqa: SIM115
        stored = self.enter_context(uproot.open(source, array_cache=None))
        trees = stored.keys(filter_classname=["TTree", "TNtuple*", "*RNTuple"], cycle=False)
        if (file.tree not in trees) if file.tree else len(trees) != 1:
            raise ValueError(
                f"its trees are {', '.join(trees)}; name one, as in {file.path}:{trees[0]}"
                if trees
                else "it holds no tree"
            )
        self.tree = stored[file.tree or trees[0]]
        names = self.tree.keys(recursive=False)
        self.schema = pa.schema((name, self._type_of(name)) for name in names)

    def _read(self, name: str, rows: slice) -> Any:
        import awkward

        values = self.tree[name].array(entry_start=rows.start, entry_stop=rows.stop)
        return awkward.to_arrow(values, extensionarray=False)

    def _type_of(self, name: str) -> Any:
        try:
            return self._read(name, slice(0, 0)).type
        except Exception:  # A branch of objects that uproot cannot read may yet be left out.
            return FOREIGN

    def count(self) -> int:
        return int(self.tree.num_entries)

    def batches(self, names: Sequence[str], rows: range) -> Iterator[Any]:
        for step in steps(rows, len(names)):
            yield pa.record_batch([self._read(name, step) for name in names], names)
