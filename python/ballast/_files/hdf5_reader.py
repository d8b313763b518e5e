"""Plain HDF5 as a table: what convert and the program write, and arrays saved with h5py."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from ballast._files import cells, need
from ballast._files.listing import File
from ballast._files.readers import UNNAMED, Reader, from_numpy, steps, type_of

# Attributes of /X with the columns' types, and with their shapes and the label's position.
SCHEMA, LAYOUT = "arrow_schema", "arrow_layout"
# The group with a dataset for each column that float64 rounds, named by the column's position.
EXACT = "exact"
# What the names of the columns from /ballast start with.
ORIGINS = "ballast/"
# The classes of a boolean label, as HDF5 spells them, by which its predictions are known.
BOOLEANS = ["FALSE", "TRUE"]

_NAME_HOLDERS = ("feature_names", "column_names", "columns", "names")
# Attributes that mean more than this reader knows, and who does know.
_OTHER_LIBRARIES = {
    "pandas_type": "pandas",
    "encoding-type": "anndata",
    "MATLAB_class": "hdf5storage",
    **dict.fromkeys(("DIMENSION_LIST", "scale_factor", "add_offset", "valid_range"), "xarray"),
}
_DATES = {word + cells.SINCE: pa.timestamp(unit) for unit, word in cells.STEPS.items()}
_DATES["days" + cells.SINCE] = pa.date32()


def _texts(values: Any) -> list[str]:
    return [v.decode() if isinstance(v, bytes) else str(v) for v in np.ravel(values)]


class _Dataset:
    def __init__(self, stored: Any) -> None:
        self.stored, self.path, self.attrs = stored, stored.name[1:], dict(stored.attrs)
        self.width = prod(stored.shape[1:])
        self.units = _texts(self.attrs.get("units", ""))
        self.whole = set(np.ravel(self.attrs.get("integer_columns", [])))
        self.fills = [
            v for k in ("_FillValue", "missing_value") for v in np.ravel(self.attrs.get(k, []))
        ]

    def unit(self, cell: int) -> str:
        return self.units[cell % len(self.units)] if self.units else ""

    def categories(self, cell: int, dtype: Any) -> dict[int, str] | None:
        if f"categories_{cell}" in self.attrs:
            names = _texts(self.attrs[f"categories_{cell}"])
            return dict(zip(self.attrs.get(f"codes_{cell}", range(len(names))), names, strict=True))
        members = (dtype.metadata or {}).get("enum")
        return dict(sorted((code, name) for name, code in members.items())) if members else None


@dataclass
class _Column:
    name: str
    type: Any
    dataset: _Dataset
    # A field of a compound dataset, or the first of the column's cells in a flattened row.
    place: str | int
    shape: tuple[int, ...] = ()
    categories: dict[int, str] | None = None
    scale: int = 1
    exact: Any = None
    converted: bool = False

    def _named(self, values: Any, missing: Any, categories: dict[int, str]) -> Any:
        codes = np.array(list(categories))
        missing = missing | ~np.isin(values, codes)
        indices = pa.array(np.searchsorted(codes, values), mask=missing)
        names = pa.array(categories.values(), pa.string())
        if not types.is_dictionary(self.type):
            return names.cast(self.type).take(indices)
        return pa.DictionaryArray.from_arrays(
            indices.cast(self.type.index_type),
            names.cast(self.type.value_type),
            ordered=self.type.ordered,
        )

    def read(self, block: Any, rows: slice) -> Any:
        if isinstance(self.place, str):
            values = block[self.place]
        else:
            values = block.reshape(len(block), -1)[:, self.place : self.place + prod(self.shape)]
        values, leaf = values.ravel(), cells.leaf_type(self.type)
        if values.dtype.kind not in "biuf":
            return cells.nest(from_numpy(values), self.shape)
        values = values.astype(values.dtype.newbyteorder("="), copy=False)
        missing = np.isin(values, self.dataset.fills)
        if values.dtype.kind == "f" and (self.converted or not types.is_floating(leaf)):
            missing |= cells.nulls_in(values, leaf)
        if self.categories is not None:
            return self._named(values, missing, self.categories)
        exact = None if self.exact is None else self.exact[rows].ravel()
        flat = cells.restore(
            values * self.scale if self.scale > 1 else values, missing, leaf, exact
        )
        array = cells.nest(flat, self.shape, self.converted)
        if types.is_dictionary(self.type):
            array = array.dictionary_encode()
        elif hasattr(self.type, "storage_type"):
            return self.type.wrap_array(array.cast(self.type.storage_type))
        return array.cast(self.type)


def _infer(name: str, dataset: _Dataset, place: str | int, shape: tuple[int, ...] = ()) -> _Column:
    """A column of the type that the attributes which the program reads suggest."""
    dtype = dataset.stored.dtype[place].base if isinstance(place, str) else dataset.stored.dtype
    cell = place if isinstance(place, int) else -1
    ragged = dtype.kind == "O" and (dtype.metadata or {}).get("vlen") not in (str, bytes)
    column = _Column(
        name, cells.FOREIGN if ragged else type_of(dtype, shape), dataset, place, shape
    )
    if shape or dtype.kind not in "iuf":
        return column
    categories = dataset.categories(cell, dtype)
    if name == "prediction" and categories == dict(enumerate(BOOLEANS)):
        return replace(column, type=pa.bool_())
    if categories is not None:
        texts = pa.string() if name == "prediction" else pa.dictionary(pa.int32(), pa.string())
        return replace(column, type=texts, categories=categories)
    if date := _DATES.get(dataset.unit(cell)):
        if date == pa.timestamp("s") and dtype.kind == "f":
            return replace(column, type=pa.timestamp("us"), scale=10**6)
        return replace(column, type=date)
    return replace(column, type=pa.int64()) if cell in dataset.whole else column


def _plain_columns(dataset: _Dataset) -> list[_Column]:
    stored, attrs = dataset.stored, dataset.attrs
    if fields := stored.dtype.names:
        return [_infer(f, dataset, f, stored.shape[1:] + stored.dtype[f].shape) for f in fields]
    if stored.ndim == 1:
        return [_infer(_texts(attrs.get("name", dataset.path))[0], dataset, 0)]
    lists = [_texts(attrs[holder]) for holder in _NAME_HOLDERS if holder in attrs]
    lists.append([f"{dataset.path}_{name}" for name in _texts(attrs.get("classes", []))])
    if dataset.path == "X" and stored.ndim == 2:
        lists.append([f"column_{cell}" for cell in range(dataset.width)])
    for names in lists:
        if len(names) == dataset.width:
            return [_infer(name, dataset, cell) for cell, name in enumerate(names)]
    return [_infer(dataset.path, dataset, 0, stored.shape[1:])]


def _converted_columns(schema: Any, x: _Dataset, y: _Dataset | None, exact: Any) -> list[_Column]:
    layout = json.loads(x.attrs[LAYOUT])
    columns, cell = [], 0
    for position, (field, shape) in enumerate(zip(schema, layout["shapes"], strict=True)):
        dataset, place = (y, 0) if position == layout["label"] else (x, cell)
        cell += prod(shape) if dataset is x else 0
        if dataset is None:
            continue
        column = _infer(field.name, dataset, place, tuple(shape))
        type, leaf = field.type, cells.leaf_type(field.type)
        categories = dataset.categories(place, dataset.stored.dtype)
        if types.is_dictionary(type):
            type = cells.with_room(type, len(categories or ()))
        # Where the program joined files that differ, the first one's type may no longer hold.
        if cells.is_text(leaf):
            column = replace(column, type=type, categories=categories or {})
        elif dataset.unit(place) == cells.unit_of(leaf) and (
            types.is_boolean(leaf) or not categories
        ):
            column = _Column(field.name, type, dataset, place, tuple(shape))
            column.exact = exact.get(str(position))
        columns.append(replace(column, converted=True))
    return columns


class Hdf5(Reader):
    def __init__(self, file: File) -> None:
        super().__init__(file)
        h5py = need("h5py", f"reading {file.path}")
        stored = self.enter_context(h5py.File(file.path, "r"))
        found: dict[str, Any] = {"": stored}
        stored.visititems(found.__setitem__)
        for path, member in found.items():
            for mark in _OTHER_LIBRARIES.keys() & member.attrs.keys():
                raise ValueError(
                    f"/{path} needs {_OTHER_LIBRARIES[mark]}; read it with that library"
                )
            if path.endswith("indptr"):
                raise ValueError(f"/{path} is part of a sparse matrix; read it with SciPy")
        arrays = {
            p: m for p, m in found.items() if getattr(m, "shape", None) and p not in _NAME_HOLDERS
        }
        lengths = Counter(len(array) for array in arrays.values())
        if not lengths:
            raise ValueError("it holds no dataset with rows")
        leads = [arrays[p] for p in ("X", "weight", "prediction") if p in arrays]
        self.rows = len(leads[0]) if leads else max(lengths)
        for array in arrays.values():
            if array.is_virtual:
                _check_sources(array, file.path)
        datasets = {p: _Dataset(a) for p, a in arrays.items() if len(a) == self.rows}

        columns, fields, metadata = [], {}, None
        if "X" in datasets and SCHEMA in datasets["X"].attrs:
            schema = pa.ipc.read_schema(pa.py_buffer(datasets["X"].attrs[SCHEMA].tobytes()))
            x, y = datasets.pop("X"), datasets.pop("y", None)
            columns = _converted_columns(schema, x, y, stored.get(EXACT, {}))
            datasets = {p: d for p, d in datasets.items() if not p.startswith(f"{EXACT}/")}
            fields, metadata = {field.name: field for field in schema}, schema.metadata
        for path in sorted(datasets, key=lambda p: (p != "X", p.startswith(ORIGINS), p == "y", p)):
            columns += _plain_columns(datasets[path])
        if not fields and columns[0].name == "column_0":
            metadata = {UNNAMED: b""}
        self.columns = {column.name: column for column in columns}
        described = (
            fields.get(c.name, pa.field(c.name, c.type)).with_type(c.type) for c in columns
        )
        self.schema = pa.schema(described, metadata)

    def count(self) -> int:
        return int(self.rows)

    def batches(self, names: Sequence[str], rows: range) -> Iterator[Any]:
        columns = [self.columns[name] for name in names]
        datasets = {column.dataset for column in columns}
        for step in steps(rows, max(len(columns), sum(dataset.width for dataset in datasets))):
            blocks = {dataset: dataset.stored[step] for dataset in datasets}
            yield pa.record_batch([c.read(blocks[c.dataset], step) for c in columns], names)


def _check_sources(array: Any, path: str) -> None:
    """HDF5 would give fill values for the rows of a missing part."""
    for source in array.virtual_sources():
        if (
            source.file_name != "."
            and not (Path(path).resolve().parent / source.file_name).exists()
        ):
            raise ValueError(f"its part {source.file_name} is missing")
