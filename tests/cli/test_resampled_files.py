"""Resampled files have the input's form, and every row is what its provenance says."""

import json

import h5py
import numpy as np
import pytest
from support import assert_same_on_all_ranks, ballast, load, real_data, refused, save, summary

TEXT = h5py.string_dtype()
SMALL_X = np.array([0, 1, 3, *range(10, 20)], float)[:, None]
SMALL_Y = np.array([1] * 3 + [0] * 10)


def provenance(path):
    return [load(path, f"ballast/{name}") for name in ("origin", "parent", "partner", "step")]


def between(values, path):
    """Continuous values as the provenance of path gives them, in their own type."""
    _, parent, partner, step = provenance(path)
    start = values[parent].astype(float)
    end = values[np.where(partner < 0, parent, partner)].astype(float)
    moved = start + step.reshape(-1, *[1] * (values.ndim - 1)) * (end - start)
    return (np.rint(moved) if values.dtype.kind in "iu" else moved).astype(values.dtype)


def resampled(folder, method, *flags, ranks=1, **datasets):
    source, output = save(folder / "in.h5", **datasets), folder / "out.h5"
    result = summary("resample", method, "-i", source, "-o", output, "--force", *flags, ranks=ranks)
    return output, result


@pytest.mark.parametrize("dtype", ["u1", "<i2", ">i4", "f2", ">f4", "f8"])
def test_features_keep_their_type_and_shape(tmp_path, dtype):
    rng = np.random.default_rng(0)
    images = rng.uniform(0, 255, size=(600, 3, 2)).astype(dtype)
    output, _ = resampled(tmp_path, "smote", X=images, y=np.arange(600) % 6 == 0)
    assert load(output, "X").dtype == images.dtype
    assert load(output, "y").dtype == bool
    np.testing.assert_array_equal(load(output, "X"), between(images, output))


def test_unsigned_integers_do_not_wrap(tmp_path):
    x = np.array([10, 20, *range(100, 200)], "u1")[:, None]
    output, result = resampled(tmp_path, "smote", "-k", 1, X=x, y=x[:, 0] < 100)
    new = load(output, "X")[102:]
    assert result["counts_after"] == [100, 100]
    assert (new.dtype, len(new), new.min(), new.max()) == (np.uint8, 98, 10, 20)


@pytest.mark.parametrize(("dtype", "base"), [("i8", -(2**62) - 1), ("u8", 2**64 - 2**36)])
def test_integers_beyond_float64_are_exact(tmp_path, dtype, base):
    offsets = np.arange(13) * (2**32 + 7)
    stamps = np.array([base + int(offset) for offset in offsets], dtype)
    flags = ["-k", 2, "--features", "/X,/stamp"]
    output, _ = resampled(tmp_path, "smote", *flags, X=SMALL_X, stamp=stamps, y=SMALL_Y)
    assert [int(value) - base for value in load(output, "stamp")] == list(between(offsets, output))


@pytest.mark.parametrize("flags", [(), ("--weight", "/w")], ids=["carried", "weight"])
def test_side_data_follows_the_parent(tmp_path, flags):
    data = {"X": SMALL_X, "y": SMALL_Y, "w": 100.0 + np.arange(13)}
    output, result = resampled(tmp_path, "smote", "-k", 1, *flags, **data)
    assert result["counts_after"] == [10, 10]
    origin, parent, partner, _ = provenance(output)
    assert list(parent[:13]) == list(range(13))
    assert list(origin) == [0] * 13 + [2] * 7
    assert set(zip(parent[13:], partner[13:], strict=True)) <= {(0, 1), (1, 0), (2, 1)}
    np.testing.assert_array_equal(load(output, "X"), between(SMALL_X, output))
    np.testing.assert_array_equal(load(output, "w"), 100 + parent)

    output, result = resampled(tmp_path, "under", *flags, **data)
    parent = load(output, "ballast/parent")
    assert result["counts_after"] == [3, 3]
    assert list(parent) == sorted(set(parent))
    np.testing.assert_array_equal(load(output, "w"), 100 + parent)


@pytest.mark.parametrize("bits", [0x7FF0000000000ABC, 0x7FF8000000000ABC, 0x7FF0000000000000])
def test_nan_and_infinity_are_copied_bit_for_bit_or_refused(tmp_path, bits):
    x = SMALL_X.copy()
    x.view("u8")[3] = bits
    for method, counts in (("over", [10, 10]), ("under", [3, 3])):
        output, result = resampled(tmp_path, method, X=x, y=SMALL_Y)
        assert result["counts_after"] == counts
        assert load(output, "X").tobytes() == x[load(output, "ballast/parent")].tobytes()
    for method in ("smote:k=2", "tomek"):
        message = refused("resample", method, "-i", tmp_path / "in.h5", "-o", tmp_path / "no.h5")
        assert "row 3" in message
        assert "column 0" in message


@pytest.mark.parametrize(
    "classes",
    [
        np.array([b"fraud", b"ok"]),
        np.array(["fraud", "ok"], TEXT),
        np.array([70, 10], ">i2"),
        np.array([70, 10], h5py.enum_dtype({"fraud": 70, "ok": 10}, "u1")),
        np.eye(2, dtype="f4"),
    ],
    ids=["fixed", "variable", "numbers", "enum", "one-hot"],
)
def test_labels_keep_their_type_and_values(tmp_path, classes):
    x = np.array([0, 1, 3, 1.4, 20, 21, 23, 26, 30])[:, None]
    output, _ = resampled(tmp_path, "enn:kind=mode", X=x, y=classes[[0] * 3 + [1] * 6])
    with h5py.File(tmp_path / "in.h5") as before, h5py.File(output) as after:
        assert after["y"].id.get_type() == before["y"].id.get_type()
        np.testing.assert_array_equal(after["y"], np.delete(before["y"][()], 3, axis=0))


def events(rows):
    rng = np.random.default_rng(1)
    fields = [("e", ">f4"), ("id", "u8"), ("hits", "i2"), ("note", TEXT), ("pos", "f8", 2)]
    table = np.zeros(rows, [*fields, ("kind", TEXT), ("y", "i1")])
    table["e"], table["pos"] = rng.normal(size=rows), rng.normal(size=(rows, 2))
    table["id"], table["hits"] = 2**63 + np.arange(rows, dtype="u8"), rng.integers(0, 99, rows)
    table["note"] = [b"n" * (i % 40) for i in range(rows)]
    table["y"] = np.arange(rows) % 7 == 0
    table["kind"] = rng.choice([b"mu", b"electron"], rows).astype(object)
    return table


EVENT_FLAGS = ["--features", "/run/t:pos,/run/t:hits,/run/t:e", "--label", "/run/t:y"]


@pytest.fixture
def detector(tmp_path):
    """Two shards of a compound table, with ragged side data and things that are not rows."""
    table = events(10000)
    tracks = np.empty(10000, h5py.vlen_dtype("i4"))
    tracks[:] = [np.arange(i % 4, dtype="i4") + i for i in range(10000)]
    (tmp_path / "in").mkdir()
    for name, rows in (("a.h5", slice(7001)), ("b.h5", slice(7001, None))):
        with h5py.File(tmp_path / "in" / name, "w") as file:
            file.create_dataset("run/t", data=table[rows], compression="lzf")
            file["tracks"], file["gain"] = tracks[rows], np.arange(5.0)
            file["legend"] = np.array(["x", "z"], TEXT)
            file.attrs["detector"], file["run"].attrs["number"] = "ORCA", [4, 2]
            file["run/t"].attrs.update(axes=file["legend"].ref, gain=file["gain"].ref, unit="GeV")
            file.create_group("config").attrs["empty"] = h5py.Empty("f4")
    return tmp_path / "in", table, tracks


def test_compound_tables_ragged_data_and_attributes(tmp_path, detector):
    folder, table, tracks = detector
    job = ["resample", "smote", "-i", folder, *EVENT_FLAGS, "--shards", 3, "--compress"]
    output = assert_same_on_all_ranks(tmp_path, *job) / "index.h5"
    parent = load(output, "ballast/parent")
    with h5py.File(output) as file:
        rows = file["run/t"][()]
        assert rows.dtype == table.dtype
        for field in ("e", "hits", "pos"):
            np.testing.assert_array_equal(rows[field], between(table[field], output))
        for field in ("id", "note", "kind", "y"):
            np.testing.assert_array_equal(rows[field], table[field][parent])
        assert all(map(np.array_equal, file["tracks"][()], tracks[parent]))
        assert (file.attrs["detector"], list(file["run"].attrs["number"])) == ("ORCA", [4, 2])
        assert set(file["run/t"].attrs) == {"axes", "unit"}
        assert list(file[file["run/t"].attrs["axes"]]) == [b"x", b"z"]
        assert "empty" in file["config"].attrs
        assert "gain" not in file
        assert "/gain" in json.loads(file["ballast/summary"][()])["warnings"][0]
    with h5py.File(output.with_name("part-00002.h5")) as part:
        assert (len(part["run/t"]), part["run/t"].compression) == (len(parent) // 3, "gzip")


def test_carry_chooses_fields_and_datasets(tmp_path, detector):
    folder, table, _ = detector
    side = save(tmp_path / "side.h5", score=np.arange(10000.0))
    job = ["resample", "smote", "-i", folder, *EVENT_FLAGS, "-o", tmp_path / "out.h5"]
    assert "/absent" in refused(*job, "--carry", "/absent")
    assert "is also an input" in refused(*job[:-1], side, "--force", "--carry", f"{side}:/score")
    result = summary(*job, "--carry", f"/run/t:note,{side}:/score", ranks=2)
    rows, parent = load(tmp_path / "out.h5", "run/t"), load(tmp_path / "out.h5", "ballast/parent")
    assert rows.dtype.names == ("e", "hits", "note", "pos", "y")
    np.testing.assert_array_equal(rows["pos"], between(table["pos"], tmp_path / "out.h5"))
    np.testing.assert_array_equal(rows["note"], table["note"][parent])
    np.testing.assert_array_equal(load(tmp_path / "out.h5", "score"), parent)
    assert all(name in result["warnings"][0] for name in ("/run/t:id", "/tracks", "/gain"))


def test_text_features_take_their_neighbours_vote(tmp_path):
    kind = np.array(["rare", "electron", "electron"] + ["mu"] * 10, TEXT)
    flags = ["-k", 2, "--features", "/X,/kind,/fixed", "--strategy", "1=100"]
    data = {"X": SMALL_X, "kind": kind, "fixed": kind.astype("S"), "y": SMALL_Y}
    output, _ = resampled(tmp_path, "smote", *flags, **data)
    origin, parent, _, _ = provenance(output)
    for name in ("kind", "fixed"):
        assert set(load(output, name)[(origin == 2) & (parent == 0)]) == {b"electron"}


def test_wide_data_streams_in_bounded_memory(tmp_path):
    rows, width = 12000, 4096
    wide = np.arange(rows, dtype="i4")[:, None] + np.arange(width, dtype="i4")
    y = np.arange(rows) % 40 == 0
    flags = ["--shuffle", "--stats", "--strategy", 0.1]
    for ranks in (1, 3):
        output, result = resampled(tmp_path, "over", *flags, ranks=ranks, X=wide, y=y)
        assert result["stats"]["peak_rss_bytes"] < wide.nbytes / 2
        assert np.array_equal(load(output, "X"), wide[load(output, "ballast/parent")])


def test_an_output_can_be_resampled_again(tmp_path):
    first, _ = resampled(tmp_path, "over", "--shards", 2, X=SMALL_X, y=SMALL_Y, id=np.arange(13))
    second = tmp_path / "second.h5"
    result = summary("resample", "under", "--strategy", "0=4", "-i", first, "-o", second)
    assert (result["rows"], result["counts_after"], result["warnings"]) == (20, [4, 10], [])
    grandparent = load(first / "index.h5", "ballast/parent")[load(second, "ballast/parent")]
    np.testing.assert_array_equal(load(second, "id"), grandparent)


def test_packed_values_and_dimension_scales_survive(tmp_path):
    with h5py.File(tmp_path / "in.nc", "w") as file:
        file["X"], file["y"] = np.hstack([SMALL_X * 100, SMALL_X]).astype("i2"), SMALL_Y
        file["X"].attrs.update(scale_factor=0.01, add_offset=5.0)
        for axis, (name, length) in enumerate([("time", 13), ("level", 2)]):
            file[name] = np.arange(length)
            file[name].make_scale(name)
            file["X"].dims[axis].attach_scale(file[name])
    output = tmp_path / "out.nc"
    ballast("resample", "smote:k=2", "-i", tmp_path / "in.nc", "-o", output)
    with h5py.File(output) as file:
        np.testing.assert_array_equal(file["X"], between(load(tmp_path / "in.nc", "X"), output))
        assert [axis[0].shape for axis in file["X"].dims] == [(20,), (2,)]


def test_anndata_stays_anndata(tmp_path):
    source, output = real_data("wild/krumsiek11.h5ad"), tmp_path / "out.h5ad"
    ballast("resample", "smote", "-i", source, "--label", "/obs/cell_type", "-o", output)
    with h5py.File(source) as before, h5py.File(output) as after:
        names = after[after["obs/cell_type"].attrs["categories"]]
        assert list(names) == list(before["obs/__categories/cell_type"])
        assert list(after["var/_index"]) == list(before["var/_index"])
        assert len(after["obs/_index"]) == len(after["X"]) == 5 * 320
