"""Dates and durations as numbers with a unit, spelt as the program spells it."""

import re
from fractions import Fraction
from typing import Any

import numpy as np

from ballast._inputs.cells import Unfit
from ballast._tables import Array

UNITS = {"M": "seconds since 1970-01-01", "m": "seconds"}

_SECONDS = {"W": Fraction(604800), "D": Fraction(86400), "h": Fraction(3600), "m": Fraction(60)}
_SECONDS |= {f"{p}s": Fraction(1, 1000**i) for i, p in enumerate(["", *"munpfa"])}
_STEPS = {
    "ns": "nanoseconds? ns nsec",
    "us": "microseconds? us usec",
    "ms": "milliseconds? ms msec",
    "s": "seconds? s secs?",
    "m": "minutes? mins?",
    "h": "hours? h hrs?",
    "D": "days? d",
}
_ORIGIN = (
    r"(\d+)-(\d\d?)-(\d\d?)(?:[T ]+(\d\d?):(\d\d?)(?::(\d\d?(?:\.\d+)?))?)?"
    r" *(?:UTC)? *(?:Z|([+-])(\d\d):?(\d\d)?)?"
)


def _steady(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Months and years differ in length."""
    if np.datetime_data(dtype)[0] in _SECONDS:
        return dtype.newbyteorder("=")
    if dtype.kind == "m" and np.datetime_data(dtype)[0] != "generic":
        raise Unfit("counts months or years, which have no fixed length; give it in days")
    return np.dtype(f"{dtype.kind}8[D]")


def ticks_of(times: Array) -> tuple[Array, Fraction]:
    """With the seconds in a tick."""
    steady = _steady(times.dtype)
    step, count = np.datetime_data(steady)
    return times.astype(steady, copy=False).view(np.int64), _SECONDS[step] * count


def _origin(text: str) -> Fraction | None:
    if not (found := re.fullmatch(_ORIGIN, text)):
        return None
    year, month, day, hour, minute, second, sign, hours, minutes = found.groups("0")
    days = np.datetime64(f"{year:0>4}-{month:0>2}-{day:0>2}").astype(np.int64)
    ahead = (int(hours) * 60 + int(minutes)) * (-1 if sign == "-" else 1)
    return ((int(days) * 24 + int(hour)) * 60 + int(minute) - ahead) * 60 + Fraction(second)


def in_unit(times: Array, unit: str | None) -> Array:
    """One time gives one float64, at any resolution."""
    word, since, start = (unit or "").partition(" since ")
    steps = [
        s for s, words in _STEPS.items() if re.fullmatch(words.replace(" ", "|"), word.lower())
    ]
    origin = _origin(start) if since else Fraction(0)
    if not steps or origin is None or bool(since) != (times.dtype.kind == "M"):
        raise Unfit(
            f"holds {'dates' if times.dtype.kind == 'M' else 'durations'}, but is to meet "
            f"{f'the unit {unit!r}' if unit else 'numbers without a unit'}; store both alike"
        )
    step = _SECONDS[steps[0]]
    ticks, tick = ticks_of(times)
    ratio = tick / step
    whole, rest = np.divmod(ticks, ratio.denominator)
    before, part = divmod(origin / step, 1)
    fraction = rest * float(ratio.numerator) / ratio.denominator - float(part)
    return np.asarray(whole * float(ratio.numerator) - before + fraction)


def from_seconds(seconds: Array, dtype: np.dtype[Any]) -> Array:
    """To the nearest tick."""
    tick = ticks_of(np.empty(0, dtype))[1]
    most = float(2**63 // tick.denominator - 1024)
    scaled = (seconds / tick.numerator).clip(-most, most)
    whole = np.floor(scaled)
    rest = np.rint((scaled - whole) * tick.denominator).astype(np.int64)
    ticks = whole.astype(np.int64) * tick.denominator + rest
    return np.asarray(ticks.view(_steady(dtype)).astype(dtype))
