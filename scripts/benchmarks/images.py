"""The learner conv on Fashion-MNIST: its accuracy, its speed beside PyTorch, and its weights."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import CORES, Bench, load, weight_error

TORCH = Path(__file__).parent.parent / "peers" / "torch_conv.py"
CLASSES = 10


def save(bench: Bench, name: str, images: NDArray[Any], labels: NDArray[Any]) -> Path:
    path = bench.folder / f"{name}.h5"
    with h5py.File(path, "w") as file:
        file["X"], file["y"] = images, labels
    return path


def in_colour(images: NDArray[Any], seed: int) -> NDArray[Any]:
    """32 × 32 × 3: each garment has a colour and a place of its own, on a coloured ground."""
    rng = np.random.default_rng(seed)
    cover = np.zeros((len(images), 32, 32, 1), np.float32)
    for row, (top, left) in enumerate(rng.integers(5, size=(len(images), 2))):
        cover[row, top : top + 28, left : left + 28, 0] = images[row] / 255
    ink, ground = rng.random((2, len(images), 1, 1, 3), np.float32)
    return np.asarray(cover * (100 + 155 * ink) + (1 - cover) * 100 * ground, np.uint8)


def classify(bench: Bench, learner: str, train: Path, test: Path) -> tuple[float, float]:
    """The seconds to train, and the accuracy."""
    ours = bench.ballast("train", "-i", train, "--learner", learner, repeats=1)
    model = ours.output.replace(bench.folder / "model.h5")
    found = bench.ballast("evaluate", "-i", test, "-m", model, repeats=1, writes=False)
    return ours.seconds, found.summary["accuracy"]


def weigh(
    bench: Bench, job: str, source: Path, target: Path, truth: NDArray[Any], how: str
) -> float:
    ours = bench.ballast("weigh", *how.split(), "-i", source, "--target", target, repeats=1)
    bench.figure(f"{job}: weigh {how}, seconds", ours.seconds)
    return weight_error(load(ours.output, "weight"), truth)


def compare_with_mlp(
    bench: Bench, job: str, source: Path, target: Path, truth: NDArray[Any]
) -> float:
    """Gives the weight error that conv is to stay below."""
    of_mlp = weigh(bench, job, source, target, truth, "covariate --method mlp")
    of_conv = weigh(bench, job, source, target, truth, "covariate --method conv")
    bench.figure(f"{job}: weight error of mlp", of_mlp)
    bench.figure(f"{job}: weight error of conv", of_conv, at_most=of_mlp / 2)
    return of_mlp / 2


def shift_class_shares(bench: Bench, images: NDArray[Any], labels: NDArray[Any]) -> None:
    rows = bench.rows(10_000)
    job = f"weights, fashion with other class shares, {rows:,} a side"
    if not bench.wants(job):
        return
    rng = np.random.default_rng(0)
    shares = rng.permutation(np.geomspace(1, 10, CLASSES))
    counts, even = np.round(rows * shares / shares.sum()).astype(int), rows // CLASSES
    members = [np.flatnonzero(labels == label) for label in range(CLASSES)]
    ours = rng.permutation(np.concatenate([own[:even] for own in members]))
    theirs = np.concatenate([own[even : even + n] for own, n in zip(members, counts, strict=True)])
    source = save(bench, "source", images[ours], labels[ours])
    target = save(bench, "target", images[theirs], labels[theirs])

    truth = counts[labels[ours]] / even
    most = compare_with_mlp(bench, job, source, target, truth)
    error = weigh(bench, job, source, target, truth, "covariate --method energy")
    bench.figure(f"{job}: weight error of energy", error, at_most=1)
    error = weigh(bench, job, source, target, truth, "label --learner conv")
    bench.figure(f"{job}: weight error of weigh label", error, at_most=most)


def shift_scratches(bench: Bench, images: NDArray[Any]) -> None:
    """A fifth of the source and four fifths of the target have a small cross, anywhere."""
    rows = bench.rows(5000)
    job = f"weights, fashion with more scratches, {rows:,} a side"
    if not bench.wants(job):
        return
    rng = np.random.default_rng(0)
    both = images[: 2 * rows].copy()
    scratched = rng.random(2 * rows) < np.repeat([0.2, 0.8], rows)
    for row in np.flatnonzero(scratched):
        down, across = rng.integers(2, 26, size=2)
        both[row, down - 2 : down + 3, across] ^= 128
        both[row, down, across - 2 : across + 3] ^= 128
    source = save(bench, "source", both[:rows], scratched[:rows].astype(int))
    target = save(bench, "target", both[rows:], scratched[rows:].astype(int))
    compare_with_mlp(bench, job, source, target, np.where(scratched[:rows], 4, 1 / 4))


def run(bench: Bench) -> None:
    fashion = bench.real("fashion.h5")
    if not fashion:
        return
    images, labels, tested = (load(fashion, name) for name in ("X", "y", "test"))
    known, unseen = np.flatnonzero(tested == 0), np.flatnonzero(tested)

    def split(rows: int, coloured: bool) -> tuple[Path, Path]:
        train, test = (
            save(
                bench, name, in_colour(images[ids], seed) if coloured else images[ids], labels[ids]
            )
            for seed, (name, ids) in enumerate({"train": known[:rows], "test": unseen}.items())
        )
        return train, test

    rows = min(bench.rows(60_000), len(known))
    for learner in ("conv", "auto"):
        job = f"train --learner {learner}, fashion {rows:,} × 28 × 28"
        if bench.wants(job):
            seconds, accuracy = classify(bench, learner, *split(rows, coloured=False))
            bench.figure(f"{job}: test accuracy", accuracy, at_least=0.91)
            bench.figure(f"{job}: seconds", seconds, at_most=300 if learner == "conv" else None)

    job = f"an epoch of conv, fashion {rows:,} × 28 × 28"
    if bench.wants(job):
        train, _ = split(rows, coloured=False)
        ours = bench.ballast("train", "-i", train, "--learner", "conv", "--epochs", 1, repeats=1)
        theirs = bench.peer_apart("torch", TORCH, train, 1, CORES)
        bench.speed(job, ours.seconds, "PyTorch", theirs["seconds"], 1)

    rows = min(bench.rows(20_000), len(known))
    job = f"train, fashion in colour {rows:,} × 32 × 32 × 3"
    if bench.wants(job):
        files = split(rows, coloured=True)
        of_mlp = classify(bench, "mlp", *files)[1]
        seconds, accuracy = classify(bench, "conv", *files)
        bench.figure(f"{job}: test accuracy of conv, beside mlp", accuracy, at_least=of_mlp)
        bench.figure(f"{job}: seconds", seconds)

    shift_class_shares(bench, images[known], labels[known])
    shift_scratches(bench, images[known])
