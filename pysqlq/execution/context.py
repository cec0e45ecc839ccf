"""The job that is running here, as its own code and its hooks see it."""

import asyncio
import functools
import json
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from datetime import datetime
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, overload

from pysqlq.codec import split_call
from pysqlq.config import values
from pysqlq.errors import ArgumentError, DatabaseError, JobInterrupted, JobStopped, PysqlqError, StepError, is_outage
from pysqlq.execution.joins import joined_ids
from pysqlq.execution.progress import Reporter
from pysqlq.execution.services import Host, Services, StopSource
from pysqlq.execution.siblings import OwnCode
from pysqlq.execution.step_calls import finish
from pysqlq.execution.steps import Duration, Parent, Steps, Wait, checked
from pysqlq.loops import in_thread
from pysqlq.tasks.batch import Batch
from pysqlq.tasks.pending import InlineId, JobHandle
from pysqlq.values.records import Claim, Step, moment

if TYPE_CHECKING:
    from pysqlq.client import Client

P = ParamSpec("P")
R = TypeVar("R")
log = logging.getLogger("pysqlq")

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.02, 1.0
_MOST_AWAITED_SIGNALS = 100
Joinable = JobHandle[Any] | int
_first_use = threading.Lock()  # Several threads of a job may come to its first step at once.


class RunningJob:
    __slots__ = (
        "_call",
        "_inputs",
        "_services",
        "_stops",
        "claim",
        "completion",
        "error",
        "has_jammed",
        "has_returned",
        "instance",
        "is_late",
        "is_over",
        "jam",
        "own_task",
        "reporter",
        "result",
        "run_time",
        "steps",
    )

    def __init__(self, claim: Claim, services: Services, stops: StopSource | None) -> None:
        self.claim = claim
        self.result: Any = None
        self.error: BaseException | None = None
        self.run_time: float | None = None  # These are the seconds that its code ran, once that has ended.
        self.has_returned = False  # Its own code is over, and only hooks are left. It is set only if it has any.
        self.instance: Any = None  # A dataclass task, or an integration, keeps its state for the attempt here.
        self.is_late: Callable[[], bool] | None = None  # This says whether its place at a rate is too old to use.
        self.steps: Steps | None = None  # Most jobs have none, so it is made on first use.
        self.reporter: Reporter | None = None  # So is this, for its progress.
        self.is_over = False  # Its function has ended, so what that has left running may begin no step.
        self.own_task: asyncio.Task[Any] | None = None  # An async job's function runs in this asyncio task.
        self.jam: tuple[object, float] | None = None  # This says what keeps its `wait` from ending, and since when.
        self.has_jammed = False
        self.completion: tuple[Any] | None = None  # This holds the result, once the job has called `complete`.
        self._services = services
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
    def client(self) -> "Client":
        """The client whose database the job is in."""
        client: Client = self._services.registry.client
        return client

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
        """The results of its parents, in order. A batch gives its Progress, and a job that did not succeed None."""
        if self._inputs is None:
            self._inputs = self._read_inputs()
        return self._inputs

    def _read_inputs(self) -> list[Any]:
        """An outage is not the job's fault and must cost it no attempt, so in a worker it waits for the database."""
        pause = _SHORTEST_PAUSE
        while True:
            try:
                return self._services.relatives.inputs(self.id)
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
        return await in_thread(lambda: self.inputs)

    @property
    def batch(self) -> Batch | None:
        """The batch that this job is a member of."""
        return self._services.relatives.batch(self.id)

    def arguments(self) -> tuple[Sequence[Any], dict[str, Any]]:
        """Read on first use, so that records are loaded inside the `around` hooks."""
        if self._call is None:
            self._call = self._fitted(self._services.registry.codec.decode(self.claim.args))
        return self._call

    async def aarguments(self) -> tuple[Sequence[Any], dict[str, Any]]:
        if self._call is None:
            self._call = self._fitted(await self._services.registry.codec.adecode(self.claim.args))
        return self._call

    def _fitted(self, stored: Any) -> tuple[Sequence[Any], dict[str, Any]]:
        task = self._services.registry.by_name.get(self.claim.task)
        return task.fitted(*split_call(stored)) if task else split_call(stored)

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
        return (self.steps and self.steps.learned_stop()) or (self._stops.stop_reason() if self._stops else None)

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

    def step(self, name: str, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Calls the function and stores its result. A later run of this job gets that result, without the call."""
        returns = self._services.registry.value_types.returned_by(function)
        result: R = self._use_steps().step(name, functools.partial(function, *args, **kwargs), returns)
        return result

    @overload
    async def astep(
        self, name: str, function: Callable[P, Awaitable[R]], /, *args: P.args, **kwargs: P.kwargs
    ) -> R: ...
    @overload
    async def astep(self, name: str, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R: ...
    async def astep(self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        called = args[0] if function is asyncio.to_thread and args else function
        returns = self._services.registry.value_types.returned_by(called)
        return await self._use_steps().astep(name, functools.partial(function, *args, **kwargs), returns)

    def sleep(self, name: str, duration: Duration) -> None:
        """Ends this run, and has the job run again from its top once the time has passed."""
        finish(self._use_steps().wait(Wait("sleep", name, duration), on_loop=False))

    async def asleep(self, name: str, duration: Duration) -> None:
        await self._use_steps().wait(Wait("sleep", name, duration), on_loop=True)

    def receive(self, name: str, timeout: Duration | None = None, *, returns: Any = None) -> Any:
        """The payload of the signal with this name, for which it waits as `sleep` does. Raises TimeoutError."""
        return finish(self._receive(name, timeout, returns, on_loop=False))

    async def areceive(self, name: str, timeout: Duration | None = None, *, returns: Any = None) -> Any:
        return await self._receive(name, timeout, returns, on_loop=True)

    async def _receive(self, name: str, timeout: Duration | None, returns: Any, *, on_loop: bool) -> Any:
        typed = self._services.registry.value_types.named(returns)
        return typed.load(await self._use_steps().wait(Wait("receive", name, timeout), on_loop=on_loop), name)

    def receive_any(
        self, name: str, signals: Iterable[str], timeout: Duration | None = None, *, returns: Any = None
    ) -> tuple[str, Any]:
        """The name and the payload of whichever of these signals came first. Raises TimeoutError."""
        return finish(self._receive_any(name, signals, timeout, returns, on_loop=False))

    async def areceive_any(
        self, name: str, signals: Iterable[str], timeout: Duration | None = None, *, returns: Any = None
    ) -> tuple[str, Any]:
        return await self._receive_any(name, signals, timeout, returns, on_loop=True)

    async def _receive_any(
        self, name: str, signals: Iterable[str], timeout: Duration | None, returns: Any, *, on_loop: bool
    ) -> tuple[str, Any]:
        typed = self._services.registry.value_types.named(returns)
        listed = list(signals) if isinstance(signals, Iterable) and not isinstance(signals, str) else []
        if not 0 < len(listed) <= _MOST_AWAITED_SIGNALS:
            raise StepError(f'the receive_any "{name}" takes a list of 1 to {_MOST_AWAITED_SIGNALS} names of signals')
        names = [checked("the name of a signal", values.name, each) for each in listed]
        signal, payload = await self._use_steps().wait(Wait("receive_any", name, timeout, names), on_loop=on_loop)
        return signal, typed.load(payload, name)

    def join(
        self, name: str, jobs: Joinable | Iterable[Joinable], timeout: Duration | None = None, *, returns: Any = None
    ) -> Any:
        """The jobs' results, for which it waits as `sleep` does. Raises JobFailed and TimeoutError."""
        return finish(self._join(name, jobs, timeout, returns, on_loop=False))

    async def ajoin(
        self, name: str, jobs: Joinable | Iterable[Joinable], timeout: Duration | None = None, *, returns: Any = None
    ) -> Any:
        return await self._join(name, jobs, timeout, returns, on_loop=True)

    async def _join(self, name: str, jobs: object, timeout: Duration | None, returns: Any, *, on_loop: bool) -> Any:
        ids, is_one = joined_ids(name, jobs, self.id, self._services.host and self._services.host.database)
        typed = self._services.registry.value_types.named(returns, is_list=not is_one)
        inline = [each for each in ids if isinstance(each, InlineId)]
        if inline and len(inline) < len(ids):
            raise StepError(f'the join "{name}" is given both stored jobs and jobs that ran inline')
        if inline or not (ids or self._services.host):
            results = [each.joined() for each in inline]
            return typed.load(results[0] if is_one else results, name)
        return typed.load(await self._use_steps().wait(Wait("join", name, timeout, ids, is_one), on_loop=on_loop), name)

    def checkpoint(self, value: Any) -> None:
        """Stores how far the job has come, in place of the last checkpoint."""
        finish(self._use_steps().checkpoint(value, on_loop=False))

    async def acheckpoint(self, value: Any) -> None:
        await self._use_steps().checkpoint(value, on_loop=True)

    @property
    def last_checkpoint(self) -> Any:
        """It is None until the job has stored one."""
        return (self.steps or self.resume_from(())).last_checkpoint()

    def set_progress(self, value: Any) -> None:
        """Has a JSON value stored for others to read. It never waits for the database, and never stops the job."""
        if self.reporter is None:
            with _first_use:
                self.reporter = self.reporter or Reporter(self.id, self._services.step_store)
        self.reporter.set(value)

    def is_async_task(self, name: str) -> bool | None:
        task = self._services.registry.find(name)
        return task.is_async if task else None

    @property
    def host(self) -> Host | None:
        """An inline job has none."""
        return self._services.host

    def resume_from(self, stored: Iterable[Step]) -> Steps:
        services = self._services
        job, codec = Parent(self.id, services.host and services.host.database), services.registry.codec
        own = OwnCode(self.own_task, lambda: running.get(None) is self)
        with _first_use:
            self.steps = self.steps or Steps(job, services.step_store, codec, self._reason_to_stop_here, own, stored)
        return self.steps

    def _use_steps(self) -> Steps:
        if self.is_over and in_last_hooks.get() is not self:
            raise JobInterrupted("its run has ended")
        return self.steps or self.resume_from(())

    def _reason_to_stop_here(self) -> JobStopped | None:
        """A job that may not rerun would fail by stopping for a shutdown, so it uses what time it has left."""
        reason = self.stop_reason()
        return (
            None if isinstance(reason, JobInterrupted) and not self._options.get("rerun_interrupted", True) else reason
        )

    @property
    def _options(self) -> Mapping[str, Any]:
        task = self._services.registry.find(self.task)
        return task.options if task else {}

    def complete(self, connection: object = None, result: Any = None) -> None:
        """Makes the job's success part of the connection's transaction. Raises CompletionRefused."""
        self._services.completer.complete(self.id, connection, self._begin_completion(result))

    async def acomplete(self, connection: object = None, result: Any = None) -> None:
        await self._services.completer.acomplete(self.id, connection, self._begin_completion(result))

    def _begin_completion(self, result: Any) -> str | None:
        task = self._services.registry.find(self.task)
        if not (task and task.options.get("transactional")):
            raise StepError(f'complete needs the task "{self.task}" to be declared with transactional=True')
        if self.steps:
            self.steps.raise_if_suspended()
        try:
            encoded = None if result is None else task.encode_result(result)
        except ArgumentError as error:
            raise StepError(f"the result can't be stored: {error}") from None
        self.completion = (result,)
        return encoded


running: ContextVar[RunningJob] = ContextVar("pysqlq_job")
in_last_hooks: ContextVar[RunningJob | None] = ContextVar("pysqlq_last_hooks", default=None)


def current_job() -> RunningJob:
    try:
        return running.get()
    except LookupError:
        raise PysqlqError("current_job() was called outside a job") from None
