"""A table as /X and /y, with the attributes that `ballast import` writes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from ballast._files import cells
from ballast._files.dataset import is_plain_integer
from ballast._files.hdf5_reader import BOOLEANS, EXACT, LAYOUT, SCHEMA
from ballast._files.readers import UNNAMED
from ballast._files.survey import Column


@dataclass
class Stored:
    """A dataset with one entry of this shape for each row."""

    dtype: Any
    shape: tuple[int, ...] = ()
    attrs: dict[str, Any] = field(default_factory=dict)


def _fits_float32(type: Any) -> bool:
    if types.is_integer(type) or types.is_floating(type):
        return bool(type.bit_width <= (16 if types.is_integer(type) else 32))
    return bool(cells.is_text(type) or types.is_boolean(type) or types.is_null(type))


class Layout:
    def __init__(
        self, schema: Any, columns: Sequence[Column], label: str | None, categorical: set[str]
    ) -> None:
        self.features = [column for column in columns if column.name != label]
        self.label = next((column for column in columns if column.name == label), None)
        self.categories = {c.name: self._texts(c) for c in columns if cells.is_text(c.leaf)}
        self.categorical = categorical | {
            c.name
            for c in columns
            if cells.is_text(c.leaf) or types.is_boolean(c.leaf) or types.is_dictionary(c.type)
        }
        self.datasets = {"X": self._matrix(UNNAMED in (schema.metadata or {}))}
        position = schema.names.index(label) if self.label else None
        self.datasets["X"].attrs |= {
            SCHEMA: np.frombuffer(schema.serialize(), np.uint8),
            LAYOUT: json.dumps({"label": position, "shapes": [c.shape for c in columns]}),
        }
        if self.label:
            self.datasets["y"] = self._labels(self.label)
        self.exact = {
            f"{EXACT}/{position}": column
            for position, column in enumerate(columns)
            if column.rounded and cells.is_whole(column.leaf)
            if column is not self.label or column.nulls
        }
        for path, column in self.exact.items():
            self.datasets[path] = Stored(
                cells.integer_type(column.leaf).to_pandas_dtype(), column.shape
            )

    def _texts(self, column: Column) -> Any:
        numeric = column is self.label and all(map(is_plain_integer, column.texts.values))
        return pa.array(column.texts.in_order(int if numeric else None), pa.large_string())

    def _marks(self, columns: Sequence[Column], categorical: set[str]) -> dict[str, Any]:
        each = [column for column in columns for _ in range(column.width)]
        units = [unit for c in columns for unit in [cells.unit_of(c.leaf)] * c.width]
        marked = [j for j, c in enumerate(each) if c.name in categorical]
        whole = [
            j for j, c in enumerate(each) if c.name not in categorical and cells.is_whole(c.leaf)
        ]
        marks = {"categorical": marked, "integer_columns": whole, "units": any(units) and units}
        for j in marked:
            if each[j].name in self.categories:
                marks[f"categories_{j}"] = self.categories[each[j].name].to_pylist()
        return {name: value for name, value in marks.items() if value}

    def _matrix(self, unnamed: bool) -> Stored:
        columns, first = self.features, self.features[0]
        dtype = np.float32 if all(_fits_float32(column.leaf) for column in columns) else np.float64
        attrs = self._marks(columns, self.categorical)
        # A lone column of images keeps their shape, which the program can use.
        shape = tuple(getattr(first.type, "shape", first.shape))
        if len(columns) == 1 and len(shape) > 1 and not getattr(first.type, "permutation", None):
            return Stored(dtype, shape, attrs)
        if not unnamed:
            attrs["feature_names"] = [name for column in columns for name in column.cell_names]
        return Stored(dtype, (sum(column.width for column in columns),), attrs)

    def _labels(self, column: Column) -> Stored:
        attrs = {"name": column.name, **self._marks([column], set(self.categories))}
        if types.is_boolean(column.leaf):
            attrs |= {"categorical": [0], "categories_0": BOOLEANS}
        if column.nulls or not (cells.is_whole(column.leaf) or "categorical" in attrs):
            return Stored(np.float64, (), attrs)
        return Stored(np.uint64 if column.leaf == pa.uint64() else np.int64, (), attrs)

    def _numbers(self, column: Column, batch: Any) -> Any:
        leaves = cells.leaves(batch[column.name], column.shape)
        return cells.numbers(leaves, self.categories.get(column.name))

    def encode(self, batch: Any) -> dict[str, Any]:
        """These rows of each dataset."""
        parts = [self._numbers(c, batch).reshape(len(batch), -1).T for c in self.features]
        # Joined as rows and then transposed, which is faster than writing into columns.
        blocks = {"X": np.concatenate(parts).T}
        whole = dict(self.exact)
        if self.label and cells.is_whole(self.label.leaf) and not self.label.nulls:
            whole["y"] = self.label
        elif self.label:
            blocks["y"] = self._numbers(self.label, batch)
        for path, column in whole.items():
            blocks[path] = cells.integers(cells.leaves(batch[column.name], column.shape))
        return {p: np.ascontiguousarray(b, self.datasets[p].dtype) for p, b in blocks.items()}
