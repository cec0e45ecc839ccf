"""A run's calls to the place where its steps are stored.

Whatever waits for an answer is written once, as a coroutine with the parameter `on_loop`. Where that is false it blocks
and never suspends, so plain code runs it with `finish`.
"""

import asyncio
import time
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar

from pysqlq.values.records import Joined, Step, StepAnswer

T = TypeVar("T")

_TIME_TO_STORE_WHEN_CANCELLED = 1.0
_POLL = 0.002


class StepStore(Protocol):
    """It answers with futures, so that a thread and an event loop can both wait."""

    def load(self, job_id: int) -> Future[list[Step]]: ...

    def list_joined(self, job_id: int, name: str) -> Future[list[Joined]]: ...

    def save(self, entry: str) -> Future[StepAnswer]: ...

    def save_aside(self, entry: str) -> Future[StepAnswer] | None:
        """As `save`, from another thread while the job runs on. Gives None if that can't be done."""


def at_once(value: T) -> Future[T]:
    """The answer of a store that does its work as it is asked."""
    future: Future[T] = Future()
    future.set_result(value)
    return future


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that awaits nothing, and so needs no event loop."""
    try:
        coroutine.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    raise AssertionError("plain code was awaited")


async def answer_of(future: Future[T], *, on_loop: bool) -> T:
    if not on_loop:
        return future.result()
    answer = asyncio.wrap_future(future)
    try:
        return await asyncio.shield(answer)
    except asyncio.CancelledError:  # A step must reach the database before the job's outcome does.
        await asyncio.wait([answer], timeout=_TIME_TO_STORE_WHEN_CANCELLED)
        raise


async def pause(*, on_loop: bool) -> bool:
    """Lets a moment pass, for a run that is ending. Says whether it was cancelled meanwhile."""
    try:
        await asyncio.sleep(_POLL) if on_loop else time.sleep(_POLL)
    except asyncio.CancelledError:
        return True
    return False
