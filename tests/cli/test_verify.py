"""verify: every kind of output passes, and whatever changes is named."""

import ctypes
import json
import shutil

import h5py
import numpy as np
import pytest
from forms import FORMS, table
from support import RANK_COUNTS, ballast, contents, load, refused, save, summary

LOGISTIC = "--method logistic -i train --target live.h5"
JOBS = {
    "weights.h5": f"weigh covariate {LOGISTIC} --save-model ratio.h5",
    "each": "weigh class -i train --per-shard --weight prior.h5:/w",
    "volume.h5": "weigh volume -i train/a.h5 train/c.h5 -i live.h5 --shares train/a.h5=1,live.h5=3",
    "parts": "resample smote -k 3 -i train --shards 3 --compress --carry /id,prior.h5:/w",
    "split.h5": "resample under -i train --split prior.h5:/fold=0",
    "model.h5": "train --learner logistic -i train",
    "predicted.h5": "predict -m model.h5 -i live.h5",
    "near.h5": "neighbors -i live.h5 --query train/c.h5 -k 2",
    "table.h5": "import table.csv",
    "diagnosis.h5": "diagnose -i train/a.h5 -i train/c.h5",
    "ranking.h5": "compare -i train/a.h5 -i train/c.h5 --learner logistic --remedies none",
    "pair": "generate mean --rows 600 --cols 3 --shards 2",
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    (folder / "train").mkdir()
    for seed, (name, rows) in enumerate((("a.h5", 1500), ("b.h5", 0), ("c.h5", 500))):
        x, y = table(rows, seed)
        save(folder / "train" / name, X=x, y=y, id=np.arange(rows) + seed)
    x, y = table(700, seed=5, shift=6)
    save(folder / "live.h5", X=x, y=y)
    save(folder / "prior.h5", w=np.linspace(1, 2, 2000), fold=np.arange(2000) % 2)
    (folder / "table.csv").write_text("size,colour,kind\n1.5,red,a\n2.5,blue,b\n3,red,a\n")
    for output, job in JOBS.items():
        ballast(*job.split(), "-o", output, cwd=folder)
    return folder


@pytest.fixture
def work(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "work"))
    return tmp_path / "work"


def differences(*args, **options):
    done = ballast("verify", *args, "--json", expect=2, **options)
    assert done.stderr.count("ballast: error:") == 1
    printed = json.loads(done.stdout)
    assert not printed["verified"]
    assert printed["differences"][0] in done.stderr
    return printed["differences"]


def edit(path, name, row=-1):
    with h5py.File(path, "r+") as file:
        file[name][row] += 1


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_every_kind_of_output_verifies_and_reruns_without_a_trace(work):
    before = tree(work)
    outputs = [*JOBS, "ratio.h5", "parts/index.h5", "parts/part-00001.h5", "each/b.h5"]
    printed = summary("verify", *outputs, "--rerun", ranks=3)
    assert (printed["verified"], printed["reruns"]) == (True, len(outputs) + 1)
    assert printed["warnings"] == []
    assert tree(work) == before
    assert ballast("verify", "parts").stdout.startswith("Verified")


def test_moved_inputs_can_be_pointed_to(work, tmp_path):
    (missing,) = differences(work / "table.h5", cwd=tmp_path)
    assert "table.csv: it is missing" in missing
    assert "--from" in missing
    assert summary("verify", work / "parts", "--no-inputs", cwd=tmp_path)["inputs"] == 0

    shutil.move("train", tmp_path / "day=3")
    shutil.move("prior.h5", tmp_path / "a, b.h5")
    moves = ["--from", "work", "--moved", "./train/=day=3", "--moved", "prior.h5=a, b.h5"]
    outputs = [f"work/{name}" for name in JOBS]
    assert summary("verify", *outputs, *moves, "--rerun", cwd=tmp_path)["reruns"] == len(JOBS) + 1
    assert "no such file" in refused("verify", "parts", "--moved", "train=nowhere")


def test_changes_to_what_a_job_read_are_named(work):
    edit("train/c.h5", "id")
    edit("prior.h5", "w")
    assert differences("parts", "--rerun") == [
        "the input train/c.h5: the values have changed",
        "the side file prior.h5: the values have changed",
    ]
    assert summary("verify", "weights.h5")["verified"], "it never read /id"
    save("live.h5", X=np.ones((9, 6)))
    assert differences("weights.h5") == ["the target live.h5: /X has 9 rows, but had 700"]
    shutil.copy("ratio.h5", "model.h5")
    assert "model.h5: it is not the model" in differences("predicted.h5")[-1]
    (work / "table.csv").write_text((work / "table.csv").read_text().replace("2.5", "2.6"))
    assert differences("table.h5") == ["the input table.csv: its bytes have changed"]


def test_changes_to_an_output_are_named(work):
    with h5py.File("table.h5", "r+") as file:
        file["X"].attrs["feature_names"] = ["colour", "size"]
        file["mine"] = [1, 2]
        del file["y"]
    named = {text.split(" in ")[0] for text in differences("table.h5")}
    assert named == {"/X", "/y", "/mine"}
    with h5py.File("weights.h5", "r+") as file:
        file["ballast/summary"][()] = file["ballast/summary"][()].replace(b"auc", b"AUC")
    assert differences("weights.h5")[0].startswith("/ballast/summary in weights.h5")
    assert "no record" in refused("verify", "live.h5")
    assert "cannot open" in refused("verify", "absent.h5")


def test_a_folder_must_have_its_parts_and_no_others(work):
    shutil.copy("pair/source/part-00000.h5", "parts/part-00000.h5")
    shutil.move("parts/part-00002.h5", "parts/part-00007.h5")
    assert differences("parts") == [
        "parts/part-00000.h5: it is from another job than the rest of the folder",
        "parts/part-00007.h5: it was written as parts/part-00002.h5",
        "parts/part-00002.h5: it is missing",
    ]
    (work / "each/b.h5").unlink()
    assert differences("each") == ["each: it lacks the file for input 2 of 3"]
    (work / "pair/target/index.h5").unlink()
    assert differences("pair") == ["pair/target/index.h5: it is missing"]


def test_any_rank_count_finds_the_same_rows_changed(work):
    ballast("generate", "isotropic", "--rows", 20001, "--cols", 3, "--shards", 3, "-o", "big")
    edit("big/part-00000.h5", "X", 0)
    edit("big/part-00002.h5", "y")
    expected = [
        "/X in big/part-00000.h5: the values have changed",
        "/y in big/part-00002.h5: the values have changed",
    ]
    for ranks in RANK_COUNTS:
        assert differences("big", "model.h5", "table.h5", ranks=ranks) == expected


def test_no_flipped_bit_changes_what_is_read_unnoticed(work):
    def everything(path):
        with h5py.File(path) as file:
            names = ["/"]
            file.id.links.visit(names.append)
            values = [np.asarray(file[n]) if hasattr(file[n], "dtype") else None for n in names]
            return repr((names, [dict(file[n].attrs) for n in names])), [
                None if array is None else array.tobytes() for array in values
            ]

    original = (work / "parts/part-00001.h5").read_bytes()
    copies = []
    for bit in np.random.default_rng(0).choice(8 * len(original), 80, replace=False):
        damaged = bytearray(original)
        damaged[bit // 8] ^= 1 << bit % 8
        copies.append(f"bit{bit}.h5")
        (work / copies[-1]).write_bytes(damaged)
    found = "\n".join(differences(*copies, "--no-inputs"))
    passed = [name for name in copies if name not in found]
    assert len(passed) < len(copies) / 2
    assert all(everything(name) == everything("parts/part-00001.h5") for name in passed)


def test_a_rerun_sees_what_digests_cannot(work):
    with h5py.File("train/a.h5", "r+") as file:
        file["X"].attrs["unit"] = "GeV"
    assert summary("verify", "split.h5")["verified"]
    assert differences("split.h5", "--rerun")[0].startswith("/X in split.h5: the rerun gives")
    shutil.copy("train/c.h5", "train/d.h5")
    found = differences("model.h5", "--rerun")
    assert "the rerun read train/d.h5" in found[0]
    assert "the summary of model.h5: the rerun gives another 'rows'" in found
    assert refused("verify", "split.h5", "--rerun").startswith("cannot rerun split.h5: prior.h5")
    assert not list(work.glob(".*"))


@pytest.mark.parametrize(
    "name", ["compound_shards_that_differ", "pandas_table", "anndata", "netcdf_packed", "virtual"]
)
def test_forms_of_input_verify(tmp_path, name):
    flags = FORMS[name](tmp_path / "in.h5", *table(900, seed=1))
    ballast("resample", "over", "-i", "in.h5", *flags, "-o", "out.h5", cwd=tmp_path)
    assert summary("verify", "out.h5", "--rerun", cwd=tmp_path)["verified"]


def test_the_stored_words_repeat_the_job_however_it_was_typed(work):
    ballast(*json.loads(load("volume.h5", "ballast/settings"))["words"], "-o", "again.h5")
    assert contents(work / "again.h5") == contents(work / "volume.h5")
    for words in (
        "resample under -i train/a.h5 live.h5 --carry none --seed 1e3 -o one.h5",
        "resample --seed=1000 under -i train/a.h5 --carry none -i live.h5 -o two.h5",
    ):
        ballast(*words.split())
    assert contents(work / "one.h5") == contents(work / "two.h5")


class Hash(ctypes.Structure):
    _fields_ = (("low", ctypes.c_uint64), ("high", ctypes.c_uint64))


def digest(pieces, first=0):
    """As docs/reference/output.md defines it, for pieces of up to 240 bytes."""
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_128bits_withSeed
    xxh3.restype, xxh3.argtypes = Hash, (ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64)
    hashes = [xxh3(piece, len(piece), seed) for seed, piece in enumerate(pieces, first)]
    return f"{sum(h.high << 64 | h.low for h in hashes) % 2**128:032x}"


def test_digests_are_as_documented(finished):
    part = finished / "parts/part-00002.h5"
    for entry in json.loads(load(part, "ballast/digests")):
        rows = [row.tobytes() for row in load(part, entry["dataset"])]
        assert (len(rows), digest(rows, entry["first_row"])) == (entry["rows"], entry["digest"])


def forge_words(path, words):
    """Replace the stored command, and make the digests agree."""
    text = json.dumps({"words": words}).encode()
    group, string, size, fault = (np.int64(n).tobytes() for n in (0, 3, len(text), 0))
    with h5py.File(path, "r+") as file:
        objects = json.loads(file["ballast/objects"][()])
        objects["/ballast/settings"] = digest([group, string, size, b"", text, fault])
        for name, value in (("settings", text), ("objects", json.dumps(objects).encode())):
            del file["ballast"][name]
            file["ballast"][name] = np.bytes_(value)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("import table.csv --output prior.h5 --force", "has --output"),
        ("weigh covariate --input a --target b --save-model new.h5", "has --save-model"),
        ("import -- table.csv -onew.h5", "never stores"),
        ("verify table.h5 --rerun", "writes no output"),
        ("touch new.h5", "no job 'touch'"),
        ("", "holds no command"),
    ],
)
def test_a_record_can_only_repeat_a_job(work, words, complaint):
    forge_words("table.h5", words.split())
    before = tree(work)
    assert complaint in refused("verify", "table.h5", "--rerun")
    assert tree(work) == before
