"""The backend for django.tasks."""

import sys
from collections.abc import Iterable
from datetime import UTC
from typing import Any

from django.apps import apps
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.db import transaction
from django.utils.crypto import get_random_string

from pysqlq.client import Client, parts_of
from pysqlq.contrib.django.discovery import discover
from pysqlq.contrib.django.options import chosen_client
from pysqlq.contrib.django.queue import client
from pysqlq.contrib.django.results import new_result, stored_result, update
from pysqlq.contrib.django.running import DjangoTask, being_enqueued
from pysqlq.contrib.django.shards import clients, connections_of, is_sharded, running_client
from pysqlq.contrib.django.tasks_api import BaseTaskBackend, is_task, no_such_result, signals_named
from pysqlq.contrib.django.values import storable
from pysqlq.errors import ConfigError, JobNotFound
from pysqlq.tasks.pending import InlineId
from pysqlq.tasks.shared import SharedJob

_known: dict[str, DjangoTask] = {}


class Backend(BaseTaskBackend):
    supports_defer = True
    supports_async_task = True
    supports_get_result = True
    supports_priority = True

    def check(self, **_: Any) -> list[checks.CheckMessage]:
        try:
            self._chosen()
        except ImproperlyConfigured as error:
            return [checks.Error(str(error), id="pysqlq.E001")]
        return []

    def _chosen(self) -> Client | None:
        return chosen_client(self.alias, self.options)

    def result_id(self, shard: Client, job_id: int) -> str:
        """Each shard counts its own ids, so one that is not from this backend's usual shard says where it is from."""
        return str(job_id) if shard is (self._chosen() or client) else f"{shard.shard}:{job_id}"

    def validate_task(self, task: Any) -> None:
        """Django calls this as each task is defined, which is how a worker comes to know it."""
        super().validate_task(task)
        self._learn(task)

    def learn_among(self, values: Iterable[object]) -> None:
        for task in filter(is_task, values):
            self._learn(task)

    def _learn(self, task: Any) -> None:
        self._chosen()  # A mistake in OPTIONS must keep a worker from starting, rather than fail its jobs.
        if task.module_path not in _known:
            # The first that is seen of another backend's task is a copy from using(), with one call's options.
            defined: Any = getattr(sys.modules.get(task.func.__module__), task.name, None)
            is_copy = is_task(defined) and defined.func is task.func
            _known[task.module_path] = DjangoTask(defined if is_copy else task, self)

    def enqueue(self, task: Any, args: Any, kwargs: Any) -> Any:
        if not apps.is_installed("pysqlq.contrib.django"):
            raise ConfigError('add "pysqlq.contrib.django" to INSTALLED_APPS')
        self.validate_task(task)
        known, shard = _known[task.module_path], self._chosen() or running_client() or client
        # Django runs a higher priority first. Where neither side gives one, the queue's own applies.
        priority = -int(task.priority) if task.priority or known.task.priority else None
        # The declared queue may come from @rules, so only a change by using() replaces it.
        queue = None if task.queue_name == known.task.queue_name else task.queue_name
        result = new_result(task, "", args, kwargs, self.alias)
        # The database's own time of the enqueue would take a query to learn.
        meta = {"enqueued_at": result.enqueued_at.isoformat()}
        options: dict[str, Any] = {"queue": queue, "priority": priority, "meta": meta}
        if is_sharded():
            options["client"], meta["backend"] = shard, self.alias
        if task.run_after:
            options["run_at"] = task.run_after.astimezone(UTC)
            meta["run_after"] = options["run_at"].isoformat()
        made = known.declared.using(**options).job(*storable(result.args), **storable(result.kwargs))
        pending = made.taken_by(shard) if isinstance(made, SharedJob) else made

        def announce(result_id: str | None = None) -> None:
            update(result, id=result_id or self.result_id(shard, job.id))
            for signal in signals_named("task_enqueued"):
                signal.send(type(self), task_result=result)

        def announce_if_inline(ending: int | BaseException) -> None:
            if ending == 0:  # Under delay_jobs=False the job is about to run, and has no id of its own.
                announce(get_random_string(32))

        pending.watchers = [announce_if_inline]
        token = being_enqueued.set(result)
        try:
            job = parts_of(shard).enqueuer.submit(pending)
        finally:
            being_enqueued.reset(token)
        if job.has_id and isinstance(job.id, InlineId):
            return result
        if job.has_id:
            announce()
        else:
            transaction.on_commit(announce, using=connections_of(shard).alias)
        return result

    def get_result(self, result_id: str) -> Any:
        alias, _, number = str(result_id).rpartition(":")
        usual = self._chosen() or client
        try:
            job = (clients[alias] if alias else usual).get(int(number))
        except (KeyError, ValueError, JobNotFound):
            raise no_such_result(result_id) from None
        if _find(job.task) is None:
            discover()
        if (known := _find(job.task)) is None:
            raise no_such_result(result_id)
        return stored_result(known.task, job, self.result_id(clients.get(alias, usual), job.id), self.alias)


def _find(name: str) -> DjangoTask | None:
    return _known.get(name) or next((known for known in list(_known.values()) if name in known.former_names), None)
