"""Covariate weights from boost and mlp, beside scikit-learn's cross-validated classifiers."""

import platform
from functools import partial

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neural_network import MLPClassifier

from benchmarks.harness import CORES, Bench, load, weight_error

CLIP = 20.0

# The peer, the speed to reach against it, and the folds that it fits at once. Boosting fills the
# cores with threads, while the network's small batches cannot.
PEERS = {
    "boost": (HistGradientBoostingClassifier(random_state=0), 1.5, 1),
    "mlp": (MLPClassifier(early_stopping=True, random_state=0), 3.0, CORES),
}


def portable_speed(bench: Bench) -> None:
    job = f"mlp on the portable kernels, clustered {bench.rows(5000):,} × 16"
    if not bench.wants(job) or platform.machine() != "x86_64":
        return
    words = "train", "--learner", "mlp", *bench.inputs("clustered", 5000, 16)
    fast, plain = (bench.ballast(*words, ranks=1, isa=isa).seconds for isa in ("avx2", "portable"))
    times = f"{plain:.2f} s against {fast:.2f} s"
    bench.figure(f"{job}: time over AVX2's ({times})", plain / fast, at_most=16)


def run(bench: Bench) -> None:
    portable_speed(bench)
    for method, (peer, at_least, jobs) in PEERS.items():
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
        seconds, probability = bench.peer(
            partial(
                cross_val_predict, peer, rows, side, cv=folds, method="predict_proba", n_jobs=jobs
            )
        )
        of_source, of_target = probability[: len(truth)].T
        ratio = np.minimum(of_target / np.maximum(of_source, 1e-12), CLIP)
        bench.speed(job, ours.seconds, type(peer).__name__, seconds, at_least)
        bench.figure(
            f"{job}: weight error", our_error, at_most=weight_error(ratio / ratio.mean(), truth)
        )
