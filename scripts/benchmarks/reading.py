"""Reading 1 GB, contiguous and compressed, beside h5py. Both read from the page cache."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from benchmarks.harness import Bench, load

COLUMNS = 32
ROUNDS = 5
# A quick job that holds every feature in memory, as the peer does.
JOB = ["weigh", "covariate", "--method", "logistic", "--folds", "2"]
STORAGE: dict[str, dict[str, Any]] = {
    "contiguous": {},
    "gzip": {"compression": "gzip", "compression_opts": 1, "shuffle": True},
}


def write(path: Path, rows: int, storage: dict[str, Any]) -> None:
    with h5py.File(path, "w") as file:
        values = np.random.default_rng(0).standard_normal((rows, COLUMNS), np.float32)
        file.create_dataset("X", data=values, **storage)
    os.sync()


def touch_memory(rows: int) -> None:
    """A virtual machine gives idle pages back to its host, and regaining one costs ten times as
    much as filling it. So both readers start just after the memory was in use."""
    np.ones((2 * rows, COLUMNS), np.float32)


def run(bench: Bench) -> None:
    rows = bench.rows(2**30 // (4 * COLUMNS))
    for name, storage in STORAGE.items():
        job = f"read {rows:,} × {COLUMNS}, {name}"
        if not bench.wants(job):
            continue
        path = bench.folder / f"reading-{name}-{rows}.h5"
        write(path, rows, storage)
        tiny = bench.folder / "reading-target.h5"
        write(tiny, 1000, {})
        ours, theirs = [], []
        for _ in range(ROUNDS):
            touch_memory(rows)
            job_run = bench.ballast(*JOB, "-i", path, "--target", tiny, repeats=1)
            ours.append(job_run.summary["stats"]["phases"]["read"])
            touch_memory(rows)
            theirs.append(bench.peer(partial(load, path, "X"))[0])
        job += f" (the read phase, digests included; best of {ROUNDS} each)"
        bench.speed(job, min(ours), "h5py", min(theirs), 1)
        path.unlink()
