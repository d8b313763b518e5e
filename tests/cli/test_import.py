"""`ballast import`, against pandas and against the clean copy of each awkward file."""

import csv
import json
import unicodedata

import h5py
import numpy as np
import pandas as pd
import pytest
from support import assert_same_on_all_ranks, ballast, load, real_data, refused, summary

CLEAN = """\
age,income,city,label
34,52000.5,Paris,yes
45,1234.75,São Paulo,no
23,-0.5,Paris,no
51,,Zürich,yes
"""
CLEAN_X = [[34, 52000.5, 0], [45, 1234.75, 1], [23, -0.5, 0], [51, np.nan, 2]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def write(folder, text, name="table.csv", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def imported(folder, text, *flags, encoding="utf-8"):
    output = folder / "table.h5"
    return output, summary("import", write(folder, text, encoding=encoding), "-o", output, *flags)


def assert_matches(output, frame, label):
    """Every value of the output is what pandas read, with categories decoded."""
    features = frame.drop(columns=label)
    with h5py.File(output) as file:
        values, attributes, labels = file["X"][()], dict(file["X"].attrs), file["y"][()]
    assert values.shape == features.shape
    for j, name in enumerate(features):
        column = features[name]
        if j in attributes.get("categorical", ()):
            table = list(attributes[f"categories_{j}"])
            assert table == sorted(column.dropna().unique())
            column = column.map({text: code for code, text in enumerate(table)})
        np.testing.assert_array_equal(values[:, j], column.to_numpy(float))
    labels = np.char.decode(labels) if labels.dtype.kind == "S" else labels
    assert list(labels) == list(frame[label])


FORMS = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr and no last line end": CLEAN.replace("\n", "\r").rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "thousands": GERMAN.replace("52000", "52.000").replace("1234", "1\u00a0234"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "blanks": CLEAN.replace(",", " , ").replace("-", "\u2212"),
    "titles": "Customers,,,\nExported:,2024-01-31\n\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "empty rows": CLEAN.replace("\n45", "\n\n,,,\n  \n-,-,,\n45") + ",,,\n\n",
    "padding": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "joined files": CLEAN.replace("\n23", "\nage,income,city,label\n23"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "no-break spaces": CLEAN.replace(" ", "\u00a0").replace("Paris", "\u00a0Paris"),
    "whole numbers as floats": CLEAN.replace("34,", "34.0,").replace("45,", "4.50e+01,"),
    "totals": CLEAN + "Total,53234.75,,\n,,,\n",
    "missing mark": CLEAN.replace("51,,", "51,#N/A,"),
}


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them_give_the_clean_table(tmp_path, form):
    output, _ = imported(tmp_path, FORMS[form])
    with h5py.File(output) as file:
        np.testing.assert_array_equal(file["X"], CLEAN_X)
        assert list(file["y"]) == [b"yes", b"no", b"no", b"yes"]
        assert list(file["X"].attrs["feature_names"]) == ["age", "income", "city"]
        assert list(file["X"].attrs["categories_2"]) == ["Paris", "São Paulo", "Zürich"]
        assert list(file["X"].attrs["integer_columns"]) == [0]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_need_their_flag(tmp_path, encoding):
    path = write(tmp_path, CLEAN, encoding=encoding)
    assert "--encoding" in refused("import", path, "-o", tmp_path / "out.h5")
    ballast("import", path, "-o", tmp_path / "out.h5", "--encoding", encoding)
    np.testing.assert_array_equal(load(tmp_path / "out.h5", "X"), CLEAN_X)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["out.h5", "table.csv"]


@pytest.mark.parametrize(
    ("text", "words", "flags", "first_row"),
    [
        ("a;y\n1.234;0\n2.500;1\n", '"1.234"', ["--decimal", ","], [1234]),
        ('a,y\n"1,234",0\n7,1\n', "line 2", ["--decimal", ","], [1.234]),
        ("1,5;2,5\n3,5;4,5\n", "';'", ["--delimiter", ";"], [1.5]),
        ("1 2 0\n3 4 1\n", "no comma", ["--delimiter", "space"], [1, 2]),
        ("0,1,2\n0.5,1.5,0\n2.5,3.5,1\n", "line 1", ["--header"], [0.5, 1.5]),
        ("7,size,9\n0.5,1.5,0\n2.5,3.5,1\n", '"size"', ["--header"], [0.5, 1.5]),
        ("a,b,y\n1,2,0\n3,x,1\n5,6,0\n", '"x" in column 1 (b)', ["--categorical", "b"], [1, 0]),
        ("a,b,y\n1,tbd,0\n3,4,1\n5,6,0\n", "line 2", ["--missing-values", "tbd"], [1, np.nan]),
        ("a,b,y\n1,$2,0\n3,$4,1\n", '"$2"', ["--exclude", "b"], [1]),
        ("d,y\n01/02/2024,0\n3/4/2024,1\n", "line 2", ["--date-order", "mdy"], [1704153600]),
        ("d,y\n01.02.2024,0\n03.04.2024,1\n", "line 2", ["--date-order", "dmy"], [1706745600]),
        ("d,y\n2024-02-28,0\n2024-02-30,1\n", "line 3", ["--categorical", "d"], [0]),
        ("run,12,\n1,2,3,0\n4,5,6,1\n", "line 1", ["--skip-rows", "1"], [1, 2, 3]),
    ],
)
def test_ambiguity_is_refused_and_settled_by_the_flag_named(
    tmp_path, text, words, flags, first_row
):
    message = refused("import", write(tmp_path, text), "-o", tmp_path / "table.h5")
    assert words in message
    assert flags[0] in message
    output, _ = imported(tmp_path, text, *flags)
    np.testing.assert_array_equal(load(output, "X")[0], first_row)


BAD = {
    "no rows": ("", []),
    "header but no rows": ("a,b\n", []),
    "line 6 of": (CLEAN + "1,2\n", []),
    "never closed": (CLEAN + '1,2,Rome,"no\n', []),
    "after its closing quote": (CLEAN + '1,2,"Rome" north,no\n', []),
    "1 MiB": (CLEAN + "1,2," + "x" * (2 << 20) + ",no\n", []),
    "other numbers have a decimal point": (GERMAN.replace("34;", "3.4;"), []),
    "a name such as label": (CLEAN, ["--label", "lable"]),
    "the other way round; mend": ("d,y\n31/01/2024,0\n01/31/2024,1\n", []),
    "check --date-order": ("d,y\n31/01/2024,0\n", ["--date-order", "mdy"]),
    "dmy|mdy": (CLEAN, ["--date-order", "day"]),
    "iconv -l": (CLEAN, ["--encoding", "martian"]),
    "--exclude id": ("id,y\n" + "".join(f"k{i},0\n" for i in range(70000)), []),
}


@pytest.mark.parametrize("words", BAD)
def test_bad_files_are_refused_with_their_cause(tmp_path, words):
    text, flags = BAD[words]
    assert words in refused("import", write(tmp_path, text), "-o", tmp_path / "out.h5", *flags)
    assert [file.name for file in tmp_path.iterdir()] == ["table.csv"]


def test_doubtful_columns_are_warned_of(tmp_path):
    text = ",day,id,city,y\n"
    text += "0,31.01.24,9007199254740993,Zürich,Yes\n1,01.02.24,1,Zurich.,yes\n"
    warnings = "\n".join(imported(tmp_path, text)[1]["warnings"])
    for words in ("--exclude 0", "two digits", "2^53", 'both "Yes" and "yes"', "(city) has both"):
        assert words in warnings


DATE_FORMS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%-m/%-d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d %b %Y"]
DATE_FORMS += ["%d-%b-%y", "%-m/%-d/%y", "%B %d, %Y"]
TIME_FORMS = {
    "": "D",
    " %H:%M": "min",
    " %H:%M:%S": "s",
    " %-I:%M:%S %p": "s",
    "T%H:%M:%S.%fZ": "ms",
}


def test_every_spelling_of_a_date_gives_the_same_number(tmp_path):
    seconds = np.random.default_rng(0).uniform(-1e7, 2e9, 700)
    times = pd.Series(pd.to_datetime(seconds, unit="s")).where(np.arange(700) != 5)
    written, meant = {"x": seconds}, [seconds]
    for time, precision in TIME_FORMS.items():
        for day in DATE_FORMS:
            written[day + time] = times.dt.strftime(day + time)
            meant.append((times.dt.floor(precision) - pd.Timestamp(0)).dt.total_seconds())
    written["zoned"] = times.dt.floor("s").dt.tz_localize("UTC").dt.tz_convert("-05:30")
    meant.append(np.floor(meant[-1]))
    pd.DataFrame(written).to_csv(tmp_path / "dates.csv", index=False)
    output = assert_same_on_all_ranks(tmp_path, "import", tmp_path / "dates.csv", "--label", "none")
    with h5py.File(output) as file:
        np.testing.assert_allclose(file["X"], np.column_stack(meant), rtol=0, atol=1e-3)
        units = ["", *["seconds since 1970-01-01"] * (len(meant) - 1)]
        assert list(file["X"].attrs["units"]) == units
        assert "categorical" not in file["X"].attrs


def test_versions_are_no_dates_and_a_label_of_dates_stays_text(tmp_path):
    output, result = imported(tmp_path, "v,x,day\n1.2.3,1,2024-01-31\n1.2.10,2,2024-02-01\n")
    assert result["categorical"] == ["v"]
    assert "holds dates" in result["warnings"][0]
    assert load(output, "y")[0] == b"2024-01-31"


def test_only_a_lone_last_row_of_totals_is_passed_over(tmp_path):
    rows = "shop,x,y\n" + "a,1,0\nb,2,1\n" * 20
    texts = [rows + "Grand total:,60,20\n", rows, rows + ",,\nTOTAL,60,\n\n"]
    paths = [write(tmp_path, text, f"{i}.csv") for i, text in enumerate(texts)]
    output = assert_same_on_all_ranks(tmp_path, "import", *paths)
    assert list(load(output, "X")[:, 1]) == [1, 2] * 60
    assert "--keep-totals" in json.loads(load(output, "ballast/summary"))["warnings"][0]
    assert imported(tmp_path, texts[0], "--keep-totals")[1]["rows"] == 41
    _, result = imported(tmp_path, rows.replace("b,", "Total,"), "--force")
    assert (result["rows"], "were kept" in result["warnings"][0]) == (40, True)


def test_spellings_of_one_letter_or_whole_number_are_one_value(tmp_path):
    text = "caf\u00e9,n,y\n\u00e9,1.0,1.0\ne\u0301,2.5,2.0\n"
    output, result = imported(tmp_path, text, "--categorical", "cafe\u0301")
    assert (result["warnings"], load(output, "y").dtype) == ([], np.int64)
    with h5py.File(output) as file:
        assert list(file["X"].attrs["categories_0"]) == ["\u00e9"]
        assert "integer_columns" not in file["X"].attrs
        assert list(file["y"]) == [1, 2]


def test_a_quote_within_a_plain_field_is_itself(tmp_path):
    output, _ = imported(tmp_path, 'size,x,y\n5" nail,1,0\n"5"" nail",2,1\n')
    assert list(load(output, "X")[:, 0]) == [0, 0]


def test_a_parquet_file_is_named_for_what_it_is(tmp_path):
    path = tmp_path / "table.parquet"
    path.write_bytes(b"PAR1\x15\x04\x15\x80\x01" + bytes(20) + b"\x14\0\0\0PAR1")
    advice = f"python -m ballast convert {path} -o "
    for job in (["import"], ["resample", "over", "-i"]):
        assert advice in refused(*job, path, "-o", tmp_path / "out.h5")
    assert advice in refused("inspect", "-i", path)
    imported(tmp_path, "PAR1,PAR2\n1,2\n")


def test_label_choices(tmp_path):
    text = "id,x,sign\n9007199254740993,0.5,-\n-4,1.5,+\n"
    output, _ = imported(tmp_path, text, "--label", "0")
    assert list(load(output, "y")) == [9007199254740993, -4]
    np.testing.assert_array_equal(load(output, "X"), [[0.5, 1], [1.5, 0]])
    _, result = imported(tmp_path, text, "--label", "none", "--force")
    assert (result["columns"], result["label"]) == (3, None)


def test_ranks_share_files_with_line_breaks_in_quotes(tmp_path):
    rng = np.random.default_rng(0)
    notes = ["plain", 'a 5" nail', 'rows:\n1.5,"x",3,no\n' * 40 + "end", '"\n",\n,"', "a,b"]
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=10000) * 10.0 ** rng.integers(-20, 20, 10000),
            "note": rng.choice(notes, 10000),
            "n": rng.integers(-9, 9, 10000),
            "y": rng.choice(["no", "yes"], 10000),
        }
    )
    paths = [tmp_path / f"{name}.csv" for name in "abc"]
    frame[:9000].to_csv(paths[0], index=False, lineterminator="\r\n")
    frame[:0].to_csv(paths[1], index=False)
    frame[9000:].to_csv(paths[2], index=False, sep="\t", quoting=csv.QUOTE_ALL)
    output = assert_same_on_all_ranks(tmp_path, "import", *paths)
    assert_matches(output, frame, "y")
    assert [file["rows"] for file in json.loads(load(output, "ballast/inputs"))] == [9000, 0, 1000]

    line = paths[0].read_bytes().count(b"\n") + 1
    with paths[0].open("a") as file:
        file.write("oops,plain,1,no\n")
    assert f"line {line} of" in refused("import", *paths, "-o", tmp_path / "bad.h5", ranks=4)


@pytest.mark.parametrize(
    ("name", "reading", "label", "flags"),
    [
        ("bank", {"sep": ";"}, "y", []),
        ("horse-colic", {"header": None, "na_values": "?"}, 23, ["--missing", "impute"]),
        ("mammography", {"header": None, "quotechar": "'"}, 6, []),
    ],
)
def test_wild_files_match_pandas_and_go_through_smote(tmp_path, name, reading, label, flags):
    path = real_data(f"wild/{name}.csv")
    frame = pd.read_csv(path, **reading)
    table, balanced = tmp_path / "table.h5", tmp_path / "balanced.h5"
    ballast("import", path, "--label", label, "-o", table)
    assert_matches(table, frame, label)

    result = summary("resample", "smote", "-i", table, "-o", balanced, *flags)
    counts = frame[label].value_counts().sort_index()
    assert result["classes"] == list(counts.index)
    assert result["counts_after"] == [counts.max()] * 2
    with h5py.File(table) as before, h5py.File(balanced) as after:
        assert set(after["X"].attrs) == set(before["X"].attrs)
        old, new = before["X"][()], after["X"][()]
        for j in before["X"].attrs.get("categorical", ()):
            assert set(new[:, j]) == set(old[:, j])
        for j in before["X"].attrs.get("integer_columns", ()):
            np.testing.assert_array_equal(new[:, j], np.rint(new[:, j]))
    np.testing.assert_array_equal(new[: len(old)][np.isfinite(old)], old[np.isfinite(old)])
