"""The names of django.tasks. Before Django 6 they come from its backport, the package django-tasks."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pysqlq.contrib.django.tasks_package import BACKPORT, tasks_package

if TYPE_CHECKING or tasks_package() != BACKPORT:
    from django.tasks.backends.base import BaseTaskBackend
    from django.tasks.base import TaskContext, TaskError, TaskResult, TaskResultStatus
    from django.utils.json import normalize_json
else:
    from django_tasks.backends.base import BaseTaskBackend
    from django_tasks.base import TaskContext, TaskError, TaskResult, TaskResultStatus
    from django_tasks.utils import normalize_json

__all__ = ["BaseTaskBackend", "TaskContext", "TaskError", "TaskResult", "TaskResultStatus", "normalize_json"]

_OWN = {name: import_module(f"{tasks_package()}.{name}") for name in ("base", "exceptions", "signals")}


def _in_use(module: str, name: str) -> list[Any]:
    """What has that name, and the backport's too where code on Django 6 has yet to move on from that."""
    own = getattr(_OWN[module], name)
    other = getattr(sys.modules.get(f"{BACKPORT}.{module}"), name, own)
    return [own] if other is own else [own, other]


def backend_named(alias: str) -> Any:
    backends = import_module(tasks_package()).task_backends
    return backends[alias] if alias in backends.settings else None


def is_task(value: object) -> bool:
    return issubclass(type(value), tuple(_in_use("base", "Task")))  # Unlike isinstance, this wakes no lazy object.


def _has_listeners(signal: Any) -> bool:
    return len(signal.receivers) > 1  # One is the package's own logging.


def signals_named(name: str) -> list[Any]:
    """A second package's is left out while it would only repeat the first one's log lines."""
    own, *others = _in_use("signals", name)
    return [own, *filter(_has_listeners, others)]


def is_heard(*names: str) -> bool:
    return any(_has_listeners(signal) for name in names for signal in _in_use("signals", name))


def no_such_result(result_id: str) -> Exception:
    classes = tuple(_in_use("exceptions", "TaskResultDoesNotExist"))
    error: Exception = (type("TaskResultDoesNotExist", classes, {}) if classes[1:] else classes[0])(result_id)
    return error
