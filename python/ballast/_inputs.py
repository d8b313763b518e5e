"""From what users pass to what the library takes.

`name` is the argument's, for messages. Under MPI each function is collective: a step that may raise
on one rank alone stands inside `together`, and ranks agree on names and codes through `comm`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ballast._library import TYPES
from ballast._ranks import together
from ballast._tables import Array, Column, Features, Kind, Labels


def features_of(
    X: Any,
    name: str,
    categorical: Sequence[int | str] | None,
    like: tuple[Column, ...] | None,
    comm: Any,
) -> Features:
    """`like` has the columns of the source or the model that these rows are to meet."""
    with together(comm):
        array = np.asarray(X)
        if array.dtype not in TYPES or array.ndim < 2:
            raise ValueError(f"`{name}` must be a table of numbers")
        values = np.require(array, requirements=["C", "A"]).reshape(len(array), -1)
        image: Any = (*array.shape[1:], 1)[:3] if array.ndim in (3, 4) else None
        marked = set(categorical or ())
        kinds = [Kind.CATEGORIES if c in marked else Kind.NUMBERS for c in range(values.shape[1])]
        columns = tuple(Column(kind=kind) for kind in kinds) if marked else like

    def rebuild(made: Array, _result: Any) -> Array:
        return made.astype(array.dtype, copy=False).reshape(-1, *array.shape[1:])

    return Features(values, rebuild, columns, image)


def labels_of(y: Any, name: str, like: Labels | None, comm: Any) -> Labels:
    """`like` has the source's labels, if these are a target's."""
    with together(comm):
        array = np.asarray(y)
    if array.dtype.kind in "iub":
        names, codes = None, np.require(array, np.int64, ["C", "A"])

        def decode(codes: Array) -> Array:
            return codes.astype(array.dtype, copy=False)
    else:
        classes, codes = np.unique(array, return_inverse=True)
        names = tuple(map(str, classes))

        def decode(codes: Array) -> Array:
            return np.asarray(classes[codes])

    return Labels(codes, names, decode, decode)


def numbers_of(values: Any, name: str) -> Array:
    """One float64 a row, for weights and times. It calls no MPI."""
    return np.require(values, np.float64, ["C", "A"])


def keys_of(values: Any, name: str) -> Array:
    """One int64 a row, equal where the values are, on any rank. It calls no MPI."""
    return np.require(values, np.int64, ["C", "A"])


def mask_of(values: Any, name: str) -> Array:
    """One uint8 a row. It calls no MPI."""
    return np.require(values, np.bool_, ["C", "A"]).view(np.uint8)
