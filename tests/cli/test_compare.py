"""ballast compare: no leaks, honest errors, and advice that runs."""

import numpy as np
import pytest
from scipy import stats
from support import ballast, refused, run, save, summary

QUICK = ("--learner", "logistic")


def blobs(counts, gap=2.0, columns=3, seed=0):
    """Class c > 0 is moved by gap along column c - 1."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    return {"X": rng.normal(size=(len(y), columns)) + gap * np.eye(columns + 1)[y, 1:], "y": y}


def compare(folder, data, *flags):
    return summary("compare", "-i", save(folder / "data.h5", **data), *flags)


def by_name(result):
    return {entry["remedy"]: entry for entry in result["ranking"]}


@pytest.mark.parametrize("metric", ["balanced_accuracy", "average_precision", "f1"])
def test_pure_noise_ranks_nothing_above_chance(tmp_path, metric):
    """With this many columns, a copy of a test row among the training rows would be recognised."""
    data = blobs([360, 40], gap=0, columns=40, seed=len(metric))
    result = compare(tmp_path, data, *QUICK, "--metric", metric, "--repeats", 1)
    assert len(result["ranking"]) + len(result["left_out"]) == 12
    assert len(result["ranking"]) >= 11
    assert not any(entry["above_chance"] for entry in result["ranking"])
    assert all(entry["roc_auc"] < 0.7 for entry in result["ranking"])  # a leak gives 0.8
    assert result["recommended"] is None
    assert result["next"] is None


def test_resampling_before_the_split_does_leak(tmp_path):
    source = save(tmp_path / "noise.h5", **blobs([360, 40], gap=0, columns=40))
    ballast("resample", "smote", "-i", source, "-o", tmp_path / "leaky.h5")
    result = summary("compare", "-i", tmp_path / "leaky.h5", *QUICK, "--remedies", "none")
    assert result["ranking"][0]["above_chance"]


def test_fold_by_keeps_twins_together(tmp_path):
    data = blobs([100, 30], gap=0, columns=40) | {"twin": np.arange(130)}
    data = {name: np.repeat(values, 5, axis=0) for name, values in data.items()}
    flags = (*QUICK, "--remedies", "none", "--metric", "roc_auc")
    assert compare(tmp_path, data, *flags)["units"] == [100, 30]
    rng = np.random.default_rng(1)
    data["X"] += 0.01 * rng.normal(size=data["X"].shape)
    order = rng.permutation(650)
    data = {name: values[order] for name, values in data.items()}
    unnamed = compare(tmp_path, data, *flags)
    assert unnamed["ranking"][0]["mean"] > 0.75 and "--fold-by" in unnamed["warnings"][0]
    assert compare(tmp_path, data, *flags, "--fold-by", "/twin")["recommended"] is None


def test_scores_match_the_bayes_rule_and_errors_their_formula(tmp_path):
    remedies = "smote+tomek,none,class-weight,threshold"
    result = compare(tmp_path, blobs([9500, 500]), *QUICK, "--remedies", remedies)
    entries, best = by_name(result), result["ranking"][0]
    cut = 1 + np.log(19) / 2
    assert entries["none"]["mean"] == pytest.approx(
        (stats.norm.cdf(cut) + stats.norm.sf(cut - 2)) / 2, abs=0.03
    )
    assert entries["threshold"]["mean"] == pytest.approx(stats.norm.cdf(1), abs=0.025)
    assert result["critical_t"] == pytest.approx(stats.t.isf(0.05 / 4, 9))
    for entry in result["ranking"]:
        gaps = np.subtract(best["scores"], entry["scores"])
        assert entry["mean"] == pytest.approx(np.mean(entry["scores"]))
        assert entry["se"] == pytest.approx(np.std(entry["scores"], ddof=1) * np.sqrt(0.35))
        assert entry["behind_se"] == pytest.approx(gaps.std(ddof=1) * np.sqrt(0.35))
        assert entry["tied_with_best"] == (entry["remedy"] != "none")
    assert result["recommended"] == "threshold"
    assert result["steps"]["predict"] == ["cost=1=19"]


def test_a_tuned_threshold_wins_f1_and_losses_are_taken_at_the_true_shares(tmp_path):
    data = blobs([4850, 150], gap=1.5)
    flags = (*QUICK, "--remedies", "none,threshold,class-weight,over,isolation", "--metric")
    assert compare(tmp_path, data, *flags, "f1")["ranking"][0]["remedy"] == "threshold"
    losses = compare(tmp_path, data, *flags, "log_loss")
    means = [entry["mean"] for entry in losses["ranking"]]
    assert means == sorted(means)
    assert means[-1] < 1.05 * means[0]
    assert losses["chance"] == pytest.approx(stats.entropy([97, 3]))
    assert [entry["remedy"] for entry in losses["left_out"]] == ["isolation"]


def test_sharing_a_fit_changes_no_score_and_larger_steps_cost_little(tmp_path):
    data, flags = blobs([1200, 300]), ("--repeats", 1, "--folds", 3, "--remedies")
    shared = by_name(compare(tmp_path, data, *flags, "none,threshold"))
    alone = by_name(compare(tmp_path, data, *flags, "threshold"))["threshold"]
    slow = by_name(compare(tmp_path, data, *flags, "threshold", "--rate", 0.1))["threshold"]
    assert shared["threshold"]["scores"] == alone["scores"] != shared["none"]["scores"]
    assert slow["scores"] != alone["scores"]
    assert alone["roc_auc"] > slow["roc_auc"] - 0.01


def test_a_clear_loser_is_not_repeated(tmp_path):
    data, flags = blobs([1800, 200], gap=2.5), (*QUICK, "--remedies", "none,under,over,isolation")
    once, twice = (by_name(compare(tmp_path, data, *flags, "--repeats", n)) for n in (1, 2))
    assert [len(twice[name]["scores"]) for name in ("none", "under", "over")] == [10] * 3
    loser = twice["isolation"]
    assert loser["scores"] == once["isolation"]["scores"]
    assert loser["roc_auc"] == once["isolation"]["roc_auc"]
    assert loser["above_chance"]
    assert not loser["tied_with_best"]
    error = np.std(loser["scores"], ddof=1) * np.sqrt(1 / 5 + 1 / 4)
    assert loser["interval"] == pytest.approx(stats.t.interval(0.95, 4, loser["mean"], error))


def test_weights_count_in_fitting_and_in_scoring(tmp_path):
    data = blobs([900, 300], gap=8)
    data["w"] = (np.arange(1200) < 400).astype(float)
    data["y"][400:] = 1 - data["y"][400:]
    result = compare(tmp_path, data, *QUICK, "--remedies", "none,under", "--weight", "/w")
    assert all(entry["mean"] > 0.98 for entry in result["ranking"])


def test_outlier_models_find_a_rare_first_class(tmp_path):
    data = blobs([950, 50], gap=6)
    data["y"] = np.where(data["y"], b"fraud", b"plain sale")
    result = compare(tmp_path, data, "--remedies", "isolation,one-class:centres=32", "--repeats", 1)
    assert all(entry["mean"] > 0.8 and entry["roc_auc"] > 0.9 for entry in result["ranking"])
    assert "--class 'plain sale'" in result["next"]


def test_what_cannot_run_is_left_out(tmp_path):
    data = blobs([300, 100, 4], gap=4)
    flags = ("--remedies", "none,smote,one-class,under:strategy=0=50,1=50")
    result = compare(tmp_path, data, *QUICK, *flags)
    reasons = {entry["remedy"]: entry["reason"] for entry in result["left_out"]}
    assert set(by_name(result)) == {"none", "under:strategy=0=50,1=50"}
    assert "class 2" in reasons["smote"]
    assert "two classes" in reasons["one-class"]
    data["X"][17, 1] = np.nan
    result = compare(tmp_path, data, "--remedies", "under,tomek", "--folds", 2, "--repeats", 1)
    assert "row 17" in result["left_out"][0]["reason"]


def test_advice_tells_few_rows_from_a_small_share(tmp_path):
    flags = (*QUICK, "--remedies", "none,threshold", "--repeats", 1)
    few = compare(tmp_path, blobs([300, 3]), *flags)
    many = compare(tmp_path, blobs([100_000, 1000]), *flags)
    assert "(1 to 100): too few examples" in few["advice"]
    assert few["folds"] == 3
    assert "(1 to 100): enough examples" in many["advice"]
    lone = save(tmp_path / "lone.h5", **blobs([100, 1]))
    assert "isolation --class 0" in refused("compare", "-i", lone, expect=3)


@pytest.mark.parametrize("remedy", ["threshold", "smote:k=3+tomek", "easy:members=2", "isolation"])
def test_the_advised_command_runs(tmp_path, remedy):
    data = blobs([400, 60], gap=5)
    data["X"][3, 0] = np.nan
    save(tmp_path / "it's $HOME.h5", **{"my x": data["X"], "a,b": data["y"]})
    save(tmp_path / "side file.h5", w=np.linspace(1, 2, 460))
    reading = ("-i", "it's $HOME.h5", "--features", "/my x", "--label", r"/a\,b")
    flags = ("--weight", "side file.h5:/w", "--missing", "impute", "--remedies", remedy)
    found = summary("compare", *reading, *flags, *QUICK, cwd=tmp_path)
    assert found["advice"].endswith(found["next"])
    run("sh", "-ec", found["next"], cwd=tmp_path)
    deciding = [f"--{option}" for option in found["steps"]["predict"]]
    figures = summary("evaluate", "-m", "model.h5", *reading, *deciding, cwd=tmp_path)
    assert figures["balanced_accuracy"] == pytest.approx(found["ranking"][0]["mean"], abs=0.05)


def test_the_command_is_printed_but_not_stored_since_it_follows_the_typing(tmp_path):
    parts = [save(tmp_path / name, **blobs([200, 30], gap=5)) for name in ("a.h5", "b.h5")]
    job = ("compare", *QUICK, "--remedies", "none")
    done = ballast(*job, "-i", *parts, "-o", tmp_path / "one.h5")
    ballast(*job, "-i", parts[0], "-i", parts[1], "-o", tmp_path / "two.h5")
    assert done.stdout.rstrip().endswith("-o model.h5")
    assert (tmp_path / "one.h5").read_bytes() == (tmp_path / "two.h5").read_bytes()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--remedies", "none,smoet"), "smote"),
        (("--remedies", "none,none"), "twice"),
        (("--remedies", "easy+smote"), "samplers only"),
        (("--remedies", "none:k=3"), "no setting"),
        (("--metric", "recall"), "extreme threshold"),
        (("--fold-by", "/same"), "one fold"),
    ],
)
def test_bad_flags(tmp_path, flags, words):
    source = save(tmp_path / "data.h5", **blobs([50, 20]), same=np.zeros(70, int))
    assert words in refused("compare", "-i", source, *flags)
