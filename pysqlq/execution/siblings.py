"""Tells a step that may rest on an error from one that only runs beside it, in another task or thread of the job.

It matters when that error ends the attempt after all. A fallback must then keep the failed step from running again,
and a sibling must not.
"""

import asyncio
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

from pysqlq.execution.under_way import this_task


class OwnCode(NamedTuple):
    """Where a job's function runs: in an asyncio task, or else in the thread that has the job's context."""

    task: "asyncio.Task[Any] | None"
    has_context: Callable[[], bool]


class Origin:
    """It is made where an error is raised."""

    def __init__(self, error: BaseException, own: OwnCode) -> None:
        self._error = error
        self._own = own
        self._raiser = this_task()
        on_loop = own.task if isinstance(self._raiser, int) else self._raiser
        self._older_tasks = asyncio.all_tasks(on_loop.get_loop()) if on_loop else set()

    def is_known_here(self) -> bool:
        here, own = this_task(), self._own
        if own.task and (here is own.task or self._has_reached(own.task)):
            return True
        if not isinstance(here, int):
            return here is self._raiser or here not in self._older_tasks or self._has_reached(here)
        if not own.task and own.has_context():
            return True
        # A pool's thread goes on to other work once a future has the error.
        modules = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(self._error.__traceback__))
        return here == self._raiser and "concurrent.futures.thread" not in modules

    def _has_reached(self, task: "asyncio.Task[Any]") -> bool:
        outermost, awaited = self._error.__traceback__, task.get_coro()
        while outermost and (frame := getattr(awaited, "cr_frame", None)):
            if frame is outermost.tb_frame:
                return True
            awaited = getattr(awaited, "cr_await", None)
        return False
