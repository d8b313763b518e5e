"""Failing disks, kills, rival jobs and lack of memory harm nothing, and end with one message.

A really full or read-only disk and a file-size limit are in test_output.py, and damaged inputs in
test_input_faults.py.
"""

import ctypes
import errno
import itertools
import os
import shutil
import signal
import subprocess
from pathlib import Path

import h5py
import pytest
from faults.allocations import prepare_jobs, sweep_allocations
from faults.kills import kill_repeatedly
from faults.setting import build_shim, snapshot, write_table
from launch import environment
from support import ballast, command_line, refused, sanitized

JOB = ["resample", "over", "-i", "in.h5", "-o", "out"]


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    if sanitized():
        pytest.skip("AddressSanitizer must be the first library that is loaded")
    return build_shim(tmp_path_factory.mktemp("shim"))


@pytest.fixture
def work(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    write_table(Path("in.h5"), 3000)
    return tmp_path / "work"


def fault(shim, kind, code, rank=0, **more):
    """Each run with these variables is struck at a new place, until there is none left."""
    return {
        "LD_PRELOAD": str(shim),
        "FAULT": kind,
        "FAULT_CODE": str(int(code)),
        "FAULT_RANK": str(rank),
        "FAULT_SEEN": "../seen",
        **more,
    }


@pytest.mark.parametrize(
    ("job", "code", "ranks", "threads"),
    [
        ([*JOB, "--shards", 2, "--compress"], errno.EDQUOT, 1, False),
        (JOB, errno.ENOSPC, 2, False),
        ([*JOB, "--shards", 3], errno.ENOSPC, 3, True),
        (["generate", "clustered", "--rows", 90, "--shards", 1, "-o", "out"], errno.EIO, 1, False),
    ],
)
def test_a_disk_that_fails_at_any_step_harms_nothing(work, shim, job, code, ranks, threads):
    ballast(*job, "--seed", 1)
    before, failures = snapshot(work), 0
    broken = {"env": fault(shim, "disk", code, rank=ranks - 1), "ranks": ranks, "threads": threads}
    while (done := ballast(*job, "--force", **broken, expect=None)).returncode:
        (message,) = (line for line in done.stderr.splitlines() if "ballast: error:" in line)
        assert done.returncode == 1
        assert os.strerror(code) in message
        assert snapshot(work) == before, done.stderr
        failures += 1
    assert "fault:" not in done.stderr
    assert failures >= 3


def test_a_read_only_folder_is_refused_at_once(work):
    def obey_permissions():
        """Root does so without CAP_DAC_OVERRIDE; others have nothing to give up."""
        drop_capability, override_permissions = 24, 1
        ctypes.CDLL(None).prctl(drop_capability, override_permissions, 0, 0, 0)

    ballast(*JOB)
    work.chmod(0o555)
    if subprocess.run(["test", "-w", "."], preexec_fn=obey_permissions).returncode == 0:
        pytest.skip("root cannot give up its privilege here")
    message = refused(*JOB, "--force", expect=1, preexec_fn=obey_permissions)
    assert "Permission denied" in message
    assert "--scratch" in refused("verify", "out", "--rerun", expect=1, preexec_fn=obey_permissions)
    ballast("verify", "out", "--rerun", "--scratch", "..", preexec_fn=obey_permissions)
    work.chmod(0o755)


def test_a_corrupt_carried_dataset_spares_the_earlier_output(work):
    with h5py.File("in.h5", "a") as file:
        packed = file.create_dataset("z", data=file["X"], chunks=(500, 4), compression="gzip")
        last = packed.id.get_chunk_info(5).byte_offset
    ballast(*JOB)
    with open("in.h5", "r+b") as file:
        file.seek(last + 100)
        file.write(bytes(100))
    before = snapshot(work)
    assert "/z in in.h5" in refused(*JOB, "--force", ranks=2)
    assert snapshot(work) == before
    assert "in.h5: some rows are damaged" in refused("verify", "out", ranks=2)


@pytest.mark.parametrize("flags", [[], ["--shards", 2]])
@pytest.mark.parametrize("renames", [{}, {"FAULT_PLAIN_RENAME": "1"}])
def test_of_two_jobs_with_one_output_the_slower_fails(work, shim, flags, renames):
    slower = subprocess.Popen(
        command_line(*JOB, *flags, "--seed", 1),
        env=environment(**fault(shim, "signal", signal.SIGSTOP, FAULT_EVERY="2", **renames)),
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        os.waitpid(slower.pid, os.WUNTRACED)
        (workspace,) = work.glob(".out.ballast-*")
        assert workspace.name in ballast(*JOB, *flags).stderr
        assert workspace.exists()
        first = snapshot(work / "out")
    finally:
        slower.send_signal(signal.SIGCONT)
    assert "ballast: error: output out already exists" in slower.communicate()[1]
    assert slower.returncode == 2
    assert snapshot(work / "out") == first
    assert sorted(os.listdir()) == ["in.h5", "out"]


def test_an_output_is_published_where_links_between_folders_fail(work, shim):
    ballast(*JOB, env=fault(shim, "", 0, FAULT_PLAIN_RENAME="1", FAULT_NO_LINK="1"))
    ballast("verify", "out")


@pytest.mark.parametrize("renames", [{}, {"FAULT_PLAIN_RENAME": "1"}])
def test_generate_never_leaves_a_mixed_pair(work, shim, renames):
    job = ["generate", "mean", "--rows", 9, "--shards", 1, "--force", "-o"]
    ballast(*job, "old")
    ballast(*job, "new", "--seed", 1)
    for renamed in itertools.count():
        shutil.copytree("old", folder := work / str(renamed))
        killing = fault(shim, "", 0, FAULT_RENAMES=str(renamed), **renames)
        done = ballast(*job, folder, "--seed", 1, env=killing, expect=None)
        pair = {side.name: snapshot(side) for side in folder.glob("[!.]*")}
        assert pair in (snapshot(work / "old"), snapshot(work / "new")) or "target" not in pair
        if done.returncode == 0:
            break
    assert renamed >= 3


def test_a_job_killed_between_its_model_and_its_weights_resumes(work, shim):
    write_table(Path("live.h5"), 500, seed=1)
    job = ["weigh", "covariate", "--method", "logistic", "-i", "in.h5", "--target", "live.h5"]
    job += ["-o", "out", "--checkpoint", "saved", "--save-model"]
    ballast(*job, "model", env=fault(shim, "", 0, FAULT_RENAMES="1"), expect=-9)
    model = snapshot(work / "model")
    assert model and not (work / "out").exists()
    Path("other").touch()
    assert "other already exists" in refused(*job, "other")
    ballast(*job, "model", ranks=2)
    assert snapshot(work / "model") == model
    assert sorted(os.listdir()) == ["in.h5", "live.h5", "model", "other", "out"]


def test_only_the_workspaces_of_dead_jobs_are_removed(work, shim):
    ballast(*JOB, env=fault(shim, "signal", signal.SIGKILL, FAULT_EVERY="3"), expect=-9)
    (dead,) = work.glob(".out.ballast-*")
    prefix, _, owner = dead.name.split("-", 2)
    elsewhere = work / f"{prefix}-1234abcd-{owner}"
    elsewhere.mkdir()
    with_earlier_output = work / f"{dead.name}2"
    (with_earlier_output / "output.old").mkdir(parents=True)
    told = ballast(*JOB).stderr
    assert set(work.glob(".*")) == {elsewhere, with_earlier_output}
    assert f"{elsewhere.name} is the unfinished output" in told
    assert f"{with_earlier_output.name}/output.old" in told
    assert b"ballast-" not in snapshot(work / "out")


@pytest.mark.parametrize(
    ("flags", "ranks", "kills", "threads"),
    [([], 1, 8, False), (["--shards", "3"], 2, 4, False), (["--shards", "3"], 3, 6, True)],
)
def test_kills_at_random_moments_leave_no_partial_output(tmp_path, flags, ranks, kills, threads):
    """scripts/bench.py failures makes 200."""
    tally = kill_repeatedly(tmp_path / "kills", flags, ranks, kills, threads)
    assert tally["new"] + tally["earlier"] + tally["none"] == kills
    assert tally["harmed"] == tally["workspaces left"] == 0


@pytest.mark.parametrize("threads", [False, True])
def test_an_allocation_that_fails_on_one_rank_ends_the_job_cleanly(tmp_path, shim, threads):
    """scripts/bench.py failures tries every call site of many more jobs."""
    prepare_jobs(tmp_path)
    jobs = [
        "resample smote,tomek -i in --shards 2 -o @",
        "weigh covariate --method logistic -i in --target live.h5 --folds 2 -o @",
        "verify parts --rerun",
    ]
    count, wrong = sweep_allocations(
        tmp_path, shim, jobs, ranks=3, rank=1, every=5, threads=threads
    )
    assert not wrong, "\n".join(wrong)
    assert count > 80
