"""Continuous labels, through the package."""

import ballast
import numpy as np
import pandas as pd
import pytest

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 3))
Y = 50 + 10 * X[:, 0] + 5 * np.abs(X[:, 1]) + RANDOM.normal(size=len(X))


@pytest.mark.parametrize("y", [pd.Series(Y, name="price"), pd.Series(Y.astype(np.int32))])
def test_resampled_rows_keep_their_labels(y):
    result = ballast.resample("weighted", X, y, weight=Y, continuous=True, n_jobs=2)
    assert (result.y.name, result.y.dtype) == (y.name, y.dtype)
    assert np.array_equal(result.y, y.to_numpy()[result.parent])
    assert result.summary["classes"] == []


def test_labels_of_the_wrong_kind_are_refused():
    with pytest.raises(ValueError, match="needs classes, but the label is continuous"):
        ballast.resample("smote", X, Y)
    with pytest.raises(ValueError, match="labels are classes"):
        ballast.weigh_class(Y)
    with pytest.raises(ValueError, match="holds no numbers"):
        ballast.resample("weighted", X, ["a"] * len(X), weight=Y, continuous=True)
    with pytest.raises(ValueError, match="not finite"):
        ballast.resample("weighted", X, np.r_[np.inf, Y[1:]], weight=Y)


def test_a_regression_predicts_the_same_once_saved(tmp_path):
    whole = Y.round().astype(int)
    model = ballast.train(X, whole, continuous=True, time=np.arange(len(X)))
    model.save(tmp_path / "m.h5")
    predicted = ballast.load(tmp_path / "m.h5").predict(X)
    assert np.array_equal(predicted, model.predict(X))
    rmse = np.sqrt(np.mean((predicted - whole) ** 2))
    assert rmse < 1.3
    assert ballast.evaluate(X, whole, model=model).summary["rmse"] == pytest.approx(rmse)
    own = ballast.evaluate(predicted, whole, continuous=True)
    assert own.summary["rmse"] == pytest.approx(rmse)


@pytest.mark.parametrize("learner", ["logistic", "mlp", "boost"])
def test_negative_weights_take_rows_away(learner):
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, size=(6000, 1))
    kind = np.arange(len(x)) % 6  # one part in six is background, and another subtracts it
    y = 3 * x[:, 0] + 0.3 * rng.normal(size=len(x)) + 2 * (kind < 2)
    model = ballast.train(x, y, weight=np.where(kind == 0, -1, 1), learner=learner)
    assert np.abs(model.predict(x) - 3 * x[:, 0]).mean() < 0.3  # 0.67 if signs were ignored


def test_methods_for_rare_labels_take_whole_numbers_as_quantities():
    x = np.random.default_rng(0).normal(size=(400, 2))
    y = np.rint(30 * np.exp(x[:, 0])).astype(int)
    weight = ballast.weigh_rare(y).weight
    assert weight.mean() == pytest.approx(1) and weight[y.argmax()] > 5
    grown = ballast.resample("smogn:k=3", x, y)
    assert len(grown.y) == 500 and grown.y[400:].min() > np.quantile(y, 0.7)
    between = y[grown.parent] + grown.step * (y[grown.partner] - y[grown.parent])
    assert np.array_equal(grown.y, np.rint(between))
