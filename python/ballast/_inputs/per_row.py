"""Weights, times, fold keys and splits. Nothing here calls MPI."""

import hashlib
from typing import Any

import numpy as np

from ballast._inputs import coding, levels, times
from ballast._inputs.cells import Cells, Unfit
from ballast._inputs.numpy_table import plain_values
from ballast._inputs.objects import kind_of, numpy_time, read_objects
from ballast._inputs.opening import about, open_column
from ballast._tables import Array, Column


def refuse_missing(cells: Cells) -> None:
    missing = cells.missing()
    if missing.any():
        raise Unfit(
            f"is missing (NaN or None) in row {missing.argmax()}; fill it in, or remove the row"
        )


def numbers_of(values: Any, name: str) -> Array:
    """One float64 a row, for weights and times. Dates and durations are in seconds."""
    with about(f"`{name}`"):
        cells = open_column(values, name).read(0)
        if cells.kind in "fib" and cells.nulls is None:
            return np.require(cells.values, np.float64, ["C", "A"])
        if cells.levels is not None and not levels.holds_texts(cells):
            cells = read_objects(cells.spread(cells.levels), None, False, cells.nulls)
        per_level = None
        if cells.levels is not None:
            cells = levels.without_unused(cells)
            per_level = coding.numbers_in_levels(cells)
        numbers = np.empty(len(cells.values))
        coding.encode(cells, Column(unit=times.UNITS.get(cells.kind)), per_level, numbers)
        return numbers


def _keys(values: Array) -> Array:
    if values.dtype.kind in "Mm":
        ticks, tick = times.ticks_of(values)
        nanoseconds = tick * 10**9
        return np.asarray(ticks * nanoseconds.numerator // nanoseconds.denominator)
    if values.dtype.kind != "f":
        return np.require(values, np.int64, ["C", "A"])
    numbers = values.astype(np.float64)
    keys, whole = numbers.view(np.int64).copy(), numbers == np.floor(numbers)
    signed = whole & (numbers >= -(2.0**63)) & (numbers < 2.0**63)
    unsigned = whole & (numbers >= 2.0**63) & (numbers < 2.0**64)
    keys[signed], keys[unsigned] = numbers[signed], numbers[unsigned].astype(np.uint64)
    return keys


def _key(value: Any) -> int:
    """Python's own hash of a text differs from process to process."""
    kind = "c" if value is None else kind_of(type(value))
    if kind in "Mm":
        return int(_keys(np.array([numpy_time(value)]))[0])
    if kind == "f" and not (abs(value) < 2**1023 and value == int(value)):
        return _key_of_float(value)
    if kind in "bif":
        value = int(value)
        if -(2**63) <= value < 2**64:
            return int((value + 2**63) % 2**64 - 2**63)
        if abs(value) < 2**1023 and float(value) == value:
            return _key_of_float(value)
    name = levels.name_of(value)
    number = levels.integer_in(name)
    digest = hashlib.blake2b(name.encode(errors="backslashreplace"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True) if number is None else number


def _key_of_float(value: Any) -> int:
    return int(np.float64(value).view(np.int64))


def keys_of(values: Any, name: str) -> Array:
    """One int64 a row, equal where the values are, on any rank. Only equality counts in folds."""
    with about(f"`{name}`"):
        cells = open_column(values, name).read(0, mixed=True)
        refuse_missing(cells)
        if cells.levels is not None:
            return cells.spread(np.fromiter(map(_key, cells.levels), np.int64))
        if cells.objects is not None and cells.kind == "f":
            return np.fromiter(map(_key, cells.objects), np.int64)
        return _keys(cells.values)


def mask_of(values: Any, name: str) -> Array:
    """One uint8 a row."""
    with about(f"`{name}`"):
        cells = open_column(values, name).read(0)
        refuse_missing(cells)
        flags = plain_values(cells)
        if cells.kind in "Mm" or levels.holds_texts(cells) or ((flags != 0) & (flags != 1)).any():
            raise Unfit(
                'must be true or false in each row; give a condition, as in part == "train"'
            )
        return np.require(flags, np.bool_, ["C", "A"]).view(np.uint8)
