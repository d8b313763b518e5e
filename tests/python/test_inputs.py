"""What goes into the Python package, and what comes back."""

import datetime as dt
import subprocess
import sys
import tracemalloc
from decimal import Decimal
from pathlib import Path
from typing import Any

import ballast
import h5py
import launch
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from ballast._inputs import features_of, keys_of, labels_of, mask_of, numbers_of
from ballast._tables import Column

pytestmark = pytest.mark.filterwarnings("ignore::ballast.BallastWarning", "error::RuntimeWarning")

ROWS = 48
_random = np.random.default_rng(0)
X = _random.normal(size=(ROWS, 3))
Y = (np.arange(ROWS) % 4 == 0).astype(np.int64)
COUNTS = _random.integers(0, 100, ROWS)
WORDS = np.array(["pear", "Apple", "fig", "émeu"])[_random.integers(0, 4, ROWS)]
GAPS = np.arange(ROWS) % 7 == 4
LARGE = 2**62 + 10**12 * _random.permutation(ROWS) + 1
NANOSECONDS = (1_700_000_000 * 10**9 + COUNTS * 987_654_321_987 + 1).view("M8[ns]")


def resample(rows: Any, labels: Any = Y, method: str = "smote") -> Any:
    return ballast.resample(method, rows, labels, missing="impute")


def with_gaps(values: Any) -> list[Any]:
    return [None if gap else value for value, gap in zip(values, GAPS, strict=True)]


def mixed_frame() -> Any:
    return pd.DataFrame(
        {
            "real": X[:, 0].round(3),
            "count": COUNTS,
            "word": with_gaps(WORDS.tolist()),
            "flag": X[:, 1] > 0,
            "when": (1_700_000_000 + COUNTS[::-1] * 3601).view("M8[s]").astype("M8[ms]"),
            "gappy": np.where(GAPS[::-1], np.nan, X[:, 2].round(3)),
        }
    )


def run(folder: Path, command: str) -> None:
    words = [launch.PROGRAM, *command.split(), "--quiet"]
    subprocess.run(words, cwd=folder, env=launch.environment(), check=True, capture_output=True)


@pytest.fixture(scope="module")
def imported(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("imported")
    mixed_frame().assign(label=Y == 1).to_csv(folder / "table.csv", index=False)
    run(folder, "import table.csv -o table.h5")
    run(folder, "resample smote -i table.h5 --missing impute -o smote.h5")
    run(folder, "train -i table.h5 --learner logistic --fold-by /X:count -o model.h5")
    return folder


FRAMES = [lambda frame: frame, pl.from_pandas, pa.Table.from_pandas]


@pytest.mark.parametrize("convert", FRAMES)
def test_frames_give_the_programs_bits(imported: Path, convert: Any) -> None:
    frame = convert(mixed_frame())
    with h5py.File(imported / "table.h5") as table, h5py.File(imported / "smote.h5") as smote:
        np.testing.assert_array_equal(features_of(frame, "X", None, None, None).values, table["X"])
        made, expected = resample(frame).X, smote["X"][:]
    assert type(made) is type(frame)
    for c, name in [(0, "real"), (1, "count"), (5, "gappy")]:
        np.testing.assert_array_equal(np.asarray(made[name]), expected[:, c])
    words = np.array(made["word"])[ROWS:].tolist()
    assert words == [sorted(set(WORDS))[int(code)] for code in expected[ROWS:, 2]]
    when = np.asarray(made["when"]).astype("M8[ms]").view(np.int64)
    np.testing.assert_allclose(when / 1000, expected[:, 4], rtol=0, atol=0.00051)


def test_the_programs_model_meets_a_frame(imported: Path) -> None:
    frame, theirs = mixed_frame(), ballast.load(imported / "model.h5")
    keys = [f"group {count}" for count in COUNTS]
    ours = ballast.train(frame, Y, learner="logistic", fold_by=keys)
    other = frame[frame.columns[::-1]].assign(
        extra="unused",
        word=pd.Categorical(frame["word"], ["émeu", "pear", "kiwi", "fig", "Apple"]),
        when=frame["when"].dt.as_unit("ns").dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    )
    expected = ours.predict_proba(frame)
    np.testing.assert_array_equal(theirs.predict_proba(other), expected)
    np.testing.assert_array_equal(theirs.predict_proba(pl.from_pandas(other)), expected)
    for labels in (Y == 1, Y, np.where(Y, "True", "False")):
        summary = ballast.evaluate(frame, labels, model=theirs).summary
        assert summary["accuracy"] == pytest.approx(np.mean(expected.argmax(1) == Y))
    with pytest.raises(ValueError, match="lacks the column 'flag'"):
        theirs.predict(frame.drop(columns="flag"))


def test_a_target_takes_the_sources_codes_and_units() -> None:
    source = features_of(pd.DataFrame({"a": ["x", "z"], "b": ["2", "10"]}), "X", None, None, None)
    target = pa.table({"b": [10.0, 3.0, None], "a": ["z", "y", "a"]})
    met = features_of(target, "X", None, source.columns, None)
    np.testing.assert_array_equal(met.values, [[1, 1], [3, 2], [2, np.nan]])
    assert [c.categories for c in met.columns or ()] == [("x", "z", "a", "y"), ("2", "10", "3")]
    like = (Column("t", "days since 2000-1-1 12:00 +0100"), Column("d", "ms"))
    times = pl.DataFrame({"t": [dt.datetime(2000, 1, 3, 23)], "d": [dt.timedelta(minutes=2)]})
    np.testing.assert_allclose(features_of(times, "X", None, like, None).values, [[2.5, 120000]])


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        (X, X[:, :2], "has 2 columns, but is to meet 3"),
        (X[:, :1], pd.DataFrame({"a": WORDS}), "holds text"),
        (pd.DataFrame({"a": WORDS}), pd.DataFrame({"a": X[:, 0]}), "holds numbers"),
        (pd.DataFrame({"a": COUNTS}), pd.DataFrame({"a": NANOSECONDS}), "holds dates"),
    ],
)
def test_sides_that_cannot_meet(source: Any, target: Any, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        ballast.neighbors(source, target)


def cells(frame: Any, name: str) -> list[Any]:
    """As texts, which show types and all digits."""
    column = frame[name]
    if isinstance(column, pl.Series):
        column = column.to_physical() if column.dtype.is_temporal() else column
    return list(map(repr, column))


def check_rebuilt(frame: Any, names: list[str], dtypes: Any) -> Any:
    for method in ("smote", "over"):
        result = resample(frame, method=method)
        assert type(result.X) is type(frame) and dtypes(result.X) == dtypes(frame)
        for name in names:
            given, made = cells(frame, name), cells(result.X, name)
            old = np.flatnonzero(result.origin <= 1)
            assert [made[row] for row in old] == [given[row] for row in result.parent[old]], name
    return resample(frame)


def check_between(result: Any, given: Any, made: Any) -> None:
    """New rows lie between their parent and partner."""
    for row in np.flatnonzero(result.origin == 2):
        ends = [given[int(result.parent[row])], given[int(result.partner[row])]]
        if not any(pd.isna(ends)):
            assert min(ends) <= made[int(row)] <= max(ends)


DAYS = [dt.date(2020, 1, 1) + dt.timedelta(int(count)) for count in COUNTS]
MONEY = [Decimal(int(count)).scaleb(-2) for count in COUNTS]


def test_pandas_keeps_values_and_dtypes() -> None:
    ordered = {
        "single": X[:, 0].astype(np.float32),
        "half": X[:, 1].astype(np.float16),
        "byte": COUNTS.astype(np.uint8),
        "large": LARGE,
        "nullable": pd.array(with_gaps(LARGE), "Int64"),
        "nullable_real": pd.array(with_gaps(X[:, 2]), "Float32"),
        "zoned": pd.Series(with_gaps(NANOSECONDS)).dt.tz_localize("UTC").dt.tz_convert("CET"),
        "span": NANOSECONDS - NANOSECONDS[0],
        "days": with_gaps(DAYS),
        "money": with_gaps(MONEY),
        "huge": [10**30 + 10**20 * int(count) for count in COUNTS],
        "arrow": pd.array(with_gaps(LARGE), "int64[pyarrow]"),
        "sparse": pd.arrays.SparseArray(COUNTS * (COUNTS > 50)),
    }
    others = {
        "text": pd.array(with_gaps(WORDS), "string"),
        "objects": pd.Series([np.nan, pd.NA, *with_gaps(WORDS.tolist())[2:]], dtype=object),
        "tuples": [(int(count) % 3, "a") for count in COUNTS],
        "grade": pd.Categorical(with_gaps(WORDS), ["pear", "fig", "kiwi", "émeu", "Apple"], True),
        "bins": pd.cut(COUNTS, 3),
        "blank": pd.array([None] * ROWS, "string"),
        "maybe": pd.array(with_gaps(X[:, 0] > 0), "boolean"),
    }
    frame = pd.DataFrame(ordered | others)
    result = check_rebuilt(frame, list(frame), lambda frame: frame.dtypes.to_dict())
    for name in ordered:
        check_between(result, frame[name], result.X[name])
    for name in others:
        assert set(result.X[name][ROWS:].dropna()) <= set(frame[name][Y == 1].dropna())


def arrow_table() -> Any:
    return pa.table(
        {
            "real": pa.array(X[:, 0], pa.float32(), mask=GAPS),
            "large": pa.array(LARGE, mask=GAPS),
            "zoned": pa.array(NANOSECONDS, pa.timestamp("ns", "CET"), mask=GAPS),
            "days": with_gaps(DAYS),
            "clock": [dt.time(0, int(count) // 2) for count in COUNTS],
            "span": pa.array(COUNTS, pa.duration("ms")),
            "money": pa.array(with_gaps(MONEY), pa.decimal128(9, 2)),
            "text": with_gaps(WORDS.tolist()),
            "bytes": with_gaps([word.encode() for word in WORDS]),
            "coded": pa.array(with_gaps(WORDS.tolist())).dictionary_encode(),
            "blank": pa.nulls(ROWS),
            "flag": with_gaps((X[:, 1] > 0).tolist()),
        }
    )


def test_arrow_keeps_values_and_types() -> None:
    table = arrow_table()
    table = pa.concat_tables([table[:10], table[10:]])
    for given in (table, table.combine_chunks().to_batches()[0]):
        result = check_rebuilt(given, table.column_names, lambda table: table.schema)
    for name in table.column_names[:7]:
        check_between(result, table[name].to_pylist(), result.X[name].to_pylist())


def test_polars_keeps_values_and_dtypes() -> None:
    grade = pl.col("text").cast(pl.Enum(["pear", "fig", "kiwi", "émeu", "Apple"]))
    frame = pl.DataFrame(arrow_table()).with_columns(grade=grade)
    result = check_rebuilt(frame, frame.columns, lambda frame: frame.schema)
    for name in frame.columns[:7]:
        check_between(result, frame[name], result.X[name])


@pytest.mark.parametrize("frame", [pd.DataFrame(X), mixed_frame()])
def test_the_index_stays_unless_rows_are_new(frame: Any) -> None:
    index = pd.Index([f"row {i}" for i in range(ROWS)], name="id")
    frame, labels = frame.set_axis(index), pd.Series(Y, index, name="label")
    kept = resample(frame, labels, "under")
    pd.testing.assert_frame_equal(kept.X, frame.iloc[kept.parent])
    pd.testing.assert_series_equal(kept.y, labels.iloc[kept.parent])
    grown = resample(frame, labels)
    assert grown.X.index.tolist() == grown.y.index.tolist() == list(range(72))


def test_plain_arrays_are_not_copied() -> None:
    frozen = X.copy()
    frozen.flags.writeable = False
    for array in (frozen, X.astype(np.float32), COUNTS.astype(np.uint8).reshape(4, 4, 3)):
        assert np.shares_memory(features_of(array, "X", None, None, None).values, array)
    assert labels_of(Y, "y", None, None).codes is Y


@pytest.mark.parametrize("last", [0.5, 1])
def test_a_frame_is_copied_once(last: float) -> None:
    frame = pd.concat([pd.Series(np.ones(50_000)) for _ in range(39)], axis=1).assign(last=last)
    tracemalloc.start()
    values = features_of(frame, "X", None, None, None).values
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * values.nbytes


def test_layouts_change_nothing() -> None:
    unaligned = np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)
    strided = np.repeat(X, 2, axis=1)[:, ::2]
    expected = resample(X).X
    for array in (np.asfortranarray(X), X.astype(">f8"), unaligned, strided, X.astype(object)):
        made = resample(array).X
        assert made.dtype == array.dtype and (made == expected).all()
    assert expected.tolist() == resample(X.tolist()).X
    whole = (X * 50).astype(np.int32)
    assert (resample(np.asfortranarray(whole)).X == resample(whole).X).all()


@pytest.mark.parametrize(
    "array",
    [
        X.astype(np.float16),
        X.astype(np.longdouble) / 3,
        X > 0,
        LARGE.astype(">i8")[:, None],
        _random.random((ROWS, 2, 2)) > 0.5,
        _random.integers(0, 256, (ROWS, 4, 5, 3), np.uint8),
        np.column_stack([LARGE, np.full(ROWS, 2**63 - 1)]),
        np.column_stack([WORDS, WORDS[::-1]]),
        NANOSECONDS[:, None],
        np.rec.fromarrays([LARGE, WORDS, X[:, 0]], names="a,b,c").view(np.ndarray),
    ],
    ids=lambda array: str(array.dtype),
)
def test_arrays_keep_shape_and_dtype(array: Any) -> None:
    result = resample(array)
    assert result.X.dtype == array.dtype and result.X.shape == (72, *array.shape[1:])
    assert (result.X[:ROWS] == array).all()
    if array.dtype.kind in "fiuM":
        ends = np.sort([array[result.parent[ROWS:]], array[result.partner[ROWS:]]], axis=0)
        assert ((ends[0] <= result.X[ROWS:]) & (result.X[ROWS:] <= ends[1])).all()


def test_masked_cells_are_missing() -> None:
    mask = np.outer(GAPS, [True, False, False])
    made = resample(np.ma.masked_array(X, mask)).X
    np.testing.assert_array_equal(made.filled(np.nan), resample(np.where(mask, np.nan, X)).X)
    assert (made.mask[:ROWS] == mask).all()


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize("form", ["csr_matrix", "csc_array", "coo_array", "lil_matrix"])
def test_sparse_keeps_its_format(form: str, dtype: Any) -> None:
    dense = (9 * X * (X > 0)).astype(dtype)
    matrix = getattr(scipy.sparse, form)(dense)
    made = resample(matrix).X
    assert type(made) is type(matrix) and made.dtype == dtype
    assert (made.toarray() == resample(dense).X).all()


def test_marked_columns_are_not_interpolated() -> None:
    frame = pd.DataFrame({"a": X[:, 0], "b": COUNTS * 10.0})
    for marks in (["b"], "b", [-1], [False, True]):
        assert set(ballast.resample("smote", frame, Y, categorical=marks).X["b"]) == set(frame["b"])
    with pytest.raises(ValueError, match="'c', which is no column"):
        ballast.resample("smote", frame, Y, categorical=["c"])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, 2], [3]], "ragged"),
        (np.array([[1, 2], [3]], object), "one dimension"),
        (X[:, 0], "one dimension"),
        (X[:0], "no rows"),
        ([], "no rows"),
        (X[:, :0], "no columns"),
        (X * 1j, "complex"),
        ([[1, "a"], ["b", 2]], "mixes kinds"),
        ([[object()], [object()]], "type object"),
        (pd.DataFrame({"a": [[1], [2]]}), "column 'a' of `X` holds a value of the type list"),
        (pl.DataFrame({"a": [[1], [2]]}), "several values"),
        (pl.LazyFrame({"a": [1]}), "collect"),
        ({"a": [1, 2]}, "type dict"),
    ],
)
def test_bad_features_are_refused(rows: Any, message: str) -> None:
    with pytest.raises((ValueError, TypeError), match=message):
        ballast.neighbors(rows)


NAMES = np.array(["common", "a rare one"])[Y]


@pytest.mark.parametrize(
    "labels",
    [
        Y.tolist(),
        NAMES.tolist(),
        NAMES,
        NAMES.astype("S"),
        NAMES.astype(object),
        Y == 1,
        (Y * 7 - 2).astype(np.float32),
        Y.astype(np.uint8)[:, None],
        pd.Series(NAMES, name="label"),
        pd.Series(Y + 5, dtype="Int8"),
        pd.Series(Y * 10).astype("category"),
        pd.Categorical(NAMES, ["unused", "common", "a rare one"]),
        pd.DataFrame({"label": Y == 1}),
        pl.Series("label", NAMES, pl.Categorical),
        pl.DataFrame({"label": Y}),
        pa.chunked_array([NAMES[:5], NAMES[5:]]),
    ],
)
def test_labels_come_back_in_their_form(labels: Any) -> None:
    result = resample(X, labels)
    assert type(result.y) is type(labels)
    for trait in ("dtype", "name", "schema", "type", "ndim"):
        assert getattr(result.y, trait, None) == getattr(labels, trait, None)
    assert np.asarray(result.y).tolist() == np.asarray(labels)[result.parent].tolist()
    assert np.bincount(Y[result.parent]).tolist() == [36, 36]
    coded = labels_of(labels, "y", None, None)
    assert coded.decode(coded.codes).tolist() == np.asarray(labels).ravel().tolist()


def test_classes_are_in_the_programs_order() -> None:
    assert labels_of(["b", "é", "B"], "y", None, None).names == ("B", "b", "é")
    source = labels_of(["10", "-1", "9"], "y", None, None)
    assert source.names == ("-1", "9", "10")
    assert labels_of([10.0, 3.0], "y", source, None).codes.tolist() == [2, 3]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (Y + 0.5, "needs classes, but the label is continuous"),
        (np.where(GAPS, np.inf, Y), "labels are classes"),
        (np.full(ROWS, 2**63, np.uint64), "below 2\\^63"),
        (np.where(GAPS, np.nan, Y), "missing .* row 4"),
        (with_gaps(NAMES), "missing"),
        (["a", np.nan] * 24, "missing"),
        (pd.Categorical(with_gaps(NAMES)), "missing"),
        (["a", 1] * 24, "mixes kinds"),
        (np.eye(2)[Y], "one value for each row"),
        (Y[1:], "48 rows"),
    ],
)
def test_bad_labels_are_refused(labels: Any, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        resample(X, labels)


def test_keys_are_equal_where_values_are() -> None:
    moment = np.datetime64("2020-01-01")
    groups: list[list[Any]] = [
        [[7], [7.0], np.float32([7]), pd.Categorical([7]), pl.Series([7]), [Decimal(7)]],
        [[0.5], pd.Categorical([0.5]), [Decimal("0.5")]],
        [[0], [-0.0], [False]],
        [["a"], np.array(["a"]), pa.array(["a"]), pd.Series(["a"])],
        [[moment], [moment.astype("M8[ns]")], [dt.date(2020, 1, 1)], pd.Categorical([moment])],
        [[2**63], [2.0**63]],
        [[2**80], [2.0**80]],
        [[2**80 + 1]],
        [[2**53 + 1]],
        [[2**53]],
    ]
    keys = [{int(keys_of(values, "fold_by")[0]) for values in group} for group in groups]
    assert all(len(each) == 1 for each in keys) and len(set.union(*keys)) == len(groups)
    with pytest.raises(ValueError, match="missing"):
        keys_of(["a", None], "fold_by")


def test_weights_times_and_splits() -> None:
    assert numbers_of(pd.to_datetime(["1970-01-02 01:00+01:00"]), "time").tolist() == [86400]
    assert numbers_of(pd.Categorical([2.5, 1]), "weight").tolist() == [2.5, 1]
    assert mask_of([1, 0], "split").tolist() == [1, 0]
    with pytest.raises(ValueError, match="not finite"):
        ballast.weigh_class(Y, weight=pl.Series(with_gaps(COUNTS.tolist())))
    with pytest.raises(ValueError, match="holds text"):
        numbers_of(["heavy"], "weight")
    with pytest.raises(ValueError, match="true or false"):
        mask_of([0, 2, 5], "split")


def test_no_optional_library_is_imported() -> None:
    code = (
        "import ballast, sys; ballast.resample('over', [[1, 'a']] * 3, ['x', 'x', 'y']);"
        "assert not {'pandas', 'polars', 'pyarrow', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
