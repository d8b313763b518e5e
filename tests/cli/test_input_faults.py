"""Input that cannot be read faithfully gets one message that names the cause."""

import h5py
import numpy as np
import pytest
from forms import NAMES, plain, records, table, virtual
from support import ballast, load, refused, save, summary

X, Y = table(600, seed=3)


def refusal(folder, *flags, ranks=1):
    return refused("resample", "smote", *flags, "-o", "out.h5", cwd=folder, ranks=ranks)


def changed(values, row, value):
    values = values.astype(type(value))
    values[row] = value
    return values


def assert_says(message, words):
    for word in words:
        assert word in message, message


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("-i absent.h5", ["absent.h5", "No such file"]),
        ("-i absent*.h5", ["no file matches"]),
        ("-i empty", ["no HDF5 file in empty"]),
        ("-i table.csv", ["ballast import table.csv"]),
        ("--features /x", ["no dataset /x", "nearest are /X"]),
        ("--label kind", ["no dataset /kind", "nearest are /t:kind"]),
        ("--label /t:knid", ["no column 'knid'", "nearest are kind"]),
        ("--label a.h5:y", ["a.h5:/path"]),
        ("--features /X:2-6", ["'2-6'", "0 to 5"]),
        ("--features /X,,/t", ["empty entry"]),
        ("--features /X:", ["[FILE:]/path[:PART]"]),
        ("--features /g", ["is a group", "'/g/*'"]),
        ("--features /g/*", ["/g/short in a.h5 has 2 rows", "600", "--exclude"]),
        ("--features /sparse", ["sparse matrix"]),
        ("--label /df:city", ["'city'", "format='table'"]),
        ("--features /ragged", ["ragged"]),
        ("--features /wide", ["2000000 columns", "limit"]),
        ("--features /scalar", ["single value"]),
        ("--features /dangling", ["link", "missing"]),
        ("--features /t --exclude a,bb", ["--exclude", "'bb'", "nearest are b"]),
        ("--exclude 0-5", ["leaves no column"]),
        ("--categorical 6", ["--categorical", "0 to 5"]),
        ("--weight /X", ["6 columns", "/X:0"]),
        ("--weight /t:note", ["numbers", "text"]),
        ("--weight b.h5:/w", ["b.h5:/w has 5 rows", "600"]),
        ("--features /t --label /X", ["row 0 of a.h5", "one-hot"]),
        ("--split /y", ["COL=VALUE"]),
        ("--split /y=7", ["no row has the value '7'"]),
    ],
)
def test_a_wrong_flag_is_named(flags, words, tmp_path):
    path = save(
        tmp_path / "a.h5", X=X, y=Y, t=records(X, Y), scalar=1, dangling=h5py.SoftLink("/n")
    )
    with h5py.File(path, "a") as file:
        file["g/long"], file["g/short"], file["sparse/indptr"] = Y, [1, 2], [0]
        file["df/axis0"], file["df/block0_items"], file["df/block0_values"] = (
            ["n", "city"],
            ["n"],
            X[:, :1],
        )
        file["df"].attrs["pandas_type"] = "frame"
        file.create_dataset("ragged", (600,), h5py.vlen_dtype("f4"))
        file.create_dataset("wide", (600, 2_000_000), "f4", chunks=(1, 1000))
    save(tmp_path / "b.h5", w=np.ones(5))
    (tmp_path / "empty").mkdir()
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    given = flags.split()
    assert_says(refusal(tmp_path, *(given if "-i" in given else ["-i", "a.h5", *given])), words)


def truncated(path):
    plain(path, X, Y)
    path.write_bytes(path.read_bytes()[:9000])


def corrupt(**storage):
    def write(path):
        plain(path, X, Y, chunks=(100, 6), **storage)
        with h5py.File(path) as file:
            chunk = file["X"].id.get_chunk_info(3)
        with path.open("r+b") as file:
            file.seek(chunk.byte_offset + chunk.size // 2)
            file.write(b"\xff" * 40)

    return write


def unknown_filter(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", X.shape, "f8", compression=32099, allow_unknown_filter=True)
        file["y"] = Y


def spoiled_virtual(spoil):
    def write(path):
        virtual(path, X, Y)
        spoil(path.with_suffix(".1"))

    return write


def virtual_with_gap(path):
    layout = h5py.VirtualLayout(X.shape, X.dtype)
    layout[:300] = h5py.VirtualSource("part1.h5", "X", X.shape)[:300]
    with h5py.File(save(path, y=Y), "a") as file:
        file.create_virtual_dataset("X", layout)


def with_attributes(**attributes):
    def write(path):
        with h5py.File(save(path, X=X, y=Y, w=Y + 1), "a") as file:
            file["X"].attrs.update(attributes)

    return write


SECOND_SHARDS = {
    "narrower": (lambda p: plain(p, X[:, :5], Y), ["(600, 5)", "(600, 6)"]),
    "short label": (lambda p: plain(p, X, Y[:599]), ["/y in part2.h5 has 599 rows", "600"]),
    "no label": (lambda p: save(p, X=X), ["no dataset /y"]),
    "text for numbers": (lambda p: plain(p, X, Y.astype("S1")), ["another kind of value"]),
    "NaN label": (lambda p: plain(p, X, changed(Y, 17, np.nan)), ["row 17 of part2.h5", "NaN"]),
    "real label": (lambda p: plain(p, X, changed(Y, 5, 0.5)), ["row 5 of part2.h5", "0.5"]),
    "no bytes": (lambda p: p.touch(), ["0 bytes"]),
    "truncated": (truncated, ["truncated"]),
    "bad gzip": (corrupt(compression="gzip"), ["corrupt"]),
    "bad checksum": (corrupt(fletcher32=True), ["corrupt"]),
    "unknown filter": (unknown_filter, ["filter 32099", "HDF5_PLUGIN_PATH"]),
    "lost source": (spoiled_virtual(lambda p: p.unlink()), ["part2.1 is missing"]),
    "emptied source": (spoiled_virtual(save), ["part2.1 cannot be opened"]),
    "shortened source": (spoiled_virtual(lambda p: save(p, X=X[:9])), ["no longer has the shape"]),
    "unmapped rows": (virtual_with_gap, ["no source fills"]),
    "other order": (with_attributes(feature_names=NAMES[::-1]), ["'f' where", "'a'"]),
    "other codes": (with_attributes(categorical=[0], categories_0=["v", "u"]), ["no category"]),
}


@pytest.mark.parametrize("name", SECOND_SHARDS)
def test_a_bad_shard_is_named(name, tmp_path):
    write, words = SECOND_SHARDS[name]
    first = with_attributes(feature_names=NAMES, categorical=[0], categories_0=["u", "v"])
    first(tmp_path / "part1.h5")
    write(tmp_path / "part2.h5")
    # On several ranks, only the last meets the fault.
    ranks = 2 if name in ("narrower", "NaN label", "bad gzip") else 1
    assert_says(refusal(tmp_path, "-i", "part*.h5", ranks=ranks), ["part2.h5", *words])


@pytest.mark.parametrize(
    ("datasets", "flags", "words"),
    [
        ({"X": X[:0], "y": Y[:0]}, [], ["no rows"]),
        ({"w": changed(Y, 9, np.inf)}, ["--weight", "/w"], ["row 9 of a.h5", "finite"]),
        ({"y": np.where(np.arange(600) == 4, b"", b"a")}, [], ["row 4 of a.h5", "missing"]),
        ({"y": (2 * Y).astype(h5py.enum_dtype({"a": 0, "b": 1}))}, [], ["no class with that code"]),
        ({"X": np.zeros(70_000), "y": np.arange(70_000).astype("S")}, [], ["65536", "limit"]),
    ],
)
def test_a_bad_value_is_named(datasets, flags, words, tmp_path):
    save(tmp_path / "a.h5", **{"X": X, "y": Y, **datasets})
    assert_says(refusal(tmp_path, "-i", "a.h5", *flags), words)


def test_a_target_without_one_of_the_columns_is_refused(tmp_path):
    with_attributes(feature_names=NAMES)(tmp_path / "s.h5")
    with_attributes(feature_names=[*NAMES[:5], "ff"])(tmp_path / "renamed.h5")
    save(tmp_path / "narrow.h5", X=X[:, :5])
    job = ["weigh", "covariate", "-i", "s.h5", "-o", "w.h5", "--target"]
    assert_says(refused(*job, "renamed.h5", cwd=tmp_path), ["lacks", "'f'", "but has ff;"])
    assert_says(refused(*job, "narrow.h5", cwd=tmp_path), ["5 feature columns", "has 6"])


def test_a_virtual_source_is_never_replaced_by_the_output(tmp_path):
    virtual(tmp_path / "a.h5", X, Y)
    refused("resample", "over", "-i", "a.h5", "-o", "a.1", "--force", cwd=tmp_path)
    assert np.array_equal(load(tmp_path / "a.1", "X"), X[200:400])


def test_a_file_given_twice_gets_a_warning(tmp_path):
    path = save(tmp_path / "a.h5", X=X, y=Y)
    found = summary("weigh", "class", "-i", path, "-i", tmp_path, "-o", tmp_path / "w")
    assert found["rows"] == 1200
    assert "more than once" in found["warnings"][0]


class TestSideFiles:
    """Weights that ballast wrote fit the rows they came from, whichever columns each job reads."""

    @pytest.fixture(scope="class")
    @staticmethod
    def folder(tmp_path_factory):
        folder = tmp_path_factory.mktemp("side")
        # Equal sizes and equal labels, so that only the values of /u tell the files apart.
        for name, seed in {"a": 1, "b": 2, "c": 3}.items():
            save(folder / f"{name}.h5", X=X, y=Y, u=table(600, seed)[0])
        both = {n: np.r_[load(folder / "a.h5", n), load(folder / "b.h5", n)] for n in "Xyu"}
        save(folder / "joined.h5", **both)
        save(folder / "other.h5", X=both["X"], y=both["y"])
        job = ["weigh", "covariate", "--method", "logistic", "--features", "/u", "--target", "c.h5"]
        ballast(*job, "-i", "a.h5", "b.h5", "-o", "w.h5", cwd=folder)
        ballast(*job, "-i", "a.h5", "b.h5", "-o", "each", "--per-shard", cwd=folder)
        ballast("resample", "over", "-i", "a.h5", "-o", "parts", "--shards", 2, cwd=folder)
        ballast("resample", "weighted", "-i", "a.h5", "--weight", "/u:0", "-o", "r.h5", cwd=folder)
        return folder

    def job(self, inputs, weight, output):
        return ["weigh", "class", "-i", *inputs.split(), "--weight", weight, "-o", output]

    @pytest.mark.parametrize(
        ("inputs", "weight"),
        [
            ("a.h5 b.h5", "w.h5:/weight"),
            ("joined.h5", "w.h5:/weight"),
            ("a.h5 b.h5", "each:/weight"),
            ("b.h5", "each/b.h5:/weight"),
            ("parts", "parts/index.h5:/ballast/restore_weight"),
            ("r.h5", "./r.h5:/ballast/restore_weight"),
        ],
    )
    def test_the_same_rows_are_accepted(self, folder, inputs, weight, tmp_path):
        ranks = 3 if inputs == "joined.h5" else 1
        ballast(*self.job(inputs, weight, tmp_path / "out.h5"), cwd=folder, ranks=ranks)
        assert (tmp_path / "out.h5").exists()

    @pytest.mark.parametrize(
        ("inputs", "weight"),
        [
            ("b.h5 a.h5", "w.h5:/weight"),
            ("a.h5 c.h5", "w.h5:/weight"),
            ("other.h5", "w.h5:/weight"),
            ("b.h5 a.h5", "each:/weight"),
            ("a.h5", "each/b.h5:/weight"),
            ("a.h5", "r.h5:/ballast/restore_weight"),
        ],
    )
    def test_other_rows_are_refused(self, folder, inputs, weight, tmp_path):
        message = refused(*self.job(inputs, weight, tmp_path / "out.h5"), cwd=folder)
        assert "other inputs, or from these in another order" in message
