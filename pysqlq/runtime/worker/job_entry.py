"""One thread's, or one async job's, cells in the shared state. It tells the job there when to stop."""

import threading
import time

from pysqlq.errors import JobCancelled, JobInterrupted, JobStopped, JobTimeout
from pysqlq.runtime.shared_state import CANCELLED_JOB, DEADLINE, HOLDS_SLOT, IS_RELIEVED, JOB, THREAD, SharedState
from pysqlq.runtime.worker.stalls import Stalls

# A stall counts for a job once it has cost this many seconds, and this share of the job's time.
_LEAST_LOSS = 0.5
_LEAST_SHARE = 0.1


class JobEntry:
    def __init__(self, shared: SharedState, index: int, stalls: Stalls) -> None:
        self._shared = shared
        self._cells = shared.entry(index)
        self._stalls = stalls
        self._started = self._extended_at = 0.0

    def note_thread(self) -> None:
        self._cells[THREAD] = threading.get_ident()

    def enter(self, job_id: int, started: float, allowed: float, holds_slot: bool) -> bool:
        """Says whether the job may start."""
        cells = self._cells
        self._started = started
        cells[DEADLINE] = started + allowed
        cells[HOLDS_SLOT] = holds_slot
        cells[CANCELLED_JOB] = 0
        cells[JOB] = job_id
        # This comes last, so that either the supervisor sees the job as running, or the job sees the supervisor's mark.
        return not self._shared.cells[IS_RELIEVED]

    def leave(self) -> float:
        """Returns the seconds that the job ran."""
        self._cells[JOB] = 0
        now = self._stalls.last_job_ended = time.monotonic()
        return now - self._started

    def stop_reason(self) -> JobStopped | None:
        if self._cells[CANCELLED_JOB] == self._cells[JOB]:
            return JobCancelled("it was cancelled")
        if time.monotonic() > self._cells[DEADLINE] and not self._extend():
            return JobTimeout("it ran past max_run_time")
        return JobInterrupted("its worker is shutting down") if self._shared.stopping else None

    def _extend(self) -> bool:
        """Gives back the time lost to stalls. It does so only once, since the job may be their cause."""
        if self._extended_at > self._started:
            return False
        self._cells[DEADLINE] += self._lost_since(self._started)
        self._extended_at = time.monotonic()
        return self._extended_at < self._cells[DEADLINE]

    def stalled_company(self) -> int:
        """If the job has lost yet more time, the number of jobs that may be to blame. Otherwise 0."""
        return len(self._shared.running()) if self._lost_since(max(self._started, self._extended_at)) else 0

    def _lost_since(self, since: float) -> float:
        lost = self._stalls.lost_by(int(self._cells[JOB]), since)
        if lost < max(_LEAST_LOSS, _LEAST_SHARE * (self._cells[DEADLINE] - since)):
            return 0
        was_alone = self._stalls.last_job_ended < self._started and len(self._shared.running()) == 1
        return 0 if was_alone else lost
