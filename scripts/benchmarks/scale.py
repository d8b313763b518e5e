"""Memory as ranks are added, and time as rows are."""

from benchmarks.harness import Bench

ROWS, COLUMNS = 1_500_000, 32

# A name, its words, its workload, and the most that ten times the rows may cost.
GROWTH = [
    ("logistic weights", ("weigh", "covariate", "--method", "logistic"), "mean", 15),
    ("under", ("resample", "under"), "clustered", 15),
    ("tomek", ("resample", "tomek"), "clustered", 30),
]


def memory(bench: Bench, job: str) -> None:
    (path,) = bench.workload("clustered", ROWS, COLUMNS)
    peak = {}
    for ranks in (8, 1):
        done = bench.ballast("resample", "smote,tomek", "-i", path, ranks=ranks, repeats=1)
        peak[ranks] = done.summary["stats"]["peak_rss_bytes"]
    bench.figure(f"{job}: per rank on 8 ranks, over that on 1", peak[8] / peak[1], at_most=0.25)
    size = done.output.stat().st_size
    bench.figure(f"{job}: on 1 rank, over the output's size", peak[1] / size, at_most=3)


def seconds(bench: Bench, words: tuple[str, ...], workload: str, rows: int) -> float:
    """Without the launch, which would flatter the ratio."""
    inputs = bench.inputs(workload, rows, COLUMNS)
    return float(bench.ballast(*words, *inputs).summary["seconds"])


def run(bench: Bench) -> None:
    job = f"peak memory of smote,tomek, clustered {bench.rows(ROWS):,} × {COLUMNS}"
    if bench.wants(job):
        memory(bench, job)
    for name, words, workload, at_most in GROWTH:
        job = (
            f"time of {name}, {workload} {bench.rows(ROWS):,} × {COLUMNS}, over a tenth of the rows"
        )
        if bench.wants(job):
            small, large = (seconds(bench, words, workload, rows) for rows in (ROWS // 10, ROWS))
            bench.figure(job, large / small, at_most=at_most)
