"""Corrects distribution shift and class imbalance, with the same bits on any number of cores.

Every command of the program is a function of its name, and its flags are keyword arguments:

    result = ballast.weigh_covariate(X, X_target, method="boost", clip=10)
    result.weight, result.summary

ballast.sklearn has the samplers and ensembles of imbalanced-learn.
"""

from importlib import import_module
from typing import Any

from ballast._errors import BallastWarning, UncorrectableError

# Nothing is loaded until it is used, so that importing costs next to no time.
_HOMES = {
    "Model": "_model",
    "Result": "_result",
    "load": "_model",
    "read": "_files",
    "import_": "_program",
    "inspect": "_program",
    "report": "_program",
    "verify": "_program",
}


def _find(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"ballast.{_HOMES[name]}"), name)
    if name == "__version__":
        return import_module("ballast._library").library.ballast_version().decode()
    if name == "__all__":
        jobs = import_module("ballast._catalogue").jobs()
        return [*jobs, *_HOMES, BallastWarning.__name__, UncorrectableError.__name__]
    if name == "sklearn":
        return import_module("ballast.sklearn")
    if not name.startswith("_") and name in import_module("ballast._catalogue").jobs():
        return import_module("ballast._jobs").function_for(name)
    raise AttributeError(f"module 'ballast' has no attribute {name!r}")


def __getattr__(name: str) -> Any:
    return globals().setdefault(name, _find(name))


def __dir__() -> list[str]:
    return sorted({*__getattr__("__all__"), "__version__"})
