"""Callbacks on a job's events, for one task or for all."""

import contextlib
import inspect
from collections.abc import Callable
from typing import Any, Literal, TypeVar, get_args

from pysqlq.errors import ConfigError, suggest
from pysqlq.tasks.signatures import require_parameters

Event = Literal["enqueue", "before", "success", "error", "failure", "after"]
EVENTS: tuple[str, ...] = get_args(Event)
Hook = Callable[..., Any]
H = TypeVar("H", bound=Hook)
PROCESS_EVENTS = ("start", "stop", "worker_start", "worker_stop", "thread_error")
CLOSING_EVENTS = ("success", "error", "failure", "after")
# The hooks of a process's start and stop are given nothing.
_GIVEN: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("enqueue", "before", "success", "after", "around"), ("job",)),
    **dict.fromkeys(("error", "failure"), ("job", "error")),
    "thread_error": ("error",),
}


class Hooks:
    def __init__(self) -> None:
        self.by_event: dict[str, list[Hook]] = {}

    def add(self, event: str, hook: H) -> H:
        name = f"the {event} hook {getattr(hook, '__qualname__', '')}".rstrip()
        check_hook(name, event, hook)
        if event == "around":
            hook = _as_context_manager(name, hook)
        self.by_event.setdefault(event, []).append(hook)
        return hook

    def on(self, event: Event) -> Callable[[H], H]:
        if event not in EVENTS:
            raise ConfigError(f'unknown event "{event}"{suggest(str(event), EVENTS)}')
        return lambda hook: self.add(event, hook)

    def around(self, hook: H) -> H:
        self.add("around", hook)
        return hook


def check_hook(name: str, event: str, hook: object, *leading: str) -> None:
    """leading names what it is given ahead of the event's own arguments."""
    if not callable(hook):
        raise ConfigError(f"{name} must be a function, not {type(hook).__name__}")
    require_parameters(name, hook, *leading, *_GIVEN.get(event, ()))
    if event != "around" and (inspect.isgeneratorfunction(hook) or inspect.isasyncgenfunction(hook)):
        raise ConfigError(f"{name} is a generator, so calling it would run nothing; only an around hook may yield")


def _as_context_manager(name: str, hook: Any) -> Any:
    if inspect.iscoroutinefunction(hook):
        raise ConfigError(f"{name} must yield, at the point where the job is to run")
    if inspect.isasyncgenfunction(hook):
        return contextlib.asynccontextmanager(hook)
    return contextlib.contextmanager(hook) if inspect.isgeneratorfunction(hook) else hook
