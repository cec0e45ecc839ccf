"""One run's view of its job's steps, sleeps, signals and checkpoint. Whether each is done is for SQL to say."""

import asyncio
import inspect
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from datetime import datetime
from typing import Any, Protocol, TypeVar

from pysqlq.codec import Codec, to_json
from pysqlq.config import values
from pysqlq.errors import ArgumentError, ConfigError, JobCancelled, JobInterrupted, JobStopped, JobSuspended, StepError
from pysqlq.values.durations import Seconds, in_seconds
from pysqlq.values.records import Step, StepAnswer, StepKind

T = TypeVar("T")
Duration = Seconds | datetime

_TIME_TO_STORE_WHEN_CANCELLED = 1.0


class StepStore(Protocol):
    """Where a run's progress goes. It answers with futures, so that a thread and an event loop can both wait."""

    def load(self, job_id: int) -> Future[list[Step]]: ...

    def save(self, entry: str) -> Future[StepAnswer]: ...


def at_once(value: T) -> Future[T]:
    """The answer of a store that does its work as it is asked."""
    future: Future[T] = Future()
    future.set_result(value)
    return future


class Steps:
    def __init__(
        self,
        job_id: int,
        store: StepStore,
        codec: Codec,
        stop_reason: Callable[[], JobStopped | None],
        stored: Iterable[Step],
    ) -> None:
        self._job_id = job_id
        self._store = store
        self._codec = codec
        self._stop_reason = stop_reason
        self._stored = {step.name: step for step in stored}
        self._used: set[str] = set()
        self._checkpoint = self._stored[None].value if None in self._stored else None
        self._has_read_checkpoint = False
        self._learned_stop: tuple[type[JobStopped], str] | None = None
        self.awaited: str | None = None  # This names the sleep or the signal for which the run must end.

    def step(self, name: str, call: Callable[[], Any]) -> Any:
        name, stored = self._begin("step", name)
        if stored is None:
            try:
                value = call()
            except BaseException:
                self._used.discard(name)  # Nothing was stored, so the job may try the step again.
                raise
            if inspect.iscoroutine(value):
                value.close()
                raise StepError(f'step "{name}" calls an async function, so it needs "await job.astep(...)"')
            stored = self._save("step", name, value=self._encode(f'the value of step "{name}"', value))
        return self._codec.decode(stored)

    async def astep(self, name: str, call: Callable[[], Any]) -> Any:
        name, stored = self._begin("step", name)
        if stored is None:
            try:
                value = call()
                value = await value if inspect.isawaitable(value) else value
            except BaseException:
                self._used.discard(name)
                raise
            stored = await self._asave("step", name, value=self._encode(f'the value of step "{name}"', value))
        return await self._codec.adecode(stored)

    def wait(self, kind: StepKind, name: str, duration: Duration | None) -> Any:
        """Sleeps, or receives a signal."""
        name, stored = self._begin(kind, name)
        return self._codec.decode(stored or self._save(kind, name, wait=_seconds(kind, duration)))

    async def await_(self, kind: StepKind, name: str, duration: Duration | None) -> Any:
        name, stored = self._begin(kind, name)
        return await self._codec.adecode(stored or await self._asave(kind, name, wait=_seconds(kind, duration)))

    def checkpoint(self, value: Any) -> None:
        self._save("checkpoint", None, **self._checkpoint_details(value))

    async def acheckpoint(self, value: Any) -> None:
        await self._asave("checkpoint", None, **self._checkpoint_details(value))

    def _checkpoint_details(self, value: Any) -> dict[str, Any]:
        self.raise_if_suspended()
        self._checkpoint = self._encode("the checkpoint", value)
        # A job that never reads its checkpoint starts over each time, so one that crashes must not seem to progress.
        return {"value": self._checkpoint, "resumes": self._has_read_checkpoint}

    def last_checkpoint(self) -> Any:
        self._has_read_checkpoint = True
        return None if self._checkpoint is None else self._codec.decode(self._checkpoint)

    def learned_stop(self) -> JobStopped | None:
        """A reason to stop that came with an answer, which is sooner than the supervisor would tell of it."""
        return self._learned_stop and self._learned_stop[0](self._learned_stop[1])

    def raise_if_suspended(self) -> None:
        """A job that has caught its suspension still does nothing more in this run."""
        if self.awaited is not None:
            raise JobSuspended(f'it waits for "{self.awaited}"')

    def _raise_if_stopped(self) -> None:
        if reason := self._stop_reason():
            raise reason

    def _begin(self, kind: StepKind, name: str) -> tuple[str, str | None]:
        """Takes the name, and gives the JSON that is stored under it, if this part of the job is done."""
        self.raise_if_suspended()
        # A replay may pass thousands of names, all checked before.
        if type(name) is not str or name not in self._stored:
            name = _checked(f"the name of a {kind}", values.name, name)
        if name in self._used:
            raise StepError(f'the name "{name}" is used twice in this job; each step, sleep and receive needs its own')
        step = self._stored.pop(name, None)
        if step is None:
            self._raise_if_stopped()
        self._used.add(name)
        if step is None or step.state == "waiting":
            return name, None
        if step.state == "done" and step.kind == kind:
            return name, step.value or "null"
        return name, self._value(kind, name, StepAnswer(step.state if step.kind == kind else "conflict", step.value))

    def _send(self, kind: StepKind, name: str | None, details: dict[str, Any]) -> Future[StepAnswer]:
        return self._store.save(to_json({"id": self._job_id, "kind": kind, "name": name, **details}))

    def _save(self, kind: StepKind, name: str | None, **details: Any) -> str:
        return self._accept(kind, name, details, self._send(kind, name, details).result())

    async def _asave(self, kind: StepKind, name: str | None, **details: Any) -> str:
        answer = asyncio.wrap_future(self._send(kind, name, details))
        try:
            await asyncio.shield(answer)
        except asyncio.CancelledError:  # The step must reach the database before the job's outcome does.
            await asyncio.wait([answer], timeout=_TIME_TO_STORE_WHEN_CANCELLED)
            raise
        return self._accept(kind, name, details, answer.result())

    def _accept(self, kind: StepKind, name: str | None, details: dict[str, Any], answer: StepAnswer) -> str:
        if answer.answer == "lost":
            self._learned_stop = JobInterrupted, "its worker no longer holds it"
            raise JobInterrupted(self._learned_stop[1])
        if answer.is_cancelled:
            self._learned_stop = JobCancelled, "it was cancelled"
        if answer.answer == "waiting":
            self.awaited = self.awaited or name
            self.raise_if_suspended()
        self._raise_if_stopped()
        return self._value(kind, name, answer._replace(value=answer.value or details.get("value")))

    def _value(self, kind: StepKind, name: str | None, answer: StepAnswer) -> str:
        if answer.answer == "timed out":
            raise TimeoutError(f'the signal "{name}" did not come in time')
        if answer.answer == "conflict":
            raise StepError(f'an earlier run used the name "{name}" for something other than a {kind}')
        if answer.answer == "full":
            raise StepError(
                f'the {kind} "{name}" can\'t be stored, as a job may have 50,000 steps with 64 MiB of values; '
                "use a checkpoint for a long loop"
            )
        return answer.value or "null"

    def _encode(self, what: str, value: Any) -> str:
        try:
            return self._codec.encode(value)
        except ArgumentError as error:
            raise StepError(f"{what} can't be stored: {error}") from None


def _checked(label: str, check: values.Check, value: Any) -> Any:
    try:
        return values.checked(label, check, value)
    except ConfigError as error:
        raise StepError(str(error)) from None


def _seconds(kind: StepKind, duration: Duration | None) -> float | None:
    if duration is None and kind == "receive":
        return None
    if isinstance(duration, datetime):
        if duration.utcoffset() is None:
            raise StepError(f"the end of a {kind} must be a datetime with a time zone")
        duration = duration.timestamp() - time.time()
    duration = in_seconds(duration)
    if isinstance(duration, int | float) and duration < 0:  # A time that has passed is no mistake.
        return 0
    return float(_checked(f"the duration of a {kind}", values.seconds(0), duration))
