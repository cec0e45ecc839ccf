"""One run's view of its job's steps, waits and checkpoint. Whether each is done is for SQL to say."""

import asyncio
import functools
import inspect
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from datetime import datetime
from enum import Enum
from typing import Any, NamedTuple

from pysqlq.codec import Codec
from pysqlq.config import values
from pysqlq.errors import (
    ArgumentError,
    ConfigError,
    JobCancelled,
    JobInterrupted,
    JobStopped,
    JobSuspended,
    PysqlqError,
    Snooze,
    StepError,
)
from pysqlq.execution.caught import Cancelled, Caught, Failure, parts_of
from pysqlq.execution.joins import joined_value
from pysqlq.execution.outcomes import headline
from pysqlq.execution.siblings import OwnCode
from pysqlq.execution.step_calls import StepStore, answer_of, finish
from pysqlq.execution.under_way import UnderWay, this_task
from pysqlq.loops import threads_started
from pysqlq.tasks.typed import ValueType
from pysqlq.values.durations import Seconds, in_seconds
from pysqlq.values.plain import to_json
from pysqlq.values.records import UNENDED, Step, StepAnswer, StepKind

Duration = Seconds | datetime
Call = functools.partial[Any]
_MARGIN = 5.0  # A replay waits this much longer for the job to cancel a step again.


class Parent(NamedTuple):
    """The job whose step is running. What is enqueued in its database meanwhile is its child."""

    id: int
    database: str | None


spawning: ContextVar[Parent | None] = ContextVar("pysqlq_parent", default=None)


class Wait(NamedTuple):
    kind: StepKind
    name: str
    duration: Duration | None
    awaited: list[str] | list[int] | None = None  # These are the signals of a receive_any, or the jobs of a join.
    is_one: bool = False  # A join gives this job's result, and not a list.


class Steps:
    def __init__(
        self,
        job: Parent,
        store: StepStore,
        codec: Codec,
        stop_reason: Callable[[], JobStopped | None],
        own: OwnCode,
        stored: Iterable[Step],
    ) -> None:
        self._job = job
        self._store = store
        self._codec = codec
        self._stop_reason = stop_reason
        self._began = time.monotonic()
        self._stored = {step.name: step for step in stored}
        self._used: set[str] = set()
        self._checkpoint = self._stored[None].value if None in self._stored else None
        self._has_read_checkpoint = False
        self._learned_stop: tuple[type[JobStopped], str] | None = None
        self._caught = Caught(own)
        self._errors_on_their_way: list[tuple[Failure, Future[StepAnswer]]] = []
        self._under_way = UnderWay(stop_reason)
        self._open_wait: tuple[str, object] | None = None  # This has the name of a wait, and the task that is at it.
        self._open_joins: dict[str, str | None] = {}  # An earlier run began these, and each has its jobs' ids.
        self._overlap: str | None = None
        self._is_closing = False
        self.awaited: str | None = None  # This is the key of the wait for which the run must end.

    def step(self, name: str, call: Call, returns: ValueType) -> Any:
        if self._caught.has_unstored:
            finish(self._store_before_fallback(name, call, on_loop=False))
        if isinstance(taken := self._take("step", name), Cancelled):
            raise _given_up(name)
        name, key, stored = taken
        if stored is None:
            with self._under_way.call(on_loop=False) as under_way:
                failure = finish(self._begin_step(name, key, on_loop=False))
                under_way.began, token = self._caught.now(), spawning.set(self._job)
                try:
                    value = call()
                except BaseException as error:
                    self._failed(failure, error, under_way.began, call)
                    raise
                finally:
                    spawning.reset(token)
                if inspect.iscoroutine(value):
                    value.close()
                    raise StepError(f'step "{name}" calls an async function, so it needs "await job.astep(...)"')
                stored = finish(self._save("step", key, False, **self._entry(name, value, returns)))
        return returns.load_step(self._codec.decode(stored), name)

    async def astep(self, name: str, call: Call, returns: ValueType) -> Any:
        if self._caught.has_unstored:
            await self._store_before_fallback(name, call, on_loop=True)
        if isinstance(taken := self._take("step", name), Cancelled):
            with self._under_way.call(on_loop=True) as under_way:
                under_way.is_idle = True
                await asyncio.sleep(2 * taken.seconds + _MARGIN)
            raise _given_up(name)
        name, key, stored = taken
        if stored is None:
            with self._under_way.call(on_loop=True) as under_way:
                failure = await self._begin_step(name, key, on_loop=True)
                under_way.began = self._caught.now()
                tokens = spawning.set(self._job), threads_started.set(self._under_way.threads)
                try:
                    value = call()
                    value = await value if inspect.isawaitable(value) else value
                except BaseException as error:
                    self._failed(failure, error, under_way.began, call)
                    raise
                finally:
                    spawning.reset(tokens[0])
                    threads_started.reset(tokens[1])
                stored = await self._save("step", key, True, **self._entry(name, value, returns))
        return returns.load_step(await self._codec.adecode(stored), name)

    async def _store_before_fallback(self, name: str, call: Call, *, on_loop: bool) -> None:
        if isinstance(name, str) and self._caught.is_fallback(self._caught.key(name), call):
            await self._store_errors(on_loop=on_loop)

    async def _begin_step(self, name: str, key: str, *, on_loop: bool) -> Failure:
        failure = self._caught.take_back(key) or Failure("step", name, key)
        try:
            await self._store_errors(on_loop=on_loop)
        except BaseException as error:
            self._used.discard(name)
            self._caught.add(failure, error if isinstance(error, asyncio.CancelledError) else JobStopped(), 0)
            raise
        return failure

    def _failed(self, failure: Failure, error: BaseException, began: int, call: Call | None = None) -> None:
        self._used.discard(failure.name)  # Nothing was stored, so the job may try the step again.
        failure.call = parts_of(call) if call else []
        self._caught.add(failure, error, began, time.monotonic() - self._began)

    async def wait(self, wait: Wait, *, on_loop: bool) -> Any:
        """Sleeps, receives a signal or joins."""
        self._refuse_overlap(wait.name)
        taken = self._take(wait.kind, wait.name)
        assert not isinstance(taken, Cancelled)
        name, key, stored = taken
        if stored is None:
            self._open_wait = name, this_task()
            try:
                with self._under_way.call(on_loop=on_loop):
                    await self._store_errors(on_loop=on_loop)
                    details = {"wait": _seconds(wait), "value": None if wait.awaited is None else to_json(wait.awaited)}
                    if wait.kind == "join":
                        stored = await self._join(wait, key, details, on_loop)
                    else:
                        stored = await self._save(wait.kind, key, on_loop, **details)
            finally:
                if self.awaited is None:
                    self._open_wait = None
        return await self._codec.adecode(stored) if on_loop else self._codec.decode(stored)

    def _refuse_overlap(self, name: str) -> None:
        """The job could be woken for only one of them, and nothing here tells whether it needs both or the first."""
        other, step = self._open_wait, self._stored.get(name) if isinstance(name, str) else None
        if other and other[1] != this_task() and (step is None or step.state == "waiting"):
            self._overlap = (
                f'the waits "{other[0]}" and "{name}" overlap, but a job can wait for only one at a time; '
                "for the first of several signals or a timeout, use receive_any, and for all, wait for each in turn"
            )
            raise StepError(self._overlap)

    async def _join(self, wait: Wait, key: str, details: dict[str, Any], on_loop: bool) -> str:
        jobs, is_late = None, False
        if self._open_joins.pop(key, None) == details["value"]:  # The job was woken, so they have most likely ended.
            jobs = await answer_of(self._store.list_joined(self._job.id, key), on_loop=on_loop) or None
        while jobs is None or any(job.state in UNENDED for job in jobs):  # One may be retried between the two calls.
            answer = self._accept(key, await answer_of(self._send("join", key, details), on_loop=on_loop))
            if answer.answer not in ("ended", "timed out"):
                return self._value("join", key, answer)
            is_late = answer.answer == "timed out"
            jobs = [] if is_late else await answer_of(self._store.list_joined(self._job.id, key), on_loop=on_loop)
        try:
            if is_late:
                raise TimeoutError(f'the jobs of the join "{wait.name}" did not end in time')
            value = joined_value(wait.name, jobs, self._codec, is_one=wait.is_one)
        except (PysqlqError, TimeoutError) as error:
            self._failed(Failure("join", wait.name, key), error, self._caught.now())
            raise
        return await self._save("join", key, on_loop, state="done", value=value)

    async def checkpoint(self, value: Any, *, on_loop: bool) -> None:
        self.raise_if_suspended()
        text = self._checkpoint = self._encode(None, value)
        self._caught.note_step()
        await self._store_errors(on_loop=on_loop)
        # A job that never reads its checkpoint starts over each time, so one that crashes must not seem to progress.
        await self._save("checkpoint", None, on_loop, value=text, resumes=self._has_read_checkpoint)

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

    async def close(self, error: BaseException | None, *, may_run_again: bool, on_loop: bool) -> None:
        """Ends what the job's code has left under way. Raises StepError if the job must fail for good instead."""
        self._is_closing = True
        escaping = self._caught.escaping(error) if error and may_run_again else []
        has_failed = may_run_again and isinstance(error, Exception) and not isinstance(error, Snooze)
        are_needed = error is not None and not isinstance(error, asyncio.CancelledError)
        try:
            if any(each.key in self._caught.beside for each in escaping):
                await self._under_way.end(are_needed=are_needed, on_loop=on_loop)
                for answer in [self._send("drop", key, {}) for key in self._caught.beside]:
                    await answer_of(answer, on_loop=on_loop)
                escaping = [each for each in escaping if each.key not in self._caught.beside]
            # A step that began after an error was stored may be its fallback. Any other must not keep it from going.
            if any(self._under_way.any_began_after(self._caught.stored_at[each.key]) for each in escaping):
                await self._under_way.end(are_needed=True, on_loop=on_loop)
            keys = [each.key for each in escaping] + (self._caught.left_open(has_failed=has_failed) if error else [])
            answers = [self._send("forget", key, {}) for key in keys]
            for raised, answer in zip([*escaping, *[None] * len(keys)], answers, strict=False):
                if (await answer_of(answer, on_loop=on_loop)).answer == "conflict" and raised:
                    raise await self._gone_too_far(raised.key, raised.error, on_loop) from error
        finally:
            await self._under_way.end(are_needed=are_needed, on_loop=on_loop)
            self._caught.clear()
            self._is_closing = False  # Hooks may still have steps.
        if self._overlap and not isinstance(error, StepError):
            raise StepError(self._overlap)

    async def _gone_too_far(self, key: str, error: BaseException, on_loop: bool) -> StepError:
        steps = await answer_of(self._store.load(self._job.id), on_loop=on_loop)
        position = next((step.position for step in steps if step.name == key), 0)
        later = next((step.name for step in steps if step.position > position and step.state != "failed"), key)
        return StepError(
            f'step "{key}" failed and the job went on to "{later}", so every attempt would replay that error; '
            f'to run it again, retry with restart="{key}" or --from-step. The error was {headline(error)}'
        )

    def _raise_if_stopped(self) -> None:
        if reason := self._stop_reason():
            raise reason

    def _take(self, kind: StepKind, name: str) -> tuple[str, str, str | None] | Cancelled:
        """Takes the name. Gives it with its key, and with the JSON that is stored there if that is done."""
        self.raise_if_suspended()
        # A replay may pass thousands of names, all checked before.
        if type(name) is not str or name not in self._stored:
            name = checked(f"the name of a {kind}", values.name, name)
        if name in self._used:
            raise StepError(f'the name "{name}" is used twice in this job; each step and each wait needs its own')
        if self._caught.beside:
            self._caught.note_step()
        if cancelled := self._caught.replay(name):
            return cancelled
        key = self._caught.key(name)
        step = self._stored.pop(key, None)
        if step is None:
            self._raise_if_stopped()
        elif step.state == "failed" and step.kind == kind:
            self._caught.begin_replay(name, key, step.value or "[]")
            return self._take(kind, name)
        self._used.add(name)
        if step and (step.kind, step.state) == ("join", "waiting"):
            self._open_joins[key] = step.value
        if step is None or step.state == "waiting":
            return name, key, None
        if step.state == "done" and step.kind == kind:
            return name, key, step.value or "null"
        return name, key, self._value(kind, key, StepAnswer(step.state if step.kind == kind else "conflict"))

    async def _store_errors(self, *, on_loop: bool) -> None:
        """What the job does next may rest on the errors that it has caught, so those must be stored first."""
        if self._caught.has_unstored:
            for each in self._caught.take_unstored():
                self._errors_on_their_way.append(
                    (each, self._send(each.kind, each.key, {"state": "failed", "value": each.text()}))
                )
        for sent in self._errors_on_their_way[:]:
            answer = await answer_of(sent[1], on_loop=on_loop)
            if self._is_closing:
                raise JobInterrupted("its run has ended")
            if self._accept(sent[0].key, answer).answer in ("conflict", "full"):
                self._value(sent[0].kind, sent[0].key, answer)
            if sent in self._errors_on_their_way:
                self._errors_on_their_way.remove(sent)

    def _send(self, kind: str, key: str | None, details: dict[str, Any]) -> Future[StepAnswer]:
        given = {name: value for name, value in details.items() if value is not None}
        return self._store.save(to_json({"id": self._job.id, "kind": kind, "name": key, **given}))

    async def _save(self, kind: StepKind, key: str | None, on_loop: bool, /, **details: Any) -> str:
        answer = self._accept(key, await answer_of(self._send(kind, key, details), on_loop=on_loop))
        return self._value(kind, key, answer._replace(value=answer.value or details.get("value")))

    def _accept(self, key: str | None, answer: StepAnswer) -> StepAnswer:
        if answer.answer == "lost":
            self._learned_stop = JobInterrupted, "its worker no longer holds it"
            raise JobInterrupted(self._learned_stop[1])
        if answer.is_cancelled:
            self._learned_stop = JobCancelled, "it was cancelled"
        if answer.answer == "waiting":
            self.awaited = self.awaited or key
            self.raise_if_suspended()
        self._raise_if_stopped()
        return answer

    def _value(self, kind: StepKind, key: str | None, answer: StepAnswer) -> str:
        if answer.answer == "timed out":
            awaited = f'the signal "{key}" did not come' if kind == "receive" else f'no signal for "{key}" came'
            raise TimeoutError(f"{awaited} in time")
        if answer.answer in ("conflict", "failed"):
            raise StepError(f'an earlier run used the name "{key}" for something other than a {kind}')
        if answer.answer == "full":
            raise StepError(
                f'the {kind} "{key}" can\'t be stored, as a job may have 50,000 steps with 64 MiB of values; '
                "use a checkpoint for a long loop"
            )
        return answer.value or "null"

    def _entry(self, name: str, value: Any, returns: ValueType) -> dict[str, Any]:
        """The state marks a value that only its annotation can rebuild, which keeps the job from older workers."""
        if not returns.is_typed:
            return {"value": self._encode(name, value)}
        as_it_is = None
        with suppress(ArgumentError):
            as_it_is = self._codec.encode(value)
        try:
            text = self._encode(name, value, returns)
        except StepError:
            if as_it_is is None:
                raise
            text = as_it_is  # The step has had its effect, which a loose annotation must not undo.
        return {"value": text, "state": None if text == as_it_is and not isinstance(value, Enum) else "done"}

    def _encode(self, name: str | None, value: Any, returns: ValueType | None = None) -> str:
        try:
            return self._codec.encode(returns.dump(value) if returns else value)
        except ArgumentError as error:
            what = "the checkpoint" if name is None else f'the value of step "{name}"'
            remedy = str(error).replace("annotate the task", "annotate its function's result")
            raise StepError(f"{what} can't be stored: {remedy}") from None


def _given_up(name: str) -> StepError:
    return StepError(
        f'an earlier run cancelled step "{name}" and went on without it, but this run does not; '
        f'to run it, retry with restart="{name}" or --from-step'
    )


def checked(label: str, check: values.Check, value: Any) -> Any:
    try:
        return values.checked(label, check, value)
    except ConfigError as error:
        raise StepError(str(error)) from None


def _seconds(wait: Wait) -> float | None:
    kind, duration = wait.kind, wait.duration
    if duration is None and kind != "sleep":
        return None
    if isinstance(duration, datetime):
        if duration.utcoffset() is None:
            raise StepError(f"the end of a {kind} must be a datetime with a time zone")
        duration = duration.timestamp() - time.time()
    duration = in_seconds(duration)
    if isinstance(duration, int | float) and duration < 0:  # A time that has passed is no mistake.
        return 0
    return float(checked(f"the duration of a {kind}", values.seconds(0), duration))
