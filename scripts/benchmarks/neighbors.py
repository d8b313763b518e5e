"""The neighbour search against the fastest exact peers, and its filter against the CPU's peak."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from launch import PROGRAM
from numpy.typing import NDArray
from peer_kernels import KERNELS
from scipy.spatial import cKDTree

from benchmarks.harness import CORES, Bench, load

K = 5
ROWS = {8: 200_000, 32: 200_000, 128: 100_000}
PEER_SECONDS = 2.0  # a peer that would take much longer answers only some of the queries

Search = Callable[[NDArray[Any]], object]


def k_d_tree(x: NDArray[Any]) -> Search:
    tree = cKDTree(x)
    return lambda queries: tree.query(queries, K + 1, workers=CORES)


def faiss_flat(x: NDArray[Any], k: int = K) -> Search:
    import faiss

    faiss.omp_set_num_threads(CORES)
    index = faiss.IndexFlatL2(x.shape[1])
    index.add(x)
    return lambda queries: index.search(queries, k + 1)


def intelex(x: NDArray[Any]) -> Search:
    from sklearnex.neighbors import NearestNeighbors

    model = NearestNeighbors(n_neighbors=K + 1, n_jobs=CORES).fit(x)
    return lambda queries: model.kneighbors(queries)


PEERS = {"scikit-learn-intelex": intelex, "faiss flat": faiss_flat, "SciPy k-d tree": k_d_tree}


def time_peer(
    bench: Bench, fit: Callable[[NDArray[Any]], Search], x: NDArray[Any]
) -> tuple[float, int]:
    """The seconds to fit and answer for every row, and the number of queries really timed."""
    fit(x[:1000])(x[:100])  # loads the library and starts its threads
    fitting, search = bench.peer(lambda: fit(x))
    count = min(256, len(x))
    while True:
        seconds, _ = bench.peer(lambda: search(x[:count]))  # noqa: B023
        if count == len(x) or seconds > PEER_SECONDS / 2:
            return fitting + seconds * len(x) / count, count
        count = min(len(x), int(count * min(16, PEER_SECONDS / seconds)))


def against_peers(bench: Bench, name: str, cols: int) -> None:
    job = f"neighbors, {name} {bench.rows(ROWS[cols]):,} × {cols}"
    if not bench.wants(job):
        return
    (table,) = bench.workload(name, ROWS[cols], cols)
    ours = bench.ballast("neighbors", "-i", table, "-k", K, "--scale", "none").seconds
    x = load(table, "X")
    for peer, fit in PEERS.items():
        try:
            seconds, timed = time_peer(bench, fit, x)
        except ImportError:
            print(f"skipped: {peer} is not installed")
            continue
        label = peer if timed == len(x) else f"{peer}, scaled up from {timed:,} queries"
        bench.speed(job, ours, label, seconds, at_least=1)


def embeddings(bench: Bench) -> None:
    job = "neighbors, glosses 117,659 × 384, k = 10"
    if not bench.wants(job) or not (table := bench.real("glosses.h5")):
        return
    ours = bench.ballast("neighbors", "-i", table, "-k", 10, "--scale", "none")
    x = load(table, "X")
    search = faiss_flat(x, 10)
    count = min(len(x), bench.rows(len(x)) // 4)  # its time is the same for every query
    seconds, found = bench.peer(lambda: search(x[:count]))
    squared = np.asarray(found)[0, :, 1:]
    np.testing.assert_allclose(load(ours.output, "distance")[:count] ** 2, squared, atol=1e-5)
    peer = f"faiss flat, scaled up from {count:,} queries"
    bench.speed(job, ours.seconds, peer, seconds * len(x) / count, 25 if KERNELS == "amx" else 10)


def where_nothing_prunes(bench: Bench) -> None:
    job = f"neighbors, isotropic {bench.rows(200_000):,} × 32: 2 ranks over 1"
    if bench.wants(job):
        command = ["neighbors", *bench.inputs("isotropic", 200_000, 32), "-k", K]
        two, one = bench.ballast(*command), bench.ballast(*command, ranks=1)
        bench.figure(job, one.seconds / two.seconds, at_least=1.7)


def shares_of_peak(bench: Bench) -> None:
    job = "filter: share of its instruction's peak"
    if not bench.wants(job):
        return
    build = Path(PROGRAM).parent
    subprocess.run(
        ["cmake", "--build", build, "-t", "kernel-peak"], check=True, capture_output=True
    )
    for line in subprocess.check_output(build / "tests" / "kernel-peak", text=True).splitlines():
        kernels, width, share = line.split()
        bench.figure(f"{job}, {kernels}, {width} columns", float(share))


def identical_rows(bench: Bench) -> None:
    rows = bench.rows(1_000_000)
    job = f"neighbors, {rows:,} identical rows: seconds"
    if not bench.wants(job):
        return
    table = bench.folder / "identical.h5"
    with h5py.File(table, "w") as file:
        file["X"] = np.ones((rows, 32), "f4")
    bench.figure(job, bench.ballast("neighbors", "-i", table, "-k", K).seconds, at_most=5)
    table.unlink()


def run(bench: Bench) -> None:
    for cols in ROWS:
        for name in ("isotropic", "clustered"):
            against_peers(bench, name, cols)
    embeddings(bench)
    where_nothing_prunes(bench)
    shares_of_peak(bench)
    identical_rows(bench)
