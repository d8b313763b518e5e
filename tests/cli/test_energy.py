"""Energy models through the program, against densities known in closed form."""

import json
import shutil

import h5py
import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.special import logsumexp
from scipy.stats import norm
from support import assert_same_on_all_ranks, ballast, load, refused, save, summary

# isort: split
from benchmarks.energy import RING, banana, grid, moved_along_the_banana, ring_shares

TRAIN = ("train", "--learner", "energy")
NAMES = ["east", "north"]
SHARES = np.array([0.3, 0.2, 0.15, 0.1, 0.1, 0.05, 0.05, 0.05])
# Units far from 1 and from each other, which every density must account for.
SCALE, OFFSET = np.array([1e3, 1e-2]), np.array([1e6, -5.0])


def log_density(folder, model, x):
    rows = save(folder / "scored.h5", X=x)
    ballast("predict", "-m", model, "-i", rows, "-o", folder / "scores.h5", "--force")
    return load(folder / "scores.h5", "log_density")


def drawn(folder, model, *flags):
    ballast("sample", "-m", model, "-o", folder / "drawn.h5", "--force", *flags)
    return load(folder / "drawn.h5", "X")


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    """A short fit to an uneven ring: the model, its summary, held-out rows and their truth."""
    folder, rng = tmp_path_factory.mktemp("ring"), np.random.default_rng(0)
    x = RING[rng.choice(len(RING), 12000, p=SHARES)] + 0.3 * rng.normal(size=(12000, 2))
    truth = logsumexp(norm.logpdf(x[6000:, None], RING, 0.3).sum(axis=2), axis=1, b=SHARES)
    rows = save(folder / "ring.h5", X=x[:6000] * SCALE + OFFSET)
    with h5py.File(rows, "r+") as file:
        file["X"].attrs["feature_names"] = NAMES
    fit = summary(*TRAIN, "-i", rows, "--iterations", 400, "-o", folder / "model.h5")["fit"]
    return folder / "model.h5", fit, x[6000:] * SCALE + OFFSET, truth.mean() - np.log(SCALE).sum()


def test_likelihood_is_near_the_truth_and_annealing_agrees_with_a_grid(ring, tmp_path):
    model, fit, held_out, truth = ring
    points, log_area = grid(0.1)
    scores = log_density(tmp_path, model, np.vstack([points * SCALE + OFFSET, held_out]))
    log_z = logsumexp(scores[: len(points)]) + log_area + np.log(SCALE).sum()
    assert scores[len(points) :].mean() - log_z == pytest.approx(truth, abs=0.08)

    assert fit["log_likelihood"] == pytest.approx(truth, abs=0.2)

    judged = summary("evaluate", "-m", model, "-i", save(tmp_path / "test.h5", X=held_out))
    assert judged["log_z"] == pytest.approx(log_z, abs=4 * judged["log_z_se"])
    assert judged["log_z_se"] < 0.025
    assert judged["log_likelihood"] == pytest.approx(scores[len(points) :].mean() - judged["log_z"])


def test_samples_give_each_mode_its_share(ring, tmp_path):
    x = (drawn(tmp_path, ring[0], "--rows", 2000) - OFFSET) / SCALE
    assert np.abs(ring_shares(x) - SHARES).max() < 0.04
    assert KDTree(RING).query(x)[0].mean() == pytest.approx(0.3 * np.sqrt(np.pi / 2), rel=0.1)
    assert len(np.unique(x, axis=0)) == 2000
    assert np.array_equal((drawn(tmp_path, ring[0], "--rows", 5) - OFFSET) / SCALE, x[:5])


def test_plots_hold_a_normalised_density(ring):
    plots = json.loads(load(ring[0], "ballast/summary"))["plots"]
    plane, energies = plots["plane"], plots["energies"]
    area = np.ptp(plane["x_range"]) * np.ptp(plane["y_range"])
    assert np.mean(plane["density"]) * area == pytest.approx(1, abs=0.08)
    assert [plane["x_name"], plane["y_name"]] == NAMES
    assert np.shape(plane["data"]) == np.shape(plane["model"]) == (250, 2)
    assert np.abs(np.cumsum(energies["data"]) - np.cumsum(energies["model"])).max() < 80


def test_sampled_columns_keep_their_names(ring, tmp_path):
    ballast("sample", "-m", ring[0], "--rows", 3, "-o", tmp_path / "drawn.h5")
    with h5py.File(tmp_path / "drawn.h5") as file:
        assert list(file["X"].attrs["feature_names"]) == NAMES


def test_rows_that_share_a_value_keep_their_share(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 4))
    x[:2400, 1:] = 0.5
    model = tmp_path / "model.h5"
    found = summary(*TRAIN, "-i", save(tmp_path / "rows.h5", X=x), "--iterations", 600, "-o", model)
    assert found["warnings"] == []
    on_the_value = (np.abs(drawn(tmp_path, model)[:, 1:] - 0.5) < 0.1).all(axis=1)
    assert on_the_value.mean() == pytest.approx(0.6, abs=0.08)


def test_weights_shape_the_density_and_discrete_columns_stay_so(tmp_path):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=20000), rng.poisson(2, 20000), np.full(20000, 0.1)])
    rows = save(tmp_path / "rows.h5", X=x, w=1e-9 * np.exp(x[:, 0] / 2))
    ballast(*TRAIN, "-i", rows, "--weight", "/w", "--iterations", 25, "-o", tmp_path / "model.h5")
    new = drawn(tmp_path, tmp_path / "model.h5", "--rows", 2000)
    assert new[:, 0].mean() == pytest.approx(0.5, abs=0.1)
    assert set(new[:, 1]) <= set(x[:, 1])
    assert new[:, 1].mean() == pytest.approx(2, abs=0.15)
    assert (new[:, 2] == 0.1).all()
    usual, changed, far = log_density(
        tmp_path, tmp_path / "model.h5", [[0, 2, 0.1], [0, 2, 3], [1e300, 2, 0.1]]
    )
    assert usual > changed > far > -np.inf


def test_divergence_writes_no_model(tmp_path):
    rows = save(tmp_path / "rows.h5", X=banana(np.random.default_rng(0), 1000)[0])
    message = refused(*TRAIN, "-i", rows, "--rate", 10, "-o", tmp_path / "model.h5", expect=3)
    assert "diverged" in message


def test_refuses_what_it_cannot_model_or_draw_from(ring, tmp_path):
    labels = np.arange(100) % 2
    rows = save(tmp_path / "rows.h5", X=np.column_stack([np.arange(100.0), labels]), y=labels)
    out, other = ("-o", tmp_path / "out.h5"), tmp_path / "other.h5"
    assert "--exclude" in refused(*TRAIN, "-i", rows, "--categorical", 1, *out)
    ballast("train", "--learner", "logistic", "-i", rows, "-o", other)
    assert "--learner energy" in refused("sample", "-m", other, *out)
    assert "rows" in refused("sample", "-m", ring[0], "--rows", 0, *out)
    for name, value in (("network", np.nan), ("factor", 0), ("axes", -1)):
        shutil.copy(ring[0], other)
        with h5py.File(other, "r+") as file:
            file[f"model/arrays/{name}"][0] = value
        assert "damaged" in refused("sample", "-m", other, *out)


def test_resampled_rows_follow_a_curved_class(tmp_path):
    rng = np.random.default_rng(0)
    curve = banana(rng, 600)[0]
    x = np.vstack([curve, rng.normal(size=(2000, 2))])
    order = rng.permutation(len(x))
    x, y = np.column_stack([rng.integers(3, size=len(x)), x])[order], (order < 600).astype(int)
    rows, out = save(tmp_path / "rows.h5", X=x, y=y), tmp_path / "out.h5"
    counts = summary("resample", "energy:iterations=200", "-i", rows, "--categorical", 0, "-o", out)
    assert counts["counts_after"] == [2000, 2000]

    made = load(out, "ballast/origin") == 3
    new, parent = load(out, "X")[made], load(out, "ballast/parent")[made]
    assert made.sum() == 1400
    assert np.quantile(np.abs(new[:, 2] - (new[:, 1] ** 2 - 1) / 2), 0.9) < 0.45
    assert new[:, 1:].std(axis=0) == pytest.approx(curve.std(axis=0), rel=0.2)
    assert (new[:, 1:] >= curve.min(axis=0)).all() and (new[:, 1:] <= curve.max(axis=0)).all()
    members, sd = np.flatnonzero(y == 1), x[:, 1:].std(axis=0)
    assert np.array_equal(parent, members[KDTree(x[members, 1:] / sd).query(new[:, 1:] / sd)[1]])
    assert np.array_equal(new[:, 0], x[parent, 0])

    few = save(tmp_path / "few.h5", X=x, y=np.arange(len(x)) < 5)
    assert "has 5 rows" in refused("resample", "energy", "-i", few, "-o", tmp_path / "none.h5")


def test_covariate_weights_are_the_ratio_of_densities(tmp_path):
    rng = np.random.default_rng(0)
    x, target = banana(rng, 5000)[0], moved_along_the_banana(rng, 5000)
    job = ("weigh", "covariate", "--method", "energy", "--folds", 2, "--target")
    job += (save(tmp_path / "target.h5", X=target), "-i", save(tmp_path / "source.h5", X=x))
    found = summary(*job, "--iterations", 300, "--steps", 0, "-o", tmp_path / "w.h5")
    error = load(tmp_path / "w.h5", "log_ratio") - (0.5 * x[:, 0] - 0.125)
    assert np.median(np.abs(error)) < 0.2
    assert found["kl"] == pytest.approx(0.125, abs=0.05)
    assert_same_on_all_ranks(tmp_path, *job, "--iterations", 1, rank_counts=(1, 3))


def test_weights_beat_none_where_the_densities_err_by_more_than_they_differ(tmp_path):
    x, target = np.random.default_rng(0).normal(size=(2, 1500, 30))
    target[:, 0] += 0.8
    job = ("weigh", "covariate", "--method", "energy", "--folds", 2, "--iterations", 1, "--target")
    job += (save(tmp_path / "target.h5", X=target), "-i", save(tmp_path / "source.h5", X=x))
    ballast(*job, "--steps", 0, "-o", tmp_path / "w.h5")
    truth = np.exp(0.8 * x[:, 0] - 0.32)
    assert np.mean((load(tmp_path / "w.h5", "weight") - truth) ** 2) < 0.9 * truth.var()
