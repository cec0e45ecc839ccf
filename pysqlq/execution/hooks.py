"""Calls the hooks that the application has declared. Only a `before` hook's error changes an outcome."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar, copy_context
from typing import Any

from pysqlq.loops import entered, wait_for
from pysqlq.tasks.definition import Definition
from pysqlq.tasks.hooks import Hook
from pysqlq.tasks.pending import PendingJob
from pysqlq.tasks.registry import Registry

log = logging.getLogger("pysqlq")


def fire(registry: Registry, event: str, task: Definition | None = None, *arguments: Any) -> None:
    for hook in registry.hooks_for(event, task):
        _call(registry, event, hook, *arguments)


def fire_once_each(registries: Sequence[Registry], event: str) -> None:
    """A hook that several shards have, as those of a set, runs once in the process."""
    called: list[Hook] = []
    for registry in registries:
        hooks = [hook for hook in registry.hooks_for(event) if hook not in called]
        for hook in hooks:
            _call(registry, event, hook)
        called += hooks


def _call(registry: Registry, event: str, hook: Hook, *arguments: Any) -> None:
    try:
        if inspect.iscoroutine(result := hook(*arguments)):
            wait_for(result)
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        log_thread_error(registry, _blame(event, hook), error)


def fire_enqueue(registry: Registry, job: PendingJob) -> None:
    task = registry.tasks.get(job.task)
    if "enqueue" in registry.hooks.by_event or (
        task and ("enqueue" in task.hooks.by_event or "enqueue" in task.set_hooks.by_event)
    ):
        fire(registry, "enqueue", task, job)


async def afire(registry: Registry, event: str, task: Definition | None = None, *arguments: Any) -> None:
    """For a job on the event loop. Once its own code has ended, a shutdown only cuts a hook short."""
    for hook in registry.hooks_for(event, task):
        try:
            if inspect.iscoroutine(result := hook(*arguments)):
                await result
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            await alog_thread_error(registry, _blame(event, hook), error)


async def fire_before(registry: Registry, task: Definition, job: object, *, is_on_loop: bool) -> None:
    """These hooks are the start of the attempt: their errors are its own, and it sees the variables that they set."""
    for hook in registry.hooks_for("before", task):
        if inspect.iscoroutine(result := hook(job)):
            if is_on_loop:
                await result
            else:
                _wait_in_this_context(result)


def _wait_in_this_context(coroutine: Awaitable[object]) -> None:
    """The loop runs a coroutine in a copy of the context, so what it sets there must be brought back."""
    changed: list[tuple[ContextVar[Any], Any]] = []

    async def watched() -> None:
        start = copy_context()
        try:
            await coroutine
        finally:
            changed.extend(
                (each, value) for each, value in copy_context().items() if each not in start or start[each] is not value
            )

    try:
        wait_for(watched())
    finally:
        for variable, value in changed:
            variable.set(value)


def for_plain_code(context: Any) -> AbstractContextManager[Any]:
    """What an around hook has returned, in a form that `with` can enter."""
    return context if hasattr(context, "__enter__") or not hasattr(context, "__aenter__") else entered(context)


def log_thread_error(registry: Registry, what: str, error: BaseException) -> None:
    """For an error that belongs to no job."""
    for coroutine in _tell(registry, what, error):
        wait_for(coroutine)


async def alog_thread_error(registry: Registry, what: str, error: BaseException) -> None:
    for coroutine in _tell(registry, what, error):
        await coroutine


def _tell(registry: Registry, what: str, error: BaseException) -> list[Any]:
    """Logs the error and calls the plain hooks. Gives what is left to await."""

    async def guarded(coroutine: Any) -> None:
        try:
            await coroutine
        except Exception:
            log.exception("the on_thread_error hook raised an error")

    log.error("%s", what, exc_info=error)
    left = []
    for hook in registry.hooks_for("thread_error"):
        try:
            if inspect.iscoroutine(result := hook(error)):
                left.append(guarded(result))
        except Exception:
            log.exception("the on_thread_error hook raised an error")
    return left


def _blame(event: str, hook: Hook) -> str:
    return f"the {event} hook {getattr(hook, '__qualname__', '')} raised an error"
