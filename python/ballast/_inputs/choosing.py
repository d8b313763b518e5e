"""Finding columns: those that the caller marks, and those that a source or a model has."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from ballast._inputs.cells import Table
from ballast._tables import Column


def _some(names: Iterable[str]) -> str:
    shown = list(map(repr, names))
    return ", ".join(shown[:8]) + (", ..." if len(shown) > 8 else "")


def marked_columns(table: Table, categorical: Any, name: str) -> set[int]:
    if categorical is None:
        return set()
    single = isinstance(categorical, str) or not isinstance(categorical, Iterable)
    items, width = [categorical] if single else list(categorical), table.width
    flags = [isinstance(item, (bool, np.bool_)) for item in items]
    if len(items) == width and all(flags):
        return {c for c, item in enumerate(items) if item}
    marked = set()
    for item, flag in zip(items, flags, strict=True):
        if isinstance(item, Integral) and not flag and -width <= int(item) < width:
            marked.add(int(item) % width)
        elif isinstance(item, str) and item in (table.names or ()):
            marked |= {c for c, each in enumerate(table.names or ()) if each == item}
        else:
            raise ValueError(
                f"`categorical` has {item!r}, which is no column of `{name}`; give positions from "
                f"0 to {width - 1}" + (f", or names: {_some(table.names)}" if table.names else "")
            )
    return marked


def matching_columns(table: Table, like: tuple[Column, ...], name: str) -> list[int]:
    """By name if both sides have names, in which case further columns are left out."""
    wanted = tuple(column.name for column in like)
    if table.names is None or None in wanted or table.names == wanted:
        if table.width != len(like):
            raise ValueError(
                f"`{name}` has {table.width} columns, but is to meet {len(like)}; pass the same "
                "columns as the source or the model has"
            )
        return list(range(table.width))
    places = {each: c for c, each in enumerate(table.names)}
    if absent := [str(each) for each in wanted if each not in places]:
        raise ValueError(
            f"`{name}` lacks the column{'s' * (len(absent) > 1)} {_some(absent)}; it has "
            f"{_some(table.names)}. Add or rename columns, or pass an array to go by position"
        )
    if len(set(wanted)) < len(wanted) or sum(map(set(wanted).__contains__, table.names)) > len(
        like
    ):
        raise ValueError(f"`{name}` cannot be matched by names that repeat; make them differ")
    return [places[str(each)] for each in wanted]
