"""The path of every job that has been made. It passes each of these once, and none of them calls back here.

1. The enqueue hooks see it, and may change its options.
2. `InlineRunner` takes it, if it is to run at once. Otherwise, inside a step, it becomes that job's child.
3. `AfterCommit` holds it, if it must wait for the application's commit.
4. `Writer` stores it.

An async caller takes the same path, away from its event loop.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from pysqlq.client.connections import Connections
from pysqlq.client.enqueueing.after_commit import AfterCommit
from pysqlq.client.enqueueing.making import whole_job
from pysqlq.client.enqueueing.writer import Writer
from pysqlq.client.running.inline import InlineRunner
from pysqlq.config import Settings
from pysqlq.errors import EnqueueError
from pysqlq.execution.hooks import fire_enqueue
from pysqlq.execution.steps import spawning
from pysqlq.tasks.pending import JobHandle, PendingJob, ResultSource
from pysqlq.tasks.registry import Registry


class Enqueuer:
    def __init__(
        self, registry: Registry, connections: Connections, results: ResultSource, inline: InlineRunner
    ) -> None:
        self.registry, self.codec, self.refusal = registry, registry.codec, registry.refusal
        self.client: object = registry.client
        self.connections = connections
        self.results = results
        self.inline = inline
        self._writer = Writer(registry, connections)
        self.after_commit = AfterCommit(registry, connections, results, self._writer)

    @property
    def settings(self) -> Settings:
        return self.connections.settings

    def submit(self, job: PendingJob) -> JobHandle[Any]:
        try:
            fire_enqueue(self.registry, job)
            if self.inline.takes(job):
                return JobHandle(self.results, self.inline.submit(job))
            job = self._tied(job) if job.options or spawning.get() else job
            connection = self.connections.chosen(job.connection)
            if connection is not None and self.after_commit.takes(job):
                return self.after_commit.hold([job], connection)[0]
        except BaseException as error:
            job.tell_watchers(error)
            raise
        return JobHandle(self.results, *self._writer.write_one(job, connection))

    async def asubmit(self, job: PendingJob) -> JobHandle[Any]:
        def submit(connection: object) -> JobHandle[Any]:
            job.connection = connection
            return self.submit(job)

        return await self.connections.in_thread(job.connection, submit)

    def enqueue_all(self, jobs: Iterable[object], connection: object) -> list[int]:
        """Whether the jobs wait for the commit depends on the first."""
        pending = (job if type(job) is PendingJob else whole_job(self.registry, job) for job in jobs)
        first = next(pending, None)
        if first is None:
            return []
        connection = first.connection if connection is None else connection
        to_store = self._to_store(itertools.chain([first], pending), connection, [])
        chosen = self.connections.chosen(connection)
        if chosen is not None and self.after_commit.takes(first):
            self.after_commit.hold(to_store, chosen)
            return []
        return self._writer.write_all(to_store, chosen)

    async def aenqueue_all(self, jobs: Iterable[object], connection: object) -> list[int]:
        return await self.connections.in_thread(connection, lambda given: self.enqueue_all(jobs, given))

    def submit_all(self, jobs: Iterable[PendingJob], connection: object, *, after_commit: bool) -> list[JobHandle[Any]]:
        """For jobs that are tied to one batch, and so are all stored or all run inline."""
        ran_inline: list[int] = []
        to_store = self._to_store(jobs, connection, ran_inline)
        if after_commit:
            return self.after_commit.hold(to_store, connection)
        ids = self._writer.write_all(to_store, connection) or ran_inline
        return [JobHandle(self.results, job_id) for job_id in ids]

    def _to_store(self, jobs: Iterable[PendingJob], connection: object, ran_inline: list[int]) -> Iterator[PendingJob]:
        """The first half of the path, for jobs in bulk."""
        here = self.connections.destination()
        is_usual = here.settings.delay_jobs and not here.should_delay and not spawning.get()
        for job in jobs:
            if job.connection is not None and job.connection is not connection:
                raise EnqueueError("enqueue_all uses one connection: pass it as enqueue_all(jobs, connection=...)")
            fire_enqueue(self.registry, job)
            if is_usual and not job.options:
                yield job
            elif self.inline.takes(job):
                ran_inline.append(self.inline.submit(job))
            else:
                yield self._tied(job)

    def _tied(self, job: PendingJob) -> PendingJob:
        """Checks that its parents and its batch are in this queue. Inside a step, it becomes that job's child."""
        if "after" in job.options or type(job.options.get("batch", 0)) is not int:
            for tie in job.ties():
                self.connections.require_own(tie)
        parent = spawning.get()
        if parent and parent.id > 0 and parent.database == self.connections.url:
            return job.with_options(child_of=parent.id)
        return job
