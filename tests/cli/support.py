"""Running the program as a user would, and reading what it wrote."""

import json
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from launch import DATA, MPIEXEC, PROGRAM, environment, on_threads

RANK_COUNTS = (1, 2, 3, 4, 7)


def command_line(*args, ranks=1, threads=False):
    if threads:
        return on_threads([*map(str, args)], ranks)
    launcher = [MPIEXEC, "-n", str(ranks)] if ranks > 1 else []
    return [*launcher, PROGRAM, *map(str, args)]


def ballast(*args, ranks=1, threads=False, isa=None, expect=0, env=None, **run_options):
    """Run the program, check its exit code and return the finished process."""
    done = subprocess.run(
        command_line(*args, ranks=ranks, threads=threads),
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


def run(*command, cwd=None, **variables):
    """The output of any command, which must succeed, with ballast on the PATH."""
    path = f"{Path(PROGRAM).resolve().parent}:{os.environ['PATH']}"
    words, variables = [str(word) for word in command], environment(PATH=path, **variables)
    done = subprocess.run(words, cwd=cwd, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, f"{words}\n{done.stdout}{done.stderr}"
    return done.stdout


def sanitized():
    return b"libasan" in Path(PROGRAM).read_bytes()


def bits(zeros, ones):
    return np.repeat([0.0, 1.0], [zeros, ones])[:, None]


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
