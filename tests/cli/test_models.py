"""train, predict and evaluate, and the model file."""

import json
import re
import shutil

import h5py
import numpy as np
import pytest
from launch import ROOT
from scipy.stats import spearmanr
from sklearn import metrics
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import OneClassSVM
from support import ballast, load, real_data, refused, save, summary


def blobs(seed, counts, columns=4, apart=1.2):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    return rng.normal(size=(len(y), columns)) + apart * np.eye(columns)[y], y


def train(folder, data, *flags):
    ballast("train", "-i", data, "-o", folder / "model.h5", "--force", *flags)
    return folder / "model.h5"


def predict(folder, model, data, *flags, name="probability"):
    ballast("predict", "-m", model, "-i", data, "-o", folder / "out.h5", "--force", *flags)
    return load(folder / "out.h5", name)


@pytest.fixture(scope="module")
def rare(tmp_path_factory):
    x, y = blobs(0, [5700, 300])
    return save(tmp_path_factory.mktemp("rare") / "rare.h5", X=x, y=y)


@pytest.mark.parametrize(("classes", "ranks"), [(2, 3), (4, 2)])
def test_metrics_equal_scikit_learn_with_weights_and_ties(tmp_path, classes, ranks):
    rng = np.random.default_rng(classes)
    y, weight = rng.integers(classes, size=3000), rng.exponential(size=3000)
    votes = (
        rng.integers(1, 4, size=(3000, classes)) + 2 * np.eye(classes)[y] * (weight < 1)[:, None]
    )
    p = votes / votes.sum(1, keepdims=True)
    data = save(tmp_path / "d.h5", y=10 * y - 3, p=p, w=weight, hard=10 * p.argmax(1) - 3)
    got = summary("evaluate", "-i", data, "--predictions", "/p", "--weight", "/w", ranks=ranks)

    hard, w = p.argmax(1), {"sample_weight": weight}
    average = "binary" if classes == 2 else "macro"
    truth, score = (y, p[:, 1]) if classes == 2 else (np.eye(classes)[y], p)
    recalls = metrics.recall_score(y, hard, average=None, **w)
    decisions = {
        "accuracy": metrics.accuracy_score(y, hard, **w),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, hard, **w),
        "precision": metrics.precision_score(y, hard, average=average, **w),
        "recall": metrics.recall_score(y, hard, average=average, **w),
        "f1": metrics.f1_score(y, hard, average=average, **w),
        "g_mean": recalls.prod() ** (1 / classes),
        "mcc": metrics.matthews_corrcoef(y, hard, **w),
    }
    scores = {
        "roc_auc": metrics.roc_auc_score(truth, score, **w),
        "average_precision": metrics.average_precision_score(truth, score, **w),
        "brier": metrics.brier_score_loss(y, score, **w),
        "log_loss": metrics.log_loss(y, p, **w),
    }
    for key, expected in (decisions | scores).items():
        assert got[key] == pytest.approx(expected, abs=1e-9), key
    np.testing.assert_allclose(got["confusion"], metrics.confusion_matrix(y, hard, **w).T)

    got = summary("evaluate", "-i", data, "--predictions", "/hard", "--weight", "/w")
    assert {key: got[key] for key in decisions} == pytest.approx(decisions, abs=1e-9)
    assert got["log_loss"] is None


def test_the_worked_example_of_one_score_per_row(tmp_path):
    columns = {
        "y": [1, 0, 1, 0, 1, 0],
        "s": [0.9, 0.9, 0.5, 0.5, 0.5, 0.1],
        "w": [1, 2, 3, 1, 1, 2],
    }
    data = save(tmp_path / "d.h5", **columns)
    got = summary("evaluate", "-i", data, "--predictions", "/s", "--weight", "/w", ranks=4)
    keys = ("roc_auc", "average_precision", "balanced_accuracy", "g_mean", "f1", "mcc", "brier")
    expected = [0.56, 0.566667, 0.7, 0.632456, 0.769231, 0.5, 0.29]
    assert [got[key] for key in keys] == pytest.approx(expected, abs=1e-6)


def test_weights_give_scikit_learns_weighted_fit(tmp_path):
    x, y = blobs(1, [1500, 900, 600])
    weight = np.exp(x[:, 3] * (y == 0))
    data = save(tmp_path / "d.h5", X=x, y=y, w=weight)
    model = train(tmp_path, data, "--learner", "logistic", "--weight", "/w")
    peer = LogisticRegression().fit(x, y, sample_weight=weight).predict_proba(x)
    np.testing.assert_allclose(predict(tmp_path, model, data), peer, atol=0.01)


@pytest.mark.parametrize("counts", [[990, 10], [900, 90, 10]])
@pytest.mark.parametrize("method", ["under", "over"])
def test_probabilities_move_back_after_resampling(tmp_path, counts, method):
    x, y = blobs(2, counts)
    data = save(tmp_path / "d.h5", X=x, y=y)
    ballast("resample", method, "-i", data, "-o", tmp_path / "even.h5")
    model = train(tmp_path, tmp_path / "even.h5", "--learner", "logistic")
    moved = predict(tmp_path, model, data) * counts
    moved /= moved.sum(1, keepdims=True)
    listed = ",".join(f"{j}={n / 1000}" for j, n in enumerate(counts))
    for shares in ("original", listed):
        np.testing.assert_allclose(predict(tmp_path, model, data, "--class-shares", shares), moved)


def test_costs_in_training_and_in_deciding_agree(tmp_path, rare):
    plain = train(tmp_path, rare, "--learner", "logistic")
    p = predict(tmp_path, plain, rare)[:, 1]
    decided = predict(tmp_path, plain, rare, "--cost", "1=19", name="prediction")
    np.testing.assert_array_equal(decided, p > 1 / 20)
    for flags in (["--cost", "1=19"], ["--class-weight", "balanced"]):
        weighted = train(tmp_path, rare, "--learner", "logistic", *flags)
        assert np.mean(predict(tmp_path, weighted, rare, name="prediction") == decided) > 0.97
        back = predict(tmp_path, weighted, rare, "--class-shares", "original")[:, 1]
        assert back.mean() == pytest.approx(0.05, abs=0.005)


@pytest.mark.parametrize("ensemble", ["easy", "cascade", "rusboost", "hard-negatives"])
@pytest.mark.parametrize(
    ("learner", "counts"), [("boost", [3000, 200]), ("logistic", [2000, 600, 150])]
)
def test_ensembles_find_the_rare_class(tmp_path, ensemble, learner, counts):
    files = [tmp_path / f"{seed}.h5" for seed in (3, 4)]
    for seed, path in enumerate(files):
        save(path, **dict(zip("Xy", blobs(seed, counts, apart=2), strict=True)))
    model = train(tmp_path, files[0], "--ensemble", ensemble, "--learner", learner)
    got = summary("evaluate", "-m", model, "-i", files[1])
    assert got["roc_auc"] > 0.93
    assert got["balanced_accuracy"] > 0.8
    assert got["per_class"][-1]["recall"] > 0.75


def test_outlier_scores_follow_scikit_learns(tmp_path):
    rng = np.random.default_rng(5)
    x = rng.normal(size=(3000, 3)) * rng.choice([1, 1, 1, 1.6], size=(3000, 1))
    data = save(tmp_path / "d.h5", X=x)
    forest = predict(tmp_path, train(tmp_path, data, "--learner", "isolation"), data, name="score")
    peer = -IsolationForest(n_estimators=300, random_state=0).fit(x).score_samples(x)
    assert np.abs(forest - peer).mean() < 0.01
    svm = predict(tmp_path, train(tmp_path, data, "--learner", "one-class"), data, name="score")
    standard = x / x.std(0)
    peer = -OneClassSVM(nu=0.1, gamma=1 / 3).fit(standard).decision_function(standard)
    assert np.mean(svm > 0) == pytest.approx(0.1, abs=0.03)
    assert metrics.roc_auc_score(peer > 0, svm) > 0.95
    assert spearmanr(svm[peer > 0], peer[peer > 0]).statistic > 0.8


def test_an_outlier_model_of_one_class_is_judged_by_the_other(tmp_path):
    x, y = blobs(6, [2000, 1500], apart=4)
    data = save(tmp_path / "d.h5", X=x, y=np.array([b"a", b"b"])[y])
    model = train(tmp_path, data, "--learner", "isolation", "--class", "a")
    assert summary("evaluate", "-m", model, "-i", data)["roc_auc"] > 0.95
    assert "'c'" in refused(
        "train", "-i", data, "--learner", "isolation", "--class", "c", "-o", tmp_path / "m"
    )


@pytest.mark.parametrize("labels", [[70, 10], [b"ok", b"fraud"]])
def test_predictions_can_be_evaluated_in_the_labels_terms(tmp_path, labels):
    x, y = blobs(7, [400, 200], apart=2)
    data = save(tmp_path / "d.h5", X=x, y=np.array(labels)[y])
    model = train(tmp_path, data, "--learner", "logistic")
    predict(tmp_path, model, data)
    direct = summary("evaluate", "-m", model, "-i", data)
    assert direct["accuracy"] > 0.85
    for name in ("prediction", "probability"):
        stored = summary("evaluate", "-i", data, "--predictions", f"{tmp_path / 'out.h5'}:/{name}")
        assert stored["confusion"] == direct["confusion"]


def test_predictions_are_judged_on_rows_that_lack_a_class(tmp_path):
    x, y = blobs(0, [300, 300, 300])
    model = train(tmp_path, save(tmp_path / "all.h5", X=x, y=y), "--learner", "logistic")
    part = save(tmp_path / "part.h5", X=x[y != 1], y=y[y != 1])
    right = (predict(tmp_path, model, part, name="prediction") == y[y != 1]).mean()
    for column in ("probability", "prediction"):
        found = summary("evaluate", "-i", part, "--predictions", f"{tmp_path}/out.h5:/{column}")
        assert found["accuracy"] == pytest.approx(right)


def test_outliers_may_be_the_first_class(tmp_path):
    x, y = blobs(0, [50, 1000], apart=4)
    rows = save(tmp_path / "rows.h5", X=x, y=np.where(y, b"normal", b"attack"))
    model = train(tmp_path, rows, "--learner", "isolation", "--class", "normal")
    score = predict(tmp_path, model, rows, name="score")
    auc = metrics.roc_auc_score(y == 0, score)
    for flags in ([], ["--class", "normal"]):
        found = summary("evaluate", "-m", model, "-i", rows, *flags)
        assert (found["outlier_class"], found["roc_auc"]) == ("attack", pytest.approx(auc))
        assert found["classes"] == ["normal", "attack"]
        expected = {
            "average_precision": metrics.average_precision_score(y == 0, score),
            "precision": metrics.precision_score(y == 0, score >= found["threshold"]),
            "recall": metrics.recall_score(y == 0, score >= found["threshold"]),
        }
        assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-9)
    assert "attack, normal" in refused("evaluate", "-m", model, "-i", rows, "--class", "nromal")


def test_columns_match_by_name_and_missing_values_take_the_training_mean(tmp_path):
    x, y = blobs(8, [300, 300])
    table = np.rec.fromarrays([*x.T, y], names="a,b,c,d,y")
    data = save(tmp_path / "d.h5", t=table, y=y)
    model = train(tmp_path, data, "--learner", "logistic", "--features", "/t", "--label", "/t:y")
    expected = predict(tmp_path, model, data, "--features", "/t")
    x[5, 0], x[6] = np.nan, [x[:, 0].mean(), *x[5, 1:]]
    new = save(tmp_path / "new.h5", t=np.rec.fromarrays(x.T[::-1], names="d,c,b,a"))
    flags = ("--features", "/t", "--missing")
    imputed = predict(tmp_path, model, new, *flags, "impute")
    np.testing.assert_array_equal(imputed[7:], expected[7:])
    np.testing.assert_allclose(imputed[5], imputed[6], atol=1e-6)
    assert np.isnan(predict(tmp_path, model, new, *flags, "drop")).any(1).nonzero()[0].tolist() == [
        5
    ]
    assert "row 5" in refused(
        "predict", "-m", model, "-i", new, *flags, "refuse", "-o", tmp_path / "o.h5"
    )
    np.testing.assert_allclose(predict(tmp_path, model, new, *flags[:2]), imputed, atol=0.05)


def test_a_saved_covariate_model_weights_new_rows(tmp_path):
    rng = np.random.default_rng(9)
    old, new = (save(tmp_path / f"{n}.h5", X=rng.normal(size=(8000, 3))) for n in ("old", "new"))
    target = save(tmp_path / "t.h5", X=rng.normal(size=(8000, 3)) + [0.5, 0, 0])
    model = tmp_path / "model.h5"
    job = ("weigh", "covariate", "--method", "logistic", "-i", old, "--target", target)
    ballast(*job, "-o", tmp_path / "w.h5", "--save-model", model)
    true = np.exp(0.5 * load(new, "X")[:, 0] - 0.125)
    assert np.mean((predict(tmp_path, model, new, name="weight") - true) ** 2) < 0.01 * true.var()
    assert "--force" in refused(*job, "-o", tmp_path / "w2.h5", "--save-model", model)
    assert "same" in refused(*job, "-o", tmp_path / "w2.h5", "--save-model", tmp_path / "w2.h5")


def test_damaged_and_foreign_models_are_refused(tmp_path, rare):
    model, bad = train(tmp_path, rare, "--learner", "boost"), tmp_path / "bad.h5"

    def refusal(path, **options):
        return refused("predict", "-m", path, "-i", rare, "-o", tmp_path / "p.h5", **options)

    assert "not a ballast model" in refusal(rare, ranks=2)
    whole = model.read_bytes()
    for length in (0, 100, len(whole) // 2, len(whole) - 1):
        bad.write_bytes(whole[:length])
        assert "bad.h5" in refusal(bad)
    with h5py.File(model) as file:
        names = [array["name"] for array in json.loads(file["model/description"][()])["arrays"]]
    for change in ("value", "array"):
        shutil.copy(model, bad)
        with h5py.File(bad, "r+") as file:
            if change == "value":
                file["model/arrays"][names[-1]][0] += 1
            else:
                del file["model/arrays"][names[0]]
        assert "is damaged" in refusal(bad)
    narrow = save(tmp_path / "narrow.h5", X=np.zeros((5, 3)))
    assert "3 feature columns" in refused(
        "predict", "-m", model, "-i", narrow, "-o", tmp_path / "p.h5"
    )
    refused("predict", "-m", model, "-i", rare, "-o", model, "--force")
    assert model.read_bytes() == whole


def test_one_class_and_unknown_names_are_refused(tmp_path, rare):
    alone = save(tmp_path / "d.h5", X=np.eye(20), y=np.zeros(20, int))
    assert "one class" in refused("train", "-i", alone, "-o", tmp_path / "m.h5", ranks=2)
    assert "isolation" in refused("train", "-i", rare, "--learner", "svm", "-o", tmp_path / "m.h5")
    assert "--nu" in refused("train", "-i", rare, "--nu", 0.2, "-o", tmp_path / "m.h5")
    assert "either" in refused("evaluate", "-i", rare)


def test_the_manuals_python_reads_a_model(tmp_path, rare):
    page = (ROOT / "docs" / "reference" / "model-format.md").read_text()
    code, names = re.search(r"```python\n(.*?)```", page, re.S)[1], {}
    assert len([line for line in code.splitlines() if line]) <= 20
    exec(code, names)
    model = train(tmp_path, rare, "--learner", "logistic")
    found = names["probabilities"](model, load(rare, "X"))
    np.testing.assert_allclose(found, predict(tmp_path, model, rare), atol=1e-5)


def test_an_ensemble_on_mammography(tmp_path):
    x, y = (load(real_data("mammography.h5"), name) for name in "Xy")
    held = np.arange(len(y)) % 3 == 0
    model = train(tmp_path, save(tmp_path / "a.h5", X=x[~held], y=y[~held]), "--ensemble", "easy")
    test = save(tmp_path / "b.h5", X=x[held], y=y[held])
    assert summary("evaluate", "-m", model, "-i", test)["roc_auc"] > 0.939


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    x, y = blobs(1, [400, 200])
    x[:, 2] += x[:, 0]
    return save(tmp_path_factory.mktemp("small") / "small.h5", X=x, y=y)


def stored_arrays(model):
    with h5py.File(model) as file:
        return {name: data[()] for name, data in file["model/arrays"].items()}


def test_the_penalty_of_logistic_is_one_over_c(tmp_path, small):
    a = stored_arrays(train(tmp_path, small, "--learner", "logistic", "--penalty", 100))
    z = (load(small, "X") - a["centre"]) * a["scale"]
    expected = LogisticRegression(C=0.01, tol=1e-8).fit(z, load(small, "y")).coef_[0]
    # Calibration stretches all coefficients alike, but the penalty also sets their direction.
    got = a["coefficients"][0, :-1]
    assert got / got[0] == pytest.approx(expected / expected[0], abs=2e-3)


def leaves(a, x, node):
    """The depth and the rows of each leaf below a node of boost."""
    if a["child"][node] == node:
        return [(0, len(x))]
    column = a["column"][node]
    marks = a["mark"][a["mark_start"][column] : a["mark_start"][column + 1]]
    sides = np.unpackbits(a["right"][node], bitorder="little")
    side = sides[1 + np.searchsorted(marks, x[:, column])]
    below = [leaves(a, x[side == s], a["child"][node] + s) for s in (0, 1)]
    return [(depth + 1, rows) for depth, rows in below[0] + below[1]]


def test_boost_grows_the_trees_that_were_asked_for(tmp_path, small):
    def fit(*flags):
        a = stored_arrays(train(tmp_path, small, "--learner", "boost", "--trees", 3, *flags))
        assert set(np.diff(a["tree_start"])) == {3}
        return np.array([leaf for root in a["root"] for leaf in leaves(a, load(small, "X"), root)])

    depths, rows = fit("--depth", 4).T
    assert depths.max() == 4 and rows.min() < 10
    # Of the 600 rows counted here, each member saw about two thirds.
    assert 50 <= fit("--leaf-size", 50)[:, 1].min() < 100


def test_a_network_has_the_shape_that_was_asked_for(tmp_path, small):
    model = train(tmp_path, small, "--learner", "mlp", "--layers", 3, "--width", 20)
    assert list(stored_arrays(model)["widths"][2:]) == [32, 32, 32, 1]
    assert summary("evaluate", "-m", model, "-i", small)["roc_auc"] > 0.8


@pytest.mark.parametrize(
    "flags", ["mlp --width 512 --layers 4", "boost --trees 20000 --rate 0.002 --depth 8"]
)
def test_a_dry_run_counts_a_larger_learner(tmp_path, small, flags):
    job = ("train", "-i", small, "-o", tmp_path / "m.h5", "--dry-run", "--learner")
    usual, larger = summary(*job, flags.split()[0]), summary(*job, *flags.split())
    assert larger["output_bytes"] > 30 * usual["output_bytes"]
    # On so few rows, logistic takes only what every job does.
    fixed = summary(*job, "logistic")["estimated_seconds"]
    assert larger["estimated_seconds"] - fixed > 30 * (usual["estimated_seconds"] - fixed) > 0
    assert larger["memory_per_rank_bytes"] > usual["memory_per_rank_bytes"] + 25e6
