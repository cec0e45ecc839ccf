"""Storing jobs, on the application's connection if one is given, and else on the client's own."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from typing import Any, TypeVar

from pysqlq.client.connections import Connections
from pysqlq.client.enqueueing.groups import chunks_of, options_text
from pysqlq.errors import ConnectionLost, DatabaseError, EnqueueError, EnqueueUncertain
from pysqlq.store import Store
from pysqlq.tasks.pending import PendingJob
from pysqlq.tasks.registry import Registry

T = TypeVar("T")


class Writer:
    def __init__(self, registry: Registry, connections: Connections) -> None:
        self._registry = registry
        self._connections = connections

    def write_one(self, job: PendingJob, connection: object) -> tuple[int, bool | None]:
        """Gives the id, and whether a twin absorbed the job, which only its task's declaration may tell in advance."""
        is_unique = "unique_key" in job.options
        try:
            given = job.with_ids().options if job.options else {}
            options = options_text(job.task, given | {"mark_absorbed": True} if is_unique else given)
            marked_id = self._write(connection, Store.enqueue, job.task, job.encoded_args, options)
        except BaseException as error:
            job.tell_watchers(error)
            raise
        if job.watchers:
            job.tell_watchers(abs(marked_id))
        return abs(marked_id), marked_id < 0 if is_unique or job.task in self._registry.tasks else None

    def write_all(self, jobs: Iterable[PendingJob], connection: object) -> list[int]:
        watched: dict[int, PendingJob] = {}

        def with_ids() -> Iterator[PendingJob]:
            for position, job in enumerate(jobs):
                if job.watchers:
                    watched[position] = job
                yield job.with_ids() if job.options else job

        try:
            chunks = chunks_of(with_ids())
            opening = list(itertools.islice(chunks, 2))
            ids = self._write(connection, _store_chunks, opening, chunks) if opening else []
        except BaseException as error:
            for job in watched.values():
                job.tell_watchers(error)
            raise
        for position, job in watched.items():
            job.tell_watchers(ids[position])
        return ids

    def _write(self, connection: object, write: Callable[..., T], *arguments: Any) -> T:
        link = None if connection is None else self._connections.application_link(connection)
        commits_itself = False
        try:
            with nullcontext(link) if link else self._connections.own_link() as used:
                commits_itself = used.autocommits()  # In a batch's block, the client's own connection does not.
                return write(self._connections.store_on(used), *arguments)
        except DatabaseError as error:
            raise not_enqueued(error, may_have_committed=commits_itself) from error


def _store_chunks(store: Store, opening: list[str], rest: Iterator[str]) -> list[int]:
    """A single chunk is atomic by itself."""
    with store.link.atomic() if len(opening) > 1 else nullcontext():
        return [job_id for chunk in itertools.chain(opening, rest) for job_id in store.enqueue_all(chunk)]


def not_enqueued(error: DatabaseError, *, may_have_committed: bool) -> EnqueueError:
    error.__cause__ = None  # The driver's full message can quote the row, and with it the arguments.
    if isinstance(error, ConnectionLost) and may_have_committed:
        return EnqueueUncertain(f"the job may or may not have been enqueued: {error}")
    return EnqueueError(f"can't enqueue: {error}")
