"""The `with` block that makes a batch."""

import asyncio
import functools
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from types import TracebackType
from typing import Any, TypeVar

from pysqlq.client.blocks import Block
from pysqlq.client.enqueueing.batches import Batches, BatchFiller
from pysqlq.client.enqueueing.making import make_job
from pysqlq.client.enqueueing.writer import not_enqueued
from pysqlq.client.running import inline
from pysqlq.db.link import Link
from pysqlq.errors import DatabaseError, EnqueueError
from pysqlq.tasks.batch import Batch
from pysqlq.tasks.options import EnqueueOptions
from pysqlq.tasks.pending import InlineId, JobHandle, PendingJob, id_or_handle
from pysqlq.values.records import BATCH_TASK

T = TypeVar("T")
_OF_RUNS = ("max_attempts", "max_run_time", "concurrency_key", "concurrency_limit")


class NewBatch(BatchFiller):
    """The block in which a batch, its members and its callbacks are stored, all or none."""

    def __init__(self, batches: Batches, name: str, callbacks: Mapping[str, object], options: EnqueueOptions) -> None:
        """callbacks has a job, several or None under each value of `when`."""
        super().__init__(batches, None)
        if not isinstance(name, str):
            raise EnqueueError(f"a batch's name must be text, not {type(name).__name__}")
        for option in _OF_RUNS:
            if options.get(option) is not None:
                raise EnqueueError(f"a batch itself never runs, so give {option} to its members instead")
        self._job = make_job(batches.enqueuer.registry, BATCH_TASK, [name], options)
        self._callbacks = [
            (when, job) for when, given in callbacks.items() if given is not None for job in batches.pending([given])
        ]
        if any("after" in job.options or "when" in job.options for _, job in self._callbacks):
            raise EnqueueError('the callback of a batch must have no "after" or "when" of its own')
        self._batch = Batch(batches.enqueuer.results, self)
        self._block = Block(None, None)
        self._exits = ExitStack()
        self._link: Link | None = None
        self._used: object = None  # This is the connection as plain code uses it, which an async one differs from.
        self._is_entered = self._is_open = self._has_members = False
        # Under `async with`, a plain add can't use the connection, so its jobs wait here with their handles.
        self._held: list[tuple[list[PendingJob], list[JobHandle[Any]]]] | None = None

    def __enter__(self) -> Batch:
        self._enter_block()
        try:
            self._begin(self._batches.connections.chosen(self._job.connection))
        except BaseException:
            self._leave_block()
            raise
        return self._batch

    def __exit__(self, _type: object, error: BaseException | None, _traceback: TracebackType | None) -> None:
        try:
            self._end(error)
        finally:
            self._leave_block()

    async def __aenter__(self) -> Batch:
        connections = self._batches.connections
        self._enter_block()
        self._held = []
        try:
            await _to_the_end(
                connections.in_thread(self._job.connection, lambda used: self._begin(connections.chosen(used)))
            )
        except BaseException as error:
            await self.__aexit__(None, error, None)
            raise
        return self._batch

    async def __aexit__(self, _type: object, error: BaseException | None, _traceback: TracebackType | None) -> None:
        try:
            await _to_the_end(self._batches.connections.in_thread(self._job.connection, lambda _used: self._end(error)))
        finally:
            self._leave_block()

    def add(self, batch: Batch, jobs: Iterable[object], connection: object) -> list[JobHandle[Any]]:
        if not self._is_open:
            return super().add(batch, jobs, connection)
        members = self._members_in_block(jobs, connection)
        if self._held is None:
            return self._store(members)
        listed = list(members)
        with self._in_queue_of(batch):
            self._held.append((listed, [JobHandle(self._batches.enqueuer.results) for _ in listed]))
        return list(self._held[-1][1])

    async def aadd(self, batch: Batch, jobs: Iterable[object], connection: object) -> list[JobHandle[Any]]:
        if not self._is_open:
            return await super().aadd(batch, jobs, connection)
        members = self._members_in_block(jobs, connection)

        def store(_used: object) -> list[JobHandle[Any]]:
            self._store_held()
            return self._store(members)

        return await _to_the_end(self._batches.connections.in_thread(self._job.connection, store))

    def _enter_block(self) -> None:
        if self._is_entered:
            raise EnqueueError("a batch's block can be entered only once; client.get_batch(id) adds to it later")
        self._is_entered = True
        self._block.outer = self._batches.connections.block.get()
        self._block.url = self._batch.origin = self._batches.connections.url
        self._batches.connections.block.set(self._block)

    def _leave_block(self) -> None:
        self._batches.connections.block.set(self._block.outer)

    def _members_in_block(self, jobs: Iterable[object], connection: object) -> Iterator[PendingJob]:
        if connection is not None and connection is not self._job.connection:
            raise EnqueueError("a batch's block uses one connection: pass it as client.batch(..., connection=...)")
        self._has_members = True
        return self._members(self._batch, jobs)

    def _begin(self, connection: object) -> None:
        connections, job = self._batches.connections, self._job
        self._used = connection
        if self._batches.inline.takes(job, is_batch=True):
            self._batch.enqueued_as(self._batches.inline.begin_batch(job))
            self._is_open = True
            return
        try:
            with ExitStack() as exits:
                if connection is not None and self._batches.enqueuer.after_commit.takes(job):
                    self._on_commit = connections.commit_watcher(connection)
                    self._block.after_commit = []
                elif link := None if connection is None else connections.application_link(connection):
                    self._link = link
                    exits.enter_context(link.atomic())
                else:
                    exits.enter_context(connections.transaction_of(self._block))
                (handle,) = self._store([job])
                self._exits = exits.pop_all()
        except DatabaseError as error:
            raise not_enqueued(error, may_have_committed=False) from error
        if self._block.after_commit is None:
            self._batch.enqueued_as(handle.id)
        else:
            self._block.after_commit.append(lambda: self._batch.enqueued_as(handle.id))
        self._is_open = True

    def _store(self, jobs: Iterable[PendingJob]) -> list[JobHandle[Any]]:
        given = self._job.connection
        jobs = (replace(job, connection=None) if given is not None and job.connection is given else job for job in jobs)
        after_commit = self._block.after_commit is not None
        try:
            with self._in_queue_of(self._batch), self._block.using(self._link) if self._link else nullcontext():
                return self._batches.enqueuer.submit_all(jobs, self._used, after_commit=after_commit)
        except DatabaseError as error:
            raise not_enqueued(error, may_have_committed=False) from error

    def _store_held(self) -> None:
        while self._held:
            jobs, handles = self._held.pop(0)
            for early, stored in zip(handles, self._store(jobs), strict=True):
                if self._block.after_commit is None:
                    early.enqueued_as(stored.id)
                else:
                    self._block.after_commit.append(functools.partial(_copy_id, stored, early))

    def _end(self, error: BaseException | None) -> None:
        was_open, self._is_open = self._is_open, False
        if error is not None or not was_open:
            self._block.after_commit = None
            self._exits.__exit__(type(error) if error else None, error, None)
            return
        batch_id, is_committing = id_or_handle(self._batch), False
        try:
            with self._exits:
                self._store_held()
                # This also finds out if an error has spoilt a transaction of the application's.
                self._store(job.with_options(after=[batch_id], when=when) for when, job in self._callbacks)
                is_committing = True
        except DatabaseError as failure:
            raise not_enqueued(failure, may_have_committed=is_committing) from failure
        finally:
            actions, self._block.after_commit = self._block.after_commit, None

        if isinstance(batch_id, InlineId):
            inline.end_batch(batch_id)
        elif actions is not None:
            self._on_commit(lambda: self._store_together(actions))
        elif not self._has_members:
            self._batches.jobs.follow_up(self._link)

    def _store_together(self, actions: list[Callable[[], object]]) -> None:
        connections = self._batches.connections
        try:
            with connections.inner_block() as block, connections.transaction_of(block):
                for action in actions:
                    action()
        except DatabaseError as error:
            raise not_enqueued(error, may_have_committed=True) from error


def _copy_id(source: JobHandle[Any], target: JobHandle[Any]) -> None:
    target.enqueued_as(source.id)


async def _to_the_end(action: Coroutine[Any, Any, T]) -> T:
    """A cancel waits for the action, whose thread would otherwise go on using the transaction while that is undone."""
    task = asyncio.ensure_future(action)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise
