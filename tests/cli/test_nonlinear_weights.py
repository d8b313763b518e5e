"""Covariate weights from mlp and boost, against known ratios and an independent classifier."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from support import load, real_data, save, summary
from threadpoolctl import threadpool_limits

# isort: split
import workloads


def weigh(folder, source, target, method, *flags):
    output = folder / "weights.h5"
    arguments = ("-i", source, "--target", target, "--method", method, "-o", output, *flags)
    return summary("weigh", "covariate", *arguments), load(output, "weight")


@pytest.mark.parametrize(("method", "at_most"), [("mlp", 0.05), ("boost", 0.15)])
def test_weights_follow_the_ratio_of_two_mixtures(tmp_path, method, at_most):
    workloads.write("mixture", tmp_path, 20_000, 3, 11)
    source, target = sorted(tmp_path.glob("mixture_*.h5"))
    _, weights = weigh(tmp_path, source, target, method)
    truth = load(source, "true_weight")
    assert np.mean((weights - truth / truth.mean()) ** 2) / truth.var() < at_most


@pytest.mark.parametrize(("name", "at_most"), [("california", 0.55), ("weather", 0.62)])
def test_boost_hides_a_real_shift_from_another_classifier(tmp_path, name, at_most):
    source, target = real_data(f"{name}_source.h5"), real_data(f"{name}_target.h5")
    result, weights = weigh(tmp_path, source, target, "boost")
    assert result["ess"] >= 0.05 * len(weights)

    rows = np.vstack([load(source, "X"), load(target, "X")])
    side = np.arange(len(rows)) >= len(weights)
    weights = np.r_[weights, np.full(side.sum(), len(weights) / side.sum())]
    half = np.random.default_rng(0).random(len(rows)) < 0.5
    judge = HistGradientBoostingClassifier(max_iter=60, max_depth=4, early_stopping=False)
    with threadpool_limits(1):
        judge.fit(rows[half], side[half], sample_weight=weights[half])
        scores = judge.decision_function(rows[~half])
    assert roc_auc_score(side[~half], scores, sample_weight=weights[~half]) <= at_most


def test_boost_weighs_rows_by_whether_a_value_is_missing(tmp_path):
    random = np.random.default_rng(0)
    source, target = random.normal(size=(2, 10_000, 2))
    source[:2000, 1] = target[:5000, 1] = np.nan
    files = save(tmp_path / "source.h5", X=source), save(tmp_path / "target.h5", X=target)
    _, weights = weigh(tmp_path, *files, "boost")
    assert weights[:2000].mean() == pytest.approx(2.5, rel=0.05)
    assert weights[2000:].mean() == pytest.approx(0.625, rel=0.05)
