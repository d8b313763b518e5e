#!/usr/bin/env python3
"""Resample a table of more than 2^31 values on one rank, and check every value of the output.

It takes 9 GiB of memory, 4.4 GB of disk in FOLDER, and a few minutes.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np
from launch import PROGRAM
from numpy.typing import NDArray

COLUMNS, ROWS = 256, 2**23 + 100_000
RARE_EVERY, NEW_ROWS, K = 4001, 5000, 5
BAND = 65_537
PATTERN = np.random.default_rng(0).integers(256, size=(BAND, COLUMNS), dtype=np.uint8)


def features(ids: NDArray[np.int64]) -> NDArray[np.uint8]:
    """Each row begins with its id, so one that was taken from a wrapped offset shows."""
    rows: NDArray[np.uint8] = PATTERN[ids % BAND]
    rows[:, :4] = ids.astype("<u4").view(np.uint8).reshape(-1, 4)
    return rows


def bands() -> list[NDArray[np.int64]]:
    return np.split(np.arange(ROWS), range(BAND, ROWS, BAND))


def write_input(path: Path) -> None:
    with h5py.File(path, "w") as file:
        file["y"] = (np.arange(ROWS) % RARE_EVERY == 0).astype("i1")
        table = file.create_dataset("X", (ROWS, COLUMNS), "u1")
        for ids in bands():
            table[ids[0] : ids[-1] + 1] = features(ids)


def check_output(path: Path, rare: NDArray[np.int64]) -> int:
    """Returns how many new rows have a parent beyond the 2^31st value."""
    with h5py.File(path) as file:
        for ids in bands():
            if not np.array_equal(file["X"][ids[0] : ids[-1] + 1], features(ids)):
                raise SystemExit(f"kept rows from {ids[0]} on differ from the input")
        np.testing.assert_array_equal(np.flatnonzero(file["y"][:ROWS]), rare)
        made = file["X"][ROWS:]
        parent, partner, step = (
            file[f"ballast/{name}"][ROWS:] for name in ("parent", "partner", "step")
        )
    np.testing.assert_equal(len(made), NEW_ROWS)
    start, end, others = (features(ids).astype(float) for ids in (parent, partner, rare))
    np.testing.assert_allclose(made, start + step[:, None] * (end - start), rtol=0, atol=0.5001)
    distances = (start**2).sum(1)[:, None] - 2 * start @ others.T + (others**2).sum(1)
    farthest_allowed = np.sort(distances, axis=1)[:, K]
    np.testing.assert_array_less(((end - start) ** 2).sum(1), farthest_allowed + 0.5)
    return int((parent * COLUMNS >= 2**31).sum())


def main(folder: Path) -> None:
    source, output = folder / "input.h5", folder / "output.h5"
    write_input(source)
    rare = np.arange(0, ROWS, RARE_EVERY)
    words = f"resample smote -k {K} --scale none --strategy 1={len(rare) + NEW_ROWS} --json --stats"
    command = [PROGRAM, *words.split(), "-i", str(source), "-o", str(output)]
    summary = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    beyond = check_output(output, rare)
    print(
        f"{ROWS * COLUMNS:,} values on one rank: {summary['seconds']:.0f} s, "
        f"{summary['stats']['peak_rss_bytes'] / 2**30:.1f} GiB. All kept rows and {NEW_ROWS} new "
        f"ones are right; {beyond} of those have a parent beyond the 2^31st value."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="for temporary files; default the system's")
    with tempfile.TemporaryDirectory(dir=parser.parse_args().folder) as temporary:
        main(Path(temporary))
