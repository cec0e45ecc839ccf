"""Everything that an application has declared. Only what is here can run."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from pysqlq.codec import Codec
from pysqlq.errors import ConfigError, EnqueueError, PysqlqError
from pysqlq.tasks.definition import Definition
from pysqlq.tasks.hooks import Hook, Hooks
from pysqlq.tasks.objects import JobClass
from pysqlq.tasks.typed import ValueTypes
from pysqlq.values.records import REPORT_TASK


class Registry:
    def __init__(self) -> None:
        self.codec = Codec()
        self.value_types = ValueTypes(self.codec)
        self.hooks = Hooks()
        self.refusal_observers: list[Callable[[str, Exception], object]] = []
        self.tasks: dict[str, Definition] = {}
        self.by_name: dict[str, Definition] = {}  # This has former names too.
        self.job_classes: dict[type, JobClass] = {}
        self.opened: dict[type | ModuleType, dict[str, tuple[Definition, bool]]] = {}

    def add(self, definition: Definition) -> Definition:
        for name in definition.names:
            if name.startswith("pysqlq."):
                raise ConfigError(f'task "{name}": names that start with "pysqlq." are reserved')
            if other := self.by_name.get(name):
                modules = " and ".join(task.function.__module__ for task in (other, definition))
                remedy = "give one of them name=" if name == other.name == definition.name else "remove the alias"
                raise ConfigError(f'two tasks are named "{name}" (in {modules}); {remedy}')
        self.tasks[definition.name] = definition
        self.by_name |= dict.fromkeys(definition.names, definition)
        return definition

    def find(self, name: str) -> Definition | None:
        return self.by_name.get(name)

    def refusal(self, task: str, error: PysqlqError) -> PysqlqError:
        """The error to raise for a job that could not even be made, of which a tracer is told."""
        refusal = error if isinstance(error, EnqueueError) else EnqueueError(f"can't enqueue {task}: {error}")
        for observe in self.refusal_observers:
            observe(task, refusal)
        return refusal

    def hooks_for(self, event: str, task: Definition | None = None) -> list[Hook]:
        return self.hooks.by_event.get(event, []) + (task.hooks.by_event.get(event, []) if task else [])

    def transactional_tasks(self) -> list[str] | None:
        """As a worker gives them when it registers."""
        return [name for name, task in self.by_name.items() if task.options.get("transactional")] or None

    def declarations(self) -> list[dict[str, Any]]:
        """An application also publishes the task of reports, which tells the database that its workers run them."""
        own = list(map(self.declaration, sorted(self.by_name)))
        return [*own, {"name": REPORT_TASK}] if own or self.hooks.by_event.get("failure") else []

    def declaration(self, name: str) -> dict[str, Any]:
        """A former name is published as a task of its own, so that the jobs under it follow the same rules."""
        task = self.by_name[name]
        wants_reports = any(self.hooks_for(event, task) for event in ("error", "failure"))
        return task.declaration() | {"name": name, "wants_reports": wants_reports}
