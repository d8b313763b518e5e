"""Regression by boost beside LightGBM with its defaults, both on arrays in memory."""

import importlib
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from launch import PROGRAM
from lightgbm import LGBMRegressor
from numpy.typing import NDArray

from benchmarks.harness import CORES, Bench, load

# Each table, and the column that is predicted from the others.
TABLES = {
    "california_source.h5": (5, "median income"),
    "magic.h5": (0, "image length"),
    "covertype_2v4.h5": (0, "elevation"),
}


def measure(
    bench: Bench, fit: Callable[..., Any], x: NDArray[Any], y: NDArray[Any]
) -> tuple[float, float]:
    """The least time to fit three quarters of the rows, and the RMSE on the rest."""
    cut = 3 * len(y) // 4
    runs = [bench.peer(partial(fit, x[:cut], y[:cut])) for _ in range(bench.repeats)]
    errors = runs[0][1].predict(x[cut:]) - y[cut:]
    return min(seconds for seconds, _ in runs), float(np.sqrt(np.mean(errors**2)))


def run(bench: Bench) -> None:
    sys.path.insert(0, str(Path(PROGRAM).parent / "python"))
    train = importlib.import_module("ballast").train
    for name, (column, label) in TABLES.items():
        job = f"train --learner boost, {label} in {Path(name).stem}"
        if not bench.wants(job) or not (path := bench.real(name)):
            continue
        table = np.random.default_rng(0).permutation(load(path, "X"))
        table = table[: bench.rows(len(table))]
        x, y = np.delete(table, column, axis=1), table[:, column]
        peer = LGBMRegressor(random_state=0, n_jobs=CORES, verbose=-1)
        their_seconds, their_rmse = measure(bench, peer.fit, x, y)
        # By default boost goes on for as long as trees help, while LightGBM stops at 100.
        for row, trees in ((job, None), (f"{job}, --trees 100", 100)):
            fit = partial(train, learner="boost", continuous=True, trees=trees, n_jobs=CORES)
            seconds, rmse = measure(bench, fit, x, y)
            bench.figure(f"{row}: RMSE over LightGBM's", rmse / their_rmse, at_most=1.02)
            bench.speed(row, seconds, "LightGBM", their_seconds, 1)
