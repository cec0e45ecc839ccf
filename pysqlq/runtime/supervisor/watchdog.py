"""Decides when a worker must be relieved, replaced or killed because of the jobs that it runs."""

import logging
import time
from collections.abc import Callable

from pysqlq.config import Settings
from pysqlq.runtime.shared_state import Running, SharedState
from pysqlq.runtime.supervisor.children import Child
from pysqlq.runtime.supervisor.relief import Relief, relief_of

log = logging.getLogger("pysqlq")

_FROZEN_AFTER = 2.0
_REPLACE_FROZEN_LOOP_AFTER = 10.0
_RELIEVE_AFTER = 10.0
# Of process_alive_threshold: early enough that slot holders are dead before anyone can prune them.
_CUT_OFF_SHARE = 0.75


class Watchdog:
    def __init__(self, settings: Settings, on_relief: Callable[[Relief], None]) -> None:
        self._settings = settings
        self._on_relief = on_relief
        self._grace = max(settings.shutdown_timeout, 0.5)
        self._cancelled_at: dict[int, float] = {}

    def note_cancels(self, job_ids: set[int]) -> None:
        self._cancelled_at = {job_id: self._cancelled_at.get(job_id, time.monotonic()) for job_id in job_ids}

    def inspect(self, child: Child, supervisor_contact: float, *, any_is_retiring: bool) -> None:
        shared, now = child.shared, time.monotonic()
        running = shared.running()
        if not running or child.killed_at:
            return
        for job in running:
            if job.job_id in self._cancelled_at:
                shared.ask_to_cancel(job)

        silence = now - max(supervisor_contact, shared.contact)
        if silence > _CUT_OFF_SHARE * self._settings.process_alive_threshold and any(job.holds_slot for job in running):
            if child.kill():
                log.warning("cut off from the database: killed %s, so that its slots can go to others", child)
            return

        if now - shared.pulse > _RELIEVE_AFTER and child.can_be_killed:
            self._relieve(child, running, any_is_retiring=any_is_retiring)
        stuck = [job for job in running if now > self._asked_to_stop_at(job) + self._grace]
        if not stuck:
            # One at a time, or a queue of such jobs would leave ever more processes behind.
            has_async_jobs = running[-1].entry_index >= child.threads
            if has_async_jobs and now - shared.loop_pulse > _REPLACE_FROZEN_LOOP_AFTER and not any_is_retiring:
                log.warning("%s is blocking the event loop; replacing %s", _hog(shared), child)
                shared.retiring = 1
            return
        loop_frozen = now - shared.loop_pulse > _FROZEN_AFTER
        # The loop's thread shows nothing of an async job, unless that job blocks it.
        on_threads = [job for job in stuck if job.entry_index < child.threads or job.job_id == shared.loop_hog]
        if not child.can_be_killed:
            child.note_hung([job for job in on_threads if job.job_id not in child.hung_at])
        if not shared.retiring:
            log.warning("job %d was asked to stop and runs on; replacing %s", stuck[0].job_id, child)
            shared.retiring = 1
            return
        hopeless = sum(job in stuck or (loop_frozen and job.entry_index >= child.threads) for job in running)
        is_frozen = now - shared.pulse > max(self._grace, _FROZEN_AFTER)
        if (shared.held <= hopeless or is_frozen) and child.can_be_killed:
            child.killed_at = now  # Reading the stacks of threads that are running can itself crash the process.
            child.note_hung(stuck if is_frozen else on_threads)
            child.kill()

    def _relieve(self, child: Child, running: list[Running], *, any_is_retiring: bool) -> None:
        shared = child.shared
        if child.awaits_relief:  # It was marked a tick ago, so each job that missed the mark shows by now.
            if relief := relief_of(child):
                child.awaits_relief = False
                self._on_relief(relief)
        elif not shared.is_relieved and shared.held + shared.asked_for > len(running):
            ids = ", ".join(str(job.job_id) for job in running[:10])
            log.warning("%s is frozen while it runs job %s; the jobs that it has not started go to others", child, ids)
            shared.is_relieved = child.awaits_relief = True
        if shared.is_relieved and not any_is_retiring:  # As for a blocked loop, one is replaced at a time.
            shared.retiring = 1

    def _asked_to_stop_at(self, job: Running) -> float:
        return min(job.deadline, self._cancelled_at.get(job.job_id, job.deadline))


def _hog(shared: SharedState) -> str:
    return f"job {shared.loop_hog:.0f}" if shared.loop_hog else "a job"
