"""Each rank's share of some files, as a table in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ballast._files.categories import Categories
from ballast._files.cells import leaves, with_room
from ballast._files.dataset import open_dataset
from ballast._files.survey import Column, merge_columns
from ballast._files.team import Team


def _with_one_dictionary(column: Any, team: Team) -> Any:
    def collect() -> Categories:
        found = Categories()
        for chunk in column.chunks:
            found.add(chunk)
        return found

    listed = team.merged(collect, Categories.merge).in_order()
    type = with_room(column.type, len(listed))
    values = pa.array(listed, type.value_type)
    # A rank without rows has the categories too.
    chunks = column.chunks or [pa.array([], column.type)]
    codes = (
        pc.index_in(c.dictionary, values).take(c.indices).cast(type.index_type) for c in chunks
    )
    return pa.chunked_array(
        [pa.DictionaryArray.from_arrays(each, values, ordered=type.ordered) for each in codes]
    )


def _flattened(table: Any, team: Team) -> Any:
    def measure() -> list[Column]:
        columns = [Column(field.name, field.type) for field in table.schema]
        for column, values in zip(columns, table.columns, strict=True):
            for chunk in values.chunks if column.lengths and not column.fault() else ():
                column.add(chunk)
        return columns

    fields, arrays = [], []
    columns = team.merged(measure, merge_columns)
    for column, field, values in zip(columns, table.schema, table.columns, strict=True):
        if column.fault() or not (column.shape and column.width):
            fields.append(field)
            arrays.append(values)
            continue
        flats = [leaves(chunk, column.shape) for chunk in values.chunks]
        for cell, name in enumerate(column.cell_names):
            chunks = [flat.take(np.arange(cell, len(flat), column.width)) for flat in flats]
            fields.append(pa.field(name, column.leaf))
            arrays.append(pa.chunked_array(chunks, column.leaf))
    return pa.table(arrays, schema=pa.schema(fields, table.schema.metadata))


def read_share(
    specs: Sequence[str], columns: Sequence[str] | None, flatten: bool, team: Team
) -> Any:
    dataset = open_dataset(specs, team, origins=columns is not None)
    for name in columns or ():
        if name not in dataset.names:
            raise ValueError(f"there is no column {name!r}; there are {', '.join(dataset.names)}")
    dataset = dataset.select(dataset.names if columns is None else list(columns))
    rows = team.share(dataset.rows)
    table = team.each(lambda: pa.Table.from_batches(dataset.batches(rows), dataset.schema))
    for position, field in enumerate(dataset.schema):
        if pa.types.is_dictionary(field.type):
            column = _with_one_dictionary(table[position], team)
            table = table.set_column(position, field.with_type(column.type), column)
    return _flattened(table, team) if flatten else table
