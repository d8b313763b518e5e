"""The package as a guest in someone's interpreter: errors, signals, memory, workers and threads."""

import gc
import inspect
import locale
import multiprocessing
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import ballast
import numpy as np
import pytest
from program import run, variables

RNG = np.random.default_rng(2)
X = RNG.normal(size=(400, 3))
Y = (X[:, 0] > 1).astype(int)


def resampled(seed):
    return ballast.resample("smote,enn", X, Y, seed=seed, n_jobs=2).X.tobytes()


def test_every_command_has_a_function_with_its_options():
    listing = run("ballast", "--help").split("Commands:\n")[1].split("\n\n")[0]
    for line in listing.splitlines():
        name = line.strip().split("  ")[0].replace(" ", "_")
        assert getattr(ballast, "import_" if name == "import" else name).__doc__
    assert {"method", "clip", "leaf_size"} <= inspect.signature(
        ballast.weigh_covariate
    ).parameters.keys()
    assert not re.search(r"--\w|{", ballast.resample.__doc__)
    assert ballast.__version__ in run("ballast", "--version")


def test_importing_loads_nothing_and_a_job_never_starts_mpi():
    code = """
import ctypes, sys
import ballast
assert "numpy" not in sys.modules and "ballast._library" not in sys.modules
ballast.weigh_class([0, 0, 1], n_jobs=2)
assert not {"mpi4py", "h5py", "pandas", "scipy", "sklearn"} & set(sys.modules)
started = ctypes.c_int(1)
sys.modules["ballast._library"].library.MPI_Initialized(ctypes.byref(started))
print(started.value)
"""
    assert run(sys.executable, "-c", code) == "0\n"


def test_comm_in_a_build_without_mpi_says_how_to_get_one(monkeypatch):
    with pytest.raises(TypeError, match="mpi4py"):
        ballast.weigh_class(Y, comm="world")
    monkeypatch.setattr("ballast._library.HAS_MPI", False)
    with pytest.raises(RuntimeError, match="BALLAST_WITH_MPI=ON"):
        ballast.weigh_class(Y, comm=object())


def test_comm_of_another_mpi_is_refused():
    code = """
import ballast
from mpi4py import MPI
MPI.Get_library_version = lambda: "Other MPI 9, of 2020"
try:
    ballast.weigh_class([0, 0, 1], comm=MPI.COMM_WORLD)
except RuntimeError as error:
    print(error)
"""
    assert run(sys.executable, "-c", code).startswith("mpi4py runs on 'Other MPI 9', but ballast")


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"k": 0}, ValueError, "`k`"),
        ({"k": 2.5}, ValueError, "`k`"),
        ({"shuffle": "no"}, ValueError, "True or False"),
        ({"danger_k": 3}, ValueError, "`danger_k`"),
        ({"neighbours": 3}, TypeError, "neighbours"),
        ({"strategy": "a\0"}, ValueError, "zero character"),
        ({"n_jobs": 0}, ValueError, "`n_jobs`"),
        ({"weight": [1, 2]}, ValueError, "`weight`"),
    ],
)
def test_a_bad_option_raises_in_pythons_words(options, error, words):
    with pytest.raises(error, match=words) as raised:
        ballast.resample("smote", X, Y, **options)
    assert "--" not in str(raised.value)


def test_data_that_cannot_be_corrected_has_its_own_error():
    with pytest.raises(ballast.UncorrectableError, match="`allow_poor_overlap`"):
        ballast.weigh_covariate(X, X + 50, method="logistic")


def test_warnings_are_pythons_and_point_at_the_caller():
    with pytest.warns(ballast.BallastWarning) as caught:
        result = ballast.weigh_covariate(X, X + 50, method="logistic", allow_poor_overlap=True)
    assert [str(each.message) for each in caught] == result.summary["warnings"]
    assert caught[0].filename == __file__


def test_a_result_shows_its_report_and_labels_stay_text():
    result = ballast.resample("over", X, np.array(['"><script>', "b"])[Y])
    shown = result._repr_html_()
    assert shown.startswith("<iframe sandbox") and shown.count("<") == 2
    assert "<svg" in result.report() and "<script>" not in result.report()
    assert pickle.loads(pickle.dumps(result)).report() == result.report()


def test_arrays_outlive_their_result():
    weight = ballast.weigh_class(Y, n_jobs=1).weight
    expected = weight.copy()
    gc.collect()
    for _ in range(5):
        ballast.weigh_class(1 - Y[::-1], n_jobs=1)
    np.testing.assert_array_equal(weight, expected)


def test_ctrl_c_stops_a_long_job_that_shows_progress():
    code = """
import threading, numpy, ballast
X = numpy.random.default_rng(0).normal(size=(600_000, 48)).astype("f4")
try:
    ballast.neighbors(X, n_jobs=3, progress=True)
except KeyboardInterrupt:
    print(threading.active_count(), ballast.weigh_class([0, 0, 1]).weight[2])
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], env=variables(), **pipes) as process:
        try:
            assert b"%" in process.stderr.read(40)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == b"1 1.5\n"
        finally:
            process.kill()


def test_the_gil_is_free_during_a_job():
    wide = np.random.default_rng(0).normal(size=(12_000, 32))
    job, turns = threading.Thread(target=ballast.neighbors, args=(wide,)), 0
    job.start()
    while job.is_alive():
        turns += 1
        time.sleep(0.001)
    assert turns > 20


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_worker_processes(start):
    expected = [resampled(seed) for seed in range(4)]
    with ProcessPoolExecutor(2, multiprocessing.get_context(start)) as pool:
        assert list(pool.map(resampled, range(4), timeout=100)) == expected


def test_several_python_threads_at_once():
    model = ballast.train(X, Y, learner="boost", trees=5)

    def work(seed):
        weights = ballast.weigh_covariate(X, X + 0.2, method="ulsif", centres=30, seed=seed).weight
        return resampled(seed), model.predict_proba(X).tobytes(), weights.tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [work(seed) for seed in range(8)]


def test_a_locale_with_a_decimal_comma(tmp_path, monkeypatch):
    made = subprocess.run(
        ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "comma"], capture_output=True
    )
    if made.returncode:
        pytest.skip("localedef has no de_DE, which Debian's package locales holds")
    expected = ballast.resample("smote", X, Y, strategy=0.75)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    locale.setlocale(locale.LC_NUMERIC, "comma")
    try:
        found = ballast.resample("smote", X, Y, strategy=0.75)
        assert (found.summary, found.report()) == (expected.summary, expected.report())
        assert locale.localeconv()["decimal_point"] == ","
    finally:
        locale.setlocale(locale.LC_NUMERIC, "C")
