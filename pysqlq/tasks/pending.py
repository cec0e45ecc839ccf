"""A job before it is enqueued, and the handle on it afterwards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from pysqlq.codec import Codec
from pysqlq.config import Settings
from pysqlq.errors import PysqlqError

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


class InlineHandle(JobHandle[R]):
    """A job that ran at once, under delay_jobs=False."""

    __slots__ = ("_result",)

    def __init__(self, producer: Producer, result: R) -> None:
        super().__init__(producer, 0)
        self._result = result

    def wait(self, timeout: float | None = None) -> R:
        return self._result
