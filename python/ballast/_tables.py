"""Rows as the library takes them, and the making of its tables."""

import enum
from collections.abc import Callable
from ctypes import byref, c_void_p
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ballast._library import TYPES, CColumn, c_texts, encode, library
from ballast._ranks import Rank

Array = NDArray[Any]


class Kind(enum.IntEnum):
    NUMBERS = 0
    WHOLE_NUMBERS = 1
    CATEGORIES = 2


@dataclass(frozen=True)
class Column:
    name: str | None = None
    unit: str | None = None
    kind: Kind = Kind.NUMBERS
    categories: tuple[str, ...] = ()  # the names of the codes 0, 1 and so on


@dataclass(frozen=True)
class Features:
    values: Array  # rows x columns, contiguous, and of one of the library's types
    # Resampled rows in the form of the caller's, from their values and the job's result.
    rebuild: Callable[[Array, Any], Any]
    columns: tuple[Column, ...] | None = None
    image: tuple[int, int, int] | None = None


@dataclass(frozen=True)
class Labels:
    codes: Array  # int64; or float64, the values of a continuous label
    names: tuple[str, ...] | None  # of the codes 0, 1 and so on; None if they are the labels
    decode: Callable[[Array], Array]  # from codes to the caller's labels
    rebuild: Callable[[Array, Any], Any]  # the same in the caller's form, given the job's result

    @property
    def continuous(self) -> bool:
        return bool(self.codes.dtype.kind == "f")


@dataclass
class Rows:
    features: Features
    labels: Labels | None = None
    weights: Array | None = None  # float64
    fold_keys: Array | None = None  # int64
    times: Array | None = None  # float64
    split: Array | None = None  # uint8


def _describe(columns: tuple[Column, ...]) -> Any:
    described = (CColumn * len(columns))()
    for c_column, column in zip(described, columns, strict=True):
        c_column.name = None if column.name is None else encode(column.name)
        c_column.unit = None if column.unit is None else encode(column.unit)
        c_column.kind = column.kind
        if column.categories:
            c_column.category_count = len(column.categories)
            c_column.categories = c_texts(list(column.categories))
    return described


def make_table(rank: Rank, rows: Rows) -> int | None:
    """This rank's part, which borrows the arrays and lives until the rank's work ends."""
    features, labels = rows.features, rows.labels
    own = rank.share(len(features.values))
    values, table = features.values[own], c_void_p()
    rank.call(
        "table_borrow", values.ctypes.data, TYPES.index(values.dtype), *values.shape, byref(table)
    )
    rank.cleanup.callback(library.ballast_table_destroy, table)
    if features.columns:
        rank.call("table_set_columns", table, _describe(features.columns))
    if features.image:
        rank.call("table_set_image", table, *features.image)
    if labels and labels.names is not None:
        names = c_texts(list(labels.names))
        rank.call(
            "table_set_named_labels", table, labels.codes[own].ctypes.data, names, len(labels.names)
        )
    elif labels:
        setter = "table_set_continuous_labels" if labels.continuous else "table_set_labels"
        rank.call(setter, table, labels.codes[own].ctypes.data)
    for name in ("weights", "fold_keys", "times", "split"):
        if (array := getattr(rows, name)) is not None:
            rank.call(f"table_set_{name}", table, array[own].ctypes.data)
    return table.value
