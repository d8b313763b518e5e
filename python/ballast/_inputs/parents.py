"""The caller's rows that resampled rows come from, on whichever rank they are."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ballast._inputs.agreement import gather
from ballast._inputs.cells import Cells
from ballast._tables import Array

_COPY = 1  # origins above it are new rows


class Parents:
    """All of it is collective. It asks the result for nothing until that is needed."""

    def __init__(self, result: Any, rows: int, comm: Any) -> None:
        self._result, self._rows, self._comm = result, rows, comm

    @cached_property
    def new(self) -> Array:
        return np.asarray(self._result.origin > _COPY)

    @cached_property
    def _requests(self) -> tuple[list[Array], Array]:
        """The rows that each rank wants from this one, and each answer's place on arrival."""
        parent, starts = self._result.parent, np.cumsum([0, *self._comm.allgather(self._rows)])
        owner = np.searchsorted(starts, parent, "right") - 1
        order = np.argsort(owner, kind="stable")
        cuts = np.searchsorted(owner[order], np.arange(1, len(starts) - 1))
        wanted = np.split((parent - starts[owner])[order], cuts)
        return self._comm.alltoall(wanted), np.argsort(order)

    def of_array(self, array: Array) -> Array:
        if self._comm is None:
            return np.asarray(array[self._result.parent])
        wanted, places = self._requests
        return np.concatenate(self._comm.alltoall([array[rows] for rows in wanted]))[places]

    def of_cells(self, cells: Cells) -> Cells:
        nulls = np.zeros(self._rows, bool) if cells.nulls is None else cells.nulls
        objects = None if cells.objects is None else self.of_array(cells.objects)
        values = self.of_array(cells.values)
        return replace(cells, values=values, nulls=self.of_array(nulls), objects=objects)

    def of_index(self, index: Any) -> Any:
        """None, for a fresh one, if any row is new."""
        if index is None and self._comm is None:
            return None
        if any(gather(index is None or bool(self.new.any()), self._comm)):
            return None
        if self._comm is None:
            return index.take(self._result.parent)
        wanted, places = self._requests
        # Only ranks with rows have a say in the dtype.
        parts = self._comm.alltoall([index.take(rows) if len(index) else None for rows in wanted])
        first, *others = (part for part in parts if part is not None)
        return first.append(others).take(places)
