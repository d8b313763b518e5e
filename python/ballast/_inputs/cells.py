"""The form in which any library's table is read and written: one column at a time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ballast._tables import Array


class Unfit(ValueError):
    """What is wrong with a column, as the end of a sentence that starts with the column's name."""


@dataclass(frozen=True)
class Cells:
    """One column, with nothing lost."""

    values: Array  # numbers, booleans, dates in UTC, durations, or positions among the levels
    dtype: Any  # the caller's, of whichever library
    nulls: Array | None = None  # true where the value means nothing
    levels: Array | None = None  # the texts or categories
    declared: bool = False  # the levels and their order are part of the dtype
    ordered: bool = False  # and that order has a meaning
    objects: Array | None = None  # the cells themselves, if they are Python objects
    example: Any = None  # one of those, for new ones to resemble

    @property
    def kind(self) -> str:
        """As in NumPy, with "i" for all integers and "c" for levels."""
        return "c" if self.levels is not None else self.values.dtype.kind.replace("u", "i")

    def missing(self) -> Array:
        absent = np.isnan(self.values) if self.kind in "fMm" else np.zeros(len(self.values), bool)
        return absent if self.nulls is None else np.asarray(absent | self.nulls)

    def take(self, rows: Array) -> "Cells":
        nulls, objects = (None if a is None else a[rows] for a in (self.nulls, self.objects))
        return replace(self, values=self.values[rows], nulls=nulls, objects=objects)

    def spread(self, per_level: Array) -> Array:
        """Each row's entry. Those of nulls mean nothing."""
        if len(per_level) == 0:
            return np.zeros(len(self.values), per_level.dtype)
        return per_level.take(self.values, mode="clip")


def object_array(items: Sequence[Any]) -> Array:
    """Unlike np.array, it does not look inside the items."""
    return np.fromiter(items, object, len(items))


def are_large(integers: Array) -> bool:
    """Whether float64 might round any."""
    wide = integers.itemsize == 8 and integers.size > 0
    return wide and max(int(integers.max()), -int(integers.min())) >= 2**53


class Table(ABC):
    """What the caller passed: a table, or a single column."""

    shape: tuple[int, ...]
    names: tuple[str, ...] | None = None
    index: Any = None  # of pandas
    whole = False  # the block has floats that stand for integers

    @abstractmethod
    def read(self, column: int, mixed: bool = False) -> Cells:
        """With `mixed`, text and numbers may stand side by side as categories."""

    @abstractmethod
    def write(self, columns: list[Cells], index: Any) -> Any:
        """Other rows, in the caller's form."""

    @abstractmethod
    def emptied(self) -> "Table":
        """The same without rows, for a rank that has none."""

    def block_type(self) -> np.dtype[Any] | None:
        """The dtype, if all cells have the same, and float64 holds them exactly."""
        return None

    def block(self) -> Array:
        raise NotImplementedError

    def write_block(self, block: Array, index: Any) -> Any:
        raise NotImplementedError

    @property
    def width(self) -> int:
        return math.prod(self.shape[1:])
