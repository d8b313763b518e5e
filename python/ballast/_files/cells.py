"""Arrow's values as the numbers that the program reads, and back."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from ballast._errors import BallastWarning

SINCE = " since 1970-01-01"
STEPS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
# Stands for a type that Arrow lacks, so that the column can be named and left out.
FOREIGN = pa.struct([])

_BATCH_CELLS = 1 << 21
# A null is stored as the usual NaN, and a NaN as one with a further bit, which float32 keeps too.
_NAN_BIT = np.uint64(1 << 50)
_TRUE_NAN = (np.float64("nan").view(np.uint64) | _NAN_BIT).view(np.float64)
_TEXTS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def batch_rows(cells_in_a_row: int) -> int:
    return max(1, _BATCH_CELLS // max(1, cells_in_a_row))


def is_list(type: Any) -> bool:
    return bool(types.is_list(type) or types.is_large_list(type) or types.is_fixed_size_list(type))


def is_text(type: Any) -> bool:
    return type in _TEXTS


def plain_type(type: Any) -> Any:
    """The type of the values, without a dictionary or an extension around it."""
    return type.value_type if types.is_dictionary(type) else getattr(type, "storage_type", type)


def without_views(type: Any) -> Any:
    """Polars writes text as views, which few of Arrow's functions take."""
    if types.is_dictionary(type):
        return pa.dictionary(type.index_type, without_views(type.value_type), type.ordered)
    if types.is_string_view(type):
        return pa.large_string()
    return pa.large_binary() if types.is_binary_view(type) else type


def plain(array: Any) -> Any:
    if types.is_dictionary(array.type):
        return array.dictionary_decode()
    return getattr(array, "storage", array)


def leaf_type(type: Any) -> Any:
    type = plain_type(type)
    return leaf_type(type.value_type) if is_list(type) else type


def unit_of(type: Any) -> str:
    if types.is_date(type):
        return ("days" if type == pa.date32() else "milliseconds") + SINCE
    if types.is_timestamp(type):
        return STEPS[type.unit] + SINCE
    return STEPS[type.unit] if types.is_time(type) or types.is_duration(type) else ""


def is_whole(type: Any) -> bool:
    return bool(types.is_integer(type) or unit_of(type))


def is_storable(type: Any) -> bool:
    leaf = leaf_type(type)
    tests = (is_whole, types.is_floating, types.is_decimal, types.is_boolean, types.is_null)
    return is_text(plain_type(type)) or any(test(leaf) for test in tests)


def integer_type(type: Any) -> Any:
    return type if types.is_integer(type) else pa.int32() if type.bit_width == 32 else pa.int64()


def with_room(type: Any, count: int) -> Any:
    """A dictionary's type, with indices that can tell so many values apart."""
    fits = count <= np.iinfo(type.index_type.to_pandas_dtype()).max
    return type if fits else pa.dictionary(pa.int32(), type.value_type, type.ordered)


def to_numpy(array: Any) -> Any:
    return array.to_numpy(zero_copy_only=False)


def leaves(array: Any, shape: Sequence[int]) -> Any:
    """The values in lists of this shape, one after another. A null list gives as many nulls."""
    for size in shape:
        array = plain(array)
        flat = array.flatten()
        if array.null_count:
            valid = np.repeat(to_numpy(array.is_valid()), size)
            flat = flat.take(pa.array(np.cumsum(valid) - 1, mask=~valid))
        array = flat
    return plain(array)


def nest(flat: Any, shape: Sequence[int], nulls: bool = False) -> Any:
    """The reverse of `leaves`. With `nulls`, a row of nothing but nulls is a null."""
    array = flat
    for size in reversed(shape):
        array = pa.FixedSizeListArray.from_arrays(array, size)
    if shape and nulls and flat.null_count:
        empty = to_numpy(flat.is_null()).reshape(len(array), -1).all(axis=1)
        return pa.FixedSizeListArray.from_arrays(array.values, shape[0], mask=pa.array(empty))
    return array


def integers(array: Any) -> Any:
    """Whole numbers, dates and times exactly, with 0 for a null."""
    return to_numpy(array.view(integer_type(array.type)).fill_null(0))


def numbers(array: Any, categories: Any = None) -> Any:
    """float64, with NaN for a null. A text is its position in `categories`."""
    if categories is not None:
        array = pc.index_in(array.cast(pa.large_string()), categories)
    elif types.is_floating(array.type):
        values = to_numpy(array).astype(np.float64)
        if (nan := np.isnan(values)).any():
            values[nan] = np.where(to_numpy(array.is_valid())[nan], _TRUE_NAN, np.nan)
        return values
    elif types.is_decimal(array.type):
        array = array.cast(pa.string())  # The direct cast does not give the nearest float.
    elif is_whole(array.type):
        array = array.view(integer_type(array.type))
    return to_numpy(array.cast(pa.float64(), safe=False))


def nulls_in(values: Any, type: Any) -> Any:
    """Which of the values that `numbers` gave stand for a null."""
    missing = np.isnan(values)
    if types.is_floating(type) and missing.any():
        missing &= values.astype(np.float64).view(np.uint64) & _NAN_BIT == 0
    return missing


def _round(values: Any, type: Any, exact: Any) -> Any:
    limits = np.iinfo(integer_type(type).to_pandas_dtype())
    values = np.rint(values.astype(np.float64))
    if ((values < limits.min) | (values > float(limits.max))).any():
        warnings.warn(f"values beyond the range of {type} became its limits", BallastWarning, 2)
    top = values >= float(limits.max)
    whole = np.where(top, 0, np.maximum(values, limits.min)).astype(limits.dtype)
    whole[top] = limits.max
    # A new row carries its parent's exact value, which counts only if the row is there too.
    return whole if exact is None else np.where(exact.astype(np.float64) == values, exact, whole)


def restore(values: Any, missing: Any, type: Any, exact: Any = None) -> Any:
    """The reverse of `numbers`, for all but text. `exact` has what `integers` gave."""
    if types.is_null(type):
        return pa.nulls(len(values))
    mask = missing if missing.any() else None
    values = values if mask is None else np.where(mask, values.dtype.type(0), values)
    if is_whole(type):
        whole = _round(values, type, exact) if values.dtype.kind == "f" else values
        return pa.array(whole, mask=mask).cast(integer_type(type)).view(type)
    if types.is_decimal(type):
        texts = pa.array(values, mask=mask).cast(pa.string())
        fine = texts.cast(pa.decimal256(76, type.scale + 1), safe=False)
        return pc.round(fine, type.scale).cast(type)
    return pa.array(values.astype(type.to_pandas_dtype(), copy=False), mask=mask)
