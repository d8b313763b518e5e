"""diagnose: how often its findings are exactly right, and the accuracy of its KL divergence."""

import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import workloads
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks.harness import CORES, Bench

Side = tuple[NDArray[Any], NDArray[Any]]
Maker = Callable[[Generator, int, int], tuple[Side, Side]]

SEEDS = 40
# Source rows, target rows and columns. Seeds go through these, and through a case's makers.
SIZES = ((2000, 2000, 4), (4000, 1500, 8), (1500, 3000, 6), (3000, 3000, 16), (6000, 4000, 3))


def shifted(name: str, rng: Generator, n: int, d: int) -> tuple[Side, Side]:
    x, y, target_x, target_y, _ = workloads.SHIFTED[name](rng, n, d)
    return (x, y), (target_x, target_y)


def halves(name: str, rng: Generator, n: int, d: int) -> tuple[Side, Side]:
    """One workload's source, cut in two."""
    x, y = {**workloads.SHIFTED, **workloads.IMBALANCED}[name](rng, 2 * n, d)[:2]
    return (x[:n], y[:n]), (x[n:], y[n:])


def two_classes(rng: Generator, n: int, d: int) -> tuple[Side, Side]:
    """Label shift between Gaussians of different mean and spread."""

    def draw(share: float) -> Side:
        y = (rng.random(n) < share).astype("i4")
        return rng.normal(size=(n, d)) * (1 + 0.3 * y[:, None]) + y[:, None] * 2 / np.sqrt(d), y

    return draw(0.4), draw(0.65)


def new_rule(change: str, rng: Generator, n: int, d: int) -> tuple[Side, Side]:
    source, (x, y) = halves("mean", rng, n, d)
    if change == "corner":
        return source, (x, np.where(x[:, 2] > 1, 1 - y, y))
    moved = x + np.eye(d)[0] * 0.6 if change == "threshold" else x * np.r_[1, 1, -np.ones(d - 2)]
    return source, (x, workloads.label_rule(rng, moved))


def far_apart(rng: Generator, n: int, d: int) -> tuple[Side, Side]:
    source, (x, y) = halves("mean", rng, n, d)
    return source, (x + 12 / np.sqrt(d), y)


SAME: list[Maker] = [partial(halves, name) for name in ("mean", "prior", "mixture")]
COVARIATE: list[Maker] = [partial(shifted, name) for name in ("mean", "spread", "mixture")]
LABEL: list[Maker] = [partial(shifted, "prior"), two_classes]
CONCEPT: list[Maker] = [partial(new_rule, change) for change in ("slope", "threshold", "corner")]
RARE: list[Maker] = [partial(halves, name) for name in workloads.IMBALANCED]

# The finding, whether the target has labels, and the makers.
CASES: list[tuple[str, bool, list[Maker]]] = [
    ("", True, SAME),
    ("", False, SAME),
    ("covariate", True, COVARIATE),
    ("covariate", False, COVARIATE),
    ("label", True, LABEL),
    ("label", False, LABEL),
    ("concept", True, CONCEPT),
    ("imbalance", True, RARE),
    ("volume", False, SAME),
    ("no_overlap", False, [far_apart]),
]


def write_case(
    folder: Path, finding: str, labelled: bool, makers: list[Maker], seed: int
) -> tuple[list[object], set[str]]:
    """The flags that name the files, and the right findings."""
    rng = np.random.default_rng([seed, labelled, *finding.encode()])
    n, m, d = SIZES[seed % len(SIZES)]
    (x, y), (target_x, target_y) = makers[seed % len(makers)](rng, max(n, m), d)
    source, target = folder / "source.h5", folder / "target.h5"
    workloads.save(source, X=x[:n], y=y[:n], site=rng.random(n) < 0.1)
    workloads.save(target, X=target_x[:m], **({"y": target_y[:m]} if labelled else {}))
    right = {finding} - {""}
    counts = np.bincount(y[:n])
    if counts.max() >= 5 * counts.min():  # as some draws of `mixture` happen to be
        right.add("imbalance")
    group = ["--group", "/site"] if finding == "volume" else []
    return ["-i", source, "--target", target, *group], right


def is_right(bench: Bench, case: tuple[str, bool, list[Maker]], seed: int) -> bool:
    folder = bench.folder / f"diagnosis-{seed}"
    folder.mkdir(parents=True)
    flags, right = write_case(folder, *case, seed)
    done = bench.ballast("diagnose", *flags, "--seed", seed, ranks=1, repeats=1, writes=False)
    shutil.rmtree(folder)
    return set(done.summary["findings"]) == right


def count_right(bench: Bench) -> None:
    for case in CASES:
        finding, labelled, _ = case
        job = (
            f"diagnose, {f'`{finding}` alone' if finding else 'no shift'}, target "
            f"{'with' if labelled else 'without'} labels: share of {SEEDS} seeds exactly right"
        )
        if bench.wants(job):
            with ThreadPoolExecutor(CORES) as pool:
                right = list(pool.map(partial(is_right, bench, case), range(SEEDS)))
            bench.figure(job, float(np.mean(right)), at_least=0.95)


def check_divergence(bench: Bench) -> None:
    closed_forms = {"mean": 0.8**2 / 2, "spread": 4 * ((0.7**2 + 0.25**2 - 1) / 2 - np.log(0.7))}
    for name, kl in closed_forms.items():
        job = f"diagnose, `{name}` {bench.rows(50_000):,} × 16: error of the KL divergence"
        if bench.wants(job):
            source, target = bench.workload(name, 50_000, 16)
            flags = "-i", source, "--target", target, "--ignore-labels", "all"
            done = bench.ballast("diagnose", *flags, repeats=1, writes=False)
            bench.figure(job, abs(done.summary["kl"] - kl), at_most=0.03)


def run(bench: Bench) -> None:
    count_right(bench)
    check_divergence(bench)
