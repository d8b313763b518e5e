"""The scripts in jobs/, submitted to a real Slurm with two nodes on this machine."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import time

import pytest
from launch import PROGRAM, ROOT, environment
from support import ballast, contents, load

CLUSTER = ROOT / "scripts" / "slurm-local.sh"
JOBS = ROOT / "jobs"


class Cluster:
    def __init__(self, environment):
        self.environment = environment | {"BALLAST": PROGRAM}

    def run(self, *command, folder=None, **variables):
        options = {"cwd": folder, "env": self.environment | variables, "timeout": 200}
        return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)

    def submit(self, folder, script, *args):
        command = ["sbatch", "--parsable", "--ntasks-per-node=2", JOBS / script, *args]
        return self.run(*command, folder=folder).stdout.strip()

    def field(self, job, name):
        return re.search(rf"\b{name}=(\S+)", self.run("scontrol", "show", "job", job).stdout)[1]

    def finish(self, job):
        """The job's exit code; never 0 for one that was cancelled or died of a signal."""
        wait_until(lambda: self.field(job, "JobState") in ("COMPLETED", "FAILED", "CANCELLED"))
        completed = self.field(job, "JobState") == "COMPLETED"
        return 0 if completed else int(self.field(job, "ExitCode").split(":")[0]) or 1


def wait_until(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def logs(folder):
    return "".join(log.read_text() for log in sorted(folder.glob("*.out")))


@pytest.fixture(scope="module")
def cluster():
    if not shutil.which("sbatch"):
        pytest.skip("Slurm is not installed")
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.skip("Slurm stays on loopback only if the host name resolves there")
    # The path must be short enough for a socket.
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp") as state:
        started = subprocess.run([CLUSTER, "start", state, "2"], capture_output=True, text=True)
        assert started.returncode == 0, started.stderr
        exported = (line.removeprefix("export ") for line in started.stdout.splitlines())
        try:
            yield Cluster(os.environ | dict(line.split("=", 1) for line in exported))
        finally:
            subprocess.run([CLUSTER, "stop", state], check=True)


def test_weights_on_two_nodes_equal_those_of_one_rank(cluster, tmp_path):
    ballast("generate", "mean", "-o", "d", "--rows", 12000, "--cols", 6, cwd=tmp_path)
    args = ["covariate", "--method", "logistic", "-i", "d/source", "--target", "d/target"]
    job = cluster.submit(tmp_path, "weigh.sbatch", *args, "-o", "queued", "--stats")
    assert cluster.finish(job) == 0, logs(tmp_path)
    assert "Ranks: 4" in logs(tmp_path)
    ballast("weigh", *args, "-o", "alone", cwd=tmp_path)
    assert contents(tmp_path / "queued") == contents(tmp_path / "alone")


def test_a_signalled_job_requeues_itself_and_ends_as_an_undisturbed_one(cluster, tmp_path):
    ballast("generate", "isotropic", "-o", "d", "--rows", 100_000, "--cols", 24, cwd=tmp_path)
    args = ["smote,tomek", "-i", "d", "--shards", 3, "--strategy", 0.2]
    job = cluster.submit(tmp_path, "rebalance.sbatch", *args, "-o", "out", "--checkpoint-every", 0)
    wait_until(lambda: any(tmp_path.glob(f"checkpoint-{job}/*.last")))
    cluster.run("scancel", "--signal=USR1", job)
    wait_until(lambda: cluster.field(job, "Restarts") == "1" or (tmp_path / "out").exists())
    ballast("resample", *args, "-o", "alone", cwd=tmp_path)
    cluster.run("scontrol", "update", f"JobId={job}", "StartTime=now")
    assert cluster.finish(job) == 0, logs(tmp_path)
    assert "stopped by a signal" in logs(tmp_path) and "resuming from" in logs(tmp_path)
    assert contents(tmp_path / "out") == contents(tmp_path / "alone")
    assert not any(tmp_path.glob("checkpoint-*"))


def test_the_pipeline_ends_in_verified_rows_with_weights(cluster, tmp_path):
    ballast("generate", "prior", "-o", "my data", "--rows", 600, "--cols", 3, cwd=tmp_path)
    chain = [JOBS / "pipeline.sh", "my data/source", "my data/target", "run 1", "--seed", 3]
    settings = {
        "WEIGH": "label",
        "TARGET_FLAGS": "--target-features /X",
        "RESAMPLE": "over --shards 2",
        "LAUNCH": "-N 1 --ntasks-per-node=1",
    }
    jobs = cluster.run(*chain, folder=tmp_path, **settings).stdout.split()
    assert [cluster.finish(job) for job in jobs] == [0] * 4, logs(tmp_path / "run 1")
    assert "Verified" in logs(tmp_path / "run 1")
    rows = tmp_path / "run 1" / "balanced" / "index.h5"
    weights = load(tmp_path / "run 1" / "weights.h5", "weight")
    assert (load(rows, "weight") == weights[load(rows, "ballast/parent")]).all()


@pytest.mark.parametrize(
    ("weigh", "flags", "remedy"),
    [("class", [], "covariate or label"), ("label", ["--target-label", "/y"], "to TARGET_FLAGS")],
)
def test_a_pipeline_that_must_fail_queues_nothing(tmp_path, weigh, flags, remedy):
    chain = [JOBS / "pipeline.sh", "source", "target", tmp_path / "run", *flags]
    done = subprocess.run(chain, env=environment(WEIGH=weigh), capture_output=True, text=True)
    assert (done.returncode, remedy in done.stderr) == (2, True)
    assert not any(tmp_path.iterdir())


def test_bad_input_fails_the_job_with_one_message(cluster, tmp_path):
    job = cluster.submit(tmp_path, "rebalance.sbatch", "smote", "-i", "absent.h5", "-o", "out.h5")
    assert cluster.finish(job) == 2
    assert logs(tmp_path).count("ballast: error:") == 1
    assert [path.suffix for path in tmp_path.iterdir()] == [".out"]
