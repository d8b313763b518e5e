"""weigh rare beside DenseWeight, and resample smogn beside the package of that name."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import Bench, load

# Each table's label is one of its columns with a long upper tail.
TABLES = {"california_source.h5": 5, "magic.h5": 0, "wine_source.h5": 3}
OUR_ALPHAS = (0.05, 0.1, 0.25, 0.5, 1)
THEIR_ALPHAS = (0.5, 1)
FOLDS = 5

Array = NDArray[Any]


def errors(x: Array, y: Array, weights: list[Array]) -> Array:
    """LightGBM's cross-validated RMSE over all rows, and over the top 1% of labels."""
    from lightgbm import LGBMRegressor

    fold, predicted = np.arange(len(y)) % FOLDS, np.empty(len(y))
    for held, weight in enumerate(weights):
        model = LGBMRegressor(n_jobs=1, verbose=-1)
        model.fit(x[fold != held], y[fold != held], sample_weight=weight)
        predicted[fold == held] = model.booster_.predict(x[fold == held])
    squared = (predicted - y) ** 2
    return np.sqrt([squared.mean(), squared[y >= np.quantile(y, 0.99)].mean()])


def our_weights(bench: Bench, y: Array, alpha: float) -> Array:
    with h5py.File(bench.folder / "labels.h5", "w") as file:
        file["y"] = y
    command = ("weigh", "rare", "-i", bench.folder / "labels.h5", "--alpha", alpha)
    return load(bench.ballast(*command, ranks=1, repeats=1).output, "weight")


def trade_off(bench: Bench, name: str, column: int) -> None:
    from denseweight import DenseWeight

    job = f"weigh rare, {name}: error on the top 1% over DenseWeight's, at its overall error"
    if not bench.wants(job) or not (path := bench.real(name)):
        return
    table = np.random.default_rng(0).permutation(load(path, "X").astype("f8"))
    x, y = np.delete(table, column, axis=1), table[:, column]
    parts = [y[np.arange(len(y)) % FOLDS != held] for held in range(FOLDS)]
    ours = np.array(
        [errors(x, y, [np.ones(len(part)) for part in parts])]
        + [errors(x, y, [our_weights(bench, part, a) for part in parts]) for a in OUR_ALPHAS]
    )
    for alpha in THEIR_ALPHAS:
        overall, top = errors(x, y, [DenseWeight(alpha).fit(part) for part in parts])
        rising = np.maximum.accumulate(ours[:, 0])
        bench.figure(f"{job}, alpha {alpha}", np.interp(overall, rising, ours[:, 1]) / top, 1)


def growing(bench: Bench) -> None:
    job = f"resample smogn, {bench.rows(5000):,} rows of magic"
    if not bench.wants(job) or not (path := bench.real("magic.h5")):
        return
    table = np.random.default_rng(0).permutation(load(path, "X"))[: bench.rows(5000)].astype("f8")
    with h5py.File(bench.folder / "rare.h5", "w") as file:
        file["X"], file["y"] = table[:, 1:], table[:, 0]
    script = Path(__file__).parents[1] / "peers" / "smogn_smoter.py"
    theirs = bench.peer_apart(
        "smogn", script, bench.folder / "rare.h5", pins=("numpy<2", "pandas<2")
    )
    ratio = theirs["made"] / len(table)
    ours = bench.ballast("resample", "smogn", "-i", bench.folder / "rare.h5", "--ratio", ratio)
    bench.speed(job, ours.seconds, "smogn", theirs["seconds"], at_least=100)


def run(bench: Bench) -> None:
    for name, column in TABLES.items():
        trade_off(bench, name, column)
    growing(bench)
