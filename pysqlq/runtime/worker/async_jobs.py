"""The event loop on which a worker runs its async jobs."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context

from pysqlq.errors import JobInterrupted
from pysqlq.execution.context import RunningJob, running
from pysqlq.execution.executor import Executor
from pysqlq.execution.outcomes import describe, outcome
from pysqlq.records import Claim
from pysqlq.runtime.shared_state import SharedState
from pysqlq.runtime.vital_threads import VitalThreads
from pysqlq.runtime.worker.job_entry import JobEntry
from pysqlq.runtime.worker.stalls import Stalls
from pysqlq.tasks.task import Definition

_STOP_POLL = 0.05


class AsyncJobs:
    """One event loop, started with the first async job, and kept for the worker's life."""

    def __init__(
        self,
        executor: Executor,
        shared: SharedState,
        entry_indexes: range,
        threads: VitalThreads,
        record: Callable[[str], None],
        on_end: Callable[[], None],
    ) -> None:
        self._executor = executor
        self._shared = shared
        self._threads = threads
        self._record = record
        self._on_end = on_end
        self._size = len(entry_indexes)
        self._stalls = Stalls(_STOP_POLL)
        self._free = deque(JobEntry(shared, index, self._stalls) for index in entry_indexes)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._running: dict[asyncio.Task[None], RunningJob] = {}  # The loop itself keeps only weak references.
        self._uncancelled: set[asyncio.Task[None]] = set()
        self._watching = False
        self.cancel_all = False

    def room(self) -> int:
        """A blocked loop has none, since the jobs would only wait here."""
        return 0 if self._is_blocked() else len(self._free)

    def in_flight(self) -> int:
        return self._size - len(self._free)

    def _is_blocked(self) -> bool:
        return bool(self.in_flight()) and self._stalls.is_stalled()

    def launch(self, claims: list[Claim]) -> None:
        """Takes no more than there is room for."""
        if self._loop is None:
            loop = self._loop = asyncio.new_event_loop()
            self._threads.start("pysqlq-async", lambda: _run_for_ever(loop))
        now = time.monotonic()
        if not self.in_flight():  # An idle loop has no beat.
            self._shared.loop_pulse = self._stalls.last_beat = now
        jobs = []
        for claim in claims:
            entry, task = self._free.pop(), self._executor.find(claim)
            assert task is not None
            entry.enter(claim.id, now, self._executor.max_run_time(claim, task), claim.holds_slot)
            jobs.append((self._executor.job(claim, entry), task, entry))
        self._loop.call_soon_threadsafe(self._begin, jobs)

    def note_hog(self) -> None:
        """Called from another thread, which can see the task that a blocked loop is in."""
        task = asyncio.current_task(self._loop) if self._is_blocked() else None
        job = self._running.get(task) if task else None
        if task and hasattr(task, "get_context"):  # From Python 3.12, a job's own subtask is known by its context.
            job = job or task.get_context().get(running)
        if job:
            self._shared.loop_hog = job.id

    def _begin(self, jobs: list[tuple[RunningJob, Definition, JobEntry]]) -> None:
        loop = asyncio.get_running_loop()
        for job, task, entry in jobs:
            self._running[loop.create_task(self._attempt(job, task, entry), context=Context())] = job
        if not self._watching:
            self._watch()

    async def _attempt(self, job: RunningJob, task: Definition, entry: JobEntry) -> None:
        current = asyncio.current_task()
        assert current is not None
        self._uncancelled.add(current)
        try:
            if job.claim.needs_keys:  # Computing a key may load a record.
                result = await asyncio.to_thread(self._executor.run, job, task)
            else:
                result = await self._executor.attempt(job, task)
        except BaseException as error:
            result = outcome(job.id, "errored", error=describe(error).text)
        self._uncancelled.discard(current)
        self._running.pop(current, None)
        try:
            self._record(result)
        except BaseException as error:  # The loop would only log it, and the job would stay claimed for ever.
            self._threads.note_death("pysqlq-async", error)
            return
        job.forget_error()
        entry.leave()
        self._free.append(entry)
        self._on_end()

    def _watch(self) -> None:
        self._shared.loop_pulse = self._stalls.beat(int(self._shared.loop_hog))
        self._shared.loop_hog = 0
        self._watching = bool(self._running)
        if self._watching:
            asyncio.get_running_loop().call_later(_STOP_POLL, self._watch)
        for task in list(self._uncancelled):
            reason = self._running[task].stop_reason()
            if reason and (self.cancel_all or not isinstance(reason, JobInterrupted)):
                self._uncancelled.remove(task)
                task.cancel()


def _run_for_ever(loop: asyncio.AbstractEventLoop) -> None:
    asyncio.set_event_loop(loop)
    while True:
        # A job's own subtask can stop the loop by raising one of these.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()
