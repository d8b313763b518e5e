"""Labels, with the forms and the refusals that scikit-learn's users expect."""

import dataclasses
from typing import Any

import numpy as np

from ballast._inputs import labels_of
from ballast._tables import Array, Labels


def _one_vs_all(y: Any) -> Labels:
    marks = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
    if not (((marks == 0) | (marks == 1)).all() and (marks.sum(axis=1) == 1).all()):
        raise ValueError(
            "Multilabel and multioutput targets are not supported. Give `y` one column, or a "
            "column for each class with a single 1 in each row"
        )
    form: Any = type(y)

    def rebuild(codes: Array, _result: Any) -> Any:
        made = np.eye(marks.shape[1], dtype=marks.dtype)[codes]
        if hasattr(y, "iloc"):
            return form(made, columns=y.columns)
        return form(made) if hasattr(y, "toarray") else made.tolist() if form is list else made

    labels = labels_of(marks.argmax(axis=1), "y", None, None)
    return dataclasses.replace(labels, rebuild=rebuild)


def further_axes(y: Any) -> tuple[int, ...]:
    """Only the first row of a list is converted to see them."""
    if not hasattr(y, "shape"):
        y = np.asarray(y[:1] if isinstance(y, (list, tuple)) else y)
    return tuple(y.shape[1:])


def classes_in(y: Any) -> Labels:
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if further_axes(y) > (1,):
        return _one_vs_all(y)
    try:
        return labels_of(y, "y", None, None)
    except ValueError as error:
        # Other code looks for scikit-learn's words.
        if "labels are classes" in str(error):
            error.args = (f"Unknown label type: continuous. {error}",)
        raise


def listed_classes(labels: Labels, summary: dict[str, Any]) -> Array:
    """The caller's labels, in the order of a summary's figures."""
    listed = summary["classes"]
    if labels.names is not None:
        codes = {name: code for code, name in enumerate(labels.names)}
        listed = [codes[str(name)] for name in listed]
    return labels.decode(np.array(listed, np.int64))
