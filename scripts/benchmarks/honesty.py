"""Whether verdicts and error bars mean what they say, on rows as users have them.

Each command meets each condition of real_rows.py, with no shift and with a known one. For compare,
the shift is a signal: labels that depend on the features.
"""

import json
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import workloads
from launch import PROGRAM, environment
from numpy.random import Generator
from real_rows import CONDITIONS, Array, Condition, Table
from scipy.stats import norm

from benchmarks.harness import CORES, Bench, load

SEEDS = 100
MOVE = 0.8  # of column 0, in sds
SOURCE_SHARE, MOVED_SHARE, CLASS_GAP = 0.3, 0.6, 2.0

# What a run showed: whether a shift was `claimed`, whether each interval `covers`, and what share
# of the shift the weights `corrected`.
Outcome = dict[str, float]
Trial = Callable[[Path, Condition, bool, int], Outcome]


def moved_features(noise: Array, move: float) -> Table:
    """The quantity q has the mean move + (1 + move^2) / 2. `clean` is column 0, never spoilt."""
    x = noise[:, 2:] + move * (np.arange(noise.shape[1] - 2) == 0)
    y = (x[:, 0] - x[:, 1] + noise[:, 0] > 0.5).astype("i4")
    return {"X": x, "y": y, "q": x[:, 0] + x[:, 0] ** 2 / 2 + noise[:, 1], "clean": x[:, 0].copy()}


def two_classes(noise: Array, share: float, gap: float = CLASS_GAP) -> Table:
    y = (noise[:, 0] < norm.ppf(share)).astype("i4")
    return {"X": noise[:, 2:] + gap * np.outer(y, np.arange(noise.shape[1] - 2) == 0), "y": y}


def draw(rng: Generator, rows: Condition, make: Callable[[Array], Table], target: bool) -> Table:
    return rows.spoil(rng, make(rows.noise(rng, rows.rows[target], rows.columns + 2)), target)


def run_on(folder: Path, tables: list[Table], seed: int, *words: object) -> dict[str, Any]:
    """The summary, with no flags but those that name the columns; empty after exit code 3."""
    flags: list[object] = ["--fold-by", "/group"] if "group" in tables[0] else []
    for i, table in enumerate(tables):
        side, weight = (("-i", "--weight"), ("--target", "--target-weight"))[i]
        workloads.save(folder / f"{side.strip('-')}.h5", **table)
        flags += [side, folder / f"{side.strip('-')}.h5", *([weight, "/w"] if "w" in table else [])]
    command = [PROGRAM, *map(str, [*words, *flags, "--seed", seed, "--json"])]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    if done.returncode not in (0, 3):
        raise RuntimeError(f"{' '.join(command)}\n{done.stderr}")
    return dict(json.loads(done.stdout)) if done.returncode == 0 else {}


def covers(value: float | None, se: float | None, truth: float) -> bool:
    return value is not None and se is not None and abs(value - truth) <= 1.96 * se


def shifted_pair(rows: Condition, move: float, seed: int) -> list[Table]:
    rng = np.random.default_rng([seed, 1])
    return [draw(rng, rows, partial(moved_features, move=move * t), t) for t in (False, True)]


def weigh_covariate(folder: Path, rows: Condition, shifted: bool, seed: int) -> Outcome:
    tables, output = shifted_pair(rows, MOVE * shifted, seed), folder / "weights.h5"
    found = run_on(folder, tables, seed, "weigh", "covariate", "-o", output)
    if not found:
        return {"claimed": not shifted, "covers": 0, "corrected": 0}
    factor = load(output, "weight") / tables[0].get("w", 1)
    return {
        "claimed": found["verdict"] != "no_shift",
        "covers": covers(found["kl"], found["kl_se"], (MOVE * shifted) ** 2 / 2),
        "corrected": np.average(tables[0]["clean"], weights=factor) / MOVE,
    }


def diagnose(folder: Path, rows: Condition, shifted: bool, seed: int) -> Outcome:
    move = MOVE * shifted
    found = run_on(folder, shifted_pair(rows, move, seed), seed, "diagnose", "--expect", "/q")
    if not found:
        return {
            "claimed": not shifted,
            "wrong kind": 1,
            "covers": 0,
            "KL covers": 0,
            "corrected": 0,
        }
    kinds = set(found["findings"]) & {"covariate", "label", "concept", "no_overlap"}
    mean = move + (1 + move**2) / 2
    return {
        "claimed": "covariate" in kinds if shifted else bool(kinds),
        "wrong kind": bool(kinds - {"covariate"}),
        "covers": covers(found["expectation"], found["expectation_se"], mean),
        "KL covers": covers(found["kl"], found["kl_se"], move**2 / 2),
        "corrected": ((found["expectation"] or 0.5) - 0.5) / (MOVE + MOVE**2 / 2),
    }


def weigh_label(folder: Path, rows: Condition, shifted: bool, seed: int) -> Outcome:
    rng, shares = (
        np.random.default_rng([seed, 2]),
        (SOURCE_SHARE, (SOURCE_SHARE, MOVED_SHARE)[shifted]),
    )
    tables = [draw(rng, rows, partial(two_classes, share=shares[t]), t) for t in (False, True)]
    found = run_on(folder, tables, seed, "weigh", "label", "-o", folder / "weights.h5")
    if not found:
        return {"claimed": not shifted, "covers": 0, "corrected": 0}
    low, high = (found["target_prior_interval"] or [[1, 0]] * 2)[1]
    reached = found["class_weight"][1] * found["source_prior"][1]
    return {
        "claimed": found["shifted"] or (not shifted and not found["classes_alike"]),
        "covers": low <= shares[1] <= high,
        "corrected": (reached - SOURCE_SHARE) / (MOVED_SHARE - SOURCE_SHARE),
    }


def compare(folder: Path, rows: Condition, shifted: bool, seed: int) -> Outcome:
    """The interval is for the ROC AUC, of which no model can pass that of the true rule."""
    make = partial(two_classes, share=SOURCE_SHARE, gap=CLASS_GAP * shifted)
    table = draw(np.random.default_rng([seed, 3]), rows, make, rows.name != "heavy weights")
    found = run_on(folder, [table], seed, "compare", "--remedies", "none", "--metric", "roc_auc")
    (entry,) = found["ranking"]
    reach = entry["interval"][1] - entry["mean"]
    return {"claimed": entry["above_chance"], "value": entry["mean"], "se": reach / 1.96}


COMMANDS: dict[str, Trial] = {
    "weigh covariate": weigh_covariate,
    "diagnose": diagnose,
    "weigh label": weigh_label,
    "compare": compare,
}


def study(trial: Trial, rows: Condition, shifted: bool, seeds: range, workers: int = 1) -> Outcome:
    """The mean of each outcome. A bare `value` and `se` are judged against the mean value."""

    def one(seed: int) -> Outcome:
        with tempfile.TemporaryDirectory(prefix="ballast-honesty-") as folder:
            return trial(Path(folder), rows, shifted, seed)

    with ThreadPoolExecutor(workers) as pool:
        outcomes = list(pool.map(one, seeds))
    means = {key: float(np.mean([outcome[key] for outcome in outcomes])) for key in outcomes[0]}
    if "value" in means:
        truth = means["value"] if shifted else 0.5
        means["covers"] = float(np.mean([covers(o["value"], o["se"], truth) for o in outcomes]))
        means["corrected"] = (means["value"] - 0.5) / (norm.cdf(CLASS_GAP / np.sqrt(2)) - 0.5)
    return means


def run(bench: Bench) -> None:
    seeds = range(max(round(SEEDS * bench.scale), 1))
    for command, trial in COMMANDS.items():
        for rows in CONDITIONS:
            job = f"{command}, {rows.name}"
            if not bench.wants(job):
                continue
            alike, moved = (study(trial, rows, shifted, seeds, CORES) for shifted in (False, True))
            bench.figure(f"{job}: claimed where there is none", alike["claimed"], at_most=0.05)
            for key in sorted(key for key in alike if key.endswith("covers")):
                bench.figure(f"{job}, no shift: {key}", alike[key], at_least=0.9)
                bench.figure(f"{job}, shift: {key}", moved[key], at_least=0.9)
            bench.figure(f"{job}: found", moved["claimed"], at_least=0.9)
            bench.figure(f"{job}: corrected", moved["corrected"], at_least=0.75, at_most=1.1)
            if "wrong kind" in moved:
                bench.figure(f"{job}: another kind claimed", moved["wrong kind"], at_most=0.05)
