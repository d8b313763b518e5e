"""AnnData's and 10x's files mean what their libraries take them to mean, sparse ones too."""

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from libraries import assert_sees, holes, labels, provenance, smote, words
from support import assert_same_on_all_ranks, ballast, refused, save, summary

pytestmark = [
    pytest.mark.filterwarnings("ignore:Observation names are not unique"),
    pytest.mark.filterwarnings("error::anndata.OldFormatWarning"),
]
ad.settings.allow_write_nullable_strings = True
# anndata cannot write the Arrow strings that pandas makes where pyarrow is installed.
pd.options.mode.string_storage = "python"
GENES = [f"gene{i}" for i in range(60)]
FORMS = {"dense": np.asarray, "csr": sp.csr_matrix, "csc": sp.csc_matrix}


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


def counts(rng, rows):
    return rng.poisson(0.2, (rows, len(GENES)))


def cells(rng, rows, form):
    def nullable(values, kind):
        return pd.Series(values, dtype=kind).mask(holes(rng, rows))

    columns = {
        "y": labels(rng, rows),
        "kind": pd.Categorical(nullable(words(rng, rows), object)),
        "batch": pd.Categorical(rng.integers(0, 9, rows) + rng.integers(5)),
        "reads": nullable(rng.integers(0, 99, rows), rng.choice(["Int16", "Int64"])),
        "alive": nullable(rng.random(rows) < 0.5, "boolean"),
        "note": nullable([f"n{i}" for i in range(rows)], "string"),
        "depth": nullable(rng.normal(size=rows), float),
    }
    obs = pd.DataFrame(columns).set_axis([f"cell{i}" for i in rng.integers(2**40, size=rows)])
    data = ad.AnnData(
        FORMS[form](counts(rng, rows).astype("f4")),
        obs,
        pd.DataFrame({"mean": np.arange(len(GENES)) / 3}, GENES),
        uns={"steps": {"sizes": np.arange(len(GENES)), "name": "pca", "k": 3}},
        obsm={"pca": rng.normal(size=(rows, 2)), "extra": obs[["depth", "kind"]]},
        varm={"loadings": np.ones((len(GENES), 2))},
        obsp={"graph": sp.eye(rows, format="csr")},
        varp={"links": sp.eye(len(GENES), format="csr")},
        layers={"counts": sp.csc_matrix(counts(rng, rows))},
    )
    data.raw = ad.AnnData(sp.csr_matrix(counts(rng, rows)[:, :7].astype("f8")), obs[[]])
    return data


def plain(obs):
    return obs.astype(object).where(obs.notna(), None)


@pytest.mark.parametrize("form", FORMS)
def test_annotated_cells_make_the_round_trip(form, tmp_path):
    rng = np.random.default_rng(list(map(ord, form)))
    # With as many cells as genes, no length tells which axis a part runs along.
    shards = [cells(rng, rows, form) for rows in (len(GENES), 230, len(GENES))]
    for i, shard in enumerate(shards):
        options = {
            "compression": [None, "gzip", "lzf"][i],
            "convert_strings_to_categoricals": False,
        }
        shard.write_h5ad(tmp_path / f"part{i}.h5ad", **options)
    source, output = tmp_path / "part*.h5ad", tmp_path / "out.h5ad"

    def joined(part):
        return np.vstack([dense(part(shard)) for shard in shards])

    obs = pd.concat(plain(shard.obs) for shard in shards)
    seen = {name: obs[name].astype(float) for name in ["y", "reads", "alive", "depth"]}
    seen |= {name: obs[name] for name in ["kind", "batch"]}
    genes = dict(zip(GENES, joined(lambda a: a.X).T, strict=True))
    assert_sees(tmp_path, source, "/X,/obs", [genes, seen], ranks=1 + (form == "csc"))

    parent, kept = smote(
        source, output, "--features", "/X,/obs/reads,/obs/kind", "--label", "/obs/y"
    )
    written, first = ad.read_h5ad(output), shards[0]
    assert sp.issparse(written.X) == (form != "dense")
    assert np.array_equal(dense(written.X)[kept], joined(lambda a: a.X)[parent[kept]])
    for part in (lambda a: a.layers["counts"], lambda a: a.raw.X, lambda a: a.obsm["pca"]):
        assert np.array_equal(dense(part(written)), joined(part)[parent])
    assert plain(written.obs)[kept].to_dict("split") == obs.iloc[parent[kept]].to_dict("split")
    assert written.obs[["reads", "kind"]][~kept].notna().all(axis=None)
    assert plain(written.obsm["extra"])["kind"].tolist() == obs["kind"].iloc[parent].tolist()
    assert written.var.equals(first.var)
    assert np.array_equal(written.varm["loadings"], first.varm["loadings"])
    assert written.varp["links"].nnz == len(GENES)
    assert np.array_equal(written.uns["steps"]["sizes"], first.uns["steps"]["sizes"])
    assert not written.obsp


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    data = cells(np.random.default_rng(1), 700, "csr")
    path = tmp_path_factory.mktemp("atlas") / "atlas.h5ad"
    data.write_h5ad(path)
    return path, data


def test_sparse_parts_and_their_index_open_and_verify(atlas, tmp_path):
    path, data = atlas
    job = ["resample", "smote", "-i", path, "--label", "/obs/y", "--shards", 3, "--compress"]
    folder = assert_same_on_all_ranks(tmp_path, *job)
    whole = ad.read_h5ad(folder / "index.h5")
    record = whole.uns["ballast"]
    start, end = (dense(data.X)[record[name]].astype(float) for name in ("parent", "partner"))
    expected = start + record["step"][:, None] * (end - start)
    assert np.array_equal(dense(whole.X), expected.astype("f4"))
    assert whole.X.nnz == np.count_nonzero(expected)
    parts = [ad.read_h5ad(part).X for part in sorted(folder.glob("part*"))]
    assert (sp.vstack(parts) != whole.X).nnz == 0
    ballast("verify", folder, "--rerun", ranks=2)
    ballast("verify", folder / "index.h5")


def test_an_output_serves_as_input_and_takes_a_side_column(atlas, tmp_path):
    flags = ["--label", "/obs/y", "--carry", "/obs/alive"]
    parent, _ = smote(atlas[0], tmp_path / "once.h5ad", *flags, "--features", "/X:0-9")
    job = ["weigh", "class", "-i", "once.h5ad", *flags[:2], "--weight", "/ballast/restore_weight"]
    ballast(*job, "-o", "w.h5", cwd=tmp_path)
    job = ["resample", "weighted", "-i", "once.h5ad", *flags[:2], "--weight", "w.h5:/weight"]
    ballast(*job, "-o", "twice.h5ad", cwd=tmp_path)
    written = ad.read_h5ad(tmp_path / "twice.h5ad")
    assert list(written.obs) == ["y", "alive", "weight"]
    grandparent = parent[written.uns["ballast"]["parent"]]
    assert np.array_equal(dense(written.X)[:, 10:], dense(atlas[1].X)[grandparent, 10:])
    ballast("report", "twice.h5ad", "-o", "report.html", cwd=tmp_path)


def test_a_mask_is_no_column_and_what_it_covers_is_missing(tmp_path):
    obs = pd.DataFrame({"label": pd.array([0, 1, None, 1] * 9, "Int8")}, map(str, range(36)))
    ad.AnnData(sp.csr_matrix(np.eye(36)), obs).write_h5ad(tmp_path / "a.h5ad")
    found = summary("inspect", "-i", tmp_path / "a.h5ad")
    assert (found["features"], found["columns"], found.get("label")) == ("/X", 36, None)
    assert not [d for d in found["datasets"] if d["path"].endswith("mask")]
    job = ["weigh", "class", "-i", "a.h5ad", "--label", "/obs/label/values", "-o", "w.h5"]
    assert "row 2 of a.h5ad is missing" in refused(*job, cwd=tmp_path)


def save_10x(path, matrix, **changed):
    parts = {
        "data": matrix.data,
        "indices": matrix.indices.astype("i8"),
        "indptr": matrix.indptr.astype("i8"),
        "shape": np.array(matrix.shape[::-1], "i4"),
        "barcodes": np.arange(matrix.shape[0]).astype("S"),
        "features/name": np.array(GENES, "S"),
    }
    return save(path, **{f"matrix/{name}": part for name, part in (parts | changed).items()})


def test_10x_matrices_have_a_row_for_each_cell(tmp_path):
    rng = np.random.default_rng(2)
    matrix = sp.csr_matrix(counts(rng, len(GENES)).astype("i4"))
    # Neither SciPy nor 10x promises sorted or distinct indices.
    matrix.indices[:] = rng.integers(0, len(GENES), matrix.nnz)
    source = save_10x(tmp_path / "in.h5", matrix)
    assert_sees(tmp_path, source, "/matrix", [dict(zip(GENES, dense(matrix).T, strict=True))])
    side = save(tmp_path / "side.h5", y=labels(rng, len(GENES)))
    job = ["resample", "under", "-i", source, "--features", "/matrix", "--label", f"{side}:/y"]
    ballast(*job, "-o", tmp_path / "out.h5")
    parent, _ = provenance(tmp_path / "out.h5")
    with h5py.File(tmp_path / "out.h5") as file:
        group = file["matrix"]
        parts = tuple(group[name][()] for name in ("data", "indices", "indptr"))
        assert np.array_equal(
            dense(sp.csc_matrix(parts, group["shape"][()])).T, dense(matrix)[parent]
        )
        assert np.array_equal(group["barcodes"][()].astype(int), parent)
        assert list(group["features/name"].asstr()) == GENES


@pytest.mark.parametrize("part", ["indices", "indptr"])
def test_a_sparse_matrix_that_points_outside_itself_is_refused(part, tmp_path):
    matrix = sp.csr_matrix(counts(np.random.default_rng(3), 20))
    save_10x(tmp_path / "in.h5", matrix, **{part: getattr(matrix, part) * 2})
    job = ["neighbors", "-i", "in.h5", "--features", "/matrix", "-o", "n.h5"]
    assert f"impossible values in '{part}'" in refused(*job, cwd=tmp_path)


def test_csc_with_more_entries_than_one_pass_keeps(tmp_path):
    rows, width = 17_000, 256
    matrix = (np.arange(rows * width, dtype="i4").reshape(width, rows) % 251 + 1).astype("u1")
    with h5py.File(save(tmp_path / "in.h5", y=np.arange(rows) % 100 == 0), "a") as file:
        group = file.create_group("X")
        group["data"], group["indices"] = (
            matrix.ravel(),
            np.tile(np.arange(rows, dtype="i2"), width),
        )
        group["indptr"] = rows * np.arange(width + 1)
        group.attrs.update({"encoding-type": "csc_matrix", "shape": (rows, width)})
    ballast("resample", "under", "-i", tmp_path / "in.h5", "-o", tmp_path / "out.h5")
    parent, _ = provenance(tmp_path / "out.h5")
    with h5py.File(tmp_path / "out.h5") as file:
        assert np.array_equal(dense(ad.io.read_elem(file["X"])), matrix.T[parent])


def test_a_sparse_output_is_sized_by_its_entries(tmp_path):
    rows = 100_000
    with h5py.File(save(tmp_path / "in.h5", y=np.arange(rows) % 5 == 0), "a") as file:
        ad.io.write_elem(file, "X", sp.eye(rows, format="csr", dtype="f4"))
    job = ["resample", "over", "-i", tmp_path / "in.h5", "-o", tmp_path / "out.h5", "--dry-run"]
    assert summary(*job)["least_output_bytes"] < 100 * rows
