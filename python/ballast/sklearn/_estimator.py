"""What all the estimators share: their parameters become the options of one job."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, NoReturn

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from ballast._jobs import _warn, run

_shown: set[str] = set()


def warn_once(message: str) -> None:
    """A search fits thousands of times, and scikit-learn resets Python's record of warnings.

    Counts differ from fold to fold, so they do not make a warning a new one.
    """
    gist = re.sub(r"(?<!class )\b\d[\d.,]*", "", message)
    if gist not in _shown:
        _warn(message)
        _shown.add(gist)


def seed_of(*states: Any) -> int:
    """From the random_state of an estimator and of those passed to it, so that each counts."""
    seeds = [
        int(state if isinstance(state, Integral) else check_random_state(state).randint(1 << 31))
        for state in [state for state in states if state is not None] or [None]
    ]
    if min(seeds) < 0:
        raise ValueError(f"`random_state` cannot be {min(seeds)}; give 0 or more")
    return (
        seeds[0]
        if len(set(seeds)) == 1
        else int(np.random.SeedSequence(seeds).generate_state(1)[0])
    )


# As dataclasses, estimators get the __init__ that scikit-learn asks for, which only stores.
@dataclass(repr=False, eq=False, kw_only=True)
class Estimator(BaseEstimator):  # type: ignore[misc]
    n_jobs: int | None = None

    # The parameter behind each option of the library, where their names differ.
    _parameters: ClassVar[Mapping[str, str]] = {}

    def _refuse(self, parameter: str, remedy: str) -> NoReturn:
        value = getattr(self, parameter)
        raise ValueError(
            f"ballast's {type(self).__name__} cannot take {parameter}={value!r}; {remedy}"
        )

    def _require(self, parameter: str, value: Any, reason: str) -> None:
        given = getattr(self, parameter)
        if not (given is value or (np.isscalar(given) and given == value)):
            self._refuse(parameter, f"{reason}, so leave it at {value!r}")

    def _renamed(self) -> dict[str, Any]:
        """The library would take None for its default, where imbalanced-learn refuses it."""
        for parameter in self._parameters.values():
            if getattr(self, parameter) is None and getattr(type(self), parameter, 0) is not None:
                self._refuse(parameter, "give a value, or leave it out")
        return {option: getattr(self, name) for option, name in self._parameters.items()}

    def _run(self, job: str, given: dict[str, Any], warn: Any = warn_once) -> Any:
        try:
            given = {"n_jobs": self.n_jobs, **given}
            return run(job, given, report=False, warn=lambda text: warn(self._reworded(text)))
        except ValueError as error:
            error.args = (self._reworded(str(error)),)
            raise

    def _reworded(self, message: str) -> str:
        """The library's remedies name its own options."""
        names = {
            "seed": "random_state",
            "strategy": "sampling_strategy",
            "weight": "sample_weight",
            **self._parameters,
        }
        if "missing" not in names:
            message = re.sub(r"use `missing=.*", "fill or drop missing values first", message)
        return re.sub(r"`(\w+)(?=[`=])", lambda m: "`" + names.get(m[1], m[1]), message)
