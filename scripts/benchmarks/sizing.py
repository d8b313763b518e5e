"""The estimates of --dry-run over what the same job then takes, for every job and method."""

from collections.abc import Iterator
from itertools import cycle

from benchmarks.harness import Bench

Shape = tuple[int, int, int]  # rows, columns and ranks
SMALL, WIDE, LONG, HUGE = (5_000, 8, 1), (20_000, 64, 2), (250_000, 12, 2), (1_000_000, 32, 1)

LEARNERS = ["auto", "logistic", "squares", "mlp", "boost"]
ENSEMBLES = ["easy", "cascade", "rusboost", "hard-negatives"]
DRAWS = ["over", "under", "noise --shuffle", "weighted --weight /y", "match --on 0,1", "dedup"]
CLEANERS = ["tomek", "enn", "renn", "allknn", "ncr", "oss", "cnn", "smote,tomek"]
SEARCHES = [
    *["smote", "borderline", "adasyn", "svm-smote", "kmeans-smote:threshold=0.05", "nearmiss"],
    *CLEANERS,
]
ENERGY = "train --learner energy --iterations 300"
RARE, SHIFTED = ["clustered", "isotropic"], ["mixture", "mean", "spread"]

# Jobs, the workloads that they take in turn, and the shapes that each job is run at.
GROUPS: list[tuple[list[str], list[str], list[Shape]]] = [
    ([f"resample {name}" for name in DRAWS], RARE, [WIDE, HUGE]),
    ([f"resample {name}" for name in SEARCHES], ["clustered"], [SMALL, WIDE, LONG]),
    (["neighbors -k 10"], ["clustered"], [SMALL, WIDE, LONG]),
    (["neighbors -k 100"], ["clustered"], [SMALL, WIDE]),
    (["resample centroids", "resample energy:iterations=200"], ["clustered"], [SMALL, WIDE]),
    (["resample iht", "resample hard-negatives"], RARE, [SMALL, WIDE]),
    ([f"train --learner {name}" for name in LEARNERS], RARE, [SMALL, WIDE, LONG]),
    ([f"train --learner {name}" for name in LEARNERS[1:]], ["prior"], [SMALL]),
    (["train --learner isolation", "train --learner one-class"], RARE, [SMALL, WIDE, LONG]),
    ([ENERGY, f"{ENERGY} --estimator score", f"{ENERGY} --estimator cd"], RARE, [SMALL]),
    (["train --learner mlp --width 128", "train --learner boost --rate 0.02"], RARE, [SMALL]),
    ([f"train --ensemble {name}" for name in ENSEMBLES], RARE, [SMALL, WIDE, LONG]),
    (["predict", "evaluate"], RARE, [WIDE, LONG]),
    (["weigh class", "weigh volume --group /y"], RARE, [LONG, HUGE]),
    (["diagnose"], ["clustered"], [HUGE]),
    (["diagnose"], SHIFTED, [SMALL, WIDE, LONG]),
    (["weigh label", "weigh label --method bbse"], ["prior"], [SMALL, WIDE, LONG]),
    (["weigh label --learner auto", "diagnose"], ["prior"], [SMALL]),
    ([f"weigh covariate --method {name}" for name in LEARNERS], SHIFTED, [SMALL, WIDE, LONG]),
    (
        [f"weigh covariate --method {name}" for name in ["ulsif", "kliep", "kmm", "knn"]],
        SHIFTED,
        [SMALL, (30_000, 4, 2)],
    ),
    (["weigh covariate --method energy --iterations 50"], ["mean"], [(5_000, 3, 2)]),
    (["compare --repeats 1"], ["clustered"], [SMALL]),
    (["compare --learner logistic --remedies none,threshold,smote"], RARE, [WIDE, LONG]),
]


def cases() -> Iterator[tuple[str, str, Shape]]:
    for jobs, workloads, shapes in GROUPS:
        for first, words in enumerate(jobs):
            turn = first % len(workloads)
            for shape, workload in zip(shapes, cycle(workloads[turn:] + workloads[:turn])):
                yield words, workload, shape


def arguments(bench: Bench, words: str, workload: str, rows: int, columns: int) -> list[object]:
    inputs = bench.inputs(workload, rows, columns)
    args = [*words.split(), *(inputs[:2] if words.startswith("train") else inputs)]
    if words not in ("predict", "evaluate"):
        return args
    fit = bench.ballast("train", *bench.inputs(workload, 5_000, columns), ranks=1, repeats=1)
    return [*args, "-m", fit.output.replace(bench.folder / "model.h5")]


def run(bench: Bench) -> None:
    for words, workload, (rows, columns, ranks) in cases():
        job = f"{words}, {workload} {bench.rows(rows):,} × {columns}, -n {ranks}"
        if not bench.wants(job):
            continue
        args = arguments(bench, words, workload, rows, columns)
        guess = bench.ballast(*args, "--dry-run", "--ranks", ranks, ranks=1, repeats=1).summary
        done = bench.ballast(*args, ranks=ranks, repeats=1)
        seconds, peak = done.summary["seconds"], done.summary["stats"]["peak_rss_bytes"]
        bench.figure(
            f"{job}: time ({seconds:.2f} s)", guess["estimated_seconds"] / seconds, 3, 1 / 3
        )
        bench.figure(f"{job}: memory", guess["memory_per_rank_bytes"] / peak, 2, 0.7)
        # In a small output, the record of the job outweighs the rows.
        if guess["output_rows"] and rows >= LONG[0]:
            share = guess["output_bytes"] / done.output.stat().st_size
            cleans = words.split()[-1] in CLEANERS
            bench.figure(f"{job}: output", share, None if cleans else 1.2, 0.99)
