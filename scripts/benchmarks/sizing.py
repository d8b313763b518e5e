"""The estimates of --dry-run over what the same job then takes."""

from benchmarks.harness import Bench

# A job, its workload, rows, columns and ranks.
JOBS = [
    ("resample under", "clustered", 1_000_000, 32, 2),
    ("resample smote,tomek", "clustered", 1_000_000, 32, 2),
    ("resample noise --shuffle", "clustered", 1_000_000, 32, 1),
    ("resample enn", "clustered", 1_000_000, 8, 1),
    ("neighbors -k 10", "clustered", 200_000, 32, 2),
    ("train --learner logistic", "clustered", 1_000_000, 32, 1),
    ("train --learner boost", "clustered", 200_000, 8, 1),
    ("train --learner mlp", "clustered", 200_000, 32, 2),
    ("weigh class", "clustered", 1_000_000, 8, 1),
    ("weigh label", "prior", 500_000, 16, 1),
    ("weigh covariate --method logistic", "mean", 500_000, 16, 1),
    ("weigh covariate --method knn", "mean", 100_000, 8, 2),
    ("weigh covariate", "mean", 100_000, 8, 2),
    ("diagnose", "mean", 100_000, 8, 2),
    ("compare --learner logistic --remedies none,smote", "clustered", 200_000, 32, 1),
]


def run(bench: Bench) -> None:
    for words, workload, rows, columns, ranks in JOBS:
        job = f"{words}, {workload} {bench.rows(rows):,} × {columns}, -n {ranks}"
        if not bench.wants(job):
            continue
        args = (*words.split(), *bench.inputs(workload, rows, columns))
        guess = bench.ballast(*args, "--dry-run", "--ranks", ranks, ranks=1, repeats=1).summary
        done = bench.ballast(*args, ranks=ranks, repeats=1)
        peak = done.summary["stats"]["peak_rss_bytes"]
        bench.figure(f"{job}: memory", guess["memory_per_rank_bytes"] / peak, 2, 0.8)
        bench.figure(f"{job}: time", guess["estimated_seconds"] / done.summary["seconds"], 5, 0.25)
        if guess["output_rows"]:
            size = done.output.stat().st_size
            bench.figure(f"{job}: output", guess["output_bytes"] / size, 1.2, 0.99)
