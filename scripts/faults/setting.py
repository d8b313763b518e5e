"""What a fault needs: a job to strike, a way to strike it, and a look at what it left."""

import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
from launch import PROGRAM, ROOT, environment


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
    subprocess.run(
        [PROGRAM, *words], cwd=folder, env=environment(), capture_output=True, check=True
    )
