"""What many input files cost an output's parts, and what many ranks cost an input file."""

import ctypes
import json
import os
import shutil
import struct
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import ballast, contents, load, save, summary

FILES = 48


def record(path, name):
    return json.loads(load(path, f"ballast/{name}"))


def differences(*args):
    return json.loads(ballast("verify", *args, "--json", expect=2).stdout)["differences"]


@pytest.fixture
def names(tmp_path, monkeypatch):
    """Long ones, which stand for many."""
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    rng, y = np.random.default_rng(0), np.arange(256) % 5 // 4
    paths = [f"in/{i:02}{'x' * 220}.h5" for i in range(FILES)]
    return [save(path, X=rng.normal(size=(256, 2)), y=rng.permutation(y)) for path in paths]


def test_shards_leave_the_list_of_inputs_to_their_index(names):
    job = ["resample", "under", "-i", *names, "--shards", 3]
    ballast(*job, "-o", "out")
    ballast(*job, "-o", "again", ranks=3)
    assert contents(Path("out")) == contents(Path("again"))
    assert [entry["name"] for entry in record("out/index.h5", "inputs")] == names
    assert record("out/index.h5", "settings")["input"] == names
    assert record("out/part-00001.h5", "settings")["methods"] == "under"
    assert not any(b"x" * 220 in part for part in contents(Path("out"))[1:])

    printed = summary("verify", "out", "out/part-00001.h5", "--rerun", ranks=2)
    assert (printed["inputs"], printed["reruns"]) == (2 * FILES, 2)
    ballast("report", "out", "-o", "page.html")
    assert names[1] in Path("page.html").read_text()
    with h5py.File(names[-1], "r+") as file:
        file["X"][0] += 1
    assert differences("out/part-00002.h5") == [f"the input {names[-1]}: the values have changed"]


def test_a_part_without_its_index_says_what_it_lacks(names):
    for seed in (0, 1):
        ballast("resample", "under", "-i", *names, "--shards", 2, "--seed", seed, "-o", seed)
    shutil.copy("0/part-00001.h5", "alone.h5")
    ballast("verify", "alone.h5", "--no-inputs")
    ballast("report", "alone.h5", "-o", "page.html")
    assert "listed in index.h5, which is missing" in differences("alone.h5")[0]
    shutil.copy("1/index.h5", "0")
    assert "--no-inputs" in differences("0/part-00000.h5")[0]
    assert "0/index.h5: it is from another job" in differences("0")[0]


def test_a_file_for_each_input_lists_only_that_unless_it_is_the_first(names):
    ballast("weigh", "class", "-i", "in", "--per-shard", "-o", "prior")
    job = ["weigh", "class", "-i", *names, "--weight", "prior:/weight", "--per-shard"]
    ballast(*job, "-o", "out", ranks=2)
    first, *_, last = sorted(Path("out").iterdir())
    assert [entry["role"] for entry in record(first, "inputs")] == ["source"] + ["side"] * FILES
    assert [entry["name"] for entry in record(last, "inputs")] == names[-1:]
    printed = summary("verify", "out", last, "--rerun")
    assert (printed["inputs"], printed["reruns"]) == (3 * FILES + 1, 2)
    ballast("report", "out", "-o", "page.html")
    job = ["weigh", "class", "-i", *names[::-1], "--weight", "out:/weight", "-o", "wrong.h5"]
    assert "in another order" in ballast(*job, expect=2).stderr


def count_openings(folder, run):
    """How often each file of the folder is opened, as the kernel tells."""
    library, opened, closed = ctypes.CDLL(None), 0x20, 0x10
    watcher = library.inotify_init1(os.O_NONBLOCK)
    if watcher < 0:
        pytest.skip("there is no inotify here")
    # Closings are watched as well, since an event that repeats the last one is dropped.
    assert library.inotify_add_watch(watcher, folder.encode(), opened | closed) >= 0
    run()
    events, counts = os.read(watcher, 1 << 23), Counter()
    os.close(watcher)
    while events:
        _, kind, _, length = struct.unpack_from("iIII", events)
        counts[events[16 : 16 + length].rstrip(b"\0").decode()] += bool(kind & opened)
        events = events[16 + length :]
    return counts


def test_more_ranks_and_parts_open_no_file_more_often(names):
    for name in names:
        with h5py.File(name, "r+") as file:
            file["X"].attrs["columns"] = ["height", "weight"]
            file.create_group("notes").attrs["origin"] = "a survey"
    ballast("train", "--learner", "squares", "-i", "in", "-o", "model.h5")

    def openings(ranks):
        launch = {"ranks": ranks, "threads": True}
        job = ["resample", "under", "-i", "in", "--shards", ranks, "-o", f"out{ranks}"]
        inputs = count_openings("in", lambda: ballast(*job, **launch))
        job = ["predict", "-m", "model.h5", "-i", "in", "-o", f"predicted{ranks}.h5"]
        return inputs, count_openings(".", lambda: ballast(*job, **launch))["model.h5"]

    (few, few_of_model), (many, many_of_model) = openings(2), openings(FILES)
    assert all(0 < many[Path(name).name] <= few[Path(name).name] for name in names)
    assert 0 < many_of_model <= few_of_model


def test_a_symbolic_link_leads_to_the_links_beside_its_file(tmp_path):
    (tmp_path / "real").mkdir()
    save(tmp_path / "real/values.h5", X=np.arange(40.0).reshape(20, 2))
    save(tmp_path / "real/a.h5", X=h5py.ExternalLink("values.h5", "/X"), y=np.arange(20) % 4 // 3)
    (tmp_path / "a.h5").symlink_to("real/a.h5")
    job = ["resample", "under", "-i", tmp_path / "a.h5", "-o", tmp_path / "out.h5"]
    assert summary(*job, ranks=2)["counts_after"] == [5, 5]
