"""Ensembles and outlier models: their speed, and ROC AUC on real data beside the peers'."""

from statistics import fmean
from typing import Any

import numpy as np
import workloads
from imblearn.ensemble import EasyEnsembleClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest
from sklearn.metrics import roc_auc_score

from benchmarks.harness import CORES, Bench, load

REAL_DATA = ("mammography", "htru2", "phoneme", "magic", "adult")
FORESTS = 5


def accuracy(bench: Bench, name: str) -> None:
    path = bench.real(f"{name}.h5")
    if path is None:
        return
    x, y = load(path, "X"), load(path, "y")
    held = np.arange(len(y)) % 3 == 0
    train, test, model = (bench.folder / f"{part}.h5" for part in ("train", "test", "model"))
    workloads.save(train, X=x[~held], y=y[~held])
    workloads.save(test, X=x[held], y=y[held])

    def peer_auc(estimator: Any) -> float:
        estimator.fit(x[~held], y[~held])
        if isinstance(estimator, IsolationForest):
            return float(roc_auc_score(y[held], -estimator.score_samples(x[held])))
        return float(roc_auc_score(y[held], estimator.predict_proba(x[held])[:, 1]))

    def our_auc(flag: str, method: str, seed: int) -> float:
        fit = bench.ballast("train", "-i", train, flag, method, "--seed", seed, repeats=1)
        fit.output.replace(model)
        ours = bench.ballast("evaluate", "-m", model, "-i", test, repeats=1, writes=False)
        return float(ours.summary["roc_auc"])

    boosting = peer_auc(HistGradientBoostingClassifier(random_state=0))
    easy = peer_auc(EasyEnsembleClassifier(random_state=0))
    for flag, method, theirs in (
        ("--learner", "boost", boosting),
        ("--ensemble", "easy", easy),
        ("--ensemble", "cascade", easy),
    ):
        job = f"ROC AUC of `{method}` on {name} (peer {theirs:.3f})"
        bench.figure(job, our_auc(flag, method, 0), at_least=theirs - 0.01)

    # One forest's AUC moves by up to 0.04 with its seed, ours and the peer's alike.
    theirs = fmean(peer_auc(IsolationForest(random_state=seed)) for seed in range(FORESTS))
    ours = fmean(our_auc("--learner", "isolation", seed) for seed in range(FORESTS))
    job = f"ROC AUC of `isolation` on {name}, mean of {FORESTS} seeds (peer {theirs:.3f})"
    bench.figure(job, ours, at_least=theirs - 0.03)


def easy_speed(bench: Bench) -> None:
    (path,) = bench.workload("clustered", 1_000_000, 32)
    x, y = load(path, "X"), load(path, "y")
    ours = bench.ballast("train", "-i", path, "--ensemble", "easy", repeats=1).seconds
    # The peer's ten members are independent and equally costly, so one per core is timed.
    peer = EasyEnsembleClassifier(n_estimators=CORES, n_jobs=CORES, random_state=0)
    theirs = bench.peer(lambda: peer.fit(x, y))[0] * 10 / CORES
    job = f"`--ensemble easy`, clustered {len(x):,} × 32 (peer: 2 of 10 members, times 5)"
    bench.speed(job, ours, "imbalanced-learn", theirs, 10)


def isolation_speed(bench: Bench) -> None:
    (path,) = bench.workload("clustered", 1_000_000, 32)
    x, model = load(path, "X"), bench.folder / "model.h5"
    fit = bench.ballast("train", "-i", path, "--learner", "isolation")
    fit.output.replace(model)
    ours = fit.seconds + bench.ballast("predict", "-m", model, "-i", path).seconds
    forest = IsolationForest(n_jobs=CORES, random_state=0)
    theirs, _ = bench.peer(lambda: forest.fit(x).score_samples(x))
    bench.speed(
        f"`isolation`, fit and score, clustered {len(x):,} × 32", ours, "scikit-learn", theirs, 3
    )


def run(bench: Bench) -> None:
    for name in REAL_DATA:
        methods = ("boost", "easy", "cascade", "isolation")
        if any(bench.wants(f"ROC AUC of `{method}` on {name}") for method in methods):
            accuracy(bench, name)
    if bench.wants("`--ensemble easy`, clustered"):
        easy_speed(bench)
    if bench.wants("`isolation`, fit and score, clustered"):
        isolation_speed(bench)
