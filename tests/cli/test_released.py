"""Files that an earlier release wrote. tests/released/make.sh says how they were made."""

import json
import re
import shutil
import tarfile

import h5py
import pytest
from launch import ROOT
from support import ballast, summary

VERSION = "0.1.0"
RELEASED = ROOT / "tests" / "released"
LEARNERS = "logistic squares mlp boost auto isolation one-class energy covariate"
MODELS = [*LEARNERS.split(), "easy", "cascade", "rusboost", "hard-negatives"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("released")
    with tarfile.open(RELEASED / f"{VERSION}.tar.xz") as archive:
        archive.extractall(root, filter="data")
    return root / VERSION


def arrays(path):
    with h5py.File(path) as file:
        return {n: d[()].tobytes() for n, d in file.items() if isinstance(d, h5py.Dataset)}


@pytest.mark.parametrize("name", MODELS)
def test_models_predict_the_same_bits(folder, tmp_path, name):
    ballast("predict", "-m", f"model-{name}.h5", "-i", "rare", "-o", tmp_path / "p.h5", cwd=folder)
    expected = arrays(folder / f"predicted-{name}.h5")
    assert expected and expected.items() <= arrays(tmp_path / "p.h5").items()


def test_every_output_verifies(folder):
    assert summary("verify", *sorted(p.name for p in folder.iterdir()), cwd=folder)["verified"]


def test_a_part_that_lists_all_of_many_inputs_needs_no_index(folder, tmp_path):
    part = shutil.copy(folder / "many-resampled" / "part-00001.h5", tmp_path)
    assert summary("verify", part, cwd=folder)["inputs"] == 200
    printed = summary("verify", part, "--rerun", cwd=folder, expect=None)
    assert printed["reruns"] == 1
    assert all("summary" in line or "undamaged" in line for line in printed["differences"])


@pytest.mark.parametrize("name", ["weights", "class-weights", "resampled", "model-energy"])
def test_outputs_are_reported(folder, tmp_path, name):
    ballast("report", f"{name}.h5", "-o", tmp_path / "report.html", cwd=folder)
    assert "<svg" in (tmp_path / "report.html").read_text()


def test_a_rerun_that_differs_names_the_version_as_the_cause(folder):
    done = ballast("verify", "model-rusboost.h5", "--rerun", "--json", cwd=folder, expect=2)
    cause = f"is undamaged, but was written by ballast {VERSION}"
    assert cause in done.stderr and cause in json.loads(done.stdout)["differences"][0]


def test_a_rerun_that_agrees_passes_without_a_word(folder):
    assert not ballast("verify", "class-weights.h5", "--rerun", cwd=folder).stderr


def test_every_released_flag_is_still_offered():
    """The reference is the program's help, as another test checks."""
    page = (ROOT / "docs" / "reference" / "commands.md").read_text()
    helps = dict(re.findall(r"(?ms)^## (.*?)$(.*?)^```$", page))
    lines = (RELEASED / f"{VERSION}-flags.txt").read_text().splitlines()
    assert len(lines) == 17
    for command, flags in (line.split(": ") for line in lines):
        offered = re.findall(r"(?m)^ {2,6}(?:(-\w), )?(--?[\w-]+)", helps[command])
        assert set(flags.split()) <= {flag for pair in offered for flag in pair}, command
