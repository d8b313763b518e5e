#!/usr/bin/env python3
"""Write the command reference, the man page and the Python package's stub, or --check them."""

import argparse
import re
import subprocess
import sys
import textwrap
from pathlib import Path

from launch import PROGRAM, ROOT

STUB_START = """# Made by scripts/make-manual.py, for editors and type checkers.
from typing import Any

from ballast._errors import BallastWarning as BallastWarning
from ballast._errors import UncorrectableError as UncorrectableError
"""


def help_text(command: str = "") -> str:
    return subprocess.check_output([PROGRAM, *command.split(), "--help"], text=True)


def markdown(overview: str, helps: dict[str, str]) -> str:
    parts = [
        "# Commands\n\nThis is the program's `--help`, as collected by `scripts/make-manual.py`.\n",
        f"```text\n{overview}```\n",
    ]
    parts += [f"## {command}\n\n```text\n{text}```\n" for command, text in helps.items()]
    return "\n".join(parts)


def verbatim(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return ".nf\n" + re.sub(r"^\.", r"\\&.", escaped, flags=re.M) + ".fi\n"


def man_page(overview: str, helps: dict[str, str]) -> str:
    parts = [
        '.\\" Made by scripts/make-manual.py.\n.TH BALLAST 1\n.SH NAME\n',
        "ballast \\- correct distribution shift and class imbalance in HDF5 data\n",
        f".SH DESCRIPTION\n{verbatim(overview)}.SH COMMANDS\n",
        *(f".SS {command}\n{verbatim(text)}" for command, text in helps.items()),
        ".SH ENVIRONMENT\n.TP\n.B BALLAST_ISA\n",
        "Force a kernel set: amx, avx512vnni, avx512, avxvnni, avx2, neondot, neon or portable.\n",
        "The results do not change.\n",
    ]
    return "".join(parts)


def python_stub() -> str:
    sys.path.insert(0, str(Path(PROGRAM).parent / "python"))
    import ballast
    from ballast._catalogue import jobs
    from ballast._signatures import docstring_of, signature_of

    homes = sorted((home, name) for name, home in vars(ballast)["_HOMES"].items())
    parts = [STUB_START, *(f"from ballast.{home} import {n} as {n}\n" for home, n in homes)]
    parts.append("\n__version__: str\n\n# fmt: off\n")
    for name, job in jobs().items():
        listed, gives = str(signature_of(job)).replace("'", "")[1:].split(") -> ")
        # Lines break only between parameters.
        glued = " ".join(f"{each.replace(' ', '~')}," for each in listed.split(", "))
        lines = textwrap.indent(textwrap.fill(glued, 96).replace("~", " "), "    ")
        summary = docstring_of(job).splitlines()[0]
        parts.append(f'def {name}(\n{lines}\n) -> {gives}:\n    """{summary}"""\n')
    return "".join(parts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if they are out of date")
    check = parser.parse_args().check
    overview = help_text()
    listing = overview.split("Commands:\n")[1].split("\n\n")[0]
    helps = {name: help_text(name) for name in re.findall(r"^  (\S+(?: \S+)?)  ", listing, re.M)}
    pages = {
        "docs/reference/commands.md": markdown(overview, helps),
        "packaging/ballast.1": man_page(overview, helps),
        "python/ballast/__init__.pyi": python_stub(),
    }
    for name, text in pages.items():
        if not check:
            (ROOT / name).write_text(text)
        elif (ROOT / name).read_text() != text:
            print(f"{name} is out of date; run scripts/make-manual.py", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
