"""Inputs whose rows are spread over MPI ranks. Run as a script, it is one of those ranks."""

import subprocess
import sys
import warnings
from typing import Any

import ballast
import launch
import numpy as np
from ballast._library import HAS_MPI

CUTS = [0, 0, 25, 60]  # the first rank has no rows


def whole_table() -> tuple[Any, Any]:
    import pandas as pd

    random, row = np.random.default_rng(0), np.arange(60)
    frame = pd.DataFrame(
        {
            "real": random.normal(size=60),
            "large": 2**60 + random.integers(0, 10**6, 60),
            "when": (1_700_000_000 * 10**9 + random.integers(0, 10**12, 60)).view("M8[ns]"),
            "word": np.where(row < 25, "x", random.choice(["a", "z"], 60)),
            "late": [None] * 25 + ["p", "q"] * 17 + [None],
            "gappy": np.where(row == 40, np.nan, row),
            "kind": pd.Categorical(np.where(row < 25, "n", "m")),
        },
        index=[f"row {i}" for i in row],
    )
    return frame, pd.Series(np.where(row % 4, "b", np.where(row < 25, "c", "a")), frame.index)


def check_frames(comm: Any, own: slice) -> None:
    import pandas as pd

    frame, labels = whole_table()
    # As if each rank had read a file of its own, and found the dtypes there.
    part = frame[own].assign(kind=frame["kind"][own].cat.remove_unused_categories())
    if comm.rank == 1:
        part = part.assign(late=np.nan, gappy=part["gappy"].astype(int))
    given = (part, labels[own]) if len(part) else ([], [])
    for method in ("smote", "under"):
        alone = ballast.resample(method, frame, labels, missing="impute")
        spread = ballast.resample(method, *given, missing="impute", comm=comm)
        rows, classes = (comm.allgather(each) for each in (spread.X, spread.y))
        assert all(each.dtypes.equals(frame.dtypes) for each in rows)
        fresh = method == "smote"
        pd.testing.assert_frame_equal(
            pd.concat(rows, ignore_index=fresh), alone.X, check_exact=True
        )
        pd.testing.assert_series_equal(pd.concat(classes, ignore_index=fresh), alone.y)
    kept = frame.iloc[spread.parent]
    pd.testing.assert_frame_equal(spread.X, kept, check_exact=True)


def check_arrays(comm: Any, own: slice) -> None:
    rows, labels = np.arange(120).reshape(60, 2), np.arange(60) % 4 == 0
    for last in (119, 2**60 + 1):
        rows[-1, 1] = last
        given = (rows[own], labels[own]) if comm.rank else (np.empty((0, 0)), [])
        result = ballast.resample("over", *given, comm=comm)
        assert result.X.dtype == rows.dtype and (rows[result.parent] == result.X).all()
        assert result.y.dtype == bool and (result.y == labels[result.parent]).all()


def check_errors(comm: Any, own: slice) -> None:
    frame, labels = (each[own] for each in whole_table())
    faults = {
        "missing": (frame, labels.shift()),
        "same on all ranks": (frame.rename(columns={"real": "other"}), labels),
        "other kinds of values": (frame.assign(real="text"), labels),
        "ragged": ([[1], [2, 3]], labels),
        "lacks; use one dtype": (frame.assign(large=0.5), labels),
        "one value for each": (frame, labels[1:]),
    }
    for message, faulty in faults.items():
        try:
            ballast.resample("over", *(faulty if comm.rank == 2 else (frame, labels)), comm=comm)
        except ValueError as error:
            assert message in str(error), error
        else:
            raise AssertionError(f"no error for {message}")


def test_ranks_agree() -> None:
    import pytest

    if not HAS_MPI:
        pytest.skip("this build has no MPI")
    # Through mpi4py, a failed assertion ends all ranks.
    command = [launch.MPIEXEC, "-n", "3", sys.executable, "-m", "mpi4py", __file__]
    subprocess.run(command, env=launch.environment(), check=True, timeout=120)


if __name__ == "__main__":
    from mpi4py import MPI

    warnings.simplefilter("ignore", ballast.BallastWarning)
    for check in (check_frames, check_arrays, check_errors):
        check(MPI.COMM_WORLD, slice(*CUTS[MPI.COMM_WORLD.rank :][:2]))
