"""The kernel methods' accuracy, with the default number of centres and with 4,000."""

from benchmarks.harness import Bench, load, weight_error


def run(bench: Bench) -> None:
    for flags in ([], ["--centres", "4000"]):
        for method in ("ulsif", "kliep", "kmm"):
            words = " ".join([method, *flags])
            job = f"weigh covariate `{words}`, `mixture` {bench.rows(20_000):,} × 3"
            if not bench.wants(job):
                continue
            source, target = bench.workload("mixture", 20_000, 3)
            files = ("-i", source, "--target", target)
            done = bench.ballast(
                "weigh", "covariate", "--method", method, *files, *flags, repeats=1
            )
            error = weight_error(load(done.output, "weight"), load(source, "true_weight"))
            bench.figure(f"{job}: weight error ({done.seconds:.1f} s)", error, at_most=0.3)
