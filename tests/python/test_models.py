"""Models pass between Python and the program, and the commands about files have functions."""

import pickle
import tarfile

import ballast
import h5py
import numpy as np
import pytest
from launch import ROOT
from program import program, variables

LEARNERS = [
    {"learner": "logistic"},
    {"learner": "boost", "trees": 10},
    {"learner": "mlp", "width": 8},
    {"learner": "logistic", "ensemble": "easy", "members": 3},
]


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", variables()["PATH"])
    rng = np.random.default_rng(1)
    X = rng.normal(size=(600, 3))
    y = np.where(X[:, 0] + rng.normal(size=600) > 1, "rare", "común")
    with h5py.File("rows.h5", "w") as file:
        file["X"], file["y"] = X, y.astype(object)
    return X, y


@pytest.mark.parametrize("options", LEARNERS, ids=str)
def test_a_model_is_the_same_on_both_sides(rows, options):
    X, y = rows
    model = ballast.train(X, y, **options)
    expected = model.predict_proba(X)
    assert (model.predict(X) == model.classes[expected.argmax(axis=1)]).all()

    model.save("from-python.h5")
    program("predict", "-m", "from-python.h5", "-i", "rows.h5", "-o", "predicted.h5")
    with h5py.File("predicted.h5") as file:
        np.testing.assert_array_equal(file["probability"], expected)

    flags = [f"--{key}={value}" for key, value in options.items()]
    program("train", "-i", "rows.h5", *flags, "-o", "from-program.h5")
    for other in (ballast.load("from-program.h5"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(other.predict_proba(X), expected)
        assert other.predict(X).tolist() == model.predict(X).tolist()


def test_a_kept_model_weighs_new_rows_and_an_energy_model_makes_some(rows):
    X, _ = rows
    result = ballast.weigh_covariate(X, X + 0.4, method="logistic", keep_model=True)
    assert np.corrcoef(result.model.predict(X), result.weight)[0, 1] > 0.9
    ballast.train(X, learner="energy", iterations=5).save("energy.h5")
    program("sample", "-m", "energy.h5", "--rows", 20, "-o", "made.h5")
    with h5py.File("made.h5") as file:
        np.testing.assert_array_equal(
            file["X"], ballast.sample(ballast.load("energy.h5"), rows=20).X
        )


def test_drawn_images_have_the_shape_of_the_datas():
    images = np.random.default_rng(0).integers(2, size=(40, 1, 1)) * np.full((9, 10), 200)
    model = ballast.train(images.astype("u1"), learner="energy", iterations=0)
    assert ballast.sample(model, rows=3, refine=0).X.shape == (3, 9, 10)


def test_released_models_predict_what_the_program_does(tmp_path):
    with tarfile.open(ROOT / "tests" / "released" / "0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    paths = sorted(tmp_path.glob("*/model-*.h5"))
    assert paths
    for path in paths:
        model = ballast.load(path)
        X = np.random.default_rng(0).normal(size=(9, len(model.description["features"])))
        with h5py.File(tmp_path / "rows.h5", "w") as file:
            file["X"] = X
        program("predict", "-m", path, "-i", "rows.h5", "-o", "out.h5", "--force", cwd=tmp_path)
        result = ballast.predict(model, X)
        with h5py.File(tmp_path / "out.h5") as file:
            for name in result.datasets:
                np.testing.assert_array_equal(getattr(result, name), file[name], f"{path} {name}")


def test_saving_keeps_what_is_there_and_damage_is_named(rows, tmp_path):
    model = ballast.train(*rows, learner="logistic")
    before = (tmp_path / "rows.h5").read_bytes()
    with pytest.raises(FileExistsError, match="force=True"):
        model.save("rows.h5")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("rows.h5", before)]
    with pytest.raises(ValueError, match="not a ballast model"):
        ballast.load("rows.h5")
    model.save("model.h5")
    with h5py.File("model.h5", "r+") as file:
        next(iter(file["model/arrays"].values()))[0] += 1
    with pytest.raises(ValueError, match="damaged|checksum"):
        ballast.load("model.h5")


def test_the_commands_about_files(rows, tmp_path, monkeypatch):
    (tmp_path / "-a b.csv").write_text("size,kind\n1,a\n2,b\n3,a\n")
    ballast.import_("-a b.csv", output="table.h5", label="kind")
    assert ballast.inspect("table.h5")["rows"] == 3
    program("weigh", "class", "-i", "rows.h5", "-o", "weights.h5")
    assert ballast.verify("weights.h5", rerun=True)["verified"]
    ballast.report("weights.h5", "from-file.html")
    ballast.report(ballast.weigh_class(rows[1]), "from-result.html")
    for page in tmp_path.glob("*.html"):
        assert "común" in page.read_text()
    with pytest.raises((ValueError, OSError), match="absent.h5"):
        ballast.inspect("absent.h5")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(FileNotFoundError, match="needs the program"):
        ballast.inspect("table.h5")
