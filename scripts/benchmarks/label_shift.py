"""Label shift: the accuracy of the default weights, and how often the intervals cover the truth."""

import shutil

import numpy as np

from benchmarks.harness import Bench, load

ROWS, COLS, CLASSES, SEEDS = 100_000, 16, 10, 100


def one_seed(bench: Bench, seed: int) -> tuple[float, float]:
    """The weights' mean squared error, and the share of the classes whose interval covers."""
    source, target = bench.workload("prior", ROWS, COLS, seed)
    done = bench.ballast("weigh", "label", "-i", source, "--target", target, repeats=1)
    truth, labels = load(source, "true_weight"), load(source, "y")
    error = np.mean((load(done.output, "weight") - truth) ** 2)
    # The source's classes are equally likely, so a class's true weight gives its target share.
    shares = np.array([truth[np.argmax(labels == c)] for c in range(CLASSES)]) / CLASSES
    lower, upper = np.transpose(done.summary["target_prior_interval"])
    shutil.rmtree(source.parent)
    return float(error), float(np.mean((lower <= shares) & (shares <= upper)))


def run(bench: Bench) -> None:
    job = f"weigh label, `prior` {bench.rows(100_000):,} × 16"
    accuracy = f"{job}: mean squared error of the weights"
    coverage = f"{job}: 95% intervals that cover, {SEEDS} seeds"
    if not bench.wants(accuracy) and not bench.wants(coverage):
        return
    errors, covered = zip(*(one_seed(bench, seed) for seed in range(SEEDS)), strict=True)
    bench.figure(accuracy, float(np.mean(errors)), at_most=0.002)
    bench.figure(coverage, float(np.mean(covered)), at_least=0.90, at_most=0.99)
