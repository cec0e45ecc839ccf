"""The steps that a run has under way beside its own code, so that none of them outlives it."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from pysqlq.errors import JobInterrupted, JobStopped
from pysqlq.execution.step_calls import pause


def this_task() -> "asyncio.Task[Any] | int":
    """The asyncio task that is running here, or else the thread."""
    with suppress(RuntimeError):
        return asyncio.current_task() or threading.get_ident()
    return threading.get_ident()


class Call:
    """One call of a step or a wait, as a context manager."""

    __slots__ = ("_all", "began", "is_idle", "task")

    def __init__(self, calls: "set[Call]", task: "asyncio.Task[Any] | None") -> None:
        self._all = calls
        self.task = task  # A call in a thread has none, and can't be cancelled.
        self.began = -1  # This is the moment at which a step's function was called.
        self.is_idle = False  # It only waits to be cancelled.

    def __enter__(self) -> "Call":
        self._all.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._all.discard(self)


class UnderWay:
    def __init__(self, stop_reason: Callable[[], JobStopped | None]) -> None:
        self._stop_reason = stop_reason
        self._calls: set[Call] = set()
        self.threads: set[Future[Any]] = set()  # An async step has handed these on, as `asyncio.to_thread` does.

    def call(self, *, on_loop: bool) -> Call:
        return Call(self._calls, asyncio.current_task() if on_loop else None)

    def any_began_after(self, moment: int) -> bool:
        return any(call.began > moment for call in self._calls.copy())

    async def end(self, *, are_needed: bool, on_loop: bool) -> None:
        """Lets the steps finish if a later run needs them, as they would otherwise run twice. Or it cancels them."""
        cancelled: set[Call] = set()
        waits_for_threads = are_needed
        while self._calls or (self.threads and waits_for_threads):
            reason = self._stop_reason()
            if reason and not isinstance(reason, JobInterrupted):
                are_needed = waits_for_threads = False
            for call in self._calls.copy() - cancelled:
                if call.task and (call.is_idle or not are_needed):
                    cancelled.add(call)
                    call.task.get_loop().call_soon_threadsafe(call.task.cancel)
            if await pause(on_loop=on_loop):
                are_needed = waits_for_threads = False
