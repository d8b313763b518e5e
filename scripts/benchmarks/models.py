"""Ensembles and outlier models: their speed, and ROC AUC on real data beside the peers'."""

from typing import Any

import numpy as np
import workloads
from imblearn.ensemble import EasyEnsembleClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest
from sklearn.metrics import roc_auc_score

from benchmarks.harness import CORES, Bench, load

REAL_DATA = ("mammography", "htru2", "phoneme", "magic", "adult")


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

    boosting = peer_auc(HistGradientBoostingClassifier(random_state=0))
    easy = peer_auc(EasyEnsembleClassifier(random_state=0))
    forest = peer_auc(IsolationForest(random_state=0))
    for flag, method, theirs, slack in (
        ("--learner", "boost", boosting, 0.01),
        ("--ensemble", "easy", easy, 0.01),
        ("--ensemble", "cascade", easy, 0.01),
        ("--learner", "isolation", forest, 0.03),
    ):
        bench.ballast("train", "-i", train, flag, method, repeats=1).output.replace(model)
        ours = bench.ballast("evaluate", "-m", model, "-i", test, repeats=1, writes=False)
        job = f"ROC AUC of `{method}` on {name} (peer {theirs:.3f})"
        bench.figure(job, ours.summary["roc_auc"], at_least=theirs - slack)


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
        if bench.wants(f"ROC AUC on {name}"):
            accuracy(bench, name)
    if bench.wants("easy speed"):
        easy_speed(bench)
    if bench.wants("isolation speed"):
        isolation_speed(bench)
