"""pandas' files mean what pandas takes them to mean, and pandas opens the outputs."""

from itertools import product

import h5py
import numpy as np
import pandas as pd
import pytest
import tables
from libraries import assert_sees, holes, labels, smote, words
from support import ballast, load, refused, summary

pytestmark = pytest.mark.filterwarnings("ignore::pandas.errors.PerformanceWarning")
UNITS = ["s", "ms", "us", "ns"]


@pytest.fixture(autouse=True)
def dates_as_integers(monkeypatch):
    """pandas 3.1 cannot compress dates with PyTables 3.12, unless that denies knowing them."""
    from_dtype = tables.Atom.from_dtype

    def refuse_dates(dtype, *args, **options):
        if dtype.kind == "M":
            raise ValueError
        return from_dtype(dtype, *args, **options)

    monkeypatch.setattr(tables.Atom, "from_dtype", refuse_dates)


def blanked(rng, values):
    return pd.Series(values).mask(holes(rng, len(values)))


def frame(rng, index, table):
    rows = int(rng.integers(40, 150))

    def dates():
        return pd.to_datetime(1_700_000_000 + rng.integers(0, 10**7, rows), unit="s")

    columns = {
        "x": blanked(rng, rng.normal(size=rows)),
        "k": rng.integers(-9, 99, rows),
        "z €😀": rng.normal(size=rows),
        "when": blanked(rng, dates().as_unit(UNITS[rng.integers(4)])),
        "single": blanked(rng, rng.normal(size=rows).astype("f4")),
        "zoned": dates()
        .tz_localize("UTC")
        .tz_convert("Europe/Paris")
        .as_unit(UNITS[rng.integers(4)]),
        "y": labels(rng, rows),
        "wait": blanked(rng, (dates() - dates()).as_unit(UNITS[rng.integers(4)])),
        "flag": rng.random(rows) < 0.5,
        "word": blanked(rng, words(rng, rows)),
        "count": rng.integers(0, 200, rows).astype(rng.choice(["u1", "u2"])),
        "wave": rng.normal(size=rows) * 1j,
    }
    if table:
        columns["kind"] = blanked(rng, words(rng, rows)).astype("category")
        columns["size"] = pd.Categorical(rng.choice(rng.choice(300, 100), rows))
    indexes = {
        "numbers": lambda: rng.permutation(rows),
        "texts": lambda: pd.Index(words(rng, rows), name="key"),
        "dates": lambda: pd.date_range("2024", periods=rows, unit=UNITS[rng.integers(4)]),
        "periods": lambda: pd.period_range("2024", periods=rows, freq="D"),
        "categories": lambda: pd.CategoricalIndex(words(rng, rows)),
        "levels": lambda: pd.MultiIndex.from_arrays(
            [rng.integers(0, 500, rows), words(rng, rows)], names=["run", None]
        ),
    }
    return pd.DataFrame(columns).set_axis(indexes[index]())


def plain(table):
    """A frame's values, free of the units, widths and lists of categories that hold them."""
    table = table.reset_index()
    for name, column in table.items():
        if column.dtype.kind in "Mm":
            column = column.dt.as_unit("ns")
            table[name] = column.dt.tz_convert(None) if name == "zoned" else column
        elif column.dtype.kind == "O":
            table[name] = column.astype(object).where(column.notna(), None)
        elif column.dtype.kind in "iu":
            table[name] = column.astype("i8")
    return table


@pytest.mark.parametrize(
    ("form", "index"),
    [
        *product(["fixed", "table"], ["texts", "dates", "levels"]),
        ("table", "numbers"),
        ("fixed", "periods"),
        ("fixed", "categories"),
    ],
)
def test_frames_make_the_round_trip(form, index, tmp_path):
    rng = np.random.default_rng(list(map(ord, form + index)))
    shards = [frame(rng, index, form == "table") for _ in range(3)]
    options = {"data_columns": ["when", "zoned", "wait", "k"]} if form == "table" else {}
    options["complevel"] = int(index in ("dates", "texts"))
    for i, shard in enumerate(shards):
        shard.to_hdf(tmp_path / f"part{i}.h5", key="df", format=form, **options)
    whole = pd.concat(map(plain, shards), ignore_index=True)
    source, output = tmp_path / "part*.h5", tmp_path / "out.h5"
    seen = whole[shards[0].columns.drop(["word", "wave"])]
    assert_sees(tmp_path, source, "/df", [dict(seen.items())], ranks=1 + (index == "levels"))

    parent, kept = smote(source, output, "--features", "/df", "--label", "/df:y")
    written = plain(pd.read_hdf(output))
    # The fixed format pickles text, all rows in one.
    expected = whole if form == "table" else whole.drop(columns="word")
    pd.testing.assert_frame_equal(
        written[kept].reset_index(drop=True), expected.iloc[parent[kept]].reset_index(drop=True)
    )
    assert written["when"][~kept].between(whole["when"].min(), whole["when"].max()).all()
    if form == "table":
        assert pd.read_hdf(output)["kind"].dtype == "category"
        ballast("verify", output)


@pytest.mark.parametrize("form", ["fixed", "table"])
def test_a_frame_opens_without_the_columns_that_were_not_carried(form, tmp_path):
    table = frame(np.random.default_rng(0), "levels", form == "table").drop(columns="z €😀")
    table = table.rename(columns={"k": "k €😀"})
    table.to_hdf(tmp_path / "in.h5", key="df", format=form)
    flags = ["--features", "/df:k €😀,x", "--label", "/df:y", "--carry", "none"]
    parent, kept = smote(tmp_path / "in.h5", tmp_path / "out.h5", *flags)
    expected = table[["x", "k €😀", "y"]].iloc[parent[kept]]
    pd.testing.assert_frame_equal(pd.read_hdf(tmp_path / "out.h5")[kept], expected)


@pytest.mark.parametrize("form", ["fixed", "table"])
@pytest.mark.parametrize("names", [["s", "x", "k", "z"], [("a", 1), ("a", 2), ("b", 1), ("c", 1)]])
def test_columns_are_counted_in_the_frames_order(form, names, tmp_path):
    values = [list("abcdef"), np.arange(6.0), [7, 7, 7, 7, 8, 8], np.ones(6)]
    table = pd.DataFrame(dict(zip(names, values, strict=True)))
    table.to_hdf(tmp_path / "in.h5", key="df", format=form)
    found = summary("inspect", "-i", tmp_path / "in.h5", "--label", "/df:2")
    assert (found["classes"], found["columns"]) == ([7, 8], 2)


@pytest.mark.parametrize(("options", "none"), [({}, "nan"), ({"nan_rep": "?"}, "?")])
def test_none_is_a_missing_label_or_feature(options, none, tmp_path):
    table = pd.DataFrame({"x": np.arange(6.0), "y": ["a", "a", "b", None, "b", "a"]})
    table.to_hdf(tmp_path / "in.h5", key="df", format="table", **options)
    assert none.encode() in load(tmp_path / "in.h5", "df/table").tobytes()
    job = ["resample", "smote", "-i", "in.h5", "-o", "out.h5"]
    if options:
        message = refused(*job, "--features", "/df:y", "--label", "/df:x", cwd=tmp_path)
    else:
        message = refused(*job, "--features", "/df", "--label", "/df:y", cwd=tmp_path)
    assert "row 3 of in.h5" in message
    assert "missing" in message


@pytest.mark.parametrize("form", ["fixed", "table"])
def test_blosc_is_named(form, tmp_path):
    table = pd.DataFrame({"x": np.arange(999.0), "y": np.arange(999) % 2})
    table.to_hdf(tmp_path / "in.h5", key="df", format=form, complib="blosc", complevel=5)
    job = ["weigh", "class", "-i", "in.h5", "--features", "/df", "--label", "/df:y", "-o", "w.h5"]
    assert "(blosc)" in refused(*job, cwd=tmp_path, env={"HDF5_PLUGIN_PATH": str(tmp_path)})


def test_a_model_takes_dates_in_any_unit(tmp_path):
    days = np.random.default_rng(0).integers(0, 100, 400)
    when = pd.Timestamp("2024") + pd.to_timedelta(days, "D")
    for unit in ("ns", "s"):
        table = pd.DataFrame({"when": when.as_unit(unit), "y": days > 60})
        table.to_hdf(tmp_path / f"{unit}.h5", key="df")
    flags = ["--features", "/df", "--label", "/df:y"]
    ballast("train", "-i", "ns.h5", *flags, "--learner", "logistic", "-o", "m.h5", cwd=tmp_path)
    ballast("predict", "-m", "m.h5", "-i", "s.h5", *flags[:2], "-o", "p.h5", cwd=tmp_path)
    assert np.mean(load(tmp_path / "p.h5", "prediction") == (days > 60)) > 0.95


def test_codes_whose_categories_are_lost_stay_codes(tmp_path):
    """As in the resampled tables of 0.1.0."""
    city = pd.Categorical(np.arange(300) % 3 + 1)
    rows = pd.DataFrame({"city": city, "label": (city == 2).astype(int)})
    for name in ("listed.h5", "bare.h5"):
        rows.to_hdf(tmp_path / name, key="df", format="table", data_columns=True)
    with h5py.File(tmp_path / "bare.h5", "r+") as file:
        del file["df/meta"]
    columns = ["--features", "/df:city", "--label", "/df:label"]
    for fitted, judged in ("listed.h5", "bare.h5"), ("bare.h5", "listed.h5"):
        flags = ["--learner", "logistic", "-o", "m.h5", "--force"]
        ballast("train", "-i", fitted, *columns, *flags, cwd=tmp_path)
        found = summary("evaluate", "-m", "m.h5", "-i", judged, *columns, cwd=tmp_path)
        assert found["accuracy"] == 1
