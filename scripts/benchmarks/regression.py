"""Regression by boost beside LightGBM with its defaults, on columns of real tables."""

from functools import partial
from pathlib import Path

import h5py
import numpy as np
from lightgbm import LGBMRegressor

from benchmarks.harness import CORES, Bench, load

# Each table, and the column that is predicted from the others.
TABLES = {
    "california_source.h5": (5, "median income"),
    "magic.h5": (0, "image length"),
    "covertype_2v4.h5": (0, "elevation"),
}


def split(bench: Bench, path: Path, column: int) -> tuple[Path, Path]:
    """Files with three quarters of the rows, and with the rest."""
    table = load(path, "X")
    table = np.random.default_rng(0).permutation(table)[: bench.rows(len(table))]
    files = bench.folder / "fitted.h5", bench.folder / "held.h5"
    for name, rows in zip(files, np.split(table, [3 * len(table) // 4]), strict=True):
        with h5py.File(name, "w") as file:
            file["X"], file["y"] = np.delete(rows, column, axis=1), rows[:, column]
    return files


def run(bench: Bench) -> None:
    for name, (column, label) in TABLES.items():
        job = f"train --learner boost, {label} in {Path(name).stem}"
        if not bench.wants(job) or not (path := bench.real(name)):
            continue
        fitted, held = split(bench, path, column)
        peer = LGBMRegressor(random_state=0, n_jobs=CORES, verbose=-1)
        seconds, _ = bench.peer(partial(peer.fit, load(fitted, "X"), load(fitted, "y")))
        theirs = np.sqrt(np.mean((peer.predict(load(held, "X")) - load(held, "y")) ** 2))
        # By default boost goes on for as long as trees help, while LightGBM stops at 100.
        for row, flags in ((job, ()), (f"{job}, --trees 100", ("--trees", 100))):
            ours = bench.ballast(
                "train", "-i", fitted, "--continuous", "--learner", "boost", *flags
            )
            found = bench.ballast(
                "evaluate", "-m", ours.output, "-i", held, repeats=1, writes=False
            )
            ratio = found.summary["rmse"] / theirs
            bench.figure(f"{row}: RMSE over LightGBM's", ratio, at_most=1.02)
            bench.speed(row, ours.seconds, "LightGBM", seconds, 1)
