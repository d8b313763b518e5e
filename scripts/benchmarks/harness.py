"""What benchmarks share. A benchmark is a module here with `def run(bench: Bench) -> None`."""

import json
import os
import shutil
import subprocess
import time
import venv
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np
import workloads
from launch import MPIEXEC, PROGRAM, environment
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

CORES = 2
T = TypeVar("T")


@dataclass
class Run:
    seconds: float
    summary: dict[str, Any]
    output: Path


@dataclass
class Bench:
    folder: Path
    data: Path
    scale: float = 1.0
    repeats: int = 3
    only: str = ""
    released: str | None = None
    printed: int = 0
    missed: list[str] = field(default_factory=list)

    def wants(self, job: str) -> bool:
        """False if --only leaves this row out."""
        return self.only in job

    def rows(self, full: int) -> int:
        return max(1000, round(full * self.scale))

    def workload(self, name: str, rows: int, cols: int, seed: int = 0) -> tuple[Path, ...]:
        """(table,) or (source, target), with `rows` scaled."""
        folder = self.folder / f"{name}-{self.rows(rows)}x{cols}-{seed}"
        if not folder.exists():
            workloads.write(name, folder, self.rows(rows), cols, seed)
            os.sync()
        return tuple(sorted(folder.glob("*.h5")))

    def inputs(self, name: str, rows: int, cols: int) -> tuple[object, ...]:
        """A workload as flags: -i, and --target if it has one."""
        source, *target = self.workload(name, rows, cols)
        return ("-i", source, *(("--target", *target) if target else ()))

    def real(self, name: str) -> Path | None:
        if not (self.data / name).exists():
            print(f"skipped: {name} is absent; --data names the folder of real data sets")
            return None
        return self.data / name

    def ballast(
        self,
        *args: object,
        ranks: int = CORES,
        repeats: int = 0,
        writes: bool = True,
        program: str = PROGRAM,
        isa: str | None = None,
    ) -> Run:
        """The whole process, launch and files included: the median of a few runs.

        Adds -o (unless writes is false), --json and --stats. The next call replaces the output.
        """
        output = self.folder / "output.h5"
        command = [MPIEXEC, "-n", str(ranks), program, *map(str, args), "--json", "--stats"]
        command += ["-o", str(output)] if writes else []
        variables = environment(OPENBLAS_NUM_THREADS="1", **({"BALLAST_ISA": isa} if isa else {}))
        runs = []
        for _ in range(repeats or self.repeats):
            shutil.rmtree(output, ignore_errors=True)
            output.unlink(missing_ok=True)
            start = time.perf_counter()
            done = subprocess.run(command, env=variables, capture_output=True, text=True)
            seconds = time.perf_counter() - start
            if done.returncode:
                raise RuntimeError(f"{' '.join(command)}\n{done.stderr}")
            runs.append(Run(seconds, json.loads(done.stdout), output))
        return sorted(runs, key=lambda run: run.seconds)[(len(runs) - 1) // 2]

    def peer(self, call: Callable[[], T]) -> tuple[float, T]:
        """Time one call on arrays already in memory."""
        with threadpool_limits(CORES):
            start = time.perf_counter()
            value = call()
            return time.perf_counter() - start, value

    def peer_apart(
        self, package: str, script: Path, *args: object, pins: tuple[str, ...] = ()
    ) -> dict[str, Any]:
        """The JSON that a script prints last, for a peer whose pins rule out our environment."""
        home = Path(PROGRAM).parent / "peers" / package
        if not (home / "installed").exists():
            venv.create(home, with_pip=True)
            subprocess.run(
                [home / "bin" / "pip", "install", "-q", package, "h5py", *pins], check=True
            )
            (home / "installed").touch()
        command = [str(word) for word in (home / "bin" / "python", script, *args)]
        return dict(json.loads(subprocess.check_output(command, text=True).splitlines()[-1]))

    def speed(self, job: str, ours: float, peer: str, theirs: float, at_least: float) -> None:
        measured = f"**{theirs / ours:.1f}×** {peer} ({ours:.2f} s against {theirs:.2f} s)"
        self._print(job, measured, f"≥ {at_least:g}×", theirs / ours >= at_least)

    def figure(
        self, job: str, value: float, at_most: float | None = None, at_least: float | None = None
    ) -> None:
        limits = {"≥": at_least, "≤": at_most}
        target = ", ".join(f"{sign} {x:.4g}" for sign, x in limits.items() if x is not None)
        met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
        self._print(job, f"{value:.4g}", target, met)

    def _print(self, job: str, measured: str, target: str, met: bool) -> None:
        self.printed += 1
        if not met:
            self.missed.append(job)
        print(f"| {job} | {measured} | {target}{'' if met else ' MISSED'} |", flush=True)


def load(path: Path, name: str) -> NDArray[Any]:
    with h5py.File(path) as file:
        return np.asarray(file[name])


def weight_error(weights: NDArray[Any], true_ratio: NDArray[Any], clip: float = 20.0) -> float:
    """mean((w - t)^2) / var(t), with t clipped and normalised as ballast's weights are."""
    truth = np.minimum(true_ratio, clip)
    truth = truth / truth.mean()
    return float(np.mean((weights - truth) ** 2) / truth.var())
