"""A column's cells as the library's numbers, and resampled numbers as cells."""

from dataclasses import replace
from typing import Any

import numpy as np

from ballast._inputs import levels, times
from ballast._inputs.cells import Cells, Unfit, are_large
from ballast._inputs.objects import objects_of
from ballast._tables import Array, Column, Kind


def describe(pattern: Cells, name: str | None, marked: bool) -> Column:
    if pattern.kind in "cb":
        return Column(name, None, Kind.CATEGORIES, levels.names_of(pattern))
    kind = Kind.WHOLE_NUMBERS if pattern.kind == "i" else Kind.NUMBERS
    return Column(name, times.UNITS.get(pattern.kind), Kind.CATEGORIES if marked else kind)


def fits_float32(pattern: Cells, column: Column) -> bool:
    """As when the program reads such a column."""
    if pattern.kind == "c":
        return bool(column.categories)
    return pattern.values.dtype.itemsize <= (4 if pattern.kind == "f" else 2)


def are_names(known: Column) -> bool:
    """Whether bare numbers that meet this column stand for its categories' names."""
    return any(levels.number_in(name) is not None for name in known.categories)


def numbers_in_levels(cells: Cells) -> Array:
    names = levels.names_of(cells)
    numbers = [levels.number_in(name) for name in names]
    if None in numbers:
        text = names[numbers.index(None)]
        raise Unfit(f"holds text, such as {text!r}, where numbers are expected; give numbers")
    return np.array(numbers, np.float64)


def meet(pattern: Cells, known: Column, bare: bool) -> tuple[Column, Array | None]:
    """The source's or the model's column with any new categories, and the number of each level.

    Numbers that are `bare`, as in an array, may be the codes of its categories.
    """
    if pattern.kind in "Mm":
        times.in_unit(pattern.values, known.unit)
    elif pattern.kind in "cb" and known.categories:
        own, texts = levels.names_of(pattern), levels.holds_texts(pattern)
        if own and not texts and pattern.levels is not None and not are_names(known):
            texts = all(levels.number_in(name) is None for name in own)
            if not texts:
                raise _numbers_for_text(known)
        codes, names = levels.match(own, known.categories, texts)
        return replace(known, categories=names), codes
    elif pattern.kind == "c":
        return known, numbers_in_levels(pattern)
    elif known.categories and not bare:
        raise _numbers_for_text(known)
    return known, None


def _numbers_for_text(known: Column) -> Unfit:
    return Unfit(f"holds numbers, but is to meet text such as {known.categories[0]!r}; give text")


def encode(cells: Cells, column: Column, per_level: Array | None, out: Array) -> None:
    missing = cells.missing()
    if missing.all():
        pass
    elif per_level is not None:
        out[:] = cells.spread(per_level)
    elif cells.kind in "Mm":
        out[:] = times.in_unit(cells.values, column.unit)
    else:
        out[:] = cells.values
        if column.kind == Kind.CATEGORIES and cells.kind == "i" and are_large(cells.values):
            raise Unfit("has categories beyond 2^53, which float64 would confuse; make them text")
    out[missing] = np.nan


def cast(numbers: Array, dtype: np.dtype[Any]) -> Array:
    """Whole numbers keep to the dtype's range. It may change `numbers`."""
    if dtype.kind == "b":
        return numbers > 0.5
    if dtype.kind in "iu":
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        # The nearest float64 to the largest int64 is too large.
        np.clip(numbers, least, most - (most >> 53), out=numbers)
    return numbers.astype(dtype, copy=False)


def overwrite(cells: Cells, column: Column, made: Array, new: Array) -> Cells:
    """In place: the parents' cells, with the values that new rows have of their own.

    A value that a new row shares with its parent stays the parent's, which loses no digits.
    """
    assert cells.nulls is not None
    rows = np.flatnonzero(new)
    before, made = np.empty(len(rows), made.dtype), made[rows]
    encode(cells.take(rows), column, None, before)
    differs = (made != before) & ~(np.isnan(made) & np.isnan(before))
    rows, made = rows[differs], made[differs].astype(np.float64)
    cells.nulls[rows] = np.isnan(made)
    made[np.isnan(made)] = 0
    convert = times.from_seconds if cells.kind in "Mm" else cast
    cells.values[rows] = convert(made, cells.values.dtype)
    if cells.objects is not None:
        cells.objects[rows] = objects_of(cells.take(rows))
    return cells
