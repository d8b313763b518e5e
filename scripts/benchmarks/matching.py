"""`resample match` against the countup method of umami-preprocessing (UPP)."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy.stats import ks_2samp

from benchmarks.harness import Bench, load

ON = ("pt", "abs_eta")
REFERENCE = 2
UPP = Path(__file__).parents[1] / "peers" / "upp_countup.py"


def write_jets(path: Path, rows: int) -> None:
    """Three flavours. Both columns fall, least steeply in the reference, and they are related."""
    random = np.random.default_rng(0)
    fields = [*((name, "f4") for name in (*ON, "mass")), ("flavour", "i4"), ("number", "i8")]
    jets = np.zeros(rows, fields)
    flavour = jets["flavour"] = random.choice(3, rows, p=[0.6, 0.2, 0.2])
    scale, power = np.array([140, 160, 200])[flavour], np.array([6, 5.5, 5])[flavour]
    jets["pt"] = 20 + scale * (random.uniform((1 + 2980 / scale) ** -power, 1) ** (-1 / power) - 1)
    slope = np.array([0.9, 0.7, 0.4])[flavour] + jets["pt"] / 400
    jets["abs_eta"] = -np.log(random.uniform(np.exp(-2.5 * slope), 1)) / slope
    jets["mass"], jets["number"] = jets["pt"] * random.gamma(4, 0.03, rows), np.arange(rows)
    with h5py.File(path, "w") as file:
        file["jets"] = jets


def quality(jets: NDArray[Any], matched: NDArray[Any]) -> tuple[float, float, int]:
    """The largest KS distance, the largest error in the top 1%, and all repeats."""
    distances, tails = [], []
    for name in ON:
        reference = jets[name][jets["flavour"] == REFERENCE]
        for flavour in range(3):
            values = matched[name][matched["flavour"] == flavour]
            distances.append(ks_2samp(values, reference, method="asymp").statistic)
            tails.append(abs(np.mean(values > np.quantile(reference, 0.99)) / 0.01 - 1))
    return max(distances), max(tails), len(matched) - len(np.unique(matched["number"]))


def run(bench: Bench) -> None:
    total, rows = bench.rows(3_000_000), bench.rows(3_000_000) // 10
    job = f"match, {total:,} jets to {rows:,} of each of 3 classes"
    if not bench.wants(job):
        return
    path = bench.folder / f"jets-{total}.h5"
    write_jets(path, total)
    columns = ("--features", "/jets", "--label", "/jets:flavour", "--on", ",".join(ON))
    ours = bench.ballast(
        "resample", "match", "-i", path, *columns, "--reference", REFERENCE, "--rows", rows
    )
    theirs = bench.peer_apart("umami-preprocessing", UPP, path, rows, bench.folder / "upp")
    jets = load(path, "jets")
    ks, tail, repeats = quality(jets, load(ours.output, "jets"))
    peer = quality(jets, np.load(theirs["jets"]))
    bench.speed(job, ours.seconds, "UPP", theirs["seconds"], 10)
    bench.figure(f"{job}: largest KS (UPP {peer[0]:.4f})", ks, at_most=0.01)
    bench.figure(f"{job}: largest error in the top 1% (UPP {peer[1]:.3f})", tail, at_most=0.1)
    bench.figure(f"{job}: repeats, and UPP's", repeats, at_most=peer[2])
