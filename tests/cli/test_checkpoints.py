"""Signals and --checkpoint through the program. tests/io/test_resume.c has every kind of loop."""

import json
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from launch import environment
from support import ballast, command_line, contents, refused, save

JOB = ("train", "--learner", "mlp", "-i", "in.h5", "-o", "out.h5")
SAVING = ("--checkpoint", "saved", "--checkpoint-every", 0)


def interrupt(folder, number, *words, ranks=1):
    """Send the signal twice, once the job has saved two states of one loop."""
    announce = ["sh", "-c", 'echo $$; exec "$@"', "sh"]
    launch = command_line(ranks=ranks)
    job = subprocess.Popen(
        [*launch[:-1], *announce, launch[-1], *map(str, words)],
        cwd=folder,
        env=environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    one_rank = job.stdout.readline().strip()
    while not any(folder.glob("saved/*.before")) and job.poll() is None:
        time.sleep(0.001)
    subprocess.run(["sh", "-c", f"kill -{number} {one_rank} {one_rank}"], check=True)
    told = job.communicate(timeout=120)[1]
    return job.returncode, told


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    """A folder with the checkpoint of a stopped job, and the output of an undisturbed one."""
    folder = tmp_path_factory.mktemp("stopped")
    x = np.random.default_rng(0).normal(size=(12_000, 4))
    save(folder / "in.h5", X=x, y=np.sin(3 * x[:, 0]) > x[:, 1])
    ballast(*JOB[:-1], "undisturbed.h5", cwd=folder)
    code, told = interrupt(folder, signal.SIGUSR1, *JOB, *SAVING, ranks=2)
    assert code == 75, told
    assert told.count("the same command will resume from saved") == 1
    assert not (folder / "out.h5").exists()
    return folder


@pytest.fixture
def folder(stopped, tmp_path):
    return shutil.copytree(stopped, tmp_path / "job")


def resume(folder, ranks=1):
    done = ballast(*JOB, "--checkpoint", "saved", "--json", ranks=ranks, cwd=folder)
    assert contents(folder / "out.h5") == contents(folder / "undisturbed.h5")
    assert not (folder / "saved").exists()
    return json.loads(done.stdout)["checkpoint"], done.stderr


def test_a_stopped_job_resumes_on_other_ranks_to_the_same_bytes(folder):
    assert resume(folder, ranks=3)[0]["loaded"] > 0


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 75), (signal.SIGKILL, -9)])
def test_a_terminated_or_killed_job_resumes(folder, number, code):
    shutil.rmtree(folder / "saved")
    assert interrupt(folder, number, *JOB, *SAVING)[0] == code
    assert resume(folder)[0]["loaded"] > 0


def test_one_terminated_rank_stops_every_group_and_others_resume(folder):
    shutil.rmtree(folder / "saved")
    job = ("compare", "-i", "in.h5", "--remedies", "none,under", "--folds", 2, "--repeats", 1)
    job += ("--trees", 100, "--json")
    code, told = interrupt(folder, signal.SIGTERM, *job, *SAVING, ranks=3)
    assert code == 75, told
    assert told.count("the same command will resume from saved") == 1
    resumed = ballast(*job, "--checkpoint", "saved", ranks=2, cwd=folder)
    assert resumed.stderr.count("resuming from saved") == 1
    undisturbed = json.loads(ballast(*job, cwd=folder).stdout)
    assert json.loads(resumed.stdout)["ranking"] == undisturbed["ranking"]


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:-1] + b"\xa5"])
def test_a_torn_state_gives_way_to_the_one_before(folder, damage):
    last = next(folder.glob("saved/*.before")).with_suffix(".last")
    last.write_bytes(damage(last.read_bytes()))
    tally, told = resume(folder)
    assert tally["torn"] == 1 and tally["loaded"] > 0
    assert "is damaged" in told


def test_a_checkpoint_of_other_settings_or_inputs_is_refused_and_kept(folder):
    before = contents(folder / "saved")
    assert "other settings (ballast train" in refused(*JOB, *SAVING, "--seed", 1, cwd=folder)
    with h5py.File(folder / "in.h5", "r+") as file:
        file["X"][11_000, 2] += 1
    assert "other inputs" in refused(*JOB, *SAVING, cwd=folder, ranks=2)
    assert contents(folder / "saved") == before


def test_a_checkpoint_of_another_version_restarts_the_job(folder):
    manifest = folder / "saved" / "ballast-checkpoint.json"
    record = {**json.loads(manifest.read_text()), "version": "0.1.0", "inputs": ["0" * 16]}
    manifest.write_text(json.dumps(record))
    # The version is part of a state's name.
    for state in list(folder.glob("saved/ballast-checkpoint-*")):
        state.rename(state.with_stem("ballast-checkpoint-" + state.stem[:-17:-1]))
    assert "other settings" in refused(*JOB, *SAVING, "--seed", 1, cwd=folder)
    tally, told = resume(folder, ranks=2)
    assert tally["loaded"] == tally["torn"] == 0
    assert "another version of ballast, so the job starts again" in told


def test_a_checkpoint_needs_a_folder(folder):
    assert "not a folder" in refused(*JOB, "--checkpoint", "in.h5", cwd=folder)
    assert "does not exist" in refused(*JOB, "--checkpoint", "no/such", cwd=folder)
    assert "add --checkpoint DIR" in refused(*JOB, "--checkpoint-every", 5, cwd=folder)


def test_stored_settings_do_not_depend_on_which_fits_ran(folder):
    """A resumed `auto` skips its finished candidates, so their defaults must not be stored."""
    x = np.random.default_rng(0).normal(size=(600, 2))
    save(folder / "small.h5", X=x, y=np.sin(3 * x[:, 0]) > x[:, 1])
    ballast("train", "--learner", "auto", "-i", "small.h5", "-o", "auto.h5", cwd=folder)
    with h5py.File(folder / "auto.h5") as file:
        settings = json.loads(file["ballast/settings"][()])
    assert settings["learner"] == "auto"
    assert not {"rate", "penalty", "layers"} & set(settings)
