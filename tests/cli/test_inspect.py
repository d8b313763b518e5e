"""inspect shows what a file holds, and its command line runs as printed."""

import h5py
import numpy as np
import pytest
from forms import FORMS, NAMES, records, table
from support import ballast, real_data, refused, run, save, summary

X, Y = table(500, seed=4)


def run_in_shell(line, folder):
    run("sh", "-c", line, cwd=folder)
    assert (folder / line.split()[-1]).exists()


@pytest.mark.parametrize(
    ("name", "features", "counts"),
    [
        ("wild/km3net_event_info.h5", "/mc_tracks", [289, 5]),
        ("wild/krumsiek11.h5ad", "/X", [80, 80, 80, 80, 320]),
        ("wild/pandas_cta_coords.hdf", "/telescope_events", None),
        ("more/bolplanck_wp.hdf5", "/gal_type", [30, 30]),
        ("more/fact_gamma.hdf5", "/events/*", None),
    ],
)
def test_real_files(name, features, counts, tmp_path):
    found = summary("inspect", "-i", real_data(name), cwd=tmp_path)
    assert (found["features"], found.get("counts")) == (features, counts)
    with h5py.File(real_data(name)) as file:
        for dataset in found["datasets"]:
            assert tuple(dataset["shape"]) == file[dataset["path"]].shape
    run_in_shell(found["command_line"], tmp_path)


@pytest.mark.parametrize(
    "name",
    ["labels: one-hot", "dataset_per_column", "pandas_fixed", "pandas_table", "anndata"]
    + ["uneven_shards_of_mixed_types", "netcdf_packed"],
)
def test_the_label_is_found_in_each_form(name, tmp_path):
    FORMS[name](tmp_path / "in.h5", X, Y)
    found = summary("inspect", "-i", "in.h5", cwd=tmp_path)
    assert (found["rows"], found["counts"]) == (500, np.bincount(Y).tolist())
    run_in_shell(found["command_line"], tmp_path)


def test_awkward_names_survive_the_shell(tmp_path):
    name = "it's $(a) *file*.h5"
    rows = records(X, Y)
    rows.dtype.names = [*NAMES, "note", "class, `final`: v2"]
    save(tmp_path / name, **{'run 1/"t", a:b': rows})
    (tmp_path / "balanced.h5").touch()
    text = ballast("inspect", "-i", name, cwd=tmp_path, ranks=2).stdout
    assert "b (float64 big-endian)" in text
    assert f"{Y.sum()} rows" in text
    run_in_shell(text.splitlines()[-1], tmp_path)


def test_what_cannot_be_read_is_shown_with_its_reason(tmp_path):
    save(tmp_path / "1.h5", X=X)
    save(tmp_path / "2.h5", X=X[:, :2])
    found = summary("inspect", "-i", tmp_path)
    assert found["datasets"][0]["shape"] == [500, 6]
    assert "(500, 2)" in found["warnings"][0]
    assert "command_line" not in found


def test_files_without_a_table(tmp_path):
    assert "no datasets" in ballast("inspect", "-i", save(tmp_path / "empty.h5")).stdout
    sparse = save(tmp_path / "s.h5", **{"X/data": X[:, 0], "X/indices": Y, "X/indptr": Y})
    found = summary("inspect", "-i", sparse)
    assert "sparse" in found["warnings"][0]
    assert "command_line" not in found


def test_a_link_that_leads_nowhere_is_explained(tmp_path):
    path = save(tmp_path / "a.h5", X=h5py.ExternalLink("gone.h5", "/X"), y=Y)
    found = summary("inspect", "-i", path)
    assert [dataset["type"] for dataset in found["datasets"]] == ["unreadable", "int32"]
    assert "is a link" in found["warnings"][0]
    assert "command_line" not in found


def test_given_columns_are_checked(tmp_path):
    path = save(tmp_path / "a.h5", X=X, island=Y)
    assert summary("inspect", "-i", path, "--label", "/island")["classes"] == [0, 1]
    assert "/island" in refused("inspect", "-i", path, "--label", "/iland")


def test_columns_that_the_file_marks_as_categories_are_named(tmp_path):
    path = save(tmp_path / "table.h5", X=np.ones((9, 3)))
    with h5py.File(path, "r+") as file:
        file["X"].attrs.update(feature_names=["age", "job", "town"], categorical=[1, 2])
    assert summary("inspect", "-i", path)["categorical"] == ["job", "town"]
    assert "as categories: job, town." in ballast("inspect", "-i", path).stdout
