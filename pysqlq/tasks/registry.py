"""Everything that an application has declared. Only what is here can run."""

from collections.abc import Callable
from types import ModuleType
from typing import Any
from weakref import WeakSet

from pysqlq.codec import Codec
from pysqlq.errors import ConfigError, EnqueueError, PysqlqError
from pysqlq.tasks.definition import Definition
from pysqlq.tasks.hooks import CLOSING_EVENTS, PROCESS_EVENTS, Hook, Hooks
from pysqlq.tasks.objects import JobClass
from pysqlq.tasks.pending import Producer
from pysqlq.tasks.shared import SharedDefinition
from pysqlq.tasks.typed import ValueTypes
from pysqlq.values.records import REPORT_TASK


class Registry:
    """A client has one, and so has a set of tasks."""

    def __init__(self, client: Any = None) -> None:
        self.client = client
        self.sets: list[Registry] = []  # A client includes these.
        self.includers: dict[Registry, Producer] = {}  # A set is included by these.
        self.codec = Codec()
        self.value_types = ValueTypes(self.codec)
        self.hooks = Hooks()
        self.refusal_observers: list[Callable[[str, Exception], object]] = []
        self.tasks: dict[str, Definition] = {}
        self.by_name: dict[str, Definition] = {}  # This has former names too.
        self.job_classes: dict[type, JobClass] = {}
        self.opened: dict[type | ModuleType, dict[str, tuple[Definition, bool]]] = {}
        all_registries.add(self)

    def add(self, definition: Definition) -> Definition:
        """What a set gains, the clients that already include it gain too."""
        for registry in (self, *self.includers):
            registry._require_free(definition)
        self.tasks[definition.name] = definition
        self.by_name |= dict.fromkeys(definition.names, definition)
        for registry, producer in self.includers.items():
            registry._add_copy(definition, producer)
        return definition

    def _require_free(self, definition: Definition) -> None:
        for name in definition.names:
            if name.startswith("pysqlq."):
                raise ConfigError(f'task "{name}": names that start with "pysqlq." are reserved')
            if other := self.by_name.get(name):
                modules = " and ".join(task.function.__module__ for task in (other, definition))
                remedy = "give one of them name=" if name == other.name == definition.name else "remove the alias"
                if isinstance(definition, SharedDefinition) and name == other.name == definition.name:
                    remedy += ", or its set a prefix"
                raise ConfigError(f'two tasks are named "{name}" (in {modules}); {remedy}')

    def _add_copy(self, definition: Definition, producer: Producer) -> None:
        assert isinstance(definition, SharedDefinition)
        self.add(definition.copy_for(producer))

    def include(self, tasks: "Registry", producer: Producer) -> None:
        """Takes on all of a set, or none of it."""
        if tasks in self.sets:
            return
        for definition in tasks.tasks.values():
            self._require_free(definition)
        self.codec.include(tasks.codec)
        for definition in tasks.tasks.values():
            self._add_copy(definition, producer)
        self.sets.append(tasks)
        tasks.includers[self] = producer
        tasks.share()

    def share(self) -> None:
        """Passes a set's types, classes and opened targets on to its clients."""
        for registry in self.includers:
            registry.codec.include(self.codec)
            copies = registry.tasks
            for cls in self.job_classes.keys() - registry.job_classes.keys():
                job_class = self.job_classes[cls]
                registry.job_classes[cls] = job_class.with_definition(copies[job_class.definition.name])
            for target in self.opened.keys() - registry.opened.keys():
                found = self.opened[target].items()
                registry.opened[target] = {name: (copies[task.name], is_method) for name, (task, is_method) in found}

    def find(self, name: str) -> Definition | None:
        return self.by_name.get(name)

    def refusal(self, task: str, error: PysqlqError) -> PysqlqError:
        """The error to raise for a job that could not even be made, of which a tracer is told."""
        refusal = error if isinstance(error, EnqueueError) else EnqueueError(f"can't enqueue {task}: {error}")
        for observe in self.refusal_observers:
            observe(task, refusal)
        return refusal

    def hooks_for(self, event: str, task: Definition | None = None) -> list[Hook]:
        """The client's enclose the set's, and the task's own come last."""
        found = self.hooks.by_event.get(event, [])
        if task:
            inner = task.set_hooks.by_event.get(event, [])
            return (inner + found if event in CLOSING_EVENTS else found + inner) + task.hooks.by_event.get(event, [])
        sets = self.sets if event in PROCESS_EVENTS else []
        return found + [hook for tasks in sets for hook in tasks.hooks_for(event)]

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
        former = {} if name == task.name else {"current_name": task.name}
        return task.declaration() | {"name": name, "wants_reports": wants_reports} | former


all_registries: WeakSet[Registry] = WeakSet()  # `check` looks here for tasks that no worker would know.
