"""Running one function on every rank: on threads of this process, or on MPI."""

import ctypes
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_int64, c_void_p
from numbers import Integral
from typing import Any, TypeVar

from ballast import _library as c
from ballast._errors import UncorrectableError
from ballast._library import library
from ballast._progress import Meter

T = TypeVar("T")

MOST_THREADS = 4096
_POLL_SECONDS = 0.1
_MPI_VERSION_BYTES = 1 << 16  # MPICH asks for 8,192
_ERRORS = {
    c.BAD_INPUT: ValueError,
    c.UNCORRECTABLE: UncorrectableError,
    c.NO_MEMORY: MemoryError,
    c.IO_FAILED: OSError,
}

# Options of the program that name columns, as the arguments that hold those columns.
_ARGUMENTS = {
    "input": "X",
    "features": "X",
    "label": "y",
    "target": "X_target",
    "target-features": "X_target",
    "target-label": "y_target",
    "class": "class_",
}


def _spell(_user: int, name: bytes, value: bytes | None, text: int, room: int) -> None:
    word = _ARGUMENTS.get(name.decode(), name.decode().replace("-", "_"))
    shown = (value or b"").decode(errors="replace")
    # A value in capitals stands for one that the user chooses.
    if shown and not shown.isupper():
        word += f"={shown if shown.replace('.', '', 1).isdigit() else repr(shown)}"
    spelt = f"`{word}`".encode()[: room - 1] + b"\0"
    ctypes.memmove(text, spelt, len(spelt))


_SPELL = c.SpellFunction(_spell)


def reworded(message: str) -> str:
    """There is no `exclude` here, since the caller leaves columns out of X."""
    return re.sub(r" with `exclude(=[^`]*)?`", "", message).replace("`exclude`", "leave out")


class Rank:
    """One rank's side of a job. What it registers in `cleanup` ends before its context does."""

    def __init__(self, context: int, number: int, comm: Any = None) -> None:
        self.context, self.number, self.comm = context, number, comm
        self.cleanup = ExitStack()

    def call(self, name: str, *arguments: Any) -> None:
        """A collective function of the library; it raises on all ranks or on none."""
        status = getattr(library, f"ballast_{name}")(self.context, *arguments)
        if status != c.OK:
            raise _error(status, self.context)

    def share(self, rows: int) -> slice:
        """Threads divide the caller's arrays, while each MPI rank has its own."""
        if self.comm is not None:
            return slice(0, rows)
        first = c_int64()
        count = library.ballast_share(self.context, rows, byref(first))
        return slice(first.value, first.value + count)


def _error(status: int, context: int | None) -> Exception:
    message = library.ballast_context_message(context).decode(errors="replace")
    return _ERRORS.get(status, RuntimeError)(reworded(message))


@contextmanager
def _working(rank: Rank, watch: c.CWatch) -> Iterator[None]:
    saved = library.ballast_python_swap_locale(None)
    try:
        library.ballast_python_attach(rank.context, byref(watch))
        library.ballast_context_set_spelling(rank.context, _SPELL, None)
        with rank.cleanup:
            yield
    finally:
        library.ballast_context_destroy(rank.context)
        library.ballast_python_swap_locale(saved)


def count_threads(n_jobs: int | None, worthwhile: int) -> int:
    """As in joblib, -1 is all cores; so is None, unless fewer are worthwhile."""
    cores = len(os.sched_getaffinity(0))
    if n_jobs is None:
        return max(1, min(cores, worthwhile))
    if not isinstance(n_jobs, Integral) or n_jobs == 0 or n_jobs > MOST_THREADS:
        raise ValueError(f"`n_jobs` cannot be {n_jobs!r}; give 1 to {MOST_THREADS}, or -1 for all")
    return int(n_jobs) if n_jobs > 0 else max(1, min(cores + 1 + int(n_jobs), worthwhile))


def _open_threads(count: int) -> list[Rank]:
    contexts = (c_void_p * count)()
    status = library.ballast_context_create_threads(count, contexts)
    if status != c.OK:
        error = _error(status, contexts[0])
        for context in contexts:
            library.ballast_context_destroy(context)
        raise error
    return [Rank(context, number) for number, context in enumerate(contexts)]


def alone(work: Callable[[Rank], T]) -> T:
    """For quick calls, on the calling thread."""
    (rank,) = _open_threads(1)
    watch = c.CWatch()
    with _working(rank, watch):
        return work(rank)


def on_threads(work: Callable[[Rank], T], count: int, progress: bool | None) -> list[T]:
    """The calling thread only waits, and so is free to show progress and to notice Ctrl-C."""
    watch, meter = c.CWatch(), Meter(progress)
    answers: list[Any] = [None] * count
    errors: list[BaseException] = []
    ended = threading.Semaphore(0)
    # Whoever takes a rank from here ends its context, which frees any rank that waits for it.
    waiting = _open_threads(count)

    def take_part() -> None:
        try:
            rank = waiting.pop()
        except IndexError:
            return
        try:
            with _working(rank, watch):
                try:
                    answers[rank.number] = work(rank)
                except BaseException as error:
                    errors.append(error)
        finally:
            ended.release()

    threads = [threading.Thread(target=take_part, name="ballast") for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        for _ in threads:
            while not ended.acquire(timeout=_POLL_SECONDS):
                meter.show((watch.phase or b"").decode(), watch.fraction)
    finally:
        watch.stop = 1
        _abandon(waiting)
        for thread in threads:
            if thread.ident is not None:
                thread.join()
        meter.clear()
    if errors:
        # The first is the cause. Its traceback leads back to the list, which would keep the rows.
        first, errors[:] = errors[0], []
        try:
            raise first
        finally:
            del first
    return answers


def _abandon(waiting: list[Rank]) -> None:
    try:
        while True:
            library.ballast_context_destroy(waiting.pop().context)
    except IndexError:
        pass


def on_mpi(work: Callable[[Rank], T], comm: Any) -> list[T]:
    """On the calling thread, since MPI may allow no other."""
    context = c_void_p()
    status = library.ballast_context_create_fortran(comm.py2f(), byref(context))
    if status != c.OK or not context.value:
        error = _error(status, context.value)
        library.ballast_context_destroy(context)
        raise error
    rank, watch = Rank(context.value, comm.Get_rank(), comm), c.CWatch()
    with _working(rank, watch):
        return [work(rank)]


def _name_of_mpi(version: str) -> str:
    return " ".join(re.split("[,\n\0]", version)[0].split())


def check_comm(comm: Any) -> None:
    remedy = (
        "build it from source against your MPI: pip install . -C cmake.define.BALLAST_WITH_MPI=ON"
    )
    if not c.HAS_MPI:
        raise RuntimeError(f"this build of ballast has no MPI, so it cannot take `comm`; {remedy}")
    if not (hasattr(comm, "py2f") and hasattr(comm, "allgather") and comm):
        raise TypeError("`comm` must be a communicator of mpi4py, such as MPI.COMM_WORLD")
    from mpi4py import MPI

    # One MPI's communicator would crash another.
    version = ctypes.create_string_buffer(_MPI_VERSION_BYTES)
    library.MPI_Get_library_version(version, byref(ctypes.c_int()))
    ours, theirs = map(_name_of_mpi, (version.value.decode(), MPI.Get_library_version()))
    if ours != theirs:
        raise RuntimeError(f"mpi4py runs on '{theirs}', but ballast on '{ours}'; {remedy}")


@contextmanager
def together(comm: Any) -> Iterator[None]:
    """For steps that call no MPI: if one rank raises inside, all do, and none is left waiting."""
    if comm is None:
        yield
        return
    try:
        yield
    except Exception as error:
        comm.allgather(f"rank {comm.Get_rank()}: {error}")
        raise
    failure = next(filter(None, comm.allgather(None)), None)
    if failure:
        raise ValueError(failure)
