"""--dry-run against real runs, and the refusal of jobs that cannot fit."""

import resource

import h5py
import numpy as np
import pytest
from support import ballast, refused, sanitized, save, summary

ROWS, COLUMNS = 60_000, 100


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("sizing"), np.random.default_rng(0)
    x = rng.standard_normal((ROWS, COLUMNS), dtype="f4")
    y = np.where(np.arange(ROWS) % 50 == 0, b"rare", b"usual")
    x[y == b"rare", 0] += 3
    save(folder / "a.h5", X=x, y=y, extra=np.zeros((ROWS, 5)), part=np.arange(ROWS) % 2)
    save(folder / "b.h5", X=x[:3000], y=y[:3000])
    ballast("train", "-i", "b.h5", "--learner", "logistic", "-o", "model.h5", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def vast(tmp_path_factory):
    """Terabytes of features that were never written, so the file is small."""
    path = tmp_path_factory.mktemp("vast") / "vast.h5"
    with h5py.File(path, "w") as file:
        file.create_dataset("X", (5_000_000, 200_000), "f4", fillvalue=0)
        file["y"] = (np.arange(5_000_000) >= 4_500_000).astype("i1")
    return path


@pytest.mark.parametrize(
    ("job", "ranks"),
    [
        ("resample smote", 1),
        ("resample dedup", 1),
        ("resample over --split /part=0 --carry none --shards 3", 2),
        ("weigh label --target b.h5", 1),
        ("neighbors --query b.h5 -k 20", 1),
        ("predict -m model.h5", 1),
    ],
)
def test_estimates_match_the_run(data, tmp_path, job, ranks):
    out = tmp_path / "out"
    words = (*job.split(), "-i", "a.h5", "-o", out)
    guess = summary(*words, "--dry-run", "--ranks", ranks, cwd=data)
    assert not any(tmp_path.iterdir())
    assert guess["refusal"] is None
    # The estimate allows for MPI, which one rank starts only as part of a job.
    done = summary(*words, "--stats", ranks=ranks, cwd=data, env={"SLURM_JOB_ID": "1"})
    size = sum(file.stat().st_size for file in (out.iterdir() if out.is_dir() else [out]))
    assert guess["least_output_bytes"] <= size
    assert guess["output_bytes"] == pytest.approx(size, rel=0.01, abs=20_000)
    peak = done["stats"]["peak_rss_bytes"]
    assert guess["least_memory_per_rank_bytes"] < peak
    if not sanitized():
        assert guess["memory_per_rank_bytes"] == pytest.approx(peak, rel=0.35)


@pytest.mark.parametrize(
    "job",
    [
        "weigh covariate --target b.h5 --method ulsif --centres 1500",
        "weigh covariate --target a.h5 --method knn -k 200",
        "train --learner one-class --centres 4000",
    ],
)
def test_centres_and_neighbours_are_counted(data, job):
    words = [*job.split(), "-i", "a.h5", "-o", "out.h5", "--dry-run"]
    many = summary(*words, cwd=data)
    usual = summary(*words[:-7], *words[-5:], cwd=data)
    assert many["memory_per_rank_bytes"] > usual["memory_per_rank_bytes"] + 50e6
    assert many["estimated_seconds"] > 1.5 * usual["estimated_seconds"]


def test_the_histograms_of_deep_trees_are_counted(data, tmp_path):
    job = ("train", "--learner", "boost", "--trees", 1, "-i", "a.h5", "-o", tmp_path / "out.h5")
    job += ("--depth", 12)
    guess = summary(*job, "--dry-run", cwd=data)["memory_per_rank_bytes"]
    held = summary(*job, "--stats", cwd=data)["stats"]["peak_array_bytes"]
    assert held > 2**11 * COLUMNS * 80 * 16
    assert held < guess < 1.3 * held


def test_times_follow_the_steps_and_not_only_the_rows(tmp_path):
    def seconds(job, rows):
        with h5py.File(tmp_path / "in.h5", "w") as file:
            file.create_dataset("X", (rows, 10), "f4", fillvalue=0)
            file["y"] = (np.arange(rows) % 2).astype("i1")
        guess = summary(*job.split(), "-i", "in.h5", "-o", "out.h5", "--dry-run", cwd=tmp_path)
        assert guess["slowest_seconds"] >= guess["estimated_seconds"]
        return guess["estimated_seconds"]

    # A round has at least 50 steps, and a density's step one batch, however few the rows.
    for job in ("train --learner mlp", "train --learner energy"):
        assert seconds(job, 10_000) < 1.3 * seconds(job, 2500)
    assert seconds("train --learner energy --iterations 15000", 2500) > 8 * seconds(job, 2500)
    diagnose = "diagnose --target in.h5"
    assert seconds(diagnose, 1_000_000) < 1.2 * seconds(diagnose, 100_000)
    alone = [seconds(f"train --learner {name}", 1_000_000) for name in ("mlp", "boost")]
    assert seconds("train", 1_000_000) < sum(alone)


@pytest.mark.parametrize(
    "job",
    [
        "weigh covariate --target {} -o out.h5",
        "weigh class -o out.h5",
        "weigh volume -o out.h5",
        "train --ensemble easy -o out.h5",
        "evaluate --predictions /y",
        "diagnose --target {} --group /y",
        "compare --checkpoint saved",
    ],
)
def test_a_dry_run_reads_no_features_and_writes_nothing(vast, tmp_path, job):
    words = (*job.format(vast).split(), "-i", vast, "--dry-run", "--node-memory", "512G")
    lines = ballast(*words, "--node-cores", 64, cwd=tmp_path).stdout.splitlines()
    assert lines[0].startswith("Dry run; nothing was written. For 5000000 rows")
    assert sum(line.startswith("#SBATCH --") for line in lines) == 5
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "job", ["diagnose --target b.h5 --sample 5", "compare --repeats 500", "neighbors -k 0"]
)
def test_a_dry_run_refuses_what_the_run_refuses(data, tmp_path, job):
    words = (*job.split(), "-i", "b.h5", "-o", tmp_path / "out.h5")
    assert refused(*words, "--dry-run", cwd=data) == refused(*words, cwd=data)


def test_sbatch_lines_hold_the_job(vast, tmp_path):
    job = ("resample", "smote", "-i", vast, "-o", tmp_path / "out.h5", "--dry-run")
    guess = summary(*job, "--node-cores", 48, "--node-memory", "192 GB")
    # The classes are counted on a sample of so many rows.
    assert guess["output_rows"] == pytest.approx(9_000_000, rel=0.002)
    assert "needs at least 3.6 TiB of memory per rank" in guess["refusal"]
    asked = dict(line.removeprefix("#SBATCH --").split("=") for line in guess["sbatch"])
    nodes, per_node = int(asked["nodes"]), int(asked["ntasks-per-node"])
    memory = int(asked["mem"].removesuffix("M")) << 20
    assert per_node <= 48 and nodes * per_node == int(asked["ntasks"]) == guess["ranks"]
    assert per_node * guess["memory_per_rank_bytes"] <= memory <= 192 << 30
    assert 4e12 < nodes * memory < 4 * 4e12

    assert "too much for a node" in refused(*job, "--ranks", 2, expect=1)
    assert "such as 256G" in refused(*job, "--node-memory", "lots")
    assert "only describes a launch" in refused(*job[:-1], "--ranks", 2)


def test_a_job_too_large_for_the_machine_is_refused_before_reading(vast, tmp_path):
    job = ("-i", vast, "-o", tmp_path / "out.h5")
    message = refused("train", *job, expect=1, ranks=2)
    assert "on 2 ranks the job needs at least 1.8 TiB of memory per rank" in message


def test_an_output_too_large_for_the_disk_is_refused(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["X"], file["y"] = np.zeros(100_000), np.arange(100_000) % 2
        file.create_dataset("extra", (100_000, 10**6, 1000), "f8", fillvalue=0)
    job = ("resample", "over", "-i", tmp_path / "in.h5", "-o", tmp_path / "out.h5")
    assert "needs at least 728 TiB, but its disk has only" in refused(*job, expect=1)


def test_limits_of_slurm_and_ulimit_count_only_when_the_job_cannot_fit(data, vast, tmp_path):
    out = ("-o", tmp_path / "out.h5", "--force")
    job = ("train", "--learner", "isolation", "-i", data / "a.h5", *out)
    tight = {"SLURM_MEM_PER_CPU": "10", "SLURM_CPUS_ON_NODE": "2"}
    assert "asked of Slurm leaves each 10 MiB" in refused(*job, env=tight, ranks=2, expect=1)
    ballast(*job, "--no-size-check", env=tight)
    ballast("predict", "-m", data / "model.h5", "-i", data / "a.h5", *out, env=tight)

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    if not sanitized():
        message = refused("train", "-i", vast, *out, preexec_fn=limit, expect=1)
        assert "ulimit leaves each 1.0 GiB" in message
