"""pandas' frames, series, indexes and arrays. Imported only when one is passed."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ballast._inputs.cells import Cells, Table, Unfit, object_array
from ballast._inputs.numpy_table import plain_values, read_array
from ballast._tables import Array

CLASSES = (pd.DataFrame, pd.Series, pd.Index, pd.api.extensions.ExtensionArray)
_NULLABLE = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)


def _read(series: Any, mixed: bool) -> Cells:
    dtype = series.dtype
    if isinstance(dtype, (np.dtype, pd.SparseDtype)):
        return read_array(np.asarray(series), dtype, mixed)
    array = series.array
    if isinstance(dtype, pd.CategoricalDtype):
        codes, levels = array.codes, object_array(dtype.categories.tolist())
        return Cells(codes, dtype, codes < 0, levels, True, bool(dtype.ordered))
    if isinstance(dtype, pd.DatetimeTZDtype):
        return Cells(array.tz_convert(None).to_numpy(), dtype)
    if isinstance(array, _NULLABLE):
        zero = dtype.numpy_dtype.type(0)
        return Cells(array.to_numpy(dtype.numpy_dtype, na_value=zero), dtype, array.isna())
    if isinstance(dtype, pd.StringDtype):
        codes, levels = array.factorize()
        return Cells(codes.astype(np.int32), dtype, codes < 0, levels.to_numpy(object))
    if isinstance(dtype, pd.ArrowDtype):
        from ballast._inputs.arrow_table import read_arrow

        return read_arrow(array.__arrow_array__(), dtype, mixed)
    if isinstance(dtype, pd.PeriodDtype):
        raise Unfit("holds periods; make them dates with .dt.to_timestamp(), or text")
    return read_array(array.to_numpy(object), dtype, mixed)


def _write(cells: Cells) -> Any:
    dtype, nulls = cells.dtype, cells.nulls
    if isinstance(dtype, pd.ArrowDtype):
        from ballast._inputs.arrow_table import write_arrow

        return pd.arrays.ArrowExtensionArray(write_arrow(cells, dtype.pyarrow_dtype))
    if cells.levels is not None and cells.objects is None:
        codes = np.where(cells.missing(), -1, cells.values)
        if not isinstance(dtype, pd.CategoricalDtype):
            return pd.array(cells.levels, dtype).take(codes, allow_fill=True)
        if dtype.categories.tolist() != cells.levels.tolist():
            dtype = pd.CategoricalDtype(cells.levels.tolist())
        return pd.Categorical.from_codes(codes, dtype=dtype)
    if isinstance(dtype, np.dtype):
        return plain_values(cells).astype(dtype, copy=False)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return pd.array(plain_values(cells)).tz_localize("UTC").tz_convert(dtype.tz)
    if issubclass(dtype.construct_array_type(), _NULLABLE):
        return dtype.construct_array_type()(
            cells.values, cells.missing() if nulls is None else nulls
        )
    return pd.array(plain_values(cells), dtype)


class PandasTable(Table):
    def __init__(self, given: Any) -> None:
        self._given, self.shape = given, given.shape
        if isinstance(given, (pd.DataFrame, pd.Series)):
            self.index = given.index
        # Columns that pandas has only numbered have no names.
        if given.ndim == 2 and given.columns.tolist() != list(range(given.shape[1])):
            self.names = tuple(map(str, given.columns))

    @cached_property
    def _series(self) -> list[Any]:
        given = self._given
        if isinstance(given, pd.DataFrame):
            return [series for _, series in given.items()]
        if isinstance(given, pd.MultiIndex):
            given = given.to_flat_index()
        return [given if isinstance(given, pd.Series) else pd.Series(given)]

    def read(self, column: int, mixed: bool = False) -> Cells:
        return _read(self._series[column], mixed)

    def write(self, columns: list[Cells], index: Any) -> Any:
        # With its dtype stated, a column of objects is not taken for text or dates.
        made = [pd.Series(a, dtype=a.dtype, copy=False) for a in map(_write, columns)]
        given = self._given
        if isinstance(given, pd.DataFrame):
            result = pd.DataFrame(dict(enumerate(made)), copy=False)
            result.columns = given.columns
        elif isinstance(given, pd.Series):
            result = made[0]
            result.name = given.name
        else:
            return pd.Index(made[0], name=given.name) if hasattr(given, "name") else made[0].array
        if index is not None:
            result.index = index
        return result

    def emptied(self) -> Table:
        return PandasTable(self._given.take(np.empty(0, np.intp)))

    def block_type(self) -> np.dtype[Any] | None:
        dtype, *others = set(self._given.dtypes)
        plain = isinstance(dtype, np.dtype) and dtype.kind == "f" and dtype.itemsize <= 8
        return dtype if plain and not others else None

    def block(self) -> Array:
        # pandas joins its blocks by columns, and turning those into rows would be a second copy.
        frame = self._given
        made = np.empty(frame.shape, frame.dtypes.iloc[0])
        step = max(1024, (1 << 18) // frame.shape[1])
        for first in range(0, len(frame), step):
            made[first : first + step] = frame.iloc[first : first + step].to_numpy()
        return made

    def write_block(self, block: Array, index: Any) -> Any:
        return pd.DataFrame(block, index, self._given.columns, copy=False)
