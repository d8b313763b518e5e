"""The neighbors command against SciPy's float64 distances."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support import assert_same_on_all_ranks, ballast, load, refused, save, summary


def brute_force(base, queries, k, own=None):
    squared = cdist(queries, base, "sqeuclidean")
    if own is not None:
        squared[np.arange(len(own)), own] = np.inf
    index = np.argsort(squared, axis=1, kind="stable")[:, :k]
    return index, np.sqrt(np.take_along_axis(squared, index, axis=1))


def assert_lists(output, expected, rows=slice(None)):
    np.testing.assert_array_equal(load(output, "index")[rows], expected[0])
    np.testing.assert_allclose(load(output, "distance")[rows], expected[1], rtol=1e-12)


TABLES = {
    "ties": lambda rng: rng.integers(0, 4, (1200, 5)).astype("u1"),
    "duplicates": lambda rng: rng.normal(size=(40, 20))[rng.integers(40, size=1200)],
    "offset": lambda rng: 1e6 + rng.normal(size=(1200, 16)),
    "scales": lambda rng: (rng.normal(size=(1200, 13)) * 10.0 ** np.arange(-6, 7)).astype("f4"),
}


@pytest.mark.parametrize("name", TABLES)
def test_equals_brute_force(tmp_path, name):
    x = TABLES[name](np.random.default_rng(1))
    table, output = save(tmp_path / "in.h5", X=x), tmp_path / "out.h5"
    ballast("neighbors", "-i", table, "-k", 7, "--scale", "none", "-o", output)
    assert_lists(output, brute_force(x, x, 7, own=np.arange(len(x))))


def test_same_bytes_on_all_ranks(tmp_path):
    x = np.random.default_rng(2).normal(size=(10_000, 14)) * np.arange(1, 15)
    table = save(tmp_path / "in.h5", X=x)
    output = assert_same_on_all_ranks(tmp_path, "neighbors", "-i", table, rank_counts=(1, 3))
    scaled, some = x / x.std(0), np.arange(0, len(x), 101)
    assert_lists(output, brute_force(scaled, scaled[some], 5, own=some), some)


def test_queries_are_scaled_as_the_input(tmp_path):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(900, 3)) * [1, 10, 100]
    queries = np.vstack([x[:2], 50 * rng.normal(size=(300, 3))])
    files = ["-i", save(tmp_path / "x.h5", X=x), "--query", save(tmp_path / "q.h5", X=queries)]
    figures = summary("neighbors", *files, "-k", 3, "-o", tmp_path / "out.h5", ranks=2)
    assert_lists(tmp_path / "out.h5", brute_force(x / x.std(0), queries / x.std(0), 3))
    assert (figures["rows"], figures["queries"], figures["exact_matches"]) == (900, 302, 2)


def test_a_category_counts_one_if_it_differs(tmp_path):
    table = save(tmp_path / "in.h5", X=[[0.0, 5], [0.0, 900], [0.5, 5], [2.0, 5]])
    flags = ["--categorical", 1, "--scale", "none", "-k", 3]
    done = ballast("neighbors", "-i", table, *flags, "-o", tmp_path / "out.h5")
    assert_lists(tmp_path / "out.h5", ([2, 1, 3], [0.5, 1, 2]), 0)
    assert done.stdout.startswith("Found the 3 nearest of 4 rows")


def test_missing_values(tmp_path):
    table = save(tmp_path / "in.h5", X=[[0.0], [np.nan], [1.0], [5.0]])
    command = ["neighbors", "-i", table, "-k", 1, "--scale", "none", "-o", tmp_path / "out.h5"]
    assert "row 1" in refused(*command)
    ballast(*command, "--missing", "drop")
    assert_lists(tmp_path / "out.h5", ([[2], [-1], [0], [2]], [[1], [np.nan], [1], [4]]))
    queries = save(tmp_path / "q.h5", X=[[np.nan], [100.0]])
    ballast(*command, "--query", queries, "--missing", "impute", "--force")
    assert_lists(tmp_path / "out.h5", ([[1], [3]], [[0], [95]]))


def test_identical_rows_take_the_lowest_ids(tmp_path):
    table = save(tmp_path / "in.h5", X=np.ones((300_000, 2), "f4"))
    ballast("neighbors", "-i", table, "-k", 2, "-o", tmp_path / "out.h5", ranks=3)
    index = load(tmp_path / "out.h5", "index")
    assert index[:2].tolist() == [[1, 2], [0, 2]]
    assert (index[2:] == [0, 1]).all()


def test_refusals(tmp_path):
    command = ["neighbors", "-i", save(tmp_path / "in.h5", X=np.eye(4)), "-o", tmp_path / "out.h5"]
    assert "use -k 3 or less" in refused(*command, "-k", 4)
    assert "65536" in refused(*command, "-k", 0)
    assert "3 feature columns" in refused(
        *command, "-k", 1, "--query", save(tmp_path / "q.h5", X=np.eye(3))
    )
