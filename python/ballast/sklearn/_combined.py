"""Samplers that add rows and then clean, as one chain of the library."""

from dataclasses import dataclass
from typing import Any, ClassVar

from ballast._jobs import _class_word
from ballast._tables import Labels
from ballast.sklearn import _over
from ballast.sklearn._cleaners import EditedNearestNeighbours, TomekLinks
from ballast.sklearn._objects import ours
from ballast.sklearn._sampler import Sampler


@dataclass(repr=False, eq=False, kw_only=True)
class _Combined(_over.OverSampler):
    smote: Any = None

    _cleaner: ClassVar[type[Sampler]]

    def _random_states(self) -> list[Any]:
        return [self.random_state, getattr(self.smote, "random_state", None)]

    def _first(self) -> Any:
        if self.smote is None:
            return _over.SMOTE(sampling_strategy=self.sampling_strategy)
        first = ours(self, "smote", _over.SMOTE, _over.SMOTENC, _over.SMOTEN)
        if self.sampling_strategy not in ("auto", first.sampling_strategy):
            self._refuse("sampling_strategy", "`smote` has its own, so set it there")
        return first

    def _second(self) -> Any:
        # The parameter that holds a cleaner has the name of the cleaner's method.
        if getattr(self, self._cleaner._method) is None:
            return self._cleaner(sampling_strategy="all")
        return ours(self, self._cleaner._method, self._cleaner)

    def _arguments(self, X: Any, labels: Labels) -> dict[str, Any]:
        first, second = self._first(), self._second()
        first.n_features_in_ = self.n_features_in_
        given, settings = first._arguments(X, labels), second._arguments(X, labels)
        step = settings.pop("methods")
        if not isinstance(settings["strategy"], str):
            words = (_class_word(label, labels.names) for label in settings["strategy"])
            settings["strategy"] = ",".join(words)
        given["methods"] += f",{step}" + "".join(f":{key}={v}" for key, v in settings.items())
        asked = (each.n_jobs for each in (self, first, second) if each.n_jobs is not None)
        recalls = [each.recall for each in (self, first, second) if each.recall is not None]
        return {**given, "n_jobs": next(asked, None), "recall": max(recalls, default=None)}

    def _reworded(self, message: str) -> str:
        return super()._reworded(message).replace("`k=", "`k_neighbors=")


@dataclass(repr=False, eq=False, kw_only=True)
class SMOTEENN(_Combined):
    """SMOTE, and then EditedNearestNeighbours on all classes, or the given `smote` and `enn`."""

    enn: Any = None

    _cleaner = EditedNearestNeighbours


@dataclass(repr=False, eq=False, kw_only=True)
class SMOTETomek(_Combined):
    """SMOTE, and then TomekLinks on all classes, or the given `smote` and `tomek`."""

    tomek: Any = None

    _cleaner = TomekLinks
