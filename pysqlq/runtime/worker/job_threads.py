"""A worker's job threads, which run its plain jobs."""

import functools
import time

from pysqlq.execution.executor import Executor
from pysqlq.execution.outcomes import describe, outcome
from pysqlq.runtime.journal import Journal
from pysqlq.runtime.vital_threads import VitalThreads
from pysqlq.runtime.worker.job_entry import JobEntry
from pysqlq.runtime.worker.lane import Lane
from pysqlq.values.records import Claim


class JobThreads:
    def __init__(self, executor: Executor, lane: Lane, journal: Journal) -> None:
        self._executor = executor
        self._lane = lane
        self._journal = journal

    def start(self, threads: VitalThreads, entries: list[JobEntry]) -> None:
        for number, entry in enumerate(entries, 1):
            threads.start(f"pysqlq-job-{number}", functools.partial(self._serve, entry))

    def _serve(self, entry: JobEntry) -> None:
        entry.note_thread()
        while given := self._lane.next(wait=True):
            self._run(*given, entry)
            if self._journal.is_crowded:
                self._journal.wait_for_room()

    def _run(self, claim: Claim, start_by: float, entry: JobEntry) -> None:
        executor = self._executor
        task = executor.find(claim)
        may_start = entry.enter(claim.id, time.monotonic(), executor.max_run_time(claim, task), claim.holds_slot)
        job = executor.job(claim, entry)
        if claim.is_timed:
            self._lane.hold_to_promise(job, start_by)
        try:
            result = executor.run(job, task) if may_start else outcome(claim.id, "released")
        except BaseException as error:
            # Whatever a hook lets through, the thread must live and the job must get an outcome.
            result = outcome(claim.id, "errored", error=describe(error).text)
        self._journal.add(result)
        if job.error:
            self._lane.note_error(job.error)
            job.forget_error()
        self._lane.run_times.append(entry.leave())
        self._lane.on_end()
