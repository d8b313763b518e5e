"""What people who come from scikit-learn pass, and the mistakes that they make."""

import ballast
import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::ballast.BallastWarning")

X = np.random.default_rng(0).normal(size=(200, 2))
RARE = X[:, 0] > 0.8
Y = np.where(RARE, "ill", "well")
CHANCES = pd.DataFrame({"ill": 0.1 + 0.8 * RARE, "well": 0.9 - 0.8 * RARE})


def accuracy(predicted, y, **options):
    return ballast.evaluate(predicted, y, **options).summary["accuracy"]


@pytest.mark.parametrize(
    ("predicted", "y"),
    [
        (Y, Y),
        (Y[:, None], pd.Categorical(Y, ["well", "unused", "ill"])),
        (pd.Series(pd.Categorical(Y, ["unused", "well", "ill"])), list(Y)),
        (RARE, RARE),
        (RARE + 1, RARE + 1),
        (RARE * 2.0 - 1, RARE * 2 - 1),
        (CHANCES["well"], Y),
        (CHANCES[["well", "ill"]], Y),
        (CHANCES.set_axis([True, False], axis=1), RARE),
    ],
)
def test_predictions_meet_the_labels_by_name(predicted, y):
    assert accuracy(predicted, y) == 1


def test_a_class_that_is_never_predicted_moves_no_other():
    assert accuracy([["b"], ["b"], ["c"], ["c"]], ["a", "b", "c", "c"], hard=True) == 0.75
    assert accuracy([1, 1, 2, 2], [1, 1, 2, 3], hard=True) == 0.75


def test_whole_numbers_are_scores_only_when_said_to_be():
    assert accuracy(RARE * 40 + 10, RARE, threshold=30) == 1
    with pytest.raises(ValueError, match="which no row of `y` has"):
        accuracy(RARE * 40 + 10, RARE)


def test_rows_without_a_prediction_can_be_dropped():
    assert accuracy(np.ma.masked_array(Y, X[:, 1] > 1), Y, missing="drop") == 1


def test_label_shift_from_predicted_classes():
    from ballast.sklearn import LabelWeights

    y, live = pd.Categorical(Y, ["well", "ill"]), np.repeat(["ill", "well"], [150, 50])
    shares = LabelWeights(predictions=True).fit(Y, y, X_target=live).target_shares_
    assert shares["ill"] == pytest.approx(0.75, abs=0.05)


def test_a_classifier_takes_marked_text_in_an_array():
    from ballast.sklearn import Classifier

    rows = np.column_stack([X[:, 1].astype(object), Y])
    assert Classifier("logistic", categorical=[1]).fit(rows, Y).score(rows, Y) == 1


def test_options_may_be_series_and_arrays():
    wanted = pd.Series({"ill": 90})
    made = ballast.resample("smote", X, Y, strategy=wanted, k=np.array(3))
    assert (made.y == "ill").sum() == 90


def test_a_number_does_not_name_a_class_of_text():
    with pytest.raises(ValueError, match="`strategy` names class 0"):
        ballast.resample("over", X, Y, strategy={0: 90})
    with pytest.raises(ValueError, match="`class_` names class 1"):
        ballast.train(X, Y, learner="isolation", class_=1)


def test_a_name_with_a_comma_is_not_taken_for_a_numbered_one():
    y = np.where(RARE, "a, b", "1")
    assert (ballast.resample("over", X, y, strategy={"a, b": 190}).y == "a, b").sum() == 190


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: ballast.weigh_covariate(X, None), ValueError, "`X_target` cannot be None"),
        (lambda: ballast.weigh_class(None), ValueError, "`y` cannot be None"),
        (lambda: ballast.predict(None, X), ValueError, "`model` cannot be None"),
        (lambda: ballast.resample(X, Y), TypeError, "comes before the rows"),
        (lambda: ballast.train(X, Y, random_state=0), TypeError, r"train\(\).*use `seed`"),
        (lambda: ballast.evaluate(None, X, Y), TypeError, r"evaluate\(X, y, \*"),
    ],
)
def test_wrong_calls_are_explained(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_remedies_name_nothing_that_only_the_program_has():
    far = X + np.array([9, 0])
    with pytest.raises(ballast.UncorrectableError, match=r"leave it out \("):
        ballast.weigh_covariate(X, far, method="logistic")
    advice = ballast.diagnose(X, X_target=far, learner="logistic").summary["advice"]
    assert "leave it out and diagnose again" in advice
