"""--recall, in each command that searches."""

import json

import h5py
import numpy as np
import pytest
from support import assert_same_on_all_ranks, ballast, load, refused, save, summary

ROWS, COLUMNS = 30_000, 24


def rows(seed, count=ROWS):
    """Near a surface of 14 dimensions."""
    rng = np.random.default_rng(seed)
    basis = np.random.default_rng(0).normal(size=(14, COLUMNS))
    return (rng.normal(size=(count, 14)) @ basis).astype("f4")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    x = rows(1)
    return save(tmp_path_factory.mktemp("recall") / "in.h5", X=x, y=(x[:, 0] > 6).astype("i1"))


def stored(path, name):
    with h5py.File(path) as file:
        group = file["ballast"]
        return json.loads(group.attrs[name] if name in group.attrs else group[name][()])


def test_neighbors_meet_the_goal_and_rerun(table, tmp_path):
    job = ("neighbors", "-i", table, "-k", 8, "--scale", "none", "--recall", 0.9)
    output = assert_same_on_all_ranks(tmp_path, *job, rank_counts=(1, 3))
    x, some = rows(1).astype("f8"), np.arange(0, ROWS, 40)
    squared = (x[some] ** 2).sum(1)[:, None] - 2 * x[some] @ x.T + (x**2).sum(1)
    exact = np.argpartition(squared, 8)[:, :9]
    index, distance = load(output, "index")[some], load(output, "distance")[some]
    recall = (index[:, :, None] == exact[:, None]).any(2).mean()
    assert 0.9 <= recall < 0.99
    assert stored(output, "summary")["recall"] == pytest.approx(recall, abs=0.02)
    assert (index != some[:, None]).all() and (np.diff(distance) > 0).all()
    np.testing.assert_allclose(distance, np.linalg.norm(x[index] - x[some, None], axis=2))
    assert stored(output, "settings")["recall"] == 0.9
    ballast("verify", output, "--rerun")


def test_cleaning_is_close_to_the_exact_and_the_same_when_streamed(table, tmp_path):
    exact, rough, streamed = (tmp_path / name for name in ("exact.h5", "rough.h5", "streamed.h5"))
    assert "recall" not in summary("resample", "enn", "-i", table, "-o", exact)
    assert "recall" not in stored(exact, "settings")
    job = ("resample", "enn", "-i", table, "--recall", 0.9)
    assert 0.9 <= summary(*job, "-o", rough)["recall"] < 1
    differing = np.setxor1d(load(exact, "ballast/parent"), load(rough, "ballast/parent"))
    assert 0 < len(differing) < ROWS / 100
    ballast(*job, "--memory", "58M", "--scratch", tmp_path, "-o", streamed)
    assert streamed.read_bytes() == rough.read_bytes()


def test_knn_weights_take_it_and_other_methods_do_not(table, tmp_path):
    target = save(tmp_path / "target.h5", X=rows(2) + 0.2 * rows(3, 1))
    job = ("weigh", "covariate", "-i", table, "--target", target, "--recall", 0.8)
    job += ("-o", tmp_path / "out.h5")
    assert "--recall does not apply" in refused(*job, "--method", "logistic")
    assert 0.8 <= summary(*job, "--method", "knn")["recall"] < 1


def test_compare_passes_it_on(table):
    job = ("compare", "-i", table, "--remedies", "enn", "--learner", "logistic", "--recall", 0.8)
    assert 0.8 <= summary(*job, "--folds", 3)["recall"] < 1


def test_a_small_search_stays_exact(tmp_path):
    job = ("neighbors", "-i", save(tmp_path / "in.h5", X=rows(1, 500)), "-o", tmp_path / "out.h5")
    assert "from 0.5 to 1" in refused(*job, "--recall", 95)
    assert "recall of the neighbour search: 1\n" in ballast(*job, "--recall", 0.5).stdout
