"""Energy models of images, through the program."""

import base64
import json
import re
import shutil

import h5py
import numpy as np
import pytest
from support import ballast, load, refused, save, summary

TRAIN = ("train", "--learner", "energy")
QUICK = ("--iterations", 50, "--code", 4, "--steps", 0)
HEIGHT, WIDTH = 11, 13
INK = np.array([220, 120, 0])


def bars(places):
    """An orange vertical bar at each place."""
    line = np.exp(-((np.arange(WIDTH) - np.asarray(places)[:, None]) ** 2) / 4)
    return np.rint(line[:, None, :, None] * np.ones((HEIGHT, 1, 1)) * INK).astype("u1")


def places_of(images):
    line = images[..., 0].mean(axis=1) ** 4
    return line @ np.arange(WIDTH) / line.sum(axis=1)


def misfit(images):
    """From the nearest true bar, in grey levels."""
    return np.sqrt(np.mean((images - bars(places_of(images)).astype(float)) ** 2, axis=(1, 2, 3)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bars")
    rows = save(folder / "rows.h5", X=bars(np.random.default_rng(0).uniform(2, 10, 600)))
    assert summary(*TRAIN, "-i", rows, *QUICK, "-o", folder / "model.h5")["fit"]["code"] == 4
    return folder


def test_samples_are_images_like_the_data(folder):
    ballast("sample", "-m", "model.h5", "--rows", 300, "-o", "drawn.h5", cwd=folder)
    drawn = load(folder / "drawn.h5", "X")
    assert drawn.shape == (300, HEIGHT, WIDTH, 3) and drawn.dtype == np.uint8
    assert np.median(misfit(drawn)) < 10
    assert not drawn[..., 2].any()
    assert np.quantile(places_of(drawn), [0.25, 0.75]) == pytest.approx([4, 8], abs=1)


def test_strange_images_score_low_and_a_score_is_the_rows_own(folder, tmp_path):
    usual = bars(np.linspace(3, 9, 20))
    rows = np.concatenate([usual, np.maximum(usual, bars([0] * 20)), usual[::-1]])
    job = ("predict", "-m", folder / "model.h5", "-o", tmp_path / "scores.h5", "--force", "-i")
    ballast(*job, save(tmp_path / "rows.h5", X=rows))
    first, strange, again = np.split(load(tmp_path / "scores.h5", "log_density"), 3)
    assert strange.max() < first.min()
    assert np.array_equal(first, again[::-1])
    turned = save(tmp_path / "turned.h5", X=rows.transpose(0, 2, 1, 3))
    assert "11 x 13 x 3" in refused(*job, turned)


def test_channels_may_come_first(folder, tmp_path):
    images = load(folder / "rows.h5", "X")
    drawn = []
    for stored in (images, images.transpose(0, 3, 1, 2)):
        rows, model = save(tmp_path / "rows.h5", X=stored), tmp_path / "model.h5"
        ballast(*TRAIN, "-i", rows, "--iterations", 2, "--code", 4, "-o", model, "--force")
        ballast("sample", "-m", model, "--rows", 5, "-o", tmp_path / "drawn.h5", "--force")
        drawn.append(load(tmp_path / "drawn.h5", "X"))
    assert np.array_equal(drawn[0].transpose(0, 3, 1, 2), drawn[1])


def test_the_report_shows_samples(folder):
    ballast("report", "model.h5", "-o", "page.html", cwd=folder)
    page = (folder / "page.html").read_text()
    assert "<title>Energies" in page and "img-src data:" in page
    gallery = json.loads(load(folder / "model.h5", "ballast/summary"))["plots"]["gallery"]
    stored = np.frombuffer(bytes.fromhex(gallery["pixels"]), "u1").reshape(64, HEIGHT, WIDTH, 3)
    assert np.median(misfit(stored * (220 / 255))) < 10
    file = base64.b64decode(re.search(r"href='data:image/bmp;base64,(.*?)'", page)[1])
    assert file[:2] == b"BM"
    width, height = np.frombuffer(file, "<i4", 2, offset=18)
    pixels = np.frombuffer(file, "u1", offset=54).reshape(height, width, 3)[::-1, :, ::-1]
    tiles = pixels.reshape(8, HEIGHT + 1, 8, WIDTH + 1, 3).transpose(0, 2, 1, 3, 4)
    assert np.array_equal(tiles[:, :, :HEIGHT, :WIDTH].reshape(stored.shape), stored)


@pytest.mark.parametrize(("name", "value"), [("codec", np.nan), ("image", 7), ("coded_columns", 0)])
def test_a_damaged_model_is_refused(folder, tmp_path, name, value):
    with h5py.File(shutil.copy(folder / "model.h5", tmp_path), "r+") as file:
        file[f"model/arrays/{name}"][0] = value
    assert "damaged" in refused("sample", "-m", "model.h5", "-o", "out.h5", cwd=tmp_path)


def test_resample_grows_a_rare_class_of_images(tmp_path):
    rng = np.random.default_rng(0)
    rare = rng.random(500) < 0.25
    x = bars(np.where(rare, rng.uniform(2, 5, 500), rng.uniform(7, 10, 500)))
    rows, out = save(tmp_path / "rows.h5", X=x, y=rare.astype(int)), tmp_path / "out.h5"
    ballast("resample", "energy:iterations=40:code=4:steps=0", "-i", rows, "-o", out)
    made = load(out, "ballast/origin") == 3
    new = load(out, "X")[made]
    assert new.shape == (500 - 2 * rare.sum(), HEIGHT, WIDTH, 3) and new.dtype == np.uint8
    assert np.median(misfit(new)) < 10
    assert places_of(new) == pytest.approx(places_of(x[load(out, "ballast/parent")[made]]), abs=0.7)
    assert places_of(new).std() > 0.5


def test_weights_are_the_ratio_of_the_codes_densities(tmp_path):
    rng = np.random.default_rng(0)
    ours, theirs = rng.normal(5.5, 1.2, 800), rng.normal(6.5, 1.2, 800)
    sides = ("-i", save(tmp_path / "s.h5", X=bars(ours)), "--target")
    sides += (save(tmp_path / "t.h5", X=bars(theirs)), "-o", tmp_path / "w.h5")
    ballast("weigh", "covariate", "--method", "energy", "--folds", 2, *QUICK, "--code", 1, *sides)
    error = load(tmp_path / "w.h5", "log_ratio") - (ours - 6) / 1.2**2
    assert np.median(np.abs(error)) < 0.3
