"""The client that a project declares its tasks on. Once the project has shards, they all know what it declares."""

from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, Self

from pysqlq.client import Client, TaskSet, parts_of
from pysqlq.client.connections import Connections
from pysqlq.client.declaring import Declarer
from pysqlq.tasks.definition import Definition
from pysqlq.tasks.hooks import H, Hook, Hooks
from pysqlq.tasks.objects import DelayProxy
from pysqlq.tasks.registry import Registry


class ProjectClient(Client):
    def __init__(self, connections: Connections) -> None:
        self._use(connections)
        self._others: Sequence[Client] = ()

    def include(self, tasks: TaskSet, *, default: bool = False) -> Self:
        for other in self._others:
            other.include(tasks)
        return super().include(tasks, default=default)


def share_declarations(first: ProjectClient, others: Sequence[Client]) -> None:
    """From now on the first's tasks go into a set, which routes their jobs. It must have no task yet."""
    own, tasks = parts_of(first).registry, TaskSet()
    own.hooks = _SharedHooks(own.hooks)
    for registry in (parts_of(other).registry for other in others):
        registry.hooks, registry.refusal_observers = own.hooks, own.refusal_observers
        registry.codec.include(own.codec)
    first._others, first._declarer = others, _IntoSet(own, tasks._declarer)
    first.include(tasks, default=True)


class _SharedHooks(Hooks):
    """A hook runs once for a job, even if a loop has given it to each of the clients."""

    def __init__(self, earlier: Hooks) -> None:
        self.by_event = earlier.by_event
        self._given: list[tuple[str, Hook]] = []

    def add(self, event: str, hook: H) -> H:
        if (event, hook) not in self._given:
            super().add(event, hook)
            self._given.append((event, hook))
        return hook


class _IntoSet(Declarer):
    """Hooks stay in the client's registry, as a set's would not apply to the tasks of other sets."""

    def __init__(self, registry: Registry, of_set: Declarer) -> None:
        self.registry = registry
        self._of_set = of_set

    def function(self, function: Any, options: Mapping[str, Any]) -> Definition:
        return self._of_set.function(function, options)

    def stored_type(self, cls: type, name: str | None, dump: Callable[[Any], Any], load: Callable[[Any], Any]) -> None:
        self._of_set.stored_type(cls, name, dump, load)

    def job_class(self, cls: type, options: Mapping[str, Any]) -> None:
        self._of_set.job_class(cls, options)

    def public_functions(self, target: type | ModuleType, options: Mapping[str, Any]) -> None:
        self._of_set.public_functions(target, options)

    def delay_proxy(self, target: object, options: Mapping[str, Any]) -> DelayProxy:
        return self._of_set.delay_proxy(target, options)
