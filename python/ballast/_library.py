"""The C library of ballast/ballast.h, through ctypes, which releases the GIL in every call."""

import ctypes
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint, c_void_p
from typing import Any

import numpy as np

OK, BAD_INPUT, UNCORRECTABLE, NO_MEMORY, IO_FAILED, LOST_CONTACT, STOPPED = range(7)

# In the order of ballast_type.
TYPES = [np.dtype(code) for code in ("f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")]


class COption(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("type", c_int),
        ("fallback", c_char_p),
        ("help", c_char_p),
        ("least", c_double),
        ("most", c_double),
        ("words", c_char_p),
        ("placeholder", c_char_p),
        ("methods", c_void_p),
        ("flags", c_uint),
    ]


class CMethod(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("kind", c_int),
        ("summary", c_char_p),
        ("traits", c_uint),
        ("options", POINTER(POINTER(COption))),
        ("base", c_void_p),
    ]


class CColumn(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("unit", c_char_p),
        ("kind", c_int),
        ("category_count", c_int),
        ("categories", POINTER(c_char_p)),
    ]


class CInputs(ctypes.Structure):
    _fields_ = [(name, c_void_p) for name in ("table", "target", "groups", "quantity", "model")]


class CWatch(ctypes.Structure):
    _fields_ = [("stop", c_int), ("phase", c_char_p), ("fraction", c_double)]


SpellFunction = ctypes.CFUNCTYPE(None, c_void_p, c_char_p, c_char_p, c_void_p, c_size_t)

_P = c_void_p
_PER_ROW = ("labels", "weights", "fold_keys", "times", "split", "columns")

# The result's type, and then those of the arguments.
_PROTOTYPES: dict[str, list[Any]] = {
    "version": [c_char_p],
    "context_create_threads": [c_int, c_int, _P],
    "context_create_fortran": [c_int, c_int, _P],
    "context_destroy": [None, _P],
    "context_message": [c_char_p, _P],
    "context_fail": [None, _P, c_int, c_char_p],
    "context_agree": [c_int, _P],
    "context_set_spelling": [None, _P, SpellFunction, _P],
    "share": [c_int64, _P, c_int64, _P],
    "table_borrow": [c_int, _P, _P, c_int, c_int64, c_int, _P],
    "table_destroy": [None, _P],
    **{f"table_set_{name}": [c_int, _P, _P, _P] for name in _PER_ROW},
    "table_set_continuous_labels": [c_int, _P, _P, _P],
    "table_set_named_labels": [c_int, _P, _P, _P, _P, c_int],
    "table_set_image": [c_int, _P, _P, c_int, c_int, c_int],
    "run": [c_int, _P, c_char_p, _P, _P, _P],
    "estimate": [c_int, _P, c_char_p, _P, _P, _P],
    "resampled_rows": [c_int, _P, _P, _P, _P, _P],
    "result_array": [_P, _P, c_char_p, _P, _P, _P],
    "result_array_name": [c_char_p, _P, c_int],
    "result_number": [c_double, _P, c_char_p],
    "result_summary": [c_char_p, _P],
    "result_verdict": [c_char_p, _P],
    "result_report": [c_char_p, _P, _P],
    "result_model": [_P, _P],
    "result_destroy": [None, _P],
    "model_pack": [c_size_t, _P, _P, c_size_t],
    "model_unpack": [c_int, _P, c_char_p, c_size_t, _P],
    "jobs": [POINTER(POINTER(CMethod))],
    "method_at": [POINTER(CMethod), POINTER(COption), c_int],
    "python_attach": [None, _P, _P],
    "python_swap_locale": [_P, _P],
}


def _load() -> ctypes.CDLL:
    loaded = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libballast_python.so"))
    for name, (gives, *takes) in _PROTOTYPES.items():
        function = getattr(loaded, f"ballast_{name}", None)
        if function:
            function.restype, function.argtypes = gives, takes
    return loaded


library = _load()
HAS_MPI = hasattr(library, "ballast_context_create_fortran")


def encode(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{text!r} holds a zero character; take it out")
    return text.encode(errors="backslashreplace")


def c_texts(texts: list[str]) -> "ctypes.Array[c_char_p]":
    """A NULL-terminated list, which keeps its texts alive."""
    return (c_char_p * (len(texts) + 1))(*map(encode, texts))
