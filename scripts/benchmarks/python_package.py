"""The Python package against imbalanced-learn, in one process and on the same arrays."""

import importlib
import inspect
import statistics
import subprocess
import sys
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import workloads
from imblearn import combine, over_sampling, under_sampling
from launch import PROGRAM, environment

from benchmarks.harness import Bench, load

PACKAGE = str(Path(PROGRAM).parent / "python")

# Sampler, rows of `clustered` × 32, and the least ratio to the peer.
LARGE = [("TomekLinks", 200_000, 300), ("SMOTE", 2_000_000, 70)]
SMALL_ROWS = (100, 1000, 10_000)

IMPORT = """
import time, numpy
start = time.perf_counter()
import ballast
print(time.perf_counter() - start)
"""
MEMORY = """
import re, sys, h5py
from ballast.sklearn import SMOTE
def held(key):
    return 1024 * int(re.search(key + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
before = held("VmRSS")
with h5py.File(sys.argv[1]) as file:
    X, y = file["X"][()], file["y"][()]
made = SMOTE().fit_resample(X, y)
print((held("VmHWM") - before - X.nbytes - y.nbytes) / sum(each.nbytes for each in made))
"""


def samplers() -> dict[str, tuple[Any, Any]]:
    """Ours and the peer's, by name."""
    sys.path.insert(0, PACKAGE)
    ours = importlib.import_module("ballast.sklearn")
    return {
        name: (getattr(ours, name), getattr(module, name))
        for module in (over_sampling, under_sampling, combine)
        for name in module.__all__
        if hasattr(ours, name)
    }


def seconds(call: Any, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def in_a_new_process(code: str, *arguments: Path) -> float:
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return float(subprocess.check_output(command, env=environment(PYTHONPATH=PACKAGE)))


def race_large(bench: Bench, job: str, name: str, rows: int, at_least: float) -> None:
    (path,) = bench.workload("clustered", rows, 32)
    x, y = load(path, "X"), load(path, "y")
    ours, theirs = samplers()[name]
    keywords = {"n_jobs": -1} if "n_jobs" in theirs().get_params() else {}
    peer, (_, labels) = bench.peer(lambda: theirs(**keywords).fit_resample(x, y))
    np.testing.assert_allclose(np.bincount(ours().fit_resample(x, y)[1]), np.bincount(labels), 1e-3)
    own = seconds(lambda: ours().fit_resample(x, y), bench.repeats)
    bench.speed(job, own, "imbalanced-learn", peer, at_least)


def race_small(bench: Bench, name: str, ours: Any, theirs: Any) -> None:
    for rows in SMALL_ROWS:
        job = f"{name}, clustered {rows:,} × 32, times as fast"
        if not bench.wants(job):
            continue
        x, y = workloads.clustered(np.random.default_rng(0), rows, 32)
        y[: max(0, 12 - y.sum())] = 1  # enough for five neighbours
        # By default both would find no cluster in which the rare class is strong enough.
        keywords: dict[str, Any] = {"cluster_balance_threshold": 0.05} if "KMeans" in name else {}
        if name in ("SMOTENC", "SMOTEN"):
            categories = 2 if name == "SMOTENC" else 32
            x[:, :categories] = x[:, :categories].round()
            keywords = {"categorical_features": [0, 1]} if name == "SMOTENC" else {}
        if "random_state" in inspect.signature(theirs).parameters:
            keywords["random_state"] = 0
        calls = [partial(each(**keywords).fit_resample, x, y) for each in (ours, theirs)]
        try:
            once = max(seconds(call, 1) for call in calls)
        except (ValueError, RuntimeError) as error:
            print(f"skipped: {job}: {error}")
            continue
        repeats = min(25, int(1 / once))
        own = seconds(calls[0], repeats or 1)
        bench.figure(job, (seconds(calls[1], repeats) if repeats else once) / own, at_least=1)


def run(bench: Bench) -> None:
    warnings.simplefilter("ignore")
    for name, rows, at_least in LARGE:
        job = f"{name}, clustered {bench.rows(rows):,} × 32"
        if bench.wants(job):
            race_large(bench, job, name, rows, at_least)
    job = "SMOTE's peak memory beyond its input, over its output"
    if bench.wants(job):
        (path,) = bench.workload("clustered", 2_000_000, 32)
        bench.figure(job, in_a_new_process(MEMORY, path), at_most=1.5)
    job = "import ballast, in milliseconds beyond NumPy"
    if bench.wants(job):
        bench.figure(job, 1000 * min(in_a_new_process(IMPORT) for _ in range(5)), at_most=50)
    for name, pair in samplers().items():
        race_small(bench, name, *pair)
