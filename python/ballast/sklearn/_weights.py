"""Estimators of the weights that make training rows stand for a target."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ballast._catalogue import jobs
from ballast._jobs import _warn
from ballast._tables import Array
from ballast.sklearn._labels import listed_classes
from ballast.sklearn._learning import Learning


def _classifiers() -> list[str]:
    (option,) = (option for option in jobs()["weigh_label"].options if option.name == "learner")
    return [method.name for method in option.methods]


@dataclass(repr=False, eq=False, kw_only=True)
class _Weights(Learning):
    method: str | None = field(default=None, kw_only=False)
    folds: int | None = None
    missing: str | None = None

    def _weigh(self, job: str, X_target: Any, **given: Any) -> Any:
        if X_target is None:
            raise ValueError("there is nothing to weigh towards; pass `X_target` to fit")
        given.update(self._settings(), X_target=self._rows(X_target, reset=False))
        # These warnings judge the weights of one fit, so none is held back.
        result = self._run(job, given, warn=_warn)
        self.weights_, self.summary_ = np.array(result.weight), result.summary
        return result


def _unchanged(*names: str) -> dict[str, str]:
    return {name: name for name in ("method", "folds", "missing", *names)}


@dataclass(repr=False, eq=False, kw_only=True)
class CovariateWeights(_Weights):
    """Weights that make the features stand for a target's, as by ballast.weigh_covariate.

    Fitting sets `weights_`, `log_ratios_` and `summary_`. With clip=None no ratio is clipped.
    """

    clip: float | None = 20
    normalize: bool = True
    allow_poor_overlap: bool = False
    scale: str | None = None
    centres: int | None = None
    k: int | None = None
    recall: float | None = None

    _parameters = _unchanged("allow_poor_overlap", "scale", "centres", "k", "recall")

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        X_target: Any = None,
        target_weight: Any = None,
    ) -> "CovariateWeights":
        """The labels play no part. `sample_weight` is a factor of `weights_`."""
        keep_model = self.method is None or self.method in _classifiers()
        result = self._weigh(
            "weigh_covariate",
            X_target,
            X=self._rows(X, reset=True),
            weight=sample_weight,
            target_weight=target_weight,
            clip="none" if self.clip is None else self.clip,
            no_normalize=not self.normalize,
            keep_model=keep_model,
        )
        self.log_ratios_ = np.array(result.log_ratio)
        self.model_ = result.model if keep_model else None
        return self

    def predict_weights(self, X: Any, sample_weight: Any = None) -> Array:
        """For rows that were not fitted on; those have their weights in `weights_`."""
        check_is_fitted(self, "weights_")
        if self.model_ is None:
            methods = ", ".join(_classifiers())
            raise ValueError(f"{self.method} cannot weigh new rows; fit with one of {methods}")
        given = {"model": self.model_, "X": self._rows(X, reset=False), "weight": sample_weight}
        return np.array(self._run("predict", given, warn=_warn).weight)


@dataclass(repr=False, eq=False, kw_only=True)
class LabelWeights(_Weights):
    """Weights that move the classes to their shares in a target, as by ballast.weigh_label.

    Fitting sets `weights_`, `classes_`, `summary_`, and the dicts `class_weight_` and
    `target_shares_`. With predictions=True, X and X_target hold a model's held-out outputs.
    """

    learner: str | None = None
    predictions: bool = False
    hard: bool = False

    _parameters = _unchanged("learner", "predictions", "hard")

    def _rows(self, X: Any, reset: bool) -> Any:
        """Predictions may be one column, and may be text."""
        return X if self.predictions else super()._rows(X, reset)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_target: Any = None,
        target_weight: Any = None,
    ) -> "LabelWeights":
        """The target needs no labels. `sample_weight` is a factor of `weights_`."""
        X, labels = self._rows(X, reset=True), self._labels(y)
        given = {"y": labels, "weight": sample_weight, "target_weight": target_weight}
        summary = self._weigh("weigh_label", X_target, X=X, **given).summary
        self.classes_ = listed_classes(labels, summary)
        classes = self.classes_.tolist()
        self.class_weight_ = dict(zip(classes, summary["class_weight"], strict=True))
        self.target_shares_ = dict(zip(classes, summary["target_prior"], strict=True))
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
