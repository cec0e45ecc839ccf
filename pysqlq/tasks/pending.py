"""A job before it is enqueued, and the handle on it afterwards."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from pysqlq.codec import Codec, PlainInt
from pysqlq.config import Settings
from pysqlq.errors import JobFailed, PysqlqError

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

    def ties(self) -> list[Any]:
        """The parents and the batch, as ids, or as handles that have none yet."""
        after, batch = self.options.get("after"), self.options.get("batch")
        return [tie for tie in (*(after if isinstance(after, list) else [after]), batch) if tie is not None]

    def with_options(self, **options: Any) -> "PendingJob":
        return PendingJob(self.task, self.args, self.kwargs, self.encoded_args, self.options | options, self.connection)


class Producer(Protocol):
    """What tasks need from their client."""

    @property
    def codec(self) -> Codec: ...

    @property
    def settings(self) -> Settings: ...

    def submit(self, job: PendingJob) -> "JobHandle[Any]": ...

    async def asubmit(self, job: PendingJob) -> "JobHandle[Any]": ...

    def wait(self, job_id: int, timeout: float | None = None) -> Any: ...


class JobHandle(Generic[R]):
    __slots__ = ("_id", "_producer")

    def __init__(self, producer: Producer, job_id: int | None = None) -> None:
        self._producer = producer
        self._id = job_id

    def __repr__(self) -> str:
        return f"<JobHandle {self._id}>"

    @property
    def has_id(self) -> bool:
        return self._id is not None

    @property
    def id(self) -> int:
        if self._id is None:
            raise PysqlqError("this job has no id yet: it is enqueued when the transaction commits")
        return self._id

    def enqueued_as(self, job_id: int) -> None:
        self._id = job_id

    def wait(self, timeout: float | None = None) -> R:
        """The job's result. Raises JobFailed if it failed or was cancelled, and TimeoutError."""
        result: R = self._producer.wait(self.id, timeout)
        return result


class InlineId(PlainInt):
    """The id of a job that runs at once, under delay_jobs=False, with what a database would keep of it.

    It is 0 for a job. A batch's is below 0, so that it can be found again from the number alone.
    """

    def __init__(self, _number: int = 0, /) -> None:
        self.state = "blocked"
        self.result: Any = None
        self.error: BaseException | None = None
        self.on_end: list[Callable[[], None]] = []
        self.name: str | None = None  # Only a batch has one.
        self.members: list[InlineId] = []
        self.batch: InlineId | None = None

    def outcome(self) -> Any:
        if self.state == "blocked":
            raise PysqlqError("this job waits for a batch whose block is still open")
        if self.state != "finished":
            raise JobFailed(f"the job {self.state}: {self.error}") from self.error
        return self.result


def id_or_handle(job: Any) -> Any:
    """A handle stands for its id. It stays a handle while it has none, until its transaction commits."""
    return job.id if isinstance(job, JobHandle) and job.has_id else job
