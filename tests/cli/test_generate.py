import numpy as np
import pytest
from support import ballast, contents, load, refused


@pytest.mark.parametrize("name", ["mean", "spread", "mixture", "prior"])
def test_true_weights_turn_the_source_into_the_target(tmp_path, name):
    ballast("generate", name, "-o", tmp_path, "--rows", 60000, "--cols", 5)
    source, target = tmp_path / "source" / "index.h5", tmp_path / "target" / "index.h5"
    weight = load(source, "true_weight")
    assert weight.mean() == pytest.approx(1, abs=0.03)

    def statistics(path):
        x = load(path, "X").astype(float)
        return np.column_stack([x, x**2, x**4, load(path, "y")])

    before, goal = statistics(source), statistics(target)
    after = np.average(before, axis=0, weights=weight)
    assert np.abs((after - goal.mean(0)) / goal.std(0)).max() < 0.04
    assert np.abs((before.mean(0) - goal.mean(0)) / goal.std(0)).max() > 0.06


@pytest.mark.parametrize("name", ["clustered", "isotropic"])
def test_a_tenth_of_the_rows_are_rare(tmp_path, name):
    ballast("generate", name, "-o", tmp_path / "d", "--rows", "2e4", "--cols", 8, "--shards", 3)
    assert len(list((tmp_path / "d").glob("part-*.h5"))) == 3
    assert load(tmp_path / "d" / "index.h5", "X").shape == (20000, 8)
    assert load(tmp_path / "d" / "index.h5", "y").mean() == pytest.approx(0.1, abs=0.01)


def test_the_seed_alone_decides_the_bytes(tmp_path):
    def made(ranks, seed):
        folder = tmp_path / f"{ranks}-{seed}"
        ballast("generate", "mixture", "-o", folder, "--rows", 1100, "--seed", seed, ranks=ranks)
        return contents(folder / "source") + contents(folder / "target")

    assert made(1, 0) == made(2, 0) == made(3, 0) == made(4, 0) == made(7, 0) != made(1, 1)


def test_bad_requests_write_nothing(tmp_path):
    assert "mixture" in refused("generate", "blobs", "-o", tmp_path / "d")
    assert "--cols" in refused("generate", "mean", "-o", tmp_path / "d", "--cols", 2)
    assert "--shards" in refused("generate", "mean", "-o", tmp_path / "d", "--shards", 0)
    ballast("generate", "mean", "-o", tmp_path / "d", "--rows", 10)
    assert "--force" in refused("generate", "mean", "-o", tmp_path / "d")
