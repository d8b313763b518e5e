"""The approximate search against its peers, each at the recall that ballast is measured to have."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import CORES, Bench, Run, load

K = 10
GOALS = (0.95, 0.99)
JUDGED_ROWS = 3000
SEARCH = ("neighbors", "-k", K, "--scale", "none")

Array = NDArray[Any]
# For ever more thorough settings: the seconds to list all rows, and the lists of the judged ones.
Ladder = Iterator[tuple[float, Array]]


@dataclass
class Judge:
    """Some rows, with the distance to the true k-th neighbour of each."""

    x: Array
    rows: Array
    kth: Array

    def distances(self, lists: Array) -> Array:
        apart = np.linalg.norm(self.x[lists].astype("f8") - self.x[self.rows, None], axis=2)
        return np.where((lists == self.rows[:, None]) | (lists < 0), np.inf, apart)

    def recall(self, lists: Array) -> float:
        nearest = np.sort(self.distances(lists))[:, :K]
        return float(np.mean(nearest <= self.kth[:, None] * (1 + 1e-9)))


def judge_of(x: Array) -> Judge:
    rows = np.random.default_rng(0).permutation(len(x))[:JUDGED_ROWS]
    judge, half_norms = Judge(x, rows, np.empty(0)), (x * x).sum(1) / 2
    parts = np.array_split(rows, max(1, len(x) // 10_000))
    lists = [
        np.argpartition(half_norms - x[part] @ x.T, 2 * K)[:, : 2 * K].copy() for part in parts
    ]
    judge.kth = np.sort(judge.distances(np.vstack(lists)))[:, K - 1]
    return judge


def neighbor_descent(bench: Bench, judge: Judge) -> Ladder:
    from pynndescent import NNDescent

    def graph(x: Array, length: int) -> Array:
        return np.asarray(
            NNDescent(x, n_neighbors=length, n_jobs=CORES, random_state=0).neighbor_graph[0]
        )

    graph(judge.x[:1000], K)  # compiles it
    for length in (K + 1, 16, 22, 30, 42, 60, 85, 120):
        seconds, lists = bench.peer(partial(graph, judge.x, length))
        yield seconds, lists[judge.rows]


def searches(
    bench: Bench, judge: Judge, building: float, search: Callable[[int, Array], Array]
) -> Ladder:
    """An index answers each query alone, so the time for the judged rows is scaled up."""
    for effort in (12, 17, 24, 34, 48, 68, 96, 136, 192, 272, 384, 544, 768):
        seconds, lists = bench.peer(partial(search, effort, judge.x[judge.rows]))
        yield building + seconds * len(judge.x) / len(judge.rows), lists.astype("i8")


def hnswlib_graph(bench: Bench, judge: Judge) -> Ladder:
    import hnswlib

    index = hnswlib.Index("l2", judge.x.shape[1])
    index.init_index(len(judge.x), M=16, ef_construction=48)

    def search(effort: int, queries: Array) -> Array:
        index.set_ef(effort)
        return np.asarray(index.knn_query(queries, K + 1, num_threads=CORES)[0])

    building, _ = bench.peer(lambda: index.add_items(judge.x, num_threads=CORES))
    return searches(bench, judge, building, search)


def faiss_index(kind: str, setting: str, bench: Bench, judge: Judge) -> Ladder:
    import faiss

    faiss.omp_set_num_threads(CORES)
    index = faiss.index_factory(judge.x.shape[1], kind.format(cells=int(3 * len(judge.x) ** 0.5)))

    def search(effort: int, queries: Array) -> Array:
        faiss.ParameterSpace().set_index_parameter(index, setting, effort)
        return np.asarray(index.search(queries, K + 1)[1])

    building, _ = bench.peer(lambda: (index.train(judge.x), index.add(judge.x)))
    return searches(bench, judge, building, search)


PEERS: dict[str, Callable[[Bench, Judge], Ladder]] = {
    "PyNNDescent": neighbor_descent,
    "hnswlib": hnswlib_graph,
    "faiss HNSW": partial(faiss_index, "HNSW16", "efSearch"),
    "faiss IVF": partial(faiss_index, "IVF{cells},Flat", "nprobe"),
}


def seconds_at(recalls: list[float], judge: Judge, ladder: Ladder) -> list[float]:
    """Interpolated between settings. A peer that falls short is given its last time."""
    times, reached = [], []
    for seconds, lists in ladder:
        times.append(seconds)
        reached.append(judge.recall(lists))
        if reached[-1] >= max(recalls):
            break
    wanted, steps = (-np.log(1 + 1e-6 - np.array(each)) for each in (recalls, reached))
    return list(np.interp(wanted, np.maximum.accumulate(steps), times))


def measure(bench: Bench, job: str, table: Path, judge: Judge, goal: float) -> tuple[Run, float]:
    done = bench.ballast(*SEARCH, "-i", table, "--recall", goal)
    recall = judge.recall(load(done.output, "index")[judge.rows])
    bench.figure(f"{job}: recall on other rows than its own sample", recall, at_least=goal)
    return done, recall


def against_peers(bench: Bench) -> None:
    jobs = {goal: f"neighbors --recall {goal}, glosses" for goal in GOALS}
    jobs = {goal: job for goal, job in jobs.items() if bench.wants(job)}
    table = bench.real("glosses.h5") if jobs else None
    if not table:
        return
    x = load(table, "X")
    if bench.scale < 1:
        x, table = x[: bench.rows(len(x))], bench.folder / "glosses.h5"
        with h5py.File(table, "w") as file:
            file["X"] = x
    judge = judge_of(x)
    ours = {job: measure(bench, job, table, judge, goal) for goal, job in jobs.items()}
    for peer, ladder in PEERS.items():
        try:
            times = seconds_at([recall for _, recall in ours.values()], judge, ladder(bench, judge))
        except ImportError:
            print(f"skipped: {peer} is not installed")
            continue
        for (job, (done, _)), theirs in zip(ours.items(), times, strict=True):
            bench.speed(job, done.seconds, peer, theirs, at_least=1.5)


def ten_times_the_rows(bench: Bench) -> None:
    job = "neighbors --recall 0.95, clustered × 128"
    if not bench.wants(job):
        return
    seconds = []
    for rows in (100_000, 1_000_000):
        (table,) = bench.workload("clustered", rows, 128)
        sized = f"{job}, {bench.rows(rows):,} rows"
        seconds.append(measure(bench, sized, table, judge_of(load(table, "X")), 0.95)[0].seconds)
        bench.figure(f"{sized}: seconds", seconds[-1])
    bench.figure(f"{job}: time for ten times the rows", seconds[1] / seconds[0], at_most=15)


def run(bench: Bench) -> None:
    against_peers(bench)
    ten_times_the_rows(bench)
