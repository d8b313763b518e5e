"""Continuous labels, through the program."""

import re
import sys

import numpy as np
import pytest
from launch import ROOT
from sklearn import metrics
from sklearn.linear_model import Ridge
from support import ballast, load, refused, run, save, summary


def rows(seed, count=1500, shift=0.0, turn=0.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(shift, size=(count, 3))
    return x, 50 + x @ [10, -5, turn] + rng.normal(size=count)


def test_the_guide_runs(tmp_path):
    page = (ROOT / "docs" / "guides" / "regression.md").read_text()
    code, commands = (re.findall(rf"(?ms)^```{kind}\n(.*?)^```", page) for kind in ("python", "sh"))
    run(sys.executable, "-c", code[0], cwd=tmp_path)
    printed = run("sh", "-ec", "".join(commands), cwd=tmp_path)
    assert "Covariate shift" in printed and "Concept shift:" not in printed
    assert "rare, extreme values" in printed and "ballast train -i sold.h5" in printed
    assert "Train with the" in printed


def test_ridge_and_the_metrics_equal_scikit_learns(tmp_path):
    x, y = rows(0)
    y = (y + 3 * x[:, 0] ** 2).round().astype(int)
    w = np.exp(x[:, 0] / 2)
    table, model, out = save(tmp_path / "t.h5", X=x, y=y, w=w), tmp_path / "m.h5", tmp_path / "p.h5"
    read = "-i", table, "--weight", "/w"
    ballast("train", *read, "--continuous", "--learner", "logistic", "--penalty", 1e-6, "-o", model)
    ballast("predict", "-m", model, "-i", table, "-o", out)
    predicted = load(out, "prediction")
    assert predicted == pytest.approx(Ridge(1e-6).fit(x, y, w).predict(x), abs=0.005)

    found = summary("evaluate", "-m", model, *read, "-o", tmp_path / "e.h5")
    square = metrics.mean_squared_error(y, predicted, sample_weight=w)
    assert found["rmse"] == pytest.approx(np.sqrt(square))
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(y, predicted, sample_weight=w))
    assert found["r2"] == pytest.approx(metrics.r2_score(y, predicted, sample_weight=w))
    part = np.minimum(np.floor((y - y.min()) / (np.ptp(y) / 10)), 9)
    each = [np.average((y - predicted)[part == p] ** 2, weights=w[part == p]) for p in set(part)]
    assert found["balanced_rmse"] == pytest.approx(np.sqrt(np.mean(each)))
    draws = np.random.default_rng(0).integers(len(y), size=(100, len(y)))
    again = [metrics.r2_score(y[d], predicted[d]) for d in draws]
    own = summary("evaluate", "-i", table, "--continuous", "--predictions", f"{out}:/prediction")
    assert own["r2_se"] == pytest.approx(np.std(again), rel=0.3)

    ballast("report", tmp_path / "e.h5", "-o", tmp_path / "e.html")
    assert "Error by label" in (tmp_path / "e.html").read_text()
    ballast("verify", model, "--rerun")


def test_diagnose_tells_a_new_rule_from_moved_features(tmp_path):
    def diagnosis(**change):
        target = save(tmp_path / "b.h5", **dict(zip("Xy", rows(1, **change), strict=True)))
        return summary("diagnose", "-i", source, "--target", target, "--learner", "logistic")

    source = save(tmp_path / "a.h5", **dict(zip("Xy", rows(0), strict=True)))
    assert diagnosis(shift=0.4)["findings"] == ["covariate"]
    turned = diagnosis(turn=0.5)
    assert turned["findings"] == ["concept"]
    assert turned["tests"]["rule"]["value"] == pytest.approx(0.5**2, abs=0.1)
    assert turned["loss"]["y_given_x"]["value"] == pytest.approx(0.5**2, abs=0.15)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --class-weight balanced", "--class-weight needs classes"),
        ("train --label /same", "every row has the label 0.1"),
        ("train --label /huge", "too large to be squared"),
        ("train --label /gap", "row 0 of"),
        ("train --label /text --continuous", "holds classes"),
        ("compare --metric f1", "needs classes"),
        ("weigh class", "labels are classes"),
    ],
)
def test_what_cannot_be_done_is_refused(tmp_path, command, message):
    x, y = rows(0, 100)
    others = {"same": 0 * y + 0.1, "huge": np.r_[1e300, y[1:]], "gap": np.r_[np.nan, y[1:]]}
    table = save(tmp_path / "t.h5", X=x, y=y, text=[b"a"] * len(y), **others)
    assert message in refused(*command.split(), "-i", table, "-o", tmp_path / "out.h5")
