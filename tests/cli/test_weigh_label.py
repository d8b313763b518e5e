"""weigh label against worked examples, and against the same estimators in numpy and scipy."""

import h5py
import numpy as np
import pytest
import workloads
from pytest import approx
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax, softmax
from support import assert_same_on_all_ranks, ballast, load, real_data, refused, save, summary

FLU = [(27, 3), (4, 66)]


def counted(confusion, predicted):
    """Labels and predictions with these counts per true class, and the target's predictions."""
    classes = np.arange(len(predicted))
    labels = np.repeat(np.arange(len(confusion)), np.sum(confusion, axis=1))
    guesses = np.concatenate([np.repeat(classes, row) for row in confusion])
    return labels, guesses, np.repeat(classes, predicted)


def given(folder, labels, source, target, **more):
    """The command line for a user's own predictions."""
    save(folder / "source.h5", y=labels, guess=source, **more)
    save(folder / "target.h5", live=target)
    return [
        *("weigh", "label", "-i", folder / "source.h5", "--target", folder / "target.h5"),
        *("--predictions", "/guess", "--target-predictions", "/live"),
        *("-o", folder / "w.h5", "--force"),
    ]


def generated(folder, rows, seed=0):
    workloads.write("prior", folder, rows, 16, seed)
    return [
        "weigh",
        "label",
        "-i",
        folder / "prior_source.h5",
        "--target",
        folder / "prior_target.h5",
    ]


def noisy_probabilities(rng, rows, shares):
    labels = rng.choice(len(shares), rows, p=shares)
    evidence = rng.normal(size=(rows, len(shares))) + 1.5 * np.eye(len(shares))[labels]
    return labels, softmax(2.5 * evidence + np.linspace(0, 1, len(shares)), axis=1)


def test_flu_example(tmp_path):
    labels, source, target = counted(FLU, (150, 850))
    found = summary(*given(tmp_path, labels, source, target))
    assert (found["method"], found["classes"], found["warnings"]) == ("bbse", [0, 1], [])
    assert found["source_prior"] == approx([0.3, 0.7])
    assert found["target_prior"] == approx([13 / 118, 105 / 118], abs=1e-11)
    assert found["class_weight"] == approx([0.367232, 1.271186], abs=1e-6)
    assert np.allclose(found["confusion"], [[27 / 30, 4 / 70], [3 / 30, 66 / 70]])
    assert found["target_prior_se"] == approx([0.032994] * 2, abs=1e-6)
    assert found["target_prior_interval"][0] == approx([0.045502, 0.174837], abs=1e-5)
    weights = load(tmp_path / "w.h5", "weight")
    assert np.array_equal(weights, np.take(found["class_weight"], labels))
    assert found["ess"] == approx(weights.sum() ** 2 / (weights**2).sum())
    text = ballast(*given(tmp_path, labels, source, target)).stdout
    assert "shares differ" in text and "0.0455 to 0.1748" in text


ILLNESS = h5py.enum_dtype({"flu": 7, "well": 9}, basetype="i1")
SPELLINGS = {
    "other numbers": (lambda c: np.take([-1, 5], c), lambda c: np.take([-1.0, 5.0], c)),
    "text": (lambda c: np.take([b"flu", b"well"], c),) * 2,
    "text and positions": (lambda c: np.take([b"flu", b"well"], c), lambda c: c),
    "booleans": (lambda c: c, lambda c: c.astype(bool)),
    "enum and codes": (lambda c: np.take([7, 9], c).astype(ILLNESS), lambda c: np.take([7, 9], c)),
    "one-hot": (lambda c: c, lambda c: np.eye(2, dtype="i1")[c]),
    "a column": (lambda c: c, lambda c: c[:, None]),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_predicted_classes_however_they_are_stored(tmp_path, spelling):
    as_label, as_guess = SPELLINGS[spelling]
    labels, source, target = counted(FLU, (150, 850))
    found = summary(*given(tmp_path, as_label(labels), as_guess(source), as_guess(target)))
    assert found["target_prior"] == approx([13 / 118, 105 / 118])


def test_a_target_that_lacks_the_first_name_keeps_its_meaning(tmp_path):
    named = [np.take([b"flu", b"well"], part) for part in counted(FLU, (0, 10))]
    assert summary(*given(tmp_path, *named))["target_prior"] == [0, 1]


def test_prior_weights_count_as_repeated_rows(tmp_path):
    command = given(tmp_path, [0, 0, 0, 1, 1], [0, 0, 1, 0, 1], [0, 1], a=[30.0, -3, 3, 4, 66])
    save(tmp_path / "target.h5", live=[0, 1], a=[15.0, 85])
    found = summary(*command, "--weight", "/a", "--target-weight", "/a")
    assert found["target_prior"] == approx([13 / 118, 105 / 118])
    expected = np.array([30, -3, 3, 4, 66]) * np.take(found["class_weight"], [0, 0, 0, 1, 1])
    assert np.array_equal(load(tmp_path / "w.h5", "weight"), expected)


def test_negative_shares_move_to_the_nearest_point_of_the_simplex(tmp_path):
    found = summary(*given(tmp_path, *counted([(8, 1, 1), (1, 8, 1), (1, 3, 6)], (50, 45, 5))))
    assert found["target_prior"] == approx([0.535714, 0.464286, 0], abs=1e-6)
    assert found["residual"] == approx(0.061237, abs=1e-6)
    assert any("class 2 is at the boundary" in warning for warning in found["warnings"])
    assert any("ill-conditioned" in warning for warning in found["warnings"])
    found = summary(*given(tmp_path, *counted(FLU, (3, 97))))
    assert found["target_prior"] == [0, 1]
    assert found["target_prior_interval"][0][0] == 0 < found["target_prior_interval"][0][1]


def test_a_target_that_no_mix_explains_gets_a_warning(tmp_path):
    found = summary(*given(tmp_path, *counted([(700, 300), (300, 700)], (50, 950))))
    assert any("more than the class shares" in warning for warning in found["warnings"])


@pytest.mark.parametrize("method", ["bbse", "rlls"])
def test_a_singular_confusion_matrix_is_refused(tmp_path, method):
    command = given(tmp_path, *counted([(9, 1, 0), (2, 8, 0), (5, 5, 0)], (5, 5, 0)))
    message = refused(*command, "--method", method, expect=3)
    assert "singular" in message and "classes 0, 1 and 2" in message


def test_a_classifier_that_knows_nothing_is_refused(tmp_path):
    blind = np.tile([0.3, 0.7], (100, 1))
    assert "singular" in refused(*given(tmp_path, np.arange(100) % 2, blind, blind), expect=3)


def test_a_class_without_source_rows_is_named_and_never_invented(tmp_path):
    labels, source, target = counted(FLU, (150, 850))
    found = summary(*given(tmp_path, np.eye(3, dtype="i1")[labels], source, target))
    assert found["classes"] == [0, 1] and found["target_prior"] == approx([13 / 118, 105 / 118])
    assert any("no rows of class 2" in warning for warning in found["warnings"])
    assert "class 2" in refused(*given(tmp_path, labels, source, np.append(target, 2)))
    soft = np.eye(3) * 0.7 + 0.1
    assert "class 2" in refused(*given(tmp_path, labels, soft[source], soft[target]))
    found = summary(
        *given(tmp_path, np.eye(3)[2 * labels], soft[2 * source], soft[2 * target]),
        "--method",
        "bbse",
    )
    assert found["classes"] == [0, 2] and found["target_prior"] == approx([13 / 118, 105 / 118])


@pytest.mark.parametrize("columns", [slice(None), 1])
def test_em_calibrates_over_confident_scores(tmp_path, columns):
    scores = np.array([[16 / 17, 1 / 17], [1 / 17, 16 / 17]])[:, columns]
    labels, source, target = counted([(80, 20), (20, 80)], (35, 65))
    found = summary(*given(tmp_path, labels, scores[source], scores[target]))
    assert found["method"] == "em" and found["temperature"] == approx(2, abs=1e-5)
    assert found["target_prior"] == approx([0.25, 0.75], abs=1e-6)
    assert found["class_weight"] == approx([0.5, 1.5], abs=1e-5)


def reference_em(labels, source, target):
    def logits(x, probabilities):
        return x[0] * np.log(probabilities) + np.append(0, x[1:])

    def loss(x):
        return -log_softmax(logits(x, source), axis=1)[np.arange(len(labels)), labels].mean()

    fitted = minimize(loss, np.eye(source.shape[1])[0], tol=1e-9).x
    shares = before = softmax(logits(fitted, source), axis=1).mean(0)
    scores = softmax(logits(fitted, target), axis=1)
    for _ in range(2000):
        posterior = scores * shares / before
        shares = (posterior / posterior.sum(1, keepdims=True)).mean(0)
    return shares


def on_simplex(objective, count):
    fitted = minimize(
        objective,
        np.full(count, 1 / count),
        bounds=[(0, 1)] * count,
        constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
        tol=1e-15,
    )
    return fitted.x


def reference_bbse(labels, source, target):
    confusion = np.array([source[labels == j].mean(0) for j in range(source.shape[1])]).T
    return on_simplex(lambda p: np.sum((confusion @ p - target.mean(0)) ** 2), len(confusion))


def reference_rlls(labels, source, target):
    rows, count = source.shape
    joint = source.T @ np.eye(count)[labels] / rows
    spread = 2 * np.log(2 * count / 0.05) / rows
    rho = 0.03 * (spread / 3 + np.sqrt(spread))
    weights = np.full(count, 1.1)
    for _ in range(300):
        missed = max(np.linalg.norm(joint @ weights - target.mean(0)), 1e-12)
        root = np.sqrt(rho * missed / np.linalg.norm(weights - 1))
        stacked = np.vstack([joint, root * np.eye(count)])
        weights = nnls(stacked, np.append(target.mean(0), [root] * count))[0]
    shares = weights * np.bincount(labels)
    return shares / shares.sum()


@pytest.mark.parametrize("shares", [(0.1, 0.2, 0.3, 0.15, 0.25), (0.7, 0, 0.3, 0, 0)])
def test_methods_agree_with_their_definitions(tmp_path, shares):
    rng = np.random.default_rng(1)
    labels, source = noisy_probabilities(rng, 600, (0.4, 0.3, 0.2, 0.085, 0.015))
    _, target = noisy_probabilities(rng, 500, shares)
    command = given(tmp_path, labels, source, target)
    references = {"em": reference_em, "bbse": reference_bbse, "rlls": reference_rlls}
    for method, reference in references.items():
        found = summary(*command, "--method", method)["target_prior"]
        assert found == approx(reference(labels, source, target), abs=2e-5), method
    hard = [np.eye(5)[side.argmax(1)] for side in (source, target)]
    found = summary(*command, "--hard")["target_prior"]
    assert found == approx(reference_bbse(labels, *hard), abs=2e-5)


def test_a_thousand_classes(tmp_path):
    labels = np.arange(20000) % 1000
    source = (labels + (np.arange(20000) >= 18000)) % 1000
    target = np.concatenate([source, source[labels % 2 == 0]])
    found = summary(*given(tmp_path, labels, source, target))
    assert found["class_weight"] == approx([4 / 3, 2 / 3] * 500)
    many = np.arange(1001)
    assert "at most 1000" in refused(*given(tmp_path, many, many, many))


def test_built_in_classifier_finds_the_true_weights(tmp_path):
    output = assert_same_on_all_ranks(tmp_path, *generated(tmp_path, 20000), rank_counts=(1, 3))
    truth = load(tmp_path / "prior_source.h5", "true_weight")
    assert np.mean((load(output, "weight") - truth) ** 2) < 0.01


def test_no_shift_is_called_no_shift(tmp_path):
    command = generated(tmp_path, 3000)
    command[-1] = command[3]
    assert "No clear difference" in ballast(*command, "-o", tmp_path / "w.h5").stdout
    assert np.abs(load(tmp_path / "w.h5", "weight") - 1).max() < 0.15


def test_the_weather_pair_gets_no_interval_since_its_classes_have_changed(tmp_path):
    source, target = real_data("weather_source.h5"), real_data("weather_target.h5")
    job = ("weigh", "label", "-i", source, "--target", target, "-o", tmp_path / "w.h5")
    found = summary(*job)
    assert found["source_prior"][1] == approx(2742 / 9079)
    assert (found["classes_alike"], found["target_prior_interval"]) == (False, None)
    assert "within the classes" in found["warnings"][-1]
    assert "interval" not in ballast(*job, "--force").stdout
    ballast("report", tmp_path / "w.h5", "-o", tmp_path / "w.html")
    assert "95% intervals" not in (tmp_path / "w.html").read_text()


def test_probability_columns_are_matched_to_the_classes_by_name(tmp_path):
    rng = np.random.default_rng(0)
    labels, live = rng.choice(3, 900), rng.choice(3, 900, p=[0.6, 0.3, 0.1])
    sides = [softmax(3 * np.eye(3)[y] + rng.normal(size=(900, 3)), axis=1) for y in (labels, live)]
    weights = []
    for order in ([0, 1, 2], [2, 0, 1]):
        fields = np.dtype([(str(label), "f8") for label in order])
        records = [np.ascontiguousarray(side[:, order]).view(fields)[:, 0] for side in sides]
        ballast(*given(tmp_path, labels, *records), ranks=2)
        weights.append(load(tmp_path / "w.h5", "weight"))
    np.testing.assert_array_equal(*weights)


def test_missing_predictions(tmp_path):
    labels, source, target = counted(FLU, (150, 850))
    command = given(tmp_path, np.append(0, labels), np.append(np.nan, source), target)
    assert "row 0" in refused(*command)
    assert "cannot be imputed" in refused(*command, "--missing", "impute")
    assert summary(*command, "--missing", "drop")["target_prior"] == approx([13 / 118, 105 / 118])
    weights = load(tmp_path / "w.h5", "weight")
    assert len(weights) == 101 and weights[0] == 0 and weights[1:].min() > 0


def test_missing_features_with_each_policy(tmp_path):
    rng = np.random.default_rng(2)
    labels, hidden = rng.random((2, 2000)) < [[0.5], [0.2]]
    source, target = (rng.normal(size=(2000, 2)) + 2 * y[:, None] for y in (labels, hidden))
    source[::3, 0] = target[::3, 0] = np.nan
    save(tmp_path / "source.h5", X=source, y=labels)
    save(tmp_path / "target.h5", X=target)
    command = ["weigh", "label", "-i", "source.h5", "--target=target.h5", "-o", "w.h5", "--force"]
    assert "row 0" in refused(*command, "--missing", "refuse", cwd=tmp_path)
    for flags in ("", "--missing drop", "--missing impute", "--learner boost"):
        found = summary(*command, *flags.split(), cwd=tmp_path)
        assert found["target_prior"][1] == approx(0.2, abs=0.04), flags


def test_bad_input_is_named(tmp_path):
    labels, source, target = counted(FLU, (15, 85))
    soft = np.array([[0.8, 0.2], [0.1, 0.9]])
    for words, parts, flags in [
        ("only one class", (0 * labels, 0 * source, 0 * target), ()),
        ("needs probabilities", (labels, source, target), ("--method", "em")),
        ("not probabilities", (labels, np.log(soft[source]), np.log(soft[target])), ()),
        ("not probabilities", (labels, soft[source], 100.5 * soft[target]), ()),
        ("columns", (labels, soft[source], target), ()),
        ("the same model", (labels, source, soft[target, 1]), ()),
        ("--learner does not apply", (labels, source, target), ("--learner", "boost")),
        ("em|bbse", (labels, source, target), ("--method", "guess")),
        ("/absent", (labels, source, target), ("--predictions", "/absent")),
    ]:
        assert words in refused(*given(tmp_path, *parts), *flags)
    command = given(tmp_path, labels, source, target, a=np.where(labels, 1.0, -1.0))
    assert "class 0" in refused(*command, "--weight", "/a")
    assert "add --predictions" in refused(*command[:6], *command[8:])
