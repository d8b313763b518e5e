"""Where outputs go: refusals, replacement, per-shard folders and failing disks."""

import json
import os
import resource
import shutil
import subprocess

import h5py
import numpy as np
import pytest
from launch import environment
from support import ballast, command_line, contents, load, refused, save


@pytest.fixture
def shards(tmp_path):
    (tmp_path / "in").mkdir()
    rng = np.random.default_rng(0)
    for name, rows in (("a.h5", 3000), ("b.h5", 0), ("c.h5", 700)):
        save(tmp_path / "in" / name, X=rng.normal(size=(rows, 8)), y=np.arange(rows) % 5 // 4)
    return tmp_path / "in"


def names_in(folder):
    return sorted(entry.name for entry in folder.iterdir())


def test_an_output_is_replaced_only_by_force(tmp_path, shards):
    job = ["resample", "under", "-i", shards, "-o", tmp_path / "out"]
    ballast(*job, "--shards", 3)
    before = contents(tmp_path / "out")
    assert "--force" in refused(*job, ranks=2)
    assert contents(tmp_path / "out") == before
    ballast(*job, "--shards", 2, "--force")
    assert names_in(tmp_path / "out") == ["index.h5", "part-00000.h5", "part-00001.h5"]
    ballast(*job, "--force")
    assert (tmp_path / "out").is_file()
    assert names_in(tmp_path) == ["in", "out"]


def test_force_spares_inputs_and_folders_of_other_things(tmp_path, shards):
    job = ["resample", "under", "--force", "-i"]
    (tmp_path / "link.h5").symlink_to(shards / "c.h5")
    before = contents(shards)
    assert "is also an input" in refused(*job, shards, "-o", tmp_path / "link.h5")
    assert "holds the input" in refused(*job, shards / "*.h5", "-o", shards)
    assert contents(shards) == before

    ballast(*job, shards, "-o", tmp_path / "out", "--shards", 2)
    assert "holds the input" in refused(*job, tmp_path / "out/index.h5", "-o", tmp_path / "out")
    (tmp_path / "out/notes.txt").write_text("mine")
    assert "notes.txt" in refused(*job, shards, "-o", tmp_path / "out")
    os.mkfifo(tmp_path / "pipe")
    assert "plain file" in refused(*job, shards, "-o", tmp_path / "pipe")
    assert "does not exist" in refused(*job, shards, "-o", tmp_path / "absent/out.h5")


def test_per_shard_gives_each_input_file_its_own_output(tmp_path, shards):
    job = ["weigh", "class", "-i", shards, "-o"]
    ballast(*job, tmp_path / "one.h5")
    ballast(*job, tmp_path / "each", "--per-shard", ranks=2)
    assert names_in(tmp_path / "each") == names_in(shards)
    parts = [load(tmp_path / "each" / name, "weight") for name in names_in(shards)]
    assert [len(part) for part in parts] == [3000, 0, 700]
    np.testing.assert_array_equal(np.concatenate(parts), load(tmp_path / "one.h5", "weight"))
    (source,) = json.loads(load(tmp_path / "each/c.h5", "ballast/inputs"))
    assert (source["name"], source["rows"]) == (str(shards / "c.h5"), 700)

    shutil.copy(shards / "a.h5", tmp_path)
    assert "same name" in refused(*job, tmp_path / "clash", "--per-shard", "-i", tmp_path / "a.h5")


def test_the_record_has_no_trace_of_the_run(tmp_path, shards):
    job = ["resample", "over", "-i", shards, "-o"]
    printed = json.loads(ballast(*job, tmp_path / "a.h5", "--json", "--stats").stdout)
    ballast(*job, tmp_path / "b.h5", "--force", "--quiet")
    assert contents(tmp_path / "a.h5") == contents(tmp_path / "b.h5")
    with h5py.File(tmp_path / "a.h5") as file:
        assert file.attrs["ballast_format"] == 1
        assert file["ballast"].attrs["version"] in ballast("--version").stdout
        del printed["seconds"], printed["stats"]
        stored = json.loads(file["ballast/summary"][()])
        del stored["plots"]
        assert stored == printed
        for name in ("/", "X", "ballast", "ballast/summary"):
            assert h5py.h5g.get_objinfo(file[name].id).mtime == 0


@pytest.mark.parametrize("launch", [{}, {"ranks": 3, "threads": True}])
@pytest.mark.parametrize("flags", [[], ["--compress"], ["--shards", "2"]])
def test_a_file_size_limit_at_any_point_harms_nothing(tmp_path, shards, flags, launch):
    job = ["resample", "over", "-i", shards, "-o", tmp_path / "out", "--force", *flags]
    ballast(*job)
    before = contents(tmp_path / "out")
    largest = max(map(len, before))
    for limit in (100, largest // 2, largest - 1):

        def set_limit(limit=limit):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

        if ballast("--version", expect=None, preexec_fn=set_limit).returncode:
            pytest.skip("this MPI cannot start under a file-size limit")
        assert "File too large" in refused(*job, expect=1, preexec_fn=set_limit, **launch)
        assert contents(tmp_path / "out") == before
        assert names_in(tmp_path) == ["in", "out"]


@pytest.mark.parametrize(
    ("options", "words"), [("size=128k", "No space left"), ("ro", "Read-only file system")]
)
@pytest.mark.parametrize("launch", [{}, {"ranks": 3, "threads": True}])
def test_a_full_or_read_only_disk(tmp_path, shards, options, words, launch):
    (tmp_path / "disk").mkdir()
    script = f'mount -t tmpfs -o {options} tmpfs disk && {{ "$@"; echo $?; ls -A disk; }}'
    job = ["resample", "over", "-i", shards, "-o", "disk/out.h5", "--no-size-check"]
    done = subprocess.run(
        [
            "unshare",
            "--mount",
            "--map-root-user",
            "sh",
            "-c",
            script,
            "sh",
            *command_line(*job, **launch),
        ],
        cwd=tmp_path,
        env=environment(),
        capture_output=True,
        text=True,
        check=False,
    )
    if not done.stdout:
        pytest.skip(f"no private mount can be made here: {done.stderr.strip()}")
    assert done.stdout == "1\n"
    assert done.stderr.count("ballast: error:") == 1
    assert words in done.stderr


def test_a_dataset_that_only_later_shards_have_gets_a_warning(tmp_path, shards):
    shutil.copy(shards / "c.h5", shards / "d.h5")
    for name in ("c.h5", "d.h5"):
        with h5py.File(shards / name, "a") as file:
            file["late"] = np.arange(7)
    job = ["resample", "under", "-i", shards, "-o", tmp_path / "out", "--json"]
    printed = json.loads(ballast(*job, ranks=2).stdout)
    (warning,) = printed["warnings"]
    assert warning.endswith("not in the first): /late")
