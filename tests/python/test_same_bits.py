"""Python on threads, Python on MPI and the program give the same bits."""

import pickle
import sys
from pathlib import Path

import ballast
import h5py
import numpy as np
import pytest
from launch import MPIEXEC
from program import program, run

pytestmark = pytest.mark.filterwarnings("ignore::ballast.BallastWarning")

# The function, its leading arguments, its data and its options.
JOBS = [
    ("resample", ["smote,tomek"], "X y", {"k": 3, "seed": 7}),
    ("resample", ["under"], "X y", {"shuffle": True}),
    ("weigh_covariate", [], "X X_target", {"method": "boost", "trees": 15, "clip": 10}),
    ("weigh_covariate", [], "X X_target", {"method": "ulsif", "centres": 40}),
    ("weigh_label", [], "X y X_target", {"learner": "logistic", "replicas": 2}),
    ("weigh_class", [], "y", {"replicas": 3}),
    ("neighbors", [], "X", {"k": 4}),
    ("diagnose", [], "X y X_target", {"learner": "logistic"}),
    ("compare", [], "X y", {"remedies": "none,over", "learner": "logistic", "repeats": 1}),
    ("compare", [], "X y X_target", {"method": "logistic", "learner": "logistic", "repeats": 1}),
]


def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 4)).astype(np.float32)
    y = (X[:, 0] + rng.normal(size=1500) > 1.5).astype(np.int64)
    return {"X": X, "y": y, "X_target": rng.normal(0.3, size=(1100, 4)).astype(np.float32)}


def outcome(job, share=lambda values: values, **running):
    name, leading, uses, options = job
    arrays = {key: share(values) for key, values in data().items() if key in uses.split()}
    result = getattr(ballast, name)(*leading, **arrays, **options, **running)
    return {key: getattr(result, key) for key in result.datasets}, result.summary


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for key, values in expected.items():
        assert (found[key].dtype, found[key].tobytes()) == (values.dtype, values.tobytes()), key


@pytest.mark.parametrize("threads", [2, 3, 4, 5, 7])
def test_any_number_of_threads(threads):
    for job in JOBS:
        (expected, summary), found = outcome(job, n_jobs=1), outcome(job, n_jobs=threads)
        assert_same(found[0], expected)
        assert found[1] == summary


def test_more_threads_than_rows():
    X = np.arange(3.0)[:, None] ** 2
    assert ballast.neighbors(X, k=1, n_jobs=7).index.tolist() == [[1], [0], [1]]


def test_three_mpi_ranks_of_which_one_is_empty(tmp_path):
    run(MPIEXEC, "-n", 3, sys.executable, __file__, tmp_path)
    ranks = [pickle.loads((tmp_path / str(rank)).read_bytes()) for rank in range(3)]
    for job, *parts in zip(JOBS, *ranks, strict=True):
        expected, summary = outcome(job, n_jobs=1)
        assert_same(
            {k: np.concatenate([part[0][k] for part in parts]) for k in parts[0][0]}, expected
        )
        assert all(part[1] == summary for part in parts)


def figures(value):
    """Without the sentences, which name options in each client's own way."""
    if isinstance(value, dict):
        return {key: figures(each) for key, each in value.items() if key not in ("text", "advice")}
    return [figures(each) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job[0])
def test_the_program(job, tmp_path):
    name, leading, uses, options = job
    arrays = data()
    with h5py.File(tmp_path / "s.h5", "w") as source, h5py.File(tmp_path / "t.h5", "w") as target:
        source["X"], source["y"], target["X"] = arrays["X"], arrays["y"], arrays["X_target"]
    flags = [f"--{key}={value}".removesuffix("=True") for key, value in options.items()]
    flags += ["--target", "t.h5"] * ("X_target" in uses)
    written = program(*name.split("_"), *leading, "-i", "s.h5", *flags, "-o", "o.h5", cwd=tmp_path)
    datasets, summary = outcome(job)
    with h5py.File(tmp_path / "o.h5") as file:
        for key, values in datasets.items():
            stored = file[key if key in file else f"ballast/{key}"]
            np.testing.assert_array_equal(values, stored[()], err_msg=key)
    assert figures(summary) == figures({key: written[key] for key in summary})


def on_this_mpi_rank(folder):
    from mpi4py import MPI

    comm = MPI.COMM_WORLD
    rank = comm.Get_rank()

    def share(values):
        return np.split(values, [400, 400])[rank]

    # What is wrong on one rank raises on all, and leaves the communicator fit for use.
    with pytest.raises(ValueError, match="`y`"):
        ballast.resample("over", np.ones((5, 2)), np.arange(5 - (rank == 1)) % 2, comm=comm)
    (folder / str(rank)).write_bytes(pickle.dumps([outcome(j, share, comm=comm) for j in JOBS]))


if __name__ == "__main__":
    on_this_mpi_rank(Path(sys.argv[1]))
