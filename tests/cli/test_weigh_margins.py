"""weigh margins: its guide, and margins files as people write them."""

import re

import numpy as np
import pandas as pd
import pytest
from launch import ROOT
from support import ballast, load, refused, run, save, summary

GUIDE = (ROOT / "docs/guides/margins.md").read_text()
CLEAN = re.search(r"(?ms)^```csv\n(.*?)^```", GUIDE)[1]
HEADER = "feature,level,share\n"
WEIGH = ("weigh", "margins", "-i", "survey.h5", "--weight", "/X:design", "--margins", "m.csv")


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """The folder where the guide has run, and the respondents."""
    folder, rng, rows = tmp_path_factory.mktemp("survey"), np.random.default_rng(0), 600
    people = pd.DataFrame(
        {
            "sex": rng.choice(["female", "male"], rows, p=[0.6, 0.4]),
            "region": rng.choice(["north", "south", "west"], rows),
            "age": rng.integers(18, 90, rows),
            "design": rng.uniform(0.5, 2, rows),
            "votes": rng.integers(0, 2, rows),
        }
    )
    people.to_csv(folder / "survey.csv", index=False)
    (folder / "census.csv").write_text(CLEAN)
    run("sh", "-ec", "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", GUIDE)), cwd=folder)
    return folder, people


def weigh(folder, text):
    (folder / "m.csv").write_bytes(text.encode())
    warnings = summary(*WEIGH, "-o", "w.h5", "--force", cwd=folder)["warnings"]
    return load(folder / "w.h5", "weight"), " ".join(warnings)


def test_the_guide_meets_its_margins(survey):
    folder, people = survey
    for name in ("weights.h5", "bounded.h5"):
        weight = load(folder / name, "weight")
        got = np.c_[people.sex == "female", people.region == "west", people.age]
        assert np.average(got, 0, weight) == pytest.approx([0.51, 0.4, 47.5], abs=1e-11)
        assert weight.sum() == pytest.approx(people.design.sum())
    assert "region = west" in (folder / "weights.html").read_text()
    assert "Verified" in ballast("verify", "weights.h5", "--rerun", cwd=folder).stdout


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffCensus;;\r\n\r\nFeature;Level;Share (%)\r\nSex;Female;51,0 %\r\n;MALE;49,0 %\r\n"
        ";Total;100%\r\n;;\r\nRegion;West;40\r\n;north;25\r\n;south;35\r\nAge;;47,5\r\n",
        "# counts\nlevel\tcount\tvariable\tnote\nfemale\t5100\tsex\tx\nmale\t4900\tsex\n"
        "north\t2500\tregion\nsouth\t3500\tregion\nwest\t4000\tregion\nNA\t47.5\tage\n",
        CLEAN + "sex,male,0.49\nregion,east,0\n",
    ],
)
def test_other_ways_to_write_them_give_the_same_bits(survey, text):
    weight, warnings = weigh(survey[0], text)
    assert np.array_equal(weight, load(survey[0] / "weights.h5", "weight")) and not warnings


def test_rounded_and_partial_shares(survey):
    folder, people = survey
    thirds = "".join(f"region,{name},0.333\n" for name in ("north", "south", "west"))
    weight, warnings = weigh(folder, HEADER + thirds + "sex,male,0.7\n")
    got = np.c_[people.region == "north", people.sex == "female"]
    assert np.average(got, 0, weight) == pytest.approx([1 / 3, 0.3], abs=1e-12)
    assert "add up to 0.999" in warnings and '("female") share the remaining 30%' in warnings


@pytest.mark.parametrize(
    ("old", "new", "words", "code"),
    [
        ("feature,level,share\n", "", "lacks the header", 2),
        ("0.51", "0,51", "line 2 of m.csv has more fields", 2),
        ("0.51", "half", 'line 2 of m.csv has "half"', 2),
        ("47.5", "", "line 7 of m.csv has no share or mean", 2),
        ("0.51", "0.61", "shares of sex add up to 1.1", 2),
        ("0.51", "0.41", "shares of sex add up to 90%", 2),
        ("sex,male", "sex,mael", 'sex = "mael", which the data lacks', 2),
        ("sex,male", "sex,female", "two shares", 2),
        ("0.35\nregion,west,0.40", "0.75", 'do not list ("west")', 2),
        ("age,", "aeg,", "not among the features", 2),
        ("age,,47.5", "age,18-29,0.2", "age holds numbers", 2),
        ("age,,47.5", "sex,,0.5", "no mean", 2),
        ("west,0.40", "west,0.30\nregion,east,0.1", "region = east is to have 10%", 3),
        ("age,,47.5", "votes,1,0.6\nvotes,,0.61", "the mean of votes", 3),
    ],
)
def test_faults_are_named(survey, old, new, words, code):
    (survey[0] / "m.csv").write_text(CLEAN.replace(old, new))
    assert words in refused(*WEIGH, "-o", "none.h5", expect=code, cwd=survey[0])


def test_the_margins_file_is_never_replaced(survey):
    (survey[0] / "m.csv").write_text(CLEAN)
    refused(*WEIGH, "-o", "m.csv", "--force", cwd=survey[0])
    assert (survey[0] / "m.csv").read_text() == CLEAN


def test_a_margin_holds_among_the_rows_that_have_a_value(tmp_path):
    rng = np.random.default_rng(1)
    x = np.c_[rng.integers(0, 2, 500), rng.normal(size=(500, 2))]
    x[rng.random(x.shape) < 0.1] = np.nan
    save(tmp_path / "s.h5", X=x)
    (tmp_path / "m.csv").write_text(HEADER + "0,0,0.2\n0,1,0.8\n1,,0.3\n")
    for missing in ("keep", "drop"):
        flags = ("-i", "s.h5", "--margins", "m.csv", "--missing", missing, "-o", missing)
        ballast("weigh", "margins", *flags, cwd=tmp_path)
        weight = load(tmp_path / missing, "weight")
        means = np.ma.average(np.ma.masked_invalid(x[:, :2]), 0, weight)
        assert means.tolist() == pytest.approx([0.8, 0.3], abs=1e-12)
        assert np.array_equal(weight == 0, np.isnan(x[:, :2]).any(1) & (missing == "drop"))


def test_more_levels_than_one_panel_of_products_holds(tmp_path):
    rng = np.random.default_rng(2)
    x = np.c_[rng.permutation(8400) % 700, np.arange(8400) % 400, rng.normal(size=8400)]
    weight = np.exp(rng.normal(0, 0.3, 700)[x[:, 0].astype(int)] + 0.2 * x[:, 2])
    save(tmp_path / "s.h5", X=x, w=weight)
    flags = ("-i", "s.h5", "--target", "s.h5", "--target-weight", "/w", "--categorical", "0,1")
    ballast("weigh", "margins", *flags, "-o", "w.h5", cwd=tmp_path)
    assert load(tmp_path / "w.h5", "weight") == pytest.approx(weight / weight.mean(), rel=1e-9)
