"""Keeps a job that blocks in `wait` or `watch` from holding up, for ever, the very job that it waits for."""

import time

from pysqlq.client.connections import Connections
from pysqlq.errors import JobInterrupted, StepError
from pysqlq.execution.context import RunningJob, in_last_hooks, running
from pysqlq.execution.seats import Seats
from pysqlq.execution.services import Host
from pysqlq.execution.under_way import this_task
from pysqlq.store import Store
from pysqlq.values.records import BATCH_TASK, Job

PATIENCE = 5.0  # A jam must last this long, so that a worker which is just starting can end it.
_PATIENCE_AT_SHARED_LIMIT = 30.0
_LOOK_EVERY = 0.5
_MOST_HOPS = 20


class JamTimeout(StepError, TimeoutError):
    """A wait with a timeout gets this, so that what the job does about a timeout still happens."""


class JamGuard:
    """It does nothing outside a job."""

    def __init__(self, connections: Connections, *, blocks: bool, has_timeout: bool) -> None:
        self._has_timeout = has_timeout
        self._connections = connections
        job = running.get(None)
        self._job = job if job and (not job.is_over or in_last_hooks.get() is job) else None
        self._host = host = self._job and self._job.host
        self._seats = self._job and host and _seats_of(self._job, host)
        self._blocks_loop = blocks and not isinstance(this_task(), int)
        self._next_look = 0.0

    def close(self) -> None:
        if self._job and self._seats:
            self._seats.leave(self._job.id)

    def check(self, awaited_id: int) -> None:
        """Raises JobStopped if the waiting job is to stop, and StepError if it has caused a jam."""
        job, host, seats = self._job, self._host, self._seats
        if not (job and host and seats):
            return
        if (reason := job.stop_reason()) and not isinstance(reason, JobInterrupted):
            raise reason
        is_full = seats.are_all_waiting(job.id, awaited_id) or self._blocks_loop
        now = time.monotonic()
        if not (is_full or self._next_look):  # Most waits are over before it is worth a look.
            self._next_look = now + _LOOK_EVERY
        if now < self._next_look or host.database != self._connections.settings.database:
            return
        self._next_look = now + _LOOK_EVERY
        with self._connections.store() as store:
            front = _front(store, awaited_id, job)
            is_unserved = is_full and front and not store.note_jam(host.process_id, front.queue, front.priority)
            holders = _holders(store, front) if front else []
        patience = PATIENCE
        if front and (front.id == job.id or job.id in seats.awaited_from(front.id)):
            cause = "that job can't end before this one has"
        elif job.id in holders:
            cause = f"it needs a place at a limit that is held by job {', '.join(map(str, holders[:10]))}"
            patience = PATIENCE if len(holders) == 1 else _PATIENCE_AT_SHARED_LIMIT
        elif is_unserved and front and front.state != "claimed" and not _has_other_seat(front, job, host):
            cause = "every worker that could run it is itself waiting"
            if seats.jam_broken_at is not None and now - seats.jam_broken_at < PATIENCE:
                patience = 0  # The queue is full of such jobs, and each would hold it up again.
        else:
            job.jam = None
            return
        job.jam = job.jam if job.jam and job.jam[0] == cause else (cause, now)
        if now - job.jam[1] >= patience:
            seats.jam_broken_at = now
            # A job that catches the timeout and waits again must not keep up the jam.
            is_first, job.has_jammed = not job.has_jammed, True
            raise (JamTimeout if self._has_timeout and is_first else StepError)(
                f"{job} waits for job {awaited_id}, but {cause}; use current_job().join(name, jobs), "
                "which holds nothing while it waits"
            )


def _has_other_seat(front: Job, waiter: RunningJob, host: Host) -> bool:
    """A job that is not ready yet may need the event loop while the threads wait, or a thread while the loop does."""
    is_async = waiter.is_async_task(front.task)
    seats = host.loop if is_async else host.threads
    return (
        front.state != "ready"
        and is_async is not None
        and seats is not _seats_of(waiter, host)
        and not seats.are_taken()
    )


def _seats_of(job: RunningJob, host: Host) -> Seats:
    return host.loop if job.own_task else host.threads


def _front(store: Store, job_id: int, waiter: RunningJob) -> Job | None:
    """A job that must run before this one can end. That is the job itself, unless it waits for another."""
    job = store.get_job(job_id)
    for _ in range(_MOST_HOPS):
        awaited_id = job and job.id != waiter.id and _awaited_id(store, job, waiter)
        if not awaited_id:
            break
        job = store.get_job(awaited_id) or job
    return job


def _awaited_id(store: Store, job: Job, waiter: RunningJob) -> int | None:
    kind, _, key = (job.waits_on or "").partition(":")
    if kind == "job":
        return int(key)
    if kind == "order":
        return next((turn.job_id for turn in store.list_turns(key)), None)
    if kind == "earlier job" and job.task == waiter.task:
        is_same_key = store.get_terms(job.id).debounce_key == store.get_terms(waiter.id).debounce_key
        return waiter.id if is_same_key else None
    states = ("claimed", "ready", "scheduled", "blocked") if job.task == BATCH_TASK else ()
    members = [member.id for state in states for member in store.list_members(job.id, 2, state=state)]
    return next((member_id for member_id in members if member_id != waiter.id), waiter.id if members else None)


def _holders(store: Store, job: Job) -> list[int]:
    gates = store.list_gates(job.waits_on) if (job.waits_on or "").startswith("limit:") else []
    return sorted(gates[0].holders) if gates else []
