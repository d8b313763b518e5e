"""`ballast resample` on files: types, labels, carried data, splits, shards and mistakes."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier
from support import assert_same_on_all_ranks, ballast, load, refused, save, summary

SMALL_X = np.array([0, 1, 3, *range(10, 20)], dtype=float)[:, None]
SMALL_Y = np.array([1] * 3 + [0] * 10)
PROVENANCE = ("origin", "parent", "partner", "step", "restore_weight")


def resample(folder, words, ranks=1, **datasets):
    """The output's datasets, and the summary under "json"."""
    source, path = save(folder / "in.h5", **datasets), folder / "out.h5"
    arguments = ["resample", *words.split(), "-i", source, "-o", path, "--force", "--stats"]
    return {
        "json": summary(*arguments, ranks=ranks),
        **{name: load(path, name) for name in datasets},
        **{name: load(path, f"ballast/{name}") for name in PROVENANCE},
    }


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [("u1", 10, 20), ("i1", -128, 127), ("i8", 2**62 + 1, 2**62 + 4096), ("u8", 3, 2**64 - 1)],
)
def test_integers_stay_between_their_parents(tmp_path, dtype, low, high):
    x = np.array([low, high, *range(27, 127)], dtype=dtype)[:, None]
    out = resample(tmp_path, "smote -k 1", X=x, y=np.array([1] * 2 + [0] * 100))
    assert out["json"]["counts_after"] == [100, 100]
    assert out["X"].dtype == dtype
    made = out["X"][102:, 0].tolist()
    assert low <= min(made) < max(made) <= high


@pytest.mark.parametrize("values", [[1, 2, 2], [1e-9, 2e-9, 4e-9], [1.0, 1.0, 1.0]])
def test_new_rows_take_a_category_that_a_neighbour_has(tmp_path, values):
    x = np.array([[v, 7] for v in values] + [[5 + i, 3 + i % 2] for i in range(9)])
    out = resample(tmp_path, "smote -k 2 --categorical 1", X=x, y=np.array([1] * 3 + [0] * 9))
    assert out["json"]["counts_after"] == [9, 9]
    assert (out["X"][12:, 1] == 7).all()
    assert min(values) <= out["X"][12:, 0].min() <= out["X"][12:, 0].max() <= max(values)


def test_nearmiss_2_holds_k_distances_a_row(tmp_path):
    x = np.concatenate([np.arange(10_000.0), np.arange(20_000.0, 120_000)])[:, None]
    out = resample(tmp_path, "nearmiss --kind 2 --scale none", X=x, y=(x[:, 0] < 10_000) * 1)
    assert np.array_equal(out["X"][10_000:, 0], np.arange(20_000, 30_000))
    assert out["json"]["stats"]["peak_rss_bytes"] < 500e6


def test_many_categories_need_no_more_memory(tmp_path):
    ids = np.arange(200_000)
    x, y = np.column_stack([ids, ids % 49_999]), (ids % 10 == 0) * 1
    out = resample(tmp_path, "smote --categorical 1", X=x.astype(float), y=y)
    assert out["json"]["counts_after"] == [180_000, 180_000]
    assert np.isin(out["X"][200_000:, 1], x[y == 1, 1]).all()
    assert out["json"]["stats"]["peak_rss_bytes"] < 500e6


def test_a_class_smaller_than_k_is_named_on_all_ranks(tmp_path):
    source = save(tmp_path / "in.h5", X=SMALL_X, y=SMALL_Y)
    message = refused("resample", "smote", "-i", source, "-o", tmp_path / "out.h5", ranks=3)
    assert "class 1 has 3 rows" in message
    assert "-k 2" in message


def noise_with_a_test_quarter():
    ids = np.arange(2000)
    x = np.random.default_rng(0).normal(size=(2000, 10))
    return x, (ids % 10 == 0) * 1, (ids // 10 % 4 == 0) * 1


def test_smote_inside_a_split_learns_nothing_from_noise(tmp_path):
    x, y, held = noise_with_a_test_quarter()
    out = resample(tmp_path, "smote --split /held=0", X=x, y=y, held=held)
    test = out["held"] == 1
    assert np.bincount(out["y"][test]).tolist() == [450, 50]
    assert out["json"]["counts_after"] == np.bincount(out["y"][~test]).tolist() == [1350, 1350]
    model = KNeighborsClassifier(1).fit(out["X"][~test], out["y"][~test])
    assert 0.42 < balanced_accuracy_score(out["y"][test], model.predict(out["X"][test])) < 0.58


@pytest.mark.parametrize("methods", ["smote,enn", "borderline:kind=2", "centroids", "over"])
def test_rows_outside_the_split_change_nothing(tmp_path, methods):
    x, y, held = noise_with_a_test_quarter()
    x[held == 1, 0] *= 1000
    x[0, 1] = np.nan
    inside = np.flatnonzero(held == 0)
    alone = resample(tmp_path, methods, X=x[inside], y=y[inside])
    out = resample(tmp_path, f"{methods} --split /held=0", X=x, y=y, held=held)
    passed = out["held"] == 1
    assert np.array_equal(out["parent"][passed], np.flatnonzero(held))
    assert out["X"][passed].tobytes() == x[held == 1].tobytes()
    assert (out["restore_weight"][passed] == 1).all()
    for name in ("X", "y", "origin", "step", "restore_weight"):
        assert np.array_equal(out[name][~passed], alone[name])
    for name in ("parent", "partner"):
        assert np.array_equal(out[name][~passed], np.append(inside, -1)[alone[name]])


def test_missing_values_are_dropped_or_imputed(tmp_path):
    x = SMALL_X.copy()
    x[3] = np.nan
    out = resample(tmp_path, "over --missing drop", X=x, y=SMALL_Y)
    assert out["json"]["counts_after"] == [9, 9]
    assert 3 not in out["parent"]
    out = resample(tmp_path, "smote -k 2 --missing impute", X=x, y=SMALL_Y)
    assert np.isnan(out["X"][3, 0])
    assert out["json"]["counts_after"] == [10, 10]


@pytest.mark.parametrize("labels", [[b"fraud", b"ok"], [70, 10]])
def test_cleaners_take_labels_of_any_type(tmp_path, labels):
    x, y = np.array([0, 1, 3, 1.4, 20, 21, 23, 26, 30])[:, None], np.repeat(labels, [3, 6])
    for method in ("enn --kind mode", "ncr"):
        out = resample(tmp_path, f"{method} --scale none", X=x, y=y)
        assert out["parent"].tolist() == [0, 1, 2, 4, 5, 6, 7, 8]
    out = resample(tmp_path, "iht --folds 3", X=x, y=y)
    assert out["y"].dtype == y.dtype
    assert np.array_equal(out["y"], np.repeat(labels, 3))


def test_shards_are_shuffled_unless_told_otherwise(tmp_path):
    y = (np.arange(4000) >= 3600) * 1
    source = save(tmp_path / "in.h5", X=np.arange(4000.0)[:, None], y=y)
    for name, flags in (("mixed", []), ("ordered", ["--no-shuffle"])):
        ballast("resample", "over", "-i", source, "-o", tmp_path / name, "--shards", 4, *flags)
    for part in range(4):
        assert abs(load(tmp_path / "mixed" / f"part-{part:05}.h5", "y").mean() - 0.5) < 0.05
    mixed, ordered = (load(tmp_path / name / "index.h5", "X") for name in ("mixed", "ordered"))
    assert np.array_equal(ordered[:4000, 0], np.arange(4000))
    assert np.array_equal(np.sort(mixed, axis=0), np.sort(ordered, axis=0))


def test_files_are_the_same_on_all_ranks(tmp_path):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(12_000, 4)).astype("f4"), (rng.random(12_000) < 0.2) * 1
    source = save(tmp_path / "in.h5", X=x, y=y)
    assert_same_on_all_ranks(
        tmp_path, "resample", "smote", "-i", source, "--shuffle", isas=["portable"]
    )


def test_weighted_needs_no_labels_and_refuses_negative_weights(tmp_path):
    out = resample(tmp_path, "weighted --weight /w", X=SMALL_X, w=np.eye(13)[4])
    assert out["X"][:, 0].tolist() == [11] * 13
    source = save(tmp_path / "in.h5", X=SMALL_X, w=np.arange(13.0) - 1)
    words = ["resample", "weighted", "--weight", "/w", "-i", source, "-o", tmp_path / "no.h5"]
    assert "negative" in refused(*words)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "smote"),
        ("smote tomek", "takes one METHOD"),
        ("smote --replace", "--replace does not apply to smote"),
        ("over --shuffle --no-shuffle", "contradict"),
    ],
)
def test_mistakes_are_named_before_anything_is_read(tmp_path, words, cause):
    arguments = ["resample", *words.split(), "-o", tmp_path / "out.h5", "-i", tmp_path / "none.h5"]
    assert cause in refused(*arguments)
