"""NumPy's arrays of every kind, and what turns into one: lists and sparse matrices."""

import copy
from typing import Any

import numpy as np

from ballast._inputs.cells import Cells, Table, Unfit, are_large
from ballast._inputs.coding import cast
from ballast._inputs.objects import read_objects
from ballast._tables import Array


def read_array(column: Array, dtype: Any, mixed: bool, nulls: Array | None = None) -> Cells:
    kind = column.dtype.kind
    if kind in "OT":
        return read_objects(column.astype(object, copy=False), dtype, mixed, nulls)
    if kind in "SU":
        levels = np.unique(column if nulls is None else column[~nulls])
        return Cells(np.searchsorted(levels, column).astype(np.int32), dtype, nulls, levels)
    if kind == "c":
        raise Unfit("holds complex numbers; give the real and imaginary parts as columns")
    if kind not in "fiubMm" or column.ndim > 1:
        raise Unfit("holds several values in a cell; give each a column of its own")
    return Cells(column.astype(column.dtype.newbyteorder("="), copy=False), dtype, nulls)


def plain_values(cells: Cells) -> Array:
    """With NaN or NaT for nulls, where the dtype has one."""
    if cells.objects is not None:
        return cells.objects
    if cells.levels is not None:
        return cells.spread(cells.levels)
    if cells.nulls is None or cells.kind not in "fMm":
        return cells.values
    blank = np.array("nan" if cells.kind == "f" else "NaT", cells.values.dtype)
    return np.where(cells.nulls, blank, cells.values)


class NumpyTable(Table):
    _masked = False

    def __init__(self, array: Array) -> None:
        self._array, self.shape = array, array.shape
        if array.dtype.names and array.ndim == 1:
            self.names = array.dtype.names
            self.shape = (len(array), len(self.names))

    def _column(self, array: Array, column: int) -> Array:
        if self.names:
            return array[self.names[column]]
        place: Any = np.unravel_index(column, self.shape[1:]) if len(self.shape) > 1 else ()
        return array[(slice(None), *place)]

    def read(self, column: int, mixed: bool = False) -> Cells:
        cells = self._column(self._array, column)
        nulls = np.ma.getmaskarray(cells) if self._masked else None
        return read_array(np.asarray(cells), cells.dtype, mixed, nulls)

    def write(self, columns: list[Cells], index: Any) -> Any:
        # Another rank may have wider numbers or longer texts.
        types = [
            c.levels.dtype if c.dtype.kind in "SU" and c.levels is not None else c.dtype
            for c in columns
        ]
        if self.names:
            dtype = np.dtype(list(zip(self.names, types, strict=True)))
        else:
            dtype = types[0] if len(set(types)) == 1 else np.result_type(*set(types))
        made = np.empty((len(columns[0].values), *self._array.shape[1:]), dtype)
        if self._masked:
            made = np.ma.masked_array(made, False)
        for c, cells in enumerate(columns):
            self._column(made, c)[:] = plain_values(cells)
            if self._masked and cells.nulls is not None:
                self._column(np.ma.getmaskarray(made), c)[:] = cells.nulls
        return self.write_block(made, index)

    def emptied(self) -> Table:
        empty = copy.copy(self)
        NumpyTable.__init__(empty, self._array[:0].copy())
        return empty

    def block_type(self) -> np.dtype[Any] | None:
        array, dtype = self._array, self._array.dtype
        plain = dtype.kind in "fiu" or (dtype.kind == "b" and len(self.shape) > 2)
        if not plain or self._masked or dtype.itemsize > 8:
            return None
        if dtype.kind == "f" or dtype.itemsize < 4:
            return dtype
        # The library copies integers, so to tidy them first would be a second copy.
        tidy = dtype.isnative and array.flags.c_contiguous and array.flags.aligned
        return dtype if tidy and not are_large(array) else None

    def block(self) -> Array:
        return self._array

    def write_block(self, block: Array, index: Any) -> Any:
        return block


class MaskedTable(NumpyTable):
    _masked = True


class ListTable(NumpyTable):
    """Numbers take the dtype that NumPy gives them, unless that would change one."""

    def __init__(self, rows: Any) -> None:
        array = np.asarray(rows)
        rounded = array.dtype == np.float64 and (np.abs(array) >= 2**53).any()
        super().__init__(np.array(rows, object) if rounded or array.dtype.kind in "SU" else array)

    def write_block(self, block: Array, index: Any) -> Any:
        return list(block) if block.dtype.kind in "Mm" else block.tolist()


class SparseTable(NumpyTable):
    """The library has dense rows only."""

    def __init__(self, matrix: Any) -> None:
        self._class, self._dtype = type(matrix), matrix.dtype
        # The library would copy integers once more.
        wide = matrix.dtype.kind in "iu" and matrix.dtype.itemsize >= 4
        self.whole = wide and not are_large(matrix.tocoo().data)
        super().__init__((matrix.astype(float) if self.whole else matrix).toarray(order="C"))

    def write_block(self, block: Array, index: Any) -> Any:
        return self._class(cast(block, self._dtype) if self.whole else block)
