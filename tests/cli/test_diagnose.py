"""diagnose, on shifts of known kind and size. scripts/bench.py diagnosis tries 40 seeds of each."""

import shlex

import numpy as np
import pytest
from support import assert_same_on_all_ranks, ballast, real_data, refused, save, summary

# isort: split
from benchmarks.diagnosis import CASES, write_case

QUICK = ("--learner", "logistic")


def status(found, name):
    return next(entry["status"] for entry in found["evidence"] if entry["finding"] == name)


def pair(folder, source, target):
    return "-i", save(folder / "s.h5", **source), "--target", save(folder / "t.h5", **target)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[0]}-{case[1]}")
def test_each_kind_alone_is_found_and_its_command_runs(tmp_path, case):
    """Hits must lead by 2 before misses lead by 3. At 19 hits in 20, that fails once in 7,000."""
    lead = 0
    for seed in range(20):
        flags, right = write_case(tmp_path, *case, seed)
        found = summary("diagnose", *flags)
        lead += 1 if set(found["findings"]) == right else -1
        if lead in (2, -3):
            break
    assert lead == 2
    if not case[1]:
        assert status(found, "concept") == "unknown"
    assert bool(found["next"]) == bool(right) or right == {"no_overlap"}
    for line in found["next"]:
        ballast(*shlex.split(line)[1:], "--dry-run", cwd=tmp_path)


def test_divergence_and_expectation_match_closed_forms(tmp_path):
    rng = np.random.default_rng(0)
    x, target = rng.normal(size=(2, 20_000, 3))
    target[:, 1] += 0.8
    files = pair(tmp_path, {"X": x, "square": x[:, 1] ** 2}, {"X": target})
    found = summary("diagnose", *files, *QUICK, "--expect", "/square")
    assert found["kl"] == pytest.approx(0.32, abs=0.03)
    assert found["expectation"] == pytest.approx(1.64, abs=3 * found["expectation_se"])
    assert 0.01 < found["expectation_se"] < 0.06
    assert [(f["index"], f["moved"]) for f in found["features"]][0] == (1, True)
    assert sum(f["moved"] for f in found["features"]) == 1


def test_the_split_of_a_loss_change_matches_a_closed_form(tmp_path):
    """x is 0 or 1, so every mean has two terms."""
    rng, rows = np.random.default_rng(0), 40_000
    q, p = np.array([0.8, 0.2]), np.array([0.5, 0.5])
    rule_q, rule_p = np.array([0.1, 0.6]), np.array([0.1, 0.3])

    def draw(shares, rule):
        x = rng.choice(2, rows, p=shares)
        return {"X": x[:, None].astype(float), "y": rng.random(rows) < rule[x]}

    def loss(rule):
        return -rule * np.log(rule_q) - (1 - rule) * np.log(1 - rule_q)

    found = summary("diagnose", *pair(tmp_path, draw(q, rule_q), draw(p, rule_p)), *QUICK)
    shared = p * q / (p + q) / (p * q / (p + q)).sum()
    y_given_x = shared @ (loss(rule_p) - loss(rule_q))
    change = p @ loss(rule_p) - q @ loss(rule_q)
    assert found["loss"]["y_given_x"]["value"] == pytest.approx(y_given_x, abs=0.015)
    assert found["loss"]["x"]["value"] == pytest.approx(change - y_given_x, abs=0.015)
    assert {"covariate", "concept"} <= set(found["findings"])
    assert "cannot mend concept shift" in found["advice"]


def test_a_counter_is_named_and_the_next_command_leaves_it_out(tmp_path):
    x = np.random.default_rng(0).normal(size=(4000, 3))
    x[:, 2] = np.arange(4000)
    found = summary("diagnose", *pair(tmp_path, {"X": x[:2000]}, {"X": x[2000:]}), *QUICK)
    assert found["findings"] == ["no_overlap"]
    (line,) = found["next"]
    assert summary(*shlex.split(line)[1:])["findings"] == []


def test_the_next_command_keeps_the_options_of_the_learner(tmp_path):
    x = np.random.default_rng(0).normal(size=(2, 500, 2))
    sides = pair(tmp_path, {"X": x[0]}, {"X": x[1] + 0.5})
    (line,) = summary("diagnose", *sides, "--learner", "squares", "--penalty", 3)["next"]
    assert "--method squares --penalty 3" in line


def test_the_next_command_adds_to_the_exclusion_that_counted(tmp_path):
    rows = np.rec.fromarrays(np.random.default_rng(0).normal(size=(4, 4000)), names="a,b,c,run")
    rows["run"] = np.arange(4000)
    sides = pair(tmp_path, {"X": rows[:2000]}, {"X": rows[2000:]})
    (line,) = summary("diagnose", *sides, *QUICK, "--exclude", "a", "--exclude", "b")["next"]
    assert shlex.split(line)[-2:] == ["--exclude", "b,run"]


def test_a_source_alone_shows_imbalance_and_lopsided_inputs(tmp_path):
    large = save(tmp_path / "large.h5", X=np.zeros(900), y=np.arange(900) < 40)
    small = save(tmp_path / "small.h5", X=np.zeros(100), y=np.zeros(100, bool))
    found = summary("diagnose", "-i", large, "-i", small)
    assert found["findings"] == ["imbalance", "volume"]
    assert found["kl"] is None and status(found, "covariate") == "unknown"
    assert "only 40 rows" in found["advice"]
    assert "add --target" in refused("diagnose", "-i", large, "--expect", "/X")


def test_the_same_bits_on_any_number_of_ranks(tmp_path):
    ballast("generate", "mean", "-o", tmp_path / "d", "--rows", 10_000, "--cols", 3)
    files = ("-i", tmp_path / "d" / "source", "--target", tmp_path / "d" / "target")
    assert_same_on_all_ranks(tmp_path, "diagnose", *files, *QUICK, "--expect", "/true_weight")


def test_ranks_without_rows_change_nothing(tmp_path):
    x = np.random.default_rng(0).normal(size=(500, 2))
    sides = ({"X": part, "y": part[:, 0] > 0} for part in (x[:300], x[300:] + 0.5))
    assert_same_on_all_ranks(tmp_path, "diagnose", *pair(tmp_path, *sides), rank_counts=(1, 4))


def test_red_and_white_wine_barely_overlap():
    files = ("-i", real_data("wine_source.h5"), "--target", real_data("wine_target.h5"))
    found = summary("diagnose", *files, *QUICK)
    assert "no_overlap" in found["findings"] and "barely overlap" in found["verdict"]
