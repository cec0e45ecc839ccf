"""The backend for django.tasks."""

import sys
from datetime import UTC
from typing import Any

import django
from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.tasks import Task, task_backends
from django.tasks.backends.base import BaseTaskBackend
from django.tasks.exceptions import TaskResultDoesNotExist
from django.tasks.signals import task_enqueued
from django.utils.crypto import get_random_string
from django.utils.module_loading import autodiscover_modules

from pysqlq.client import Client, parts_of
from pysqlq.contrib.django.queue import client, queue_connections
from pysqlq.contrib.django.results import new_result, stored_result, update
from pysqlq.contrib.django.running import DjangoTask, being_enqueued
from pysqlq.contrib.django.values import storable
from pysqlq.errors import ConfigError, JobNotFound
from pysqlq.runtime.app import import_all
from pysqlq.tasks.pending import InlineId

_known: dict[str, DjangoTask] = {}


class Backend(BaseTaskBackend):
    supports_defer = True
    supports_async_task = True
    supports_get_result = True
    supports_priority = True

    def validate_task(self, task: Any) -> None:
        """Django calls this as each task is defined, which is how a worker comes to know it."""
        super().validate_task(task)
        self.learn(task)

    def learn(self, task: Any) -> None:
        if task.module_path not in _known:
            # The first that is seen of another backend's task is a copy from using(), with one call's options.
            defined = getattr(sys.modules.get(task.func.__module__), task.name, None)
            is_copy = isinstance(defined, Task) and defined.func is task.func
            _known[task.module_path] = DjangoTask(defined if is_copy else task, self)

    def enqueue(self, task: Any, args: Any, kwargs: Any) -> Any:
        if not apps.is_installed("pysqlq.contrib.django"):
            raise ConfigError('add "pysqlq.contrib.django" to INSTALLED_APPS')
        self.validate_task(task)
        known = _known[task.module_path]
        # Django runs a higher priority first. Where neither side gives one, the queue's own applies.
        priority = -int(task.priority) if task.priority or known.task.priority else None
        # The declared queue may come from @rules, so only a change by using() replaces it.
        queue = None if task.queue_name == known.task.queue_name else task.queue_name
        result = new_result(task, "", args, kwargs, self.alias)
        # The database's own time of the enqueue would take a query to learn.
        meta = {"enqueued_at": result.enqueued_at.isoformat()}
        options: dict[str, Any] = {"queue": queue, "priority": priority, "meta": meta}
        if task.run_after:
            options["run_at"] = task.run_after.astimezone(UTC)
            meta["run_after"] = options["run_at"].isoformat()
        pending = known.declared.using(**options).job(*storable(result.args), **storable(result.kwargs))

        def announce(job_id: object = None) -> None:
            task_enqueued.send(type(self), task_result=update(result, id=str(job_id or job.id)))

        def announce_if_inline(ending: int | BaseException) -> None:
            if ending == 0:  # Under delay_jobs=False the job is about to run, and has no id of its own.
                announce(get_random_string(32))

        pending.watchers = [announce_if_inline]
        token = being_enqueued.set(result)
        try:
            job = parts_of(client).enqueuer.submit(pending)
        finally:
            being_enqueued.reset(token)
        if job.has_id and isinstance(job.id, InlineId):
            return result
        if job.has_id:
            announce()
        else:
            transaction.on_commit(announce, using=queue_connections.alias)
        return result

    def get_result(self, result_id: str) -> Any:
        try:
            job = client.get(int(result_id))
        except (ValueError, JobNotFound):
            raise TaskResultDoesNotExist(result_id) from None
        if _find(job.task) is None:
            discover()
        if (known := _find(job.task)) is None:
            raise TaskResultDoesNotExist(result_id)
        return stored_result(known.task, job, self.alias)


def _find(name: str) -> DjangoTask | None:
    return _known.get(name) or next((known for known in list(_known.values()) if name in known.former_names), None)


def discover() -> None:
    """Imports each app's tasks.py, and learns the tasks of other backends too, for .using(backend=...)."""
    autodiscover_modules("tasks")
    import_all(client.settings.imports)
    ours = [alias for alias, entry in settings.TASKS.items() if entry["BACKEND"].startswith("pysqlq.")]
    modules = [*client.settings.imports, *(f"{app.name}.tasks" for app in apps.get_app_configs())]
    for found in (value for name in modules if name in sys.modules for value in vars(sys.modules[name]).values()):
        if ours and issubclass(type(found), Task) and isinstance(backend := task_backends[ours[0]], Backend):
            backend.learn(found)


def worker_client() -> Client:
    """The app of a Django project: --app pysqlq.contrib.django:worker_client."""
    if not apps.ready:
        django.setup()
    discover()
    return client
