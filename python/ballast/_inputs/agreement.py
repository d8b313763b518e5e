"""One description of the table and of each column, which holds on all ranks."""

import pickle
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ballast._inputs.cells import Cells, Table, Unfit
from ballast._inputs.levels import check_count, in_order, names_of, without_unused
from ballast._inputs.objects import objects_of
from ballast._ranks import together

T = TypeVar("T")


def gather(own: T, comm: Any) -> list[T]:
    if comm is None:
        return [own]
    with together(comm):
        packed = pickle.dumps(own)
    parts = comm.allgather(packed)
    with together(comm):
        return [pickle.loads(part) for part in parts]


def agree_on_table(table: Table, name: str, comm: Any) -> Table:
    """A rank without rows may pass anything empty, and takes the others' columns."""
    outline = (type(table).__name__.removesuffix("Table"), table.shape[1:], table.names)
    held = [(r, o) for r, o in enumerate(gather(table.shape[0] and outline, comm)) if o]
    if not held:
        raise ValueError(f"`{name}` has no rows; pass at least one")
    if comm is None:
        return table
    lead, first = held[0]
    for rank, other in held:
        for what, a, b in zip(("kind", "shape of row", "columns"), first, other, strict=True):
            if a != b:
                raise ValueError(
                    f"`{name}` has the {what} {a} on rank {lead}, but {b} on rank {rank}; pass "
                    "the same on all ranks"
                )
    if len(held) == comm.Get_size():
        return table
    with together(comm):
        empty = table.emptied() if comm.Get_rank() == lead else None
    empty = gather(empty, comm)[lead]
    return table if table.shape[0] or empty is None else empty


@dataclass(frozen=True)
class Outline:
    """What one rank tells the others of a column."""

    cells: Cells  # without rows
    has_rows: bool
    has_values: bool


def outline_of(cells: Cells) -> Outline:
    if cells.levels is not None:
        cells = cells if cells.declared else without_unused(cells)
        assert cells.levels is not None
        check_count(len(cells.levels))
    has_values = not cells.missing().all()
    return Outline(cells.take(np.empty(0, np.intp)), len(cells.values) > 0, has_values)


def _holds_nulls(cells: Cells) -> bool:
    plain = isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iubSU"
    return not plain or cells.nulls is not None


def _breadth(cells: Cells) -> tuple[Any, ...]:
    dtype = cells.values.dtype
    fineness = 0 if cells.kind == "c" else dtype.itemsize
    if cells.kind in "Mm":
        fineness = sum(np.can_cast(f"{cells.kind}8[{s}]", dtype) for s in ("s", "ms", "us", "ns"))
    return (
        cells.objects is not None,
        cells.kind == "f",
        cells.declared,
        fineness,
        _holds_nulls(cells),
    )


def _with_levels(pattern: Cells, each: list[Cells]) -> Cells:
    names = [names_of(cells) for cells in each]
    declared = all(c.declared and own == names[0] for c, own in zip(each, names, strict=True))
    if not declared and any(cells.ordered for cells in each):
        raise Unfit("has other ordered categories on some ranks; declare the same on all")
    listed = [name for own in names for name in own]
    places = {name: place for place, name in reversed(list(enumerate(listed)))}
    check_count(len(places))
    order = sorted(places.values()) if declared else [places[n] for n in in_order(list(places))]
    return replace(pattern, levels=np.concatenate([cells.levels for cells in each])[order])


def settle(outlines: list[Outline]) -> Cells:
    """The pattern of a column: the broadest of the ranks' dtypes, with all their levels."""
    held = [o.cells for o in outlines if o.has_rows]
    each = [o.cells for o in outlines if o.has_rows and o.has_values] or held[:1]
    families = {cells.kind.replace("i", "f") for cells in each}
    if len(families) > 1 or len({str(c.dtype) for c in each if c.objects is not None}) > 1:
        dtypes = " and ".join(sorted({str(cells.dtype) for cells in each}))
        raise Unfit(f"holds other kinds of values on some ranks ({dtypes}); give it one dtype")
    pattern = max(each, key=_breadth)
    if pattern.kind == "i" and not _holds_nulls(pattern):
        # Integers that are all missing on one rank are floats there, and so must be everywhere.
        pattern = max([pattern, *(c for c in held if c.kind == "f")], key=_breadth)
    return pattern if pattern.levels is None else _with_levels(pattern, each)


def _recast(cells: Cells, pattern: Cells) -> Any:
    dtype = pattern.values.dtype
    if cells.kind == pattern.kind == "c":
        known = {name: code for code, name in enumerate(names_of(pattern))}
        return cells.spread(np.array([known.get(n, 0) for n in names_of(cells)], np.int32))
    if cells.values.dtype == dtype and cells.kind == pattern.kind:
        return cells.values
    there = ~cells.missing()
    values = np.zeros(len(there), dtype)
    if there.any():
        with np.errstate(all="ignore"):
            values[there] = own = cells.values[there]
            back = values[there].astype(own.dtype)
        same = (back == own) & (values[there] == own)
        if cells.objects is None and not same.all():
            raise Unfit(f"has values that {pattern.dtype}, as on other ranks, lacks; use one dtype")
    return values


def conform(cells: Cells, pattern: Cells) -> Cells:
    """This rank's cells in the column's pattern."""
    values, nulls, objects = _recast(cells, pattern), cells.nulls, cells.objects
    if cells.kind != pattern.kind or values.dtype != cells.values.dtype:
        nulls = cells.missing()
    if nulls is not None and nulls.any() and not _holds_nulls(pattern):
        raise Unfit(
            f"has missing values, which {pattern.dtype} on other ranks cannot; use one dtype"
        )
    if pattern.objects is not None and objects is None:
        objects = objects_of(replace(cells, example=pattern.example))
    objects = None if pattern.objects is None else objects
    return replace(pattern, values=values, nulls=nulls, objects=objects)
