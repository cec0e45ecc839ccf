"""Finds an app whose file Python has imported under two names, which makes two Clients of one."""

import os
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NamedTuple

from pysqlq.client import Client, parts_of
from pysqlq.db.install.plan import in_short
from pysqlq.runtime.app import module_of


class SecondImport(NamedTuple):
    file: str
    names: tuple[str, str]
    lost_tasks: list[str]  # These are declared only on a Client that the workers don't use.

    def __str__(self) -> str:
        lost = in_short([f'"{name}"' for name in self.lost_tasks])
        harm = f"no worker knows {lost}" if lost else "it makes its Client twice"
        return (
            f'{self.file} is imported both as "{self.names[0]}" and as "{self.names[1]}", so {harm}; '
            "use one name in the app setting and in every import"
        )


def find_second_import(client: Client) -> SecondImport | None:
    """Of several, it gives one that has lost tasks."""
    return max(_second_imports(client), key=lambda found: len(found.lost_tasks), default=None)


def _second_imports(client: Client) -> Iterator[SecondImport]:
    modules, registry = dict(_modules_with_files()), parts_of(client).registry
    app_module = module_of(client.settings.app or "")
    for name, own in modules.items():
        if name != app_module and not any(value is client for value in own.values()):
            continue
        for other_name, other in modules.items():
            if other["__spec__"] is not own["__spec__"] and _is_same_file(own["__file__"], other["__file__"]):
                twins = [
                    value
                    for key, value in other.items()
                    if own.get(key) is client and issubclass(type(value), Client) and value is not client
                ]
                lost = {task for twin in twins for task in parts_of(twin).registry.tasks if not registry.find(task)}
                # A client that a function makes may be in no module, and then there is none to compare it with.
                if twins or not any(value is client for value in own.values()):
                    yield SecondImport(own["__file__"], (name, other_name), sorted(lost))


def _modules_with_files() -> Iterator[tuple[str, dict[str, Any]]]:
    for name, module in sys.modules.copy().items():
        if issubclass(type(module), ModuleType):
            contents = object.__getattribute__(module, "__dict__").copy()  # vars() would make a lazy module load.
            if isinstance(contents.get("__file__"), str) and contents.get("__spec__"):
                yield name, contents


def _is_same_file(one: str, other: str) -> bool:
    return os.path.basename(one) == os.path.basename(other) and os.path.realpath(one) == os.path.realpath(other)
