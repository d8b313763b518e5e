"""What all the samplers share."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import InputTags, Tags, TargetTags, _safe_indexing
from sklearn.utils.validation import _num_samples, validate_data

from ballast._result import Result
from ballast._tables import Array, Labels
from ballast.sklearn._estimator import Estimator, seed_of
from ballast.sklearn._labels import classes_in, listed_classes
from ballast.sklearn._strategy import amounts, strategy_of

# With fewer rows, starting threads takes longer than a random draw.
_FEW_TO_DRAW = 100_000


# The tags that imbalanced-learn reads, beyond those of scikit-learn.
@dataclass
class _InputTags(InputTags):  # type: ignore[misc]
    dataframe: bool = True


@dataclass
class _SamplerTags:
    sample_indices: bool


@dataclass
class _Tags(Tags):  # type: ignore[misc]
    sampler_tags: _SamplerTags | None = None


def _rows_of(X: Any, rows: Array) -> Any:
    if isinstance(X, np.ndarray):
        return X.take(rows, axis=0)
    return X.tocsr()[rows].asformat(X.format) if hasattr(X, "tocsr") else _safe_indexing(X, rows)


@dataclass(repr=False, eq=False, kw_only=True)
class Sampler(OneToOneFeatureMixin, Estimator):  # type: ignore[misc]
    sampling_strategy: Any = "auto"
    recall: float | None = None

    _method: ClassVar[str]
    _sampling_type: ClassVar[str]
    _has_indices: ClassVar[bool] = True
    # imbalanced-learn numbers the rows of a pandas frame afresh in all samplers but one.
    _keeps_index: ClassVar[bool] = False

    def _options(self, X: Any) -> dict[str, Any]:
        """The arguments of ballast.resample that are this sampler's own."""
        return self._renamed()

    def _random_states(self) -> list[Any]:
        """Without the parameter, the seed only breaks ties, and those must not vary."""
        return [getattr(self, "random_state", 0)]

    def _reads_features(self) -> bool:
        return True

    def _arguments(self, X: Any, labels: Labels) -> dict[str, Any]:
        y = labels.decode(labels.codes) if callable(self.sampling_strategy) else None
        strategy = strategy_of(self, self._sampling_type, y)
        return {"methods": self._method, "strategy": strategy, **self._options(X)}

    def fit(self, X: Any, y: Any) -> "Sampler":
        """Sets the fitted attributes. It takes as long as fit_resample."""
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The resampled X and y, each in the form that it was given in.

        Kept rows come first, in the order of the input, and new rows follow.
        """
        labels = classes_in(y)
        validate_data(self, X, y, skip_check_array=True)
        given = {"recall": self.recall, **self._arguments(X, labels)}
        given.update(y=labels, seed=seed_of(*self._random_states()), scale="none")
        given["X"] = X
        if not self._reads_features():
            # Random draws see no features, so any values will do and sparse rows stay sparse.
            given["X"] = np.zeros((_num_samples(X), 1), np.uint8)
            given["brief"] = self.n_jobs is None and len(labels.codes) < _FEW_TO_DRAW
        result: Result = self._run("resample", given)
        self._note(result, labels, given["strategy"])
        made = result.X if self._reads_features() else _rows_of(X, result.parent), result.y
        frames = [each for each in made if hasattr(each, "iloc")]
        for frame in frames:
            frame.index = frames[0].index if self._keeps_index else range(len(frame))
        return made

    def _note(self, result: Result, labels: Labels, strategy: Any) -> None:
        summary = self.summary_ = result.summary
        classes = listed_classes(labels, summary)
        counts = zip(summary["counts_before"], summary["steps"][0]["counts_after"], strict=True)
        rows = [(label, *pair) for label, pair in zip(classes, counts, strict=True) if pair[0]]
        before, after = {row[0]: row[1] for row in rows}, {row[0]: row[2] for row in rows}
        self.sampling_strategy_ = amounts(strategy, self._sampling_type, before, after)
        if self._has_indices:
            # A view would keep the library's other arrays alive.
            self.sample_indices_ = np.array(result.parent)

    def __sklearn_tags__(self) -> Any:
        blind = not self._reads_features()
        return _Tags(
            estimator_type="sampler",
            target_tags=TargetTags(required=True),
            input_tags=_InputTags(sparse=True, string=blind, allow_nan=blind),
            sampler_tags=_SamplerTags(self._has_indices),
        )
