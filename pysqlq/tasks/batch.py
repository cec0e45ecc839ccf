"""The handle on a batch."""

from collections.abc import Iterable
from typing import Any, Protocol

from pysqlq.tasks.pending import JobHandle, ResultSource
from pysqlq.values.records import Progress


class Filler(Protocol):
    """What a batch needs from its client."""

    def add(self, batch: "Batch", jobs: Iterable[object], connection: object) -> list[JobHandle[Any]]: ...

    async def aadd(self, batch: "Batch", jobs: Iterable[object], connection: object) -> list[JobHandle[Any]]: ...

    def progress(self, batch: "Batch") -> Progress: ...


class Batch(JobHandle[None]):
    """A batch is a job, so it can be waited for, and given as `after`, like any other."""

    __slots__ = ("_filler",)

    def __init__(self, results: ResultSource, filler: Filler, batch_id: int | None = None) -> None:
        super().__init__(results, batch_id)
        self._filler = filler

    def __repr__(self) -> str:
        return f"<Batch {self._id}>"

    def add(self, *jobs: object, connection: object = None) -> list[JobHandle[Any]]:
        """Enqueues members, all or none. Each argument is a job, or an iterable of jobs."""
        return self._filler.add(self, jobs, connection)

    async def aadd(self, *jobs: object, connection: object = None) -> list[JobHandle[Any]]:
        return await self._filler.aadd(self, jobs, connection)

    def progress(self) -> Progress:
        return self._filler.progress(self)
