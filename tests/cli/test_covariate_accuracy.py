"""Covariate weights against known ratios, and against an independent judge on real data."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from support import ballast, load, real_data, save, summary

# isort: split
import workloads
from benchmarks.covariate import judged_auc
from benchmarks.harness import weight_error


def weigh(source, target, folder, *flags):
    output = folder / "weights.h5"
    found = summary("weigh", "covariate", "-i", source, "--target", target, "-o", output, *flags)
    return load(output, "weight"), found


def workload(name, folder, rows, columns):
    workloads.write(name, folder, rows, columns, 11)
    return folder / f"{name}_source.h5", folder / f"{name}_target.h5"


def test_logistic_weights_of_a_moved_mean(tmp_path):
    source, target = workload("mean", tmp_path, 100_000, 16)
    weight, found = weigh(source, target, tmp_path, "--method", "logistic")
    assert weight_error(weight, load(source, "true_weight")) <= 0.003
    assert found["kl"] == pytest.approx(0.8**2 / 2, abs=4 * found["kl_se"])


@pytest.mark.parametrize(
    ("name", "rows", "learner", "limit"),
    [("mean", 15_000, "logistic", 0.01), ("spread", 70_000, "squares", 0.005)]
    + [("mixture", 15_000, "mlp", 0.04)],
)
def test_auto_chooses_the_learner_that_fits(tmp_path, name, rows, learner, limit):
    source, target = workload(name, tmp_path, rows, 5)
    weight, found = weigh(source, target, tmp_path)
    blend = found["fit"]["blend"]
    assert max(blend, key=blend.get) == learner
    assert weight_error(weight, load(source, "true_weight")) <= limit
    assert found["verdict"] == "corrected"


def corner_ratio(x):
    return np.where((x[:, 0] > 0.5) & (x[:, 1] < 0) & (x[:, 2] > -0.5), 4, 1)


def saddle_ratio(x):
    return 2 + 2 * np.tanh((x[:, 0] + x[:, 1]) * (x[:, 2] + x[:, 3]))


@pytest.mark.parametrize(
    ("ratio", "chosen", "ranks"), [(corner_ratio, "boost", []), (saddle_ratio, "mlp", [3])]
)
def test_auto_finds_a_curved_shift_among_many_columns(tmp_path, ratio, chosen, ranks):
    random = np.random.default_rng(0)
    x, others = np.split(random.standard_normal((50_000, 70), "f4"), [7600])
    drawn = others[4 * random.random(len(others)) < ratio(others)][:7600]
    source, target = save(tmp_path / "source.h5", X=x), save(tmp_path / "target.h5", X=drawn)
    weight, found = weigh(source, target, tmp_path, "--folds", 3)
    blend = found["fit"]["blend"]
    assert max(blend, key=blend.get) == chosen
    assert ("boost" in blend) == (chosen == "boost")
    assert weight_error(weight, ratio(x)) < 0.5
    for count in ranks:
        flags = "-i", source, "--target", target, "-o", tmp_path / "again.h5", "--folds", 3
        ballast("weigh", "covariate", *flags, ranks=count)
        assert np.array_equal(load(tmp_path / "again.h5", "weight"), weight)


@pytest.mark.parametrize(("method", "limit"), [("mlp", 0.05), ("boost", 0.15)])
def test_weights_follow_the_ratio_of_two_mixtures(tmp_path, method, limit):
    source, target = workload("mixture", tmp_path, 20_000, 3)
    weight, _ = weigh(source, target, tmp_path, "--method", method)
    assert weight_error(weight, load(source, "true_weight"), clip=np.inf) < limit


def test_boost_weighs_rows_by_whether_a_value_is_missing(tmp_path):
    random = np.random.default_rng(0)
    source, target = random.normal(size=(2, 10_000, 2))
    source[:2000, 1] = target[:5000, 1] = np.nan
    files = save(tmp_path / "source.h5", X=source), save(tmp_path / "target.h5", X=target)
    weights, _ = weigh(*files, tmp_path, "--method", "boost")
    assert weights[:2000].mean() == pytest.approx(2.5, rel=0.05)
    assert weights[2000:].mean() == pytest.approx(0.625, rel=0.05)


def test_weights_help_a_misspecified_model(tmp_path):
    source, target = workload("spread", tmp_path, 8000, 4)
    weight, _ = weigh(source, target, tmp_path)

    def target_loss(row_weights):
        model = LogisticRegression().fit(load(source, "X"), load(source, "y"), row_weights)
        return log_loss(load(target, "y"), model.predict_proba(load(target, "X")))

    ideal = target_loss(load(source, "true_weight"))
    assert target_loss(weight) - ideal < 0.2 * (target_loss(None) - ideal)


@pytest.mark.parametrize(("name", "limit"), [("california", 0.55), ("weather", 0.62)])
@pytest.mark.parametrize("flags", [(), ("--method", "boost")], ids=["default", "boost"])
def test_real_shifts_are_removed(tmp_path, name, limit, flags):
    source, target = real_data(f"{name}_source.h5"), real_data(f"{name}_target.h5")
    weight, found = weigh(source, target, tmp_path, *flags)
    assert judged_auc(load(source, "X"), weight, load(target, "X")) <= limit
    assert found["ess"] >= 0.05 * found["rows"]


def test_red_and_white_wine_barely_overlap(tmp_path):
    inputs = ["-i", real_data("wine_source.h5"), "--target", real_data("wine_target.h5")]
    done = ballast("weigh", "covariate", *inputs, "-o", tmp_path / "weights.h5", expect=None)
    assert done.returncode in (0, 3)
    assert "barely overlap" in done.stderr
