"""Where the scripts and tests find ballast and real data, and how they start it on one machine."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = os.environ.get("BALLAST", str(ROOT / "build" / "ballast"))
ON_THREADS = str(Path(PROGRAM).parent / "tests" / "on-threads")
MPIEXEC = os.environ.get("MPIEXEC", "mpiexec")
DATA = Path(os.environ.get("BALLAST_DATA", ROOT.parent / "shared" / "data"))


def on_threads(words: list[str], ranks: int) -> list[str]:
    """The command that runs what the program's `words` would, with threads for ranks."""
    named = 2 if words[0] == "weigh" else 1
    operands = {"resample": "methods", "generate": "example", "report": "file"}
    spelt = {"i": "input", "o": "output", "m": "model"}
    name, options = operands.get(words[0], "files"), list[str]()
    for word in words[named:]:
        if word.startswith("-"):
            name = spelt.get(word.lstrip("-"), word.lstrip("-"))
            options.append(f"{name}=")
        elif options[-1:] == [f"{name}="]:
            options[-1] += word
        else:
            options.append(f"{name}={word}")
    return [ON_THREADS, str(ranks), " ".join(words[:named]), *options]


def environment(**more: str) -> dict[str, str]:
    lines = (ROOT / "scripts" / "one-machine.env").read_text().splitlines()
    one_machine = dict(line.split("=", 1) for line in lines if not line.startswith("#"))
    return {**os.environ, **one_machine, **more}


def peak_resident_bytes(command: list[str]) -> tuple[int, str]:
    """What the kernel counted for the largest process of a command, and the command's output."""
    # A child's count starts from its parent's size, so the parent is a fresh, small interpreter.
    watcher = (
        "import os, sys; _, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], "
        "os.environ), 0); print(usage.ru_maxrss); sys.exit(status != 0)"
    )
    words = [sys.executable, "-S", "-c", watcher, *command]
    printed = subprocess.check_output(words, env=environment(OPENBLAS_NUM_THREADS="1"), text=True)
    output, _, kibibytes = printed.rstrip().rpartition("\n")
    return 1024 * int(kibibytes), output
