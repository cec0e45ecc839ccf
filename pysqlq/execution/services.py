"""What a running job can reach. A worker, work_off and inline jobs each have their own."""

from typing import Any, NamedTuple, Protocol

from pysqlq.errors import JobStopped
from pysqlq.execution.seats import Seats
from pysqlq.execution.step_calls import StepStore
from pysqlq.tasks.batch import Batch
from pysqlq.tasks.registry import Registry


class StopSource(Protocol):
    def stop_reason(self) -> JobStopped | None: ...

    def stalled_company(self) -> int: ...


class Relatives(Protocol):
    """Finds what a job is tied to. Few jobs ask, so a claim does not carry it."""

    def inputs(self, job_id: int) -> list[Any]: ...

    def batch(self, job_id: int) -> Batch | None: ...


class Completer(Protocol):
    """Completes a job in the transaction of an application's connection."""

    def complete(self, job_id: int, connection: object, result: str | None) -> None: ...

    async def acomplete(self, job_id: int, connection: object, result: str | None) -> None: ...

    async def has_committed(self, job_id: int, *, on_loop: bool) -> bool: ...


class Host(NamedTuple):
    """The registered process that a job runs in."""

    process_id: int
    database: str | None
    threads: Seats
    loop: Seats


class Services(NamedTuple):
    registry: Registry
    relatives: Relatives
    step_store: StepStore
    completer: Completer
    host: Host | None = None
