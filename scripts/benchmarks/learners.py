"""Covariate weights from boost and mlp, beside cross-validated peers with their defaults."""

from functools import partial
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neural_network import MLPClassifier
from xgboost import XGBClassifier

from benchmarks.harness import CORES, Bench, load, weight_error

CLIP = 20.0

# Each peer, the speed to reach against it, and the folds that it fits at once. Boosting fills the
# cores with threads, while the network's small batches cannot.
PEERS: dict[str, list[tuple[Any, float, int]]] = {
    "boost": [
        (LGBMClassifier(random_state=0, n_jobs=CORES, verbose=-1), 5, 1),
        (XGBClassifier(random_state=0, n_jobs=CORES), 5, 1),
        (HistGradientBoostingClassifier(random_state=0), 5, 1),
    ],
    "mlp": [(MLPClassifier(early_stopping=True, random_state=0), 3, CORES)],
}


def run(bench: Bench) -> None:
    for method, peers in PEERS.items():
        job = f"weigh covariate --method {method}, mixture {bench.rows(500_000):,} × 16"
        if not bench.wants(job):
            continue
        source, target = bench.workload("mixture", 500_000, 16)
        truth = load(source, "true_weight")
        ours = bench.ballast(
            "weigh", "covariate", "-i", source, "--target", target, "--method", method
        )
        our_error = weight_error(load(ours.output, "weight"), truth)

        rows = np.vstack([load(source, "X"), load(target, "X")])
        side = np.arange(len(rows)) >= len(truth)
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        predict = partial(cross_val_predict, X=rows, y=side, cv=folds, method="predict_proba")
        errors = []
        for peer, at_least, jobs in peers:
            seconds, probability = bench.peer(partial(predict, peer, n_jobs=jobs))
            of_source, of_target = probability[: len(truth)].T
            ratio = np.minimum(of_target / np.maximum(of_source, 1e-12), CLIP)
            errors.append(weight_error(ratio / ratio.mean(), truth))
            bench.speed(job, ours.seconds, type(peer).__name__, seconds, at_least)
        bench.figure(f"{job}: weight error", our_error, at_most=min(errors))
