"""Progress on standard error, for terminals and notebooks."""

import sys
import time

_QUIET_SECONDS = 1.0
_CELLS = 30


class Meter:
    def __init__(self, wanted: bool | None) -> None:
        if wanted is None:
            wanted = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._wanted = wanted
        self._started = time.monotonic()
        self._width = 0

    def show(self, phase: str, fraction: float) -> None:
        seconds = time.monotonic() - self._started
        if self._wanted and seconds >= _QUIET_SECONDS:
            bar = "#" * round(fraction * _CELLS)
            self._write(f"[{bar:.<{_CELLS}}] {fraction:4.0%} {phase}, {seconds:.0f} s")

    def clear(self) -> None:
        if self._width:
            self._write("")
            print(end="\r", file=sys.stderr, flush=True)

    def _write(self, line: str) -> None:
        print(f"\r{line:<{self._width}}", end="", file=sys.stderr, flush=True)
        self._width = max(self._width, len(line))
