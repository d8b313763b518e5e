"""Where the scripts and tests find ballast and real data, and how they start it on one machine."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = os.environ.get("BALLAST", str(ROOT / "build" / "ballast"))
MPIEXEC = os.environ.get("MPIEXEC", "mpiexec")
DATA = Path(os.environ.get("BALLAST_DATA", ROOT.parent / "shared" / "data"))


def environment(**more: str) -> dict[str, str]:
    lines = (ROOT / "scripts" / "one-machine.env").read_text().splitlines()
    one_machine = dict(line.split("=", 1) for line in lines if not line.startswith("#"))
    return {**os.environ, **one_machine, **more}
