"""The columns that --label, --exclude and --categorical mean, as in `ballast import`."""

import re
from argparse import Namespace
from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from ballast._files import cells
from ballast._files.dataset import Dataset, describe
from ballast._files.listing import list_files


def _find(word: str, names: Sequence[str], flag: str) -> list[str]:
    if word in names:
        return [word]
    if re.fullmatch(r"-?[0-9]+", word) and -len(names) <= int(word) < len(names):
        return [names[int(word)]]
    if found := [name for name in names if fnmatchcase(name, word)]:
        return found
    nearest = ", ".join(get_close_matches(word, names, 3, 0))
    raise ValueError(
        f"{flag}: none of the {len(names)} columns is {word!r}; the nearest are {nearest}"
    )


def listed(lists: Sequence[str], names: Sequence[str], flag: str) -> set[str]:
    words = (word for text in lists for word in ([text] if text in names else text.split(",")))
    return {name for word in words for name in _find(word, names, flag)}


def without_excluded(dataset: Dataset, options: Namespace) -> Dataset:
    excluded = listed(options.exclude, dataset.names, "--exclude")
    if excluded.issuperset(dataset.names):
        raise ValueError("no column is left; check --exclude")
    return dataset.select([name for name in dataset.names if name not in excluded])


def _with_labels_from(path: str, dataset: Dataset) -> tuple[Dataset, str]:
    source = describe(list_files([path])[0])
    if len(source.names) != 1 or source.rows != dataset.rows:
        raise ValueError(
            f"--label: {path} must have one value for each of the {dataset.rows} rows, but it has "
            f"{source.rows} rows of {len(source.names)}"
        )
    name = "y"
    while name in dataset.names:
        name += "_"
    return dataset.with_column(name, source), name


def with_label(whole: Dataset, options: Namespace) -> tuple[Dataset, str | None]:
    """The columns to write, and which of them is the label."""
    dataset, word = without_excluded(whole, options), options.label
    single = [f.name for f in dataset.schema if not cells.is_list(cells.plain_type(f.type))]
    if word is None:
        # pandas stores a frame's index after its columns.
        index = (dataset.schema.pandas_metadata or {}).get("index_columns", [])
        choice = [name for name in single if name not in index]
        return dataset, choice[-1] if choice and len(dataset.names) > 1 else None
    if word == "none":
        return dataset, None
    if word.endswith(".npy") and word not in whole.names:
        dataset, label = _with_labels_from(word, dataset)
    else:
        label, *more = _find(word, whole.names, "--label")
        if more:
            raise ValueError(f"--label must be one column, but {word!r} matches {len(more) + 1}")
        if label not in dataset.names:
            raise ValueError(f"{label!r} is the label, so leave it out of --exclude")
    if cells.is_list(cells.plain_type(dataset.schema.field(label).type)):
        raise ValueError(f"--label: {label!r} holds lists; choose a column of single values")
    if len(dataset.names) == 1:
        raise ValueError("no column is left for the features; check --label and --exclude")
    return dataset, label
