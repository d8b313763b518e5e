"""weigh rare and resample smogn, against a direct kernel density and the rows' own parents."""

import re

import h5py
import numpy as np
import pytest
from launch import ROOT
from support import assert_same_on_all_ranks, ballast, load, refused, run, save


@pytest.fixture
def storms(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1200, 3))
    rainfall = np.sinh(x[:, 0] + 0.2 * rng.normal(size=len(x)))
    save(tmp_path / "storms.h5", X=x, rainfall=rainfall)
    return tmp_path / "storms.h5", x, rainfall


def rarity_of(y, weight):
    width = 1.06 * y.std() * len(y) ** -0.2
    density = np.exp(-0.5 * ((y[:, None] - y) / width) ** 2) @ weight
    return np.minimum(density.max() / density, 100)


def test_weights_mix_even_ones_with_inverse_densities(storms, tmp_path):
    path, _, y = storms
    prior = 1.0 + (y > 0)
    y = np.r_[y[:-1], 1e9]
    save(path, y=y, w=prior)
    ballast("weigh", "rare", "-i", path, "--weight", "/w", "--alpha", 0.6, "-o", tmp_path / "w.h5")
    rarity = np.r_[rarity_of(y[:-1], prior[:-1]), 100]
    expected = prior * (0.4 + 0.6 * rarity / np.average(rarity, weights=prior))
    np.testing.assert_allclose(load(tmp_path / "w.h5", "weight"), expected, rtol=0.005)


def test_the_guide_runs_and_new_rows_lie_within_one_tail(storms, tmp_path):
    _, x, y = storms
    guide = (ROOT / "docs/guides/rare-labels.md").read_text()
    run("sh", "-ec", "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", guide)), cwd=tmp_path)
    grown = tmp_path / "grown.h5"
    parent, partner, step = (
        load(grown, f"ballast/{name}")[len(y) :] for name in ("parent", "partner", "step")
    )
    assert len(parent) == len(y) // 2
    assert np.array_equal(load(grown, "rainfall")[: len(y)], y)
    assert np.array_equal(
        load(grown, "rainfall")[len(y) :], y[parent] + step * (y[partner] - y[parent])
    )
    rarity = rarity_of(y, np.ones(len(y)))
    assert rarity[np.r_[parent, partner]].min() > 4.9 and np.all(y[parent] * y[partner] > 0)
    for tail in (y > 0, y < 0):
        members = x[tail & (rarity >= 5)] / x.std(0)
        moved = (load(grown, "X")[len(y) :] - x[parent])[tail[parent]] / x.std(0)
        assert 0 < np.linalg.norm(moved, axis=1).max() <= 1.02 * np.sqrt(members.var(0).sum() / 2)


def test_a_whole_label_beside_the_features_is_rounded_on_any_ranks(storms, tmp_path):
    path, x, y = storms
    table = np.rec.fromarrays(
        [x[:, 0], np.rint(20 * y).astype("i2"), x[:, 1] > 0], names="a,mm,wet"
    )
    with h5py.File(path, "w") as file:
        file["t"] = table
    flags = ("-i", path, "--features", "/t", "--label", "/t:mm", "--categorical", "wet")
    assert_same_on_all_ranks(tmp_path, "resample", "smogn", *flags)
    ballast("resample", "smogn", *flags, "-o", (grown := tmp_path / "grown.h5"))
    parent, partner, step = (load(grown, f"ballast/{n}") for n in ("parent", "partner", "step"))
    expected = table.mm[parent] + step * (table.mm[partner] - table.mm[parent])
    assert np.array_equal(load(grown, "t")["mm"], np.rint(expected))


@pytest.mark.parametrize("job", [("weigh", "rare"), ("resample", "smogn")])
def test_a_constant_label_is_refused(job, storms, tmp_path):
    path, x, _ = storms
    save(path, X=x, y=np.full(len(x), 2.5))
    assert "2.5 throughout" in refused(*job, "-i", path, "-o", tmp_path / "out.h5")
