"""A job before it is enqueued, and the handle on it afterwards."""

import json
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, Protocol, TypeVar

from pysqlq.codec import Codec, PlainInt
from pysqlq.db.identity import is_same_queue
from pysqlq.errors import EnqueueError, JobFailed, PysqlqError
from pysqlq.values.durations import Seconds
from pysqlq.values.records import BATCH_TASK, DEFAULT_QUEUE, Job, JobSummary, Progress

R = TypeVar("R")


@dataclass(slots=True)
class PendingJob:
    """An enqueue hook may change `options`, which are those of the SQL call."""

    task: str
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    encoded_args: str
    options: dict[str, Any]
    connection: object = None
    # An enqueue hook may list callbacks here, which are given the job's id, or the error that kept it from having one.
    watchers: list[Callable[[int | BaseException], object]] | None = None

    def tell_watchers(self, ending: int | BaseException) -> None:
        while self.watchers:
            self.watchers.pop()(ending)

    def ties(self) -> list[Any]:
        """The parents and the batch, as ids, or as handles that have none yet."""
        after, batch = self.options.get("after"), self.options.get("batch")
        return [tie for tie in (*(after if isinstance(after, list) else [after]), batch) if tie is not None]

    def has_handles(self) -> bool:
        if "after" not in self.options:
            return "batch" in self.options and isinstance(self.options["batch"], JobHandle)
        return any(isinstance(tie, JobHandle) for tie in self.ties())

    def with_ids(self, *, missing: int | None = None) -> "PendingJob":
        """Replaces the handles among its parents and its batch. `missing` stands for one that still has no id."""
        if not self.has_handles():
            return self

        def id_of(tie: object) -> object:
            if isinstance(tie, list):
                return list(map(id_of, tie))
            if not isinstance(tie, JobHandle) or tie.has_id:
                return id_or_handle(tie)
            if missing:
                return missing
            raise EnqueueError(
                f"can't enqueue {self.task}: its parent or its batch is enqueued only when a transaction commits, "
                "so give it that transaction's connection too"
            )

        return self.with_options(
            **{name: id_of(self.options[name]) for name in ("after", "batch") if name in self.options}
        )

    def with_options(self, **options: Any) -> "PendingJob":
        options = self.options | options
        return PendingJob(self.task, self.args, self.kwargs, self.encoded_args, options, self.connection, self.watchers)


class Producer(Protocol):
    """What tasks need from their client, or from their set."""

    @property
    def codec(self) -> Codec: ...

    @property
    def client(self) -> object: ...

    def submit(self, job: PendingJob) -> "JobHandle[Any]": ...

    async def asubmit(self, job: PendingJob) -> "JobHandle[Any]": ...

    def refusal(self, task: str, error: PysqlqError) -> PysqlqError: ...


class ResultSource(Protocol):
    """What handles need from their client."""

    @property
    def origin(self) -> str | None:
        """The URL of the queue that a handle which is made now comes from."""

    def wait(self, job_id: int, timeout: Seconds | None = None, origin: str | None = None) -> Any: ...

    async def await_result(self, job_id: int, timeout: Seconds | None = None, origin: str | None = None) -> Any: ...

    def watch(self, job_id: int, timeout: Seconds | None = None, origin: str | None = None) -> Iterator[Job]: ...

    def awatch(self, job_id: int, timeout: Seconds | None = None, origin: str | None = None) -> AsyncIterator[Job]: ...


ELSEWHERE = "elsewhere"  # This is the origin of another queue's handle once it has been stored, as no URL ever is.


class ForeignHandle(EnqueueError):
    def __str__(self) -> str:
        return "the handle is of a job in another queue, and its number means another job here; use that queue's client"


def is_from(job: object, url: str | None) -> bool:
    """A plain id can only be taken at its word."""
    origin: str | None = job.origin if isinstance(job, JobHandle | Tie) else None
    return origin is None or (origin is not ELSEWHERE and is_same_queue(origin, url))


class Tie(PlainInt):
    """Among a job's options, the id that a handle gave."""

    origin: str | None
    handle: "JobHandle[Any]"


class JobHandle(Generic[R]):
    __slots__ = ("__weakref__", "_id", "_results", "absorbed", "origin")

    def __init__(self, results: ResultSource, job_id: int | None = None, absorbed: bool | None = False) -> None:
        self._results = results
        self._id = job_id
        self.origin = None if type(job_id) is InlineId else results.origin
        # This says whether a waiting job with the same unique key stands for the new one. None means not known.
        self.absorbed = None if job_id is None else absorbed

    def __repr__(self) -> str:
        return f"<JobHandle {self._id}>"

    def comes_from(self, results: ResultSource) -> bool:
        return self._results is results

    @property
    def has_id(self) -> bool:
        return self._id is not None

    @property
    def id(self) -> int:
        if self._id is None:
            raise PysqlqError("this job has no id yet: it is enqueued when the transaction commits")
        return self._id

    def enqueued_as(self, job_id: int, absorbed: bool | None = False) -> None:
        self._id, self.absorbed = job_id, absorbed

    def wait(self, timeout: Seconds | None = None) -> R:
        """The job's result. Raises JobFailed if it failed or was cancelled, and TimeoutError."""
        result: R = self._results.wait(self.id, timeout, self.origin)
        return result

    async def aresult(self, timeout: Seconds | None = None) -> R:
        """The awaitable form of `wait`."""
        result: R = await self._results.await_result(self.id, timeout, self.origin)
        return result

    def watch(self, timeout: Seconds | None = None) -> Iterator[Job]:
        """The job now, and at each change of its state or progress, until it has ended. Raises TimeoutError."""
        return self._results.watch(self.id, timeout, self.origin)

    def awatch(self, timeout: Seconds | None = None) -> AsyncIterator[Job]:
        return self._results.awatch(self.id, timeout, self.origin)


class InlineId(PlainInt):
    """The id of a job that runs at once, under delay_jobs=False, with what a database would keep of it.

    It is 0 for a job. A batch's is below 0, so that it can be found again from the number alone.
    """

    def __init__(self, _number: int = 0, /) -> None:
        self.handle: JobHandle[Any] | None = None  # It is set once another job is tied to this one.
        self.state = "blocked"
        self.was_skipped = False
        self.pending: PendingJob | None = None  # A batch has none.
        self.result: Any = None
        self.as_stored: Callable[[], Any] = lambda: None  # This gives the result as another job would read it.
        self.progress: Any = None
        self.error: BaseException | None = None
        self.on_end: list[Callable[[], None]] = []
        self.name: str | None = None  # Only a batch has one.
        self.meta = "{}"  # This is JSON, and is kept only for a batch.
        self.members: list[InlineId] = []
        self.batch: InlineId | None = None

    def outcome(self) -> Any:
        if self.state == "blocked":
            raise PysqlqError("this job waits for a batch whose block is still open")
        if self.state != "finished":
            raise JobFailed(f"the job {self.state}: {self.error}") from self.error
        return self.result

    def counts(self) -> Progress:
        """This is for a batch."""
        counts, now = Counter(member.state for member in self.members), datetime.now(UTC)
        endings = counts["blocked"], counts["finished"], counts["failed"], counts["cancelled"]
        times = now, None if self.state == "blocked" else now
        return Progress(self, self.name or "", self.state, len(self.members), *endings, *times, json.loads(self.meta))

    def joined(self) -> Any:
        """What a join gives for it."""
        self.outcome()
        return self.as_input()

    def as_input(self) -> Any:
        return self.as_stored() if self.name is None else self.counts()

    def as_ended(self) -> Job:
        """What `watch` gives for it."""
        if self.state == "blocked":
            self.outcome()
        pending, now = self.pending or PendingJob(BATCH_TASK, (), {}, "[]", {}), datetime.now(UTC)
        options, has_run = pending.options, self.pending is not None and not self.was_skipped
        placement = options.get("queue", DEFAULT_QUEUE), self.state, options.get("priority", 0), int(has_run), 0
        contents = (
            json.loads(pending.encoded_args),
            options.get("meta", {}),
            self.result,
            str(self.error) if self.error else None,
        )
        return Job(
            self, pending.task, *placement, *contents, now, now, now, now, None, None, [], progress=self.progress
        )


def id_or_handle(job: Any) -> Any:
    """A handle stands for its id. It stays a handle while it has none, until its transaction commits."""
    return job.id if isinstance(job, JobHandle) and job.has_id else job


def tie_to(job: Any) -> Any:
    """As id_or_handle, but it keeps the handle's origin until it is known which queue the job goes to."""
    if isinstance(job, Job | JobSummary):
        return job.id
    found = id_or_handle(job)
    if found is job or type(found) is not int:
        if found is not job and isinstance(found, InlineId):
            found.handle = job
        return found
    tie = Tie(found)
    tie.origin, tie.handle = job.origin, job
    return tie
