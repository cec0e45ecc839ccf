"""The event loop on which a worker runs its async jobs."""

import asyncio
import logging
import time
import traceback
import weakref
from collections import deque
from contextvars import Context
from typing import Any, cast

from pysqlq.errors import JobInterrupted
from pysqlq.execution.context import RunningJob, running
from pysqlq.execution.executor import Executor
from pysqlq.execution.outcomes import describe, outcome
from pysqlq.loops import job_loop, keep_job_loop_running
from pysqlq.runtime.journal import Journal
from pysqlq.runtime.shared_state import SharedState
from pysqlq.runtime.vital_threads import VitalThreads
from pysqlq.runtime.worker.job_entry import JobEntry
from pysqlq.runtime.worker.lane import Lane
from pysqlq.runtime.worker.stalls import Stalls

log = logging.getLogger("pysqlq.jobs")

_STOP_POLL = 0.05
_LOST_AFTER = 10.0
_UNWINDING_TIME = 0.4  # This is less than a supervisor ever waits before it kills the worker.


class AsyncJobs:
    """Runs claims on the process's job loop, which async hooks and loaders share."""

    def __init__(
        self,
        executor: Executor,
        lane: Lane,
        shared: SharedState,
        entry_indexes: range,
        threads: VitalThreads,
        journal: Journal,
    ) -> None:
        self._executor = executor
        self._lane = lane
        self._shared = shared
        self._threads = threads
        self._journal = journal
        self._stalls = Stalls(_STOP_POLL)
        self._free = deque(JobEntry(shared, index, self._stalls) for index in entry_indexes)
        self._loop: asyncio.AbstractEventLoop | None = None
        # A task has no job until it first runs. The loop itself keeps only weak references.
        self._tasks: dict[asyncio.Task[None], RunningJob | None] = {}
        self._jobless = 0
        self._cancelled: weakref.WeakSet[asyncio.Task[None]] = weakref.WeakSet()
        self._watching = self._is_waking = False
        self.cancel_all = False
        keep_job_loop_running(lambda run: threads.start("pysqlq-async", run))

    def in_flight(self) -> int:
        return len(self._tasks)

    def is_blocked(self) -> bool:
        return bool(self._tasks or self._is_waking) and self._stalls.is_stalled()

    def is_lost(self) -> bool:
        """Whether something that a job left behind has long blocked the loop. No job's timeout will end that."""
        has_no_job = len(self._free) == self._lane.size
        return has_no_job and self.is_blocked() and time.monotonic() > self._stalls.last_beat + _LOST_AFTER

    def wake(self) -> None:
        """Has the loop start the claims that its lane has been given."""
        if self._loop is None:
            self._loop = job_loop()
        if not self._tasks and not self._is_waking:  # An idle loop has no beat.
            self._shared.loop_pulse = self._stalls.last_beat = time.monotonic()
        self._is_waking = True
        self._loop.call_soon_threadsafe(self._begin)

    def note_hog(self) -> None:
        """Called from another thread, which can see the task that a blocked loop is in."""
        task = asyncio.current_task(self._loop) if self.is_blocked() else None
        job = self._tasks.get(task) if task else None
        if task and hasattr(task, "get_context"):  # From Python 3.12, a job's own subtask is known by its context.
            job = job or task.get_context().get(running)
        if job:
            self._shared.loop_hog = job.id

    def _begin(self) -> None:
        self._is_waking = False
        self._add_tasks()
        if not self._watching:
            self._watch()

    def _add_tasks(self) -> None:
        assert self._loop is not None
        wanted = min(self._lane.size - len(self._tasks), self._lane.count_unstarted() - self._jobless)
        for _ in range(0 if self._journal.is_crowded else wanted):
            self._jobless += 1
            # This is not create_task, because an application's task factory could start the job inside this one.
            self._tasks[asyncio.Task(self._attempt(time.monotonic()), loop=self._loop, context=Context())] = None

    async def _attempt(self, created_at: float) -> None:
        """A task takes its claim only when it runs, so the claims behind a blocked loop can still be handed back."""
        current = asyncio.current_task()
        assert current is not None
        self._jobless -= 1
        given = self._lane.next(wait=False)
        if given is None:
            del self._tasks[current]
            return
        (claim, start_by), executor, entry = given, self._executor, self._free.pop()
        task = executor.find(claim)
        assert task is not None
        entry.note_thread()
        may_start = entry.enter(claim.id, time.monotonic(), executor.max_run_time(claim, task), claim.holds_slot)
        job = self._tasks[current] = executor.job(claim, entry)
        if claim.is_timed:
            self._lane.hold_to_promise(job, start_by)
        try:
            if not may_start:
                result = outcome(job.id, "released")
            elif claim.needs_keys:  # Computing a key may load a record.
                result = await asyncio.to_thread(executor.run, job, task)
            else:
                result = await executor.attempt(job, task)
        except BaseException as error:
            result = outcome(job.id, "errored", error=describe(error).text)
        try:
            self._journal.add(result)
        except BaseException as error:  # The loop would only log it, and the job would stay claimed for ever.
            self._threads.note_death("pysqlq-async", error)
            return
        if job.error:
            self._lane.note_error(job.error)
            job.forget_error()
        entry.leave()
        self._free.append(entry)
        del self._tasks[current]
        # The wait for a turn on the loop counts, or jobs that keep it busy would seem to run side by side.
        self._lane.run_times.append(time.monotonic() - created_at)
        self._lane.on_end()
        self._add_tasks()

    def _watch(self) -> None:
        self._shared.loop_pulse = self._stalls.beat(int(self._shared.loop_hog))
        self._shared.loop_hog = 0
        # A job can cancel the loop's other tasks, and one that had not begun then never runs.
        for task in [task for task, job in self._tasks.items() if job is None and task.done()]:
            del self._tasks[task]
            self._jobless -= 1
        self._add_tasks()  # None are added while the journal is crowded.
        self._watching = bool(self._tasks or self._lane.count_unstarted())
        if self._watching:
            asyncio.get_running_loop().call_later(_STOP_POLL, self._watch)
        for task, job in self._tasks.items():
            reason = job and task not in self._cancelled and job.stop_reason()
            if not (job and reason):
                continue
            # A timeout or a cancel is meant for the job's own code, and must not cut short a hook that reports its end.
            if self.cancel_all or not (isinstance(reason, JobInterrupted) or job.has_returned or job.error):
                self._cancelled.add(task)
                task.cancel()
                asyncio.get_running_loop().call_later(_UNWINDING_TIME, _say_where, weakref.ref(task), str(job))


def _say_where(cancelled: "weakref.ref[asyncio.Task[None]]", job: str) -> None:
    """While a task waits, no thread's stack shows it."""
    if (task := cancelled()) and not task.done():
        frames, awaited = [], cast(Any, task.get_coro())
        while frame := getattr(awaited, "cr_frame", None):
            frames.append((frame, frame.f_lineno))
            awaited = awaited.cr_await
        stack = "".join(traceback.StackSummary.extract(frames).format())
        log.warning("%s was cancelled and runs on, at:\n%s", job, stack.rstrip())
