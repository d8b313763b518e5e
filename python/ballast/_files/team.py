"""The ranks that share a reading or a conversion. Without a communicator there is one."""

import os
import time
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from ballast._files import need

T = TypeVar("T")

# The variables in which a launcher gives its count of tasks, and this one's number.
_LAUNCHERS = {
    "OMPI_COMM_WORLD_SIZE": "OMPI_COMM_WORLD_RANK",
    "PMI_SIZE": "PMI_RANK",
    "SLURM_STEP_NUM_TASKS": "SLURM_PROCID",
}


def divide(count: int, parts: int, part: int) -> range:
    return range(count * part // parts, count * (part + 1) // parts)


class Team:
    def __init__(self, comm: Any = None) -> None:
        if comm is not None and not hasattr(comm, "allgather"):
            raise TypeError("`comm` must be a communicator of mpi4py, such as MPI.COMM_WORLD")
        self.comm = comm
        self.rank: int = 0 if comm is None else comm.Get_rank()
        self.size: int = 1 if comm is None else comm.Get_size()

    def share(self, count: int) -> range:
        return divide(count, self.size, self.rank)

    def each(self, work: Callable[[], T]) -> T:
        """Every rank works for itself. If any fails, all raise the error of the first."""
        if self.comm is None:
            return work()
        failure = None
        try:
            answer = work()
        except Exception as error:
            failure = error
        for each in self.comm.allgather(failure):
            if each is not None:
                raise each
        return answer

    def for_all(self, work: Callable[[T], None], own: Iterable[T]) -> None:
        """Like `each`, for the items that this rank has."""
        self.each(lambda: list(map(work, own)))

    def first(self, work: Callable[[], T]) -> T:
        """Rank 0 works, and all get its answer."""
        answer: Any = self.each(lambda: work() if self.rank == 0 else None)
        shared: T = answer if self.comm is None else self.comm.bcast(answer)
        return shared

    def merged(self, work: Callable[[], T], merge: Callable[[T, T], T]) -> T:
        """Every rank works, and all get the answers merged in the order of the ranks."""
        answer = self.each(work)
        whole: T = answer if self.comm is None else self.comm.allreduce(answer, op=merge)
        return whole

    def gathered(self, work: Callable[[], T]) -> list[T]:
        """Every rank works, and rank 0 alone gets the answers."""
        answer = self.each(work)
        return [answer] if self.comm is None else self.comm.gather(answer) or []


def launched() -> tuple[int, int]:
    """How many tasks a launcher started, and which one this is."""
    for count, task in _LAUNCHERS.items():
        # Slurm's variables also reach whatever its task starts.
        inherited = task == "SLURM_PROCID" and os.getenv("SLURM_TASK_PID") != str(os.getpid())
        if count in os.environ and not inherited and "BALLAST_ALONE" not in os.environ:
            return int(os.environ[count]), int(os.getenv(task, "0"))
    return 1, 0


def join_launched() -> Team:
    tasks, task = launched()
    if tasks <= 1:
        return Team()
    try:
        need("mpi4py", f"sharing the job among {tasks} tasks")
        from mpi4py import MPI

        if MPI.COMM_WORLD.Get_size() == 1:
            raise ValueError(
                f"the launcher started {tasks} tasks, but MPI sees each alone, so each would do "
                "the whole job; use the mpirun of the MPI that mpi4py uses, or another type from "
                "`srun --mpi=list`. If they are meant as separate jobs, set BALLAST_ALONE=1"
            )
    except Exception:
        # A launcher kills its tasks once one has failed, and the first must get to speak.
        time.sleep(1 if task else 0)
        raise
    return Team(MPI.COMM_WORLD)
