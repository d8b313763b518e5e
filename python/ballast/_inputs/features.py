"""Rows of features: at once if they are numbers of one dtype, and otherwise column by column."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ballast._inputs import coding
from ballast._inputs.agreement import agree_on_table, conform, gather, outline_of, settle
from ballast._inputs.cells import Cells, Table
from ballast._inputs.choosing import marked_columns, matching_columns
from ballast._inputs.levels import as_levels
from ballast._inputs.opening import about, open_table
from ballast._inputs.parents import Parents
from ballast._library import TYPES
from ballast._ranks import together
from ballast._tables import Array, Column, Features, Kind

_FLOATS = TYPES[:2]


def features_of(
    X: Any,
    name: str,
    categorical: Sequence[int | str] | None,
    like: tuple[Column, ...] | None,
    comm: Any,
) -> Features:
    """`like` has the columns of the source or the model that these rows are to meet."""
    plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype in _FLOATS and X.size > 0
    simple = plain and categorical is None and like is None and comm is None
    if simple and X.flags.c_contiguous and X.flags.aligned:
        return Features(X, _as_made)
    with together(comm):
        table = open_table(X, name)
    table = agree_on_table(table, name, comm)
    with together(comm):
        _check_shape(table.shape, name)
        order = matching_columns(table, like, name) if like else list(range(table.width))
        marked = set() if like else marked_columns(table, categorical, name)
        own = table.block_type()
    dtypes = [dtype for rows, dtype in gather((table.shape[0], own), comm) if rows]
    alike = all(dtype is not None and dtype == dtypes[0] for dtype in dtypes)
    recoded = any(c.categories and (table.names or coding.are_names(c)) for c in like or ())
    if alike and not recoded and order == list(range(table.width)):
        with together(comm):
            return _at_once(table, name, marked, like, comm)
    return _by_column(table, name, order, marked, like, comm)


def _as_made(made: Array, _result: Any) -> Array:
    return made


def _check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) < 2:
        raise ValueError(
            f"`{name}` has one dimension, but needs rows and columns; for a single feature pass "
            f"{name}.reshape(-1, 1) or a frame of one column, and for a single row [{name}]"
        )
    if 0 in shape[1:]:
        raise ValueError(f"`{name}` has no columns; pass at least one")


def _image(shape: tuple[int, ...]) -> Any:
    return (*shape[1:], 1)[:3] if len(shape) in (3, 4) else None


def _at_once(
    table: Table, name: str, marked: set[int], like: tuple[Column, ...] | None, comm: Any
) -> Features:
    block = table.block()
    dtype, stored = block.dtype, block.dtype.newbyteorder("=")
    if stored not in TYPES:
        stored = np.dtype("u1" if dtype.kind == "b" else "f4")
    values = np.require(block, stored, ["C", "A"]).reshape(len(block), table.width)
    columns = like
    if not like and (marked or table.names or table.whole):
        usual = Kind.WHOLE_NUMBERS if table.whole else Kind.NUMBERS
        kinds = [Kind.CATEGORIES if c in marked else usual for c in range(table.width)]
        names = table.names or [None] * table.width
        columns = tuple(Column(n, None, kind) for n, kind in zip(names, kinds, strict=True))

    def rebuild(made: Array, result: Any) -> Any:
        index = Parents(result, table.shape[0], comm).of_index(table.index)
        with together(comm):
            rows = coding.cast(made, dtype).reshape(len(made), *table.shape[1:])
            return table.write_block(rows, index)

    return Features(values, rebuild, columns, _image(table.shape))


def _by_column(
    table: Table,
    name: str,
    order: list[int],
    marked: set[int],
    like: tuple[Column, ...] | None,
    comm: Any,
) -> Features:
    subjects = [f"column {table.names[c] if table.names else c!r} of `{name}`" for c in order]
    # Finding levels is slow, and they take little room. Other columns are read anew, so that no
    # second copy of the table is held.
    coded: dict[int, Cells] = {}

    def read(c: int) -> Cells:
        if c in coded:
            return coded[c]
        cells = table.read(order[c], bool(like[c].categories) if like else c in marked)
        if like and cells.kind in "if" and coding.are_names(like[c]):
            cells = as_levels(cells)
        return coded.setdefault(c, cells) if cells.kind == "c" else cells

    outlines = []
    with together(comm):
        for c, subject in enumerate(subjects):
            with about(subject):
                outlines.append(outline_of(read(c)))
    shared = list(zip(*gather(outlines, comm), strict=True))
    blank = [not any(outline.has_values for outline in each) for each in shared]
    patterns, columns, per_level = [], [], []
    with together(comm):
        for c, subject in enumerate(subjects):
            with about(subject):
                patterns.append(pattern := settle(list(shared[c])))
                if not like:
                    own = table.names[c] if table.names else None
                    column, numbers = coding.describe(pattern, own, c in marked), None
                elif blank[c]:
                    column, numbers = like[c], None
                else:
                    column, numbers = coding.meet(pattern, like[c], table.names is None)
            columns.append(column)
            per_level.append(numbers)
        narrow = all(map(coding.fits_float32, patterns, columns))
        values = np.empty((table.shape[0], len(order)), np.float32 if narrow else np.float64)
        for c, subject in enumerate(subjects):
            with about(subject):
                coding.encode(conform(read(c), patterns[c]), columns[c], per_level[c], values[:, c])

    def rebuild(made: Array, result: Any) -> Any:
        parents = Parents(result, table.shape[0], comm)
        rows = [parents.of_cells(conform(read(c), each)) for c, each in enumerate(patterns)]
        index = parents.of_index(table.index)
        with together(comm):
            for c, cells in enumerate(rows):
                if not blank[c]:  # else what was imputed stands for no value of the caller's
                    coding.overwrite(cells, columns[c], made[:, c], parents.new)
                if cells.nulls is not None and not cells.nulls.any():
                    rows[c] = replace(cells, nulls=None)
            return table.write(rows, index)

    return Features(values, rebuild, tuple(columns), _image(table.shape))
