"""Kills at random moments."""

import ctypes
import os
import random
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from launch import MPIEXEC, PROGRAM, environment, on_threads

from faults.setting import remove, run, snapshot, write_table

PR_SET_CHILD_SUBREAPER = 36


class Victim:
    """A job that is about to be killed, on one rank of several, alone, or with all its threads."""

    def __init__(self, folder: Path, words: list[str], ranks: int, threads: bool) -> None:
        self.folder, self.earlier = folder, set(folder.glob(".out.ballast-*"))
        command, ranks = (on_threads(words, ranks), 1) if threads else ([PROGRAM, *words], ranks)
        announce = ["sh", "-c", 'echo $$; exec "$@" >/dev/null 2>&1', "sh", *command]
        self.process = subprocess.Popen(
            [MPIEXEC, "-n", str(ranks), *announce] if ranks > 1 else announce,
            cwd=folder,
            env=environment(),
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


def kill_repeatedly(
    folder: Path, flags: list[str], ranks: int, kills: int, threads: bool = False
) -> Counter[str]:
    """Counts of what the kills left under the output's name: new, earlier, none or partial.

    Four in five are aimed at the write, and every other one at a job that replaces an output.
    """
    # Ranks that outlive their launcher come to us, for a zombie would pass for a running job.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    folder.mkdir()
    write_table(folder / "in.h5", 40_000)
    output, job = folder / "out", ["resample", "over", "-i", "in.h5", *flags]
    run(folder, [*job, "--seed", "1", "-o", "earlier"])
    undisturbed = Victim(folder, [*job, "-o", "out"], ranks, threads)
    before, writing = undisturbed.wait_until(writing=True), undisturbed.wait_until(writing=False)
    undisturbed.process.communicate()
    source, new = snapshot(folder / "in.h5"), snapshot(output)
    rng, tally, landed = random.Random(f"{flags} {ranks}"), Counter[str](), 0
    while landed < kills:
        remove(output)
        if force := landed % 2:
            subprocess.run(["cp", "-r", folder / "earlier", output], check=True)
        earlier = snapshot(output)
        victim = Victim(folder, [*job, "-o", "out", *["--force"] * force], ranks, threads)
        if aimed := rng.random() < 0.8:
            victim.wait_until(writing=True)
        time.sleep(rng.uniform(0, 1.1 * writing + (0 if aimed else before)))
        if victim.kill(rng.randrange(len(victim.ranks))):
            landed += 1
            left, unchanged = snapshot(output), "earlier" if force else "none"
            tally["new" if left == new else unchanged if left == earlier else "partial"] += 1
            tally["in mid-write"] += victim.is_writing()
    run(folder, [*job, "-o", "out", "--force"])
    tally["harmed"] = (snapshot(folder / "in.h5"), snapshot(output)) != (source, new)
    tally["workspaces left"] = len(list(folder.glob(".out.ballast-*")))
    return tally
