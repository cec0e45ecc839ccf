"""Finds tasks that the app has declared, but on nothing that its workers use."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pysqlq.client import Client, parts_of
from pysqlq.db.install.plan import in_short
from pysqlq.tasks.definition import Definition
from pysqlq.tasks.registry import all_registries


class UnknownTasks(NamedTuple):
    module: str
    names: list[str]
    is_in_set: bool
    is_from_imports: bool  # The setting says that workers are meant to know them.

    def __str__(self) -> str:
        names = in_short([f'"{name}"' for name in self.names])
        if self.is_in_set:
            return f"no worker knows {names}, of {self.module}, as no client of the app includes that TaskSet"
        return f"no worker knows {names}, of {self.module}, which declares them on another Client than the app's"


def declared_so_far() -> set[Definition]:
    return {task for registry in list(all_registries) for task in registry.tasks.values()}


def find_unknown_tasks(
    clients: Sequence[Client], imports: Iterable[str], earlier: set[Definition]
) -> list[UnknownTasks]:
    """`earlier` has what was declared before the setting's modules were imported."""
    found = defaultdict(list)
    for task, is_in_set, is_from_imports in _unknown(clients, tuple(f"{module}." for module in imports), earlier):
        found[task.function.__module__, is_in_set, is_from_imports].append(task.name)
    return [UnknownTasks(key[0], sorted(set(names)), *key[1:]) for key, names in sorted(found.items())]


def _unknown(
    clients: Sequence[Client], packages: tuple[str, ...], earlier: set[Definition]
) -> Iterator[tuple[Definition, bool, bool]]:
    own = [parts_of(client).registry for client in clients]
    for registry in list(all_registries):
        is_set = registry.client is None
        for task in registry.tasks.values():
            if any(task.name in known.by_name and _is_same(task, known.by_name[task.name]) for known in own):
                continue
            is_named = f"{getattr(task.function, '__module__', '')}.".startswith(packages)
            # An app may well import another queue's client and tasks, only to enqueue there.
            if is_set and not registry.includers:
                yield task, True, is_named or task not in earlier
            elif is_named and (is_set or not any(task.name in each.tasks for each in registry.sets)):
                yield task, is_set, True


def _is_same(one: Definition, other: Definition) -> bool:
    """An app factory declares the same code anew for each client that it makes."""
    return one.function.__module__ == other.function.__module__
