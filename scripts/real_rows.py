"""Rows as users have them, made from tidy ones whose distribution is known.

A condition draws standard normal noise, which may depend on other rows' noise, and then spoils the
rows made of it in a way that leaves their population as it was.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import lfilter

Array = NDArray[Any]
Table = dict[str, Array]
GROUP_ROWS = 20


def independent(rng: Generator, n: int, d: int) -> Array:
    return rng.normal(size=(n, d))


def grouped(rng: Generator, n: int, d: int) -> Array:
    """Half of the variance is between groups of consecutive rows."""
    centres = independent(rng, n // GROUP_ROWS, d).repeat(GROUP_ROWS, axis=0)
    return np.asarray((centres + independent(rng, n, d)) / np.sqrt(2))


def series(rng: Generator, n: int, d: int, phi: float = 0.9) -> Array:
    steps = independent(rng, n, d)
    steps[1:] *= np.sqrt(1 - phi**2)
    return np.asarray(lfilter([1], [1, -phi], steps, axis=0))


def take(table: Table, rows: Array) -> Table:
    return {name: values[rows] for name, values in table.items()}


def shuffled(rng: Generator, table: Table) -> Table:
    return take(table, rng.permutation(len(table["X"])))


def unspoilt(rng: Generator, table: Table, target: bool) -> Table:
    return table


def copy_rows(rng: Generator, table: Table, target: bool) -> Table:
    n = len(table["X"])
    return shuffled(rng, take(table, np.arange(n).repeat(rng.integers(1, 6, n))))


def name_groups(rng: Generator, table: Table, target: bool) -> Table:
    n = len(table["X"])
    return shuffled(rng, {**table, "group": np.arange(n) // GROUP_ROWS + target * n})


def sort_rows(rng: Generator, table: Table, target: bool) -> Table:
    """The target by class, and the source by class and then by a column."""
    return take(table, np.lexsort((table["X"][:, 0] * (not target), table["y"])))


def add_sentinels(rng: Generator, table: Table, target: bool) -> Table:
    """About one value in 500 is -999."""
    return {**table, "X": np.where(rng.random(table["X"].shape) < 0.002, -999, table["X"])}


def mix_precision(rng: Generator, table: Table, target: bool) -> Table:
    return {**table, "X": table["X"].round(1).astype("f4" if target else "f8")}


def lose_values(rng: Generator, table: Table, target: bool) -> Table:
    return {**table, "X": np.where(rng.random(table["X"].shape) < 0.05, np.nan, table["X"])}


def weigh_heavily(rng: Generator, table: Table, target: bool) -> Table:
    """Log-normal weights, and in the source one row that outweighs all the others."""
    weight = rng.lognormal(size=len(table["X"]))
    weight[0] = weight[0] if target else 1e4
    return {**table, "w": weight}


def count_rows(rng: Generator, table: Table, target: bool) -> Table:
    return {**table, "w": rng.geometric(0.3, len(table["X"]))}


def subtract_background(rng: Generator, table: Table, target: bool) -> Table:
    """The target gets as many rows again from elsewhere, with weights that cancel on average."""
    n = len(table["X"])
    if not target:
        return {**table, "w": np.ones(n)}
    rows = take(table, np.arange(2 * n) % n)
    rows["X"][n:] = independent(rng, n, rows["X"].shape[1]) + 1.5
    return shuffled(rng, {**rows, "w": np.r_[np.ones(n), rng.choice([-0.4, 0.4], n)]})


@dataclass(frozen=True)
class Condition:
    name: str
    noise: Callable[[Generator, int, int], Array] = independent
    spoil: Callable[[Generator, Table, bool], Table] = unspoilt
    rows: tuple[int, int] = (1000, 1000)
    columns: int = 4


CONDITIONS = (
    Condition("tidy"),
    Condition("copies", spoil=copy_rows),
    Condition("groups", grouped, name_groups, rows=(3000, 3000)),
    Condition("series", series, rows=(4000, 4000)),
    Condition("sorted rows", spoil=sort_rows),
    Condition("sentinels", spoil=add_sentinels),
    Condition("mixed precision", spoil=mix_precision),
    Condition("missing values", spoil=lose_values),
    Condition("heavy weights", spoil=weigh_heavily, rows=(2000, 2000)),
    Condition("counted weights", spoil=count_rows),
    Condition("signed weights", spoil=subtract_background),
    Condition("a tiny side", rows=(1000, 80)),
    Condition("30 columns", columns=30),
)
