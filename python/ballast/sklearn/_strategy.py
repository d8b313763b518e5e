"""From sampling_strategy to the library's strategy, and from its counts to sampling_strategy_."""

from collections import OrderedDict
from collections.abc import Mapping
from numbers import Real
from typing import Any

from ballast.sklearn._estimator import Estimator

# imbalanced-learn's words for the kinds of samplers, which its BalancedBaggingClassifier reads.
OVER, UNDER, CLEAN = "over-sampling", "under-sampling", "clean-sampling"

_WORDS = ("auto", "all", "minority", "majority", "not minority", "not majority")


def strategy_of(owner: Estimator, kind: str, y: Any) -> Any:
    """As text, a ratio and a list of one class look alike, so the forms are told apart here."""
    value = owner.sampling_strategy
    if callable(value):
        value = value(y)
    if isinstance(value, str) and value in _WORDS:
        return value
    if kind == CLEAN and isinstance(value, (list, tuple)) and value:
        return value
    if kind != CLEAN and isinstance(value, Mapping) and value:
        return value
    if kind != CLEAN and isinstance(value, Real) and 0 < float(value) <= 1:
        return repr(float(value))
    words = [word for word in _WORDS if word != ("majority" if kind == OVER else "minority")]
    forms = "a list of classes" if kind == CLEAN else "a ratio in (0, 1] or a dict of counts"
    owner._refuse("sampling_strategy", f"give {', '.join(map(repr, words))}, or {forms}")


def amounts(
    strategy: Any, kind: str, before: dict[Any, int], after: dict[Any, int]
) -> "OrderedDict[Any, int]":
    """For each class that the strategy names: the rows added, kept, or in the smallest class."""
    ends = {"minority": min(before, key=before.__getitem__)}
    ends["majority"] = max(before, key=before.__getitem__)
    if not isinstance(strategy, str):
        named = set(strategy)
    elif strategy == "all":
        named = set(before)
    elif strategy in ends:
        named = {ends[strategy]}
    else:
        usual = ends["majority" if kind == OVER else "minority"]
        named = before.keys() - {ends.get(strategy.removeprefix("not "), usual)}

    def amount(label: Any) -> int:
        if kind == CLEAN:
            return before[ends["minority"]]
        return after[label] - before[label] if kind == OVER else after[label]

    return OrderedDict((label, amount(label)) for label in before if label in named)
