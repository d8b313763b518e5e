"""What many ranks cost: counted on MPI and on threads, and timed on a simulated cluster."""

import hashlib
import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from launch import MPIEXEC, PROGRAM, ROOT, environment

from benchmarks.harness import Bench, load

COLUMNS = 16
THREADS, NODES = (16, 64, 256, 1024), (1, 4, 16, 64)
ON_THREADS = Path(PROGRAM).parent / "tests" / "on-threads"
SIMULATED = ROOT / "build-simulate" / "ballast"


@dataclass
class Job:
    name: str  # as the program takes it
    words: tuple[str, ...]  # as the library does
    workload: str
    rows_on_a_thread: int
    rows_on_a_node: int = 0
    efficiency: float = 0


JOBS = [
    Job("resample smote,tomek", ("resample", "methods=smote,tomek"), "clustered", 4096, 65536, 0.7),
    Job(
        "resample under --shuffle",
        ("resample", "methods=under", "shuffle=true"),
        "clustered",
        32768,
    ),
    Job("weigh covariate", ("weigh covariate",), "mixture", 512, 16384, 0.8),
    Job("weigh label", ("weigh label",), "prior", 4096),
]


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    variables = environment(OPENBLAS_NUM_THREADS="1")
    done = subprocess.run(words, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)}\n{done.stderr}")
    return done.stdout


def take_digest(output: Path) -> str:
    """Of a file or a folder of parts, which is then deleted."""
    digest = hashlib.sha256()
    for file in sorted(output.iterdir()) if output.is_dir() else [output]:
        digest.update(file.read_bytes())
        file.unlink()
    shutil.rmtree(output, ignore_errors=True)
    return digest.hexdigest()


def sorted_by_class(path: Path) -> Path:
    copy = path.parent / "sorted" / path.name
    if not copy.exists():
        copy.parent.mkdir(exist_ok=True)
        order = np.argsort(load(path, "y"), kind="stable")
        with h5py.File(copy, "w") as file:
            file["X"], file["y"] = load(path, "X")[order], load(path, "y")[order]
    return copy


def traffic(bench: Bench) -> None:
    def stats(*words: object, ranks: int) -> Any:
        return bench.ballast(*words, ranks=ranks, repeats=1).summary["stats"]

    job = f"traffic of weigh covariate, mixture {bench.rows(40_000):,} × {COLUMNS}, 2 ranks"
    if bench.wants(job):
        counted = stats("weigh", "covariate", *bench.inputs("mixture", 40_000, COLUMNS), ranks=2)
        bench.figure(f"{job}: collectives", counted["collectives"], at_most=5000)
        bench.figure(f"{job}: MB sent", counted["bytes_sent"] / 1e6, at_most=150)
    job = "traffic of compare, phoneme, 2 ranks"
    if bench.wants(job) and (phoneme := bench.real("phoneme.h5")):
        counted = stats("compare", "-i", phoneme, ranks=2)
        bench.figure(f"{job}: collectives", counted["collectives"], at_most=5000)
    table = f"clustered {bench.rows(320_000):,} × {COLUMNS}"
    job = f"traffic of smote,tomek --shards 8, {table}, 64 ranks"
    if bench.wants(job):
        inputs = bench.inputs("clustered", 320_000, COLUMNS)
        counted = stats("resample", "smote,tomek", "--shards", 8, *inputs, ranks=64)
        bench.figure(f"{job}: collectives", counted["collectives"], at_most=150)
        bench.figure(f"{job}: messages", counted["messages"], at_most=1000)
    job = f"traffic of under --shuffle --shards 8, {table}: messages on 64 ranks over 16"
    if bench.wants(job):
        words = ("resample", "under", "--shuffle", "--shards", 8)
        inputs = bench.inputs("clustered", 320_000, COLUMNS)
        few, many = (stats(*words, *inputs, ranks=ranks)["messages"] for ranks in (16, 64))
        bench.figure(f"{job} ({many} and {few})", many / few, at_most=2.2)


def on_threads(bench: Bench, job: Job, by_class: bool) -> None:
    name = f"{THREADS[0]} to {THREADS[-1]:,} threads, {job.name}{', sorted by class' * by_class}"
    if not bench.wants(name):
        return
    output, runs, differing = bench.folder / "threads.h5", [], 0
    for ranks in THREADS:
        paths = bench.workload(job.workload, job.rows_on_a_thread * ranks, COLUMNS)
        paths = tuple(map(sorted_by_class, paths)) if by_class else paths
        files = [f"{role}={path}" for role, path in zip(("input", "target"), paths, strict=False)]
        digests = set()
        for threads in (1, ranks):
            lines = output_of(ON_THREADS, threads, *job.words, *files, f"output={output}")
            digests.add(take_digest(output))
        runs.append(json.loads(lines.splitlines()[-1]))
        differing += len(digests) - 1

    def growth(what: str, key: str, unit: float, at_most: float | None) -> None:
        values = ", ".join(f"{run[key] / unit:.{1 if unit > 1 else 0}f}" for run in runs)
        bench.figure(f"{name}: growth of {what} ({values})", runs[-1][key] / runs[0][key], at_most)

    bench.figure(f"{name}: outputs unlike one rank's", differing, at_most=0)
    growth("memory, MB", "peak_array_bytes", 1e6, 1.5)
    growth("messages", "messages", 1, (THREADS[-1] / THREADS[0]) ** 0.5)
    growth("collectives", "collectives", 1, None)
    busiest = [run["work_seconds"] / run["mean_work_seconds"] for run in runs]
    values = ", ".join(f"{ratio:.2f}" for ratio in busiest)
    bench.figure(f"{name}: most work over the mean ({values})", max(busiest), at_most=1.5)


def many_files(bench: Bench, ranks: int = 128) -> None:
    name = f"smote,tomek on {ranks} processes, {ranks} files in and out: outputs unlike one rank's"
    if not bench.wants(name):
        return
    parts, output = bench.folder / "parts", bench.folder / "shards"
    shutil.rmtree(parts, ignore_errors=True)
    rows = bench.rows(4096 * ranks)
    output_of(PROGRAM, "generate", "clustered", "--rows", rows, "--shards", ranks, "-o", parts)
    digests = set()
    for processes in (1, ranks):
        words = ("resample", "smote,tomek", "-i", parts, "--shards", ranks, "-o", output)
        output_of(MPIEXEC, "-n", processes, PROGRAM, *words)
        digests.add(take_digest(output))
    bench.figure(name, len(digests) - 1, at_most=0)


def simulated_seconds(bench: Bench, job: Job, nodes: int) -> float:
    """SimGrid runs one rank at a time, and adds the network's time to the processor's."""
    settings = {
        "host-speed": "1Gf",  # that of cluster.xml, so that a second here is one there
        "privatize-libs": "libhdf5_serial.so.103",  # ranks share a process, and HDF5 has globals
        "coll-selector": "mpich",
    }
    output = bench.folder / "simulated.h5"
    summary = output_of(
        *("smpirun", "-quiet", "-np", nodes, "-platform", ROOT / "scripts" / "cluster.xml"),
        *(f"--cfg=smpi/{name}:{value}" for name, value in settings.items()),
        *(SIMULATED, *job.name.split(), "--json", "-o", output),
        *bench.inputs(job.workload, job.rows_on_a_node * nodes, COLUMNS),
    )
    output.unlink()
    return float(json.loads(summary)["seconds"])


def on_cluster(bench: Bench, job: Job) -> None:
    name = f"{NODES[0]} to {NODES[-1]} simulated nodes, {job.name}"
    if not job.rows_on_a_node or not bench.wants(name):
        return
    if not SIMULATED.exists():
        print(f"skipped: {name}; PRESET=simulate scripts/build.sh builds what it needs")
        return
    seconds = [simulated_seconds(bench, job, nodes) for nodes in NODES]
    values = ", ".join(f"{time:.2f}" for time in seconds)
    efficiency = seconds[0] / seconds[-1]
    bench.figure(f"{name}: efficiency ({values} s)", efficiency, at_least=job.efficiency)


def run(bench: Bench) -> None:
    traffic(bench)
    many_files(bench)
    for job in JOBS:
        on_threads(bench, job, by_class=False)
        on_threads(bench, job, by_class=True)
        on_cluster(bench, job)
