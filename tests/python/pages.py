"""Runs the Python of a page of the manual."""

import re
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


def run_page(page: str, **given: Any) -> dict[str, Any]:
    """Runs each ```python block in order, and returns the names that they leave.

    `page` is relative to the repository, and `given` has names that the page takes for granted.
    """
    path = ROOT / page
    text = path.read_text()
    blocks = list(re.finditer(r"^```python\n(.*?)^```$", text, re.MULTILINE | re.DOTALL))
    assert blocks, f"{page} has no Python"
    assert len(blocks) == text.count("```python"), f"{page} has a block that is indented or open"
    names = {"__name__": "__main__", **given}
    for block in blocks:
        # Blank lines in front make a traceback show the page's own line.
        source = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(source, str(path), "exec"), names)
    return names
