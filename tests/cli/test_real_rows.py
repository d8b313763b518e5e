"""Verdicts, weights and errors on rows that repeat, come in groups or in order, or are weighted."""

import h5py
import numpy as np
import pytest
import workloads
from pytest import approx
from real_rows import series
from scipy.stats import norm
from support import ballast, load, real_data, refused, save, summary

LOGISTIC = ("--method", "logistic")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def pair(source, target):
    return "-i", save("s.h5", **source), "--target", save("t.h5", **target)


def weigh(*flags, kind="covariate"):
    found = summary("weigh", kind, *flags, "-o", "w.h5", "--force")
    return load("w.h5", "weight"), found


def assert_no_shift(sides):
    weight, found = weigh(*sides)
    assert found["verdict"] == "no_shift" and np.ptp(weight) == 0
    assert summary("diagnose", *sides)["findings"] == []
    return found


def scores(*flags):
    """Of a model on test.h5: as trained, and at the original class shares."""
    ballast("train", *flags, "-o", "m.h5", "--force")
    job = ("evaluate", "-m", "m.h5", "-i", "test.h5")
    return summary(*job), summary(*job, "--class-shares", "original")


@pytest.mark.parametrize("groups", [10, 100])
def test_groups_that_no_side_shares_do_not_erase_a_shift(rng, groups):
    x, target = rng.normal(size=(2, 20_000, 4))
    target[:, 0] += 0.3
    year = np.arange(20_000) * groups // 20_000
    sides = pair({"X": x, "year": year}, {"X": target, "year": year + groups})
    for seed in range(3):
        weight, found = weigh(*sides, *LOGISTIC, "--fold-by", "/year", "--seed", seed)
        assert np.average(x[:, 0], weights=weight) == approx(target[:, 0].mean(), abs=0.02)
        assert found["verdict"] == "corrected"


@pytest.mark.parametrize(("rows", "copies"), [(2000, 2), (300, 20)])
def test_copies_are_no_shift(rng, rows, copies):
    x, y = rng.normal(size=(2, rows, 4)), rng.random((2, rows)) < 0.4
    order = rng.permutation(np.arange(rows).repeat(copies))
    assert_no_shift(pair(*({"X": x[side, order], "y": y[side, order]} for side in (0, 1))))


@pytest.mark.parametrize("counted", [False, True])
@pytest.mark.parametrize("whole", [False, True])
def test_a_copied_measurement_beside_flags_is_no_common_value(rng, whole, counted):
    def side():
        income = rng.lognormal(12, 1, 400)
        x = np.c_[income.round() if whole else income, rng.random((400, 2)) < 0.5]
        rows = {"X": x, "y": rng.random(400) < 0.5, "n": rng.integers(10, 40, 400)}
        order = rng.permutation(np.repeat(np.arange(400), 10))
        return rows if counted else {name: values[order] for name, values in rows.items()}

    sides, weights = pair(side(), side()), ["--weight", "/n"] * counted
    flags = [*weights, *["--target-weight", "/n"] * counted, "--method", "boost"]
    assert weigh(*sides, *flags)[1]["verdict"] == "no_shift"
    found = summary("compare", *sides[:2], *weights, "--remedies", "none", "--metric", "roc_auc")
    assert found["ranking"][0]["mean"] < 0.62


def test_the_levels_of_a_lone_column_are_common_values(rng):
    level = rng.integers(0, 30, 3000)
    rows = save("rows.h5", X=level, y=rng.permutation(30)[level] < 15)
    assert summary("compare", "-i", rows, "--remedies", "none")["ranking"][0]["mean"] > 0.99


@pytest.mark.parametrize("phi", [0.9, 0.99, 0.998])
def test_two_stretches_of_one_series_are_no_shift(rng, phi):
    found = assert_no_shift(pair(*({"X": series(rng, 20_000, 8, phi)} for _ in range(2))))
    independent_rows = 20_000 * (1 - phi) / (1 + phi)
    assert 3 / independent_rows < found["kl_se"] < 30 / independent_rows


def test_sorted_files_give_what_shuffled_ones_do(rng):
    x, y, target, target_y, _ = workloads.prior(rng, 6000, 4)
    found = []
    for key, target_key in [(None, None), (y, target_y), (x[:, 1], target[:, 1])]:
        order, other = (np.arange(6000) if k is None else np.argsort(k) for k in (key, target_key))
        sides = pair({"X": x[order], "y": y[order]}, {"X": target[other]})
        covariate, label = weigh(*sides, *LOGISTIC)[1], weigh(*sides, kind="label")[1]
        found.append([covariate["kl"], covariate["kl_se"], np.mean(label["target_prior_se"])])
    np.testing.assert_allclose(found[1:], [found[0]] * 2, rtol=0.15)


@pytest.mark.parametrize(
    ("method", "learner"), [("over", "auto"), ("over", "boost"), ("smote", "auto")]
)
def test_training_after_resampling_does_as_well_as_class_weights(rng, method, learner):
    for name, rows in [("rows.h5", 5000), ("test.h5", 30_000)]:
        x = rng.normal(size=(rows, 8))
        save(name, X=x, y=x[:, 0] + rng.normal(size=rows) > 2.2)
    ballast("resample", method, "-i", "rows.h5", "-o", "even.h5", "--shuffle")
    balanced, original = scores("-i", "even.h5", "--learner", learner)
    assert balanced["balanced_accuracy"] == approx(0.81, abs=0.025)
    assert original["log_loss"] == approx(0.16, abs=0.02)


def test_rows_drawn_by_their_weights_are_like_the_target():
    workloads.write("mean", ".", 5000, 4, 0)
    source, target = ("-i", "mean_source.h5"), ("--target", "mean_target.h5")
    weigh(*source, *target, *LOGISTIC)
    ballast("resample", "weighted", *source, "--weight", "w.h5:/weight", "-o", "drawn.h5")
    assert summary("diagnose", "-i", "drawn.h5", *target)["findings"] == []


def visits(rng, people, each=20):
    centre = rng.normal(size=(people, 8))
    y = centre[:, 0] + 2 * rng.normal(size=people) > 2.6
    person = rng.permutation(np.arange(people).repeat(each))
    return {
        "X": centre[person] + 0.1 * rng.normal(size=(len(person), 8)),
        "y": y[person],
        "id": person,
    }


def test_training_by_groups_beats_a_constant_on_new_people(rng):
    save("rows.h5", **visits(rng, 800))
    y = load(save("test.h5", **visits(rng, 20_000, each=1)), "y")
    constant = -y.mean() * np.log(y.mean()) - (1 - y.mean()) * np.log1p(-y.mean())
    for learner in ("auto", "boost"):
        loss = scores("-i", "rows.h5", "--fold-by", "/id", "--learner", learner)[0]["log_loss"]
        assert loss < constant - 0.01, learner


def test_clumps_are_pointed_out_and_a_group_column_is_no_feature(rng):
    rows = visits(rng, 400)
    rows["X"][:, 0] += rows["y"]
    job = ("compare", "-i", "rows.h5", "--remedies", "none", "--learner", "logistic")
    with h5py.File(save("rows.h5", X=np.c_[rows["id"], rows["X"]], y=rows["y"]), "a") as file:
        file["X"].attrs["feature_names"] = ["id", *"abcdefgh"]
    assert "--fold-by" in summary(*job, "--exclude", "id")["warnings"][0]
    found = summary(*job, "--fold-by", "/X:id", "--metric", "roc_auc")
    people = len(np.unique(rows["id"][rows["y"]]))
    assert found["warnings"] == [] and found["units"] == [400 - people, people]
    assert f"in {people} independent groups: too few" in found["advice"]
    trained = summary(
        "train", "-i", "rows.h5", "--fold-by", "/X:id", "--exclude", "0,8", "-o", "m.h5"
    )
    assert trained["warnings"] == [] and "train -i rows.h5 --fold-by /X:id" in found["next"]
    with h5py.File("m.h5") as file:
        described = file["model/description"][()].decode()
    assert [name for name in ("id", "a", "g", "h") if f'"{name}"' in described] == ["a", "g"]


def test_a_score_worse_than_chance_is_called_that(rng):
    """The rule flips in every period, so the past always points the wrong way."""
    x, time = rng.normal(size=(3000, 1)), np.arange(3000)
    y = x[:, 0] * (-1) ** (time // 500) * (1 + time // 500) ** 2 > 20 * rng.normal(size=3000)
    save("rows.h5", X=x, y=y, t=time)
    job = ("compare", "-i", "rows.h5", "--remedies", "none", "--learner", "logistic")
    assert "worse than chance" in ballast(*job, "--time", "/t", "--metric", "roc_auc").stdout


def test_time_holds_out_the_future(rng):
    """Column 1 tells the class until the last quarter, and then tells the opposite."""
    time = rng.permutation(8000) - 4000.5
    y = rng.random(8000) < 0.5
    x = rng.normal(size=(8000, 2)) + np.c_[y, (2 * y - 1) * np.where(time < 2000, 1, -1)]
    save("rows.h5", X=x, y=y, t=time)
    save("test.h5", X=x[time > 2000], y=y[time > 2000])
    plain, timed = (
        scores("-i", "rows.h5", "--learner", "boost", *flags)[0] for flags in [(), ("--time", "/t")]
    )
    assert plain["log_loss"] > 0.78 and timed["log_loss"] < 0.71
    assert scores("-i", "rows.h5", "--time", "/t")[0]["log_loss"] < 0.71
    assert "--repeats" in refused("compare", "-i", "rows.h5", "--time", "/t", "--repeats", 2)


@pytest.mark.parametrize("shares", [(0.16, 0), (0.15, 0.03), (0, 0.48)])
def test_a_class_that_fades_or_arrives_keeps_its_share(rng, shares):
    y = rng.random(4000) < np.repeat(shares, [3000, 1000])
    save("rows.h5", X=rng.normal(size=(4000, 3)), y=y, t=np.arange(4000))
    ballast("train", "-i", "rows.h5", "--time", "/t", "-o", "m.h5")
    ballast("predict", "-m", "m.h5", "-i", "rows.h5", "-o", "p.h5")
    assert load("p.h5", "probability")[:, 1].mean() == approx(y.mean(), rel=0.25)


def test_the_electricity_market_is_judged_on_its_future():
    halves = [real_data(f"more/elec_{side}.h5") for side in ("source", "target")]
    save("time.h5", t=np.arange(45_312))
    flags = ("--remedies", "none", "--metric", "roc_auc", "--time", "time.h5:/t")
    assert summary("compare", "-i", *halves, *flags)["ranking"][0]["mean"] == approx(
        0.775, abs=0.03
    )


def test_one_sentinel_decides_nothing(rng):
    x, target = rng.normal(size=(2, 10_000, 5))
    target[:, 0] -= 1.5
    x[77, 0] = -999
    weight, found = weigh(*pair({"X": x}, {"X": target}), "--clip", "none")
    assert found["kl"] == approx(1.125, abs=0.08) and found["mean_ratio"] == approx(1, abs=0.1)
    assert found["features"][0]["smd"] == approx(1.5, abs=0.05)
    assert weight[77] < 1.2 and found["ess"] > 300


def test_a_poor_model_gives_no_negative_divergence():
    sides = ("-i", real_data("california_source.h5"), "--target", real_data("california_target.h5"))
    assert 0.5 < weigh(*sides, *LOGISTIC)[1]["kl"] < 1.2


@pytest.mark.parametrize("learner", ["boost", "mlp", "logistic"])
def test_one_heavy_row_does_not_stop_a_learner(rng, learner):
    x = rng.normal(size=(1000, 4))
    for row in range(2):
        save("test.h5", X=x, y=x[:, 0] > 0, w=np.where(np.arange(1000) == row, 1e4, 1))
        assert scores("-i", "test.h5", "--weight", "/w", "--learner", learner)[0]["roc_auc"] > 0.99


def test_counts_mean_repeated_rows(rng):
    def rows(share):
        x = rng.random((6000, 3)) < share
        return np.c_[x, rng.random(6000) < 0.2 + 0.5 * (x[:, 0] ^ x[:, 1])].astype("f4")

    whole = [rows(0.5), rows([0.7, 0.5, 0.3])]
    (source, place, counts), (target, _, target_counts) = (
        np.unique(side, axis=0, return_inverse=True, return_counts=True) for side in whole
    )
    repeated, expected = weigh(*pair(*({"X": side[:, :3]} for side in whole)))
    sides = pair(
        {"X": source[:, :3], "y": source[:, 3], "n": counts},
        {"X": target[:, :3], "y": target[:, 3], "n": target_counts},
    ) + ("--weight", "/n", "--target-weight", "/n")
    weight, found = weigh(*sides)
    np.testing.assert_allclose(weight, np.bincount(place, repeated), rtol=0.05)
    assert [found["kl"], found["kl_se"]] == approx([expected["kl"], expected["kl_se"]], rel=0.1)
    assert "covariate" in summary("diagnose", *sides)["findings"]
    save("test.h5", X=whole[0][:, :3], y=whole[0][:, 3])
    assert scores(*sides[:2], "--weight", "/n", "--learner", "boost")[0]["log_loss"] < 0.57
    many = save("many.h5", X=source[:, :3], y=source[:, 3], n=counts * 100)
    flags = ("--weight", "/n", "--remedies", "none", "--learner", "logistic")
    assert summary("compare", "-i", many, *flags)["counts"][1] == 100 * whole[0][:, 3].sum()


def with_sweights(rng, signal, background, move=0):
    """The signal's mass is normal, and the background's flat."""
    mass = np.r_[rng.normal(size=signal), rng.uniform(-5, 5, background)]
    density = np.c_[norm.pdf(mass), np.full(len(mass), 0.1)]
    density /= density @ [[signal], [background]]
    x = rng.normal(size=(len(mass), 3)) + np.repeat(
        [[0, move, 0], [3, 0, 0]], [signal, background], axis=0
    )
    return {"X": x, "w": density @ np.linalg.inv(density.T @ density)[0]}


@pytest.mark.parametrize(
    ("signal", "background", "move"),
    [(10_000, 60_000, 0), (2000, 100_000, 0), (10_000, 60_000, 0.5)],
)
def test_subtracted_background_is_neither_shift_nor_lack_of_support(rng, signal, background, move):
    x = rng.normal(size=(10_000, 3))
    sides = pair({"X": x}, with_sweights(rng, signal, background, move))
    weight, found = weigh(*sides, "--target-weight", "/w", "--method", "squares")
    assert (found["verdict"], found["out_of_support"]) == ("corrected" if move else "no_shift", 0)
    assert np.average(x, axis=0, weights=weight) == approx([0, move, 0], abs=0.15 if move else 0.03)


def test_weights_that_worsen_the_match_are_not_written(rng):
    """Tilting the source towards a far part of the target spoils the match of all the rest."""
    x, target = rng.normal(size=(2, 15_000, 2))
    target[:2200] += 4
    sides = pair({"X": x}, {"X": target})
    assert "worse than it was" in refused(
        "weigh", "covariate", *sides, *LOGISTIC, "-o", "w.h5", expect=3
    )
    assert weigh(*sides, *LOGISTIC, "--allow-poor-overlap")[1]["verdict"] == "poor_overlap"
    assert weigh(*sides, "--method", "boost")[1]["verdict"] == "partly_corrected"


@pytest.mark.parametrize(("columns", "move"), [(30, 0.7), (4, 1.5)])
def test_errors_count_the_fit_and_the_clip(rng, columns, move):
    covered = []
    for _ in range(15):
        x, target = rng.normal(size=(2, 1000, columns))
        target[:, 0] += move
        sides = pair({"X": x, "q": x[:, 0]}, {"X": target})
        found = summary("diagnose", *sides, "--expect", "/q", "--learner", "logistic")
        errors = [found["expectation"] - move, found["kl"] - move**2 / 2]
        covered.append(np.abs(errors) < 1.96 * np.array([found["expectation_se"], found["kl_se"]]))
        assert found["expectation_se"] < 0.1
    assert np.sum(covered, axis=0).min() >= 12


def labelled(rng, y):
    return {"X": rng.normal(size=(len(y), 3)) + 2.5 * np.eye(3)[y], "y": y}


def test_the_sources_shares_are_a_sample_too(rng):
    shifted = 0
    for _ in range(30):
        source, target = (labelled(rng, rng.integers(3, size=rows)) for rows in (2000, 6000))
        sides = pair(source | {"w": rng.lognormal(size=2000)}, target)
        shifted += weigh(*sides, "--weight", "/w", kind="label")[1]["shifted"]
    assert shifted <= 2


def test_no_class_is_erased_on_no_evidence(rng):
    for _ in range(10):
        source = labelled(rng, np.r_[[2] * 5, rng.integers(2, size=1995)])
        target = labelled(rng, rng.choice(3, 2000, p=[0.49875, 0.49875, 0.0025]))
        found = weigh(*pair(source, target), kind="label")[1]
        assert found["shifted"] or found["class_weight"][2] == approx(1, abs=0.3)


def test_classes_that_moved_get_no_interval(rng):
    source, target = (labelled(rng, rng.integers(2, size=3000)) for _ in range(2))
    target["X"][:, 2] += 0.7
    found = weigh(*pair(source, target), kind="label")[1]
    assert (found["classes_alike"], found["target_prior_interval"], found["target_prior_se"]) == (
        False,
        None,
        None,
    )


def test_a_narrow_target_lies_inside_the_source_and_the_verdict_follows_the_weights(rng):
    sides = pair({"X": rng.normal(size=(20_000, 2))}, {"X": 0.08 * rng.normal(size=(3000, 2))})
    assert weigh(*sides, "--method", "squares", "--clip", "none")[1]["verdict"] == "corrected"
    for method in ("squares", "logistic", "knn"):
        found = weigh(*sides, "--method", method)[1]
        assert found["verdict"] == "partly_corrected" and found["auc_after"] > 0.6, method
    assert summary("diagnose", *sides, "--learner", "squares")["findings"] == ["covariate"]


@pytest.mark.parametrize("remedy", ["weights", "over"])
def test_probabilities_add_up_to_the_rare_rows(rng, remedy):
    x, y = (load(real_data("mammography.h5"), name) for name in "Xy")
    fold, total = rng.permutation(len(y)) % 3, 0
    for k in range(3):
        flags = [
            "-i",
            save("rows.h5", X=x[fold != k], y=y[fold != k]),
            "--class-weight",
            "balanced",
        ]
        if remedy == "over":
            ballast("resample", "over", *flags[:2], "-o", "even.h5", "--force")
            flags = ["-i", "even.h5"]
        ballast("train", *flags, "--learner", "boost", "-o", "m.h5", "--force")
        held_out = ("-m", "m.h5", "-i", save("test.h5", X=x[fold == k]))
        ballast("predict", *held_out, "--class-shares", "original", "-o", "p.h5", "--force")
        total += load("p.h5", "probability")[:, 1].sum()
    assert total == approx(260, rel=0.15)


def test_an_erratic_remedy_that_is_always_far_behind_is_told_apart(rng):
    x, y = (load(real_data("covertype_2v4.h5"), name) for name in "Xy")
    rows = rng.choice(len(y), 40_000, replace=False)
    remedies = "none,under,isolation"
    job = ("compare", "-i", save("rows.h5", X=x[rows], y=y[rows]), "--remedies", remedies)
    ranking = summary(*job, "--metric", "average_precision")["ranking"]
    assert ranking[0]["mean"] > 0.98
    assert not any(entry["tied_with_best"] for entry in ranking if entry["mean"] < 0.9)
