"""Memory shared between a supervisor and one child.

It tells the supervisor what a worker is running even when a job holds the GIL, or the worker is dead.
"""

import mmap
import os
import tempfile
import time
from typing import NamedTuple

from pysqlq.errors import JobCancelled, JobInterrupted, JobStopped, JobTimeout

_HEADER_CELLS = 16
_ENTRY_CELLS = 4
_JOB, _DEADLINE, _HOLDS_SLOT, _CANCELLED_JOB = range(_ENTRY_CELLS)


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
    held = _Cell(8)  # This counts the claims whose outcomes have not been sent to the database.
    failing_since = _Cell(9)  # Since this time, every database call has been answered with an error.
    stalled_since = _Cell(10)  # Since this time, a worker has tried in vain to record or claim jobs.

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.cells = memoryview(mmap.mmap(descriptor, 0)).cast("d")

    @classmethod
    def create(cls, entries: int) -> "SharedState":
        if hasattr(os, "memfd_create"):
            descriptor = os.memfd_create("pysqlq")
        else:
            with tempfile.TemporaryFile() as file:
                descriptor = os.dup(file.fileno())
        os.ftruncate(descriptor, 8 * (_HEADER_CELLS + _ENTRY_CELLS * entries))
        return cls(descriptor)

    def running(self) -> list[Running]:
        found = []
        for index, job_id in enumerate(self.cells[_HEADER_CELLS::_ENTRY_CELLS].tolist()):
            if job_id:
                first = _HEADER_CELLS + _ENTRY_CELLS * index
                job = Running(index, int(job_id), self.cells[first + _DEADLINE], bool(self.cells[first + _HOLDS_SLOT]))
                if self.cells[first] == job_id:  # Otherwise the entry has moved on to another job.
                    found.append(job)
        return found

    def ask_to_cancel(self, job: Running) -> None:
        self.cells[_HEADER_CELLS + _ENTRY_CELLS * job.entry_index + _CANCELLED_JOB] = job.job_id


class JobEntry:
    """One thread's, or one async job's, place in the shared state."""

    def __init__(self, shared: SharedState, index: int) -> None:
        self._shared = shared
        first = _HEADER_CELLS + _ENTRY_CELLS * index
        self._cells = shared.cells[first : first + _ENTRY_CELLS]

    def enter(self, job_id: int, deadline: float, holds_slot: bool) -> None:
        cells = self._cells
        cells[_DEADLINE] = deadline
        cells[_HOLDS_SLOT] = holds_slot
        cells[_CANCELLED_JOB] = 0
        cells[_JOB] = job_id

    def leave(self) -> None:
        self._cells[_JOB] = 0

    def stop_reason(self) -> JobStopped | None:
        if self._cells[_CANCELLED_JOB] == self._cells[_JOB]:
            return JobCancelled("it was cancelled")
        if time.monotonic() > self._cells[_DEADLINE]:
            return JobTimeout("it ran past max_run_time")
        return JobInterrupted("its worker is shutting down") if self._shared.stopping else None
