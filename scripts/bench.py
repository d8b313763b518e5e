#!/usr/bin/env python3
"""Measure ballast beside its peers, in one run, and print a Markdown table.

ballast is timed as a whole process on 2 ranks, launch and files included. A peer is timed as one
call on arrays in memory, with 2 cores. Exits with 1 if a full-size run misses a target.
"""

import argparse
import importlib
import os
import pkgutil
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from peer_kernels import KERNELS

# isort: split
import benchmarks
from benchmarks.harness import CORES, Bench
from launch import DATA

PEERS = (
    "scikit-learn",
    "imbalanced-learn",
    "scipy",
    "faiss-cpu",
    "hnswlib",
    "pynndescent",
    "lightgbm",
    "xgboost",
    "scikit-learn-intelex",
    "h5py",
)


def main() -> int:
    suites = [m.name for m in pkgutil.iter_modules(benchmarks.__path__) if m.name != "harness"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"default: all of {', '.join(suites)}")
    parser.add_argument("--only", default="", help="rows whose name contains this text")
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full row counts")
    parser.add_argument("--repeats", type=int, default=3, help="runs of ballast per row")
    parser.add_argument("--work", type=Path, help="keep the generated inputs in this folder")
    parser.add_argument("--data", type=Path, default=DATA, help="folder of real data sets")
    parser.add_argument(
        "--released",
        default=os.environ.get("BALLAST_RELEASED"),
        help="the program of version 0.1.0, to measure beside; default $BALLAST_RELEASED",
    )
    args = parser.parse_args()
    if unknown := set(args.suites) - set(suites):
        parser.error(f"no suite {', '.join(unknown)}; choose from {', '.join(suites)}")

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    installed = {package.name: package.version for package in metadata.distributions()}
    print(f"Kernels: {KERNELS}")
    print("Peers:", ", ".join(f"{name} {installed[name]}" for name in PEERS if name in installed))
    with tempfile.TemporaryDirectory(prefix="ballast-bench-") as temporary:
        folder = args.work or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        bench = Bench(folder, args.data, args.scale, args.repeats, args.only, args.released)
        for suite in args.suites or suites:
            print(f"\n| {suite.replace('_', ' ')} | measured | target |\n|---|---|---|", flush=True)
            importlib.import_module(f"benchmarks.{suite}").run(bench)
    if not bench.printed:
        parser.error("nothing was measured; check --only and --data")
    print(f"\nTargets missed: {len(bench.missed)}")
    return int(bool(bench.missed) and args.scale == 1)


if __name__ == "__main__":
    sys.exit(main())
