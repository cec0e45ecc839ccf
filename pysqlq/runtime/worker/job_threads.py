"""A worker's job threads. They run plain jobs and pass async ones on, and never call the database."""

import threading
import time
from collections import deque
from contextlib import suppress
from queue import Empty, SimpleQueue

from pysqlq.config import WorkerSettings
from pysqlq.execution.executor import Executor
from pysqlq.execution.outcomes import describe, outcome
from pysqlq.records import Claim
from pysqlq.runtime.shared_state import JobEntry, SharedState
from pysqlq.runtime.wake_up import WakeUp
from pysqlq.runtime.worker.async_jobs import AsyncJobs


class JobThreads:
    def __init__(
        self, executor: Executor, duty: WorkerSettings, max_run_time: float, shared: SharedState, wake_up: WakeUp
    ) -> None:
        self._executor = executor
        self._max_run_time = max_run_time
        self._wake_up = wake_up
        self._count = duty.threads
        self._waiting: SimpleQueue[Claim | None] = SimpleQueue()
        self.async_jobs = AsyncJobs(self.post, shared, range(duty.threads, duty.threads + duty.async_jobs))
        # Each entry is an outcome and the seconds of a thread's time. An async job posts them separately.
        self.done: deque[tuple[str | None, float | None]] = deque()
        self.wake_worker_at = 0  # The worker is woken when this many are done.
        for index in range(duty.threads):
            name = f"pysqlq-job-{index + 1}"
            threading.Thread(target=self._serve, args=(JobEntry(shared, index),), name=name, daemon=True).start()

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

    def stop(self) -> None:
        for _ in range(self._count):
            self._waiting.put(None)

    def post(self, result: str | None, seconds: float | None) -> None:
        self.done.append((result, seconds))
        if self.wake_worker_at and len(self.done) >= self.wake_worker_at:
            self.wake_worker_at = 0
            self._wake_up.send()

    def _serve(self, entry: JobEntry) -> None:
        executor = self._executor
        while claim := self._waiting.get():
            started = time.monotonic()
            task = executor.find(claim)
            allowed = claim.max_run_time or (task and task.max_run_time) or self._max_run_time
            result = None
            if task and task.is_async and not claim.needs_keys:
                if not self.async_jobs.launch(executor, claim, task, allowed):
                    result = outcome(claim.id, "released")
            else:
                entry.enter(claim.id, started + allowed, claim.holds_slot)
                try:
                    result = executor.run(executor.job(claim, entry), task)
                except BaseException as error:
                    # Whatever a hook lets through, the thread must live and the job must get an outcome.
                    result = outcome(claim.id, "errored", error=describe(error).text)
                entry.leave()
            self.post(result, time.monotonic() - started)
