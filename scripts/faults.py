"""Faults for the tests and the benchmarks: kills at random moments, and failing allocations."""

import ctypes
import os
import random
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = os.environ.get("BALLAST", str(ROOT / "build" / "ballast"))
MPIEXEC = os.environ.get("MPIEXEC", "mpiexec")
SETTINGS = (ROOT / "scripts" / "one-machine.env").read_text().splitlines()
ENVIRONMENT = os.environ | dict(line.split("=", 1) for line in SETTINGS if line[0] != "#")
PR_SET_CHILD_SUBREAPER = 36


def build_shim(folder: Path) -> Path:
    """The library for LD_PRELOAD, which tests/support/faults.c describes."""
    shim, source = folder / "faults.so", ROOT / "tests" / "support" / "faults.c"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", shim], check=True)
    return shim


def write_table(path: Path, rows: int, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 0.2).astype(np.int64)
    with h5py.File(path, "w") as file:
        file["X"] = rng.normal(size=(rows, 4)) + y[:, None] + 0.3 * seed
        file["y"], file["id"] = y, np.arange(rows)


def snapshot(path: Path) -> object:
    if path.is_dir():
        return {entry.name: snapshot(entry) for entry in path.iterdir()}
    return path.read_bytes() if path.exists() else None


def remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    path.unlink(missing_ok=True)


def run(folder: Path, words: list[str]) -> None:
    subprocess.run([PROGRAM, *words], cwd=folder, env=ENVIRONMENT, capture_output=True, check=True)


class Victim:
    """A job that is about to be killed, on one rank of several or alone."""

    def __init__(self, folder: Path, words: list[str], ranks: int) -> None:
        self.folder, self.earlier = folder, set(folder.glob(".out.ballast-*"))
        announce = ["sh", "-c", 'echo $$; exec "$@" >/dev/null 2>&1', "sh", PROGRAM, *words]
        self.process = subprocess.Popen(
            [MPIEXEC, "-n", str(ranks), *announce] if ranks > 1 else announce,
            cwd=folder,
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert self.process.stdout
        self.ranks = [int(self.process.stdout.readline()) for _ in range(ranks)]

    def is_writing(self) -> bool:
        return bool(set(self.folder.glob(".out.ballast-*")) - self.earlier)

    def wait_until(self, writing: bool) -> float:
        start = time.perf_counter()
        while self.is_writing() != writing and self.process.poll() is None:
            time.sleep(0.0002)
        return time.perf_counter() - start

    def kill(self, rank: int) -> bool:
        """False if the job was over already."""
        try:
            if self.process.poll() is None:
                os.kill(self.ranks[rank], signal.SIGKILL)
        except ProcessLookupError:
            pass
        self.process.communicate(timeout=60)
        for orphan in self.ranks:
            with suppress(ChildProcessError):
                os.waitpid(orphan, 0)
        return self.process.returncode != 0


def kill_repeatedly(folder: Path, flags: list[str], ranks: int, kills: int) -> Counter[str]:
    """Counts of what the kills left under the output's name: new, earlier, none or partial.

    Four in five are aimed at the write, and every other one at a job that replaces an output.
    """
    # Ranks that outlive their launcher come to us, for a zombie would pass for a running job.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    folder.mkdir()
    write_table(folder / "in.h5", 40_000)
    output, job = folder / "out", ["resample", "over", "-i", "in.h5", *flags]
    run(folder, [*job, "--seed", "1", "-o", "earlier"])
    undisturbed = Victim(folder, [*job, "-o", "out"], ranks)
    before, writing = undisturbed.wait_until(writing=True), undisturbed.wait_until(writing=False)
    undisturbed.process.communicate()
    source, new = snapshot(folder / "in.h5"), snapshot(output)
    rng, tally, landed = random.Random(f"{flags} {ranks}"), Counter[str](), 0
    while landed < kills:
        remove(output)
        if force := landed % 2:
            subprocess.run(["cp", "-r", folder / "earlier", output], check=True)
        earlier = snapshot(output)
        victim = Victim(folder, [*job, "-o", "out", *["--force"] * force], ranks)
        if aimed := rng.random() < 0.8:
            victim.wait_until(writing=True)
        time.sleep(rng.uniform(0, 1.1 * writing + (0 if aimed else before)))
        if victim.kill(rng.randrange(ranks)):
            landed += 1
            left, unchanged = snapshot(output), "earlier" if force else "none"
            tally["new" if left == new else unchanged if left == earlier else "partial"] += 1
            tally["in mid-write"] += victim.is_writing()
    run(folder, [*job, "-o", "out", "--force"])
    tally["harmed"] = (snapshot(folder / "in.h5"), snapshot(output)) != (source, new)
    tally["workspaces left"] = len(list(folder.glob(".out.ballast-*")))
    return tally


def prepare_jobs(folder: Path) -> None:
    """What the jobs of a sweep may read."""
    (folder / "in").mkdir()
    write_table(folder / "in" / "a.h5", 300)
    write_table(folder / "in" / "b.h5", 300)
    write_table(folder / "live.h5", 520, seed=1)
    rows = (f"{i / 8},{'ab'[i % 2]},{i % 3}\n" for i in range(600))
    (folder / "in.csv").write_text("x,kind,y\n" + "".join(rows))
    run(folder, ["weigh", "class", "-i", "in", "-o", "weights.h5"])
    run(folder, ["train", "--learner", "logistic", "-i", "in", "-o", "model.h5"])
    run(folder, ["resample", "under", "-i", "in", "--shards", "2", "-o", "parts"])


def judge_runs(log: str, outputs: Path) -> tuple[list[str], list[tuple[str, bool]]]:
    """The logs of runs that went wrong; and the jobs that ended, each with whether too early."""
    wrong, ended, left = [], [], []
    for text, run, code, job in re.findall(r"(?s)(.*?)fault: run (\d+) exits (\d+): (.*?)\n", log):
        struck, messages = "fault: at" in text, re.findall("ballast: error: (.*)", text)
        clean = code == "1" and len(messages) == 1 and "memory" in messages[0]
        if not (clean if struck else code == "0"):
            wrong.append(f"exit {code}: {job}\n{text}")
        left.append((snapshot(outputs / run), text))
        if code == "0":
            wrong += [f"partial: {job}\n{t}" for got, t in left if got not in (None, left[-1][0])]
        if code != "1":
            ended.append((job, struck))
            left = []
    return wrong, ended


def sweep_allocations(
    folder: Path, shim: Path, jobs: list[str], ranks: int, rank: int, every: int = 1
) -> tuple[int, list[str]]:
    """Fail one rank's allocation below each call site in turn.

    Gives the number of failures, and the log of each that did not end as it should: with exit code
    1, one message about memory, and no partial output. addr2line turns its addresses into lines.
    """
    faults, wrong = 0, []
    environment = ENVIRONMENT | {
        "FAULT": "memory",
        "FAULT_RANK": str(rank),
        "FAULT_EVERY": str(every),
        "FAULT_SEEN": f"seen-{rank}",
        "FAULT_JOBS": "jobs.txt",
    }
    # The ranks append to one file, which keeps their lines in order.
    logged = ["sh", "-c", 'LD_PRELOAD="$0" exec "$1" 2>>log.txt >/dev/null', str(shim), PROGRAM]
    while jobs:
        remove(folder / "out")
        (folder / "out").mkdir()
        (folder / "log.txt").write_text("")
        (folder / "jobs.txt").write_text("\n".join(jobs))
        command = [MPIEXEC, "-n", str(ranks), *logged]
        subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
        log = (folder / "log.txt").read_text(errors="replace")
        faults += log.count("fault: at")
        logs, ended = judge_runs(log, folder / "out")
        wrong += logs
        jobs, unfinished = jobs[len(ended) :], log.rpartition("fault: run")[2]
        if jobs:
            wrong.append(f"crashed or hung: {jobs[0]}\n{unfinished}")
            jobs = jobs if "fault: at" in unfinished else jobs[1:]
        else:
            wrong += [f"left behind: {path}" for path in folder.rglob(".*")]
        jobs += [job for job, too_early in ended if too_early]
    return faults, wrong
