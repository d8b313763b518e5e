"""Samplers that remove the rows that break a rule, however many those are."""

from dataclasses import dataclass
from typing import Any

from ballast.sklearn._objects import neighbours, ours
from ballast.sklearn._sampler import Sampler
from ballast.sklearn._strategy import CLEAN


@dataclass(repr=False, eq=False, kw_only=True)
class TomekLinks(Sampler):
    """Removes a row if it and a row of another class are each other's nearest neighbour."""

    _method = "tomek"
    _sampling_type = CLEAN


@dataclass(repr=False, eq=False, kw_only=True)
class _Editor(Sampler):
    n_neighbors: Any = 3

    _sampling_type = CLEAN

    def _options(self, X: Any) -> dict[str, Any]:
        k = neighbours(self, "n_neighbors", "NearestNeighbors", itself=True)
        return {**self._renamed(), "k": k}


@dataclass(repr=False, eq=False, kw_only=True)
class EditedNearestNeighbours(_Editor):
    """Keeps a row if all its `n_neighbors` share its class, or with kind_sel="mode" if most do."""

    kind_sel: str = "all"

    _method = "enn"
    _parameters = {"k": "n_neighbors", "kind": "kind_sel"}


@dataclass(repr=False, eq=False, kw_only=True)
class RepeatedEditedNearestNeighbours(_Editor):
    """EditedNearestNeighbours until it removes nothing, for at most `max_iter` passes."""

    max_iter: int = 100
    kind_sel: str = "all"

    _method = "renn"
    _parameters = {"k": "n_neighbors", "kind": "kind_sel", "passes": "max_iter"}


@dataclass(repr=False, eq=False, kw_only=True)
class AllKNN(_Editor):
    """EditedNearestNeighbours with 1, 2 and up to `n_neighbors` neighbours in turn."""

    kind_sel: str = "all"
    allow_minority: bool = False

    _method = "allknn"
    _parameters = {"k": "n_neighbors", "kind": "kind_sel", "allow_minority": "allow_minority"}


@dataclass(repr=False, eq=False, kw_only=True)
class NeighbourhoodCleaningRule(_Editor):
    """Removes the rows that lose their neighbours' vote, and those that outvote a minority row."""

    edited_nearest_neighbours: Any = None
    threshold_cleaning: float = 0.5

    _method = "ncr"
    _parameters = {"k": "n_neighbors", "threshold": "threshold_cleaning"}

    def _options(self, X: Any) -> dict[str, Any]:
        options = super()._options(X)
        if self.edited_nearest_neighbours is not None:
            editor = ours(self, "edited_nearest_neighbours", EditedNearestNeighbours)
            same = editor._options(X) == {"k": options["k"], "kind": "mode"}
            if not same or editor.sampling_strategy != self.sampling_strategy:
                reason = "one search serves both rules, with kind_sel='mode'"
                self._refuse("edited_nearest_neighbours", f"{reason}, so leave it out")
        return options


@dataclass(repr=False, eq=False, kw_only=True)
class _Condenser(Sampler):
    random_state: Any = None
    n_neighbors: Any = None
    n_seeds_S: int = 1

    _sampling_type = CLEAN
    _parameters = {"k": "n_neighbors", "seed_rows": "n_seeds_S"}

    def _options(self, X: Any) -> dict[str, Any]:
        options = self._renamed()
        if self.n_neighbors is not None:
            options["k"] = neighbours(self, "n_neighbors", "KNeighborsClassifier")
        return options


@dataclass(repr=False, eq=False, kw_only=True)
class OneSidedSelection(_Condenser):
    """Keeps the rows that a small store misclassifies, and then removes Tomek links.

    The store has the smallest class and `n_seeds_S` rows of the class that is being cleaned.
    """

    _method = "oss"


@dataclass(repr=False, eq=False, kw_only=True)
class CondensedNearestNeighbour(_Condenser):
    """Keeps just enough rows for their neighbours to classify the others rightly."""

    _method = "cnn"
