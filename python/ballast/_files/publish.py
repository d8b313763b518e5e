"""An output appears whole or not at all, and replaces only what it may."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ballast._files.team import Team

_OWN_FILE = re.compile(r"part-\d{5,}\.(h5|parquet)|index\.h5")


def _check(output: Path, inputs: Sequence[str], force: bool) -> None:
    folder = output.parent
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise ValueError(f"cannot write {output}: {folder} is not a folder that you can write in")
    for path in map(Path, inputs):
        if path.is_dir() and output.resolve().is_relative_to(path.resolve()):
            raise ValueError(f"{output} is part of the input {path}; write elsewhere")
        if output.exists() and any(
            map(output.samefile, (path, path.parent, *path.resolve().parents))
        ):
            raise ValueError(f"{output} is or holds the input {path}; write elsewhere")
    if not os.path.lexists(output):
        return
    if not force:
        raise ValueError(f"{output} exists; add --force to replace it")
    if output.is_dir():
        for entry in sorted(output.iterdir()):
            if not (_OWN_FILE.fullmatch(entry.name) and entry.is_file()):
                raise ValueError(f"{output} holds {entry.name}, which is no shard; write elsewhere")
    elif output.exists() and not output.is_file():
        raise ValueError(f"{output} is not a plain file; write elsewhere")


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError:
        if not path.is_dir():  # Some file systems cannot flush a folder.
            raise
    finally:
        os.close(descriptor)


def _move(made: Path, output: Path, inputs: Sequence[str], force: bool) -> None:
    for path in (*made.glob("*"), made):
        _flush(path)
    # Unlike a rename, a link fails if another job was first. Folders and some disks have none.
    with suppress(OSError):
        os.link(made, output)
        return
    _check(output, inputs, force)
    old = made.with_name("old")
    try:
        if os.path.lexists(output) and (made.is_dir() or output.is_dir()):
            output.rename(old)
        made.replace(output)
    finally:
        if os.path.lexists(old) and not os.path.lexists(output):
            old.rename(output)


@contextmanager
def publishing(output: Path, inputs: Sequence[str], force: bool, team: Team) -> Iterator[Path]:
    """Gives the path at which to make the file or folder that then becomes the output."""

    def prepare() -> Path:
        _check(output, inputs, force)
        return Path(tempfile.mkdtemp(prefix=f".{output.name[:50]}.convert-", dir=output.parent))

    hidden = team.first(prepare)
    try:
        yield hidden / "new"
        team.first(lambda: _move(hidden / "new", output, inputs, force))
        team.first(lambda: _flush(output.parent))
    finally:
        if team.rank == 0:
            shutil.rmtree(hidden, ignore_errors=True)
