"""What a child leaves behind when it ends, and how the database is told of it."""

import json
import logging
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from pysqlq.errors import DatabaseError, Refused, is_outage
from pysqlq.execution.outcomes import outcome
from pysqlq.runtime.halving import send_in_halves
from pysqlq.runtime.journal import in_calls, read_leftovers
from pysqlq.runtime.shared_state import Running
from pysqlq.runtime.supervisor.children import Child
from pysqlq.store import Store

log = logging.getLogger("pysqlq")

_FROZEN_AFTER = 0.45
_TIMEOUT_ERROR = "pysqlq.errors.JobTimeout: it ran past max_run_time and did not stop, so its process was killed"


class Aftermath:
    def __init__(self, child: Child, *, has_exited: bool = True) -> None:
        """A child that is a thread may still be running jobs, which will end with this process in a moment."""
        shared = child.shared
        self._process_id = child.process_id
        self.crashed = has_exited and not (child.killed_at or shared.left_cleanly)
        running = shared.running()
        sent, self._seq, unsent = read_leftovers(shared)
        ended = {json.loads(each)["id"] for each in unsent} if running else set()
        running = [job for job in running if job.job_id not in ended]
        self._running = [job.job_id for job in running] or None
        self._last_call = sent
        # Only a success is always safe to send again, since the last call may have claimed another job anew.
        successes = [each for each in sent if json.loads(each)["outcome"] == "finished"]
        self._calls = deque(
            in_calls(successes + unsent + ([] if self.crashed else _blame_for_timeouts(child, running)))
        )

    def record(self, store: Store, on_progress: Callable[[], None]) -> None:
        """It can be called again after an outage."""

        def send(outcomes: list[str]) -> DatabaseError | None:
            self._seq += 1
            error = self._try(store, outcomes)
            on_progress()
            return error

        if self._last_call:
            self._try(store, self._last_call)
            self._last_call = []
        for failed, error in send_in_halves(self._calls, send):
            log.error("the outcome of job %d can't be recorded: %s", json.loads(failed)["id"], error)
        if handed_back := store.deregister(self._process_id, crashed=self.crashed, running=self._running):
            log.info("%d unfinished jobs were released", handed_back)

    def _try(self, store: Store, outcomes: list[str]) -> DatabaseError | None:
        try:
            with suppress(Refused):  # The process has been pruned, so its jobs are no longer its own.
                store.work(self._process_id, self._seq, outcomes, 0, 0)
        except DatabaseError as error:
            if is_outage(error):
                raise
            with suppress(DatabaseError):  # MariaDB lets some errors past a procedure's handler, and its rollback.
                store.link.run("ROLLBACK")
            return error
        return None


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
    return [outcome(job_id, "timed out", error=_TIMEOUT_ERROR) for job_id in overdue - suspects] + [
        outcome(job_id, "stalled", company=1 if job_id == hog else len(frozen)) for job_id in suspects
    ]
