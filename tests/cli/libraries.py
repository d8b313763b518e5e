"""Comparing what ballast reads and writes with what a file's own library does."""

from itertools import permutations

import h5py
import numpy as np
from support import ballast, load

EPOCH = np.datetime64("1970-01-01")


def seconds(values):
    return (values - EPOCH if values.dtype.kind == "M" else values) / np.timedelta64(1, "s")


def write_plainly(file, path, columns):
    """Named columns as one matrix. Missing values are NaN, NaT or None; objects are categories."""
    stored, units, categories = [], [], {}
    for index, values in enumerate(map(np.asarray, columns.values())):
        kind = values.dtype.kind
        units.append({"M": "seconds since 1970-01-01", "m": "seconds"}.get(kind, ""))
        if kind == "O":
            names = categories[index] = sorted({str(v) for v in values if v is not None})[::-1]
            values = [np.nan if v is None else names.index(str(v)) for v in values]
        stored.append(seconds(values) if kind in "Mm" else np.asarray(values, float))
    file[path] = np.column_stack(stored)
    file[path].attrs.update(feature_names=list(columns), units=units, categorical=list(categories))
    file[path].attrs.update({f"categories_{index}": names for index, names in categories.items()})


def assert_sees(folder, source, features, expected, ranks=1):
    """Each row must lie at no distance from the library's, which is given for each dataset in
    `features` as a dict of columns. A value that only one of them takes for missing lies away."""
    with h5py.File(folder / "expected.h5", "w") as file:
        for path, columns in zip(features.replace("*", "all").split(","), expected, strict=True):
            write_plainly(file, path, columns)
    flags = ["--features", features, "--missing", "impute", "-k", 1, "--force"]
    output = folder / "nearest.h5"
    # Both ways round, since a query may have more columns than the input.
    for rows, queries in permutations([source, folder / "expected.h5"]):
        ballast("neighbors", "-i", rows, "--query", queries, *flags, "-o", output, ranks=ranks)
        assert np.array_equal(load(output, "index")[:, 0], np.arange(len(load(output, "index"))))
        assert load(output, "distance").max() < 1e-9


def provenance(path):
    """The parent of each row, and which rows are kept or copied."""
    with h5py.File(path) as file:
        record = file["ballast"] if "ballast" in file else file["uns/ballast"]
        return record["parent"][()], record["origin"][()] < 2


def smote(source, output, *flags, ranks=1):
    flags = ["--missing", "impute", *flags]
    ballast("resample", "smote", "-i", source, "-o", output, "--force", *flags, ranks=ranks)
    return provenance(output)


def labels(rng, rows):
    return rng.permutation(np.arange(rows) % 5 == 0).astype("i4")


def holes(rng, rows):
    return rng.random(rows) < rng.choice([0, 0.1, 0.3])


def words(rng, rows):
    """Texts from a vocabulary that differs from call to call."""
    known = ["ant", "bee", "10", "20", "éclair", "a rather long one", "B", "日本"]
    return rng.choice(np.array(rng.permutation(known)[: rng.integers(2, 6)], object), rows)
