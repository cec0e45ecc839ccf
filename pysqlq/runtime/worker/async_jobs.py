"""The event loop on which a worker runs its async jobs."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from pysqlq.errors import JobInterrupted
from pysqlq.execution.context import RunningJob
from pysqlq.execution.executor import Executor
from pysqlq.execution.outcomes import describe, outcome
from pysqlq.records import Claim
from pysqlq.runtime.shared_state import JobEntry, SharedState
from pysqlq.tasks.task import Definition

_STOP_POLL = 0.05


class AsyncJobs:
    """One event loop, started with the first async job, and kept for the worker's life."""

    def __init__(
        self, post: Callable[[str | None, float | None], None], shared: SharedState, entry_indexes: range
    ) -> None:
        self._post = post
        self._shared = shared
        self._size = len(entry_indexes)
        self._free: SimpleQueue[JobEntry] = SimpleQueue()
        for index in entry_indexes:
            self._free.put(JobEntry(shared, index))
        self._starting = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._uncancelled: dict[asyncio.Task[None], RunningJob] = {}
        self._running: set[asyncio.Task[None]] = set()
        self._watching = False
        self.cancel_all = False

    def room(self) -> int:
        return self._free.qsize()

    def in_flight(self) -> int:
        return self._size - self._free.qsize()

    def launch(self, executor: Executor, claim: Claim, task: Definition, allowed: float) -> bool:
        """Returns False if async_jobs are in flight already."""
        try:
            entry = self._free.get_nowait()
        except Empty:
            return False
        with self._starting:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._run_loop, args=(self._loop,), name="pysqlq-async", daemon=True).start()
        entry.enter(claim.id, time.monotonic() + allowed, claim.holds_slot)
        self._loop.call_soon_threadsafe(self._begin, executor, executor.job(claim, entry), task, entry)
        return True

    @staticmethod
    def _run_loop(loop: asyncio.AbstractEventLoop) -> None:
        asyncio.set_event_loop(loop)
        while True:
            # A job's own subtask can stop the loop by raising one of these.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    def _begin(self, executor: Executor, job: RunningJob, task: Definition, entry: JobEntry) -> None:
        running = asyncio.get_running_loop().create_task(self._attempt(executor, job, task, entry))
        self._running.add(running)  # The loop itself keeps only a weak reference.
        if not self._watching:
            self._watch()

    async def _attempt(self, executor: Executor, job: RunningJob, task: Definition, entry: JobEntry) -> None:
        running = asyncio.current_task()
        assert running is not None
        self._uncancelled[running] = job
        try:
            result = await executor.attempt(job, task)
        except BaseException as error:
            result = outcome(job.id, "errored", error=describe(error).text)
        self._uncancelled.pop(running, None)
        self._running.discard(running)
        entry.leave()
        self._free.put(entry)
        self._post(result, None)

    def _watch(self) -> None:
        self._shared.loop_pulse = time.monotonic()
        for running, job in list(self._uncancelled.items()):
            reason = job.stop_reason()
            if reason and (self.cancel_all or not isinstance(reason, JobInterrupted)):
                del self._uncancelled[running]
                running.cancel()
        self._watching = bool(self._running)
        if self._watching:
            asyncio.get_running_loop().call_later(_STOP_POLL, self._watch)
