"""The commands that are about files. Those that read HDF5 are left to the program."""

import json
import os
import shutil
import subprocess
from typing import Any

from ballast._errors import UncorrectableError
from ballast._model import Model
from ballast._result import Result

Path = str | os.PathLike[str]


def _run(command: str, paths: tuple[Path, ...], options: dict[str, Any]) -> dict[str, Any]:
    program = shutil.which("ballast")
    if not program:
        raise FileNotFoundError(
            f"{command} needs the program ballast on the PATH, which the Python package does not "
            "include; install it, or use ballast.read and python -m ballast convert"
        )
    words = [program, command, "--json", "--quiet"]
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if value is not None and value is not False:
            text = ",".join(map(str, value)) if isinstance(value, (list, tuple)) else value
            words.append(flag if value is True else f"{flag}={text}")
    done = subprocess.run([*words, "--", *paths], capture_output=True, check=False)
    if done.stdout:
        summary: dict[str, Any] = json.loads(done.stdout)
        return summary
    message = done.stderr.decode(errors="replace").strip().removeprefix("ballast: error: ")
    raise {2: ValueError, 3: UncorrectableError}.get(done.returncode, OSError)(message)


def inspect(input: Path, **options: Any) -> dict[str, Any]:
    """What is in HDF5 files, and the flags that would read them."""
    return _run("inspect", (), {"input": os.fspath(input), **options})


def import_(*files: Path, output: Path, **options: Any) -> dict[str, Any]:
    """Converts CSV or TSV files to HDF5."""
    return _run("import", files, {"output": os.fspath(output), **options})


def verify(*files: Path, **options: Any) -> dict[str, Any]:
    """Checks the program's outputs against their digests; see "verified" in what it gives."""
    return _run("verify", files, options)


def report(source: Result | Model | Path, output: Path, force: bool = False) -> None:
    """Writes one self-contained page of plots from a result, or from an output of the program."""
    result = source._result if isinstance(source, Model) else source
    if result is None:
        raise ValueError("a model that was loaded has no report; pass the path of its file")
    if isinstance(result, Result):
        page = result.report()
        with open(output, "w" if force else "x", encoding="utf-8") as file:
            file.write(page)
    else:
        _run("report", (result,), {"output": os.fspath(output), "force": force})
