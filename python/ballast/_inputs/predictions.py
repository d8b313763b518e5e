"""A model's outputs in place of features. The library knows their classes only by position."""

from dataclasses import replace
from typing import Any

import numpy as np

from ballast._inputs import levels
from ballast._inputs.agreement import gather
from ballast._inputs.features import features_of
from ballast._inputs.opening import open_table
from ballast._ranks import together
from ballast._tables import Column, Features, Kind, Labels


def predictions_of(
    given: Any, name: str, y: Labels, scores: bool, comm: Any
) -> tuple[Features, bool]:
    """In the order of the labels' classes. True if they are one column of predicted classes.

    Text and whole numbers are classes, unless the numbers are known to be `scores`.
    """
    with together(comm):
        shape = open_table(given, name).shape
        if len(shape) == 1 and shape[0]:
            given = np.asanyarray(given)[:, None]
    read = features_of(given, name, None, None, comm)
    if y.continuous:
        return read, False
    # The library leaves out declared classes that no row has.
    codes = np.unique(np.concatenate(gather(np.unique(y.codes), comm)))
    classes = tuple(y.names[code] if y.names else str(code) for code in codes)
    if read.values.shape[1] > 1:
        return _in_order(read, classes, y.names is None), False
    whole = all(gather(not (read.values > np.floor(read.values)).any(), comm))
    if not (read.columns and read.columns[0].categories) and (scores or not whole):
        return read, False
    read = features_of(given, name, None, (Column(None, None, Kind.CATEGORIES, classes),), comm)
    with together(comm):
        _refuse_strays(read, name, len(classes))
    return replace(read, columns=None), True


def _in_order(read: Features, classes: tuple[str, ...], numbered: bool) -> Features:
    """Columns that are named after the classes are matched by name. True and 1.0 name class 1."""
    names = [column.name or "" for column in read.columns or ()]
    places, known = levels.match(names, classes, not numbered)
    if known != classes or sorted(places) != list(range(len(classes))):
        return read
    return Features(np.ascontiguousarray(read.values[:, np.argsort(places)]), read.rebuild)


def _refuse_strays(read: Features, name: str, classes: int) -> None:
    assert read.columns
    names, strays = read.columns[0].categories, read.values[read.values >= classes]
    if strays.size:
        stray = repr(names[int(strays[0])]) if strays[0] < len(names) else f"{strays[0]:g}"
        raise ValueError(
            f"`{name}` predicts the class {stray}, which no row of `y` has; give the labels' own "
            "values, or probabilities"
        )
