"""Whether errors from --replicas cover the truth, and what they cost."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import workloads
from launch import PROGRAM, environment
from numpy.random import Generator
from scipy.stats import norm
from workloads import Array

from benchmarks.harness import CORES, Bench, load

SEEDS, REPLICAS = 100, 50
SOURCE_ROWS, TARGET_ROWS, COLUMNS = 3000, 1500, 4
EDGES = np.array([-np.inf, -1, -0.3, 0.3, 1, 1.7, np.inf])

# The source's datasets, the target's, and for the first column in the target its mean and its
# distribution function at the edges.
Sample = tuple[dict[str, Array], dict[str, Array], float, Array]


def gaussians(rng: Generator, scale: float = 1, group: int = 1) -> Sample:
    """The rows of a group share half of their variance."""

    def side(rows: int) -> dict[str, Array]:
        x, key = rng.normal(size=(rows, COLUMNS)), np.arange(rows) // group
        if group > 1:
            x = (x + rng.normal(size=(rows, COLUMNS))[key]) / np.sqrt(2)
        return {"X": x, "group": key + 10 * rows}

    source, target = side(SOURCE_ROWS), side(TARGET_ROWS)
    target["X"][:, :2] = 0.4 + scale * target["X"][:, :2]
    return source, target, 0.4, norm.cdf(EDGES, 0.4, scale)


def classes(rng: Generator) -> Sample:
    def side(rows: int, share: float) -> dict[str, Array]:
        y = (rng.random(rows) < share).astype("i4")
        return {"X": rng.normal(size=(rows, COLUMNS)) + 1.5 * np.outer(y, [1, 0, 0, 0]), "y": y}

    below = (norm.cdf(EDGES) + norm.cdf(EDGES, 1.5)) / 2
    return side(SOURCE_ROWS, 0.2), side(TARGET_ROWS, 0.5), 0.75, below


CASES: dict[str, tuple[Callable[[Generator], Sample], str]] = {
    "covariate, logistic": (gaussians, "covariate --method logistic"),
    "covariate, squares": (partial(gaussians, scale=0.7), "covariate --method squares"),
    "covariate, groups of 10": (
        partial(gaussians, group=10),
        "covariate --method logistic --fold-by /group",
    ),
    "label": (classes, "label"),
    "class": (classes, "class"),
}


def trial(draw: Callable[[Generator], Sample], flags: str, seed: int) -> Array:
    """Whether the interval covers: for the mean, and then for the share of each bin."""
    source, target, mean, below = draw(np.random.default_rng(seed))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        workloads.save(folder / "s.h5", **source)
        workloads.save(folder / "t.h5", **target)
        words = f"weigh {flags} -i s.h5 -o w.h5 --replicas {REPLICAS} --seed {seed} --json".split()
        words += [] if flags == "class" else ["--target", "t.h5"]
        printed = subprocess.run(
            [PROGRAM, *words], cwd=folder, env=environment(), check=True, capture_output=True
        )
        assert json.loads(printed.stdout)["replicas"] == REPLICAS
        weights = np.c_[load(folder / "w.h5", "weight"), load(folder / "w.h5", "replica_weight")]
    x = source["X"][:, 0]
    bins = np.digitize(x, EDGES[1:-1]) == np.arange(len(EDGES) - 1)[:, None]
    figures = np.vstack([x, bins]) @ weights / weights.sum(0)
    missed_by = np.abs(figures[:, 0] - np.r_[mean, np.diff(below)])
    return np.asarray(missed_by <= 1.96 * figures[:, 1:].std(1, ddof=1))


def run(bench: Bench) -> None:
    seeds = max(5, round(SEEDS * bench.scale))
    for name, (draw, flags) in CASES.items():
        if bench.wants(job := f"replicas, {name}: coverage in {seeds} seeds"):
            with ThreadPoolExecutor(CORES) as pool:
                covered = np.mean(list(pool.map(partial(trial, draw, flags), range(seeds))), 0)
            bench.figure(f"{job}, a mean", covered[0], at_least=0.9)
            bench.figure(f"{job}, histogram bins", covered[1:].mean(), at_least=0.9)

    if bench.wants(job := f"replicas, cost of {REPLICAS} logistic ones in single runs"):
        words = ("weigh", "covariate", "--method", "logistic", *bench.inputs("mean", 500_000, 32))
        single = bench.ballast(*words).seconds
        replicated = bench.ballast(*words, "--replicas", REPLICAS, repeats=1).seconds
        bench.figure(job, replicated / single, at_most=20)
