"""Trained models, and the files that the program keeps them in."""

import ctypes
import json
import os
import tempfile
from ctypes import byref
from functools import cached_property
from typing import Any

import numpy as np

import ballast
from ballast._library import library
from ballast._ranks import alone
from ballast._result import Part, Result
from ballast._tables import Array, Column, Kind

_FORMAT = 1


class Model:
    """What `train` gives, and `weigh_covariate` with keep_model=True. It can be pickled."""

    __module__ = "ballast"

    def __init__(self, part: Part, summary: dict[str, Any], result: Result | None = None) -> None:
        self._part, self.summary, self._result = part, summary, result
        self._labels: Array | None = None  # the caller's own, where it was trained here

    @property
    def _handle(self) -> int:
        return int(library.ballast_result_model(self._part.handle))

    def _pack(self) -> bytes:
        size = library.ballast_model_pack(self._handle, None, 0)
        buffer = ctypes.create_string_buffer(size)
        if size == 0 or library.ballast_model_pack(self._handle, buffer, size) != size:
            raise MemoryError("out of memory for the model")
        return buffer.raw

    @cached_property
    def description(self) -> dict[str, Any]:
        """Its learner, features and classes, as in a model file."""
        described: dict[str, Any] = json.loads(self._pack().split(b"\0", 1)[0])
        return described

    @cached_property
    def _columns(self) -> tuple[Column, ...]:
        return tuple(map(_column, self.description["features"]))

    @cached_property
    def _codes(self) -> Array:
        """What the library predicts for each class."""
        classes = self.description["classes"]
        numbers = classes["names"] if classes["numeric"] else range(len(classes["names"]))
        return np.array([int(code) for code in classes.get("codes", numbers)])

    @property
    def verdict(self) -> str | None:
        """What its training came to; None for a model that was loaded."""
        return self._result.verdict if self._result else None

    @property
    def classes(self) -> Array:
        """A classifier's labels, in the order of its probabilities."""
        if "classes" not in self.description:
            raise AttributeError("only a classifier has classes")
        if self._labels is not None:
            return self._labels
        classes = self.description["classes"]
        return np.array([int(n) if classes["numeric"] else n for n in classes["names"]])

    def _decode(self, codes: Array) -> Array:
        """Rows that were dropped have no class, and are masked."""
        order = np.argsort(self._codes)
        found = order[np.searchsorted(self._codes, codes, sorter=order).clip(max=len(order) - 1)]
        dropped = self._codes[found] != codes
        labels: Array = self.classes[found]
        return np.ma.masked_array(labels, dropped) if dropped.any() else labels

    def predict(self, X: Any, **options: Any) -> Array:
        """Each row's class, value, score, log density or weight; see ballast.predict."""
        result = ballast.predict(self, X, dry_run=False, **options)
        name = "prediction" if "prediction" in result.datasets else result.datasets[0]
        values: Array = getattr(result, name)
        return values

    def predict_proba(self, X: Any, **options: Any) -> Array:
        """A classifier's probabilities, with a column for each of its classes."""
        values: Array = ballast.predict(self, X, **options).probability
        return values

    def save(self, path: str | os.PathLike[str], force: bool = False) -> None:
        """Writes a file that the program reads, whole or not at all. Under MPI, one rank saves."""
        h5py = _h5py()
        text, checksum, values = self._pack().split(b"\0", 2)
        with tempfile.TemporaryDirectory(dir=os.path.dirname(os.path.abspath(path))) as folder:
            built = os.path.join(folder, "model.h5")
            with h5py.File(built, "w") as file:
                file.attrs["ballast_format"] = _FORMAT
                file["ballast/summary"] = np.bytes_(json.dumps(self.summary).encode())
                file["ballast"].attrs["version"] = np.bytes_(ballast.__version__)
                file["model/description"] = np.bytes_(text)
                file["model"].attrs["checksum"] = np.bytes_(checksum)
                start = 0
                for array in self.description["arrays"]:
                    rows, columns = array["shape"]
                    flat = np.frombuffer(values, array["type"], rows * columns, start)
                    shape = (rows, columns) if columns > 1 else -1
                    file[f"model/arrays/{array['name']}"] = flat.reshape(shape)
                    start += flat.nbytes
            if not force and os.path.lexists(path):
                raise FileExistsError(f"{path} already exists; replace it with force=True")
            os.replace(built, path)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (self._pack(), self.summary, self._labels)

    def __repr__(self) -> str:
        described = self.description
        return f"<ballast.Model: {described['learner']} on {len(described['features'])} features>"

    def _repr_html_(self) -> str | None:
        return self._result._repr_html_() if self._result else None


def _column(feature: dict[str, Any]) -> Column:
    named = feature.get("categories", {"names": []})
    by_code = dict(zip(named.get("codes", range(len(named["names"]))), named["names"], strict=True))
    # Codes without a name, as an HDF5 enumeration may skip, get one that no value has.
    dense = min(by_code, default=0) >= 0 and max(by_code, default=0) < 1 << 16
    codes = range(max(by_code, default=-1) + 1) if dense else ()
    categories = tuple(by_code.get(code, f"\x01{code}") for code in codes)
    kind = Kind.CATEGORIES if feature["categorical"] else Kind.NUMBERS
    return Column(feature.get("name"), feature.get("unit"), kind, categories)


def _unpack(packed: bytes, summary: dict[str, Any], labels: Array | None = None) -> Model:
    part = Part()
    alone(lambda rank: rank.call("model_unpack", packed, len(packed), byref(part.handle)))
    model = Model(part, summary)
    model._labels = labels
    return model


def _h5py() -> Any:
    try:
        import h5py
    except ImportError as error:
        raise ImportError("model files need h5py: pip install h5py") from error
    return h5py


def _bytes(value: Any) -> bytes:
    return value.encode() if isinstance(value, str) else bytes(value)


def load(path: str | os.PathLike[str]) -> Model:
    """A model that Model.save or the program wrote."""
    with _h5py().File(path, "r") as file:
        if "model/description" not in file or "ballast_format" not in file.attrs:
            raise ValueError(f"{path} is not a ballast model; make one with train")
        if file.attrs["ballast_format"] > _FORMAT:
            raise ValueError(f"{path} is in a later format; use a newer ballast")
        try:
            text = _bytes(file["model/description"][()])
            parts = [text, b"\0", _bytes(file["model"].attrs["checksum"]), b"\0"]
            for array in json.loads(text)["arrays"]:
                values = file[f"model/arrays/{array['name']}"][()]
                parts.append(values.astype(array["type"]).tobytes())
            summary = json.loads(_bytes(file["ballast/summary"][()]))
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"the model in {path} is damaged; copy it again") from error
    summary.pop("plots", None)
    return _unpack(b"".join(parts), summary)
