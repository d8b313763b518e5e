"""Margins, from a dict, a frame or a list, as the library takes them."""

import json
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

_HEADER = ("feature", "level", "share")
_FORMS = (
    '`margins` must be a dict such as {"sex": {"f": 0.51, "m": 0.49}, "age": 47.5}, or a frame '
    "with the columns feature, level and share; read a file with pandas.read_csv"
)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _name(value: Any) -> str | None:
    """None for what frames put in an empty cell."""
    value = _plain(value)
    if value is None or type(value).__name__ == "NAType":
        return None
    if isinstance(value, float):
        return None if math.isnan(value) else repr(value).removesuffix(".0")
    return str(value)


def _share(value: Any) -> float | str | None:
    """The library reads texts such as 51%, and names the margin of what is no number."""
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError):
        return value if isinstance(value, str) else None


def _rows(margins: Any) -> Iterable[Any]:
    if hasattr(margins, "to_pydict"):
        return _columns(margins.to_pydict(), margins.column_names)
    if hasattr(margins, "columns"):
        return _columns(margins, margins.columns)
    if not hasattr(margins, "items"):
        return list(margins)
    rows = []
    for feature, known in margins.items():
        levels = known.items() if hasattr(known, "items") else [(None, known)]
        rows += [(feature, level, share) for level, share in levels]
    return rows


def _columns(frame: Any, names: Iterable[Any]) -> Iterable[Any]:
    named = {str(name).strip().lower(): name for name in names}
    return zip(*(frame[named[word]] for word in _HEADER), strict=True)


def margins_text(margins: Any) -> str:
    try:
        rows = [(_name(name), _name(level), _share(share)) for name, level, share in _rows(margins)]
    except (KeyError, TypeError, ValueError):
        raise ValueError(_FORMS) from None
    if not rows:
        raise ValueError(_FORMS)
    return json.dumps(rows)
