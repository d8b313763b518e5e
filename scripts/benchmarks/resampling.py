"""Resamplers against imbalanced-learn."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from imblearn.over_sampling import ADASYN, SMOTE
from imblearn.under_sampling import EditedNearestNeighbours, TomekLinks

from benchmarks.harness import CORES, Bench, load

PEERS: dict[str, Callable[[], Any]] = {
    "smote": lambda: SMOTE(random_state=0),
    "adasyn": lambda: ADASYN(random_state=0),
    "tomek": lambda: TomekLinks(n_jobs=CORES),
    "enn": lambda: EditedNearestNeighbours(n_jobs=CORES),
}

# Method, workload, rows, and the least ratio to the peer.
GENERATED = [
    ("smote", "isotropic", 1_000_000, 3.5),
    ("smote", "clustered", 2_000_000, 20),
    ("adasyn", "clustered", 200_000, 8),
    ("tomek", "clustered", 200_000, 50),
    ("enn", "isotropic", 200_000, 8),
]


def race(bench: Bench, job: str, method: str, path: Path, at_least: float, scale: str) -> None:
    ours = bench.ballast("resample", method, "-i", path, "--scale", scale)
    x, y = load(path, "X"), load(path, "y")
    if scale == "standard":
        x = (x - x.mean(axis=0, dtype=np.float64)) / x.std(axis=0, dtype=np.float64)
    seconds, (_, labels) = bench.peer(lambda: PEERS[method]().fit_resample(x, y))
    # The peer breaks ties its own way, and its ADASYN misses the count.
    np.testing.assert_allclose(ours.summary["counts_after"], np.bincount(labels), rtol=0.05)
    bench.speed(job, ours.seconds, "imbalanced-learn", seconds, at_least)


def run(bench: Bench) -> None:
    for method, workload, rows, at_least in GENERATED:
        job = f"{method}, {workload} {bench.rows(rows):,} × 32"
        if bench.wants(job):
            (path,) = bench.workload(workload, rows, 32)
            race(bench, job, method, path, at_least, "none")
    job = "enn, covertype 286,048 × 10"
    if bench.wants(job) and (covertype := bench.real("covertype_2v4.h5")):
        race(bench, job, "enn", covertype, 12, "standard")
