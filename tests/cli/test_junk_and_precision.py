"""Gross outliers set no scale, and rows of different precisions meet at the coarser one."""

import numpy as np
import pytest
from scipy.spatial import cKDTree
from support import assert_same_on_all_ranks, ballast, load, save, summary

JUNK = {
    "one huge value": [1e12],
    "a fill value": [9.97e36] * 3,
    "common sentinels": [-999] * 600 + [9999] * 100,
    "junk of every size": np.logspace(3, 15, 20),
}


def classes_apart(seed, rows=4000):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 0.2).astype(np.int32)
    x = rng.normal(size=(rows, 4))
    x[:, 0] += 5 * y
    return x, y


def spoil(x, junk):
    """A copy with junk in column 0 of the first rows."""
    x = x.copy()
    x[: len(junk), 0] = junk
    return x


def nearest_distances(tmp_path, x):
    data, output = save(tmp_path / "x.h5", X=x), tmp_path / "neighbors.h5"
    ballast("neighbors", "-i", data, "-k", 1, "-o", output, "--force")
    return load(output, "distance")[:, 0]


def expected_distances(x, sd):
    return cKDTree(x / sd).query(x / sd, 2)[0][:, 1]


@pytest.mark.parametrize("junk", JUNK.values(), ids=JUNK)
def test_scales_are_those_of_the_other_values(tmp_path, junk):
    x = spoil(classes_apart(0)[0], junk)
    sd = np.array([x[len(junk) :, 0].std(), *x[:, 1:].std(axis=0)])
    found = nearest_distances(tmp_path, x)[len(junk) :]
    np.testing.assert_allclose(found, expected_distances(x, sd)[len(junk) :], rtol=1e-9)


def test_skewed_sparse_and_clustered_columns_keep_their_scales(tmp_path):
    rng, rows = np.random.default_rng(1), 3000
    columns = [
        rng.normal(size=rows),
        rng.lognormal(size=rows),
        rng.random(rows) < 0.005,
        (rng.random(rows) < 0.05) * rng.lognormal(8, 1, rows),
        rng.choice([0, 1, 20], rows, p=[0.6, 0.3, 0.1]),
        rng.normal(size=rows) + 500 * (rng.random(rows) < 0.1),
    ]
    x = np.column_stack(columns)
    expected = expected_distances(x, x.std(axis=0))
    np.testing.assert_allclose(nearest_distances(tmp_path, x), expected, rtol=1e-9)


def test_cleaning_is_not_misled_by_one_value(tmp_path):
    x, y = classes_apart(2, 10_000)
    tidy = save(tmp_path / "tidy.h5", X=x, y=y)
    spoilt = save(tmp_path / "spoilt.h5", X=spoil(x, [1e12]), y=y)
    expected = summary("resample", "enn", "-i", tidy, "-o", tmp_path / "out.h5")["dropped"]
    output = assert_same_on_all_ranks(tmp_path, "resample", "enn", "-i", spoilt)
    assert abs(len(y) - len(load(output, "y")) - expected) <= 3


@pytest.mark.parametrize("method", ["noise", "svm-smote", "kmeans-smote", "centroids"])
def test_new_rows_are_like_those_from_tidy_data(tmp_path, method):
    x, y = classes_apart(3)
    y[:2] = 0, 1
    moments = []
    for values in (x, spoil(x, [1e30, 1e30])):
        data, output = save(tmp_path / "x.h5", X=values, y=y), tmp_path / "out.h5"
        ballast("resample", method, "-i", data, "-o", output, "--force")
        new = load(output, "X")[load(output, "ballast/origin") > 0, 0]
        usual = new[np.abs(new) < 100]
        assert len(usual) > 0.98 * len(new)
        moments.append([usual.mean(), usual.std()])
    np.testing.assert_allclose(*moments, atol=0.25)


def test_imputed_values_ignore_sentinels(tmp_path):
    x, y = classes_apart(4)
    x = spoil(x, [np.nan] + [-999] * 100)
    data, output = save(tmp_path / "x.h5", X=x, y=y), tmp_path / "out.h5"
    query = save(tmp_path / "q.h5", X=np.r_[x[101:, 0].mean(), x[0, 1:]][None])
    ballast("neighbors", "-i", data, "--query", query, "--missing", "impute", "-o", output)
    assert load(output, "index")[0, 0] == 0
    assert load(output, "distance")[0, 0] < 1e-6


def weigh(tmp_path, source, target, *flags):
    files = save(tmp_path / "source.h5", X=source), save(tmp_path / "target.h5", X=target)
    words = ["weigh", "covariate", "-i", files[0], "--target", files[1], *flags]
    return summary(*words, "-o", tmp_path / "weights.h5", "--force")


@pytest.mark.parametrize("method", ["ulsif", "knn"])
def test_distance_weights_see_a_shift_beside_an_outlier(tmp_path, method):
    source, target = np.random.default_rng(5).normal(size=(2, 3000, 2))
    weigh(tmp_path, spoil(source, [1e12]), target + [0.7, 0], "--method", method)
    weight = load(tmp_path / "weights.h5", "weight")
    assert np.average(source[:, 0], weights=weight) == pytest.approx(0.7, abs=0.2)


def test_one_class_svm_sees_a_column_that_has_sentinels(tmp_path):
    x = spoil(np.random.default_rng(6).normal(size=(2000, 2)), [-999] * 100)
    data, rows = save(tmp_path / "x.h5", X=x), save(tmp_path / "rows.h5", X=[[0.0, 0], [5, 0]])
    ballast("train", "-i", data, "--learner", "one-class", "-o", tmp_path / "model.h5")
    ballast("predict", "-m", tmp_path / "model.h5", "-i", rows, "-o", tmp_path / "scores.h5")
    usual, strange = load(tmp_path / "scores.h5", "score")
    assert strange > max(usual, 0) + 0.05


def decimals(seed, rows=2000):
    return np.random.default_rng(seed).normal(size=(2, rows, 3)).round(1)


def stored(x, types):
    """Through each of the types in turn."""
    for name in types.split():
        x = x.astype(name)
    return x


@pytest.mark.parametrize(
    "types",
    [("f8", "f4"), ("f4", "f8"), ("f8", "f2"), ("f2", "f4"), ("f8", "f4 f8"), ("f2 f4", "f8")],
    ids=str,
)
def test_precision_is_no_shift(tmp_path, types):
    source, target = map(stored, decimals(7), types)
    assert weigh(tmp_path, source, target, "--method", "boost")["auc"] < 0.55


def test_imputed_values_meet_too(tmp_path):
    source, target = decimals(8)
    source[::2, 0] = target[::2, 0] = np.nan
    flags = ["--method", "boost", "--missing", "impute"]
    assert weigh(tmp_path, source, target.astype("f4"), *flags)["auc"] < 0.55


def test_two_float64_sides_keep_their_digits(tmp_path):
    source, target = 1e9 + np.random.default_rng(9).normal(size=(2, 2000, 2))
    assert weigh(tmp_path, source, target + [0.7, 0], "--method", "boost")["auc"] > 0.63


@pytest.mark.parametrize("grid", [[1e9], [300.25, 300.75, 20.25], [0, 1]], ids=str)
def test_values_that_fit_a_narrow_float_by_chance_round_nothing(tmp_path, grid):
    x = np.tile(grid, 5).astype("f8")[:, None]
    base, query = save(tmp_path / "x.h5", X=x), save(tmp_path / "query.h5", X=x + 1e-5)
    words = ["neighbors", "-i", base, "--query", query, "-k", 1, "--scale", "none"]
    ballast(*words, "-o", tmp_path / "out.h5")
    np.testing.assert_allclose(load(tmp_path / "out.h5", "distance"), 1e-5, rtol=0.02)


def test_queries_meet_the_input_on_any_ranks(tmp_path):
    x = decimals(10, 600)[0]
    mixed = np.column_stack([x[:, 0].astype("f2"), x[:, 1].astype("f4"), x[:, 2]])
    base, query = save(tmp_path / "x.h5", X=x), save(tmp_path / "query.h5", X=mixed)
    output = assert_same_on_all_ranks(tmp_path, "neighbors", "-i", base, "--query", query, "-k", 1)
    assert not load(output, "distance").any()


@pytest.mark.parametrize("narrow", ["f4", "f2"])
def test_shards_do_not_differ_by_precision(tmp_path, narrow):
    first, second = decimals(11)
    labels = np.zeros(len(first), np.int32)
    shards = [
        save(tmp_path / "a.h5", X=first, y=labels),
        save(tmp_path / "b.h5", X=second.astype(narrow), y=labels + 1),
    ]
    ballast("neighbors", "-i", *shards, "-k", 1, "--scale", "none", "-o", tmp_path / "out.h5")
    joined = np.vstack([first, second]).astype(narrow).astype("f8")
    np.testing.assert_allclose(
        load(tmp_path / "out.h5", "distance")[:, 0], expected_distances(joined, 1), rtol=1e-12
    )


def test_trees_decide_alike_on_rows_of_any_precision(tmp_path):
    x = decimals(12)[0]
    y = (np.rint(10 * x[:, 0]) % 3 == 0).astype(np.int32)
    data, model = save(tmp_path / "x.h5", X=x, y=y), tmp_path / "model.h5"
    ballast("train", "-i", data, "--learner", "boost", "-o", model)
    found = []
    for name in ("f8", "f4", "f2"):
        rows = save(tmp_path / "rows.h5", X=x.astype(name))
        ballast("predict", "-m", model, "-i", rows, "-o", tmp_path / f"{name}.h5")
        found.append(load(tmp_path / f"{name}.h5", "probability"))
    assert np.array_equal(found[0], found[1]) and np.array_equal(found[0], found[2])


@pytest.mark.parametrize("learner", ["boost", "logistic"])
@pytest.mark.parametrize("types", [("f8", "f4"), ("f4", "f8"), ("f8", "f2")], ids=str)
def test_a_model_knows_its_categories_at_any_precision(tmp_path, learner, types):
    tenths = np.arange(400) % 8 + 1
    x, y = tenths[:, None] / 10, (tenths % 2).astype(np.int32)
    data, rows = (save(tmp_path / f"{name}.h5", X=x.astype(name), y=y) for name in types)
    ballast("train", "-i", data, "--categorical", 0, "--learner", learner, "-o", tmp_path / "m.h5")
    assert summary("evaluate", "-m", tmp_path / "m.h5", "-i", rows)["balanced_accuracy"] == 1
