"""Callbacks on a job's events, for one task or for all."""

import contextlib
import inspect
from collections.abc import Callable
from typing import Any, Literal, TypeVar, get_args

from pysqlq.errors import ConfigError, suggest

Event = Literal["enqueue", "before", "success", "error", "failure", "after"]
EVENTS: tuple[str, ...] = get_args(Event)
Hook = Callable[..., Any]
H = TypeVar("H", bound=Hook)


class Hooks:
    def __init__(self) -> None:
        self.by_event: dict[str, list[Hook]] = {}

    def add(self, event: str, hook: H) -> H:
        if inspect.iscoroutinefunction(hook) or inspect.isasyncgenfunction(hook):
            raise ConfigError(f"the hook {hook.__qualname__} is async; hooks are plain functions")
        self.by_event.setdefault(event, []).append(hook)
        return hook

    def on(self, event: Event) -> Callable[[H], H]:
        if event not in EVENTS:
            raise ConfigError(f'unknown event "{event}"{suggest(str(event), EVENTS)}')
        return lambda hook: self.add(event, hook)

    def around(self, hook: H) -> H:
        self.add("around", contextlib.contextmanager(hook) if inspect.isgeneratorfunction(hook) else hook)
        return hook
