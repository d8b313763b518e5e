"""Classifiers over ballast.train."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ballast._tables import Array
from ballast.sklearn._learning import Learning
from ballast.sklearn._objects import learner


@dataclass(repr=False, eq=False, kw_only=True)
class _Trained(ClassifierMixin, Learning):  # type: ignore[misc]
    def _options(self) -> dict[str, Any]:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "_Trained":
        """Sets `classes_`, and `model_`, which is a ballast.Model that the program can read."""
        given = {**self._settings(), **self._options(), "weight": sample_weight}
        given.update(X=self._rows(X, reset=True), y=self._labels(y))
        model = self._run("train", given)
        if "classes" not in model.description:
            raise ValueError(f"{given['learner']} is no classifier; fit it with ballast.train")
        self.model_, self.summary_, self.classes_ = model, model.summary, np.sort(model.classes)
        return self

    def predict_proba(self, X: Any) -> Array:
        """A column for each of `classes_`."""
        check_is_fitted(self, "model_")
        given = {"model": self.model_, "X": self._rows(X, reset=False)}
        # The categories of a frame may be in any order, but scikit-learn's scores want them sorted.
        order = np.argsort(self.model_.classes)
        return np.asarray(self._run("predict", given).probability[:, order], np.float64)

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


@dataclass(repr=False, eq=False, kw_only=True)
class Classifier(_Trained):
    """One of ballast's learners, or an ensemble of it, with the options of ballast.train.

    `class_weight` is None, "balanced", or a dict of factors.
    """

    learner: str | None = field(default=None, kw_only=False)
    ensemble: str | None = None
    members: int | None = None
    class_weight: Any = None

    _parameters = {"cost": "class_weight"}

    def _options(self) -> dict[str, Any]:
        names = ("learner", "ensemble", "members")
        options = {name: getattr(self, name) for name in names}
        if not isinstance(self.class_weight, Mapping):
            options.update(class_weight=self.class_weight, cost=None)
        return options


@dataclass(repr=False, eq=False, kw_only=True)
class _Ensemble(_Trained):
    sampling_strategy: Any = "auto"
    replacement: bool = False

    _parameters = {"members": "n_estimators", "learner": "estimator"}

    def _options(self) -> dict[str, Any]:
        if self.sampling_strategy not in ("not minority", "all"):
            self._require("sampling_strategy", "auto", "each member sees equal classes")
        self._require("replacement", False, "ballast makes the members' draws in its own way")
        return {"learner": learner(self)}


@dataclass(repr=False, eq=False, kw_only=True)
class EasyEnsembleClassifier(_Ensemble):
    """The mean of `n_estimators` fits, each on a balanced draw of the rows.

    `estimator` names one of ballast's learners, by default "boost".
    """

    n_estimators: int = field(default=10, kw_only=False)
    estimator: Any = field(default=None, kw_only=False)
    warm_start: bool = False
    verbose: int = 0

    def _options(self) -> dict[str, Any]:
        self._require("warm_start", False, "an ensemble cannot gain members later")
        return {**super()._options(), "ensemble": "easy", "progress": bool(self.verbose) or None}


@dataclass(repr=False, eq=False, kw_only=True)
class RUSBoostClassifier(_Ensemble):
    """AdaBoost with a balanced draw of the rows in each of at most `n_estimators` rounds.

    `estimator` names one of ballast's learners. The default, "boost", gives trees of one split.
    """

    estimator: Any = field(default=None, kw_only=False)
    n_estimators: int = 50
    learning_rate: float = 1.0
    algorithm: str = "deprecated"

    def _options(self) -> dict[str, Any]:
        self._require("learning_rate", 1.0, "members are not shrunk")
        if self.algorithm != "SAMME":
            self._require("algorithm", "deprecated", "the boosting is always SAMME")
        return {**super()._options(), "ensemble": "rusboost"}
