"""Kills at random moments, and an allocation failing at each call site of many jobs."""

from collections import Counter

from faults.allocations import prepare_jobs, sweep_allocations
from faults.kills import kill_repeatedly
from faults.setting import build_shim, remove

from benchmarks.harness import Bench

# (flags, ranks, kills)
KILLED = [
    ([], 1, 60),
    (["--shards", "4"], 1, 60),
    (["--compress"], 1, 20),
    (["--shards", "3", "--compress"], 1, 20),
    ([], 2, 20),
    (["--shards", "4"], 3, 20),
]
SHIFT = "-i in --target live.h5 --folds 2"
JOBS = [
    "weigh class -i in --weight weights.h5:/weight --per-shard -o @",
    "weigh volume -i in -i live.h5 -o @",
    "import in.csv --shards 2 -o @",
    "generate mean --rows 600 --cols 3 --shards 2 -o @",
    "inspect -i in",
    "predict -m model.h5 -i in -o @",
    "evaluate -m model.h5 -i in",
    "neighbors -i in --query live.h5 -o @",
    "verify parts model.h5 --rerun",
    "resample smote,tomek -i in --shards 2 --compress -o @",
    "resample adasyn,enn,under -i in -o @",
    "resample nearmiss -i in -o @",
    "resample weighted --weight weights.h5:/weight -i in -o @",
    "train --learner isolation --members 5 -i in -o @",
    f"weigh label {SHIFT} -o @",
    f"weigh covariate --method logistic {SHIFT} -o @",
    f"weigh covariate --method ulsif --centres 20 {SHIFT} -o @",
    "train --learner boost -i in -o @",
]


def run(bench: Bench) -> None:
    if bench.wants("kills"):
        tally = Counter[str]()
        for case, (flags, ranks, kills) in enumerate(KILLED):
            remove(bench.folder / f"kills-{case}")
            tally += kill_repeatedly(bench.folder / f"kills-{case}", flags, ranks, kills)
        kills = sum(tally[outcome] for outcome in ("new", "earlier", "none", "partial"))
        bench.figure("kills that ended a job", kills, at_least=200)
        bench.figure("kills in mid-write", tally["in mid-write"])
        bench.figure("kills that left a partial output", tally["partial"], at_most=0)
        harm = tally["harmed"] + tally["workspaces left"]
        bench.figure("kills: harm or litter after the next run", harm, at_most=0)
    if bench.wants("allocations"):
        folder = bench.folder / "allocations"
        remove(folder)
        folder.mkdir()
        prepare_jobs(folder)
        count, wrong = sweep_allocations(folder, build_shim(folder), JOBS, 2, rank=0)
        print(*wrong, sep="\n", end="")
        bench.figure("allocations failed on one rank of two", count)
        bench.figure("allocations whose failure ended badly", len(wrong), at_most=0)
