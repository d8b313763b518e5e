"""Arrow's tables, batches and arrays. Imported only when one is passed."""

from typing import Any

import numpy as np
import pyarrow as pa

from ballast._inputs.cells import Cells, Table, Unfit, object_array
from ballast._inputs.objects import objects_of, read_objects

CLASSES = (pa.Table, pa.RecordBatch, pa.Array, pa.ChunkedArray)
_TEXTS = ("string", "large_string", "string_view")


def _integers(kind: Any) -> Any:
    return pa.int32() if kind.bit_width == 32 else pa.int64()


def _read_dictionary(array: Any, dtype: Any) -> Cells:
    codes = array.indices.fill_null(0).to_numpy()
    levels = object_array(array.dictionary.to_pylist())
    nulls = array.indices.is_null().to_numpy(zero_copy_only=False)
    if array.dictionary.null_count:
        nulls |= array.dictionary.is_null().to_numpy(zero_copy_only=False)[codes]
    # The order of an unordered dictionary is an accident of how the file was read.
    return Cells(codes, dtype, nulls, levels, array.type.ordered, array.type.ordered)


def read_arrow(array: Any, dtype: Any, mixed: bool) -> Cells:
    if str(array.type) in _TEXTS:
        array = array.cast(pa.large_string()).dictionary_encode()
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    kind, types = array.type, pa.types
    if types.is_dictionary(kind):
        return _read_dictionary(array, dtype)
    if types.is_nested(kind):
        raise Unfit(f"holds several values in a cell ({kind}); give each a column of its own")
    if types.is_date(kind):
        array, view = array.cast(pa.date32()).view(pa.int32()), "M8[D]"
    elif types.is_timestamp(kind) or types.is_duration(kind) or types.is_time(kind):
        letter = "M" if types.is_timestamp(kind) else "m"
        array, view = array.view(_integers(kind)), f"{letter}8[{kind.unit}]"
    elif types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
        view = None
    else:
        return read_objects(object_array(array.to_pylist()), dtype, mixed)
    nulls = array.is_null().to_numpy(zero_copy_only=False) if array.null_count else None
    if nulls is not None and not types.is_floating(kind):
        array = array.fill_null(False if types.is_boolean(kind) else 0)
    values = array.to_numpy(zero_copy_only=False)
    return Cells(values.astype(np.int64, copy=False).view(view) if view else values, dtype, nulls)


def write_arrow(cells: Cells, kind: Any) -> Any:
    if cells.objects is not None or pa.types.is_null(kind):
        objects = objects_of(cells) if cells.objects is None else cells.objects
        return pa.array(objects.tolist(), kind)
    if cells.levels is not None:
        codes, levels = pa.array(cells.values, mask=cells.nulls), cells.levels.tolist()
        if not pa.types.is_dictionary(kind):
            return pa.array(levels, pa.large_string()).take(codes).cast(kind)
        codes, levels = codes.cast(kind.index_type), pa.array(levels, kind.value_type)
        return pa.DictionaryArray.from_arrays(codes, levels, ordered=kind.ordered)
    if cells.kind not in "Mm":
        return pa.array(cells.values, kind, mask=cells.nulls)
    stored = pa.date32() if pa.types.is_date(kind) else kind
    ticks = pa.array(cells.values.view(np.int64), mask=cells.nulls)
    return ticks.cast(_integers(stored)).view(stored).cast(kind)


class ArrowTable(Table):
    def __init__(self, given: Any) -> None:
        self._given, self.shape = given, (len(given),)
        if isinstance(given, (pa.Table, pa.RecordBatch)):
            self.shape, self.names = (len(given), given.num_columns), tuple(given.schema.names)

    def read(self, column: int, mixed: bool = False) -> Cells:
        array = self._given if self.names is None else self._given.column(column)
        return read_arrow(array, array.type, mixed)

    def write(self, columns: list[Cells], index: Any) -> Any:
        return self._of([write_arrow(cells, cells.dtype) for cells in columns])

    def _of(self, arrays: list[Any]) -> Any:
        given = self._given
        if self.names is None:
            return pa.chunked_array(arrays) if isinstance(given, pa.ChunkedArray) else arrays[0]
        fields = [field.with_type(a.type) for field, a in zip(given.schema, arrays, strict=True)]
        return type(given).from_arrays(arrays, schema=pa.schema(fields, given.schema.metadata))

    def emptied(self) -> Table:
        # A slice would be pickled with all that it was cut from.
        kinds = [self._given.type] if self.names is None else self._given.schema.types
        return ArrowTable(self._of([pa.nulls(0, kind) for kind in kinds]))
