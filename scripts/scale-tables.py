#!/usr/bin/env python3
"""Measure a few jobs on 1 to 64 ranks, and rewrite the tables of docs/internals/scale.md."""

import argparse
import re
import tempfile
from pathlib import Path

import numpy as np
from benchmarks.harness import Bench
from launch import ROOT
from scipy.optimize import nnls

COLUMNS, RANKS = 32, (1, 4, 16, 64)
FAR_ROWS, FAR_RANKS = 1e10, 1e4
JOBS = {
    "resample under --shuffle": "clustered",
    "resample smote,tomek": "clustered",
    "weigh covariate --method logistic": "mean",
}

# By (rows, ranks): seconds, then peak memory and bytes sent of the busiest rank.
Runs = dict[tuple[int, int], tuple[float, float, float]]


def measure(bench: Bench, job: str, sizes: tuple[int, int]) -> Runs:
    runs = {}
    for rows in sizes:
        inputs = bench.inputs(JOBS[job], rows, COLUMNS)
        for ranks in RANKS:
            summary = bench.ballast(*job.split(), *inputs, ranks=ranks, repeats=1).summary
            stats = summary["stats"]
            runs[rows, ranks] = (summary["seconds"], stats["peak_rss_bytes"], stats["bytes_sent"])
    return runs


def table(job: str, runs: Runs, sizes: tuple[int, int]) -> str:
    heads = [f"{rows:,} rows: seconds | memory, MB | sent, MB" for rows in sizes]
    lines = [f"`{job}` on `{JOBS[job]}`", "", f"| ranks | {' | '.join(heads)} |", "|--:" * 7 + "|"]
    for ranks in RANKS:
        cells = [runs[rows, ranks] for rows in sizes]
        texts = [f"{time:.2f} | {peak / 1e6:.0f} | {sent / 1e6:.2f}" for time, peak, sent in cells]
        lines.append(f"| {ranks} | {' | '.join(texts)} |")
    return "\n".join(lines)


def projection(job: str, runs: Runs, sizes: tuple[int, int]) -> str:
    """A constant and a term in a rank's rows, which for traffic may grow with log2(ranks)."""
    parallel = [key for key in runs if key[1] > 1]
    own = np.array([rows / ranks for rows, ranks in parallel])
    doublings = np.log2([ranks for _, ranks in parallel])
    _, peak, sent = np.array([runs[key] for key in parallel]).T
    ones, far, far_doublings = np.ones(len(own)), FAR_ROWS / FAR_RANKS, np.log2(FAR_RANKS)
    memory = nnls(np.c_[ones, own], peak)[0]
    # Weighted, or the runs on few ranks, which send most, would decide alone.
    traffic = nnls(np.c_[ones, own, own * doublings] / sent[:, None], ones)[0]
    small, large = (runs[rows, 1][0] for rows in sizes)
    power = max(1.0, np.log10(large / small))
    seconds = large * (FAR_ROWS / sizes[1]) ** power / FAR_RANKS
    cells = [
        f"`{job}`",
        f"{memory[0] / 1e6:.0f} MB + {memory[1]:.0f} B × r",
        f"{memory @ (1, far) / 1e6:.0f} MB",
        f"{traffic[0] / 1e6:.2f} MB + ({traffic[1]:.0f} + {traffic[2]:.0f} log₂ P) B × r",
        f"{traffic @ (1, far, far * far_doublings) / 1e6:.0f} MB",
        f"{power:.2f}",
        f"{seconds:.1f} s",
    ]
    return f"| {' | '.join(cells)} |"


def replace_section(page: str, name: str, text: str) -> str:
    marks = rf"(<!-- {name} -->\n).*?(<!-- end -->)"
    return re.sub(marks, lambda found: f"{found[1]}\n{text}\n\n{found[2]}", page, flags=re.S)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=80_000, help="the smaller of the two sizes")
    rows = parser.parse_args().rows
    sizes = (rows, 10 * rows)
    with tempfile.TemporaryDirectory(prefix="ballast-scale-") as folder:
        bench = Bench(Path(folder), Path(folder))
        results = {job: measure(bench, job, sizes) for job in JOBS}
    head = "| job | memory per rank | there | sent per rank | there | time's power | work there |"
    far = [head, "|---|---|--:|---|--:|--:|--:|"]
    far += [projection(job, runs, sizes) for job, runs in results.items()]
    path = ROOT / "docs" / "internals" / "scale.md"
    measured = "\n\n".join(table(job, runs, sizes) for job, runs in results.items())
    page = replace_section(path.read_text(), "measured", measured)
    path.write_text(replace_section(page, "projected", "\n".join(far)))


if __name__ == "__main__":
    main()
