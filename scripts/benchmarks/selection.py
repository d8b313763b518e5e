"""Selecting towards a target beside faiss, and deduplicating beside brute force and semhash."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from benchmarks.harness import Bench, load

TARGET_ROWS = 300
CLASSES = 8
SIMILARITY = 0.9
RADIUS = (2 - 2 * SIMILARITY) ** 0.5


def saved(bench: Bench, name: str, x: NDArray[Any]) -> Path:
    with h5py.File(bench.folder / name, "w") as file:
        file["X"] = x
    return bench.folder / name


def nearest_to_target(pool: NDArray[Any], target: NDArray[Any], rows: int) -> list[NDArray[Any]]:
    """Both usual ways: the rows nearest to any target row, and each target row's own in turn."""
    import faiss

    distance = faiss.knn(pool, target, 1)[0][:, 0]
    in_turn = faiss.knn(target, pool, rows)[1].T.ravel()
    first = np.sort(np.unique(in_turn, return_index=True)[1])
    return [np.argsort(distance)[:rows], in_turn[first[:rows]]]


def select(bench: Bench, x: NDArray[Any], y: NDArray[Any]) -> None:
    rng, rows = np.random.default_rng(0), max(100, round(2000 * bench.scale))
    held = min(TARGET_ROWS, rows)
    large = np.flatnonzero(np.bincount(y) >= held + rows)
    for label in np.sort(rng.choice(large, min(CLASSES, len(large)), replace=False)):
        target = rng.choice(np.flatnonzero(y == label), held, replace=False)
        job = f"select from glosses, share of class {label} (faiss's as the target)"
        if not bench.wants(job):
            continue
        pool, wanted = np.delete(x, target, axis=0), np.delete(y, target) == label
        inputs = "-i", saved(bench, "pool.h5", pool), "--target", saved(bench, "t.h5", x[target])
        run = bench.ballast("resample", "select", "--rows", rows, *inputs, repeats=1)
        chosen = np.unique(load(run.output, "ballast/parent"))
        theirs = max(wanted[each].mean() for each in nearest_to_target(pool, x[target], rows))
        bench.figure(job, wanted[chosen].sum() / rows, at_least=theirs)


def brute_force(x: NDArray[Any]) -> NDArray[Any]:
    """The first row of each group. Products in float32 propose pairs, and float64 decides."""
    pairs = []
    for start in range(0, len(x), 2048):
        a, b = np.nonzero(x[start : start + 2048] @ x[start:].T > SIMILARITY - 1e-3)
        a, b = a + start, b + start
        near = ((x[a].astype(float) - x[b]) ** 2).sum(1) <= RADIUS * RADIUS
        pairs.append(np.stack([a[near], b[near]]))
    a, b = np.concatenate(pairs, axis=1)
    groups = connected_components(coo_matrix((np.ones(len(a)), (a, b))), directed=False)[1]
    return np.sort(np.unique(groups, return_index=True)[1])


def with_semhash(x: NDArray[Any]) -> int:
    from semhash import SemHash

    no_encoder: Any = None
    index = SemHash.from_embeddings(x, [str(row) for row in range(len(x))], no_encoder)
    return len(index.self_deduplicate(SIMILARITY).selected)


def dedup(bench: Bench, x: NDArray[Any]) -> None:
    job = f"dedup {len(x):,} glosses at similarity {SIMILARITY}"
    if not bench.wants(job):
        return
    flags = "--radius", repr(RADIUS), "--scale", "none", "-i", saved(bench, "pool.h5", x)
    run = bench.ballast("resample", "dedup", *flags)
    seconds, first = bench.peer(lambda: brute_force(x))
    wrong = np.setxor1d(first, load(run.output, "ballast/parent"))
    bench.figure(f"{job}, rows unlike brute force", len(wrong), at_most=0)
    bench.speed(job, run.seconds, "brute force", seconds, at_least=1)
    seconds, kept = bench.peer(lambda: with_semhash(x))
    bench.speed(job, run.seconds, "semhash", seconds, at_least=1)
    bench.figure(f"{job}, rows dropped", len(x) - len(first), at_least=len(x) - kept)


def one_group(bench: Bench) -> None:
    rng, rows = np.random.default_rng(0), bench.rows(1_000_000)
    row, noise = rng.normal(size=32).astype("f4"), rng.standard_normal((rows, 32), "f4")
    chain = rng.permutation(rows).astype("f4")[:, None]
    for name, radius, x in (
        ("copies", 0.1, np.broadcast_to(row, noise.shape)),
        ("near copies", 0.1, row + 0.001 * noise),
        ("rows of a chain", 1, chain),
    ):
        job = f"dedup {rows:,} {name}"
        if bench.wants(job):
            flags = "--radius", radius, "--scale", "none", "-i", saved(bench, "pool.h5", x)
            run = bench.ballast("resample", "dedup", *flags)
            bench.figure(f"{job}, rows kept", run.summary["kept"], at_most=1)
            bench.figure(f"{job}, seconds", run.seconds, at_most=10)


def run(bench: Bench) -> None:
    if path := bench.real("glosses.h5"):
        x, y = load(path, "X"), load(path, "y")
        some = np.sort(np.random.default_rng(0).permutation(len(x))[: bench.rows(len(x))])
        select(bench, x[some], y[some])
        dedup(bench, x[some][: bench.rows(40_000)])
    one_group(bench)
