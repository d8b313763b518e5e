"""From files, folders and globs to a list of files, by the program's rules."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

# For each format, the first bytes of its files and the endings of their names.
FORMATS = {
    "Parquet": ((b"PAR1",), (".parquet", ".parq", ".pq")),
    "Arrow": ((b"ARROW1", b"\xff\xff\xff\xff"), (".arrow", ".arrows", ".feather", ".ipc")),
    "NumPy": ((b"\x93NUMPY",), (".npy",)),
    "ROOT": ((b"root\0",), (".root",)),
    "HDF5": ((b"\x89HDF",), (".h5", ".hdf5", ".hdf", ".h5ad", ".nc", ".nc4")),
    "Zarr": ((), (".zarr",)),
}
PART_NAME, INDEX_NAME = "part-{:05d}", "index.h5"

_TEMPORARY = (".tmp", ".part", ".partial", ".bak", "~")
_ZARR_MARKS = ("zarr.json", ".zarray", ".zgroup")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class File:
    path: str
    format: str
    # What folders named KEY=VALUE say of all its rows.
    keys: tuple[tuple[str, str | None], ...] = ()
    tree: str | None = None


def naturally(text: str) -> tuple[bytes, bytes]:
    """A key that puts part2 before part10: each number is led by its count of digits."""
    raw = os.fsencode(text)
    return re.sub(rb"0*(\d+)", lambda run: b"%04d%b" % (len(run[1]), run[1]), raw), raw


def _any_format() -> str:
    *most, last = FORMATS
    return f"{', '.join(most)} or {last}"


def format_by_name(path: str) -> str | None:
    name = Path(path).name.lower()
    return next((kind for kind, (_, endings) in FORMATS.items() if name.endswith(endings)), None)


def _format_of(path: Path) -> str | None:
    """A file that is only named like a table counts too, so that it is refused and not lost."""
    if path.is_dir():
        return "Zarr" if any((path / mark).exists() for mark in _ZARR_MARKS) else None
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(8)
        for kind, (marks, _) in FORMATS.items():
            if head.startswith(marks):
                return kind
    return format_by_name(path.name) if path.is_file() or not path.exists() else None


def _tables_in(path: Path, named: bool) -> Iterator[tuple[Path, str]]:
    """Below a folder that the user named, only those of the form KEY=VALUE are searched."""
    hidden = path.name.startswith((".", "_")) and "=" not in path.name
    if (hidden or path.name.lower().endswith(_TEMPORARY)) and not (named and path.is_dir()):
        return
    if kind := _format_of(path):
        yield path, kind
    elif path.is_dir() and (named or "=" in path.name):
        if (path / "_delta_log").exists():
            raise ValueError(
                f"{path} is a Delta table, whose files also hold deleted rows; export it to Parquet"
            )
        for entry in path.iterdir():
            yield from _tables_in(entry, named=False)


def _keys_of(path: Path, fixed: int) -> tuple[tuple[str, str | None], ...]:
    pairs = (folder.split("=", 1) for folder in path.parts[fixed:-1] if "=" in folder)
    return tuple((unquote(k), None if v == _NO_VALUE else unquote(v)) for k, v in pairs)


def _files_of(spec: str) -> list[File]:
    tree = None
    if not os.path.exists(spec) and (named := re.fullmatch(r"(.*\.root):(.+)", spec)):
        spec, tree = named.groups()
    path = Path(spec)
    if os.path.exists(spec):
        if kind := _format_of(path):
            return [File(spec, kind, tree=tree)]
        if not path.is_dir():
            raise ValueError(
                f"{spec} is not a {_any_format()} file; CSV and TSV need `ballast import`"
            )
        found, fixed = list(_tables_in(path, named=True)), len(path.parts)
    elif not glob.has_magic(spec):
        raise ValueError(f"cannot open {spec}: No such file or directory")
    elif matches := glob.glob(spec):
        found = [each for match in matches for each in _tables_in(Path(match), named=True)]
        fixed = next(i for i, part in enumerate(path.parts) if glob.has_magic(part))
    else:
        raise ValueError(f"no file matches {spec}")
    kinds = sorted({kind for _, kind in found})
    if not kinds:
        raise ValueError(
            f"there is no {_any_format()} file in {spec}; subfolders are searched only if "
            "they are named KEY=VALUE, and CSV and TSV need `ballast import`"
        )
    if len(kinds) > 1:
        raise ValueError(f"{spec} has {' and '.join(kinds)} files; choose one kind with a glob")
    found.sort(key=lambda each: naturally(str(each[0])))
    return [File(str(path), kind, _keys_of(path, fixed), tree) for path, kind in found]


def list_files(specs: Sequence[str]) -> list[File]:
    try:
        files = [file for spec in specs for file in _files_of(spec)]
    except OSError as error:
        raise ValueError(f"cannot open {error.filename}: {error.strerror}") from None
    if not files:
        raise ValueError("no input was given; name a file, folder or glob")
    # The index of a folder of shards shows the rows of the parts once more.
    first_part = PART_NAME.format(0) + ".h5"
    paths = [Path(file.path) for file in files]
    indexes = {path.with_name(INDEX_NAME) for path in paths if path.name == first_part}
    return [file for file, path in zip(files, paths, strict=True) if path not in indexes]
