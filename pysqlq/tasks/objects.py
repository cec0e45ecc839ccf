"""Objects as jobs: dataclasses with perform(), and classes or modules opened to client.delay()."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import FunctionType, ModuleType
from typing import Any

from pysqlq.errors import ConfigError, EnqueueError, suggest
from pysqlq.tasks.decorated import callers_signature
from pysqlq.tasks.definition import Definition
from pysqlq.tasks.hooks import EVENTS, check_hook
from pysqlq.tasks.options import PLACEMENT, TaskOptions
from pysqlq.tasks.pending import JobHandle, PendingJob
from pysqlq.tasks.shared import SharedDefinition
from pysqlq.tasks.signatures import require_parameters, signature_of
from pysqlq.tasks.task import Task
from pysqlq.tasks.terms import Debounce, Order
from pysqlq.values.durations import in_seconds

Define = Callable[[Callable[..., Any], str, Mapping[str, Any]], Definition]
_PER_JOB = (*PLACEMENT, "max_attempts", "max_run_time", "fair_key")
# An application may well use these names for other things, so such an attribute is an option only if it has the type.
_COMMON_NAMES: dict[str, tuple[type, ...]] = {
    "aliases": (),  # This is an option only in the decorator.
    "order": (Order,),
    "debounce": (Debounce,),
    "transactional": (bool,),
    "fair_key": (str, FunctionType, property),
    "expires_in": (int, float, FunctionType, property),
}


def _is_option(attribute: str, value: object) -> bool:
    if attribute in EVENTS:
        return callable(value)
    value = in_seconds(value) if attribute == "expires_in" else value
    return isinstance(value, _COMMON_NAMES.get(attribute, object))


class JobClass:
    """A dataclass whose fields are a job's arguments. Its other attributes may give options and hooks."""

    def __init__(
        self, define: Define, cls: type, name: str, options: Mapping[str, Any], current_job: Callable[[], Any]
    ) -> None:
        if not dataclasses.is_dataclass(cls) or not callable(getattr(cls, "perform", None)):
            raise ConfigError(f"{cls.__qualname__} needs perform(), and @dataclass below @client.task")
        self._cls = cls
        self._current_job = current_job
        self._fields = [field.name for field in dataclasses.fields(cls) if field.init]
        own = {
            attribute: getattr(cls, attribute)
            for attribute in (*TaskOptions.__optional_keys__ - {"name"}, *EVENTS)
            if attribute not in {field.name for field in dataclasses.fields(cls)} and hasattr(cls, attribute)
            if _is_option(attribute, getattr(cls, attribute))
        }
        hooks = {event: own.pop(event) for event in EVENTS if event in own}
        self._computed = [o for o in _PER_JOB if inspect.isfunction(own.get(o)) or isinstance(own.get(o), property)]
        if inspect.isfunction(retry_in := own.get("retry_in")):
            require_parameters(f"{cls.__qualname__}.retry_in", retry_in, "self", "attempt", "error")
            own["retry_in"] = lambda attempt, error: retry_in(self._instance(current_job()), attempt, error)
        fixed = {option: value for option, value in own.items() if option not in self._computed}
        self.definition = define(self._performer(), name, {**fixed, **options})
        self.definition.own_options = self._own_options if self._computed else None
        for event, method in hooks.items():
            self._add_hook(event, method)

    def _add_hook(self, event: str, method: Callable[..., Any]) -> None:
        if isinstance(inspect.getattr_static(self._cls, event), staticmethod | classmethod):
            self.definition.hooks.add(event, method)
        else:
            check_hook(f"the {event} hook of {self._cls.__qualname__}", event, method, "self")
            self.definition.hooks.add(event, functools.partial(self._call_hook, method))

    def _performer(self) -> Callable[..., Any]:
        def perform(*_args: Any, **_kwargs: Any) -> Any:
            return self._instance(self._current_job()).perform()

        async def perform_async(*_args: Any, **_kwargs: Any) -> Any:
            return await perform()

        performer: Any = perform_async if inspect.iscoroutinefunction(self._cls.perform) else perform  # type: ignore[attr-defined]
        returns = signature_of(self._cls.perform).return_annotation  # type: ignore[attr-defined]
        performer.__signature__ = signature_of(self._cls).replace(return_annotation=returns)
        performer.__module__ = self._cls.__module__  # The annotations' names are looked up there.
        return performer  # type: ignore[no-any-return]

    def _instance(self, job: Any) -> Any:
        """One for the whole attempt, so that hooks and perform() can share state."""
        if getattr(job, "instance", None) is None:
            instance = self._cls(*job.args, **job.kwargs)
            if isinstance(job, PendingJob):
                return instance
            job.instance = instance
        return job.instance

    def _call_hook(self, method: Callable[..., Any], job: Any, *rest: Any) -> Any:
        return method(self._instance(job), job, *rest)

    def _own_options(self, instance: object, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        instance = self._cls(*args, **kwargs) if instance is None else instance
        return {option: value() if callable(value := getattr(instance, option)) else value for option in self._computed}

    def job(self, instance: object, overrides: Mapping[str, Any]) -> PendingJob:
        return self.definition.job((), {name: getattr(instance, name) for name in self._fields}, overrides, instance)

    def with_definition(self, definition: Definition) -> "JobClass":
        other = copy.copy(self)
        other.definition = definition
        return other


def public_callables(target: type | ModuleType) -> Iterator[tuple[str, Callable[..., Any], bool]]:
    """(name, function, whether it needs an instance) for each function that client.delay() may enqueue."""
    for name in dir(target):
        found = inspect.getattr_static(target, name, None)
        if name.startswith("_") or inspect.isgeneratorfunction(found) or inspect.isasyncgenfunction(found):
            continue
        if isinstance(found, classmethod | staticmethod):
            if not _is_task(found):
                yield name, getattr(target, name), False
        elif inspect.isfunction(found) and isinstance(target, type):
            yield name, _by_receiver(name, found), True
        elif inspect.isfunction(found) and found.__module__ == target.__name__:
            yield name, found, False


def _is_task(attribute: object) -> bool:
    return isinstance(attribute.__func__ if isinstance(attribute, classmethod | staticmethod) else attribute, Task)


def _by_receiver(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    """Looks the method up on the loaded object, so that a subclass's override runs."""

    def call(receiver: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(receiver, name)(*args, **kwargs)

    async def call_async(receiver: Any, /, *args: Any, **kwargs: Any) -> Any:
        return await call(receiver, *args, **kwargs)

    wrapper: Any = functools.wraps(method)(call_async if inspect.iscoroutinefunction(method) else call)
    wrapper.__signature__ = callers_signature(method)
    return wrapper  # type: ignore[no-any-return]


class DelayProxy:
    """What client.delay(target) returns: calling one of the target's methods on it enqueues that call."""

    def __init__(
        self, target: object, methods: Mapping[str, tuple[Definition, bool]], options: Mapping[str, Any], client: object
    ) -> None:
        self.__client = client
        self.__target = target
        self.__methods = methods
        self.__options = options

    def __getattr__(self, name: str) -> Callable[..., JobHandle[Any]]:
        if name.startswith("__"):
            raise AttributeError(name)
        if _is_task(inspect.getattr_static(self.__target, name, None)):
            task: Task[..., Any, Any] = getattr(self.__target, name)
            is_shared = isinstance(task.definition, SharedDefinition)
            return (task.using(client=self.__client) if is_shared else task).using(**self.__options).delay
        if name not in self.__methods:
            raise EnqueueError(
                f'"{name}" is not a public function of anything given to allow_delay{suggest(name, self.__methods)}'
            )
        definition, needs_instance = self.__methods[name]
        receiver = (self.__target,) if needs_instance and not isinstance(self.__target, type) else ()
        return Task[..., Any, Any](definition, receiver, **self.__options).delay
