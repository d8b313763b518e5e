"""Samplers that drop rows until a class has a given count."""

from dataclasses import dataclass
from typing import Any

from ballast.sklearn._objects import check_kmeans, learner, neighbours
from ballast.sklearn._sampler import Sampler
from ballast.sklearn._strategy import UNDER


@dataclass(repr=False, eq=False, kw_only=True)
class RandomUnderSampler(Sampler):
    """Keeps rows drawn at random."""

    random_state: Any = None
    replacement: bool = False

    _method = "under"
    _sampling_type = UNDER
    _keeps_index = True
    _parameters = {"replace": "replacement"}

    def _reads_features(self) -> bool:
        return False


@dataclass(repr=False, eq=False, kw_only=True)
class NearMiss(Sampler):
    """Keeps rows by their mean distance to `n_neighbors` rows of the smallest class.

    Those are the nearest in version 1 and the farthest in version 2. Version 3 chooses among the
    `n_neighbors_ver3` nearest to each row of the smallest class.
    """

    version: int = 1
    n_neighbors: Any = 3
    n_neighbors_ver3: Any = 3

    _method = "nearmiss"
    _sampling_type = UNDER
    _parameters = {"kind": "version", "k": "n_neighbors", "pool_k": "n_neighbors_ver3"}

    def _options(self, X: Any) -> dict[str, Any]:
        k = neighbours(self, "n_neighbors", "NearestNeighbors")
        pool_k = neighbours(self, "n_neighbors_ver3", "NearestNeighbors")
        return {**self._renamed(), "k": k, "pool_k": pool_k}


@dataclass(repr=False, eq=False, kw_only=True)
class ClusterCentroids(Sampler):
    """Replaces a class by its k-means centres, or with voting="hard" by the rows nearest them.

    "auto" is "hard" for sparse rows, and otherwise "soft".
    """

    random_state: Any = None
    estimator: Any = None
    voting: str = "auto"

    _method = "centroids"
    _sampling_type = UNDER
    _has_indices = False
    _parameters = {"voting": "voting"}

    def _random_states(self) -> list[Any]:
        return [self.random_state, getattr(self.estimator, "random_state", None)]

    def _options(self, X: Any) -> dict[str, Any]:
        if self.estimator is not None:
            check_kmeans(self, "estimator")
        if self.voting == "auto":
            return {"voting": "hard" if hasattr(X, "tocsr") else "soft"}
        return self._renamed()


@dataclass(repr=False, eq=False, kw_only=True)
class InstanceHardnessThreshold(Sampler):
    """Keeps the rows that a classifier finds easiest when it has not seen them, over `cv` folds.

    `estimator` names one of ballast's learners, by default "boost".
    """

    estimator: Any = None
    random_state: Any = None
    cv: int = 5

    _method = "iht"
    _sampling_type = UNDER
    _parameters = {"learner": "estimator", "folds": "cv"}

    def _options(self, X: Any) -> dict[str, Any]:
        return {**self._renamed(), "learner": learner(self)}
