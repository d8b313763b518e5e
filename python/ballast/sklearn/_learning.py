"""What the estimators that fit one of ballast's learners share."""

import warnings
from dataclasses import dataclass, fields
from typing import Any

from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import validate_data

from ballast._tables import Labels
from ballast.sklearn._estimator import Estimator, seed_of
from ballast.sklearn._labels import classes_in, further_axes


@dataclass(repr=False, eq=False, kw_only=True)
class _Settings:
    """Those of the learners. The library refuses any that the chosen one does not have."""

    penalty: float | None = None
    layers: int | None = None
    width: int | None = None
    rate: float | None = None
    trees: int | None = None
    depth: int | None = None
    leaf_size: int | None = None
    categorical: Any = None


@dataclass(repr=False, eq=False, kw_only=True)
class Learning(_Settings, Estimator):
    random_state: Any = None

    def _rows(self, X: Any, reset: bool) -> Any:
        """Frames keep their types. All else meets scikit-learn's checks, which copy no array."""
        if hasattr(X, "columns"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        dtype = "numeric" if self.categorical is None else None  # categories may be text
        return validate_data(
            self, X, reset=reset, accept_sparse=True, ensure_all_finite=False, dtype=dtype
        )

    def _labels(self, y: Any) -> Labels:
        axes = further_axes(y)
        if axes > (1,):
            raise ValueError(
                "Multilabel and multioutput targets are not supported. Give one column"
            )
        if axes:
            message = "A column-vector y was passed when a 1d array was expected; use y.ravel()"
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        return classes_in(y)

    def _settings(self) -> dict[str, Any]:
        settings = {field.name: getattr(self, field.name) for field in fields(_Settings)}
        return {**settings, **self._renamed(), "seed": seed_of(self.random_state)}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags
