"""Labels: numbers stand for themselves, and any other class has a name and a code."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ballast._inputs import levels
from ballast._inputs.agreement import agree_on_table, conform, gather, outline_of, settle
from ballast._inputs.cells import Cells, Unfit
from ballast._inputs.numpy_table import plain_values
from ballast._inputs.objects import kind_of, objects_of
from ballast._inputs.opening import about, open_column
from ballast._inputs.parents import Parents
from ballast._inputs.per_row import refuse_missing
from ballast._ranks import together
from ballast._tables import Array, Labels

_Back = Callable[[Array], Array]  # from codes to the values of cells


def labels_of(
    y: Any, name: str, like: Labels | None, comm: Any, continuous: bool | None = False
) -> Labels:
    """`like` has the source's labels if these are a target's, or the classes of a model.

    With `continuous` None, they are so if some row has a fraction.
    """
    plain = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "ib" and y.size > 0
    if plain and like is None and comm is None and not continuous:

        def restore(codes: Array, _result: Any = None) -> Array:
            return codes.astype(y.dtype, copy=False)

        codes = np.ascontiguousarray(y, np.int64)
        return Labels(codes if codes.flags.aligned else codes.copy(), None, restore, restore)
    with together(comm):
        table = open_column(y, name)
    table = agree_on_table(table, name, comm)
    known = like.names if like else None
    with together(comm), about(f"`{name}`"):
        cells = table.read(0)
        refuse_missing(cells)
        fractions = cells.kind == "f" and bool((np.floor(cells.values) < cells.values).any())
    if continuous is None:
        continuous = like.continuous if like else any(gather(fractions, comm))
    if continuous:
        return _quantities(table, cells, name, comm)
    with together(comm), about(f"`{name}`"):
        if cells.kind in "if":
            _check_whole(cells.values)
        if cells.kind in "Mm" or (known is not None and cells.kind != "c"):
            cells = levels.as_levels(cells)
        outline = outline_of(cells)
    outlines = gather(outline, comm)
    with together(comm), about(f"`{name}`"):
        pattern = settle(outlines)
        cells = conform(cells, pattern)
        if cells.levels is None:
            codes, names = np.require(cells.values, np.int64, ["C", "A"]), None
            back: _Back = partial(np.asarray, dtype=pattern.values.dtype)
        else:
            per_level, names = _codes_of_levels(cells, like)
            codes, back = cells.spread(per_level), _inverse(per_level)

    def cells_of(codes: Array) -> Cells:
        made = replace(pattern, values=back(codes), nulls=None, objects=None)
        return made if pattern.objects is None else replace(made, objects=objects_of(made))

    def decode(codes: Array) -> Array:
        labels = plain_values(replace(cells_of(codes), objects=None))
        return np.array(labels.tolist()) if names is None and labels.dtype == object else labels

    def rebuild(codes: Array, result: Any) -> Any:
        index = Parents(result, table.shape[0], comm).of_index(table.index)
        with together(comm):
            return table.write([cells_of(codes)], index)

    return Labels(codes, names, decode, rebuild)


def _quantities(table: Any, cells: Cells, name: str, comm: Any) -> Labels:
    with together(comm), about(f"`{name}`"):
        if cells.kind not in "bif" and len(cells.values):
            raise Unfit("holds no numbers, but a continuous label is wanted")
        outline = outline_of(cells)
    outlines = gather(outline, comm)
    with together(comm), about(f"`{name}`"):
        pattern = settle(outlines)
        values = np.require(conform(cells, pattern).values, np.float64, ["C", "A"])

    def rebuild(made: Array, result: Any) -> Any:
        index = Parents(result, table.shape[0], comm).of_index(table.index)
        stored = (made if pattern.kind == "f" else np.rint(made)).astype(pattern.values.dtype)
        with together(comm):
            return table.write([replace(pattern, values=stored, nulls=None, objects=None)], index)

    return Labels(values, None, np.asarray, rebuild)


def _check_whole(numbers: Array) -> None:
    if numbers.dtype.kind == "f":
        wrong = (numbers != np.floor(numbers)) | (np.abs(numbers) >= np.float64(2**63))
    else:
        wrong = numbers > np.iinfo(numbers.dtype).max >> (numbers.dtype == np.uint64)
    if wrong.any():
        raise Unfit(
            f"holds {numbers[wrong][0]}; here labels are classes, so give whole numbers below "
            "2^63, booleans or text"
        )


def _codes_of_levels(cells: Cells, like: Labels | None) -> tuple[Array, tuple[str, ...] | None]:
    assert cells.levels is not None
    own = levels.names_of(cells)
    kinds = {kind_of(type(level)) for level in cells.levels}
    if like and like.names is not None:
        if kinds <= set("bif") and all(levels.number_in(name) is None for name in like.names):
            raise Unfit(
                f"holds numbers, but is to meet classes such as {like.names[0]!r}; give those"
            )
        return levels.match(own, like.names, levels.holds_texts(cells))
    truths = {"false": 0, "true": 1}
    numbers = [truths.get(name.lower(), levels.integer_in(name)) for name in own]
    if None not in numbers and (like or kinds <= set("bif")):
        return np.array(numbers, np.int64), None
    if like:
        text = own[numbers.index(None)]
        raise Unfit(f"holds {text!r}, but is to meet classes that are whole numbers; give those")
    return np.arange(len(own), dtype=np.int64), own


def _inverse(per_level: Array) -> _Back:
    order = np.argsort(per_level)
    return lambda codes: order.take(np.searchsorted(per_level[order], codes), mode="clip")
