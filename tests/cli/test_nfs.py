"""Ranks that are NFS clients, as tests/support/nfs_model.c has them, lose no rows."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from launch import PROGRAM
from support import ballast, contents, sanitized, save

MODEL = Path(PROGRAM).parent / "tests" / "libnfs_model.so"
PAGE = 64 << 10


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Rows of odd sizes, so that no range ends on a page, and of several chunks in all."""
    if sanitized():
        pytest.skip("AddressSanitizer must be the first library that is loaded")
    folder, rng, rows = tmp_path_factory.mktemp("data"), np.random.default_rng(0), 1500
    x, y = rng.normal(size=(rows, 3)), np.arange(rows) % 7 == 0
    notes = np.array(["n" * (i % 400) for i in range(rows)], dtype=h5py.string_dtype())
    wide = rng.integers(1, 4, (rows, 1001), dtype="i1")
    save(folder / "in.h5", X=x, y=y, note=notes, wide=wide)
    save(folder / "far.h5", X=x + 30)
    np.savetxt(folder / "in.csv", np.column_stack([x, y]), delimiter=",")
    return folder


def on_nfs(folder, page=PAGE):
    return {"LD_PRELOAD": str(MODEL), "NFS_FOLDER": str(folder.resolve()), "NFS_PAGE": str(page)}


@pytest.mark.parametrize(
    ("job", "rank_counts"),
    [
        ("resample over -i in.h5", (2, 4, 7)),
        ("resample over -i in.h5 --compress", (3, 5, 7)),
        ("resample over -i in.h5 --shards 5", (3, 6)),
        ("resample over -i in.h5 --shards 3 --compress", (2, 4)),
        ("import in.csv --encoding latin1", (3,)),
    ],
)
def test_outputs_equal_those_of_one_rank(data, tmp_path, job, rank_counts):
    ballast(*job.split(), "-o", tmp_path / "alone", cwd=data)
    for ranks in rank_counts:
        output, page = tmp_path / str(ranks), PAGE if ranks % 2 else 4096
        ballast(*job.split(), "-o", output, ranks=ranks, cwd=data, env=on_nfs(tmp_path, page))
        same = contents(output) == contents(tmp_path / "alone")
        assert same, f"{ranks} ranks lose rows"


def test_checkpoints_equal_those_on_a_local_disk(data, tmp_path):
    """The sides do not overlap, so the job fails after its fit and leaves its states."""
    job = ["weigh", "covariate", "--method", "logistic", "-i", "in.h5", "--target", "far.h5"]
    job += ["--folds", 2, "-o", tmp_path / "out", "--checkpoint-every", 0, "--checkpoint"]
    for ranks in (2, 5):
        saved, local = tmp_path / f"nfs-{ranks}", tmp_path / f"local-{ranks}"
        ballast(*job, local, ranks=ranks, cwd=data, expect=3)
        ballast(*job, saved, ranks=ranks, cwd=data, expect=3, env=on_nfs(tmp_path, 4096))
        same = contents(saved) == contents(local)
        assert same, f"{ranks} ranks lose rows"


def test_the_model_loses_rows_on_pages_larger_than_ballast_allows_for(data, tmp_path):
    job = ["resample", "over", "-i", "in.h5", "--carry", "/wide", "-o", tmp_path / "out"]
    ballast(*job, ranks=2, cwd=data, env=on_nfs(tmp_path, 64 * PAGE))
    with h5py.File(tmp_path / "out") as file:
        assert not file["wide"][()].all()
