"""Energy models: accuracy on known and real densities. energy-tables.py compares estimators."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm
from sklearn.datasets import load_digits

from benchmarks.harness import Bench, load, weight_error

Array = NDArray[Any]
ROWS = 10_000
RING = 2 * np.array([[math.cos(k * math.pi / 4), math.sin(k * math.pi / 4)] for k in range(8)])
TURNS = 3 * math.pi * np.sqrt(np.linspace(0.05, 1, 400))
SPIRAL = np.column_stack([TURNS * np.cos(TURNS), TURNS * np.sin(TURNS)]) / 3


def mixture(centres: Array, sd: float, rng: np.random.Generator, rows: int) -> tuple[Array, Array]:
    """Rows from equal Gaussians, and their true log densities."""
    x = centres[rng.integers(len(centres), size=rows)] + sd * rng.normal(size=(rows, 2))
    each = norm.logpdf(x[:, None], centres, sd).sum(axis=2)
    return x, logsumexp(each, axis=1) - math.log(len(centres))


def banana(rng: np.random.Generator, rows: int) -> tuple[Array, Array]:
    z = rng.normal(size=(rows, 2))
    x = np.column_stack([z[:, 0], (z[:, 0] ** 2 - 1) / 2 + 0.2 * z[:, 1]])
    return x, norm.logpdf(z).sum(axis=1) - math.log(0.2)


DENSITIES: dict[str, Callable[[np.random.Generator, int], tuple[Array, Array]]] = {
    "ring": partial(mixture, RING, 0.3),
    "spiral": partial(mixture, SPIRAL, 0.15),
    "banana": banana,
}


def grid(spacing: float = 0.05, reach: float = 10) -> tuple[Array, float]:
    """Points that cover the plane, and the log of the area that each stands for."""
    side = np.arange(-reach, reach, spacing) + spacing / 2
    return np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2), 2 * math.log(spacing)


def ring_shares(x: Array) -> Array:
    nearest = np.linalg.norm(x[:, None] - RING, axis=2).argmin(axis=1)
    return np.asarray(np.bincount(nearest, minlength=len(RING)) / len(x))


def dequantized_digits(rng: np.random.Generator) -> Array:
    pixels = load_digits().data
    return np.asarray(pixels + rng.random(pixels.shape))


@dataclass
class Split:
    name: str
    train: Array
    test: Array
    truth: float | None = None

    def gaussian(self) -> float:
        fitted = multivariate_normal(self.train.mean(axis=0), np.cov(self.train.T))
        return float(fitted.logpdf(self.test).mean())


def known_split(name: str, seed: int, rows: int = ROWS) -> Split:
    x, truth = DENSITIES[name](np.random.default_rng(seed), 2 * rows)
    return Split(name, x[:rows], x[rows:], float(truth[rows:].mean()))


def real_split(name: str, x: Array) -> Split:
    shuffled = np.random.default_rng(0).permutation(x)
    return Split(name, shuffled[len(x) // 5 :], shuffled[: len(x) // 5])


def saved(bench: Bench, name: str, x: Array) -> Path:
    with h5py.File(bench.folder / name, "w") as file:
        file["X"] = x
    return bench.folder / name


@dataclass
class Fit:
    model: Path
    seconds: float
    log_likelihood: float
    warnings: list[str]


def fit(bench: Bench, split: Split, *flags: object) -> Fit:
    """Log Z comes from a grid in two dimensions, and from annealing otherwise."""
    rows = saved(bench, "rows.h5", split.train)
    trained = bench.ballast("train", "--learner", "energy", "-i", rows, *flags, repeats=1)
    model = trained.output.replace(bench.folder / "density.h5")
    warnings = trained.summary["warnings"]
    if split.truth is None:
        rows = saved(bench, "rows.h5", split.test)
        judged = bench.ballast("evaluate", "-m", model, "-i", rows, repeats=1, writes=False).summary
        return Fit(model, trained.seconds, judged["log_likelihood"], warnings + judged["warnings"])
    points, log_area = grid()
    rows = saved(bench, "rows.h5", np.vstack([points, split.test]))
    scored = bench.ballast("predict", "-m", model, "-i", rows, repeats=1)
    on_grid, held_out = np.split(load(scored.output, "log_density"), [len(points)])
    return Fit(model, trained.seconds, held_out.mean() - logsumexp(on_grid) - log_area, warnings)


def known_densities(bench: Bench) -> None:
    for name in DENSITIES:
        for seed in range(3 if bench.wants(f"energy {name}") else 0):
            split, job = known_split(name, seed, bench.rows(ROWS)), f"energy {name}, seed {seed}"
            found = fit(bench, split, "--seed", seed)
            assert split.truth is not None
            bench.figure(f"{job}: nats below the truth", split.truth - found.log_likelihood, 0.08)
            bench.figure(f"{job}: seconds", found.seconds, at_most=60)
            if name == "ring":
                drawn = bench.ballast("sample", "-m", found.model, "--rows", ROWS, repeats=1)
                error = np.abs(ring_shares(load(drawn.output, "X")) - 1 / len(RING)).max()
                bench.figure(f"{job}: largest error of a mode's share", error, at_most=0.04)


def fixed_samplers(bench: Bench) -> None:
    for name in ("pseudo", "stein", "nonlocal", "flow"):
        for seed in range(3 if bench.wants(f"estimator {name}") else 0):
            split = known_split("ring", seed, bench.rows(ROWS))
            found = fit(bench, split, "--estimator", name, "--seed", seed)
            assert split.truth is not None
            job = f"estimator {name}, ring, seed {seed}: nats below the truth"
            bench.figure(job, split.truth - found.log_likelihood, at_most=0.1)


def real_splits(bench: Bench) -> list[Split]:
    phoneme = bench.real("phoneme.h5")
    splits = [real_split("phoneme", load(phoneme, "X"))] if phoneme else []
    return [*splits, real_split("digits", dequantized_digits(np.random.default_rng(0)))]


def moved_along_the_banana(rng: np.random.Generator, rows: int) -> Array:
    """A target whose log density ratio to the banana is x / 2 - 1 / 8."""
    x, y = banana(rng, rows)[0].T
    return np.column_stack([x + 0.5, y + ((x + 0.5) ** 2 - x**2) / 2])


def covariate_weights(bench: Bench) -> None:
    rng, rows = np.random.default_rng(0), bench.rows(ROWS)
    x = banana(rng, rows)[0]
    target = saved(bench, "target.h5", moved_along_the_banana(rng, rows))
    flags = ["--method", "energy", "--folds", 2, "--target", target]
    found = bench.ballast("weigh", "covariate", "-i", saved(bench, "rows.h5", x), *flags, repeats=1)
    error = weight_error(load(found.output, "weight"), np.exp(x[:, 0] / 2 - 1 / 8))
    bench.figure("energy weights, banana: error over that of no weights", error, at_most=0.5)


def run(bench: Bench) -> None:
    known_densities(bench)
    fixed_samplers(bench)
    for split in real_splits(bench):
        if bench.wants(f"energy {split.name}"):
            gain = fit(bench, split).log_likelihood - split.gaussian()
            bench.figure(f"energy {split.name}: nats above a Gaussian", gain, at_least=0)
    if bench.wants("energy weights"):
        covariate_weights(bench)
