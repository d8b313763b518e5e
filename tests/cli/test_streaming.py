"""Jobs that leave their features in the files."""

import h5py
import numpy as np
import pytest
from support import ballast, load, refused, save, summary

ROWS, COLUMNS = 25_000, 2000
FEATURE_BYTES = ROWS * COLUMNS * 4
MARKED = np.arange(3, ROWS, 1999)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """200 MB of features and as much to carry, in a sparse file: all but a few rows are 0."""
    folder = tmp_path_factory.mktemp("large")
    rng = np.random.default_rng(0)
    with h5py.File(folder / "large.h5", "w") as file:
        for name in ("X", "extra"):
            file.create_dataset(name, (ROWS, COLUMNS), "f4")
            file[name][MARKED] = rng.normal(size=(len(MARKED), COLUMNS))
        file["X"][ROWS - 1, 7] = np.nan
        file["y"] = np.isin(np.arange(ROWS), MARKED).astype("i1")
        file["site"] = np.arange(ROWS) % 3
    return folder / "large.h5"


def assert_streams(*args):
    done = summary(*args, "--stats")
    assert done["stats"]["peak_rss_bytes"] < FEATURE_BYTES / 2
    return done


@pytest.mark.parametrize(
    "job",
    [
        ("resample", "under"),
        ("resample", "under", "--missing", "drop"),
        ("resample", "under:strategy=0=900,over", "--shuffle"),
    ],
)
def test_resampled_and_carried_rows_stream(large, tmp_path, job):
    out = tmp_path / "out.h5"
    assert_streams(*job, "-i", large, "-o", out)
    parents, places = np.unique(load(out, "ballast/parent"), return_inverse=True)
    assert set(MARKED) <= set(parents)
    with h5py.File(large) as file:
        for name in ("X", "extra"):
            np.testing.assert_array_equal(load(out, name), file[name][parents][places])


@pytest.mark.parametrize("job", [("class",), ("volume", "--group", "/site")])
def test_group_weights_stream_even_to_drop_rows(large, tmp_path, job):
    assert_streams("weigh", *job, "-i", large, "--missing", "drop", "-o", tmp_path / "w.h5")
    assert list(np.flatnonzero(load(tmp_path / "w.h5", "weight") == 0)) == [ROWS - 1]


def test_predict_streams_and_scores_each_row_as_if_alone(large, tmp_path):
    rng = np.random.default_rng(1)
    small = save(tmp_path / "s.h5", X=rng.normal(size=(40, COLUMNS)), y=np.arange(40) % 2)
    model, out = tmp_path / "m.h5", tmp_path / "out.h5"
    ballast("train", "-i", small, "--learner", "logistic", "-o", model)
    job = ("predict", "-m", model, "-i", large, "-o", out)
    assert f"row {ROWS - 1} of {large} has NaN in column 7" in refused(*job, "--missing", "refuse")
    assert sum(assert_streams(*job, "--missing", "drop")["counts"]) == ROWS - 1

    with h5py.File(large) as file:
        few = save(tmp_path / "few.h5", X=file["X"][MARKED])
    ballast("predict", "-m", model, "-i", few, "-o", tmp_path / "alone.h5")
    probability = load(out, "probability")
    np.testing.assert_array_equal(probability[MARKED], load(tmp_path / "alone.h5", "probability"))
    assert np.isnan(probability[-1]).all() and load(out, "prediction")[-1] == -1


def test_wide_predictions_stream_with_text_features(tmp_path):
    classes, rows = 60, 250_000
    kind = np.array([f"kind {i}" for i in range(classes)], "S8")
    labels = np.arange(10 * classes) % classes
    small = save(tmp_path / "s.h5", kind=kind[labels], y=labels)
    # Without the first kind, so that positions among the texts differ from those in training.
    truth = np.random.default_rng(2).integers(1, classes, rows)
    many = save(tmp_path / "many.h5", kind=kind[truth])
    flags = ("--features", "/kind", "-o")
    ballast("train", "-i", small, "--learner", "logistic", *flags, tmp_path / "m.h5")
    out = tmp_path / "out.h5"
    stats = summary("predict", "-m", tmp_path / "m.h5", "-i", many, *flags, out, "--stats")["stats"]
    assert stats["peak_rss_bytes"] < 0.7 * out.stat().st_size
    np.testing.assert_array_equal(load(out, "prediction"), truth)
    out.unlink()
