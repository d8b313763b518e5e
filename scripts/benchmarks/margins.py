"""weigh margins: exactness, speed beside other raking tools, and many constraints."""

from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.harness import Bench, Run, load

Array = NDArray[Any]


class Survey:
    """Related categorical answers, and the shares that some uneven weights give them."""

    def __init__(self, bench: Bench, rows: int, levels: list[int]) -> None:
        rng = np.random.default_rng(0)
        common = rng.random(rows)
        self.codes = np.empty((rows, len(levels)), np.int16)
        exponent = np.zeros(rows)
        for j, count in enumerate(levels):
            self.codes[:, j] = count * np.where(rng.random(rows) < 0.5, common, rng.random(rows))
            exponent += rng.normal(0, 0.25, count)[self.codes[:, j]]
        weight = np.exp(exponent)
        self.shares = [np.bincount(column, weight) / weight.sum() for column in self.codes.T]
        self.path = bench.folder / f"survey-{rows}-{sum(levels)}.h5"
        with h5py.File(self.path, "w") as file:
            file["X"], file["w"] = self.codes, weight
        lines = [f"{j},{k},{s}\n" for j, each in enumerate(self.shares) for k, s in enumerate(each)]
        self.path.with_suffix(".csv").write_text("feature,level,share\n" + "".join(lines))

    def weigh(self, bench: Bench, repeats: int = 0) -> Run:
        flags = ("-i", self.path, "--margins", self.path.with_suffix(".csv"))
        return bench.ballast("weigh", "margins", *flags, repeats=repeats)

    def gap(self, weight: Array) -> float:
        got = (np.bincount(column, weight) / weight.sum() for column in self.codes.T)
        return max(float(np.abs(a - b).max()) for a, b in zip(got, self.shares, strict=True))


def plain_raking(survey: Survey) -> Array:
    weight, columns, change = np.ones(len(survey.codes)), survey.codes.T.astype(np.intp), 1.0
    while change > 1e-9:
        change = 0.0
        for column, shares in zip(np.ascontiguousarray(columns), survey.shares, strict=True):
            factor = shares * len(weight) / np.bincount(column, weight)
            weight *= factor[column]
            change = max(change, np.abs(factor - 1).max())
    return weight


def by_ipfn(survey: Survey) -> Array:
    from ipfn.ipfn import ipfn

    names = [f"c{j}" for j in range(len(survey.shares))]
    frame = pd.DataFrame(survey.codes, columns=names).assign(total=1.0)
    totals = [pd.Series(shares * len(frame)) for shares in survey.shares]
    raking = ipfn(frame, totals, [[name] for name in names], convergence_rate=1e-8)
    return np.asarray(raking.iteration()["total"])


def by_empirical_calibration(survey: Survey) -> Array:
    from empirical_calibration import Objective, calibrate

    pairs = zip(survey.codes.T, survey.shares, strict=True)
    indicators = np.hstack([np.eye(len(shares))[column, 1:] for column, shares in pairs])
    wanted = np.concatenate([shares[1:] for shares in survey.shares])[None]
    # Without baseline weights it does not converge here.
    even = np.ones(len(indicators))
    return np.asarray(calibrate(indicators, wanted, even, objective=Objective.ENTROPY)[0])


def many_rows(bench: Bench) -> None:
    rows, levels = bench.rows(5_000_000), [25] * 8
    job = f"weigh margins, {rows:,} rows, 8 margins, 200 levels"
    if not bench.wants(job):
        return
    survey = Survey(bench, rows, levels)
    done = survey.weigh(bench)
    weight = load(done.output, "weight")
    bench.figure(f"{job}: largest gap", survey.gap(weight), at_most=1e-9)
    seconds, raked = bench.peer(lambda: plain_raking(survey))
    bench.figure(f"{job}: difference from plain raking", np.abs(weight - raked).max(), at_most=1e-6)
    bench.speed(job, done.seconds, "plain raking in NumPy", seconds, 1)

    # ipfn's cost for each level must not be scaled up, so its time is a line through two sizes.
    sizes = [5_000, max(rows // 25, 50_000)]
    times = [bench.peer(partial(by_ipfn, Survey(bench, size, levels)))[0] for size in sizes]
    seconds = max(float(np.polyval(np.polyfit(sizes, times, 1), rows)), times[1])
    bench.speed(job, done.seconds, f"ipfn, extrapolated from {sizes[1]:,} rows", seconds, 10)

    part = Survey(bench, 25_000, levels)
    seconds, theirs = bench.peer(partial(by_empirical_calibration, part))
    peer = f"empirical-calibration, scaled up from 25,000 rows with a gap of {part.gap(theirs):.0e}"
    bench.speed(job, done.seconds, peer, seconds * rows / len(theirs), 10)


def beside_balance(bench: Bench) -> None:
    """It rakes the table of all combinations of levels, so it cannot have 8 margins of 25."""
    rows = bench.rows(1_000_000)
    job = f"weigh margins, {rows:,} rows, 4 margins, 20 levels"
    if not bench.wants(job):
        return
    survey = Survey(bench, rows, [5] * 4)
    script = Path(__file__).parents[1] / "peers" / "balance_rake.py"
    theirs = bench.peer_apart("balance", script, survey.path)
    peer = f"balance, whose weights are off by {theirs['error']:.0e}"
    bench.speed(job, survey.weigh(bench).seconds, peer, theirs["seconds"], 1)


def many_constraints(bench: Bench) -> None:
    rows = max(bench.rows(1_000_000), 100_000)
    job = f"weigh margins, {rows:,} rows, 5,000 constraints"
    if not bench.wants(job):
        return
    survey = Survey(bench, rows, [3000, 1500, 450, 50])
    done = survey.weigh(bench, repeats=1)
    bench.figure(f"{job}: largest gap", survey.gap(load(done.output, "weight")), at_most=1e-9)
    bench.figure(f"{job}: seconds", done.seconds)


def run(bench: Bench) -> None:
    many_rows(bench)
    beside_balance(bench)
    many_constraints(bench)
