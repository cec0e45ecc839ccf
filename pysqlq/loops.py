"""Lets plain code wait for the application's coroutines, on a loop that their engines and sessions can live on.

That is the loop of the async caller on whose behalf the plain code runs. Otherwise it is the process's one job loop.
"""

import asyncio
import atexit
import os
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent import futures
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, closing, contextmanager, nullcontext, suppress
from contextvars import Context, ContextVar, copy_context
from typing import Any, TypeVar

from pysqlq.errors import PysqlqError

T = TypeVar("T")
Ending = tuple[Any, BaseException | None]

_POLL = 0.02


class _Loop:
    """A loop that somebody else runs."""

    def __init__(self, loop: asyncio.AbstractEventLoop, suspend: Callable[[Any], object] | None = None) -> None:
        """suspend is for plain code in a greenlet, which can await something on the loop's own thread."""
        self.loop = loop
        self._suspend = suspend

    def is_blocked_here(self) -> bool:
        return self.loop is _running_loop() and not self._suspend

    def start(self, awaitable: Awaitable[Any]) -> Future[Ending]:
        async def run() -> Ending:
            _home.set(_Loop(self.loop))
            try:
                return await awaitable, None
            except BaseException as error:  # SystemExit would otherwise stop the loop.
                return None, error

        return asyncio.run_coroutine_threadsafe(run(), self.loop)

    def wait(self, future: Future[T]) -> T:
        if self._suspend and self.loop is _running_loop():
            self._suspend(asyncio.wrap_future(future))
        while not future.done():
            if self.loop.is_closed():
                raise PysqlqError("the caller's event loop was closed before the call had ended")
            self._pass_time(future)
        return future.result()

    def _pass_time(self, future: Future[Any]) -> None:
        futures.wait([future], _POLL)


class _Threads(ThreadPoolExecutor):
    """A cancel can't stop what `asyncio.to_thread` has begun, so `threads_started` tells what is still running."""

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future = super().submit(function, *args, **kwargs)
        if (started := threads_started.get()) is not None:
            started.add(future)
            future.add_done_callback(started.discard)
        return future


class _OwnLoop(_Loop):
    """A loop that is run by a thread that waits for it, so that a test's job stays on the test's thread."""

    def __init__(self) -> None:
        super().__init__(asyncio.new_event_loop())
        self.loop.set_default_executor(_Threads(thread_name_prefix="asyncio"))
        self._turn = threading.Lock()

    def _pass_time(self, future: Future[Any]) -> None:
        if not self._turn.acquire(blocking=False):
            super()._pass_time(future)
            return
        try:
            future.add_done_callback(lambda _: self.loop.call_soon_threadsafe(self.loop.stop))
            if _running_loop() is None:
                self.loop.run_forever()
            else:  # A thread can run only one loop.
                with ThreadPoolExecutor(1) as helper:
                    helper.submit(self.loop.run_forever).result()
        finally:
            self._turn.release()

    def run_for_ever(self) -> None:
        with self._turn:
            asyncio.set_event_loop(self.loop)
            while True:
                # A job's own subtask can stop the loop by raising one of these.
                with suppress(SystemExit, KeyboardInterrupt):
                    self.loop.run_forever()

    def close(self) -> None:
        if self._turn.acquire(blocking=False):
            self.loop.close()


class _Process:
    """What a process has one of. Each is made on first use, and a forked child starts afresh."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._job_loop: _OwnLoop | None = None
        self._start_thread: Callable[[Callable[[], None]], object] | None = None
        # These are not the loop's own threads, which a coroutine that one of them waits for may need.
        self.threads = ThreadPoolExecutor(thread_name_prefix="pysqlq-call")

    def job_loop(self) -> _OwnLoop:
        with self._lock:
            if self._job_loop is None:
                self._job_loop = _OwnLoop()
                if self._start_thread:
                    self._start_thread(self._job_loop.run_for_ever)
            return self._job_loop

    def keep_running(self, start_thread: Callable[[Callable[[], None]], object]) -> None:
        with self._lock:
            if self._job_loop and not self._start_thread:
                start_thread(self._job_loop.run_for_ever)
            self._start_thread = start_thread

    def close(self) -> None:
        if self._job_loop and not self._start_thread:
            self._job_loop.close()


_home: ContextVar[_Loop | None] = ContextVar("pysqlq_loop", default=None)
threads_started: ContextVar[set[Future[Any]] | None] = ContextVar("pysqlq_threads", default=None)
# A child keeps its parent's too, since closing the loop that they share would spoil it for the parent.
_processes = [_Process()]
if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(after_in_child=lambda: _processes.append(_Process()))
atexit.register(lambda: _processes[-1].close())


def job_loop() -> asyncio.AbstractEventLoop:
    return _processes[-1].job_loop().loop


def keep_job_loop_running(start_thread: Callable[[Callable[[], None]], object]) -> None:
    """For a worker: from its first use, the job loop has a thread of its own."""
    _processes[-1].keep_running(start_thread)


def calling_loop() -> asyncio.AbstractEventLoop | None:
    """The loop of the async caller that this plain code works for, if it is free to run things meanwhile."""
    home = _home.get()
    return home.loop if home and home.loop is not _running_loop() else None


def would_block_its_loop() -> bool:
    """Whether this code is on the very loop that `wait_for` should use, so that a passing one would stand in."""
    return _usual_loop().is_blocked_here()


def wait_for(awaitable: Awaitable[T]) -> T:
    with _usable_loop() as loop:
        started = loop.start(awaitable)
        try:
            result: T = _result(loop.wait(started))
            return result
        finally:
            started.cancel()  # It is unfinished only if the wait was interrupted.


@contextmanager
def entered(manager: AbstractAsyncContextManager[Any]) -> Iterator[None]:
    """`async with`, for plain code. One task enters and leaves it, and the block sees the variables that it sets."""
    inside: Future[Context | None] = Future()
    left: Future[BaseException | None] = Future()

    async def hold() -> None:
        async with manager:
            inside.set_result(copy_context())
            if error := await asyncio.wrap_future(left):
                raise error

    with _usable_loop() as loop:
        held = loop.start(hold())
        held.add_done_callback(lambda _: None if inside.done() else inside.set_result(None))
        context = loop.wait(inside)
        if context is None:
            _result(held.result())
        for variable, value in (context or {}).items():
            if variable is not _home:
                variable.set(value)
        try:
            yield
        except BaseException as error:
            left.set_result(error)
        else:
            left.set_result(None)
        _result(loop.wait(held))


async def in_thread(action: Callable[[], T], *, is_long: bool = False) -> T:
    """Runs a blocking action for an async caller. What the action waits for runs on the caller's loop."""
    loop, context = asyncio.get_running_loop(), copy_context()
    # A shared thread may be waiting for this very call, which must then not wait for one in turn.
    own = ThreadPoolExecutor(1) if is_long or _home.get() else None
    context.run(_home.set, _Loop(loop))
    try:
        return await loop.run_in_executor(own or _processes[-1].threads, context.run, action)
    finally:
        if own:
            own.shutdown(wait=False)


@contextmanager
def on_behalf_of_this_loop(suspend: Callable[[Any], object] | None = None) -> Iterator[None]:
    """As `in_thread`, for a framework that has its own way to run plain code for an async caller."""
    token = _home.set(_Loop(asyncio.get_running_loop(), suspend))
    try:
        yield
    finally:
        _home.reset(token)


def _usual_loop() -> _Loop:
    return _home.get() or _processes[-1].job_loop()


def _usable_loop() -> "closing[_OwnLoop] | nullcontext[_Loop]":
    loop = _usual_loop()
    return closing(_OwnLoop()) if loop.is_blocked_here() else nullcontext(loop)


def _result(ending: Ending) -> Any:
    value, error = ending
    if error is not None:
        raise error
    return value


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
