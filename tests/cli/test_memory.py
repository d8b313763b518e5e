"""Jobs whose data is larger than --memory, and their scratch folders."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from launch import environment, peak_resident_bytes
from support import ballast, command_line, refused, run, sanitized, save, summary

MEMORY, COLUMNS = 72 << 20, 128
ROWS = 4 * MEMORY // (4 * COLUMNS)
pytestmark = pytest.mark.skipif(sanitized(), reason="the sanitizers hold more than the limit")


def in_memory(folder):
    return run("stat", "-f", "-c", "%T", folder).strip() in ("tmpfs", "ramfs")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memory")
    if in_memory(folder):
        pytest.skip("the temporary folder is not on a disk")
    x = np.random.default_rng(0).random((ROWS, COLUMNS), "f4")
    yield save(folder / "in.h5", X=x, y=(np.arange(ROWS) % 200 == 0).astype("i1"))
    (folder / "in.h5").unlink()


@pytest.fixture
def job(data, tmp_path):
    yield ("resample", "smote", "--strategy", 0.2, "-i", data, "-o", tmp_path / "out.h5")
    (tmp_path / "out.h5").unlink(missing_ok=True)


def test_four_times_the_memory_gives_the_same_bytes_within_it(job, tmp_path):
    ballast(*job)
    whole = (tmp_path / "out.h5").rename(tmp_path / "whole.h5")
    limit = ("--memory", "72M", "--scratch", tmp_path)
    peak, printed = peak_resident_bytes(command_line(*job, *limit, "--stats"))
    assert peak <= MEMORY
    run("cmp", whole, tmp_path / "out.h5")
    whole.unlink()
    assert os.listdir(tmp_path) == ["out.h5"]

    used = float(printed.split("peak of scratch files")[1].split()[0]) * 2**20
    guess = summary(*job, *limit, "--force", "--dry-run")["streaming"]
    assert guess["feature_bytes_per_rank"] == 4 * MEMORY < used < guess["scratch_bytes_per_rank"]


def scratch_files(process, folder):
    lines = Path(f"/proc/{process.pid}/maps").read_text().splitlines()
    return [line for line in lines if f"{folder}/" in line]


def test_slurms_limit_is_the_default_and_a_kill_leaves_nothing(job, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    variables = environment(SLURM_MEM_PER_NODE="72", TMPDIR=str(scratch))
    with subprocess.Popen(command_line(*job), env=variables) as process:
        while not (files := scratch_files(process, scratch)):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(signal.SIGKILL)
    assert all(line.endswith("(deleted)") for line in files)
    assert not any(scratch.iterdir())


def test_a_folder_in_memory_is_passed_over_or_refused(job):
    if not in_memory("/dev/shm"):
        pytest.skip("/dev/shm is not in memory")
    words = (*job, "--memory", "72M")
    printed = ballast(*words, "--dry-run", env={"TMPDIR": "/dev/shm"}).stdout
    assert "will stream its 288 MiB of features" in printed
    assert "scratch space in /" in printed and "/dev/shm" not in printed
    assert "/dev/shm is itself in memory" in refused(*words, "--scratch", "/dev/shm", expect=1)


def test_a_scratch_disk_that_is_missing_or_fills_gives_one_message(job, tmp_path):
    words = (*job, "--memory", "72M", "--scratch")
    message = refused(*words, tmp_path / "absent", expect=1, ranks=2)
    assert "absent cannot be written (No such file or directory)" in message

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (MEMORY, MEMORY))

    message = refused(*words, tmp_path, expect=1, preexec_fn=limit)
    assert f"more scratch space in {tmp_path} (File too large)" in message
    assert not any(tmp_path.iterdir())


def test_a_size_that_cannot_work_is_refused(job):
    assert "write a size such as 2G" in refused(*job, "--memory", "lots")
    assert "too little even to stream; give --memory" in refused(*job, "--memory", "8M", expect=1)
