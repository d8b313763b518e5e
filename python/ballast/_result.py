"""What a job gives."""

import html
import json
import threading
from contextlib import nullcontext
from ctypes import byref, c_int, c_int64, c_void_p
from itertools import count, takewhile
from typing import TYPE_CHECKING, Any

import numpy as np

from ballast._library import TYPES, library
from ballast._ranks import Rank, alone, reworded
from ballast._tables import Array

if TYPE_CHECKING:
    from ballast._model import Model

# Arrays that are tables even when they have one column.
_TABLES = {"index", "distance", "probability", "X", "X_target"}


class Part:
    """One rank's result in the library, which lives as long as this and the views of it do."""

    def __init__(self) -> None:
        self.handle = c_void_p()
        self.lock = threading.Lock()  # drawing the report writes to the result

    def __del__(self, destroy: Any = library.ballast_result_destroy) -> None:
        destroy(self.handle)

    def names(self) -> list[str]:
        names = (library.ballast_result_array_name(self.handle, i) for i in count())
        return [name.decode() for name in takewhile(bool, names)]

    def view(self, name: str) -> Array:
        kind, rows, columns = c_int(), c_int64(), c_int64()
        shape = byref(kind), byref(rows), byref(columns)
        address = library.ballast_result_array(self.handle, name.encode(), *shape)
        dtype = TYPES[kind.value]
        owner = _Memory(self, address, (rows.value, columns.value), dtype.str)
        return (
            np.asarray(owner) if name in _TABLES or columns.value > 1 else np.asarray(owner)[:, 0]
        )

    def report(self, rank: Rank) -> str:
        page: bytes | None = library.ballast_result_report(rank.context, self.handle)
        if page is None:
            raise MemoryError("out of memory for the report")
        return page.decode(errors="replace")


class _Memory:
    def __init__(self, owner: Part, address: int, shape: tuple[int, int], dtype: str) -> None:
        self.owner = owner
        data = (address, False)
        self.__array_interface__ = {"data": data, "shape": shape, "typestr": dtype, "version": 3}


class Result:
    """A job's datasets, as attributes, and its summary.

    `summary` is what the program prints with --json, and `verdict` says it in a sentence or two.
    Under MPI, each rank has its own rows of the datasets.
    """

    __module__ = "ballast"

    model: "Model"

    def __init__(self, parts: list[Part]) -> None:
        self._parts = parts
        self._page: str | None = None
        self.summary: dict[str, Any] = json.loads(library.ballast_result_summary(parts[0].handle))
        self.summary.pop("plots", None)
        self.verdict: str = library.ballast_result_verdict(parts[0].handle).decode(errors="replace")
        self.summary["warnings"] = list(map(reworded, self.summary["warnings"]))
        if "advice" in self.summary:
            self.summary["advice"] = reworded(self.summary["advice"])
        self.datasets = parts[0].names()

    def __getattr__(self, name: str) -> Any:
        """The ranks' parts are joined only when they are asked for, which spares the memory."""
        if name.startswith("_") or name not in self.__dict__.get("datasets", ()):
            has = ", ".join(self.__dict__.get("datasets", ())) or "none"
            raise AttributeError(f"the result has no {name!r}; its datasets are {has}")
        views = [part.view(name) for part in self._parts]
        joined = np.concatenate(views) if len(views) > 1 else views[0]
        if name == "X" and (image := self.summary.get("image")):
            joined = joined.reshape(-1, *(image if image[2] > 1 else image[:2]))
        return self.__dict__.setdefault(name, joined)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.datasets})

    def __getstate__(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name) for name in self.datasets}
        return {**self.__dict__, **arrays, "_page": self.report(), "_parts": []}

    def __repr__(self) -> str:
        return f"<ballast.Result: {self.verdict}>"

    def report(self) -> str:
        """One self-contained HTML page of plots."""
        with self._parts[0].lock if self._parts else nullcontext():
            self._page = self._page or alone(self._parts[0].report)
        return self._page

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles from the notebook's.
        style = "width:100%;height:600px;border:0;background:white"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.report())}"></iframe>'
