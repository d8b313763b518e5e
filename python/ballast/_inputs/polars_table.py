"""Polars' frames and series. Imported only when one is passed."""

from typing import Any

import numpy as np
import polars as pl

from ballast._inputs.cells import Cells, Table, Unfit, object_array
from ballast._inputs.objects import read_objects

CLASSES = (pl.DataFrame, pl.Series)


def _time_type(dtype: Any) -> str | None:
    if dtype in (pl.Datetime, pl.Duration):
        return f"{'M' if dtype == pl.Datetime else 'm'}8[{dtype.time_unit}]"
    return "M8[D]" if dtype == pl.Date else "m8[ns]" if dtype == pl.Time else None


def _read(series: Any, mixed: bool) -> Cells:
    dtype, levels = series.dtype, None
    if dtype.is_nested():
        raise Unfit(f"holds several values in a cell ({dtype}); give each a column of its own")
    if dtype in (pl.String, pl.Categorical):
        series = series.cast(pl.String)
        series = series.cast(pl.Enum(series.drop_nulls().unique()))
    if series.dtype == pl.Enum:
        levels = object_array(series.dtype.categories.to_list())
    elif dtype.is_decimal() or str(dtype).endswith("128") or not _is_plain(dtype):
        return read_objects(object_array(series.to_list()), dtype, mixed)
    nulls = series.is_null().to_numpy() if series.null_count() else None
    series = series.to_physical()
    values = (series if nulls is None else series.fill_null(strategy="zero")).to_numpy()
    if view := _time_type(dtype):
        values = values.astype(np.int64, copy=False).view(view)
    return Cells(values, dtype, nulls, levels, dtype == pl.Enum, dtype == pl.Enum)


def _is_plain(dtype: Any) -> bool:
    return bool(dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean)


def _write(name: str, cells: Cells) -> Any:
    if cells.objects is not None:
        return pl.Series(name, cells.objects.tolist(), cells.dtype)
    series = pl.Series(name, cells.values.view(np.int64) if cells.kind in "Mm" else cells.values)
    if cells.nulls is not None and cells.nulls.any():
        series = pl.select(pl.when(pl.Series(~cells.nulls)).then(series).alias(name)).to_series()
    if cells.levels is not None:
        series = pl.Series(name, cells.levels.tolist(), pl.String).gather(series)
    return series.cast(cells.dtype)


class PolarsTable(Table):
    def __init__(self, given: Any) -> None:
        self._given, self.shape = given, given.shape
        if isinstance(given, pl.DataFrame):
            self.names = tuple(given.columns)

    def read(self, column: int, mixed: bool = False) -> Cells:
        return _read(self._given if self.names is None else self._given.to_series(column), mixed)

    def write(self, columns: list[Cells], index: Any) -> Any:
        if self.names is None:
            return _write(self._given.name, columns[0])
        return pl.DataFrame([_write(*each) for each in zip(self.names, columns, strict=True)])

    def emptied(self) -> Table:
        return PolarsTable(self._given.clear())
