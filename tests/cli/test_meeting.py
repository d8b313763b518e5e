"""Wherever two files meet, categories and classes are their names."""

import h5py
import numpy as np
import pytest
from support import assert_same_on_all_ranks, ballast, load, refused, save, summary

RESULTS = {"10": "1", "20": "0", "A": "x", "B": "1"}


@pytest.fixture(scope="module")
def grades(tmp_path_factory):
    """A file with all four grades, one with only those that look like numbers, and a model."""
    folder = tmp_path_factory.mktemp("grades")
    rng = np.random.default_rng(0)
    for name, listed in {"all": list(RESULTS), "later": ["10", "20"]}.items():
        rows = [f"{g},{rng.normal():.3f},{RESULTS[g]}" for g in rng.choice(listed, 400)]
        (folder / f"{name}.csv").write_text("\n".join(["grade,noise,result", *rows]))
        flags = ["--label", "result", *["--categorical", "result"] * (name == "all")]
        ballast("import", f"{name}.csv", *flags, "-o", f"{name}.h5", cwd=folder)
    ballast("train", "-i", "all.h5", "--learner", "logistic", "-o", "model.h5", cwd=folder)
    return folder


def test_a_model_takes_numbers_for_the_categories_and_classes_of_that_name(grades):
    assert summary("evaluate", "-m", "model.h5", "-i", "later.h5", cwd=grades)["accuracy"] == 1


def test_numbers_in_the_source_meet_names_in_the_target(grades, tmp_path):
    job = ["neighbors", "-i", "later.h5", "--query", "all.h5", "-k", 1, "-o", tmp_path / "n.h5"]
    assert "holds text in all.h5 but numbers in the source" in refused(*job, cwd=grades)
    ballast(*job, "--categorical", "grade", "--exclude", "noise", cwd=grades)
    known = load(grades / "all.h5", "X")[:, 0] < 2
    assert np.array_equal(load(tmp_path / "n.h5", "distance")[:, 0] == 0, known)


def test_predictions_meet_labels_by_name(tmp_path):
    x = np.arange(300.0) % 3
    y = np.array([b"1", b"2", b"A"])[x.astype(int)]
    save(tmp_path / "all.h5", X=x, y=y)
    save(tmp_path / "some.h5", X=x[x > 0], y=y[x > 0])
    ballast("train", "-i", "all.h5", "--learner", "logistic", "-o", "m.h5", cwd=tmp_path)
    ballast("predict", "-m", "m.h5", "-i", "some.h5", "-o", "p.h5", cwd=tmp_path)
    job = ["evaluate", "-i", "some.h5", "--predictions", "p.h5:/prediction"]
    assert summary(*job, cwd=tmp_path)["accuracy"] == 1


def coded(path, values, names=None, units=("", "days since 2000-01-01")):
    rows = len(values)
    with h5py.File(
        save(path, X=np.c_[values, np.arange(rows)], y=np.arange(rows) % 4 == 0), "a"
    ) as f:
        f["X"].attrs["units"] = units
        if names:
            f["X"].attrs.update(categorical=[0], categories_0=names)


def test_shards_get_one_list_of_categories_and_one_unit_on_any_ranks(tmp_path):
    steps = np.arange(200)
    coded(tmp_path / "part0.h5", 10 + 10 * (steps % 2))
    coded(tmp_path / "part1.h5", steps % 3, ["B", "20", "10"], ("", "hours since 1999-12-31 12:00"))
    coded(tmp_path / "part2.h5", steps % 2, ["A", "10"], ("", "d since 2000-01-01T00:00:00+01:00"))
    job = ["resample", "over", "-i", tmp_path / "part*.h5"]
    with h5py.File(assert_same_on_all_ranks(tmp_path, *job)) as file:
        x, attributes = file["X"][:600], dict(file["X"].attrs)
    expected = (["10", "20"] * 100 + ["B", "20", "10"] * 67)[:400] + ["A", "10"] * 100
    assert list(attributes["categories_0"][x[:, 0]]) == expected
    assert list(attributes["units"]) == ["", "hours since 2000-01-01"]
    assert np.array_equal(x[:, 1], np.r_[24 * steps, steps - 12, 24 * steps - 1])
    coded(tmp_path / "part3.h5", steps % 2 + 30)
    assert "holds 30, which is no category" in refused(*job, "-o", tmp_path / "out.h5")


def test_groups_are_their_names_on_both_sides(tmp_path):
    rng = np.random.default_rng(0)
    x, group = rng.normal(size=(2, 300, 2)), np.arange(300) // 10
    names = np.array([f"g{i}" for i in range(30)])
    save(tmp_path / "s.h5", X=x[0], run=names[group].astype("S"))
    save(tmp_path / "text.h5", X=x[1] + 0.5, run=names[group].astype("S"))
    members = h5py.enum_dtype({name: 29 - i for i, name in enumerate(names)})
    save(tmp_path / "codes.h5", X=x[1] + 0.5, run=(29 - group).astype(members))
    job = ["weigh", "covariate", "--method", "logistic", "-i", "s.h5", "--fold-by", "/run"]
    for target in ("text", "codes"):
        ballast(*job, "--target", f"{target}.h5", "-o", f"{target}.w", cwd=tmp_path)
    assert np.array_equal(load(tmp_path / "text.w", "weight"), load(tmp_path / "codes.w", "weight"))


def test_a_model_that_knows_dates_as_categories_refuses_them_as_times(tmp_path):
    rows = [f"2024-01-0{day},{day % 2}" for day in range(1, 5)] * 20
    (tmp_path / "a.csv").write_text("\n".join(["day,y", *rows]))
    ballast("import", "a.csv", "--categorical", "day", "-o", "names.h5", cwd=tmp_path)
    ballast("import", "a.csv", "-o", "times.h5", cwd=tmp_path)
    ballast("train", "-i", "names.h5", "--learner", "logistic", "-o", "m.h5", cwd=tmp_path)
    message = refused("evaluate", "-m", "m.h5", "-i", "times.h5", cwd=tmp_path)
    assert "holds text in the model but numbers in times.h5" in message
