"""Ensembles against their peers, and what weights mean to them and to learners without labels."""

import numpy as np
import pytest
from imblearn.ensemble import RUSBoostClassifier
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from support import assert_same_on_all_ranks, ballast, load, real_data, save, summary

ENSEMBLES = ["easy", "cascade", "rusboost", "hard-negatives"]
SCORERS = {"isolation": [], "one-class": [], "energy": ["--iterations", 25]}


def fit(tmp_path, rows, *flags, **datasets):
    """Train on the datasets, with `w` as weights, and give the summary and what `rows` get."""
    data, model = save(tmp_path / "train.h5", **datasets), tmp_path / "model.h5"
    weight = ["--weight", "/w"] if "w" in datasets else []
    found = summary("train", "-i", data, *weight, *flags, "-o", model, "--force")
    output = tmp_path / "predicted.h5"
    ballast("predict", "-m", model, "-i", save(tmp_path / "x.h5", X=rows), "-o", output, "--force")
    if "ensemble" in found:
        return found, load(output, "probability")[:, 1]
    if found["learner"] == "energy":
        return found, -load(output, "log_density")
    return found, load(output, "score")


def test_ensembles_on_adult(tmp_path):
    x, y = (load(real_data("adult.h5"), name) for name in "Xy")
    train, test = slice(8000), slice(8000, 24_000)
    peer = RUSBoostClassifier(random_state=0).fit(x[train], y[train])
    accuracy = {}
    for name in ENSEMBLES:
        found, p = fit(tmp_path, x[test], "--ensemble", name, X=x[train], y=y[train])
        accuracy[name] = balanced_accuracy_score(y[test], p > 0.5)
        if name == "rusboost":
            assert found["members"] == 50
            assert roc_auc_score(y[test], p) > roc_auc_score(
                y[test], peer.decision_function(x[test])
            )
    assert accuracy["rusboost"] > balanced_accuracy_score(y[test], peer.predict(x[test]))
    assert accuracy["cascade"] > accuracy["easy"] - 0.02
    assert min(accuracy.values()) > accuracy["easy"] - 0.04


def two_classes(seed, rows, share=0.1):
    """The best balanced accuracy is 0.841, with the boundary at 1 in column 0."""
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < share).astype("i4")
    return rng.normal(size=(rows, 2)) + np.outer(y, [2, 0]), y


def assert_near_best(tmp_path, ensemble, **datasets):
    x, y = two_classes(100, 10_000, 0.5)
    found, p = fit(tmp_path, x, "--ensemble", ensemble, **datasets)
    assert found["trained_shares"] == pytest.approx([0.5, 0.5])
    assert balanced_accuracy_score(y, p > 0.5) > (0.78 if ensemble == "hard-negatives" else 0.8)


@pytest.mark.parametrize("ensemble", ENSEMBLES)
def test_thresholds_give_balanced_accuracy(tmp_path, ensemble):
    x, y = two_classes(0, 4000)
    assert_near_best(tmp_path, ensemble, X=x, y=y)


@pytest.mark.parametrize("ensemble", ENSEMBLES)
def test_counts_are_repeated_rows(tmp_path, ensemble):
    """As distinct rows the classes are about equally many, and far flatter than they are."""
    x, y = two_classes(1, 20_000, 0.05)
    rows, counts = np.unique(np.column_stack([x.round(1), y]), axis=0, return_counts=True)
    assert_near_best(tmp_path, ensemble, X=rows[:, :2], y=rows[:, 2], w=counts)


@pytest.mark.parametrize("ensemble", ENSEMBLES)
def test_rows_of_weight_0_change_nothing(tmp_path, ensemble):
    x, y = two_classes(2, 3000)
    w = np.arange(3000) % 3 * 0.7
    flags = ["--ensemble", ensemble, "--members", 3]
    alone = fit(tmp_path, x, *flags, X=x[w > 0], y=y[w > 0], w=w[w > 0])[1]
    among = fit(tmp_path, x, *flags, X=x, y=np.where(w > 0, y, 1 - y), w=w)[1]
    assert np.array_equal(alone, among)


@pytest.mark.parametrize("ensemble", ENSEMBLES)
@pytest.mark.parametrize("label", [0, 1])
def test_one_heavy_row_leaves_room_for_the_others(tmp_path, ensemble, label):
    x = np.random.default_rng(3).normal(size=(2000, 2))
    y, w = (x[:, 0] > 1).astype("i4"), np.ones(2000)
    w[np.argmax(y == label)] = 1e4
    p = fit(tmp_path, x, "--ensemble", ensemble, "--learner", "logistic", X=x, y=y, w=w)[1]
    assert roc_auc_score(y, p) > 0.95


def with_background(seed, x, centre, rows):
    """x and twice `rows` rows around the centre, whose weights cancel."""
    background = np.random.default_rng(seed).normal(size=(2 * rows, 2)) + centre
    return np.vstack([x, background]), np.repeat([1.0, 1.0, -1.0], [len(x), rows, rows])


@pytest.mark.parametrize("ensemble", ENSEMBLES)
def test_negative_weights_subtract(tmp_path, ensemble):
    x, y = two_classes(4, 8000)
    x, w = with_background(5, x, [2, 0], 800)
    assert_near_best(tmp_path, ensemble, X=x, y=np.append(y, np.zeros(1600, "i4")), w=w)


@pytest.mark.parametrize("ensemble", ENSEMBLES)
def test_costs_still_move_the_boundary(tmp_path, ensemble):
    x, y = two_classes(6, 3000)
    flags = ["--ensemble", ensemble, "--learner", "logistic", "--cost", "1=5"]
    found, p = fit(tmp_path, [[0.6, 0.0]], *flags, X=x, y=y)
    assert found["trained_shares"] == pytest.approx([1 / 6, 5 / 6])
    assert p[0] > 0.5


def strangeness(tmp_path, learner, rows, **datasets):
    return fit(tmp_path, rows, "--learner", learner, *SCORERS[learner], **datasets)[1]


@pytest.mark.parametrize("learner", SCORERS)
def test_scores_under_counts_are_those_of_repeated_rows(tmp_path, learner):
    x = (2 * np.random.default_rng(7).normal(size=(20_000, 2))).round()
    rows, counts = np.unique(x, axis=0, return_counts=True)
    repeated = strangeness(tmp_path, learner, x[:2000], X=x)
    counted = strangeness(tmp_path, learner, x[:2000], X=rows, w=counts)
    assert np.corrcoef(repeated, counted)[0, 1] > 0.9
    assert counted.std() == pytest.approx(repeated.std(), rel=0.3)


def assert_finds_outliers(tmp_path, learner, **datasets):
    rows = np.random.default_rng(101).normal(size=(2000, 2))
    rows[:1000, 0] += 6
    scores = strangeness(tmp_path, learner, rows, **datasets)
    assert roc_auc_score(np.arange(2000) < 1000, scores) > 0.93


@pytest.mark.parametrize("learner", SCORERS)
@pytest.mark.parametrize("kind", ["zero", "signed", "heavy"])
def test_outliers_are_found_under_awkward_weights(tmp_path, learner, kind):
    x, w = with_background(8, np.random.default_rng(9).normal(size=(2000, 2)), [6, 0], 1000)
    if kind != "signed":
        w[2000:] = 0
    if kind == "heavy":
        w[0] = 1e7
    assert_finds_outliers(tmp_path, learner, X=x, w=w)


@pytest.mark.parametrize("learner", SCORERS)
def test_outliers_are_found_beside_a_gross_one(tmp_path, learner):
    x = np.random.default_rng(10).normal(size=(2000, 2))
    x[0, 0] = 1e12
    assert_finds_outliers(tmp_path, learner, X=x)


@pytest.mark.parametrize(
    "flags",
    [["--ensemble", "rusboost", "--members", 3], ["--learner", "isolation", "--members", 3]],
    ids=lambda flags: flags[1],
)
def test_weighted_draws_are_the_same_on_all_ranks(tmp_path, flags):
    x, y = two_classes(11, 1200)
    w = np.random.default_rng(12).choice([-0.5, 0, 1, 4], 1200)
    data = save(tmp_path / "x.h5", X=x, y=y, w=w)
    assert_same_on_all_ranks(tmp_path, "train", "-i", data, "--weight", "/w", *flags)
