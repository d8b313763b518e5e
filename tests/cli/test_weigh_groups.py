"""weigh class and weigh volume against closed forms and scikit-learn."""

import numpy as np
import pytest
from pytest import approx
from sklearn.utils.class_weight import compute_sample_weight
from support import assert_same_on_all_ranks, ballast, load, refused, save, summary

COUNTS = np.array([2000, 300, 7])
LABELS = np.random.default_rng(0).permutation(np.repeat([-1, 4, 9], COUNTS))


def weigh_class(folder, labels=LABELS, **more):
    path = save(folder / "in.h5", y=labels, **more)
    return ["weigh", "class", "-i", path, "-o", folder / "w.h5", "--force"]


def mean_one(factors):
    return np.multiply(factors, COUNTS.sum() / (COUNTS @ factors))


def test_balanced_weights_equal_scikit_learn(tmp_path):
    found = summary(*weigh_class(tmp_path))
    assert found["classes"] == [-1, 4, 9] and found["counts"] == list(COUNTS)
    assert load(tmp_path / "w.h5", "weight") == approx(compute_sample_weight("balanced", LABELS))
    assert any("very uneven" in warning for warning in found["warnings"])


@pytest.mark.parametrize(
    ("flags", "factors"),
    [
        ("--scheme effective", 0.001 / (1 - 0.999**COUNTS)),
        ("--scheme effective --beta 0", np.ones(3)),
        ("--scheme effective --beta 1", 1 / COUNTS),
        ("--cost 9=10,4.0=0", [1, 0, 10]),
        ("--cost 9=3 --scheme balanced", [1, 1, 3] / COUNTS),
        ("--class-shares -1=50,4=30,9=20", [5, 3, 2] / COUNTS),
        ("--class-shares 9=0.2", [0.8 / 2300, 0.8 / 2300, 0.2 / 7]),
    ],
)
def test_schemes_follow_their_formulas(tmp_path, flags, factors):
    found = summary(*weigh_class(tmp_path), *flags.split())
    assert found["class_weight"] == approx(mean_one(factors))


def test_known_flu_shares(tmp_path):
    command = weigh_class(tmp_path, np.repeat([b"flu", b"well"], [30, 70]))
    found = summary(*command, "--class-shares", "flu=0.05,well=0.95")
    assert found["classes"] == ["flu", "well"]
    assert found["class_weight"] == approx([0.1667, 1.3571], abs=5e-5)
    text = ballast(*command, "--class-shares", "flu=0.05").stdout
    assert "0.1667" in text and "1.3571" in text


def test_prior_weights_are_multiplied_in_and_keep_their_sum(tmp_path):
    prior = np.random.default_rng(1).uniform(-0.2, 2, len(LABELS))
    ballast(*weigh_class(tmp_path, a=prior), "--weight", "/a")
    weights = load(tmp_path / "w.h5", "weight")
    assert [weights[c == LABELS].sum() for c in (-1, 4, 9)] == approx([prior.sum() / 3] * 3)
    assert np.array_equal(np.sign(weights), np.sign(prior))


def test_features_matter_only_for_dropping_rows(tmp_path):
    command = weigh_class(tmp_path, [0, 0, 0, 1], X=[[np.nan], [1], [2], [3]])
    assert summary(*command)["class_weight"] == approx([2 / 3, 2])
    ballast(*command, "--missing", "drop")
    assert load(tmp_path / "w.h5", "weight") == approx([0, 0.75, 0.75, 1.5])


def test_a_declared_class_without_rows_gets_no_share(tmp_path):
    command = weigh_class(tmp_path, np.eye(3)[[0, 0, 0, 2]])
    assert "which is empty" in refused(*command, "--class-shares", "1=0.2")
    found = summary(*command)
    assert found["class_weight"] == approx([2 / 3, 0, 2]) and "class 1" in found["warnings"][0]


def test_bad_class_flags_are_named(tmp_path):
    for flags, words in [
        ("--cost 5=2", "class '5'"),
        ("--cost 4=-1", "0 or more"),
        ("--cost 4=high", "'high'"),
        ("--cost=-1=0,4=0,9=0", "mean weight of 0"),
        ("--class-shares 4=30", "fractions of 1"),
        ("--class-shares 4=0.3 --scheme balanced", "one of them"),
        ("--beta 0.9", "--scheme effective"),
    ]:
        assert words in refused(*weigh_class(tmp_path), *flags.split())
    assert "only one class" in refused(*weigh_class(tmp_path, [3, 3]))
    assert "class 1" in refused(*weigh_class(tmp_path, [0, 1], a=[2.0, -1]), "--weight", "/a")


@pytest.fixture
def sources(tmp_path):
    """900 rows in two files of a folder, then files of 90 and 10."""
    (tmp_path / "big").mkdir()
    for name, rows in [("big/a.h5", 500), ("big/b.h5", 400), ("mid.h5", 90), ("small.h5", 10)]:
        save(tmp_path / name, X=np.zeros((rows, 2)))
    return ["weigh", "volume", "-i", "big", "-i", "mid.h5", "-i", "small.h5"]


@pytest.mark.parametrize(
    ("flags", "shares"),
    [
        ("", [1, 1, 1]),
        ("--shares 5,0,2", [5, 0, 2]),
        ("--shares small.h5=0.1", [9 / 11, 0.9 / 11, 0.1]),
        ("--temperature 2", np.sqrt([900, 90, 10])),
        ("--temperature 1", [900, 90, 10]),
    ],
)
def test_each_input_is_a_source(tmp_path, sources, flags, shares):
    found = summary(*sources, *flags.split(), "-o", "w.h5", cwd=tmp_path)
    expected = np.divide(shares, np.sum(shares)) * 1000 / [900, 90, 10]
    assert found["groups"] == ["big", "mid.h5", "small.h5"]
    assert found["group_weight"] == approx(expected)
    assert load(tmp_path / "w.h5", "weight") == approx(np.repeat(expected, [900, 90, 10]))


def test_an_unquoted_glob_is_one_source_and_weights_go_per_shard(tmp_path, sources):
    command = [*sources[:3], "big/a.h5", "big/b.h5", *sources[4:], "--per-shard", "-o", "w"]
    ballast(*command, cwd=tmp_path, ranks=3)
    assert load(tmp_path / "w" / "b.h5", "weight") == approx([1 / 2.7] * 400)
    assert load(tmp_path / "w" / "small.h5", "weight") == approx([100 / 3] * 10)


def test_sources_from_a_column(tmp_path):
    site = np.random.default_rng(2).choice([b"north", b"south"], 12000, p=[0.9, 0.1])
    command = ["weigh", "volume", "-i", save(tmp_path / "in.h5", site=site), "--group", "/site"]
    output = assert_same_on_all_ranks(tmp_path, *command, rank_counts=(1, 2))
    assert load(output, "weight") == approx(compute_sample_weight("balanced", site))


def test_empty_and_single_sources(tmp_path, sources):
    save(tmp_path / "none.h5", X=np.zeros((0, 2)))
    command = [*sources, "-i", "none.h5", "-o", "w.h5", "--force"]
    assert "which is empty" in refused(*command, "--shares", "1,1,1,1", cwd=tmp_path)
    assert summary(*command, cwd=tmp_path)["shares_after"] == approx([1 / 3] * 3 + [0])
    found = summary(*sources[:4], "-o", "one.h5", cwd=tmp_path)
    assert found["group_weight"] == [1] and "only one source" in found["warnings"][0]


def test_bad_volume_flags_are_named(tmp_path, sources):
    for flags, words in [
        ("--shares 1,2", "3 sources"),
        ("--shares 1,-2,3", "mid.h5"),
        ("--shares equal --temperature 2", "one of them"),
        ("--temperature 0", "--temperature"),
        ("--group /site", "/site"),
    ]:
        assert words in refused(*sources, *flags.split(), "-o", "w.h5", cwd=tmp_path)


def test_classes_can_be_named_as_they_read(tmp_path):
    y = np.repeat([0, 1], [100, 300])
    for labels, name in ((y > 0, "True"), (np.where(y, b"tench, Tinca", b"carp"), "tench, Tinca")):
        rows, out = save(tmp_path / "rows.h5", X=np.zeros(400), y=labels), tmp_path / "weights.h5"
        found = summary("weigh", "class", "-i", rows, "--cost", f"{name}=4", "-o", out, "--force")
        assert found["class_weight"][1] == pytest.approx(4 * found["class_weight"][0])
