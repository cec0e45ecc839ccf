"""Running jobs in this process, for tests."""

import heapq
import inspect
import json
import secrets
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from pysqlq.client.connections import Connections
from pysqlq.client.publishing import Publisher
from pysqlq.client.running.async_link import AsyncConnectionLink
from pysqlq.client.running.completing import StoredCompleter
from pysqlq.client.running.direct_steps import DirectSteps
from pysqlq.client.running.relatives import GetBatch, StoredRelatives
from pysqlq.config import values
from pysqlq.db.link import Link
from pysqlq.errors import DatabaseError
from pysqlq.execution.executor import Executor
from pysqlq.execution.seats import Seats
from pysqlq.execution.services import Host, Services
from pysqlq.loops import in_thread
from pysqlq.store import Store
from pysqlq.tasks.recurring import ConfiguredProducer, load_recurring
from pysqlq.tasks.registry import Registry
from pysqlq.values.records import REPORT_TASK, Claim, JobSummary

_PAGE_SIZE = 1000
_NO_ERRORS = ("snoozed", "discarded", "waiting", "interrupted")


class WorkOff(NamedTuple):
    limit: int | None
    queues: str | list[str]
    future: bool
    raise_errors: bool


@dataclass
class Runner:
    registry: Registry
    connections: Connections
    producer: ConfiguredProducer
    publisher: Publisher
    get_batch: GetBatch

    def work_off(self, wanted: WorkOff, connection: object) -> int:
        link = self.connections.work_off_link(connection, is_given=connection is not None)
        return self._work_off(wanted, connection, link)

    async def awork_off(self, wanted: WorkOff, connection: object) -> int:
        """A thread claims the jobs and runs the plain ones, as in a worker, and hands the rest to the caller's loop."""
        connections = self.connections
        chosen = connections.chosen_in_task(connection)
        if not inspect.iscoroutinefunction(getattr(chosen, "commit", None)):
            return await connections.off_loop(lambda: self.work_off(wanted, connection), is_long=True)
        # This refuses a connection to another database, or finds that the jobs are not to be sought on this one.
        link = await connections.in_thread(
            chosen, lambda used: connections.work_off_link(used, is_given=connection is not None)
        )
        link = link and AsyncConnectionLink(connections, chosen, link.dialect)
        return await in_thread(lambda: self._work_off(wanted, connection, link), is_long=True)

    def _work_off(self, wanted: WorkOff, connection: object, link: Link | None) -> int:
        registry, connections = self.registry, self.connections
        commands = load_recurring(self.producer, registry)[1]
        process_id = secrets.randbits(53)
        limit = values.checked("limit", values.optional(values.integer(0)), wanted.limit)
        queues = list(values.checked("queues", values.names, wanted.queues))
        # What the jobs enqueue must be in the test's transaction too, or it would outlive the test.
        is_joined = link and connection is not None and not link.autocommits()
        with (
            connections.inner_block(link) if link and is_joined else nullcontext(),
            nullcontext(Store(link)) if link else connections.store() as store,
        ):
            get_batch = connections.bound(self.get_batch)
            relatives = StoredRelatives(registry.codec, get_batch, lambda: nullcontext(store), connection)
            steps = DirectSteps(store, process_id, None if link else connections.bound(connections.own_link))
            seats = Seats(1)
            host = Host(process_id, connections.settings.database, seats, seats)
            services = Services(registry, relatives, steps, StoredCompleter(connections, process_id), host)
            executor = Executor(services, connections.settings, commands, hears_ctrl_c=True)
            store.publish(self.publisher.rules())
            abilities = {"transactional": registry.transactional_tasks(), "workflows": True}
            store.register(process_id, {"kind": "inline", "queues": queues, **abilities})
            try:
                run = _Run(store, executor, relatives, steps, process_id, _FutureJobs(store) if wanted.future else None)
                return run.until_empty(limit, wanted.raise_errors)
            finally:
                with suppress(DatabaseError):  # A job may have broken the test's transaction.
                    store.deregister(process_id)


@dataclass
class _Run:
    store: Store
    executor: Executor
    relatives: StoredRelatives
    steps: DirectSteps
    process_id: int
    future: "_FutureJobs | None"
    seq: int = 0

    def until_empty(self, limit: int | None, raise_errors: bool) -> int:
        ran = 0
        claims = self._work([], 1) if limit != 0 else []
        while ran != limit:
            if not claims:
                if not self._find_more():
                    break
                claims = self._work([], 1)
                continue
            claim = claims.pop(0)
            job = self.executor.job(claim)
            task = self.executor.find(claim)
            if task and task.is_async:  # Django refuses a query under an event loop.
                self.relatives.read_early(claim.id)
            outcome = self.executor.run(job, task)
            self.steps.save_again()
            if self.future:
                self.future.ran(claim.id, is_waiting=bool(job.steps and job.steps.awaited))
            ran += not claim.needs_keys and claim.task != REPORT_TASK
            is_error = raise_errors and job.error and json.loads(outcome)["outcome"] not in _NO_ERRORS
            if job.error and (is_error or isinstance(job.error, KeyboardInterrupt)):
                self._work([outcome], 0)
                raise job.error
            claims += self._work([outcome], int(ran != limit and not claims))
        return ran

    def _find_more(self) -> bool:
        if self.store.follow_up(self.process_id) or self.store.dispatch(_PAGE_SIZE) or self.store.break_all_waits():
            return True
        return bool(self.future and self.future.bring_one_forward())

    def _work(self, outcomes: list[str], wanted: int) -> list[Claim]:
        self.seq += 1
        return self.store.work(self.process_id, self.seq, outcomes, wanted, 0, "{}")


class _FutureJobs:
    """The scheduled jobs that have not had their turn, earliest first."""

    def __init__(self, store: Store) -> None:
        self._seen: set[int] = set()
        self._store = store
        self._waiting: list[tuple[datetime, int]] = []  # This is a heap.
        self._sleepers: list[int] = []
        self._newest_id = 0

    def ran(self, job_id: int, *, is_waiting: bool) -> None:
        """A job that has gone to sleep has not had its whole run, so it may be brought forward again."""
        if is_waiting:
            self._seen.discard(job_id)
            self._sleepers.append(job_id)
        else:
            self._seen.add(job_id)

    def bring_one_forward(self) -> bool:
        if self._waiting:  # The last job may have enqueued one that comes before these, or gone to sleep.
            self._add(self._listed(None, self._newest_id))
            self._add(job for each in self._sleepers for job in self._store.list_jobs(1, low_id=each, high_id=each))
        self._sleepers = []
        if not self._waiting:
            self._newest_id = max((job.id for job in self._store.list_jobs(1, newest_first=True)), default=0)
            self._add(self._listed("scheduled", 0))
        if not self._waiting:
            return False
        job_id = heapq.heappop(self._waiting)[1]
        # It may have fallen due, and run, since it was listed. If it now waits for a signal, it must not time out.
        if job_id not in self._seen and self._store.list_jobs(1, state="scheduled", low_id=job_id, high_id=job_id):
            self._seen.add(job_id)
            self._store.run_now([job_id])
        return True

    def _add(self, jobs: Iterator[JobSummary]) -> None:
        for job in jobs:
            self._newest_id = max(self._newest_id, job.id)
            if job.state == "scheduled" and job.id not in self._seen:
                heapq.heappush(self._waiting, (job.run_at, job.id))

    def _listed(self, state: str | None, after_id: int) -> Iterator[JobSummary]:
        while True:
            page = self._store.list_jobs(_PAGE_SIZE, state=state, low_id=after_id + 1)
            yield from page
            if len(page) < _PAGE_SIZE:
                return
            after_id = page[-1].id
