#!/usr/bin/env python3
"""Print the tables of docs/internals/energy.md: estimators, dynamics, and resample beside smote.

The figures are the same on any machine. On 2 cores the dynamics on Fashion-MNIST take over an
hour, and all the rest about 10 minutes.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.energy import DENSITIES, Split, fit, known_split, real_splits
from benchmarks.generation import Judge, drawn_rows
from benchmarks.harness import Bench, load
from launch import DATA

ESTIMATORS = ("ade", "cd", "pcd", "score", "nce", "pseudo", "stein", "nonlocal", "flow")
DYNAMICS = (
    "--steps 0",
    "--moves 0",
    "--sampler langevin",
    "--sampler generalized",
    "--estimator cd",
    "--estimator pcd",
    "--estimator cd --sampler hmc",
)
SEEDS = range(3)
WARNING_SIGNS = {"diverged": "†", "not settled": "‡"}
REMEDIES = ("none", "smote", "energy")
IMBALANCED = ("phoneme", "mammography", "htru2")


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def nats(split: Split, value: float) -> str:
    """Annealing's error leaves real data a digit fewer than the grid's."""
    return f"{value:.{2 if split.truth is None else 3}f}".replace("-", "\N{MINUS SIGN}")


def likelihood(bench: Bench, split: Split, flags: str) -> str:
    try:
        found = fit(bench, split, *flags.split())
    except RuntimeError as error:
        if "training diverged" not in str(error):
            raise
        return "exit 3"
    signs = [sign for words, sign in WARNING_SIGNS.items() if words in " ".join(found.warnings)]
    return nats(split, found.log_likelihood) + "".join(signs)


def estimator_table(bench: Bench) -> None:
    splits = [known_split(name, seed=0) for name in DENSITIES] + real_splits(bench)
    print_header("data", "truth", "Gaussian", "start", *(f"`{name}`" for name in ESTIMATORS))
    for split in splits:
        if bench.wants(f"estimators {split.name}"):
            truth = "" if split.truth is None else nats(split, split.truth)
            variants = ["--iterations 0", *(f"--estimator {name}" for name in ESTIMATORS)]
            cells = [likelihood(bench, split, flags) for flags in variants]
            print_row(split.name, truth, nats(split, split.gaussian()), *cells)


def dynamics_rows(bench: Bench, split: Split, judge: Judge | None = None) -> None:
    """The default's likelihood for each seed, and how far the others are from it."""
    usual: list[float] = []
    for flags in ("", *DYNAMICS):
        found, distances = [], []
        for seed in SEEDS:
            fitted = fit(bench, split, "--seed", seed, *flags.split())
            found.append(fitted.log_likelihood)
            distances += [f"{judge.distance(drawn_rows(bench, fitted.model)):.1f}"] if judge else []
        usual = usual or found
        cells = [
            f"{x - y:+.2f}" if flags else f"{x:.2f}" for x, y in zip(found, usual, strict=True)
        ]
        listed = ", ".join(cells).replace("-", "\N{MINUS SIGN}")
        print_row(split.name, f"`{flags}`" if flags else "none", listed, ", ".join(distances))


def dynamics_table(bench: Bench) -> None:
    print_header("data", "flags", "log-likelihood", "distance of samples")
    for split in real_splits(bench):
        if bench.wants(f"dynamics {split.name}"):
            dynamics_rows(bench, split)
    if bench.wants("dynamics fashion") and (path := bench.real("fashion.h5")):
        images, labels, tested = (load(path, name) for name in ("X", "y", "test"))
        train, test = images[tested == 0], images[tested != 0]
        dynamics_rows(bench, Split("fashion", train, test), Judge(train, labels[tested == 0], test))


def remedy_table(bench: Bench) -> None:
    print_header("data", "metric", *(f"`{remedy}`" for remedy in REMEDIES))
    for name in IMBALANCED:
        if not (bench.wants(f"remedies {name}") and (path := bench.real(f"{name}.h5"))):
            continue
        flags = ["-i", path, "--remedies", ",".join(REMEDIES), "--repeats", 1]
        ranking = bench.ballast("compare", *flags, repeats=1, writes=False).summary["ranking"]
        found = sorted(ranking, key=lambda entry: REMEDIES.index(entry["remedy"]))
        print_row(name, "balanced accuracy", *(f"{e['mean']:.3f} ± {e['se']:.3f}" for e in found))
        print_row("", "average precision", *(f"{e['average_precision']:.3f}" for e in found))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="as in 'estimators ring' or 'remedies'")
    parser.add_argument("--data", type=Path, default=DATA, help="folder of real data sets")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="ballast-bench-") as folder:
        bench = Bench(Path(folder), args.data, only=args.only)
        estimator_table(bench)
        dynamics_table(bench)
        remedy_table(bench)


if __name__ == "__main__":
    main()
