"""python -m ballast convert and ballast.read, against the program and the formats' libraries."""

import json
import os
import pickle
import resource
import shlex
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import ballast
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from ballast.__main__ import main
from ballast._files import cells
from launch import MPIEXEC, PROGRAM, environment

BATCH_CELLS = cells._BATCH_CELLS


@pytest.fixture(autouse=True)
def small_batches_in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cells, "_BATCH_CELLS", 1000)


def convert(line):
    assert main(["convert", *shlex.split(line)]) == 0


def run(*command, expect=0, **variables):
    done = subprocess.run(
        command, env=environment(**variables), capture_output=True, text=True, timeout=120
    )
    assert done.returncode == expect, done.stderr
    return done


def program(line, expect=0):
    return run(PROGRAM, *shlex.split(line), expect=expect)


def save(path, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def contents(path):
    return {file.name: file.read_bytes() for file in Path(path).iterdir()}


def every_type(rows=120):
    rng = np.random.default_rng(rows)
    small, big = rng.integers(0, 100, rows), rng.integers(2**60, 2**62, rows)

    def column(values, type=None):
        return pa.array(values, type, mask=rng.random(rows) < 0.1)

    vectors = rng.normal(size=(rows, 3)).astype("f4").tolist()
    sizes = pa.array(["small", "medium", "large", "unused"])
    columns = {
        "real": column(rng.normal(size=rows)),
        "single": column(rng.normal(size=rows).astype("f4")),
        "half": column(small.astype("f2")),
        "byte": column(small, pa.int8()),
        "id": column(-big),
        "hash": column(np.uint64(2**64 - 1) - small.astype("u8")),
        "flag": column(small > 50),
        "text, a/b": column(rng.choice(["NA", "007", "", " é", "e\u0301"], rows).tolist()),
        "size": pa.DictionaryArray.from_arrays(column(small % 3, pa.int8()), sizes, ordered=True),
        "day": column(small.astype("M8[D]")),
        "moment": column(big, pa.timestamp("ns", "Europe/Paris")),
        "clock": column(small.astype("i4"), pa.time32("ms")),
        "wait": column(small, pa.duration("us")),
        "price": column([Decimal(int(n)) / 100 for n in small], pa.decimal128(38, 18)),
        "kind": pa.array(np.where(small < 25, "rare", "common").tolist()),
        "vector": pa.array(vectors, pa.list_(pa.float32(), 3)),
        "list": column([[n, None] for n in big.tolist()]),
    }
    return pa.table(columns)


def test_every_type_comes_back_and_resampled_rows_are_their_parents():
    pq.write_table(every_type(), "in.parquet", row_group_size=50)
    table = pq.read_table("in.parquet")
    convert("in.parquet -o table.h5")
    convert("table.h5 -o back.parquet")
    assert pq.read_table("back.parquet").combine_chunks().equals(table.combine_chunks())
    assert ballast.read("table.h5").equals(ballast.read("in.parquet"))

    program("resample smote -i table.h5 --missing impute -o more --shards 3")
    convert("more -o more.parquet --origins")
    more = pq.read_table("more.parquet")
    assert len(more) > len(table)
    kept = more.filter(np.array(more["ballast/origin"]) == 0).sort_by("ballast/parent")
    assert kept.select(table.column_names).equals(table)
    assert ballast.read("more", flatten=False).schema == table.schema


def test_what_is_read_can_be_resampled():
    pq.write_table(every_type(), "in.parquet")
    table = ballast.read("in.parquet")
    X, y = table.drop_columns("kind"), table["kind"]
    with pytest.warns(ballast.BallastWarning, match="imputed"):
        result = ballast.resample("over", X, y, missing="impute")
    assert len(result.X) > len(X) and result.X.equals(X.take(result.parent))


def test_a_polars_frame_comes_back():
    import polars as pl

    types = {"text": pl.String, "kind": pl.Categorical, "grade": pl.Enum(["b", "a"])}
    frame = pl.DataFrame(dict.fromkeys(types, ["a", None, "b"]), types)
    frame.write_ipc("in.arrow")
    convert("in.arrow --label none -o table.h5")
    convert("table.h5 -o back.parquet")
    assert pl.read_parquet("back.parquet").equals(frame)
    assert ballast.read("in.arrow").to_pylist() == frame.to_dicts()


def test_null_and_nan_stay_apart():
    save(
        "in.parquet", x=pa.array([None, np.nan, 1], pa.float32()), y=[None, "b", "a"], z=[None] * 3
    )
    convert("in.parquet --label y -o table.h5")
    assert str(ballast.read("table.h5").to_pydict()) == str(pq.read_table("in.parquet").to_pydict())


def test_the_program_finds_what_it_does_in_an_import():
    rng = np.random.default_rng(0)
    frame = pa.table(
        {
            "id": np.arange(200),
            "x": rng.normal(size=200),
            "n": rng.integers(0, 50, 200),
            "zone": rng.integers(0, 3, 200),
            "class": rng.choice(["yes", "no", "no"], 200),
            "town": rng.choice(["Ulm", "Bonn", "Köln"], 200),
        }
    ).to_pandas()
    frame.to_csv("in.csv", index=False)
    frame.set_axis(frame.index.to_numpy() ** 2).to_parquet("in.parquet")
    flags = "--label -2 --exclude id --categorical 3"
    program(f"import in.csv {flags} -o csv.h5")
    convert(f"in.parquet {flags} -o parquet.h5")
    for name in ("csv", "parquet"):
        program(f"resample smote -i {name}.h5 -o {name}-more.h5")
    assert ballast.read("csv-more.h5").to_pylist() == [
        {**row, "zone": float(row["zone"])} for row in ballast.read("parquet-more.h5").to_pylist()
    ]


@pytest.mark.parametrize("classes", [["b", "a"], [False, True], [7, 2**60 + 1]])
def test_predictions_and_weights_become_columns(classes):
    labels = [classes[row < 20] for row in range(60)]
    save("in.parquet", x=np.arange(60.0), y=labels)
    convert("in.parquet -o table.h5")
    assert ballast.read("table.h5").equals(pq.read_table("in.parquet"))
    program("train -i table.h5 --learner logistic -o model.h5")
    program("predict -i table.h5 --model model.h5 -o predicted.h5")
    convert("predicted.h5 -o predicted.parquet")
    predicted = pq.read_table("predicted.parquet")
    assert predicted["prediction"].take([0, 59]).equals(pa.chunked_array([labels[::59]]))
    assert predicted.num_columns == 3
    program("weigh class -i table.h5 -o weights.h5")
    assert ballast.read("weights.h5").to_pydict() == {"weight": [1.5] * 20 + [0.75] * 40}


def test_folders_are_read_in_natural_order_with_their_keys():
    save("in/year=10/code=007/part.parquet", x=pa.array([300], pa.int16()), t=["c"])
    save("in/year=9/code=a%2Fb/part10.parquet", t=["b"], x=pa.array([2], pa.int8()))
    save("in/year=9/code=a%2Fb/part9.parquet", x=[1], t=pa.array(["a"]).dictionary_encode())
    save("in/year=9/code=a%2Fb/empty.parquet", other=pa.array([], pa.int8()))
    save("in/year=9/part.parquet.tmp", x=[0])
    Path("in/_SUCCESS").touch()
    columns = {"x": [1, 2, 300], "t": ["a", "b", "c"], "year": [9, 9, 10]}
    convert("in -o table.h5")
    for spec in ("in", "in/*/*/*.parquet", "table.h5"):
        assert ballast.read(spec).to_pydict() == {**columns, "code": ["a/b", "a/b", "007"]}
    assert ballast.read(Path("in"), columns=["year"]).to_pydict() == {"year": [9, 9, 10]}


def test_the_line_that_the_program_prints_converts_each_format():
    import uproot
    import zarr

    x, y = np.random.default_rng(0).normal(size=(700, 2)), np.arange(700) % 2
    columns = {"a": x[:, 0].copy(), "b": x[:, 1].copy(), "y": y}
    save("my data/k=1/a.parquet", **columns)
    for name, writer in (("a.feather", pa.ipc.new_file), ("a.arrow", pa.ipc.new_stream)):
        with writer(name, pa.table(columns).schema) as file:
            file.write_table(pa.table(columns), 300)
    np.save("a.npy", np.asfortranarray(np.c_[x, y].astype(">f8")))
    np.save("records.npy", np.rec.fromarrays([*x.T, y], names="a,b,y"))
    zarr.save_group("a.zarr", X=x, y=y)
    with uproot.recreate("a.root") as file:
        file.mktree("events", {name: values.dtype for name, values in columns.items()})
        file["events"].extend(columns)
    for spec in ("my data", "*.feather", "a.arrow", "a.npy", "records.npy", "a.zarr", "a.root"):
        message = program(f"diagnose -i '{spec}'", expect=2).stderr
        more = " --exclude k" if spec == "my data" else ""
        convert(message.split("python -m ballast convert")[1] + more)
        with h5py.File("table.h5") as file:
            assert np.array_equal(file["X"], x) and np.array_equal(file["y"], y), spec
        os.remove("table.h5")
    assert ballast.read("a.root:events").to_pydict() == pa.table(columns).to_pydict()


def test_images_keep_their_shape_and_take_labels_from_another_file():
    images = np.random.default_rng(0).integers(0, 256, (90, 4, 5), np.uint8)
    np.save("a1.npy", images[:70])
    np.save("a2.npy", images[70:])
    np.save("y.npy", np.array(["cat", "dog", "eel"] * 30))
    convert("a*.npy --label y.npy -o table.h5")
    with h5py.File("table.h5") as file:
        assert np.array_equal(file["X"], images)
    assert ballast.read("table.h5", flatten=False).to_pydict() == {
        "X": images.tolist(),
        "y": [*np.load("y.npy")],
    }


def test_plain_hdf5_is_read():
    with h5py.File("a.h5", "w") as file:
        file["X"], file["y"], file["other"] = [[1.5, 2], [3, 4]], ["é", "b"], [0]
        file["events"] = np.array([(1, [2, 3]), (4, [5, 6])], [("e", ">i2"), ("p", "f4", 2)])
        file["n"] = [-1, 2]
        file["n"].attrs["_FillValue"] = -1
    row = {"column_0": 1.5, "column_1": 2, "e": 1, "p.0": 2, "p.1": 3, "n": None, "y": "é"}
    assert ballast.read("a.h5").to_pylist()[0] == row


ON_EACH_RANK = """
import pickle, ballast
from ballast.__main__ import main
from mpi4py import MPI

comm = MPI.COMM_WORLD
lines = ["in -o three/a.h5", "in -o three-shards --shards 2 --compress"]
lines += ["one/a.h5 -o three-back --shards 4", "in ragged.parquet -o no.h5"]
codes = [main(["convert", *line.split()]) for line in lines]
tables = [ballast.read(spec, comm) for spec in ("in", "in/1.parquet")]
if everything := comm.gather((codes, tables)):
    open("read", "wb").write(pickle.dumps(everything))
"""


def test_three_ranks_give_what_one_does(monkeypatch):
    def part(name, rows, texts, last=(1,)):
        values = np.random.default_rng(rows).normal(size=rows)
        kinds = pa.array((texts * rows)[:rows]).dictionary_encode()
        table = pa.table({"x": values, "v": [[0]] * (rows - 1) + [last], "kind": kinds})
        pq.write_table(table, name, row_group_size=7000)

    for folder in ("in", "one", "three"):
        os.mkdir(folder)
    part("in/1.parquet", 2, ["z", "b"])
    part("in/2.parquet", 30_001, ["c", "a"])
    part("ragged.parquet", 5, ["a"], last=(1, 2))
    monkeypatch.setattr(cells, "_BATCH_CELLS", BATCH_CELLS)
    convert("in -o one/a.h5")
    convert("in -o one-shards --shards 2 --compress")
    convert("one/a.h5 -o one-back --shards 4")
    Path("pandas.py").write_text("raise ImportError")  # The ranks do without it.
    done = run(MPIEXEC, "-n", "3", sys.executable, "-c", ON_EACH_RANK)
    for ending in ("", "-shards", "-back"):
        assert contents(f"one{ending}") == contents(f"three{ending}")
    assert done.stderr.count("'v' has lists of different lengths") == 1
    assert not list(Path().glob("*no.h5*"))

    whole = pq.read_table("in").to_pydict()
    whole["v.0"] = [value for (value,) in whole.pop("v")]
    for spec in ("one-shards", "one-shards/index.h5", "one-back"):
        assert ballast.read(spec).to_pydict() == whole
    assert json.loads(program("inspect -i one-shards/index.h5 --json").stdout)["rows"] == 30_003
    codes, tables = zip(*pickle.loads(Path("read").read_bytes()), strict=True)
    assert codes == ([0, 0, 0, 2],) * 3
    shares, few = zip(*tables, strict=True)
    assert [len(share) for share in shares] == [10_001] * 3
    assert pa.concat_tables(shares).to_pydict() == whole
    for each, names in ((shares, ["a", "b", "c", "z"]), (few, ["z", "b"])):
        assert all(share["kind"].chunk(0).dictionary.to_pylist() == names for share in each)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("absent.parquet -o out.h5", "No such file"),
        ("'absent*' -o out.h5", "no file matches"),
        ("a.csv -o out.h5", "ballast import"),
        ("cut.parquet -o out.h5", "cannot read cut.parquet as Parquet"),
        ("odd.parquet -o out.h5", "--exclude ragged,nested,bytes"),
        ("a.parquet odd.parquet -o out.h5", "odd.parquet lacks the column 'kind'"),
        ("a.parquet text.parquet -o out.h5", "'x' is double in a.parquet and string in text"),
        ("a.parquet --label knid -o out.h5", "nearest are kind"),
        ("a.parquet --label x --exclude kind -o out.h5", "no column is left"),
        ("a.parquet --shards 0 -o out", "--shards"),
        ("a.parquet -o out.npy", "HDF5 or Parquet"),
        ("a.parquet -o absent/out.h5", "not a folder"),
        ("a.parquet -o a.csv/out.h5", "not a folder"),
        ("a.parquet -o text.parquet", "add --force"),
        ("a.parquet -o link.parquet --force", "the input a.parquet"),
        ("in -o in --force", "holds the input"),
        ("a.parquet -o in --force", "holds mine.parquet"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(line, words, capsys):
    save("a.parquet", x=[1.0], kind=["a"])
    save("in/mine.parquet", x=[1.0], kind=["a"])
    save("text.parquet", x=["1"], kind=["a"])
    save("odd.parquet", ragged=[[1], []], nested=[{"a": 1}] * 2, bytes=[b"\xff"] * 2, x=[1, 2])
    Path("cut.parquet").write_bytes(Path("a.parquet").read_bytes()[:-9])
    Path("a.csv").write_text("root,leaf\n1,2\n")
    os.link("a.parquet", "link.parquet")
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    assert main(["convert", *shlex.split(line)]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert message.startswith("ballast: error: ") and words in message
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before


@pytest.mark.parametrize("output", ["out.h5", "out.parquet"])
def test_a_failed_write_leaves_nothing(output, capsys):
    save("a.parquet", x=np.random.default_rng(0).normal(size=4000))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        assert main(["convert", "a.parquet", "-o", output]) == 1
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "ulimit -f" in capsys.readouterr().err
    assert os.listdir() == ["a.parquet"]


def test_force_replaces_files_and_folders():
    save("a.parquet", x=[1.0, 2.0], nested=[{"a": 1}] * 2)
    for flags in ("", "--shards 3", "--shards 2", "", ""):
        convert(f"a.parquet --exclude 'nes*' -o out --force {flags}")
        assert ballast.read("out").to_pydict() == {"x": [1, 2]}
    assert sorted(os.listdir()) == ["a.parquet", "out"]


@pytest.mark.parametrize(("library", "extra"), [("pyarrow", "parquet"), ("mpi4py", "mpi")])
def test_a_missing_library_is_named_with_its_extra(library, extra, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.setenv("PMI_SIZE", "2" if extra == "mpi" else "1")
    assert main(["convert", "a.parquet", "-o", "out.h5"]) == 2
    assert f"pip install 'ballast[{extra}]'" in capsys.readouterr().err


def test_the_libraries_are_imported_only_to_read():
    libraries = {"pyarrow", "h5py", "zarr", "uproot", "mpi4py"}
    code = f"import sys, ballast.__main__; ballast.read; assert not {libraries} & set(sys.modules)"
    run(sys.executable, "-c", code)
