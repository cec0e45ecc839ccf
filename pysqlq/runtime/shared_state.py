"""Memory shared between a supervisor and one child.

It tells the supervisor what a worker is running even when a job holds the GIL, or the worker is dead.
"""

import mmap
import os
import tempfile
from typing import NamedTuple

_HEADER_CELLS = 22
_ENTRY_CELLS = 5
JOB, DEADLINE, HOLDS_SLOT, CANCELLED_JOB, THREAD = range(_ENTRY_CELLS)
IS_RELIEVED = 18
STACKS = 3  # This is the place among the descriptors of the file to which a worker writes its stacks on QUIT.
# A supervisor that relieves a worker numbers its calls from the first. The worker then goes on from the second.
RELIEF_SEQ, SEQ_AFTER_RELIEF = 2**48, 2**49


class _Cell:
    def __init__(self, index: int) -> None:
        self._index = index

    def __get__(self, shared: "SharedState", owner: type) -> float:
        return shared.cells[self._index]

    def __set__(self, shared: "SharedState", value: float) -> None:
        shared.cells[self._index] = value


class Running(NamedTuple):
    entry_index: int
    job_id: int
    deadline: float
    holds_slot: bool


class SharedState:
    """Every cell is a double with one writer. Times are time.monotonic(), which processes share, or 0 for never."""

    booted = _Cell(0)  # The application is loaded, and its hooks have run.
    registered = _Cell(1)
    retiring = _Cell(2)  # The child claims nothing more, and ends with its jobs. Either side may set this.
    stopping = _Cell(3)
    left_cleanly = _Cell(4)
    pulse = _Cell(5)  # This is when a Python thread last got to run.
    loop_pulse = _Cell(6)  # This is when the event loop last got to run.
    contact = _Cell(7)  # This is when the last successful database call was sent.
    held = _Cell(8)  # This counts the claims whose outcomes the database does not have yet.
    failing_since = _Cell(9)  # Since this time, every database call has been answered with an error.
    stalled_since = _Cell(10)  # Since this time, a worker has tried in vain to record or claim jobs.
    loop_hog = _Cell(11)  # This is the job that is blocking the event loop, if that is known.
    seq = _Cell(12)  # This is the number of the worker's latest call.
    # The journal keeps its offsets in the next three cells, and in the two after them.
    journal_open_file = _Cell(13)
    journal_recorded = _Cell(14)
    journal_taken = _Cell(15)
    is_relieved = _Cell(IS_RELIEVED)  # The supervisor gives its unstarted claims to others, so it must start none.
    asked_for = _Cell(19)  # A call that is under way may claim this many jobs, which `held` does not count yet.
    set_aside = _Cell(20)  # This counts the outcomes that have left the journal without being recorded.
    claims = _Cell(21)  # This counts all the claims that the worker has ever kept.

    def __init__(self, descriptors: tuple[int, ...]) -> None:
        """The first file has the cells, and the next two are the journal's."""
        self.descriptors = descriptors
        self.cells = memoryview(mmap.mmap(descriptors[0], 0)).cast("d")
        self.journal_lengths = self.cells[16:18]

    @classmethod
    def create(cls, entries: int) -> "SharedState":
        descriptors = tuple(_file_in_memory() for _ in range(STACKS + 1))
        os.ftruncate(descriptors[0], 8 * (_HEADER_CELLS + _ENTRY_CELLS * entries))
        return cls(descriptors)

    def close(self) -> None:
        """The cells can still be read afterwards."""
        for descriptor in self.descriptors:
            os.close(descriptor)
        self.descriptors = ()

    def entry(self, index: int) -> "memoryview[float]":
        """The cells of one thread, or of one async job."""
        first = _HEADER_CELLS + _ENTRY_CELLS * index
        return self.cells[first : first + _ENTRY_CELLS]

    def running(self) -> list[Running]:
        found = []
        for index, job_id in enumerate(self.cells[_HEADER_CELLS::_ENTRY_CELLS].tolist()):
            if job_id:
                cells = self.entry(index)
                job = Running(index, int(job_id), cells[DEADLINE], bool(cells[HOLDS_SLOT]))
                if cells[JOB] == job_id:  # Otherwise the entry has moved on to another job.
                    found.append(job)
        return found

    def ask_to_cancel(self, job: Running) -> None:
        self.entry(job.entry_index)[CANCELLED_JOB] = job.job_id


def _file_in_memory() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("pysqlq")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
