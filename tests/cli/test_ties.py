"""Resamplers on rows whose distances tie: the order of the input must not matter."""

import numpy as np
import pytest
from support import assert_same_on_all_ranks, ballast, load, save, summary

ROWS, RARE = 6000, 600


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    """Four binary columns that say nothing of the class; shuffled, and sorted both ways."""
    folder, rng = tmp_path_factory.mktemp("orders"), np.random.default_rng(0)
    x = rng.integers(2, size=(ROWS, 4)).astype("f4")
    y = (rng.permutation(ROWS) < RARE).astype("i4")
    rows = [np.arange(ROWS), np.argsort(y, kind="stable"), np.argsort(-y, kind="stable")]
    return [save(folder / f"{i}.h5", X=x[order], y=y[order]) for i, order in enumerate(rows)]


def resample(method, data, tmp_path, *flags):
    return summary("resample", method, "-i", data, "-o", tmp_path / "out.h5", "--force", *flags)


# Each neighbour is rare with a chance of 0.1, or of 0.5 after smote.
@pytest.mark.parametrize(
    ("method", "share"),
    [("enn", 0.9**3), ("enn:kind=mode", 0.9**3 + 3 * 0.9**2 * 0.1), ("smote,enn", 0.5**3)],
)
def test_tied_neighbours_vote_as_a_random_draw(orders, tmp_path, method, share):
    for data in orders:
        kept = resample(method, data, tmp_path)["counts_after"][0]
        assert kept / (ROWS - RARE) == pytest.approx(share, abs=0.05)


def test_repeated_editing_is_as_with_random_distances(orders, tmp_path):
    distance = np.random.default_rng(2).random((1500, 1500)) + np.eye(1500)
    rare, kept = np.arange(1500) < 150, np.ones(1500, bool)
    for _ in range(20):
        nearest = np.argpartition(distance[:, kept], 3)[:, :3]
        kept &= rare | ~rare[kept][nearest].any(axis=1)
    for data in orders:
        found = resample("renn", data, tmp_path)["counts_after"][0] / (ROWS - RARE)
        assert found == pytest.approx(kept[~rare].mean(), abs=0.12)


@pytest.mark.parametrize("method", ["allknn", "ncr", "cnn", "oss", "tomek"])
def test_cleaners_keep_as_many_rows_in_any_order(orders, tmp_path, method):
    kept = [resample(method, data, tmp_path)["counts_after"][0] for data in orders]
    assert np.ptp(kept) < 0.07 * ROWS


@pytest.mark.parametrize("method", ["adasyn", "borderline:kind=2"])
def test_rows_among_foreign_twins_are_near_the_border(orders, tmp_path, method):
    for data in orders:
        assert not resample(method, data, tmp_path)["warnings"]
        seeds = load(tmp_path / "out.h5", "ballast/parent")[ROWS:]
        assert len(np.unique(seeds)) > 0.5 * RARE


@pytest.mark.parametrize("method", ["nearmiss", "nearmiss:kind=3"])
def test_equal_scores_keep_rows_from_all_over_the_file(orders, tmp_path, method):
    resample(method, orders[0], tmp_path)
    kept = load(tmp_path / "out.h5", "ballast/parent")[load(tmp_path / "out.h5", "y") == 0]
    assert kept.mean() / ROWS == pytest.approx(0.5, abs=0.06)


def test_partners_on_a_sorted_grid_lie_to_both_sides(tmp_path):
    x, y = np.arange(3000.0)[:, None], (np.arange(3000) < 1000).astype("i4")
    resample("smote:k=1", save(tmp_path / "x.h5", X=x, y=y), tmp_path, "--scale", "none")
    parent, partner = (load(tmp_path / "out.h5", f"ballast/{n}") for n in ("parent", "partner"))
    assert np.mean(partner[3000:] > parent[3000:]) == pytest.approx(0.5, abs=0.1)


def test_draws_are_the_same_on_all_ranks(tmp_path):
    """One group of identical rows spans several ranks, and some of 7 ranks have no rows."""
    rng = np.random.default_rng(1)
    x = (rng.random((1200, 3)) < 0.15).astype("f8")
    data = save(tmp_path / "x.h5", X=x, y=(rng.random(1200) < 0.1).astype("i4"))
    assert_same_on_all_ranks(tmp_path, "resample", "renn,borderline:kind=2,tomek", "-i", data)


def test_a_chain_that_shrinks_the_class_it_grew_says_so(orders, tmp_path):
    words = ["-i", orders[0], "-o", tmp_path / "out.h5", "--force"]
    said = ballast("resample", "smote,enn:k=5", *words).stderr
    assert f"smote grew class 1 from {RARE} rows to {ROWS - RARE}, but the later steps" in said
    assert "grew" not in ballast("resample", "smote,tomek", *words).stderr
