"""Running other processes beside the package."""

import json
import os
import subprocess
from pathlib import Path

from launch import PROGRAM, ROOT, environment


def variables():
    paths = f"{Path(PROGRAM).resolve().parent / 'python'}:{ROOT / 'scripts'}"
    return environment(
        PATH=f"{Path(PROGRAM).resolve().parent}:{os.environ['PATH']}", PYTHONPATH=paths
    )


def run(*command, cwd=None):
    """The output of a command, which must succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, cwd=cwd, env=variables(), capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, f"{words}\n{done.stdout}{done.stderr}"
    return done.stdout


def program(*arguments, cwd=None):
    """The summary of one of the program's commands."""
    return json.loads(run(PROGRAM, *arguments, "--json", cwd=cwd))
