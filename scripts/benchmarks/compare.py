"""compare with its default remedies, beside the released program."""

from benchmarks.harness import Bench


def run(bench: Bench) -> None:
    job = "compare, phoneme"
    if not bench.wants(job):
        return
    phoneme = bench.real("phoneme.h5")
    if not bench.released:
        print(f"skipped: {job}; --released names the program of version 0.1.0")
    if not phoneme or not bench.released:
        return
    ours = bench.ballast("compare", "-i", phoneme, writes=False)
    theirs = bench.ballast("compare", "-i", phoneme, writes=False, program=bench.released)
    bench.speed(job, ours.seconds, "the released program", theirs.seconds, at_least=4)

    means = {entry["remedy"]: entry for entry in theirs.summary["ranking"]}
    chosen, theirs_chosen = (means[done.summary["recommended"]] for done in (ours, theirs))
    bench.figure(
        f"{job}: the released program's score for the remedy that is recommended now",
        chosen["mean"],
        at_least=theirs_chosen["mean"] - theirs_chosen["se"],
    )
