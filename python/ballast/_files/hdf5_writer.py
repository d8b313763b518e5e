"""Writing HDF5 from many ranks with a serial library: it lays a file out, and they fill it in."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np

from ballast._files.layout import Layout, Stored
from ballast._files.listing import INDEX_NAME
from ballast._files.readers import overlap, steps
from ballast._files.team import Team, divide

# NFS writes whole pages, so ranks that shared one could undo each other's rows.
_PAGE = 1 << 16
_CHUNK_BYTES = 1 << 19

Held = list[tuple[int, bytes]]


@contextmanager
def _create(path: Path) -> Iterator[Any]:
    try:
        # These versions have attributes of any size, and the program's oldest HDF5 reads them.
        with h5py.File(path, "w", libver=("v108", "v110"), locking=False) as file:
            yield file
    except (OSError, RuntimeError) as error:
        if number := re.search(r"errno = (\d+)", str(error)):
            raise OSError(int(number[1]), os.strerror(int(number[1]))) from None
        raise OSError(" ".join(str(error).split())) from None


def _row_bytes(stored: Stored) -> int:
    return prod(stored.shape) * int(np.dtype(stored.dtype).itemsize)


def _add(file: Any, path: str, stored: Stored, rows: int, **options: Any) -> Any:
    dataset = file.create_dataset(
        path, (rows, *stored.shape), stored.dtype, track_times=False, **options
    )
    dataset.attrs.update(stored.attrs)
    return dataset


def _lay_out(path: Path, layout: Layout, rows: int) -> dict[str, int]:
    """Where each dataset's values start in the new file."""
    early = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    early.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    with _create(path) as file:
        return {
            name: _add(file, name, stored, rows, dcpl=early.copy()).id.get_offset() or 0
            for name, stored in layout.datasets.items()
        }


def _write_inside(file: BinaryIO, data: memoryview, at: int, own: range) -> Held:
    """Writes what falls on pages that lie wholly within `own`, and gives back the rest."""
    low = min(max(own.start + -own.start % _PAGE - at, 0), len(data))
    high = min(max(own.stop - own.stop % _PAGE - at, low), len(data))
    file.seek(at + low)
    file.write(data[low:high])
    edges = ((at, data[:low]), (at + high, data[high:]))
    return [(offset, bytes(edge)) for offset, edge in edges if edge]


def _fill(
    path: Path, layout: Layout, starts: dict[str, int], rows: range, batches: Iterator[Any]
) -> Held:
    held, row = [], rows.start
    with path.open("r+b") as file:
        for batch in batches:
            for step in steps(range(len(batch)), prod(layout.datasets["X"].shape)):
                for name, block in layout.encode(batch[step]).items():
                    start, size = starts[name], _row_bytes(layout.datasets[name])
                    own = range(start + rows.start * size, start + rows.stop * size)
                    held += _write_inside(
                        file, block.reshape(-1).view(np.uint8).data, start + row * size, own
                    )
                row += step.stop - step.start
        file.flush()
        os.fsync(file.fileno())
    return held


def _write_held(path: Path, held: Held) -> None:
    with path.open("r+b") as file:
        for offset, data in held:
            file.seek(offset)
            file.write(data)


def _compress(path: Path, layout: Layout) -> None:
    plain = path.rename(path.with_name(f".{path.name}"))
    with h5py.File(plain, "r", locking=False) as source, _create(path) as file:
        for name, stored in layout.datasets.items():
            rows = len(source[name])
            step = max(1, min(rows, _CHUNK_BYTES // _row_bytes(stored)))
            filters = {"chunks": (step, *stored.shape), "shuffle": True, "compression": "gzip"}
            dataset = _add(file, name, stored, rows, **(filters if rows else {}))
            for start in range(0, rows, step):
                dataset[start : start + step] = source[name][start : start + step]
    plain.unlink()


def write_index(parts: Sequence[Path], layout: Layout, rows: int) -> None:
    with _create(parts[0].with_name(INDEX_NAME)) as file:
        for name, stored in layout.datasets.items():
            joined = h5py.VirtualLayout((rows, *stored.shape), stored.dtype)
            joined.dcpl.set_obj_track_times(False)
            for number, part in enumerate(parts):
                if stretch := divide(rows, len(parts), number):
                    shape = (len(stretch), *stored.shape)
                    joined[stretch.start : stretch.stop] = h5py.VirtualSource(
                        part.name, name, shape
                    )
            file.create_virtual_dataset(name, joined).attrs.update(stored.attrs)


def write_hdf5(
    parts: Sequence[Path],
    layout: Layout,
    rows: int,
    batches: Callable[[range], Iterator[Any]],
    compress: bool,
    team: Team,
) -> None:
    """The rows are divided evenly over the parts, and over the ranks that read them."""
    stretches = [divide(rows, len(parts), number) for number in range(len(parts))]
    owned = team.share(len(parts))
    starts = team.merged(
        lambda: [_lay_out(parts[p], layout, len(stretches[p])) for p in owned], list.__add__
    )

    def fill() -> dict[Path, Held]:
        shared = {}
        for part, start, stretch in zip(parts, starts, stretches, strict=True):
            if own := overlap(team.share(rows), stretch.start, len(stretch)):
                held = _fill(part, layout, start, own, batches(stretch[own.start : own.stop]))
                if len(own) == len(stretch):
                    _write_held(part, held)
                else:
                    shared[part] = held
        return shared

    left = team.gathered(fill)
    team.for_all(lambda each: _write_held(*each), [e for shared in left for e in shared.items()])
    if compress:
        team.for_all(lambda number: _compress(parts[number], layout), owned)
