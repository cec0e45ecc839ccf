"""A worker's job threads, which run its plain jobs."""

import functools
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from pysqlq.execution.executor import Executor
from pysqlq.execution.outcomes import describe, outcome
from pysqlq.records import Claim
from pysqlq.runtime.journal import Journal
from pysqlq.runtime.vital_threads import VitalThreads
from pysqlq.runtime.worker.job_entry import JobEntry


class JobThreads:
    def __init__(
        self,
        executor: Executor,
        entries: list[JobEntry],
        threads: VitalThreads,
        journal: Journal,
        on_end: Callable[[], None],
    ) -> None:
        self._executor = executor
        self._journal = journal
        self._on_end = on_end
        self._count = len(entries)
        self._waiting: SimpleQueue[Claim | None] = SimpleQueue()
        self._run_times: deque[float] = deque()
        self._given = 0
        # Each entry is when some claims came, and the value of _given after them.
        self._arrivals: deque[tuple[float, int]] = deque()
        self.held = 0  # This counts the claims that wait here or run, or whose run times have not been collected.
        for number, entry in enumerate(entries, 1):
            threads.start(f"pysqlq-job-{number}", functools.partial(self._serve, entry))

    def give(self, claims: list[Claim]) -> None:
        self.held += len(claims)
        self._given += len(claims)
        self._arrivals.append((time.monotonic(), self._given))
        for claim in claims:
            self._waiting.put(claim)

    def collect_run_times(self) -> list[float]:
        run_times = [self._run_times.popleft() for _ in range(len(self._run_times))]
        self.held -= len(run_times)
        return run_times

    def unstarted(self) -> int:
        return self._waiting.qsize()

    def longest_wait(self) -> float:
        """How long the oldest unstarted claim has been here."""
        started = self._given - self.unstarted()
        while self._arrivals and self._arrivals[0][1] <= started:
            self._arrivals.popleft()
        return time.monotonic() - self._arrivals[0][0] if self._arrivals else 0.0

    def take_back(self) -> list[Claim]:
        claims = []
        with suppress(Empty):
            while claim := self._waiting.get_nowait():
                claims.append(claim)
        self.held -= len(claims)
        return claims

    def stop(self) -> None:
        self.take_back()
        for _ in range(self._count):
            self._waiting.put(None)

    def _serve(self, entry: JobEntry) -> None:
        while claim := self._waiting.get():
            self._run(claim, entry)
            if self._journal.is_crowded:
                self._journal.wait_for_room()

    def _run(self, claim: Claim, entry: JobEntry) -> None:
        executor = self._executor
        task = executor.find(claim)
        entry.enter(claim.id, time.monotonic(), executor.max_run_time(claim, task), claim.holds_slot)
        job = executor.job(claim, entry)
        try:
            result = executor.run(job, task)
        except BaseException as error:
            # Whatever a hook lets through, the thread must live and the job must get an outcome.
            result = outcome(claim.id, "errored", error=describe(error).text)
        self._journal.add(result)
        if job.error:
            job.forget_error()
        self._run_times.append(entry.leave())
        self._on_end()
