"""What ballast takes from the objects that are passed as parameters, if it can honour them."""

from numbers import Integral
from typing import Any

from ballast.sklearn._estimator import Estimator


def _is_plain(value: Any, name: str, free: set[str]) -> bool:
    """Whether it is of that class of scikit-learn, with defaults for all but the free settings."""
    kind = type(value)
    if kind.__name__ != name or not kind.__module__.startswith("sklearn."):
        return False
    given, defaults = value.get_params(), kind().get_params()
    return all(repr(given[key]) == repr(defaults[key]) for key in defaults.keys() - free)


def neighbours(owner: Estimator, parameter: str, name: str, itself: bool = False) -> int:
    """`itself` says that the object counts a row among its own neighbours, as a number does not."""
    value = getattr(owner, parameter)
    if isinstance(value, Integral):
        return int(value)
    # The search is exact, so how it is done changes nothing.
    free = {"n_neighbors", "algorithm", "leaf_size", "n_jobs", "metric"}
    if not _is_plain(value, name, free) or value.metric not in ("minkowski", "euclidean", "l2"):
        owner._refuse(parameter, f"give a number, or a {name} with plain Euclidean distances")
    return int(value.n_neighbors) - itself


def check_kmeans(owner: Estimator, parameter: str) -> Any:
    """The library starts once from k-means++ and takes Lloyd's steps, as KMeans does by default."""
    value = getattr(owner, parameter)
    free = {"n_clusters", "random_state", "n_init", "algorithm", "copy_x"}
    if not _is_plain(value, "KMeans", free) or value.n_init not in ("auto", 1):
        remedy = "leave it out, or give a KMeans that sets only n_clusters and random_state"
        owner._refuse(parameter, f"ballast runs its own k-means, so {remedy}")
    return value


def learner(owner: Estimator) -> str:
    value = owner.estimator
    if value is not None and not isinstance(value, str):
        remedy = "leave it out, or name one: 'boost', 'logistic', 'squares', 'mlp' or 'auto'"
        owner._refuse("estimator", f"ballast fits only its own learners, so {remedy}")
    return value or "boost"


def ours(owner: Estimator, parameter: str, *kinds: type[Estimator]) -> Any:
    """A sampler of one of those kinds, from ballast's or imbalanced-learn's of that name."""
    value = getattr(owner, parameter)
    home = type(value).__module__.partition(".")[0]
    for kind in kinds:
        if type(value).__name__ == kind.__name__ and home in ("ballast", "imblearn"):
            return kind(**value.get_params(deep=False))
    owner._refuse(parameter, f"leave it out, or give {' or '.join(k.__name__ for k in kinds)}")
