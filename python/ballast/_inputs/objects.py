"""Columns of Python objects, which are whatever their cells are."""

import datetime as dt
import decimal
from numbers import Complex, Integral, Real
from typing import Any

import numpy as np

from ballast._inputs.cells import Cells, Unfit, object_array
from ballast._tables import Array

_MAY_BE_NAN = (float, np.floating, decimal.Decimal, np.datetime64, np.timedelta64)
# The first that fits counts: a bool is Integral, and so is a timedelta64.
_KINDS: list[tuple[Any, str]] = [
    ((str, bytes), "c"),
    ((bool, np.bool_), "b"),
    ((dt.date, np.datetime64), "M"),
    ((dt.timedelta, np.timedelta64), "m"),
    (Integral, "i"),
    ((Real, decimal.Decimal), "f"),
]


def kind_of(cls: type[Any]) -> str:
    for classes, kind in _KINDS:
        if issubclass(cls, classes):
            return kind
    # The default text of an object is its address, which differs from run to run.
    nameless = not any({"__repr__", "__str__"} & vars(base).keys() for base in cls.__mro__[:-1])
    if nameless or cls.__hash__ is None or issubclass(cls, Complex):
        raise Unfit(
            f"holds a value of the type {cls.__name__}; give a real number, a text, a "
            "boolean or a date in each cell, and as many cells in each row"
        )
    return "c"


def _is_missing(value: Any) -> bool:
    if isinstance(value, _MAY_BE_NAN):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")


def numpy_time(value: Any) -> Any:
    if hasattr(value, "to_numpy"):  # pandas has nanoseconds
        return value.to_numpy()
    if isinstance(value, dt.datetime) and value.tzinfo:
        value = value.astimezone(dt.timezone.utc).replace(tzinfo=None)
    return (np.datetime64 if kind_of(type(value)) == "M" else np.timedelta64)(value)


def _values(present: Array, kinds: set[str]) -> Array:
    if kinds == {"M"}:
        return np.array([numpy_time(value) for value in present], "M8")
    if kinds == {"m"}:
        return np.array([numpy_time(value) for value in present], "m8")
    if kinds == {"b"}:
        return present.astype(bool)
    if kinds and "f" not in kinds and min(present) >= -(2**63) and max(present) < 2**63:
        return present.astype(np.int64)
    try:
        return present.astype(np.float64)
    except OverflowError:
        raise Unfit("holds a number too large for float64; scale it down") from None


def read_objects(objects: Array, dtype: Any, mixed: bool, masked: Array | None = None) -> Cells:
    nulls = np.zeros(len(objects), bool)
    if not set(map(type, objects)) <= {str, int, bool}:
        nulls = np.fromiter(map(_is_missing, objects), bool, len(objects))
    if masked is not None:
        nulls |= masked
    present = objects[~nulls]
    kinds, levels = set(map(kind_of, set(map(type, present)))), None
    if kinds <= set("bif") or kinds in ({"M"}, {"m"}):
        found = _values(present, kinds)
    elif len(kinds) == 1 or mixed:
        seen: dict[Any, int] = {}
        try:
            found = np.fromiter((seen.setdefault(v, len(seen)) for v in present), np.int32)
        except TypeError as error:
            raise Unfit(f"holds values that cannot be compared ({error}); make them text") from None
        levels = object_array(list(seen))
    else:
        first = present[0]
        other = next(v for v in present if kind_of(type(v)) != kind_of(type(first)))
        raise Unfit(f"mixes kinds of values, such as {first!r} and {other!r}; make them one kind")
    values = np.zeros(len(objects), found.dtype)
    values[~nulls] = found
    example = present[0] if len(present) else None
    return Cells(values, dtype, nulls, levels, objects=objects, example=example)


def objects_of(cells: Cells) -> Array:
    """The inverse, with None for nulls."""
    values, example = cells.values, cells.example
    if cells.levels is not None:
        made = cells.spread(cells.levels.astype(object))
    elif isinstance(example, (np.datetime64, np.timedelta64)):
        made = object_array(list(values))
    elif cells.kind in "Mm" and np.datetime_data(values.dtype)[0] == "ns":
        made = values.astype(f"{cells.kind}8[us]").astype(object)
    else:
        made = values.astype(object)
    if isinstance(example, dt.datetime) and example.tzinfo:
        zone = example.tzinfo
        made = object_array(
            [v and v.replace(tzinfo=dt.timezone.utc).astimezone(zone) for v in made]
        )
    elif isinstance(example, decimal.Decimal) and example.is_finite() and cells.levels is None:
        wide = decimal.Context(prec=decimal.MAX_PREC, traps=[])
        made = object_array([decimal.Decimal(repr(v)).quantize(example, None, wide) for v in made])
    made[cells.missing()] = None
    return made
