"""What must be known of every column before the first row is written."""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from ballast._files import cells
from ballast._files.categories import Categories
from ballast._files.team import Team

MOST_TEXTS, MOST_TEXT_BYTES, MOST_COLUMNS = 65536, 64 << 20, 1 << 20


@dataclass
class Column:
    name: str
    type: Any
    # For each depth of its lists, the lengths that occur.
    lengths: dict[int, set[int]] = field(default_factory=dict)
    texts: Categories = field(default_factory=Categories)
    nulls: bool = False
    # Whether float64 rounds some value.
    rounded: bool = False
    not_text: bool = False

    def __post_init__(self) -> None:
        self.leaf = cells.leaf_type(self.type)
        type = cells.plain_type(self.type)
        while cells.is_list(type):
            self.lengths[len(self.lengths)] = (
                {type.list_size} if hasattr(type, "list_size") else set()
            )
            type = cells.plain_type(type.value_type)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(max(lengths, default=0) for lengths in self.lengths.values())

    @property
    def width(self) -> int:
        return prod(self.shape)

    @property
    def cell_names(self) -> list[str]:
        return [f"{self.name}.{cell}" for cell in range(self.width)] if self.shape else [self.name]

    @property
    def is_unknown(self) -> bool:
        """Whether the type leaves anything open that only the values can tell."""
        wide = cells.is_whole(self.leaf) and self.leaf.bit_width == 64
        varies = cells.is_text(self.leaf) or types.is_decimal(self.leaf)
        return bool(wide or varies or not all(self.lengths.values()))

    def add(self, array: Any) -> None:
        self.nulls |= array.null_count > 0
        if cells.is_text(self.leaf):
            self._add_texts(array)
            return
        array = cells.plain(array)
        for lengths in self.lengths.values():
            lengths.update(pc.list_value_length(array).unique().drop_null().to_pylist())
            array = cells.plain(array.flatten())
        if cells.is_whole(self.leaf):
            values = cells.integers(array)
            self.rounded |= max(int(values.max(initial=0)), -int(values.min(initial=0))) > 2**53
        elif types.is_decimal(self.leaf) and not self.rounded:
            values = cells.numbers(array)
            try:
                self.rounded = not cells.restore(values, np.isnan(values), self.leaf).equals(array)
            except pa.ArrowInvalid:
                self.rounded = True

    def _add_texts(self, array: Any) -> None:
        texts = pa.large_string()
        try:
            if types.is_dictionary(array.type):
                self.texts.add(array.cast(pa.dictionary(pa.int32(), texts)))
            else:
                self.texts.add(cells.plain(array).cast(texts))
        except (pa.ArrowInvalid, UnicodeError):
            self.not_text = True

    def merge(self, other: "Column") -> "Column":
        for depth, lengths in other.lengths.items():
            self.lengths[depth] |= lengths
        self.texts.merge(other.texts)
        self.nulls |= other.nulls
        self.rounded |= other.rounded
        self.not_text |= other.not_text
        return self

    def fault(self) -> str | None:
        texts = self.texts.values
        if self.type == cells.FOREIGN:
            return "is of an unknown type"
        if not cells.is_storable(self.type):
            return (
                "is nested" if types.is_nested(cells.plain_type(self.type)) else f"is {self.type}"
            )
        if any(len(lengths) > 1 for lengths in self.lengths.values()):
            return "has lists of different lengths"
        if len(texts) > MOST_TEXTS:
            return f"has more than {MOST_TEXTS} different texts"
        if len(joined := "".join(texts)) > MOST_TEXT_BYTES:
            return f"has more than {MOST_TEXT_BYTES >> 20} MiB of different texts"
        return "has bytes that are not text" if self.not_text or "\0" in joined else None


def merge_columns(some: list[Column], more: list[Column]) -> list[Column]:
    return list(map(Column.merge, some, more))


def _refuse(faults: dict[str, str | None]) -> None:
    if names := [name for name, fault in faults.items() if fault]:
        found = ", ".join(f"{name!r} {faults[name]}" for name in names)
        raise ValueError(
            f"the column {found}; ballast reads only numbers, dates, categories and lists of one "
            f"length, so add --exclude {shlex.quote(','.join(names))}"
        )


def survey(
    schema: Any, label: str | None, batches: Callable[[list[str]], Iterator[Any]], team: Team
) -> list[Column]:
    """`batches` gives this rank's rows of the columns named."""
    columns = [Column(field.name, field.type) for field in schema]
    unknown = [c for c in columns if (c.is_unknown or c.name == label) and not c.fault()]

    def look() -> list[Column]:
        for batch in batches([column.name for column in unknown]) if unknown else ():
            for column in unknown:
                column.add(batch[column.name])
            unknown[:] = [column for column in unknown if not column.fault()]
            if not unknown:
                break
        return columns

    columns = team.merged(look, merge_columns)
    _refuse({c.name: c.fault() or (None if c.width else "has only empty lists") for c in columns})
    if (width := sum(column.width for column in columns)) > MOST_COLUMNS:
        raise ValueError(f"a row has {width} values, and ballast reads up to {MOST_COLUMNS}")
    return columns
