"""Covariate weights: the speed and the accuracy of the logistic method and of the default."""

from pathlib import Path
from typing import Any

import numpy as np
import workloads
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from benchmarks.harness import Bench, Run, load, weight_error


def weigh(bench: Bench, source: Path, target: Path, *flags: str, repeats: int = 1) -> Run:
    words = ["weigh", "covariate", "-i", source, "--target", target, *flags]
    return bench.ballast(*words, repeats=repeats)


def judged_auc(source: NDArray[Any], weight: NDArray[Any], target: NDArray[Any]) -> float:
    """How well boosting, fitted on half of the weighted rows, tells the sides apart on the rest."""
    x = np.vstack([source, target])
    side = np.repeat([0, 1], [len(source), len(target)])
    weights = np.r_[weight / weight.sum(), np.full(len(target), 1 / len(target))] * len(x) / 2
    half = np.random.default_rng(0).random(len(x)) < 0.5
    judge = HistGradientBoostingClassifier(max_iter=60, max_depth=4, early_stopping=False)
    judge.fit(x[half], side[half], sample_weight=weights[half])
    scores = judge.decision_function(x[~half])
    return float(roc_auc_score(side[~half], scores, sample_weight=weights[~half]))


def logistic_speed(bench: Bench) -> None:
    job = f"logistic weights, mean {bench.rows(2_000_000):,} × 32"
    if not bench.wants(job):
        return
    source, target = bench.workload("mean", 2_000_000, 32)
    ours = weigh(bench, source, target, "--method", "logistic", repeats=bench.repeats)
    x = np.vstack([load(source, "X"), load(target, "X")])
    side = np.repeat([0, 1], len(x) // 2)
    theirs, _ = bench.peer(
        lambda: cross_val_predict(LogisticRegression(), x, side, cv=5, method="predict_proba")
    )
    bench.speed(job, ours.seconds, "scikit-learn", theirs, at_least=3)


def shifted_glosses(bench: Bench, glosses: Path) -> tuple[Path, Path]:
    """A random source, and a target from the other rows in which each class has its own odds."""
    x, y = load(glosses, "X"), load(glosses, "y")
    rng = np.random.default_rng(0)
    source, rest = np.split(rng.permutation(len(x)), [bench.rows(50_000)])
    odds = np.exp(rng.normal(size=y.max() + 1))[y[rest]]
    target = rng.choice(rest, bench.rows(20_000), replace=False, p=odds / odds.sum())
    paths = bench.folder / "glosses_source.h5", bench.folder / "glosses_target.h5"
    for path, rows in zip(paths, (source, target), strict=True):
        workloads.save(path, X=x[rows])
    return paths


def wide_rows(bench: Bench) -> None:
    job = f"auto weights, glosses {bench.rows(50_000):,} + {bench.rows(20_000):,} × 384"
    if not bench.wants(job) or not (glosses := bench.real("glosses.h5")):
        return
    sides = shifted_glosses(bench, glosses)
    linear = weigh(bench, *sides, "--method", "logistic", repeats=bench.repeats)
    auto = weigh(bench, *sides, repeats=bench.repeats)
    times = f"{auto.seconds:.2f} s against {linear.seconds:.2f} s"
    bench.figure(f"{job}: time over logistic's ({times})", auto.seconds / linear.seconds, at_most=5)
    # With all four learners fitted in full, it is 0.500.
    bench.figure(f"{job}: `auc_after`", auto.summary["auc_after"], at_most=0.505)


def known_ratios(bench: Bench) -> None:
    for method, name, limit in [
        ("logistic", "mean", 0.003),
        ("auto", "mean", 0.003),
        ("auto", "spread", 0.005),
        ("auto", "mixture", 0.04),
    ]:
        job = f"{method} weight error, {name} {bench.rows(100_000):,} × 16"
        if bench.wants(job):
            source, target = bench.workload(name, 100_000, 16)
            weight = load(weigh(bench, source, target, "--method", method).output, "weight")
            bench.figure(job, weight_error(weight, load(source, "true_weight")), at_most=limit)


def real_shifts(bench: Bench) -> None:
    for name, limit in [("california", 0.55), ("weather", 0.62)]:
        job = f"auto weights, {name}"
        if not bench.wants(job):
            continue
        source, target = bench.real(f"{name}_source.h5"), bench.real(f"{name}_target.h5")
        if source and target:
            done = weigh(bench, source, target)
            auc = judged_auc(load(source, "X"), load(done.output, "weight"), load(target, "X"))
            share = done.summary["ess"] / done.summary["rows"]
            bench.figure(f"{job}: AUC of an independent classifier", auc, at_most=limit)
            bench.figure(f"{job}: effective share of the rows", share, at_least=0.05)


def run(bench: Bench) -> None:
    logistic_speed(bench)
    wide_rows(bench)
    known_ratios(bench)
    real_shifts(bench)
