"""`resample match`, judged from its output by SciPy and by counting."""

import re
import sys

import numpy as np
import pytest
from launch import ROOT
from scipy.stats import ks_2samp
from support import ballast, contents, load, refused, run, save, summary


def falling(rows, seed=0):
    """Class 2 is the smallest and the hardest, and only in it are the two columns related."""
    rng = np.random.default_rng(seed)
    y = rng.choice(3, rows, p=[0.55, 0.25, 0.2])
    x = rng.exponential(1 + 0.25 * y[:, None], size=(rows, 2))
    x[:, 1] += 0.3 * x[:, 0] * (y == 2)
    return x, y


def match(folder, x, y, *flags, methods="match"):
    source, out = save(folder / "in.h5", X=x, y=y), folder / "out.h5"
    said = summary("resample", methods, "-i", source, "-o", out, "--force", *flags)
    parent = load(out, "ballast/parent")
    np.testing.assert_array_equal(load(out, "X"), x[parent])
    return said, x[parent], y[parent], parent


def test_the_joint_spectrum_and_its_tails_are_met(tmp_path):
    x, y = falling(200_000)
    said, out, label, parent = match(tmp_path, x, y, "--rows", 20_000)
    assert np.bincount(label).tolist() == [20_000] * 3
    reference, figures = x[y == 2], said["match"]
    assert said["warnings"] == []
    for c in range(3):
        for j, direction in enumerate([(1, 0), (0, 1), (1, -1)]):
            ours, theirs = out[label == c] @ direction, reference @ direction
            ks = ks_2samp(ours, theirs, method="asymp").statistic
            assert ks < 0.01
            if j < 2:
                assert figures["ks_after"][c][j] == pytest.approx(ks, abs=0.002)
                assert np.mean(ours > np.quantile(theirs, 0.99)) == pytest.approx(0.01, rel=0.15)
        copies = np.unique(parent[label == c], return_counts=True)[1]
        assert figures["repeats"][c] == (copies - 1).sum()
        assert figures["most_copies"][c] == copies.max()
        edges = [np.quantile(column, np.linspace(0, 1, 31)) for column in reference.T]
        wanted = np.histogramdd(reference, edges)[0] * 20_000 / len(reference)
        short = np.maximum(wanted - np.histogramdd(x[y == c], edges)[0], 0).sum()
        assert figures["repeats"][c] <= 1.2 * short


def test_the_default_count_bounds_the_repeats(tmp_path):
    x, y = falling(20_000)
    smallest = (y == 2).sum()
    said = match(tmp_path, x, y)[0]["match"]
    assert smallest / 4 < said["rows"] < smallest
    assert 0.05 < max(said["repeats"]) / said["rows"] <= 0.1
    alike = np.random.default_rng(1).normal(size=x.shape)
    assert match(tmp_path, alike, y)[0]["counts_after"] == [smallest] * 3


def test_categories_and_spikes_are_met_and_foreign_rows_dropped(tmp_path):
    x, y = falling(20_000)
    rng = np.random.default_rng(1)
    x[rng.random(len(y)) < 0.1 + 0.2 * y, 0] = 0
    x[:, 1] = rng.binomial(3, 0.3 + 0.1 * y) * 7 - 7
    x[np.flatnonzero(y == 0)[:1000]] = np.repeat([[1, 3], [-1, 0]], 500, axis=0)
    _, out, label, _ = match(tmp_path, x, y, "--categorical", 1, "--rows", 2000)
    assert out[:, 0].min() == 0
    for c in range(3):
        assert np.mean(out[label == c, 0] == 0) == pytest.approx(np.mean(x[y == 2, 0] == 0), 0.02)
        for code in (-7, 0, 3, 7, 14):
            assert (
                abs(np.sum(out[label == c, 1] == code) - 2000 * np.mean(x[y == 2, 1] == code)) < 2
            )


def test_a_class_that_lacks_part_of_the_range_is_named(tmp_path):
    x, y = falling(20_000)
    lacking = np.mean(x[y == 2, 0] > 3)
    x[y == 1, 0] %= 3
    said = match(tmp_path, x, y, "--on", 0)[0]
    assert said["match"]["uncovered"][1] == pytest.approx(lacking, abs=0.01)
    assert ["class 1 has no rows where" in text for text in said["warnings"]] == [True]
    for factor in (0.1, -1):
        x[y == 1, 0] *= factor
        source = save(tmp_path / "in.h5", X=x, y=y)
        words = ("resample", "match", "-i", source, "-o", tmp_path / "none.h5")
        assert "class 1 has no rows where" in refused(*words, expect=3)


def test_only_the_named_columns_need_values(tmp_path):
    x, y = falling(3000)
    x[::10, 0] = np.nan
    assert np.isnan(match(tmp_path, x, y, "--on", 1)[1]).any()
    assert not np.isnan(match(tmp_path, x, y, "--on", 0, "--missing", "drop")[1]).any()
    assert np.isnan(match(tmp_path, x, y, "--on", "0-1", "--missing", "impute")[1]).any()
    words = ("resample", "match", "-i", tmp_path / "in.h5", "-o", tmp_path / "none.h5")
    assert "--missing" in refused(*words)
    assert "no feature 'pt'" in refused(*words, "--on", "pt")
    assert "--reference" in refused(*words, "--on", 1, "--reference", 5)
    assert "--strategy" in refused(*words, "--strategy", "all")


def test_a_chain_matches_the_same_columns(tmp_path):
    x, y = falling(3000)
    alone = match(tmp_path, x, y, "--on", 1)[0]["match"]
    assert match(tmp_path, x, y, methods="match:on=1,tomek")[0]["match"] == alone


def test_the_guide_runs_and_streaming_changes_nothing(tmp_path):
    page = (ROOT / "docs" / "guides" / "matching.md").read_text()
    for language, shell in (("python", sys.executable), ("sh", "sh")):
        code = "".join(re.findall(rf"(?ms)^```{language}\n(.*?)^```", page))
        run(shell, "-ec" if shell == "sh" else "-c", code, cwd=tmp_path)
    jets, matched = tmp_path / "jets.h5", tmp_path / "matched.h5"
    parent = load(matched, "ballast/parent")
    np.testing.assert_array_equal(load(matched, "tracks"), load(jets, "tracks")[parent])
    assert "Column eta, after" in (tmp_path / "matched.html").read_text()
    words = "resample match --on pt,eta --reference bottom -i jets.h5 --features /jets"
    more = "--label /jets:flavour -o again.h5 --memory 64M"
    ballast(*words.split(), *more.split(), ranks=3, cwd=tmp_path)
    assert contents(tmp_path / "again.h5") == contents(matched)
    ballast("verify", "--rerun", "matched.h5", cwd=tmp_path)
