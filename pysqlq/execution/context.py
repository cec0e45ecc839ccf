"""The job that is running here, as its own code and its hooks see it."""

import asyncio
import json
import logging
import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from datetime import datetime
from typing import Any, Protocol

from pysqlq.codec import Codec
from pysqlq.errors import DatabaseError, JobStopped, PysqlqError, is_outage
from pysqlq.records import Claim, moment
from pysqlq.tasks.batch import Batch

log = logging.getLogger("pysqlq")

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.02, 1.0


class StopSource(Protocol):
    def stop_reason(self) -> JobStopped | None: ...

    def stalled_company(self) -> int: ...


class Relatives(Protocol):
    """Finds what a job is tied to. Few jobs ask, so a claim does not carry it."""

    def inputs(self, job_id: int) -> list[Any]: ...

    def batch(self, job_id: int) -> Batch | None: ...


class RunningJob:
    __slots__ = (
        "_call",
        "_codec",
        "_inputs",
        "_relatives",
        "_stops",
        "claim",
        "error",
        "instance",
        "is_late",
        "result",
    )

    def __init__(self, claim: Claim, codec: Codec, relatives: Relatives, stops: StopSource | None) -> None:
        self.claim = claim
        self.result: Any = None
        self.error: BaseException | None = None
        self.instance: Any = None  # A dataclass task, or an integration, keeps its state for the attempt here.
        self.is_late: Callable[[], bool] | None = None  # This says whether its place at a rate is too old to use.
        self._codec = codec
        self._relatives = relatives
        self._inputs: list[Any] | None = None
        self._stops = stops
        self._call: tuple[Sequence[Any], dict[str, Any]] | None = None

    def __repr__(self) -> str:
        return f"job {self.id} ({self.task})"

    @property
    def id(self) -> int:
        return self.claim.id

    @property
    def task(self) -> str:
        return self.claim.task

    @property
    def queue(self) -> str:
        return self.claim.queue

    @property
    def attempt(self) -> int:
        """1 on the first."""
        return self.claim.attempt

    @property
    def run_at(self) -> datetime:
        """When it was due: for a recurring task, the tick."""
        return moment(self.claim.run_at)

    @property
    def meta(self) -> dict[str, Any]:
        meta: dict[str, Any] = json.loads(self.claim.meta or "{}")
        return meta

    @property
    def inputs(self) -> list[Any]:
        """The results of the jobs that this one came after, in that order. One that did not succeed gives None."""
        if self._inputs is None:
            self._inputs = self._read_inputs()
        return self._inputs

    def _read_inputs(self) -> list[Any]:
        """An outage is not the job's fault and must cost it no attempt, so in a worker it waits for the database."""
        pause = _SHORTEST_PAUSE
        while True:
            try:
                return self._relatives.inputs(self.id)
            except DatabaseError as error:
                if self._stops is None or not is_outage(error):
                    raise
                if pause == _SHORTEST_PAUSE:
                    log.warning("%s waits for its inputs: %s", self, error)
            self.raise_if_stop_requested()
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    async def ainputs(self) -> list[Any]:
        """Reads the inputs without blocking the event loop."""
        return await asyncio.to_thread(lambda: self.inputs)

    @property
    def batch(self) -> Batch | None:
        """The batch that this job is a member of."""
        return self._relatives.batch(self.id)

    def arguments(self) -> tuple[Sequence[Any], dict[str, Any]]:
        """Read on first use, so that records are loaded inside the `around` hooks."""
        if self._call is None:
            self._call = self._codec.decode_call(self.claim.args)
        return self._call

    @property
    def is_loaded(self) -> bool:
        return self._call is not None

    @property
    def args(self) -> Sequence[Any]:
        return self.arguments()[0]

    @property
    def kwargs(self) -> dict[str, Any]:
        return self.arguments()[1]

    def stop_reason(self) -> JobStopped | None:
        return self._stops.stop_reason() if self._stops else None

    def stalled_company(self) -> int:
        """If other jobs may have kept this one from running, how many are in doubt. Otherwise 0."""
        return self._stops.stalled_company() if self._stops else 0

    def forget_error(self) -> None:
        """Frees the locals that the error's tracebacks hold. In cycles, they would wait for the garbage collector."""
        errors, seen, self.error = [self.error], set(), None
        while errors:
            if (error := errors.pop()) is not None and id(error) not in seen:
                seen.add(id(error))
                error.__traceback__ = None  # Clearing its frames would also close any coroutine that is in it.
                errors += (error.__cause__, error.__context__)
                errors += error.exceptions if isinstance(error, BaseExceptionGroup) else ()

    @property
    def stop_requested(self) -> bool:
        """By max_run_time, a cancel or a shutdown."""
        return self.stop_reason() is not None

    def raise_if_stop_requested(self) -> None:
        if reason := self.stop_reason():
            raise reason


running: ContextVar[RunningJob] = ContextVar("pysqlq_job")


def current_job() -> RunningJob:
    try:
        return running.get()
    except LookupError:
        raise PysqlqError("current_job() was called outside a job") from None
