"""The Python in the README and in the guide runs."""

from pages import run_page


def test_the_readme(capsys):
    balanced = run_page("README.md")["balanced"]
    assert 0.45 < balanced.y.mean() < 0.55
    assert balanced.verdict in capsys.readouterr().out


def test_the_guide_to_duplicates():
    assert run_page("docs/guides/select-and-dedup.md")["result"].parent.tolist() == [0, 1]


def test_the_guide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_page("docs/guides/python.md")
    assert (names["balanced"].y == "ill").sum() == 200
    assert len(names["new_rows"]) == 200 - (names["outcome"] == "ill").sum()
    assert names["nearest"].index.shape == (4000, 5)
