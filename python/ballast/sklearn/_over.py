"""Samplers that add rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from ballast._result import Result
from ballast._tables import Labels
from ballast.sklearn._objects import check_kmeans, neighbours
from ballast.sklearn._sampler import Sampler
from ballast.sklearn._strategy import OVER


@dataclass(repr=False, eq=False, kw_only=True)
class OverSampler(Sampler):
    random_state: Any = None

    _sampling_type = OVER
    _has_indices: ClassVar[bool] = False

    def _options(self, X: Any) -> dict[str, Any]:
        options = self._renamed()
        for option in options.keys() & {"k", "danger_k"}:
            parameter = self._parameters[option]
            options[option] = neighbours(self, parameter, "NearestNeighbors", itself=True)
        return options


@dataclass(repr=False, eq=False, kw_only=True)
class RandomOverSampler(OverSampler):
    """Repeats rows drawn at random. With `shrinkage`, the copies get Gaussian noise that wide."""

    shrinkage: Any = None

    _method = "over"
    _has_indices = True

    def _reads_features(self) -> bool:
        return self.shrinkage is not None

    def _options(self, X: Any) -> dict[str, Any]:
        if self.shrinkage is None:
            return {}
        by_class = isinstance(self.shrinkage, Mapping)
        factors = set(self.shrinkage.values()) if by_class else [self.shrinkage]
        if len(factors) != 1:
            self._refuse("shrinkage", "one factor serves all classes, so give a number")
        return {"methods": "noise", "shrinkage": min(factors)}

    def _note(self, result: Result, labels: Labels, strategy: Any) -> None:
        super()._note(result, labels, strategy)
        if isinstance(self.shrinkage, Mapping) and self.sampling_strategy_.keys() - self.shrinkage:
            self._refuse("shrinkage", "it lacks a class that grows, so add that or give a number")


@dataclass(repr=False, eq=False, kw_only=True)
class SMOTE(OverSampler):
    """Makes rows on the lines from a row to its `k_neighbors` nearest in the same class."""

    k_neighbors: Any = 5

    _method = "smote"
    _parameters = {"k": "k_neighbors"}


@dataclass(repr=False, eq=False, kw_only=True)
class SMOTENC(SMOTE):
    """SMOTE in which neighbours vote on the `categorical_features`.

    These are positions, names, a mask, or "auto" for a frame's columns of categories and text.
    """

    categorical_features: Any = field(kw_only=False)
    categorical_encoder: Any = None

    _parameters = {"k": "k_neighbors", "categorical": "categorical_features"}

    def _options(self, X: Any) -> dict[str, Any]:
        self._require("categorical_encoder", None, "ballast compares categories unencoded")
        return {**super()._options(X), "categorical": self._marked(X)}

    def _marked(self, X: Any) -> list[Any] | None:
        value, count = self.categorical_features, self.n_features_in_
        if isinstance(value, str) and value == "auto":
            if not hasattr(X, "columns"):
                self._refuse("categorical_features", "only a frame has types, so list the columns")
            return None
        marks = np.asarray(value)
        if marks.ndim != 1 or not marks.size or (marks.dtype == bool and marks.size != count):
            self._refuse("categorical_features", "give positions, names, or a mask of all columns")
        listed: list[Any] = (np.flatnonzero(marks) if marks.dtype == bool else marks).tolist()
        return [c + count if isinstance(c, int) and -count <= c < 0 else c for c in listed]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags


@dataclass(repr=False, eq=False, kw_only=True)
class SMOTEN(SMOTE):
    """SMOTE for rows in which every column is a category."""

    categorical_encoder: Any = field(default=None, kw_only=False)

    def _options(self, X: Any) -> dict[str, Any]:
        self._require("categorical_encoder", None, "ballast compares categories unencoded")
        return {**super()._options(X), "categorical": list(range(self.n_features_in_))}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags


@dataclass(repr=False, eq=False, kw_only=True)
class BorderlineSMOTE(OverSampler):
    """SMOTE from the rows whose `m_neighbors` nearest are mostly, but not all, of other classes."""

    k_neighbors: Any = 5
    m_neighbors: Any = 10
    kind: str = "borderline-1"

    _method = "borderline"
    _parameters = {"k": "k_neighbors", "danger_k": "m_neighbors"}

    def _options(self, X: Any) -> dict[str, Any]:
        if self.kind not in ("borderline-1", "borderline-2"):
            self._refuse("kind", "give 'borderline-1' or 'borderline-2'")
        return {**super()._options(X), "kind": self.kind[-1]}


@dataclass(repr=False, eq=False, kw_only=True)
class ADASYN(OverSampler):
    """SMOTE that starts more often from rows with other classes among their `n_neighbors`."""

    n_neighbors: Any = 5

    _method = "adasyn"
    _parameters = {"k": "n_neighbors"}


@dataclass(repr=False, eq=False, kw_only=True)
class SVMSMOTE(OverSampler):
    """SMOTE from the rows on the margin of an SVM, which here is a linear one."""

    k_neighbors: Any = 5
    m_neighbors: Any = 10
    svm_estimator: Any = None
    out_step: float = 0.5

    _method = "svm-smote"
    _parameters = {"k": "k_neighbors", "danger_k": "m_neighbors", "out_step": "out_step"}

    def _options(self, X: Any) -> dict[str, Any]:
        self._require("svm_estimator", None, "ballast fits its own linear SVM")
        return super()._options(X)


@dataclass(repr=False, eq=False, kw_only=True)
class KMeansSMOTE(OverSampler):
    """SMOTE inside the clusters that a class holds. `kmeans_estimator` may be their number."""

    k_neighbors: Any = 2
    kmeans_estimator: Any = None
    cluster_balance_threshold: float | str = "auto"
    density_exponent: float | str = "auto"

    _method = "kmeans-smote"
    _parameters = {
        "k": "k_neighbors",
        "clusters": "kmeans_estimator",
        "threshold": "cluster_balance_threshold",
    }

    def _random_states(self) -> list[Any]:
        return [self.random_state, getattr(self.kmeans_estimator, "random_state", None)]

    def _options(self, X: Any) -> dict[str, Any]:
        self._require("density_exponent", "auto", "the exponent follows from a cluster's rows")
        options = super()._options(X)
        if not isinstance(self.kmeans_estimator, (Integral, type(None))):
            options["clusters"] = check_kmeans(self, "kmeans_estimator").n_clusters
        if options["clusters"] == 1:
            # One cluster is plain SMOTE in imbalanced-learn, however rare the class is in it.
            options["threshold"] = 0
        return options
