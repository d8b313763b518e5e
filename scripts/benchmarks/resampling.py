"""Resamplers against imbalanced-learn."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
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
    ("enn", "isotropic", 200_000, 20),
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


def mixed_table(bench: Bench, rows: int) -> Path:
    """Three Gaussian columns, and four with five categories each."""
    path = bench.folder / f"mixed-{bench.rows(rows)}.h5"
    random = np.random.default_rng(0)
    y = random.random(bench.rows(rows)) < 0.1
    x = np.c_[random.normal(y[:, None] / 2, size=(len(y), 3)), random.integers(5, size=(len(y), 4))]
    with h5py.File(path, "w") as file:
        file["X"], file["y"] = x.astype(np.float32), y.astype(np.int32)
        file["X"].attrs["categorical"] = [3, 4, 5, 6]
    return path


def growth(bench: Bench, method: str, name: str, rows: int) -> None:
    job = f"{method}, {name}: time for {bench.rows(10 * rows):,} rows over {bench.rows(rows):,}"
    if not bench.wants(job):
        return
    seconds = []
    for size in (rows, 10 * rows):
        path = mixed_table(bench, size) if name == "mixed" else bench.workload(name, size, 16)[0]
        done = bench.ballast("resample", method, "-i", path)
        seconds.append(done.summary["stats"]["phases"][method])
    bench.figure(job, seconds[1] / seconds[0], at_most=15)


def run(bench: Bench) -> None:
    for method, workload, rows, at_least in GENERATED:
        job = f"{method}, {workload} {bench.rows(rows):,} × 32"
        if bench.wants(job):
            (path,) = bench.workload(workload, rows, 32)
            race(bench, job, method, path, at_least, "none")
    job = "enn, covertype 286,048 × 10"
    if bench.wants(job) and (covertype := bench.real("covertype_2v4.h5")):
        race(bench, job, "enn", covertype, 12, "standard")
    growth(bench, "enn", "mixed", 100_000)
    growth(bench, "centroids", "mixed", 20_000)
    growth(bench, "centroids", "clustered", 20_000)
