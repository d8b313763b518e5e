"""Energy models: accuracy on known and real densities, and the tables of docs/energy.md."""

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

from benchmarks.harness import Bench, load

Array = NDArray[Any]
ROWS = 10_000
RING = 2 * np.array([[math.cos(k * math.pi / 4), math.sin(k * math.pi / 4)] for k in range(8)])
TURNS = 3 * math.pi * np.sqrt(np.linspace(0.05, 1, 400))
SPIRAL = np.column_stack([TURNS * np.cos(TURNS), TURNS * np.sin(TURNS)]) / 3
VARIANTS = {
    "warped Gaussian, `--iterations 0`": "--iterations 0",
    "`ade`, Langevin layers (default)": "",
    "`ade`, Hamiltonian layers": "--sampler hmc",
    "`ade`, no layers, `--steps 0`": "--steps 0",
    "`cd`": "--estimator cd",
    "`pcd`": "--estimator pcd",
    "`score`": "--estimator score",
    "`nce`": "--estimator nce",
}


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


def print_table(header: list[str], rows: list[list[str]]) -> None:
    print()
    for cells in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(cells)} |", flush=True)


def table_cell(bench: Bench, split: Split, flags: str) -> str:
    try:
        found = fit(bench, split, *flags.split())
    except RuntimeError as error:
        if "training diverged" not in str(error):
            raise
        return "exit 3"
    signs = {"diverged": " †", "not settled": " ‡"}
    notes = "".join(sign for words, sign in signs.items() if words in " ".join(found.warnings))
    return f"{found.log_likelihood:.{3 if split.truth is not None else 2}f}{notes}"


def estimator_table(bench: Bench, splits: list[Split]) -> None:
    rows = [
        ["true density", *("" if s.truth is None else f"{s.truth:.3f}" for s in splits)],
        ["Gaussian", *(f"{s.gaussian():.{2 if s.truth is None else 3}f}" for s in splits)],
    ]
    for name, flags in VARIANTS.items():
        rows.append([name, *(table_cell(bench, split, flags) for split in splits)])
    print_table(["held-out log-likelihood", *(split.name for split in splits)], rows)


def remedy_table(bench: Bench) -> None:
    remedies, rows = ["none", "smote", "energy"], []
    for name in ("phoneme", "mammography", "htru2"):
        path = bench.real(f"{name}.h5")
        for metric in ("balanced_accuracy", "average_precision") if path else ():
            flags = ["--remedies", ",".join(remedies), "--metric", metric, "--learner", "boost"]
            compared = bench.ballast("compare", "-i", path, *flags, repeats=1, writes=False)
            cells = {
                entry["remedy"]: f"{entry['mean']:.3f} ± {entry['se']:.3f}"
                for entry in compared.summary["ranking"]
            }
            rows.append([name, f"`{metric}`", *(cells[remedy] for remedy in remedies)])
    print_table(["data", "metric", *(f"`{remedy}`" for remedy in remedies)], rows)


def run(bench: Bench) -> None:
    known_densities(bench)
    phoneme = bench.real("phoneme.h5")
    real = [real_split("phoneme", load(phoneme, "X"))] if phoneme else []
    real.append(real_split("digits", dequantized_digits(np.random.default_rng(0))))
    for split in real:
        if bench.wants(f"energy {split.name}"):
            gain = fit(bench, split).log_likelihood - split.gaussian()
            bench.figure(f"energy {split.name}: nats above a Gaussian", gain, at_least=0)
    if bench.wants("energy estimators"):
        estimator_table(bench, [known_split(name, 0, bench.rows(ROWS)) for name in DENSITIES] + real)
    if bench.wants("energy remedies"):
        remedy_table(bench)
