"""Continuous labels, through the package."""

import ballast
import numpy as np
import pandas as pd
import pytest

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 3))
Y = 50 + 10 * X[:, 0] + 5 * np.abs(X[:, 1]) + RANDOM.normal(size=len(X))


@pytest.mark.parametrize("y", [pd.Series(Y, name="price"), pd.Series(Y.astype(np.int32))])
def test_resampled_rows_keep_their_labels(y):
    result = ballast.resample("weighted", X, y, weight=Y, continuous=True, n_jobs=2)
    assert (result.y.name, result.y.dtype) == (y.name, y.dtype)
    assert np.array_equal(result.y, y.to_numpy()[result.parent])
    assert result.summary["classes"] == []


def test_labels_of_the_wrong_kind_are_refused():
    with pytest.raises(ValueError, match="needs classes, but the label is continuous"):
        ballast.resample("smote", X, Y)
    with pytest.raises(ValueError, match="labels are classes"):
        ballast.weigh_class(Y)
    with pytest.raises(ValueError, match="holds no numbers"):
        ballast.resample("weighted", X, ["a"] * len(X), weight=Y, continuous=True)
    with pytest.raises(ValueError, match="not finite"):
        ballast.resample("weighted", X, np.r_[np.inf, Y[1:]], weight=Y)
