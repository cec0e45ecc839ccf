"""Makes tasks of functions, classes and modules, and adds them to the registry."""

import inspect
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from pysqlq.errors import ConfigError
from pysqlq.execution.context import current_job
from pysqlq.tasks.definition import Definition
from pysqlq.tasks.objects import DelayProxy, JobClass, public_callables
from pysqlq.tasks.options import check_task_options, overlaid
from pysqlq.tasks.pending import Producer
from pysqlq.tasks.registry import Registry
from pysqlq.tasks.shared import SharedDefinition
from pysqlq.tasks.task import Task
from pysqlq.values.plain import plain


class Declarer:
    def __init__(self, registry: Registry, producer: Producer, prefix: str = "") -> None:
        self.registry = registry
        self._producer = producer
        self._prefix = prefix

    def _define(self, function: Callable[..., Any], name: str, options: Mapping[str, Any]) -> Definition:
        if self.registry.client is not None:
            return Definition(self._producer, function, name, options)
        full_name = self._prefix + name if isinstance(name, str) else name
        definition = SharedDefinition(self._producer, function, full_name, options)
        definition.set_hooks = self.registry.hooks
        return definition

    def function(self, function: Any, options: Mapping[str, Any]) -> Definition:
        if isinstance(function, Task):
            return self._once_more(function, options)
        name = plain(options.get("name")) or getattr(function, "__qualname__", None)
        if not callable(function) or not name:
            raise ConfigError(f"client.task decorates a function, and takes options by name, not {function!r:.60}")
        return self.registry.add(self._define(function, name, options))

    def _once_more(self, task: Task[..., Any, Any], options: Mapping[str, Any]) -> Definition:
        """A task that is declared again keeps its name, its rules and its own hooks, unless the options differ."""
        first = task.definition
        if isinstance(first, SharedDefinition):
            raise ConfigError(f'the task "{first.name}" belongs to a TaskSet; call client.include() with that set')
        kept = {name: value for name, value in first.options.items() if name != "aliases" or "name" not in options}
        definition = self.function(task.plain_function(), overlaid(kept, options))
        definition.hooks.by_event = {event: list(hooks) for event, hooks in first.hooks.by_event.items()}
        return definition

    def stored_type(self, cls: type, name: str | None, dump: Callable[[Any], Any], load: Callable[[Any], Any]) -> None:
        self.registry.codec.register(cls, name or self._prefix + cls.__qualname__, dump, load)
        self.registry.share()

    def job_class(self, cls: type, options: Mapping[str, Any]) -> None:
        name = plain(options.get("name")) or cls.__qualname__
        job_class = JobClass(self._define, cls, name, options, current_job)
        self.registry.add(job_class.definition)
        self.registry.job_classes[cls] = job_class
        self.registry.share()

    def public_functions(self, target: type | ModuleType, options: Mapping[str, Any]) -> None:
        prefix = plain(options.get("name")) or getattr(target, "__qualname__", target.__name__)
        former_names = check_task_options(prefix, options).get("aliases", ())
        opened = {}
        for name, function, needs_instance in public_callables(target):
            names = {"name": f"{prefix}.{name}", "aliases": [f"{former}.{name}" for former in former_names]}
            opened[name] = self.function(function, {**options, **names}), needs_instance
        self.registry.opened[target] = opened
        self.registry.share()

    def delay_proxy(self, target: object, options: Mapping[str, Any]) -> DelayProxy:
        opened, client = self.registry.opened, self.registry.client
        if isinstance(target, ModuleType):
            return DelayProxy(target, opened.get(target, {}), options, client)
        methods: dict[str, tuple[Definition, bool]] = {}
        for cls in reversed(inspect.getmro(target if isinstance(target, type) else target.__class__)):
            # An inherited class method would run on the parent class, so only instance methods pass down.
            exact = cls in (target, target.__class__)
            methods |= {name: found for name, found in opened.get(cls, {}).items() if exact or found[1]}
        return DelayProxy(target, methods, options, client)
