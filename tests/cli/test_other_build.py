"""A build on other libraries, named in BALLAST_OTHER, writes the same datasets."""

import os
import subprocess

import h5py
import pytest
from launch import environment
from support import ballast

JOBS = [
    "weigh covariate -i mixture/source --target mixture/target",
    "weigh covariate -i mixture/source --target mixture/target --method ulsif",
    "weigh label -i prior/source --target prior/target --method bbse",
    "resample smote,tomek -i clustered --shuffle --compress",
    "train -i clustered --learner boost",
    "neighbors -i clustered",
]


def datasets(path):
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        found = [file[name] for name in names if isinstance(file[name], h5py.Dataset)]
        return {each.name: (each.dtype, each.shape, each[...].tobytes()) for each in found}


def test_the_same_datasets(tmp_path):
    other = os.environ.get("BALLAST_OTHER")
    if not other:
        pytest.skip("there is no second build; scripts/test-mpich.sh makes one")
    for name in ("mixture", "prior", "clustered"):
        ballast("generate", name, "-o", name, "--rows", 12000, "--cols", 6, cwd=tmp_path)
    for job in JOBS:
        ballast(*job.split(), "-o", "ours.h5", "--force", ranks=3, cwd=tmp_path)
        command = [other, *job.split(), "-o", "theirs.h5", "--force"]
        subprocess.run(command, cwd=tmp_path, env=environment(), check=True, capture_output=True)
        assert datasets(tmp_path / "ours.h5") == datasets(tmp_path / "theirs.h5"), job
