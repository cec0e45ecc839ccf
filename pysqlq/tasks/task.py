"""A declared task: callable like its function, and able to make jobs."""

import functools
import pickle
import pkgutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, Unpack, overload

from pysqlq.tasks.definition import Definition
from pysqlq.tasks.hooks import Event, H
from pysqlq.tasks.options import EnqueueOptions, overlaid
from pysqlq.tasks.pending import JobHandle, PendingJob
from pysqlq.tasks.signatures import signature_of

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R")
# What a direct call returns: R, or a coroutine that gives R.
Direct = TypeVar("Direct")


class Task(Generic[P, R, Direct]):
    def __init__(self, definition: Definition, receiver: tuple[Any, ...] = (), /, **overrides: Any) -> None:
        functools.update_wrapper(self, definition.function, updated=())
        self.definition = definition
        self.name = definition.name
        self._receiver = receiver
        self._overrides = overrides
        if receiver:
            self.__signature__ = signature_of(functools.partial(definition.function, *receiver))

    def __repr__(self) -> str:
        return f"<Task {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Like a function, it is pickled as the name by which another process can import it."""
        return _unpickled, (_import_path(self), self._receiver, self._overrides)

    def __copy__(self) -> Self:
        return self.using()

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> Direct:
        """Runs the function here and now."""
        result: Direct = self.definition.function(*self._receiver, *args, **kwargs)
        return result

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(
        self: "Task[Concatenate[Any, Q], R, Direct]", instance: object, owner: type
    ) -> "Task[Q, R, Direct]": ...
    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None or self._receiver:
            return self
        return type(self)(self.definition, (instance,), **self._overrides)

    def using(self, **options: Unpack[EnqueueOptions]) -> Self:
        """The same task with other options for the jobs that it makes."""
        if "after" in options and isinstance(options["after"], Iterator):  # Only the first job would get its items.
            options["after"] = list(options["after"])
        # Copying is several times faster than wrapping the function again, and a bulk enqueue may do it for each job.
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__ | {
            "_overrides": overlaid(self._overrides, options) if self._overrides else options
        }
        return other

    def job(self, /, *args: P.args, **kwargs: P.kwargs) -> PendingJob:
        """A job that is not yet enqueued, for Client.enqueue_all."""
        return self.definition.job((*self._receiver, *args), kwargs, self._overrides)

    def delay(self, /, *args: P.args, **kwargs: P.kwargs) -> JobHandle[R]:
        return self.definition.producer.submit(self.job(*args, **kwargs))

    async def adelay(self, /, *args: P.args, **kwargs: P.kwargs) -> JobHandle[R]:
        return await self.definition.producer.asubmit(self.job(*args, **kwargs))

    def without_delay(self, /, *args: P.args, **kwargs: P.kwargs) -> Direct:
        return Task.__call__(self, *args, **kwargs)

    def plain_function(self) -> Callable[..., Any]:
        function = self.definition.function
        return MethodType(function, *self._receiver) if self._receiver else function

    def on(self, event: Event) -> Callable[[H], H]:
        """Decorates a hook for this task's jobs."""
        return self.definition.hooks.on(event)

    def around(self, hook: H) -> H:
        return self.definition.hooks.around(hook)


class AlwaysDelayed(Task[P, R, Any]):
    """Under handle_asynchronously: a plain call enqueues."""

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> JobHandle[R]:
        return self.delay(*args, **kwargs)


def _import_path(task: Task[..., Any, Any]) -> str:
    module, name = task.__module__, getattr(task, "__qualname__", "")
    # After `send = client.task(function)`, it is known by another name than its function's.
    for candidate in (name, *vars(sys.modules[module])) if module in sys.modules else ():
        with suppress(AttributeError, ValueError):
            found = pkgutil.resolve_name(f"{module}:{candidate}")
            if issubclass(type(found), Task) and found.definition is task.definition:
                return f"{module}:{candidate}"
    raise pickle.PicklingError(f"the task {task.name} can't be pickled, as it has no name at the top of {module}")


def _unpickled(path: str, receiver: tuple[Any, ...], overrides: dict[str, Any]) -> Any:
    task = pkgutil.resolve_name(path)
    is_same = not receiver and overrides == task._overrides
    return task if is_same else type(task)(task.definition, receiver, **overrides)
