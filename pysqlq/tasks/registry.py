"""Everything that an application has declared. Only what is here can run."""

from types import ModuleType
from typing import Any

from pysqlq.codec import Codec
from pysqlq.errors import ConfigError
from pysqlq.tasks.hooks import Hook, Hooks
from pysqlq.tasks.objects import JobClass
from pysqlq.tasks.task import Definition


class Registry:
    def __init__(self) -> None:
        self.codec = Codec()
        self.hooks = Hooks()
        self.tasks: dict[str, Definition] = {}
        self.job_classes: dict[type, JobClass] = {}
        self.opened: dict[type | ModuleType, dict[str, tuple[Definition, bool]]] = {}

    def add(self, definition: Definition) -> Definition:
        if definition.name.startswith("pysqlq."):
            raise ConfigError(f'task "{definition.name}": names that start with "pysqlq." are reserved')
        if other := self.tasks.get(definition.name):
            modules = " and ".join(task.function.__module__ for task in (other, definition))
            raise ConfigError(f'two tasks are named "{definition.name}" (in {modules}); give one of them name=')
        self.tasks[definition.name] = definition
        return definition

    def hooks_for(self, event: str, task: Definition | None = None) -> list[Hook]:
        return self.hooks.by_event.get(event, []) + (task.hooks.by_event.get(event, []) if task else [])

    def transactional_tasks(self) -> list[str] | None:
        """As a worker gives them when it registers."""
        return [name for name, task in self.tasks.items() if task.options.get("transactional")] or None

    def declaration(self, task: Definition) -> dict[str, Any]:
        return task.declaration() | {
            "wants_reports": any(self.hooks_for(event, task) for event in ("error", "failure"))
        }
