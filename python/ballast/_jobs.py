"""A function for each job of the library."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from ctypes import byref
from functools import cache
from typing import Any

import numpy as np

from ballast._catalogue import Method, Option, Trait, Type, jobs
from ballast._errors import BallastWarning
from ballast._inputs import features_of, keys_of, labels_of, mask_of, numbers_of, predictions_of
from ballast._inputs.margins import margins_text
from ballast._library import CInputs, c_texts, library
from ballast._model import Model
from ballast._ranks import Rank, alone, check_comm, count_threads, on_mpi, on_threads, together
from ballast._result import Part, Result
from ballast._signatures import bind, docstring_of, options_of, required_of, signature_of
from ballast._tables import Array, Column, Features, Labels, Rows, make_table

# With fewer rows for each, another thread costs more than it saves.
_ROWS_PER_THREAD = 2048

_PER_ROW = {
    "weight": ("weights", numbers_of),
    "fold_by": ("fold_keys", keys_of),
    "time": ("times", numbers_of),
    "split": ("split", mask_of),
}


def _word(value: Any) -> str:
    """Classes are numbers to the library unless they are texts, so True is 1 and 2.0 is 2."""
    if isinstance(value, (bool, np.bool_)):
        return str(int(value))
    if isinstance(value, (float, np.floating)):
        return repr(float(value)).removesuffix(".0")
    return str(value)


def _class_word(label: Any, names: tuple[str, ...] | None) -> str:
    """A name that a list could not hold goes by its code."""
    word = label if isinstance(label, str) else _word(label)
    if names and word not in names and str(label) in names:
        word = str(label)
    plain = word == word.strip() and not set(word) & set(",=:")
    if plain or not names or word not in names:
        return word
    code = str(names.index(word))
    while code in names:  # a name comes before a code
        code = f"0{code}"
    return code


def _check_named(option: Option, labels: Iterable[Any], names: tuple[str, ...] | None) -> None:
    """The library would take a number for a class's code, which the caller never saw."""
    if not names:
        return
    for label in labels:
        word = _word(label)
        if word.isdigit() and word not in names and str(label) not in names:
            raise ValueError(
                f"`{option.keyword}` names class {label}, which the data does not have; use the "
                f"labels' own values, such as {names[0]!r}"
            )


def _entry(option: Option, value: Any, names: tuple[str, ...] | None) -> str:
    if option.name == "margins":
        return f"margins={margins_text(value)}"
    if option.name == "on":
        names = None  # it lists columns, and not classes
    if isinstance(value, np.ndarray):
        value = value.tolist()
    elif hasattr(value, "iloc") and value.ndim == 1 and value.dtype.kind in "iuf":
        value = value.to_dict()  # as from value_counts()
    if option.type == Type.SWITCH:
        if not isinstance(value, (bool, np.bool_)):
            raise ValueError(f"`{option.keyword}` cannot be {value!r}; give True or False")
        text = "true" if value else "false"
    elif isinstance(value, Mapping):
        _check_named(option, value, names)
        text = ",".join(f"{_class_word(key, names)}={_word(v)}" for key, v in value.items())
    elif isinstance(value, Iterable) and not isinstance(value, (str, bytes)):
        _check_named(option, value := list(value), names)
        text = ",".join(_class_word(item, names) for item in value)
    elif option.type == Type.TEXT:
        _check_named(option, [value] if option.name in ("class", "reference") else [], names)
        text = _class_word(value, names)
    else:
        # A ratio of 1.0 is no class, and so keeps its point.
        text = repr(float(value)) if isinstance(value, (float, np.floating)) else str(value)
    return f"{option.name}={text}"


def _rows(given: dict[str, Any], prefix: str, features: Features, labels: Labels | None) -> Rows:
    rows = Rows(features, labels)
    arrays = {"y_target" if prefix else "y": labels.codes if labels else None}
    for name, (member, convert) in _PER_ROW.items():
        if given.get(prefix + name) is not None:
            arrays[prefix + name] = convert(given[prefix + name], prefix + name)
            setattr(rows, member, arrays[prefix + name])
    for name, array in arrays.items():
        if array is not None and array.shape != (len(features.values),):
            raise ValueError(
                f"`{name}` has the shape {array.shape}, but there are {len(features.values)} rows; "
                "give one value for each"
            )
    return rows


def _bare(values: Array) -> Features:
    return Features(values, lambda made, _result: made)


def _classes_of(model: Model | None) -> Labels | None:
    """For labels to be matched to by name."""
    if not model or "classes" not in model.description:
        return None
    classes = model.description["classes"]
    names = None if classes["numeric"] else tuple(classes["names"])
    return Labels(model._codes, names, model._decode, lambda codes, _result: codes)


def _continuous(job: Method, given: dict[str, Any], model: Model | None) -> bool | None:
    """Whether `y` is; None if that depends on its values."""
    steps = {step.partition(":")[0].strip() for step in str(given.get("methods")).split(",")}
    chosen = [job, *(method for method, _ in job.walk() if method.name in steps)]
    if given.get("continuous") or any(m.traits & Trait.NEEDS_CONTINUOUS_LABELS for m in chosen):
        return True
    if model:
        return bool(model.description["kind"] == "regressor")
    return None if job.traits & Trait.TAKES_CONTINUOUS_LABELS else False


def _tables(job: Method, given: dict[str, Any], model: Model | None, comm: Any) -> dict[str, Rows]:
    """By their names in ballast_inputs. Predictions that are classes set `hard` in `given`."""

    def labels(name: str, like: Labels | None, continuous: bool | None) -> Labels | None:
        y = given.get(name)
        if y is None or isinstance(y, Labels):
            return y
        return labels_of(y, name, like, comm, continuous)

    y, marked = (
        labels("y", _classes_of(model), _continuous(job, given, model)),
        given.get("categorical"),
    )
    if y and job.name == "evaluate" and not model:
        scores = given.get("threshold") is not None or given.get("hard") is False
        source, hard = predictions_of(given["X"], "X", y, scores, comm)
        if hard:
            given["hard"] = True
    elif y and given.get("predictions"):
        source, _ = predictions_of(given["X"], "X", y, False, comm)
    elif given.get("X") is not None:
        source = features_of(given["X"], "X", marked, model._columns if model else None, comm)
    elif y and job.traits & Trait.TAKES_NO_FEATURES:
        source = _bare(np.empty((len(y.codes), 0)))
    else:
        return {}
    target = None
    if y and given.get("predictions"):
        target, _ = predictions_of(given["X_target"], "X_target", y, False, comm)
    elif given.get("X_target") is not None:
        like = source.columns or (Column(),) * source.values.shape[1]
        target = features_of(given["X_target"], "X_target", marked, like, comm)
    y_target, groups = (
        labels("y_target", y, y.continuous if y else None),
        labels("group", None, False),
    )
    with together(comm):
        tables = {"table": _rows(given, "", source, y)}
        if target:
            tables["target"] = _rows(given, "target_", target, y_target)
        for name in ("y_target", "target_weight", "target_fold_by"):
            if not target and given.get(name) is not None:
                raise ValueError(f"`{name}` needs a target; add `X_target`")
        if groups:
            tables["groups"] = Rows(_bare(np.empty((len(groups.codes), 0))), groups)
        if given.get("expect") is not None:
            tables["quantity"] = Rows(_bare(numbers_of(given["expect"], "expect").reshape(-1, 1)))
    return tables


class _Output:
    """Resampled rows, which the ranks make in place in one array."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self.made: dict[str, Array] = {}

    def fill(self, rank: Rank, table: int | None, part: Part) -> None:
        source = self._rows.features.values
        narrow = source.dtype == np.float32 or source.dtype.itemsize <= 2
        labels = self._rows.labels
        if rank.comm is None:
            total = int(library.ballast_result_number(part.handle, b"output_rows"))
        else:
            total = len(part.view("origin"))
        with together(rank.comm):
            # Whichever thread comes first provides it; the others' pages are never touched.
            fresh = np.empty((total, source.shape[1]), np.float32 if narrow else np.float64)
            own = rank.share(total)
            values = self.made.setdefault("X", fresh)[own].ctypes.data
            codes = None
            if labels:
                blank = np.empty(total, labels.codes.dtype)
                codes = self.made.setdefault("y", blank)[own].ctypes.data
        rank.call("resampled_rows", table, part.handle, values, codes)

    def finish(self, result: Result) -> None:
        result.__dict__["X"] = self._rows.features.rebuild(self.made["X"], result)
        if self._rows.labels:
            result.__dict__["y"] = self._rows.labels.rebuild(self.made["y"], result)
        result.datasets[:0] = self.made


def _warn(message: str) -> None:
    """At the first line outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, BallastWarning, stacklevel=level)


def _class_names(model: Model | None, tables: dict[str, Rows]) -> tuple[str, ...] | None:
    labels = tables["table"].labels if tables else None
    if labels or not model or "classes" not in model.description:
        return labels.names if labels else None
    names = tuple(model.description["classes"]["names"])
    return names if (model._codes == np.arange(len(names))).all() else None


@cache
def _options(name: str) -> dict[str, Option]:
    return {keyword: declared[0][1] for keyword, declared in options_of(jobs()[name]).items()}


def run(
    name: str, given: dict[str, Any], report: bool = True, warn: Callable[[str], None] = _warn
) -> Result | Model:
    """`given` has the function's arguments. Without `report`, a resampling draws no plots.

    A job that is given as "brief" runs on the calling thread, where Ctrl-C must wait for it.
    """
    job, comm, model = jobs()[name], given.get("comm"), given.get("model")
    if comm is not None:
        check_comm(comm)
    with together(comm):
        for needed in required_of(name):
            if given.get(needed) is None:
                raise ValueError(f"`{needed}` cannot be None; {name} needs it")
        if model is not None and not isinstance(model, Model):
            raise TypeError("`model` must be a ballast.Model, from train or load")
        if comm is not None and given.get("n_jobs") is not None:
            raise ValueError("`n_jobs` and `comm` both choose the ranks; give one of them")
    tables = _tables(job, given, model, comm)
    names = _class_names(model, tables)
    with together(comm):
        entries = [
            _entry(option, given[keyword], names)
            for keyword, option in _options(name).items()
            if given.get(keyword) is not None
        ]
        dry_run = given.get("dry_run")
        output = _Output(tables["table"]) if name == "resample" and not dry_run else None
        options = c_texts(entries + (["plan-only", *["plots"] * report] if output else []))

    def work(rank: Rank) -> Part:
        handles = {member: make_table(rank, rows) for member, rows in tables.items()}
        inputs, part = CInputs(model=model._handle if model else None, **handles), Part()
        call = "estimate" if dry_run else "run"
        rank.call(call, job.name.encode(), byref(inputs), options, byref(part.handle))
        if output:
            output.fill(rank, handles["table"], part)
        return part

    rows = sum(len(each.features.values) for each in tables.values()) if tables else sys.maxsize
    if comm is not None:
        parts = on_mpi(work, comm)
    elif given.get("brief"):
        parts = [alone(work)]
    else:
        threads = count_threads(given.get("n_jobs"), rows // _ROWS_PER_THREAD)
        parts = on_threads(work, threads, given.get("progress"))
    result = Result(parts)
    if output:
        output.finish(result)
    if model and "classes" in result.summary and "prediction" in result.datasets:
        result.__dict__["prediction"] = model._decode(result.prediction)
    for message in result.summary["warnings"] if comm is None or comm.Get_rank() == 0 else ():
        warn(message)
    return _with_model(job, parts[0], result, tables)


def _with_model(job: Method, part: Part, result: Result, tables: dict[str, Rows]) -> Result | Model:
    if not library.ballast_result_model(part.handle):
        return result
    if job.name != "train":
        result.model = Model(part, result.summary)
        return result
    model, labels = Model(part, result.summary, result), tables["table"].labels
    if labels and "classes" in result.summary:
        model._labels = labels.decode(model._codes)
    return model


def function_for(name: str) -> Callable[..., Any]:
    job = jobs()[name]
    signature = signature_of(job)

    def function(*arguments: Any, **keywords: Any) -> Result | Model:
        return run(name, bind(name, signature, arguments, keywords))

    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = "ballast", docstring_of(job)
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function
