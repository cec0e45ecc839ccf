"""Every way of enqueueing."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from typing import Any, TypeVar

from pysqlq.client.connections import Connections
from pysqlq.client.enqueueing.groups import chunks_of, options_text
from pysqlq.client.managing.results import Results
from pysqlq.client.running.inline import InlineRunner, is_inline_by_ties
from pysqlq.codec import plain
from pysqlq.config import Settings
from pysqlq.db.link import Link
from pysqlq.errors import (
    ArgumentError,
    ConnectionLost,
    DatabaseError,
    EnqueueError,
    EnqueueUncertain,
    PysqlqError,
)
from pysqlq.execution.hooks import fire
from pysqlq.store import Store
from pysqlq.tasks.options import EnqueueOptions, to_sql_options
from pysqlq.tasks.pending import JobHandle, PendingJob, id_or_handle
from pysqlq.tasks.registry import Registry
from pysqlq.tasks.task import Task

T = TypeVar("T")
Arguments = Sequence[Any] | Mapping[str, Any] | None

# No job has this id, so the database fails a job whose parent's savepoint was rolled back, and says why.
_ROLLED_BACK_ID = 10**18 - 1


class Enqueuer:
    def __init__(self, registry: Registry, connections: Connections, results: Results, inline: InlineRunner) -> None:
        self._registry = registry
        self._connections = connections
        self.codec = registry.codec
        self.wait, self.await_result = results.wait, results.await_result
        self._inline = inline

    @property
    def settings(self) -> Settings:
        return self._connections.settings

    def refusal(self, task: str, error: PysqlqError) -> PysqlqError:
        """The error to raise for a job that could not even be made, of which a tracer is told."""
        refusal = error if isinstance(error, EnqueueError) else EnqueueError(f"can't enqueue {task}: {error}")
        for observe in self._registry.refusal_observers:
            observe(task, refusal)
        return refusal

    def job(self, task: object, args: Arguments, options: EnqueueOptions) -> PendingJob:
        if not (args is None or isinstance(args, Mapping | list | tuple)):
            raise EnqueueError(f"args must be a dict (by name) or a list (by position), not {type(args).__name__}")
        positional, named = ((), args) if isinstance(args, Mapping) else (args or (), {})
        if isinstance(task, Task):
            return task.using(**options).job(*positional, **named)
        if job_class := self._registry.job_classes.get(type(task)):
            return job_class.job(task, options)
        if not isinstance(task, str):
            raise EnqueueError(f"{_in_outline(task)} is not a task, a task's name, or an instance of a dataclass task")
        task = str(plain(task))
        if declared := self._registry.find(task):
            return declared.job(positional, named, options)
        try:
            encoded = self.codec.encode_call(positional, named)
            return PendingJob(
                task, positional, named, encoded, to_sql_options(options, self.codec), options.get("connection")
            )
        except (ArgumentError, EnqueueError) as error:
            raise self.refusal(task, error) from None

    def submit(self, job: PendingJob) -> JobHandle[Any]:
        try:
            if not self._announce(job):
                return JobHandle(self, self._run_inline(job))
            connection = self._connections.chosen(job.connection)
            if connection is not None and self.waits_for_commit(job):
                return self._after_commit([job], connection)[0]
        except BaseException as error:
            job.tell_watchers(error)
            raise
        return JobHandle(self, *self._write_one(connection, job))

    def _run_inline(self, job: PendingJob) -> int:
        job = _with_ids(job)
        job.tell_watchers(0)
        return self._inline.submit(job)

    async def asubmit(self, job: PendingJob) -> JobHandle[Any]:
        def submit(connection: object) -> JobHandle[Any]:
            job.connection = connection
            return self.submit(job)

        return await self._connections.in_thread(job.connection, submit)

    def enqueue_all(self, jobs: Iterable[object], connection: object) -> list[int]:
        pending = (job if type(job) is PendingJob else self.whole_job(job) for job in jobs)
        first = next(pending, None)
        if first is None:
            return []
        connection = first.connection if connection is None else connection
        delayed = self._delayed(itertools.chain([first], pending), connection, [])
        chosen = self._connections.chosen(connection)
        if chosen is not None and self.waits_for_commit(first):
            self._after_commit(delayed, chosen)
            return []
        return self._write_all(chosen, delayed)

    def submit_all(self, jobs: Iterable[PendingJob], connection: object, *, after_commit: bool) -> list[JobHandle[Any]]:
        """For jobs that are tied to one batch, and so are all stored or all run inline."""
        ran_inline: list[int] = []
        delayed = self._delayed(jobs, connection, ran_inline)
        if after_commit:
            return self._after_commit(delayed, connection)
        return [JobHandle(self, job_id) for job_id in self._write_all(connection, delayed) or ran_inline]

    def _after_commit(self, jobs: Iterable[PendingJob], connection: object) -> list[JobHandle[Any]]:
        on_commit, held = self._connections.commit_watcher(connection), list(map(_snapshot, jobs))
        handles: list[JobHandle[Any]] = [JobHandle(self) for _ in held]

        def write() -> None:
            jobs = [_with_ids(job, is_committed=True) for job in held]
            if len(jobs) == 1:
                handles[0].enqueued_as(*self._write_one(None, jobs[0]))
                return
            for handle, job_id in zip(handles, self._write_all(None, jobs), strict=True):
                handle.enqueued_as(job_id)

        on_commit(write)
        return handles

    async def aenqueue_all(self, jobs: Iterable[object], connection: object) -> list[int]:
        return await self._connections.in_thread(connection, lambda given: self.enqueue_all(jobs, given))

    def whole_job(self, job: object) -> PendingJob:
        if type(job) not in self._registry.job_classes:
            raise EnqueueError(
                f"enqueue_all takes jobs made by task.job(...) or client.job(...), not {_in_outline(job)}"
            )
        return self.job(job, None, {})

    def _announce(self, job: PendingJob) -> bool:
        """Runs the enqueue hooks, and says whether the job is to be stored rather than run now."""
        task = self._registry.tasks.get(job.task)
        if "enqueue" in self._registry.hooks.by_event or (task and "enqueue" in task.hooks.by_event):
            fire(self._registry, "enqueue", task, job)
        if ("after" in job.options or "batch" in job.options) and (is_inline := is_inline_by_ties(job)) is not None:
            return not is_inline
        return self._connections.delays(job)

    def _delayed(self, jobs: Iterable[PendingJob], connection: object, ran_inline: list[int]) -> Iterator[PendingJob]:
        for job in jobs:
            if job.connection is not None and job.connection is not connection:
                raise EnqueueError("enqueue_all uses one connection: pass it as enqueue_all(jobs, connection=...)")
            if self._announce(job):
                yield job
            else:
                ran_inline.append(self._run_inline(job))

    def waits_for_commit(self, job: PendingJob) -> bool:
        if (self._connections.queue_is_elsewhere() and not self._connections.is_confined) or _has_handles(job):
            return True
        # A member goes as its batch does.
        task = None if "batch" in job.options else self._registry.tasks.get(job.task)
        default = self.settings.enqueue_after_transaction_commit
        return bool(task.options.get("enqueue_after_transaction_commit", default) if task else default)

    def _write(self, link: Link | None, write: Callable[[Store], T]) -> T:
        commits_itself = False
        try:
            with nullcontext(link) if link else self._connections.own_link() as used:
                commits_itself = used.autocommits()  # In a batch's block, the client's own connection does not.
                return write(self._connections.store_on(used))
        except DatabaseError as error:
            raise not_enqueued(error, may_have_committed=commits_itself) from error

    def _write_one(self, connection: object, job: PendingJob) -> tuple[int, bool | None]:
        """Gives the id, and whether a twin absorbed the job, which only its task's declaration may tell in advance."""
        is_unique = "unique_key" in job.options
        try:
            given = _with_ids(job).options if job.options else {}
            options = options_text(job.task, given | {"mark_absorbed": True} if is_unique else given)
            link = None if connection is None else self._connections.application_link(connection)
            marked_id = self._write(link, lambda store: store.enqueue(job.task, job.encoded_args, options))
        except BaseException as error:
            job.tell_watchers(error)
            raise
        if job.watchers:
            job.tell_watchers(abs(marked_id))
        return abs(marked_id), marked_id < 0 if is_unique or job.task in self._registry.tasks else None

    def _write_all(self, connection: object, jobs: Iterable[PendingJob]) -> list[int]:
        watched: dict[int, PendingJob] = {}

        def with_ids() -> Iterator[PendingJob]:
            for position, job in enumerate(jobs):
                if job.watchers:
                    watched[position] = job
                yield _with_ids(job) if job.options else job

        try:
            ids = self._write_chunks(connection, chunks_of(with_ids()))
        except BaseException as error:
            for job in watched.values():
                job.tell_watchers(error)
            raise
        for position, job in watched.items():
            job.tell_watchers(ids[position])
        return ids

    def _write_chunks(self, connection: object, chunks: Iterator[str]) -> list[int]:
        opening = list(itertools.islice(chunks, 2))
        if not opening:
            return []

        def write(store: Store) -> list[int]:
            with ExitStack() as transaction:
                if len(opening) > 1:
                    transaction.enter_context(store.link.atomic())
                return [job_id for chunk in itertools.chain(opening, chunks) for job_id in store.enqueue_all(chunk)]

        return self._write(None if connection is None else self._connections.application_link(connection), write)


def not_enqueued(error: DatabaseError, *, may_have_committed: bool) -> EnqueueError:
    error.__cause__ = None  # The driver's full message can quote the row, and with it the arguments.
    if isinstance(error, ConnectionLost) and may_have_committed:
        return EnqueueUncertain(f"the job may or may not have been enqueued: {error}")
    return EnqueueError(f"can't enqueue: {error}")


def _in_outline(value: object) -> str:
    """Names a thing without its repr, which may show a job's arguments."""
    name = getattr(value, "__qualname__", None)
    return name if isinstance(name, str) else f"a {type(value).__qualname__}"


def _snapshot(job: PendingJob) -> PendingJob:
    """A checked copy for after the commit, as the caller may change the options meanwhile."""
    ties = {name: job.options[name] for name in ("after", "batch") if name in job.options}
    rest = options_text(job.task, {name: value for name, value in job.options.items() if name not in ties})
    options_text(job.task, [tie for tie in job.ties() if not isinstance(tie, JobHandle)])
    return job.with_options(**json.loads(rest or "{}"), **ties)


def _with_ids(job: PendingJob, *, is_committed: bool = False) -> PendingJob:
    """Replaces the handles among its parents and its batch, which had no ids when it was made."""
    if not _has_handles(job):
        return job

    def id_of(tie: object) -> object:
        if not isinstance(tie, JobHandle) or tie.has_id:
            return id_or_handle(tie)
        if is_committed:
            return _ROLLED_BACK_ID
        raise EnqueueError(
            f"can't enqueue {job.task}: its parent or its batch is enqueued only when a transaction commits, "
            "so give it that transaction's connection too"
        )

    given = {name: job.options[name] for name in ("after", "batch") if name in job.options}
    return job.with_options(
        **{name: list(map(id_of, tie)) if isinstance(tie, list) else id_of(tie) for name, tie in given.items()}
    )


def _has_handles(job: PendingJob) -> bool:
    options = job.options
    if "after" not in options:
        return "batch" in options and isinstance(options["batch"], JobHandle)
    return any(isinstance(tie, JobHandle) for tie in job.ties())
