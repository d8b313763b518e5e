"""`resample select` and `resample dedup` on files."""

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from support import ballast, load, refused, run, save, summary
from test_manual import blocks


def test_the_guide_runs(tmp_path):
    script = "".join(blocks("docs/guides/select-and-dedup.md", "sh"))
    assert "Verified" in run("sh", "-ec", script, cwd=tmp_path)
    source, target = (
        load(next(tmp_path.glob(f"data/{side}/*.h5")), "X") for side in ("source", "target")
    )
    chosen = load(tmp_path / "chosen.h5", "X")
    before, after = (np.linalg.norm(x.mean(0) - target.mean(0)) for x in (source, chosen))
    assert after < 0.3 * before


def test_dedup_keeps_to_a_split_and_counts_each_group(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 3))[rng.integers(300, size=700)] * [1, 10, 100]
    x[5, 0] = np.nan
    fold, y = np.arange(700) % 7 // 6, rng.integers(2, size=700)
    source, output = save(tmp_path / "in.h5", X=x, y=y, fold=fold), tmp_path / "out.h5"
    flags = "--radius", 0.2, "--split", "/fold=0", "--missing", "drop", "-i", source, "-o", output
    found = summary("resample", "dedup", *flags, ranks=2)["duplicates"]
    inside = np.flatnonzero((fold == 0) & np.isfinite(x[:, 0]))
    z = x[inside] / x[inside].std(0)
    groups = connected_components(cdist(z, z) <= 0.2)[1]
    first, size = np.unique(groups, return_index=True, return_counts=True)[1:]
    expected = dict(zip(inside[first], size, strict=True)) | dict.fromkeys(np.flatnonzero(fold), 1)
    stored = load(output, "ballast/parent"), load(output, "ballast/group_size")
    assert dict(zip(*stored, strict=True)) == expected
    other = (y[inside] != y[inside][first[groups]]).sum()
    assert found == dict(groups=(size > 1).sum(), largest_group=size.max(), with_other_label=other)


def test_zeros_of_either_sign_are_copies(tmp_path):
    source = save(tmp_path / "in.h5", X=[[0.0], [1e-300], [-0.0]], y=[0.5, 1.5, 2.5])
    ballast("resample", "dedup", "-i", source, "-o", tmp_path / "out.h5")
    assert load(tmp_path / "out.h5", "y").tolist() == [0.5, 1.5]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("select --rows 2", "add --target"),
        ("select --target in.h5", "add --rows"),
        ("select --rows 5 --target in.h5", "only 4 to choose 5"),
        ("select --rows 2 --target in.h5 --target-weight /w", "negative weights"),
        ("dedup --target in.h5", "only select"),
        ("dedup --strategy all", "does not apply"),
    ],
)
def test_mistakes_are_named(tmp_path, words, message):
    save(tmp_path / "in.h5", X=np.eye(4), w=[1.0, -1, 1, 1])
    assert message in refused("resample", *words.split(), "-i", "in.h5", "-o", "o.h5", cwd=tmp_path)
