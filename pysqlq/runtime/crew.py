"""A worker's job threads, and the event loop for its async jobs. None of them touches the queue's database."""

import asyncio
import threading
import time
from collections import deque
from contextlib import suppress
from queue import Empty, SimpleQueue

from pysqlq.config import WorkerSettings
from pysqlq.errors import JobInterrupted
from pysqlq.records import Claim
from pysqlq.runtime.bell import Bell
from pysqlq.runtime.board import Board, Slot
from pysqlq.tasks.context import RunningJob
from pysqlq.tasks.execute import Executor
from pysqlq.tasks.outcomes import describe, outcome
from pysqlq.tasks.task import Definition

_STOP_POLL = 0.05


class Crew:
    def __init__(self, executor: Executor, duty: WorkerSettings, max_run_time: float, board: Board, bell: Bell) -> None:
        self._executor = executor
        self._max_run_time = max_run_time
        self._bell = bell
        self._threads = duty.threads
        self._waiting: SimpleQueue[Claim | None] = SimpleQueue()
        self.lane = AsyncLane(self, board, range(duty.threads, duty.threads + duty.async_jobs))
        # (outcome, seconds of a thread's time). Starting an async job gives the second alone, its end the first.
        self.done: deque[tuple[str | None, float | None]] = deque()
        self.ring_at = 0  # ring the bell when this many are done
        for index in range(duty.threads):
            name = f"pysqlq-job-{index + 1}"
            threading.Thread(target=self._serve, args=(Slot(board, index),), name=name, daemon=True).start()

    def give(self, claims: list[Claim]) -> None:
        for claim in claims:
            self._waiting.put(claim)

    def unstarted(self) -> int:
        return self._waiting.qsize()

    def take_back(self) -> list[Claim]:
        claims = []
        with suppress(Empty):
            while claim := self._waiting.get_nowait():
                claims.append(claim)
        return claims

    def dismiss(self) -> None:
        for _ in range(self._threads):
            self._waiting.put(None)

    def report(self, result: str | None, seconds: float | None) -> None:
        self.done.append((result, seconds))
        if self.ring_at and len(self.done) >= self.ring_at:
            self.ring_at = 0
            self._bell.ring()

    def _serve(self, slot: Slot) -> None:
        executor = self._executor
        while claim := self._waiting.get():
            started = time.monotonic()
            task = executor.find(claim)
            allowed = claim.max_run_time or (task and task.max_run_time) or self._max_run_time
            result = None
            if task and task.is_async and not claim.needs_keys:
                if not self.lane.launch(executor, claim, task, allowed):
                    result = outcome(claim.id, "released")
            else:
                slot.enter(claim.id, started + allowed, claim.holds_slot)
                try:
                    result = executor.run(executor.job(claim, slot), task)
                except BaseException as error:  # whatever a hook lets through, the thread lives and the job is settled
                    result = outcome(claim.id, "errored", error=describe(error))
                slot.leave()
            self.report(result, time.monotonic() - started)


class AsyncLane:
    """One event loop, started with the first async job, and kept for the worker's life."""

    def __init__(self, crew: Crew, board: Board, slot_indexes: range) -> None:
        self._crew = crew
        self._board = board
        self._size = len(slot_indexes)
        self._free: SimpleQueue[Slot] = SimpleQueue()
        for index in slot_indexes:
            self._free.put(Slot(board, index))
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
        """False if the lane is full."""
        try:
            slot = self._free.get_nowait()
        except Empty:
            return False
        with self._starting:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._run_loop, args=(self._loop,), name="pysqlq-async", daemon=True).start()
        slot.enter(claim.id, time.monotonic() + allowed, claim.holds_slot)
        self._loop.call_soon_threadsafe(self._begin, executor, executor.job(claim, slot), task, slot)
        return True

    @staticmethod
    def _run_loop(loop: asyncio.AbstractEventLoop) -> None:
        asyncio.set_event_loop(loop)
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # a job's own subtask can stop the loop with these
                loop.run_forever()

    def _begin(self, executor: Executor, job: RunningJob, task: Definition, slot: Slot) -> None:
        running = asyncio.get_running_loop().create_task(self._attempt(executor, job, task, slot))
        self._running.add(running)  # the loop itself keeps only a weak reference
        if not self._watching:
            self._watch()

    async def _attempt(self, executor: Executor, job: RunningJob, task: Definition, slot: Slot) -> None:
        running = asyncio.current_task()
        assert running is not None
        self._uncancelled[running] = job
        try:
            result = await executor.attempt(job, task)
        except BaseException as error:
            result = outcome(job.id, "errored", error=describe(error))
        self._uncancelled.pop(running, None)
        self._running.discard(running)
        slot.leave()
        self._free.put(slot)
        self._crew.report(result, None)

    def _watch(self) -> None:
        self._board.loop_pulse = time.monotonic()
        for running, job in list(self._uncancelled.items()):
            reason = job.stop_reason()
            if reason and (self.cancel_all or not isinstance(reason, JobInterrupted)):
                del self._uncancelled[running]
                running.cancel()
        self._watching = bool(self._running)
        if self._watching:
            asyncio.get_running_loop().call_later(_STOP_POLL, self._watch)
