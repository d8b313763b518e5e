"""The scripts in jobs/, submitted to a real Slurm with two nodes on this machine."""

import os
import shutil
import socket
import subprocess
import tempfile

import pytest
from support import PROGRAM, ROOT, ballast, contents

CLUSTER = ROOT / "scripts" / "slurm-local.sh"


@pytest.fixture(scope="module")
def sbatch():
    if not shutil.which("sbatch"):
        pytest.skip("Slurm is not installed")
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.skip("Slurm stays on loopback only if the host name resolves there")
    # The path must be short enough for a socket.
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp") as state:
        started = subprocess.run([CLUSTER, "start", state, "2"], capture_output=True, text=True)
        assert started.returncode == 0, started.stderr
        exported = (line.removeprefix("export ") for line in started.stdout.splitlines())
        environment = os.environ | dict(line.split("=", 1) for line in exported)

        def submit(folder, script, *args):
            command = ["sbatch", "--wait", "--ntasks-per-node=2", ROOT / "jobs" / script, *args]
            done = subprocess.run(
                command, cwd=folder, env=environment | {"BALLAST": PROGRAM}, timeout=200
            )
            return done.returncode, "".join(log.read_text() for log in folder.glob("*.out"))

        try:
            yield submit
        finally:
            subprocess.run([CLUSTER, "stop", state], check=True)


@pytest.mark.parametrize(
    ("example", "script", "command", "args"),
    [
        (
            "mean",
            "weigh.sbatch",
            "weigh",
            "covariate --method logistic -i d/source --target d/target",
        ),
        ("clustered", "rebalance.sbatch", "resample", "smote -i d --shards 3"),
    ],
)
def test_a_job_on_two_nodes_equals_one_rank(sbatch, tmp_path, example, script, command, args):
    ballast("generate", example, "-o", "d", "--rows", 12000, "--cols", 6, cwd=tmp_path)
    code, log = sbatch(tmp_path, script, *args.split(), "-o", "queued", "--stats")
    assert code == 0, log
    assert "Ranks: 4" in log
    ballast(command, *args.split(), "-o", "alone", cwd=tmp_path)
    assert contents(tmp_path / "queued") == contents(tmp_path / "alone")


def test_bad_input_fails_the_job_with_one_message(sbatch, tmp_path):
    code, log = sbatch(tmp_path, "rebalance.sbatch", "smote", "-i", "absent.h5", "-o", "out.h5")
    assert code == 2
    assert log.count("ballast: error:") == 1
    assert not (tmp_path / "out.h5").exists()
