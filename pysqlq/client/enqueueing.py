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

# In sqlq_enqueue_all, the jobs of one group may differ in these options.
_OWN_OPTIONS = frozenset(
    {"queue", "priority", "wait", "run_at", "unique_key", "concurrency_key", "limit_key", "rate_key"}
)
_CHUNK_JOBS = 2000
_CHUNK_CHARACTERS = 500_000
_ENOUGH_ALIKE = 100  # That many equal jobs are stored faster in a group of their own.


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
        options = _options_text(job.task, job.options)

        def write(store: Store) -> int:
            return store.enqueue(job.task, job.encoded_args, options)

        connection = self._connections.chosen(job.connection)
        if connection is None:
            return JobHandle(self, self._write(None, write))
        if not self._waits_for_commit(job):
            return JobHandle(self, self._write(self._connections.application_link(connection), write))
        handle: JobHandle[Any] = JobHandle(self)
        self._connections.commit_watcher(connection)(lambda: handle.enqueued_as(self._write(None, write)))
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


def _options_text(task: str, options: object) -> str | None:
    try:
        text = to_json(options) if options else None
        if "\0" in task:
            raise ValueError("its name has a NUL character")
        f"{task}{text}".encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise EnqueueError(f"can't enqueue {task!r:.80}: its name or options can't be stored: {error}") from None
    return text


def _fingerprint(task: str, options: dict[str, Any]) -> bytes | str | None:
    """Equal only for options that are stored alike. Under ==, 1 is True and 1.0, and the order of keys is lost."""
    try:
        # This is several times faster than JSON, and is never read back. Later versions also record what is shared.
        return marshal.dumps(options, 2) if options else None
    except ValueError:  # It takes only the built-in types themselves.
        return _options_text(task, options)


class _Group:
    """Neighbouring jobs of one task, whose options are the same but for those that each job may have for itself."""

    def __init__(self, first: PendingJob) -> None:
        self._task = first.task
        # Options become text at once, as the caller may change them to make the next job.
        self.options = _options_text(first.task, first.options) or "{}"
        self._fingerprint = _fingerprint(first.task, first.options)
        self._args = [first.encoded_args]
        self._jobs: list[dict[str, Any]] = []  # It is filled once two jobs differ.
        self._first_own, shared = _split(first.options)
        self._shared_fingerprint = _fingerprint(first.task, shared)

    def add(self, job: PendingJob) -> bool:
        """Says whether the job belongs here."""
        if job.task != self._task:
            return False
        if not self._jobs:
            if _fingerprint(job.task, job.options) == self._fingerprint:
                self._args.append(job.encoded_args)
                return True
            if len(self._args) >= _ENOUGH_ALIKE:
                return False
        own, shared = _split(job.options)
        if _fingerprint(job.task, shared) != self._shared_fingerprint:
            return False
        if not self._jobs:
            self._jobs = [self._first_own | {"args": args} for args in self._args]
            self.options = _options_text(job.task, shared) or "{}"
        own["args"] = job.encoded_args
        self._jobs.append(own)
        return True

    def text(self) -> str:
        jobs = f'"jobs":{_options_text(self._task, self._jobs)}' if self._jobs else f'"args":{to_json(self._args)}'
        return f'{{"task":{to_json(self._task)},"options":{self.options},{jobs}}}'


def _split(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that a job in a group may have for itself, and those that it must share."""
    own, shared = {}, {}
    for name, value in options.items():
        if name in _OWN_OPTIONS and type(value) in (str, int, float):  # These types can't be changed afterwards.
            own[name] = value
        else:
            shared[name] = value
    if "concurrency_limit" in shared and "concurrency_key" in own:
        shared["concurrency_key"] = "overridden"  # A group's options must be valid by themselves.
    return own, shared


def _chunks(jobs: Iterable[PendingJob]) -> Iterator[str]:
    """Arguments for sqlq_enqueue_all."""
    groups: list[_Group] = []
    count = size = 0
    for job in jobs:
        if not groups or not groups[-1].add(job):
            groups.append(_Group(job))
            size += len(groups[-1].options)
        count += 1
        size += len(job.encoded_args)
        if count >= _CHUNK_JOBS or size >= _CHUNK_CHARACTERS:
            yield f"[{','.join(group.text() for group in groups)}]"
            groups, count, size = [], 0, 0
    if groups:
        yield f"[{','.join(group.text() for group in groups)}]"
