"""What a child leaves behind when it ends, and how the database is told of it."""

import json
import logging
import time
from collections.abc import Callable

from pysqlq.execution.outcomes import outcome
from pysqlq.runtime.journal import read_leftovers
from pysqlq.runtime.shared_state import SEQ_AFTER_RELIEF, Running
from pysqlq.runtime.supervisor.children import Child
from pysqlq.runtime.supervisor.stand_in import StandIn
from pysqlq.store import Store

log = logging.getLogger("pysqlq")

_FROZEN_AFTER = 0.45
_TIMEOUT_ERROR = "pysqlq.errors.JobTimeout: it ran past max_run_time and did not stop, so its process was killed"


class Aftermath:
    def __init__(self, child: Child, *, has_exited: bool = True) -> None:
        """A child that is a thread may still be running jobs, which will end with this process in a moment."""
        shared = child.shared
        self.crashed = has_exited and not (child.killed_at or shared.left_cleanly)
        running = shared.running()
        leftovers = read_leftovers(shared)
        ended = {json.loads(each)["id"] for each in leftovers.unsent} if running else set()
        running = [job for job in running if job.job_id not in ended]
        self._running = [job.job_id for job in running] or None
        blame = [] if self.crashed else _blame_for_timeouts(child, running)
        after_seq = SEQ_AFTER_RELIEF if shared.is_relieved else 0
        self._stand_in = StandIn(child.process_id, leftovers, blame, after_seq=after_seq)

    def record(self, store: Store, on_progress: Callable[[], None]) -> None:
        """It can be called again after an outage."""
        self._stand_in.record(store, on_progress)
        if handed_back := store.deregister(self._stand_in.process_id, crashed=self.crashed, running=self._running):
            log.info("%d unfinished jobs were released", handed_back)


def _blame_for_timeouts(child: Child, running: list[Running]) -> list[str]:
    """A job is charged its timeout unless another may have kept it from running. Those in doubt become suspects."""
    shared, now = child.shared, child.killed_at or time.monotonic()
    overdue = {job.job_id for job in running if job.deadline < now}
    hog = None
    if now - shared.pulse > _FROZEN_AFTER:
        frozen = [job.job_id for job in running]
    elif now - shared.loop_pulse > _FROZEN_AFTER:
        frozen = [job.job_id for job in running if job.entry_index >= child.threads]
        hog = int(shared.loop_hog) if shared.loop_hog in frozen else None
    else:
        frozen = []
    if len(frozen) == 1:
        hog = frozen[0]

    suspects = set(frozen) - ({hog} & overdue) if overdue.intersection(frozen) else set()
    return [
        outcome(job_id, "timed out", error=_timeout_error(child.hung_at.get(job_id))) for job_id in overdue - suspects
    ] + [outcome(job_id, "stalled", company=1 if job_id == hog else len(frozen)) for job_id in suspects]


def _timeout_error(stack: str | None) -> str:
    return f"{_TIMEOUT_ERROR}\n\nTraceback (most recent call last):\n{stack}" if stack else _TIMEOUT_ERROR
