"""The commands and the code in the manual run, and print what it says."""

import re
import sys

import numpy as np
import pandas as pd
import pytest
from launch import DATA, ROOT
from support import ballast, load, run, save, summary

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])
TUTORIAL = "docs/start/tutorial.md"
REAL = [DATA / f"{name}.h5" for name in ("california_source", "california_target", "mammography")]
CENSUS = "housing_median_age total_rooms total_bedrooms population households median_income"


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text())


def stand_in(rows, shift, rare):
    rng = np.random.default_rng(rows)
    x = rng.normal(shift, size=(rows, 6))
    return x, x[:, 0] + rng.normal(size=rows) > rare


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    """The folder and the output of the tutorial, run on its own files or on stand-ins."""
    folder = tmp_path_factory.mktemp("tutorial")
    if all(path.exists() for path in REAL):
        coast, inland, regions = ((load(path, "X"), load(path, "y")) for path in REAL)
    else:
        coast, inland, regions = stand_in(900, 0, 0), stand_in(800, 0.3, 0), stand_in(700, 0, 2)
    districts = (
        pd.DataFrame(x, columns=CENSUS.split()).assign(
            median_house_value=179700 + y, ocean_proximity=place, longitude=-120, latitude=37
        )
        for (x, y), place in ((coast, "NEAR BAY"), (inland, "INLAND"))
    )
    columns = f"longitude latitude {CENSUS} median_house_value ocean_proximity".split()
    pd.concat(districts).to_csv(folder / "housing.csv", columns=columns, index=False)
    table = pd.DataFrame(regions[0]).assign(label=np.where(regions[1], "'1'", "'-1'"))
    table.to_csv(folder / "mammography.csv", header=False, index=False)
    return folder, run("sh", "-ec", "".join(blocks(TUTORIAL, "sh")), cwd=folder)


def test_the_readme_runs(tmp_path):
    assert "Verified" in run("sh", "-ec", "".join(blocks("README.md", "sh")), cwd=tmp_path)


def test_the_tutorial_prints_what_it_shows(tutorial):
    printed = tutorial[1].splitlines()
    assert any(line.startswith("Verified") for line in printed)
    if not all(path.exists() for path in REAL):
        pytest.skip("the tutorial ran on stand-ins, as BALLAST_DATA lacks its data sets")
    shown = "".join(blocks(TUTORIAL, "text")).splitlines()
    assert [line for line in shown if line not in printed] == [], tutorial[1]


def test_the_python_examples_restore_the_class_shares(tutorial):
    examples = blocks("docs/guides/using-output.md", "python")
    code = [block for block in examples if "torch" not in block]
    check = "print(probability[~synthetic, 1].mean(), (labels[~synthetic] == 1).mean())"
    printed = run(sys.executable, "-c", "".join(code) + check, cwd=tutorial[0])
    stated, true = map(float, printed.splitlines()[-1].split())
    assert stated == pytest.approx(true, rel=0.5)


def test_the_guide_to_errors_covers_the_true_mean(tmp_path):
    page = "docs/guides/errors.md"
    run("sh", "-ec", "".join(blocks(page, "sh")), cwd=tmp_path)
    printed = run(sys.executable, "-c", "".join(blocks(page, "python")), cwd=tmp_path)
    mean, error = map(float, printed.split()[1::2])
    assert error == pytest.approx(5000**-0.5, rel=0.4)
    assert abs(mean - 0.8 / 4**0.5) < 3 * error
    assert "Verified" in run("sh", "-ec", "ballast verify weights.h5 --rerun", cwd=tmp_path)


def test_the_guide_to_compare_finds_that_weights_help_a_linear_model(tmp_path):
    (commands,) = (block for block in blocks("docs/guides/compare.md", "sh") if "--target" in block)
    advised = run("sh", "-ec", commands, cwd=tmp_path).splitlines()[-1]
    assert "weigh covariate" in advised
    run("sh", "-ec", advised, cwd=tmp_path)
    assert (tmp_path / "model.h5").exists()


def test_the_guide_to_images_tells_the_classes_and_finds_their_shares(tmp_path):
    page = "docs/guides/images.md"
    run(sys.executable, "-c", "".join(blocks(page, "python")), cwd=tmp_path)
    run("sh", "-ec", "".join(blocks(page, "sh")), cwd=tmp_path)
    assert summary("evaluate", "-i", "target.h5", "-m", "model.h5", cwd=tmp_path)["accuracy"] > 0.9
    source, target = (load(tmp_path / f"{side}.h5", "y") for side in ("source", "target"))
    truth = np.bincount(target) / len(target) * len(source) / np.bincount(source)
    assert np.abs(load(tmp_path / "weights.h5", "weight") - truth[source]).mean() < 0.1


def test_every_translation_from_another_tool_runs(tmp_path):
    x, y = stand_in(300, 0, 1)
    save(tmp_path / "s.h5", X=np.c_[x[:, 0].round(), x[:, 1], x[:, 2].round()], y=y)
    page = (ROOT / "docs" / "start" / "from-other-tools.md").read_text()
    commands = re.findall(r"\| `((?:resample|train|weigh|predict|compare) .*?)`", page)
    assert len(commands) > 30
    for command in commands:
        target = ["--target", "s.h5"] if command.startswith("weigh") else []
        ballast(*command.split(), "-i", "s.h5", *target, "-o", "out.h5", "--force", cwd=tmp_path)


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{page.name} links to {file}#{anchor}"
