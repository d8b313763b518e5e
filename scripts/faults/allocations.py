"""An allocation failing at each call site in turn."""

import re
import subprocess
from pathlib import Path

from launch import MPIEXEC, ON_THREADS, PROGRAM, environment, on_threads

from faults.setting import remove, run, snapshot, write_table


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
    for text, number, code, job in re.findall(
        r"(?s)(.*?)fault: run (\d+) exits (\d+): (.*?)\n", log
    ):
        struck, messages = "fault: at" in text, re.findall("ballast: error: (.*)", text)
        clean = code == "1" and len(messages) == 1 and "memory" in messages[0]
        if not (clean if struck else code == "0"):
            wrong.append(f"exit {code}: {job}\n{text}")
        left.append((snapshot(outputs / number), text))
        if code == "0":
            wrong += [f"partial: {job}\n{t}" for got, t in left if got not in (None, left[-1][0])]
        if code != "1":
            ended.append((job, struck))
            left = []
    return wrong, ended


def sweep_allocations(
    folder: Path,
    shim: Path,
    jobs: list[str],
    ranks: int,
    rank: int,
    every: int = 1,
    threads: bool = False,
) -> tuple[int, list[str]]:
    """Fail one rank's allocation below each call site in turn.

    Gives the number of failures, and the log of each that did not end as it should: with exit code
    1, one message about memory, and no partial output. addr2line turns its addresses into lines.
    """
    faults, wrong = 0, []
    variables = environment() | {
        "FAULT": "memory",
        "FAULT_RANK": str(rank),
        "FAULT_EVERY": str(every),
        "FAULT_SEEN": f"seen-{rank}",
        "FAULT_JOBS": "jobs.txt",
    }
    # The ranks append to one file, which keeps their lines in order.
    logged = ["sh", "-c", 'LD_PRELOAD="$0" exec "$1" 2>>log.txt >/dev/null', str(shim)]
    command = [*logged, ON_THREADS] if threads else [MPIEXEC, "-n", str(ranks), *logged, PROGRAM]
    jobs = [
        "\t".join(on_threads(job.split(), ranks)[1:] if threads else job.split()) for job in jobs
    ]
    while jobs:
        remove(folder / "out")
        (folder / "out").mkdir()
        (folder / "log.txt").write_text("")
        (folder / "jobs.txt").write_text("\n".join(jobs))
        subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=False)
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
