"""Declaring tasks, types and hooks."""

import inspect
from collections.abc import Callable, Coroutine, Mapping
from types import ModuleType
from typing import Any, ParamSpec, Protocol, TypeVar, Unpack, overload

from pysqlq.client.enqueueing import Enqueueing
from pysqlq.errors import ConfigError
from pysqlq.execution.context import current_job
from pysqlq.tasks.hooks import Event, H
from pysqlq.tasks.objects import DelayProxy, JobClass, public_callables
from pysqlq.tasks.options import EnqueueOptions, TaskOptions
from pysqlq.tasks.task import AlwaysDelayed, Definition, Task

P = ParamSpec("P")
R = TypeVar("R")
Opened = TypeVar("Opened", bound=type | ModuleType)


class TaskDecorator(Protocol):
    @overload
    def __call__(self, target: type[R], /) -> type[R]: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, target: Callable[P, Coroutine[Any, Any, R]], /) -> Task[P, R, Coroutine[Any, Any, R]]: ...
    @overload
    def __call__(self, target: Callable[P, R], /) -> Task[P, R, R]: ...


class Declaring(Enqueueing):
    @overload
    def task(self, target: type[R], /, **options: Unpack[TaskOptions]) -> type[R]: ...  # type: ignore[overload-overlap]
    @overload
    def task(
        self, target: Callable[P, Coroutine[Any, Any, R]], /, **options: Unpack[TaskOptions]
    ) -> Task[P, R, Coroutine[Any, Any, R]]: ...
    @overload
    def task(self, target: Callable[P, R], /, **options: Unpack[TaskOptions]) -> Task[P, R, R]: ...
    @overload
    def task(self, /, **options: Unpack[TaskOptions]) -> TaskDecorator: ...
    def task(self, target: Any = None, /, **options: Any) -> Any:
        """Declares a function, a method, or a dataclass with perform(), as a task."""
        if target is None:
            return lambda decorated: self.task(decorated, **options)
        if not isinstance(target, type):
            return Task(self._define(target, options))
        job_class = JobClass(self, target, options.get("name") or target.__qualname__, options, current_job)
        self.registry.add(job_class.definition)
        self.registry.job_classes[target] = job_class
        return target

    @overload
    def handle_asynchronously(self, target: Callable[P, R], /) -> AlwaysDelayed[P, R]: ...
    @overload
    def handle_asynchronously(
        self, /, **options: Unpack[TaskOptions]
    ) -> Callable[[Callable[P, R]], AlwaysDelayed[P, R]]: ...
    def handle_asynchronously(self, target: Any = None, /, **options: Any) -> Any:
        """Like task, but a plain call enqueues, and .without_delay() runs it here."""
        if target is None:
            return lambda decorated: AlwaysDelayed(self._define(decorated, options))
        return AlwaysDelayed(self._define(target, options))

    def _define(self, function: Any, options: Mapping[str, Any]) -> Definition:
        name = options.get("name") or getattr(function, "__qualname__", None)
        if not callable(function) or not name:
            raise ConfigError(f"client.task decorates a function, and takes options by name, not {function!r:.60}")
        return self.registry.add(Definition(self, function, name, options))

    def register_type(
        self,
        cls: type[R],
        *,
        load: Callable[[Any], R | None],
        dump: Callable[[R], Any] = lambda record: record.id,  # type: ignore[attr-defined]
        name: str | None = None,
    ) -> None:
        """Lets instances be arguments. `dump` gives what is stored; `load` a fresh object, or None if it is gone."""
        self.codec.register(cls, name or cls.__qualname__, dump, load)

    def allow_delay(self, target: Opened, /, **options: Unpack[TaskOptions]) -> Opened:
        """Makes a task of each public function of a class or module, for client.delay()."""
        prefix = options.get("name") or getattr(target, "__qualname__", target.__name__)
        self.registry.opened[target] = {
            name: (self._define(function, {**options, "name": f"{prefix}.{name}"}), needs_instance)
            for name, function, needs_instance in public_callables(target)
        }
        return target

    def delay(self, target: object, /, **options: Unpack[EnqueueOptions]) -> Any:
        """client.delay(user).activate(now=True) enqueues that call."""
        opened = self.registry.opened
        if isinstance(target, ModuleType):
            return DelayProxy(target, opened.get(target, {}), options)
        methods: dict[str, tuple[Definition, bool]] = {}
        for cls in reversed(inspect.getmro(target if isinstance(target, type) else target.__class__)):
            # An inherited class method would run on the parent class, so only instance methods pass down.
            exact = cls in (target, target.__class__)
            methods |= {name: found for name, found in opened.get(cls, {}).items() if exact or found[1]}
        return DelayProxy(target, methods, options)

    def on(self, event: Event) -> Callable[[H], H]:
        """Decorates a hook for every task's jobs."""
        return self.registry.hooks.on(event)

    def around(self, hook: H) -> H:
        """Decorates a generator, or a function that returns a context manager, to wrap every job."""
        return self.registry.hooks.around(hook)

    def on_start(self, hook: H) -> H:
        return self.registry.hooks.add("start", hook)

    def on_stop(self, hook: H) -> H:
        return self.registry.hooks.add("stop", hook)

    def on_worker_start(self, hook: H) -> H:
        return self.registry.hooks.add("worker_start", hook)

    def on_worker_stop(self, hook: H) -> H:
        return self.registry.hooks.add("worker_stop", hook)

    def on_thread_error(self, hook: H) -> H:
        """The hook is given each error that belongs to no job."""
        return self.registry.hooks.add("thread_error", hook)
