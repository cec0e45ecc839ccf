"""Adding to batches."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from pysqlq.client.enqueueing.enqueuer import Enqueuer
from pysqlq.client.enqueueing.making import whole_job
from pysqlq.client.managing.jobs import JobManager
from pysqlq.errors import EnqueueError
from pysqlq.tasks.batch import Batch
from pysqlq.tasks.pending import InlineId, JobHandle, PendingJob, id_or_handle, is_from
from pysqlq.values.records import BATCH_TASK, Progress


class Batches:
    def __init__(self, enqueuer: Enqueuer, jobs: JobManager) -> None:
        self.connections = enqueuer.connections
        self.enqueuer = enqueuer
        self.jobs = jobs
        self.inline = enqueuer.inline

    def get(self, batch_id: int, connection: object = None) -> Batch:
        """It reads nothing, so a producer's grant is enough. Adding checks the id."""
        return Batch(self.enqueuer.results, BatchFiller(self, connection), self.inline.find_batch(batch_id))

    def progress(self, batch_id: int) -> Progress:
        found = self.inline.find_batch(batch_id)
        if isinstance(found, InlineId) and found.name is not None:
            return found.counts()
        return self.jobs.progress(found)

    def pending(self, arguments: Iterable[object]) -> Iterator[PendingJob]:
        """Each argument is a job, or an iterable of jobs."""
        for given in arguments:
            is_one = isinstance(given, str) or hasattr(given, "perform")  # A dataclass job may be iterable itself.
            for job in given if isinstance(given, Iterable) and not is_one else [given]:
                yield job if type(job) is PendingJob else whole_job(self.enqueuer.registry, job)


class BatchFiller:
    """Adds to a batch, on the given connection or else the client's."""

    def __init__(self, batches: Batches, connection: object) -> None:
        self._batches = batches
        self._connection = connection

    def add(self, batch: Batch, jobs: Iterable[object], connection: object) -> list[JobHandle[Any]]:
        with self._in_queue_of(batch):
            return self._add(batch, jobs, connection)

    def _add(self, batch: Batch, jobs: Iterable[object], connection: object) -> list[JobHandle[Any]]:
        enqueuer = self._batches.enqueuer
        chosen = self._batches.connections.chosen(self._connection if connection is None else connection)
        as_member = PendingJob(BATCH_TASK, (), {}, "[]", {"batch": id_or_handle(batch)})
        is_inline = isinstance(as_member.options["batch"], InlineId)
        after_commit = chosen is not None and not is_inline and enqueuer.after_commit.takes(as_member)
        return enqueuer.submit_all(self._members(batch, jobs), chosen, after_commit=after_commit)

    async def aadd(self, batch: Batch, jobs: Iterable[object], connection: object) -> list[JobHandle[Any]]:
        given = self._connection if connection is None else connection
        return await self._batches.connections.in_thread(given, lambda used: BatchFiller.add(self, batch, jobs, used))

    def progress(self, batch: Batch) -> Progress:
        with self._in_queue_of(batch):
            return self._batches.progress(batch.id)

    def _in_queue_of(self, batch: Batch) -> AbstractContextManager[None]:
        connections = self._batches.connections
        return connections.along(connections.route_to(batch.origin))

    def _members(self, batch: Batch, jobs: Iterable[object]) -> Iterator[PendingJob]:
        batch_id = id_or_handle(batch)
        for job in self._batches.pending(jobs):
            if "batch" in job.options and (
                job.options["batch"] != batch_id or not is_from(job.options["batch"], batch.origin)
            ):
                raise EnqueueError(f"can't enqueue {job.task}: it already names another batch")
            yield job.with_options(batch=batch_id)
