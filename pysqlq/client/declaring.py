"""Makes tasks of functions, classes and modules, and adds them to the registry."""

import inspect
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from pysqlq.codec import plain
from pysqlq.errors import ConfigError
from pysqlq.execution.context import current_job
from pysqlq.tasks.definition import Definition
from pysqlq.tasks.objects import DelayProxy, JobClass, public_callables
from pysqlq.tasks.options import check_task_options
from pysqlq.tasks.pending import Producer
from pysqlq.tasks.registry import Registry


class Declarer:
    def __init__(self, registry: Registry, producer: Producer) -> None:
        self._registry = registry
        self._producer = producer

    def function(self, function: Any, options: Mapping[str, Any]) -> Definition:
        name = plain(options.get("name")) or getattr(function, "__qualname__", None)
        if not callable(function) or not name:
            raise ConfigError(f"client.task decorates a function, and takes options by name, not {function!r:.60}")
        return self._registry.add(Definition(self._producer, function, name, options))

    def job_class(self, cls: type, options: Mapping[str, Any]) -> None:
        name = plain(options.get("name")) or cls.__qualname__
        job_class = JobClass(self._producer, cls, name, options, current_job)
        self._registry.add(job_class.definition)
        self._registry.job_classes[cls] = job_class

    def public_functions(self, target: type | ModuleType, options: Mapping[str, Any]) -> None:
        prefix = plain(options.get("name")) or getattr(target, "__qualname__", target.__name__)
        former_names = check_task_options(prefix, options).get("aliases", ())
        opened = {}
        for name, function, needs_instance in public_callables(target):
            names = {"name": f"{prefix}.{name}", "aliases": [f"{former}.{name}" for former in former_names]}
            opened[name] = self.function(function, {**options, **names}), needs_instance
        self._registry.opened[target] = opened

    def delay_proxy(self, target: object, options: Mapping[str, Any]) -> DelayProxy:
        opened = self._registry.opened
        if isinstance(target, ModuleType):
            return DelayProxy(target, opened.get(target, {}), options)
        methods: dict[str, tuple[Definition, bool]] = {}
        for cls in reversed(inspect.getmro(target if isinstance(target, type) else target.__class__)):
            # An inherited class method would run on the parent class, so only instance methods pass down.
            exact = cls in (target, target.__class__)
            methods |= {name: found for name, found in opened.get(cls, {}).items() if exact or found[1]}
        return DelayProxy(target, methods, options)
