"""weigh covariate with the kernel and neighbour methods, on cases with known answers."""

import numpy as np
import pytest
import workloads
from pytest import approx
from scipy.spatial.distance import cdist
from support import ballast, bits, load, refused, save, summary

KERNEL_METHODS = ["ulsif", "kliep", "kmm"]
every_method = pytest.mark.parametrize("method", [*KERNEL_METHODS, "knn"])
kernel_methods = pytest.mark.parametrize("method", KERNEL_METHODS)


def command(folder, method, source, target, prior=None):
    save(folder / "source.h5", X=source, a=np.ones(len(source)) if prior is None else prior)
    save(folder / "target.h5", X=target)
    return [
        *("weigh", "covariate", "--method", method, "-o", folder / "w.h5", "--force"),
        *("-i", folder / "source.h5", "--target", folder / "target.h5"),
        *(() if prior is None else ("--weight", "/a")),
    ]


def weigh(folder, method, source, target, *flags, prior=None):
    found = summary(*command(folder, method, source, target, prior), *flags)
    return load(folder / "w.h5", "weight"), found


@every_method
def test_weights_point_at_the_target_in_any_units(tmp_path, method):
    source, target = bits(8000, 2000), bits(5000, 5000)
    weights, found = weigh(tmp_path, method, source, target)
    assert weights == approx(np.where(source[:, 0], 2.5, 0.625), rel=0.03)
    assert weights.mean() == approx(1) and found["ess"] == approx(6400, rel=0.03)
    for change in [
        lambda x: x * 1e-12,
        lambda x: x * 1e12,
        lambda x: np.c_[x + 1e9, np.full(len(x), 0.1)],
    ]:
        assert weigh(tmp_path, method, change(source), change(target))[0] == approx(
            weights, abs=1e-6
        )


@every_method
def test_unequal_sizes_leave_the_ratio_alone(tmp_path, method):
    source = bits(8000, 2000)
    weights, _ = weigh(tmp_path, method, source, bits(500, 500), "--no-normalize")
    assert weights == approx(np.where(source[:, 0], 2.5, 0.625), rel=0.1)


@kernel_methods
def test_no_shift_gives_weights_near_one(tmp_path, method):
    rng = np.random.default_rng(3)
    rows = rng.normal(size=(1000, 2))
    for target in (rows, rng.permutation(rows), rng.normal(size=(1000, 2))):
        weights, found = weigh(tmp_path, method, rows, target)
        assert np.std(weights) < 0.15 and found["verdict"] == "no_shift"


def test_one_neighbour_and_no_shift_gives_exactly_one(tmp_path):
    rows = np.random.default_rng(3).normal(size=(1000, 2))
    for target in (rows, rows[::-1]):
        assert np.all(weigh(tmp_path, "knn", rows, target, "-k", 1)[0] == 1)


@every_method
def test_missing_overlap_is_reported(tmp_path, method):
    source, target = np.random.default_rng(4).random((2, 2000, 1))
    assert "overlap" in refused(*command(tmp_path, method, source, target + 2), expect=3)
    apart = [np.c_[bits(80, 20), np.full(100, value)] for value in (0.1, 0.2)]
    assert "overlap" in refused(*command(tmp_path, method, *apart), expect=3)
    weights, found = weigh(tmp_path, method, source, target + 0.5)
    assert found["out_of_support"] == approx(0.5, abs=0.04) and found["warnings"]
    assert weights[source[:, 0] < 0.4].mean() < 0.2 and found["ess"] > 300


@every_method
def test_negative_prior_weights_keep_their_sign(tmp_path, method):
    source, prior = bits(6000, 4000), np.repeat([1.0, -1.0], [9000, 1000])
    weights, found = weigh(tmp_path, method, source, bits(5000, 5000), prior=prior)
    assert weights == approx(prior * np.where(source[:, 0], 2, 2 / 3), rel=0.05)
    assert weights.sum() == approx(8000) and found["ess"] == approx(3429, rel=0.05)


@kernel_methods
def test_a_mixture_shift_is_followed(tmp_path, method):
    source, _, target, _, ratio = workloads.mixture(np.random.default_rng(5), 4000, 3)
    weights, found = weigh(tmp_path, method, source, target)
    assert np.mean((weights - ratio) ** 2) / ratio.var() < 0.3
    assert found["fit"]["kept"] and found["auc_after"] < 0.55


@kernel_methods
def test_many_centres(tmp_path, method):
    source, target = np.random.default_rng(6).normal(size=(2, 1000, 2))
    target = 0.6 * target
    ratio = np.exp(0.5 * (source**2).sum(1) * (1 - 1 / 0.36)) / 0.36
    weights, found = weigh(tmp_path, method, source, target, "--centres", 4000, "--folds", 3)
    assert found["fit"]["centres"] == 500 and "500 centres" in found["warnings"][0]
    assert np.mean((weights - ratio) ** 2) / ratio.var() < 0.2


def test_the_tail_of_an_ordinary_shift_stays_in_the_fit(tmp_path):
    source, target = np.random.default_rng(0).normal(size=(2, 2000, 2))
    _, found = weigh(tmp_path, "ulsif", source, target + [0.7, 0])
    assert found["fit"]["reached"] == 1 and found["kl"] == approx(0.7**2 / 2, abs=0.06)


def test_kmm_keeps_to_its_bound(tmp_path):
    rng = np.random.default_rng(7)
    source, target = rng.normal(size=(3000, 1)), rng.normal(1, 0.7, size=(3000, 1))
    weights, _ = weigh(tmp_path, "kmm", source, target, "--clip", 3, "--no-normalize")
    assert weights.min() == 0 and weights.max() == 3 and weights.mean() == approx(1, abs=0.02)


@pytest.mark.parametrize(("levels", "columns", "k"), [(10**6, 2, 5), (6, 2, 9), (2, 9, 3)])
def test_neighbour_votes_equal_brute_force_with_ties(tmp_path, levels, columns, k):
    source, target = np.random.default_rng(8).integers(levels, size=(2, 300, columns)).astype(float)
    distance = cdist(target, source, "sqeuclidean")
    last = np.sort(distance, axis=1)[:, [k - 1]]
    nearer, tied = distance < last, distance == last
    votes = nearer + tied * (k - nearer.sum(1, keepdims=True)) / tied.sum(1, keepdims=True)
    flags = ("-k", k, "--scale", "none", "--clip", "none")
    assert weigh(tmp_path, "knn", source, target, *flags)[0] == approx(votes.sum(0) / k)


@every_method
def test_tiny_and_constant_tables(tmp_path, method):
    ballast(*command(tmp_path, method, bits(40, 0), bits(30, 0)))
    assert load(tmp_path / "w.h5", "weight") == approx(np.ones(40))


def test_flags_of_other_methods_are_refused(tmp_path):
    rows = bits(20, 20)
    assert "-k does not apply" in refused(*command(tmp_path, "kmm", rows, rows), "-k", 3)
    assert "--centres does not" in refused(*command(tmp_path, "knn", rows, rows), "--centres", 9)
    assert "-k 40 or less" in refused(*command(tmp_path, "knn", rows, rows), "-k", 41)
