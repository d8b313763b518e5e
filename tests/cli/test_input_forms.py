"""However a table is stored, jobs give the results of its clean copy."""

import resource

import h5py
import numpy as np
import pandas as pd
import pytest
from forms import FORMS, NAMES, plain, table, virtual
from support import RANK_COUNTS, ballast, load, real_data, refused, save, summary

SOURCE, TARGET = table(900, seed=1), table(700, seed=2, shift=6)


def weigh(folder, source, target, *flags, **options):
    output = folder / "weights.h5"
    method = ["weigh", "covariate", "--method", "logistic", "--force"]
    ballast(*method, "-i", source, "--target", target, *flags, "-o", output, **options)
    return load(output, "weight")


def smote(folder, source, *flags, **options):
    output = folder / "balanced.h5"
    ballast("resample", "smote", "-i", source, *flags, "-o", output, "--force", **options)
    return [load(output, f"ballast/{name}").tolist() for name in ("parent", "partner", "step")]


def neighbours(folder, source, *flags):
    output = folder / "neighbours.h5"
    ballast("neighbors", "-i", source, *flags, "-k", 3, "--scale", "none", "-o", output, "--force")
    return load(output, "distance")


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    source, target = folder / "source.h5", folder / "target.h5"
    plain(source, *SOURCE)
    plain(target, *TARGET)
    return {
        "source": source,
        "target": target,
        "weights": weigh(folder, source, target),
        "parents": smote(folder, source),
    }


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_weights_and_parents_of_the_clean_copy(name, clean, tmp_path):
    source = tmp_path / "source.h5"
    flags = FORMS[name](source, *SOURCE)
    ranks = 3 if "shards" in name else 1
    # Against the clean target, a misreading cannot cancel out between the two sides.
    weights = weigh(
        tmp_path, source, clean["target"], *flags, "--target-features", "/X", ranks=ranks
    )
    assert np.array_equal(weights, clean["weights"])
    assert smote(tmp_path, source, *flags) == clean["parents"]


def test_the_target_is_matched_by_name(clean, tmp_path):
    source, target = tmp_path / "source.h5", tmp_path / "target.h5"
    flags = FORMS["compound"](source, *SOURCE)
    columns = {"extra": TARGET[1], **dict(zip(NAMES[::-1], TARGET[0].T[::-1], strict=True))}
    save(target, events=pd.DataFrame(columns).to_records(index=False))
    assert np.array_equal(weigh(tmp_path, source, target, *flags), clean["weights"])


def test_columns_listed_one_by_one_may_have_other_names(clean, tmp_path):
    source = save(tmp_path / "s.h5", mc=SOURCE[0][:, 0], X=SOURCE[0][:, 1:])
    target = save(tmp_path / "t.h5", data=TARGET[0][:, 0], X=TARGET[0][:, 1:])
    flags = ["--features", "/mc,/X", "--target-features", "/data,/X"]
    assert np.array_equal(weigh(tmp_path, source, target, *flags), clean["weights"])


def test_the_target_gets_the_sources_category_codes(tmp_path):
    kinds = np.array(["ant", "bee", "cat", "dog"], "S")

    def write(name, x, codes, names=None):
        if names is None:
            return save(tmp_path / name, X=x, kind=codes)
        with h5py.File(tmp_path / name, "w") as file:
            file["X"], file["kind"] = x, codes.astype("f4")
            file["kind"].attrs.update(categorical=[0], categories_0=names)
        return tmp_path / name

    ours, theirs = SOURCE[0][:, 0].astype(int) % 4, 1 + TARGET[0][:, 0].astype(int) % 3
    flags = ["--features", "/X,/kind"]
    numbers = write("s0.h5", SOURCE[0], ours), write("t0.h5", TARGET[0], theirs)
    expected = weigh(tmp_path, *numbers, *flags, "--categorical", "kind")
    assert not np.array_equal(expected, weigh(tmp_path, *numbers, *flags))
    texts = write("s1.h5", SOURCE[0], kinds[ours]), write("t1.h5", TARGET[0], kinds[theirs])
    assert np.array_equal(weigh(tmp_path, *texts, *flags, ranks=2), expected)
    coded = (
        write("s2.h5", SOURCE[0], ours, kinds),
        write("t2.h5", TARGET[0], 3 - theirs, kinds[:0:-1]),
    )
    assert np.array_equal(weigh(tmp_path, *coded, *flags), expected)


def test_shards_may_be_packed_differently_and_fill_values_are_missing(clean, tmp_path):
    x = SOURCE[0].copy()
    x[7, 2] = x[600, 0] = np.nan
    for i, (rows, scale) in enumerate([(slice(500), 0.5), (slice(500, None), 0.125)]):
        with h5py.File(tmp_path / f"part{i}.nc", "w") as file:
            file["X"] = np.nan_to_num(x[rows] / scale, nan=-1 - i).astype("i2")
            file["X"].attrs.update(scale_factor=scale, _FillValue=np.int16(-1 - i))
    drop = [clean["target"], "--missing", "drop"]
    expected = weigh(tmp_path, save(tmp_path / "nan.h5", X=x), *drop)
    assert np.array_equal(weigh(tmp_path, tmp_path / "*.nc", *drop), expected)
    assert np.flatnonzero(expected == 0).tolist() == [7, 600]


def shards_with_fill_values(folder, fills, last):
    for i, fill in enumerate(fills):
        counts = np.r_[2**60 + np.arange(99), last if i else 0]
        path = save(folder / f"part{i}.nc", X=np.ones((100, 2)), y=np.arange(100) % 2, n=counts)
        with h5py.File(path, "r+") as file:
            file["n"].attrs.update({} if fill is None else {"_FillValue": fill})
    return "resample", "over", "-i", folder / "*.nc", "--carry", "/n", "-o", folder / "out.h5"


def test_carried_rows_take_the_first_shard_s_fill_value_and_keep_large_integers(tmp_path):
    ballast(*shards_with_fill_values(tmp_path, (-1, -2), last=-2))
    large = [2**60 + i for i in range(99)]
    assert sorted(load(tmp_path / "out.h5", "n").tolist()) == sorted([-1, 0, *large, *large])


@pytest.mark.parametrize(("fills", "last"), [((None, -2), -2), ((-1, None), -1), ((-1, -2), -1)])
def test_a_value_never_turns_missing_or_back_between_shards(tmp_path, fills, last):
    assert "different _FillValue" in refused(*shards_with_fill_values(tmp_path, fills, last))


@pytest.mark.parametrize("ranks", RANK_COUNTS)
def test_a_target_whose_labels_are_ids_is_read_without_them(tmp_path, ranks):
    x = np.random.default_rng(0).normal(size=(70_000, 2))
    source = save(tmp_path / "source.h5", X=x[:1000], y=np.where(x[:1000, 0] > 0, b"a", b"b"))
    target = save(tmp_path / "target.h5", X=x, y=np.char.add(b"id", np.arange(70_000).astype("S")))
    job = ("diagnose", "-i", source, "--target", target, "--learner", "logistic", "--sample", 1000)
    assert "reading without labels" in summary(*job, ranks=ranks)["warnings"][0]
    assert "different texts" in refused(*job, "--target-label", "/y", ranks=ranks)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("row", "value"), [(0, np.inf), (20_001, np.nan), (39_999, -np.inf)])
def test_one_missing_value_is_seen_anywhere_in_a_long_table(dtype, row, value, tmp_path):
    x = np.random.default_rng(row).normal(size=(40_000, 7)).astype(dtype)
    x[row, -1] = value
    source = save(tmp_path / "source.h5", X=x)
    message = refused("neighbors", "-i", source, "-o", tmp_path / "out.h5", ranks=1 + row % 2 * 2)
    assert f"row {row} of" in message
    assert "1 of 40000" in message


def few_file_handles():
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))


def test_more_shards_or_virtual_sources_than_file_handles(clean, tmp_path):
    whole = tmp_path / "whole.h5"
    virtual(whole, *SOURCE, pieces=300)
    for source in (whole, tmp_path / "whole.[0-9]*"):
        weights = weigh(tmp_path, source, clean["target"], preexec_fn=few_file_handles)
        assert np.array_equal(weights, clean["weights"])


def test_fold_keys_of_any_number_type_give_the_same_folds(clean, tmp_path):
    def weights(kind):
        paths = [
            save(tmp_path / f"{i}.h5", X=x, run=(np.arange(len(x)) // 9).astype(kind))
            for i, (x, _) in enumerate([SOURCE, TARGET])
        ]
        return weigh(tmp_path, *paths, "--fold-by", "/run")

    expected = weights("i8")
    assert not np.array_equal(expected, clean["weights"])
    assert np.array_equal(weights(">f4"), expected)


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        (np.array([b"test", b"a=b"]), "a=b"),
        (np.array([False, True]), "True"),
        (np.array([0.2, 0.1], "f4"), "0.1"),
        (np.array([5, 2], h5py.enum_dtype({"train": 2, "test": 5})), "train"),
    ],
)
def test_split_takes_values_as_users_type_them(values, wanted, tmp_path):
    inside = np.arange(900) % 3 > 0
    source = save(tmp_path / "s.h5", X=SOURCE[0], y=SOURCE[1], part=values[inside.astype(int)])
    parent, partner, _ = smote(tmp_path, source, "--split", f"/part={wanted}")
    assert len(parent) > 900
    assert inside[parent[900:]].all()
    assert inside[partner[900:]].all()


def test_classes_keep_their_names_and_declared_ones_stay(tmp_path):
    kind = h5py.enum_dtype({"zebra": 0, "unseen": 1, "ant": 2})
    source = save(tmp_path / "s.h5", X=SOURCE[0], y=(2 * SOURCE[1]).astype(kind))
    found = summary("inspect", "-i", source)
    assert found["classes"] == ["zebra", "unseen", "ant"]
    assert found["counts"] == np.bincount(2 * SOURCE[1]).tolist()


def test_an_unusable_default_label_does_not_stop_a_job_that_needs_none(clean, tmp_path):
    source = save(tmp_path / "s.h5", X=SOURCE[0], y=SOURCE[0][:, 0] / 7)
    target = save(tmp_path / "t.h5", X=TARGET[0], y=[1, 2, 3])
    assert np.array_equal(weigh(tmp_path, source, target, ranks=2), clean["weights"])


def test_a_shards_folder_yields_each_row_once(clean, tmp_path):
    out = tmp_path / "out"
    total = sum(
        summary("resample", "over", "-i", clean["source"], "-o", out, "--shards", 3)["counts_after"]
    )
    for specs in ([out], [out / "*"], sorted(out.iterdir()), [out / "index.h5"]):
        assert summary("inspect", "-i", *specs)["rows"] == total


def fields(rows, names):
    return np.column_stack([rows[name].astype(float) for name in names])


def wild_table(name, file):
    """The flags that read a real file, and its features and labels according to h5py."""
    if name.endswith("event_info.h5"):
        rows = file["mc_tracks"][()]
        names = ["dir_x", "dir_y", "dir_z", "pos_x", "pos_y", "pos_z", "energy"]
        return "/mc_tracks:0-6", "/mc_tracks:type", fields(rows, names), rows["type"]
    if name.endswith("wp.hdf5"):
        rows = file["gal_type"][()]
        return "/gal_type", "/gal_type:8", fields(rows, rows.dtype.names[:8]), rows["gal_type"]
    if name.endswith(".h5ad"):
        return "/X", "/obs/cell_type", file["X"][()], file["obs/cell_type"][()]
    if name.endswith("gamma.hdf5"):
        events = file["events"]
        names = [n for n in events if n.startswith("arrival")] + ["size", "num_pixel_in_shower"]
        columns = "/events/arrival*,/events/size,/events/num_pixel_in_shower"
        rows = {n: events[n][()] for n in names}
        return columns, "/events/num_islands", fields(rows, names), events["num_islands"][()]
    if name.endswith(".hdf"):
        values = file["telescope_events/block0_values"][()]
        frame = pd.DataFrame(values, columns=file["telescope_events/axis0"].asstr()[()])
        return "/telescope_events", None, frame.fillna(frame.mean()).to_numpy(), None
    return "/X", "/y", file["X"][()], file["y"][()]


@pytest.mark.parametrize(
    "name",
    [
        "wild/km3net_event_info.h5",
        "wild/krumsiek11.h5ad",
        "wild/pandas_cta_coords.hdf",
        "more/bolplanck_wp.hdf5",
        "more/fact_gamma.hdf5",
        "more/elec_source.h5",
        "more/elec_target.h5",
    ],
)
def test_real_files_are_read_as_h5py_reads_them(name, tmp_path):
    path = real_data(name)
    with h5py.File(path) as file:
        features, label, x, y = wild_table(name, file)
    x = x.astype(float)
    found = neighbours(tmp_path, path, "--features", features, "--missing", "impute")
    for row in np.linspace(0, len(x) - 1, 60).astype(int):
        nearest = np.sort(np.linalg.norm(x - x[row], axis=1))[1:4]
        np.testing.assert_allclose(found[row], nearest, rtol=1e-9, atol=1e-9)
    if label:
        ballast("weigh", "class", "-i", path, "--label", label, "-o", tmp_path / "w.h5")
        _, position, counts = np.unique(y, return_inverse=True, return_counts=True)
        np.testing.assert_allclose(
            load(tmp_path / "w.h5", "weight"), len(y) / len(counts) / counts[position]
        )
