"""Running the program as a user would, and reading what it wrote."""

import json
import os
import subprocess
from pathlib import Path

import h5py
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("BALLAST", str(ROOT / "build" / "ballast"))
DATA = Path(os.environ.get("BALLAST_DATA", ROOT.parent / "shared" / "data"))
RANK_COUNTS = (1, 2, 3, 4, 7)


def environment(**more):
    lines = (ROOT / "scripts" / "one-machine.env").read_text().splitlines()
    one_machine = dict(line.split("=", 1) for line in lines if not line.startswith("#"))
    return {**os.environ, **one_machine, **more}


def command_line(*args, ranks=1):
    launcher = [os.environ.get("MPIEXEC", "mpiexec"), "-n", str(ranks)] if ranks > 1 else []
    return [*launcher, PROGRAM, *map(str, args)]


def ballast(*args, ranks=1, isa=None, expect=0, env=None, **run_options):
    """Run the program, check its exit code and return the finished process."""
    done = subprocess.run(
        command_line(*args, ranks=ranks),
        env=environment(**({"BALLAST_ISA": isa} if isa else {}), **(env or {})),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=240,
        check=False,
        **run_options,
    )
    assert expect in (None, done.returncode), f"exit {done.returncode}\n{done.stderr}"
    return done


def summary(*args, **options):
    return json.loads(ballast(*args, "--json", **options).stdout)


def refused(*args, expect=2, **options):
    """The one message of a run that fails cleanly and leaves its output as it was."""
    words = [str(arg) for arg in args]
    output = None
    if "-o" in words[:-1]:
        output = Path(options.get("cwd", ".")) / words[words.index("-o") + 1]
    existed = output is not None and output.exists()
    done = ballast(*args, expect=expect, **options)
    messages = [line for line in done.stderr.splitlines() if line.startswith("ballast: error: ")]
    assert len(messages) == 1, done.stderr
    assert "HDF5-DIAG" not in done.stderr
    assert output is None or output.exists() == existed
    return messages[0].removeprefix("ballast: error: ")


def save(path, **datasets):
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file[name] = values
    return path


def load(path, name):
    with h5py.File(path) as file:
        return file[name][()]


def real_data(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is absent; set BALLAST_DATA to the folder of real data sets")
    return DATA / name


def kernel_sets():
    names = ("avx512", "avx2", "neon", "portable")
    return [isa for isa in names if ballast("--version", isa=isa, expect=None).returncode == 0]


def contents(path):
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [file.read_bytes() for file in files]


def assert_same_on_all_ranks(folder, *args, rank_counts=RANK_COUNTS, isas=()):
    """Run with -o added, on each rank count and kernel set; compare bytes; return one output."""
    runs = [(ranks, None) for ranks in rank_counts] + [(1, isa) for isa in isas]
    outputs = [folder / f"same-{ranks}-{isa}.h5" for ranks, isa in runs]
    for (ranks, isa), output in zip(runs, outputs, strict=True):
        ballast(*args, "-o", output, "--force", ranks=ranks, isa=isa)
        same = contents(output) == contents(outputs[0])
        assert same, f"{ranks} ranks on {isa or 'the default'} kernels give other bytes"
    return outputs[0]
