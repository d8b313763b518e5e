#!/usr/bin/env python3
"""Print the tables of docs/internals/energy.md: each estimator, and resample energy beside smote.

The figures are the same on any machine. Both tables together take a few minutes on 2 cores.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.energy import DENSITIES, Split, fit, known_split, real_splits
from benchmarks.harness import Bench
from launch import DATA

VARIANTS = {
    "start": "--iterations 0",
    "`ade`": "",
    "`ade`, `hmc`": "--sampler hmc",
    "`ade`, no layers": "--steps 0",
    "`cd`": "--estimator cd",
    "`pcd`": "--estimator pcd",
    "`score`": "--estimator score",
    "`nce`": "--estimator nce",
}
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
    print_header("data", "truth", "Gaussian", *VARIANTS)
    for split in splits:
        if bench.wants(f"estimators {split.name}"):
            truth = "" if split.truth is None else nats(split, split.truth)
            cells = [likelihood(bench, split, flags) for flags in VARIANTS.values()]
            print_row(split.name, truth, nats(split, split.gaussian()), *cells)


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
        remedy_table(bench)


if __name__ == "__main__":
    main()
