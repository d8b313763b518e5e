"""`weigh covariate` with the domain classifiers: small cases with known answers, and bad input."""

import h5py
import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import ks_2samp
from support import (
    assert_same_on_all_ranks,
    ballast,
    bits,
    kernel_sets,
    load,
    refused,
    save,
    summary,
)


def normal(seed, rows, columns):
    return np.random.default_rng(seed).normal(size=(rows, columns))


class Job:
    def __init__(self, folder):
        self.folder = folder
        self.output = folder / "weights.h5"

    def arguments(self, source, target, **more):
        save(self.folder / "source.h5", X=source, **more)
        save(self.folder / "target.h5", X=target)
        inputs = ["-i", self.folder / "source.h5", "--target", self.folder / "target.h5"]
        return ["weigh", "covariate", *inputs]

    def run(self, source, target, *flags, **more):
        words = self.arguments(source, target, **more)
        found = summary(*words, "-o", self.output, "--force", *flags)
        return load(self.output, "weight"), found

    def refusal(self, source, target, *flags, expect=2, **more):
        words = self.arguments(source, target, **more)
        return refused(*words, "-o", self.folder / "none.h5", *flags, expect=expect)


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


SOURCE, TARGET = bits(8000, 2000), bits(5000, 5000)


def assert_levels(values, x, expected, tolerance):
    levels = [values[x[:, 0] == level].mean() for level in (0, 1)]
    np.testing.assert_allclose(levels, expected, rtol=tolerance)


@pytest.mark.parametrize("method", ["auto", "logistic", "squares", "mlp", "boost"])
def test_weights_are_target_over_source(job, method):
    weight, found = job.run(SOURCE, TARGET, "--method", method)
    assert_levels(weight, SOURCE, [0.625, 2.5], 0.03)
    assert weight.mean() == pytest.approx(1, abs=1e-12)
    assert np.average(SOURCE[:, 0], weights=weight) == pytest.approx(0.5, abs=0.015)
    assert found["ess"] == pytest.approx(6400, rel=0.03)
    assert found["kl"] == pytest.approx(0.223144, rel=0.03)
    assert found["auc"] == pytest.approx(0.65, abs=0.015)
    assert found["auc_after"] == pytest.approx(0.5, abs=0.02)
    assert (found["verdict"], found["warnings"], found["out_of_support"]) == ("corrected", [], 0)


def test_clipping_comes_before_normalising(job):
    weight, found = job.run(SOURCE, TARGET, "--method", "logistic", "--clip", "2")
    assert_levels(weight, SOURCE, [0.694444, 2.222222], 0.01)
    assert found["clipped"] == 0.2
    assert found["clipped_mass"] == pytest.approx(0.1, abs=0.01)
    assert_levels(np.exp(load(job.output, "log_ratio")), SOURCE, [0.625, 2.5], 0.03)


def test_ratios_do_not_depend_on_the_sizes_of_the_sides(job):
    weight, _ = job.run(SOURCE, bits(500, 500), "--no-normalize", "--clip", "none")
    assert_levels(weight, SOURCE, [0.625, 2.5], 0.1)
    np.testing.assert_allclose(weight, np.exp(load(job.output, "log_ratio")), rtol=1e-14)


@pytest.mark.parametrize("method", ["auto", "logistic", "boost"])
@pytest.mark.parametrize("target", ["same", "shuffled", "independent"])
def test_no_shift_gives_weights_near_one(job, method, target):
    x = normal(1, 1000, 10 if target == "independent" else 2)
    other = {"same": x, "shuffled": x[::-1], "independent": normal(2, 1000, 10)}[target]
    weight, found = job.run(x, other, "--method", method)
    assert np.sqrt(np.mean((weight - 1) ** 2)) < 0.15
    assert found["auc"] == pytest.approx(0.5, abs=0.04)
    assert abs(found["kl"]) < 0.03
    assert (found["verdict"], found["warnings"]) == ("no_shift", [])


def test_disjoint_sides_get_no_weights(job):
    x, y = np.random.default_rng(3).random((2, 5000, 1))
    assert "barely overlap" in job.refusal(x, y + 2, expect=3)
    weight, found = job.run(x, y + 2, "--allow-poor-overlap")
    assert (found["out_of_support"], found["verdict"]) == (1, "poor_overlap")
    assert "do not correct" in found["warnings"][0]
    assert np.isfinite(weight).all()


def test_partial_overlap_is_measured(job):
    x, y = np.random.default_rng(4).random((2, 5000, 1))
    _, found = job.run(x, y + 0.5)
    assert found["out_of_support"] == pytest.approx(0.5, abs=0.03)
    assert "next to no rows" in found["warnings"][0]


def test_missing_overlap_is_found_when_no_single_column_shows_it(job):
    along, across = normal(5, 3000, 1), normal(6, 3000, 2) / 20
    message = job.refusal(along * [1, 1] + across, along * [1, -1] + across, expect=3)
    assert "--exclude" not in message


def test_a_separating_column_is_named(job):
    x, y = normal(7, 2000, 30), normal(8, 2000, 30)
    x[:, 11], y[:, 11] = np.arange(2000), np.arange(2000, 4000)
    assert "--exclude 11" in job.refusal(x, y, expect=3)
    assert job.run(x, y, "--method", "logistic", "--exclude", "11")[1]["verdict"] == "no_shift"

    words = job.arguments(x, y)
    for side in ("source.h5", "target.h5"):
        with h5py.File(job.folder / side, "a") as file:
            file["X"].attrs["feature_names"] = [f"event {j}" for j in range(30)]
    assert "--exclude 'event 11'" in refused(*words, "-o", job.folder / "none.h5", expect=3)


@pytest.mark.parametrize("method", ["auto", "logistic"])
def test_constant_columns_units_and_offsets_change_nothing(job, method):
    plain, _ = job.run(SOURCE, TARGET, "--method", method)
    for scale, offset in [(1e-12, 0), (1e12, 0), (1, 1e9)]:
        weight, found = job.run(
            SOURCE * scale + offset, TARGET * scale + offset, "--method", method
        )
        np.testing.assert_allclose(weight, plain, rtol=1e-6)
        assert found["features"][0]["smd"] == pytest.approx(-0.662589, abs=1e-6)

    tenth = np.full_like(SOURCE, 0.1)
    weight, found = job.run(np.c_[SOURCE, tenth], np.c_[TARGET, tenth], "--method", method)
    np.testing.assert_allclose(weight, plain, rtol=1e-3)
    assert (found["features"][1]["smd"], found["features"][1]["ks"]) == (0, 0)
    message = job.refusal(np.c_[SOURCE, tenth], np.c_[TARGET, 2 * tenth], expect=3)
    assert "column 1 alone separates" in message


@pytest.mark.parametrize("method", ["auto", "logistic", "mlp", "boost"])
def test_negative_prior_weights_keep_their_sign(job, method):
    x, prior = bits(6000, 4000), np.repeat([1.0, -1.0], [9000, 1000])
    weight, found = job.run(x, TARGET, "--method", method, "--weight", "/a", a=prior)
    assert_levels(weight / prior, x, [2 / 3, 2], 0.05)
    assert weight.sum() == pytest.approx(8000)
    assert np.average(x[:, 0], weights=weight) == pytest.approx(0.5, abs=0.025)
    assert found["ess"] == pytest.approx(3429, rel=0.05)


def test_a_region_of_negative_weight_has_no_ratio(job):
    x = normal(21, 3000, 2)
    prior = np.where(x[:, 0] > 1, -1.0, 1)
    message = job.refusal(x, normal(22, 3000, 2), "--weight", "/a", a=prior, expect=3)
    assert "negative on balance" in message


def test_regression_data_needs_no_flags_and_its_weights_fit_its_rows(job):
    x = normal(23, 900, 2)
    _, found = job.run(x, normal(24, 900, 2) + 0.3, y=x[:, 0], sign=x[:, 0] > 0)
    assert found["warnings"] == []
    flags = ["--label", "/sign", "--weight", f"{job.output}:/weight", "--learner", "logistic"]
    ballast("train", "-i", job.folder / "source.h5", *flags, "-o", job.folder / "model.h5")


def test_feature_balance_equals_scipy(job):
    x, y = normal(9, 3000, 3).round(1), (0.3 + 0.8 * normal(10, 2000, 3)).round(1)
    weight, found = job.run(x, y, "--method", "squares")
    for a, b, feature in zip(x.T, y.T, found["features"], strict=True):
        sd = np.sqrt((a.var() + b.var()) / 2)
        gaps = [np.average(a <= t, weights=weight) - np.mean(b <= t) for t in np.union1d(a, b)]
        assert feature["smd"] == pytest.approx((a.mean() - b.mean()) / sd)
        assert feature["smd_after"] == pytest.approx(
            (np.average(a, weights=weight) - b.mean()) / sd
        )
        assert feature["ks"] == pytest.approx(ks_2samp(a, b).statistic)
        assert feature["ks_after"] == pytest.approx(np.abs(gaps).max())


def test_a_shift_that_the_method_missed_is_reported(job):
    _, found = job.run(normal(11, 4000, 2), 0.5 * normal(12, 4000, 2), "--method", "logistic")
    assert found["auc_after"] > 0.7
    assert found["verdict"] == "partly_corrected"
    assert "--method auto" in found["warnings"][0]


def test_categories_have_no_order(job):
    x = np.repeat([0.0, 1, 2], [2000, 2000, 2000])[:, None]
    y = np.repeat([0.0, 1, 2], [1000, 4000, 1000])[:, None]
    weight, _ = job.run(x, y, "--method", "logistic", "--categorical", "0")
    assert_levels(weight, x, [0.5, 2], 0.03)


def test_groups_in_one_fold_are_not_mistaken_for_shift(job):
    group = np.arange(3000) // 30
    x, y = normal(13, 100, 3)[group], normal(14, 100, 3)[group]
    words = job.arguments(x, y, group=group)
    save(job.folder / "target.h5", X=y, group=group + 100)
    flags = ["--method", "boost", "--fold-by", "/group", "--allow-poor-overlap"]
    assert summary(*words, *flags, "-o", job.output)["auc"] < 0.62


def test_missing_values(job):
    x, y = normal(15, 2000, 2), normal(16, 2000, 2)
    x[::10, 0] = y[::2, 0] = np.nan
    assert "--missing" in job.refusal(x, y, "--missing", "refuse")
    assert "--missing" in job.refusal(x, y, "--method", "ulsif")
    for method in ("auto", "logistic", "mlp", "boost"):
        weight, _ = job.run(x, y, "--method", method)
        assert weight[::10].mean() == pytest.approx(5, rel=0.15), method
    weight, _ = job.run(x, y, "--method", "logistic", "--missing", "drop")
    np.testing.assert_array_equal(weight == 0, np.isnan(x[:, 0]))
    weight, found = job.run(x, y, "--method", "logistic", "--missing", "impute")
    assert (weight > 0).all()
    assert found["out_of_support"] < 0.05


def test_tiny_tables(job):
    weight, _ = job.run(normal(17, 6, 1), normal(18, 5, 1), "--allow-poor-overlap")
    assert weight.mean() == pytest.approx(1)
    assert "too few for 5 folds" in job.refusal(SOURCE, TARGET[:4])


def test_bad_input_is_named(job):
    assert "add up to 0" in job.refusal(SOURCE, TARGET, "--weight", "/a", a=np.tile([1, -1], 5000))
    assert "--clip" in job.refusal(SOURCE, TARGET, "--clip", "0.5")
    assert "logistic" in job.refusal(SOURCE, TARGET, "--method", "logit")
    assert "2 feature columns" in job.refusal(SOURCE, np.c_[TARGET, TARGET])
    assert "--target" in refused(*job.arguments(SOURCE, TARGET)[:4], "-o", job.output)


def test_the_text_gives_verdict_and_next_step(job):
    output = job.folder / "my weights.h5"
    lines = ballast(*job.arguments(SOURCE, TARGET), "-o", output).stdout.splitlines()
    assert lines[0] == "The features have shifted, and the weights correct that."
    assert "which chose logistic" in lines[1]
    assert lines[-1].endswith(f"--weight '{output}:/weight'")


def test_files_are_identical_on_any_ranks_and_kernels(job):
    x = normal(19, 10000, 4).astype("f4")
    y = x[np.random.default_rng(20).random(10000) < expit(x[:, 0])] + np.float32(0.01)
    words = [*job.arguments(x, y), "--method", "logistic"]
    assert_same_on_all_ranks(job.folder, *words, rank_counts=(1, 3), isas=kernel_sets())
