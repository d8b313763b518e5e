"""Reading 1 GB, contiguous and compressed, beside h5py. Both read from the page cache."""

import os
import statistics
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from benchmarks.harness import Bench, load

COLUMNS = 32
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
        ours = bench.ballast(*JOB, "-i", path, "--target", tiny)
        theirs = statistics.median(
            bench.peer(partial(load, path, "X"))[0] for _ in range(bench.repeats)
        )
        seconds = ours.summary["stats"]["phases"]["read"]
        bench.speed(f"{job} (the read phase, digests included)", seconds, "h5py", theirs, 1)
        path.unlink()
