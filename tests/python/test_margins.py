"""Margins as a dict or a frame."""

import ballast
import numpy as np
import pandas as pd
import pytest
from pages import run_page


def test_the_guide_and_other_forms_of_its_margins(tmp_path, monkeypatch):
    rng, rows = np.random.default_rng(0), 500
    columns = {
        "sex": rng.choice(["female", "male"], rows),
        "region": rng.choice(["north", "south", "west"], rows),
        "age": rng.integers(18, 90, rows),
        "design": rng.uniform(0.5, 2, rows),
        "votes": rng.random(rows) < 0.5,
    }
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(columns).to_csv("survey.csv", index=False)
    names = run_page("docs/guides/margins.md")
    survey, weight = names["survey"], names["result"].weight
    assert np.average(survey.age, weights=weight) == pytest.approx(47.5, abs=1e-11)
    assert names["error"] == pytest.approx(0.5 / names["result"].summary["ess"] ** 0.5, rel=0.3)

    listed = [("age", np.nan, 47.5), ("sex", "male", "49%"), ("sex", "female", "51%")]
    listed += [("region", *each) for each in names["census"]["region"].items()]
    frame = pd.DataFrame(listed, columns=["Feature", "level", "share"])
    series = names["census"] | {"sex": pd.Series({"female": 51, "male": 49})}
    for margins in (listed, frame, series):
        again = ballast.weigh_margins(survey, margins=margins, weight=survey.design)
        assert np.array_equal(again.weight, weight)

    voters = ballast.weigh_margins(survey, margins={"votes": {True: 0.8, False: 0.2}})
    assert np.average(survey.votes, weights=voters.weight) == pytest.approx(0.8)
    with pytest.raises(ballast.UncorrectableError, match="mean of 100"):
        ballast.weigh_margins(survey, margins={"age": 100}, bounds=(0.5, 2))
    with pytest.raises(ValueError, match="read_csv"):
        ballast.weigh_margins(survey, margins="census.csv")
