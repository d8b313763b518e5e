"""The names of categories and classes: their spelling, their order, and how two sides' meet."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ballast._inputs.cells import Cells, Unfit
from ballast._tables import Array

MOST_LEVELS = 1 << 16
BOOLEANS = ("False", "True")

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")


def name_of(level: Any) -> str:
    if isinstance(level, bytes):
        return level.decode(errors="backslashreplace")
    if isinstance(level, (float, np.floating)) and level.is_integer():
        return str(int(level))
    return str(level)


def names_of(cells: Cells) -> tuple[str, ...]:
    return BOOLEANS if cells.levels is None else tuple(map(name_of, cells.levels))


def integer_in(name: str) -> int | None:
    return int(name) if _INTEGER.fullmatch(name) and -(2**63) <= int(name) < 2**63 else None


def number_in(name: str) -> float | None:
    """Booleans are 0 and 1, however they are spelt."""
    if name.lower() in ("false", "true"):
        return float(name.lower() == "true")
    try:
        return float(name) if np.isfinite(float(name)) and "_" not in name else None
    except ValueError:
        return None


def in_order(names: Sequence[str]) -> list[str]:
    """As the program sorts texts: by value if all are integers, and otherwise by their bytes."""
    numeric = all(integer_in(name) is not None for name in names)
    return sorted(names, key=int) if numeric else sorted(names)


def check_count(count: int) -> None:
    if count > MOST_LEVELS:
        raise Unfit(
            f"has more than {MOST_LEVELS} different values, the limit for categories and classes; "
            "leave it out, or group them"
        )


def as_levels(cells: Cells) -> Cells:
    """Each different value becomes a level."""
    if cells.levels is not None:
        return cells
    nulls = cells.missing()
    levels = np.unique(cells.values[~nulls])
    return replace(cells, values=np.searchsorted(levels, cells.values), nulls=nulls, levels=levels)


def without_unused(cells: Cells) -> Cells:
    assert cells.levels is not None
    used = np.zeros(len(cells.levels), bool)
    used[cells.values[~cells.missing()]] = True
    positions = cells.spread(np.cumsum(used, dtype=np.int32) - 1)
    return replace(cells, values=positions, levels=cells.levels[used])


def match(own: Sequence[str], known: Sequence[str], texts: bool) -> tuple[Array, tuple[str, ...]]:
    """The code of each own name, and the known names with the new ones after them.

    Unless the own values are `texts`, they also meet other spellings: 1 meets "1.0" and "true".
    """
    codes = {name: code for code, name in enumerate(known)}
    spelt = {} if texts else {number_in(name): codes[name] for name in reversed(known)}

    def code_of(name: str) -> int:
        number = None if texts or name in codes else number_in(name)
        if number is not None and abs(number) < 2**53 and number in spelt:
            return spelt[number]
        return codes.setdefault(name, len(codes))

    found = np.array([code_of(name) for name in own], np.int64)
    check_count(len(codes))
    return found, tuple(codes)


def holds_texts(cells: Cells) -> bool:
    return cells.levels is not None and any(isinstance(v, (str, bytes)) for v in cells.levels)
