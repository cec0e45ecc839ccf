"""Every way of enqueueing."""

import itertools
import marshal
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from typing import Any, TypeVar

from pysqlq.client.connections import Connections
from pysqlq.client.managing import JobManager
from pysqlq.codec import plain, to_json
from pysqlq.config import Settings
from pysqlq.db.link import Link
from pysqlq.errors import (
    ArgumentError,
    ConnectionLost,
    DatabaseError,
    EnqueueError,
    EnqueueUncertain,
)
from pysqlq.execution.executor import Executor
from pysqlq.execution.hooks import fire
from pysqlq.records import DEFAULT_QUEUE, Claim
from pysqlq.store import Store
from pysqlq.tasks.options import EnqueueOptions, to_sql_options
from pysqlq.tasks.pending import InlineHandle, JobHandle, PendingJob
from pysqlq.tasks.registry import Registry
from pysqlq.tasks.task import Task

T = TypeVar("T")
Arguments = Sequence[Any] | Mapping[str, Any] | None

_CHUNK_JOBS = 2000
_CHUNK_CHARACTERS = 500_000


class Enqueuer:
    def __init__(self, registry: Registry, connections: Connections, jobs: JobManager) -> None:
        self._registry = registry
        self._connections = connections
        self.codec = registry.codec
        self._jobs = jobs

    @property
    def settings(self) -> Settings:
        return self._connections.settings

    def wait(self, job_id: int, timeout: float | None = None) -> Any:
        return self._jobs.wait(job_id, timeout)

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
        if task in self._registry.tasks:
            return self._registry.tasks[task].job(positional, named, options)
        try:
            encoded = self.codec.encode_call(positional, named)
            return PendingJob(
                task, positional, named, encoded, to_sql_options(options, self.codec), options.get("connection")
            )
        except ArgumentError as error:
            raise EnqueueError(f"can't enqueue {task}: {error}") from None

    def submit(self, job: PendingJob) -> JobHandle[Any]:
        if not self._announce(job):
            return InlineHandle(self, self._run_inline(job))
        options = _options_text(job)
        handle: JobHandle[Any] = JobHandle(self)

        def write(link: Link | None) -> None:
            handle.enqueued_as(self._write(link, lambda store: store.enqueue(job.task, job.encoded_args, options)))

        connection = self._connections.chosen(job.connection)
        if connection is None:
            write(None)
        elif self._waits_for_commit(job):
            self._connections.commit_watcher(connection)(lambda: write(None))
        else:
            write(self._connections.application_link(connection))
        return handle

    async def asubmit(self, job: PendingJob) -> JobHandle[Any]:
        def submit(connection: object) -> JobHandle[Any]:
            job.connection = connection
            return self.submit(job)

        return await self._connections.in_thread(job.connection, submit)

    def enqueue_all(self, jobs: Iterable[object], connection: object) -> list[int]:
        pending = (job if type(job) is PendingJob else self._whole_job(job) for job in jobs)
        first = next(pending, None)
        if first is None:
            return []
        connection = first.connection if connection is None else connection
        chunks = _chunks(self._delayed(itertools.chain([first], pending), connection))
        chosen = self._connections.chosen(connection)
        if chosen is not None and self._waits_for_commit(first):
            on_commit, held = self._connections.commit_watcher(chosen), list(chunks)
            on_commit(lambda: self._write_chunks(None, iter(held)))
            return []
        return self._write_chunks(chosen, chunks)

    async def aenqueue_all(self, jobs: Iterable[object], connection: object) -> list[int]:
        return await self._connections.in_thread(connection, lambda given: self.enqueue_all(jobs, given))

    def _whole_job(self, job: object) -> PendingJob:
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
        return self._connections.delays(job)

    def _delayed(self, jobs: Iterable[PendingJob], connection: object) -> Iterator[PendingJob]:
        for job in jobs:
            if job.connection is not None and job.connection is not connection:
                raise EnqueueError("enqueue_all uses one connection: pass it as enqueue_all(jobs, connection=...)")
            if self._announce(job):
                yield job
            else:
                self._run_inline(job)

    def _run_inline(self, pending: PendingJob) -> Any:
        executor = Executor(self._registry, self.settings, {})
        queue, meta = pending.options.get("queue", DEFAULT_QUEUE), to_json(pending.options.get("meta", {}))
        job = executor.job(
            Claim(0, pending.task, queue, pending.encoded_args, meta, 1, time.time(), False, False, 1, None)
        )
        executor.run(job, executor.find(job.claim))
        if job.error:
            raise job.error
        return job.result

    def _waits_for_commit(self, job: PendingJob) -> bool:
        if self._connections.queue_is_elsewhere() and not self._connections.is_confined:
            return True
        task = self._registry.tasks.get(job.task)
        default = self.settings.enqueue_after_transaction_commit
        return bool(task.options.get("enqueue_after_transaction_commit", default) if task else default)

    def _write(self, link: Link | None, write: Callable[[Store], T]) -> T:
        commits_itself = link is None or link.autocommits()
        try:
            with nullcontext(link) if link else self._connections.own_link() as used:
                return write(self._connections.store_on(used))
        except DatabaseError as error:
            error.__cause__ = None  # The driver's full message can quote the row, and with it the arguments.
            if isinstance(error, ConnectionLost) and commits_itself:
                raise EnqueueUncertain(f"the job may or may not have been enqueued: {error}") from error
            raise EnqueueError(f"can't enqueue: {error}") from error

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


def _in_outline(value: object) -> str:
    """Names a thing without its repr, which may show a job's arguments."""
    name = getattr(value, "__qualname__", None)
    return name if isinstance(name, str) else f"a {type(value).__qualname__}"


def _options_text(job: PendingJob) -> str | None:
    try:
        text = to_json(job.options) if job.options else None
        if "\0" in job.task:
            raise ValueError("its name has a NUL character")
        f"{job.task}{text}".encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise EnqueueError(f"can't enqueue {job.task!r:.80}: its name or options can't be stored: {error}") from None
    return text


def _fingerprint(job: PendingJob) -> bytes | str | None:
    """Equal only for options that are stored alike. Under ==, 1 is True and 1.0, and the order of keys is lost."""
    try:
        # This is several times faster than JSON, and is never read back. Later versions also record what is shared.
        return marshal.dumps(job.options, 2) if job.options else None
    except ValueError:  # It takes only the built-in types themselves.
        return _options_text(job)


def _chunks(jobs: Iterable[PendingJob]) -> Iterator[str]:
    """Arguments for sqlq_enqueue_all. Neighbours with the same task and options share a group."""
    # A group's options become text at once, as the caller may change them to make the next job.
    groups: list[tuple[str, str, list[str]]] = []
    count = size = 0
    shared = None
    for job in jobs:
        fingerprint = _fingerprint(job)
        if not groups or fingerprint != shared or job.task != groups[-1][0]:
            shared, options = fingerprint, _options_text(job) or "{}"
            size += len(options)
            groups.append((job.task, options, []))
        groups[-1][2].append(to_json(job.encoded_args))
        count += 1
        size += len(job.encoded_args)
        if count >= _CHUNK_JOBS or size >= _CHUNK_CHARACTERS:
            yield _groups_text(groups)
            groups, count, size = [], 0, 0
    if groups:
        yield _groups_text(groups)


def _groups_text(groups: list[tuple[str, str, list[str]]]) -> str:
    texts = (
        f'{{"task":{to_json(task)},"options":{options},"args":[{",".join(args)}]}}' for task, options, args in groups
    )
    return f"[{','.join(texts)}]"
