"""Plain HDF5 means what h5py takes it to mean, and MATLAB's what hdf5storage does. Data that is not
there is never read as zeros."""

import h5py
import hdf5storage
import numpy as np
import pytest
from libraries import assert_sees, holes, labels, smote, words
from support import ballast, load, refused, save, summary

NUMBERS = ["?", "i1", "u1", ">i2", "<u2", "<i4", ">u4", ">i8", "<u8", "<f2", ">f4", "<f4", ">f8"]
STORAGE = [{}, {"compression": "gzip", "shuffle": True}, {"compression": "lzf", "fletcher32": True}]


def write_shard(path, rng):
    """Returns its columns, with names in place of codes."""
    rows = int(rng.integers(40, 200))
    columns = {f"n{i}": rng.integers(0, 99, rows).astype(kind) for i, kind in enumerate(NUMBERS)}
    columns["either"] = rng.integers(0, 99, rows).astype(rng.choice(NUMBERS[1:]))
    columns["real"] = np.where(holes(rng, rows), np.nan, rng.normal(size=rows))
    texts = {name: words(rng, rows) for name in ("fixed", "variable", "enum", "coded")}
    stored = dict(columns, variable=texts["variable"].astype(h5py.string_dtype()))
    stored["fixed"] = np.char.encode(texts["fixed"].astype("U"))
    names, codes = np.unique(texts["enum"], return_inverse=True)
    members = {name: 3 * code for code, name in enumerate(names)}
    stored["enum"] = (3 * codes).astype(h5py.enum_dtype(members, "i1"))
    names, stored["coded"] = np.unique(texts["coded"], return_inverse=True)
    with h5py.File(path, "w") as file:
        for name, values in stored.items():
            storage = STORAGE[rng.integers(2 if name == "variable" else 3)]
            file.create_dataset(name, data=values, **storage)
        file["coded"].attrs.update(categorical=[0], categories_0=list(names))
        file["y"] = labels(rng, rows)
    return columns | texts


def read_column(dataset):
    members = h5py.check_enum_dtype(dataset.dtype)
    names = {code: name for name, code in members.items()} if members else None
    names = dataset.attrs.get("categories_0", names)
    if names is not None:
        return np.array([names[code] for code in dataset[()]], object)
    return dataset.asstr("utf-8")[()] if dataset.dtype.kind in "SO" else dataset[()]


@pytest.mark.parametrize("seed", range(3))
def test_datasets_of_h5py_make_the_round_trip(seed, tmp_path):
    rng = np.random.default_rng(seed)
    shards = [write_shard(tmp_path / f"part{i}.h5", rng) for i in range(3)]
    seen = {name: np.concatenate([shard[name] for shard in shards]) for name in shards[0]}
    features, source = ",".join(f"/{name}" for name in seen), tmp_path / "part*.h5"
    assert_sees(tmp_path, source, features, [{name: seen[name]} for name in seen], ranks=1 + seed)
    parent, kept = smote(source, tmp_path / "out.h5", "--features", features)
    with h5py.File(tmp_path / "out.h5") as file:
        for name, values in seen.items():
            np.testing.assert_array_equal(read_column(file[name])[kept], values[parent[kept]], name)


def test_kept_and_passed_rows_keep_their_bits_beside_imputed_ones(tmp_path):
    rng = np.random.default_rng(0)
    x, single = rng.normal(size=(300, 3)), rng.normal(size=(300, 2)).astype("f4")
    x.view("u8")[::7, 1], x[5, 2] = 0x7FF0000000000ABC, -np.inf
    single.view("u4")[::9, 0] = 0x7F800ABC
    data = {"X": x, "single": single, "y": labels(rng, 300), "train": np.arange(300) < 200}
    flags = ["--features", "/X,/single", "--split", "/train=true"]
    parent, kept = smote(save(tmp_path / "in.h5", **data), tmp_path / "out.h5", *flags)
    assert kept.sum() == 300
    for name in ("X", "single"):
        written = load(tmp_path / "out.h5", name)
        assert written[kept].tobytes() == data[name][parent[kept]].tobytes()
        assert np.isfinite(written[~kept]).all()


def test_kept_rows_keep_their_digits_beside_a_shard_of_singles(tmp_path):
    rng = np.random.default_rng(0)
    shards = [rng.normal(size=(50, 2)).astype(kind) for kind in ("f8", "f4")]
    for i, x in enumerate(shards):
        save(tmp_path / f"part{i}.h5", X=x, y=labels(rng, 50))
    _, kept = smote(tmp_path / "part*.h5", tmp_path / "out.h5")
    assert np.array_equal(load(tmp_path / "out.h5", "X")[kept], np.vstack(shards))


def test_the_rows_of_a_matlab_array_are_matlabs(tmp_path):
    rng = np.random.default_rng(0)
    x, images = rng.normal(size=(300, 5)), rng.integers(0, 99, (300, 3, 2)).astype("u1")
    y = labels(rng, 300).astype(bool)
    arrays = {"X": x, "images": images, "y": y[:, None], "across": x[None, :, 0], "note": "text"}
    source, output = tmp_path / "in.mat", tmp_path / "out.h5"
    hdf5storage.savemat(str(source), arrays, store_python_metadata=False)
    assert_sees(tmp_path, source, "/X", [dict(zip("abcde", x.T, strict=True))], ranks=2)
    parent, kept = smote(source, output)
    assert np.array_equal(load(output, "X")[kept], x)
    assert np.array_equal(load(output, "images"), images[parent])
    assert np.array_equal(load(output, "across"), x[parent, :1])
    ballast("verify", output)


def half_written(path, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", (400, 2), "f8", chunks=(100, 2), **options)[:200] = 1.5
        file.create_dataset("never", (400,), "f8")
    return path


def test_values_that_were_never_written_are_refused_unless_they_are_declared(tmp_path):
    path = half_written(tmp_path / "a.h5", compression="gzip")
    job = ["neighbors", "-i", path, "-k", 1, "-o", tmp_path / "n.h5", "--force"]
    assert "/X in" in refused(*job, ranks=2)
    assert "never written (100% of them)" in refused(*job, "--features", "/never")
    with h5py.File(path, "a") as file:
        file["X"].attrs["sparse"] = 1
    assert summary(*job)["exact_matches"] == 400
    with h5py.File(half_written(path, fillvalue=-1), "a") as file:
        file["X"].attrs["_FillValue"] = -1.0
    assert "200 of 400" in refused(*job)


def endless_virtual(path, lengths, numbered=False):
    """One column from each source, for as many rows as they come to have."""
    plan = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    endless = h5py.h5s.UNLIMITED
    for column, length in enumerate(lengths):
        region = h5py.h5s.create_simple((0, len(lengths)), (endless, len(lengths)))
        if numbered:
            for block in range(length // 10):
                save(path.with_name(f"{column}-{block}.data"), v=np.arange(10.0) + 10 * block)
            region.select_hyperslab((0, column), (endless, 1), (10, 1), (10, 1))
            source = h5py.h5s.create_simple((10,))
        else:
            save(path.with_name(f"{column}.data"), v=np.arange(float(length)))
            region.select_hyperslab((0, column), (1, 1), block=(endless, 1))
            source = h5py.h5s.create_simple((0,), (endless,))
            source.select_hyperslab((0,), (1,), block=(endless,))
        plan.set_virtual(region, f"{column}{'-%b' * numbered}.data".encode(), b"v", source)
    with h5py.File(path, "w") as file:
        h5py.h5d.create(file.id, b"X", h5py.h5t.NATIVE_DOUBLE, region, dcpl=plan)
    return path


@pytest.mark.parametrize(
    ("numbered", "words"), [(False, "too short"), (True, "1-2.data is missing")]
)
def test_a_virtual_dataset_without_end_needs_sources_of_one_length(numbered, words, tmp_path):
    job = ["neighbors", "-o", tmp_path / "n.h5", "-i"]
    assert words in refused(*job, endless_virtual(tmp_path / "a.h5", (30, 20), numbered))
    assert summary(*job, endless_virtual(tmp_path / "a.h5", (30, 30), numbered))["rows"] == 30


def test_mappings_that_overlap_do_not_hide_a_gap(tmp_path):
    source = h5py.VirtualSource(save(tmp_path / "s.h5", X=np.ones((60, 2))), "X", (60, 2))
    layout = h5py.VirtualLayout((100, 2), "f8")
    layout[:60], layout[20:80] = source, source
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_virtual_dataset("X", layout)
    assert "no source fills" in refused("neighbors", "-i", "a.h5", "-o", "n.h5", cwd=tmp_path)


def test_integers_that_a_float64_would_round_are_refused(tmp_path):
    steps = np.arange(600)
    close = np.where(steps == 599, 2**60 + 1, 2**60)
    data = {"close": close, "round": 2**60 + 1024 * steps**2, "y": steps % 5 == 0}
    job = ["-i", save(tmp_path / "a.h5", **data), "-o", tmp_path / "out.h5", "--features"]
    assert "/close holds integers beyond 2^53" in refused("neighbors", *job, "/close", ranks=3)
    assert "/close holds integers beyond 2^53" in refused("resample", "tomek", *job, "/close")
    ballast("neighbors", "--scale", "none", "-k", 1, *job, "/round")
    assert np.array_equal(load(tmp_path / "out.h5", "distance")[1:, 0], np.diff(data["round"]))
    ballast("train", "--learner", "logistic", "--force", *job, "/round")
    save(tmp_path / "b.h5", round=data["round"] + 1, y=data["y"])
    model = ["-m", "out.h5", "-i", "b.h5", "--features", "/round"]
    assert sum(summary("predict", *model, "-o", "p.h5", cwd=tmp_path)["counts"]) == 600


@pytest.mark.parametrize("lacking", [0, 1])
def test_a_dataset_that_some_shards_lack_must_be_left_out(lacking, tmp_path):
    for i in range(2):
        more = {} if i == lacking else {"run": np.arange(20)}
        save(tmp_path / f"part{i}.h5", X=np.ones(20), y=np.arange(20) % 4 == 0, **more)
    job = ["resample", "over", "-i", "part*.h5", "-o", "out.h5"]
    message = refused(*job, cwd=tmp_path, ranks=2)
    assert f"part{lacking}.h5 lacks /run" in message
    assert "--carry" in message
    assert "/run" in summary(*job, "--carry", "none", cwd=tmp_path)["warnings"][0]


def test_bytes_are_held_as_bytes_unless_a_file_needs_more(tmp_path):
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 256, (300, 5, 7), "u1"), np.arange(300) % 2
    paths = {kind: save(tmp_path / f"{kind}.h5", X=x.astype(kind), y=y) for kind in ("u1", "u2")}
    paths["filled"] = save(tmp_path / "filled.h5", X=x, y=y)
    with h5py.File(paths["filled"], "r+") as file:
        file["X"].attrs["_FillValue"] = x[0, 0, 0]
    out = tmp_path / "out.h5"

    def train(*kinds, flags=()):
        inputs = [paths[kind] for kind in kinds]
        return ["train", "--learner", "isolation", "-i", *inputs, "-o", out, "--force", *flags]

    def memory(*kinds):
        return summary(*train(*kinds, flags=["--dry-run"]))["memory_per_rank_bytes"]

    def scores(kind):
        ballast(*train(kind))
        ballast("predict", "-m", out, "-i", paths[kind], "-o", tmp_path / f"scores-{kind}.h5")
        return load(tmp_path / f"scores-{kind}.h5", "score")

    assert memory("u2") - memory("u1") >= 3 * x.size
    assert memory("u1", "u2") > memory("u2")
    assert np.array_equal(scores("u1"), scores("u2"))
    assert "missing values" in refused(*train("filled"))
