"""Jobs on features four times their ranks' --memory, beside the same jobs in memory.

Nothing limits the page cache, so scratch files come back from it and the times leave out the disk.
"Streamed" is what a rank let go of, which is the most that it could have had to read again.
"""

import filecmp
import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from launch import MPIEXEC, PROGRAM, peak_resident_bytes

from benchmarks.harness import Bench

MEMORY, COLUMNS, RATIO = 100 << 20, 32, 4

# A job, its workload, and its ranks.
JOBS = [
    ("resample smote", "clustered", 1),
    ("resample smote", "clustered", 2),
    ("train --learner logistic", "clustered", 2),
    ("train --learner boost --trees 50", "clustered", 1),
    ("train --learner mlp --layers 1 --width 16", "clustered", 1),
    ("weigh label", "prior", 1),
    ("weigh covariate --method logistic", "mean", 2),
    ("weigh covariate", "mean", 1),
    ("diagnose", "mixture", 1),
]


@dataclass
class Measured:
    seconds: float
    peak_bytes: int
    stats: dict[str, Any]
    output: Path


def measure(words: tuple[object, ...], ranks: int, output: Path) -> Measured:
    command = [MPIEXEC, "-n", ranks, PROGRAM, *words, "-o", output, "--json", "--stats", "--quiet"]
    output.unlink(missing_ok=True)
    start = time.perf_counter()
    peak, printed = peak_resident_bytes([str(word) for word in command])
    return Measured(time.perf_counter() - start, peak, json.loads(printed)["stats"], output)


def run(bench: Bench) -> None:
    for words, workload, ranks in JOBS:
        sides = 1 if workload == "clustered" else 2
        rows = RATIO * MEMORY * ranks // (4 * COLUMNS * sides)
        job = f"{words}, {workload} {bench.rows(rows):,} × {COLUMNS}, -n {ranks}"
        if not bench.wants(job):
            continue
        args = (*words.split(), *bench.inputs(workload, rows, COLUMNS))
        whole = measure(args, ranks, bench.folder / "whole.h5")
        limit = ("--memory", f"{MEMORY >> 20}M")
        streamed = measure((*args, *limit), ranks, bench.folder / "streamed.h5")
        same = filecmp.cmp(whole.output, streamed.output, shallow=False)
        share = bench.rows(rows) * sides * 4 * COLUMNS / ranks
        bench.figure(
            f"{job}: time, over {whole.seconds:.1f} s", streamed.seconds / whole.seconds, 3
        )
        work = streamed.stats["work_seconds"] / whole.stats["work_seconds"]
        bench.figure(f"{job}: CPU time, over that in memory", work)
        bench.figure(f"{job}: peak resident size, over --memory", streamed.peak_bytes / MEMORY, 1)
        bench.figure(f"{job}: same bytes", same, at_least=1)
        bench.figure(f"{job}: scratch, over features", streamed.stats["peak_scratch_bytes"] / share)
        bench.figure(f"{job}: streamed, over features", streamed.stats["streamed_bytes"] / share)
