"""The ways of declaring tasks, hooks and types, which a client and a set of tasks have in common."""

from collections.abc import Awaitable, Callable, Coroutine
from types import ModuleType
from typing import Any, ParamSpec, Protocol, TypeVar, Unpack, overload

from pysqlq.client.declaring import Declarer
from pysqlq.tasks.hooks import Event, H
from pysqlq.tasks.options import EnqueueOptions, TaskOptions
from pysqlq.tasks.task import AlwaysDelayed, Task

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


class Declarations:
    _declarer: Declarer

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
        if isinstance(target, type):
            self._declarer.job_class(target, options)
            return target
        return Task(self._declarer.function(target, options))

    @overload
    def handle_asynchronously(self, target: Callable[P, R], /) -> AlwaysDelayed[P, R]: ...
    @overload
    def handle_asynchronously(
        self, /, **options: Unpack[TaskOptions]
    ) -> Callable[[Callable[P, R]], AlwaysDelayed[P, R]]: ...
    def handle_asynchronously(self, target: Any = None, /, **options: Any) -> Any:
        """Like task, but a plain call enqueues, and .without_delay() runs it here."""
        if target is None:
            return lambda decorated: self.handle_asynchronously(decorated, **options)
        return AlwaysDelayed(self._declarer.function(target, options))

    def register_type(
        self,
        cls: type[R],
        *,
        load: Callable[[Any], R | Awaitable[R | None] | None],
        dump: Callable[[R], Any] = lambda record: record.id,  # type: ignore[attr-defined]
        name: str | None = None,
    ) -> None:
        """Lets instances be arguments. `dump` gives what is stored; `load` a fresh object, or None if it is gone."""
        self._declarer.stored_type(cls, name, dump, load)

    def allow_delay(self, target: Opened, /, **options: Unpack[TaskOptions]) -> Opened:
        """Makes a task of each public function of a class or module, for client.delay()."""
        self._declarer.public_functions(target, options)
        return target

    def on(self, event: Event) -> Callable[[H], H]:
        """Decorates a hook for every task's jobs."""
        return self._declarer.registry.hooks.on(event)

    def around(self, hook: H) -> H:
        """Decorates a generator, or a function that returns a context manager, to wrap every job."""
        return self._declarer.registry.hooks.around(hook)

    def on_start(self, hook: H) -> H:
        return self._declarer.registry.hooks.add("start", hook)

    def on_stop(self, hook: H) -> H:
        return self._declarer.registry.hooks.add("stop", hook)

    def on_worker_start(self, hook: H) -> H:
        return self._declarer.registry.hooks.add("worker_start", hook)

    def on_worker_stop(self, hook: H) -> H:
        return self._declarer.registry.hooks.add("worker_stop", hook)

    def on_thread_error(self, hook: H) -> H:
        """The hook is given each error that belongs to no job."""
        return self._declarer.registry.hooks.add("thread_error", hook)

    def delay(self, target: object, /, **options: Unpack[EnqueueOptions]) -> Any:
        """client.delay(user).activate(now=True) enqueues that call."""
        return self._declarer.delay_proxy(target, options)
