"""What compare --target picks, judged by the target's labels, which it does not read."""

from pathlib import Path

import workloads

from benchmarks.harness import Bench, load

POWERS = {"none": 0, "tempered": 0.5, "full": 1}
PAIRS = ("weather", "california", "wine", "more/elec")


def judge(bench: Bench, job: str, source: Path, target: Path, learner: str) -> None:
    sides, fitting = ("-i", source, "--target", target), ("--learner", learner)
    compared = bench.ballast("compare", *sides, *fitting, writes=False, repeats=1).summary
    weighed = bench.ballast("weigh", "covariate", *sides, "--allow-poor-overlap", repeats=1)
    weight, loss = load(weighed.output, "weight"), {}
    tempered, model = bench.folder / "tempered.h5", bench.folder / "model.h5"
    for remedy, power in POWERS.items():
        workloads.save(tempered, weight=weight**power)
        words = ("train", "-i", source, *fitting, "--weight", f"{tempered}:/weight")
        bench.ballast(*words, repeats=1).output.rename(model)
        tested = bench.ballast("evaluate", "-m", model, "-i", target, writes=False, repeats=1)
        loss[remedy] = tested.summary[compared["metric"]]
    listed = ", ".join(f"{remedy} {value:.4f}" for remedy, value in loss.items())
    bench.figure(
        f"{job}: the target's loss with {compared['recommended']}, over the best of {listed}",
        loss[compared["recommended"]] / min(loss.values()),
        at_most=1.02,
    )


def run(bench: Bench) -> None:
    for pair in PAIRS:
        if bench.wants(job := f"compare --target, {Path(pair).name}"):
            source, target = (bench.real(f"{pair}_{side}.h5") for side in ("source", "target"))
            if source and target:
                judge(bench, job, source, target, "boost")
    if bench.wants(job := "compare --target, a linear model under spread"):
        source, target = bench.workload("spread", 20_000, 8)
        judge(bench, job, source, target, "logistic")
