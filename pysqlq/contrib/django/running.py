"""Makes a pysqlq task of a Django one, with Django's context and signals."""

import functools
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from django.utils import timezone

from pysqlq.contrib.django.declaring import options_of, signature_for
from pysqlq.contrib.django.queue import client, codec
from pysqlq.contrib.django.results import WORKER, changed_task, new_result, stored_result, task_error, update
from pysqlq.contrib.django.shards import is_sharded
from pysqlq.contrib.django.tasks_api import (
    TaskContext,
    TaskResultStatus,
    backend_named,
    is_heard,
    normalize_json,
    signals_named,
)
from pysqlq.contrib.django.values import storable
from pysqlq.errors import JobNotFound
from pysqlq.execution.context import RunningJob, current_job
from pysqlq.execution.outcomes import describe

being_enqueued: ContextVar[Any] = ContextVar("pysqlq_task_result", default=None)


class DjangoTask:
    def __init__(self, task: Any, backend: Any) -> None:
        self.task = task
        self._backend = backend

        def run(*args: Any, **kwargs: Any) -> Any:
            return self._run(args, kwargs)

        run.__dict__["__signature__"] = signature_for(task)
        run.__module__ = task.func.__module__
        self.declared = client.task(run, **options_of(task))
        self.former_names = self.declared.definition.options.get("aliases", ())
        self.declared.on("success")(functools.partial(self._finish, TaskResultStatus.SUCCESSFUL))
        self.declared.on("failure")(functools.partial(self._finish, TaskResultStatus.FAILED))

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = self._result(current_job())
        self._send("task_started", result)
        context: list[Any] = [TaskContext(task_result=result)] if self.task.takes_context else []
        value = storable(normalize_json(self.task.call(*context, *args, **kwargs)))
        if value is not None:
            codec.encode(value)  # A result that is too large fails the task, where the queue would only drop it.
        return value

    def _result(self, job: RunningJob) -> Any:
        if job.instance is None:
            job.instance = self._new_result(job)
        return job.instance

    def _new_result(self, job: RunningJob) -> Any:
        backend = self._backend_of(job)
        result_id = backend.result_id(job.client, job.id)
        # Reading the whole job costs a query, which is saved when only Django's own logging is listening.
        if job.id and (self.task.takes_context or is_heard("task_started", "task_finished")):
            with suppress(JobNotFound):  # The job may have been destroyed when it failed.
                return stored_result(self.task, job.client.get(job.id), result_id, backend.alias)
        result = None if job.id else being_enqueued.get()  # An inline job fills in the one that its caller gets.
        if result is None or result.status != TaskResultStatus.READY or result.task.func is not self.task.func:
            task = self.task if backend is self._backend else changed_task(self.task, backend=backend.alias)
            result = new_result(task, result_id, job.args, job.kwargs, backend.alias)
        times = dict.fromkeys(("started_at", "last_attempted_at"), timezone.now())
        return update(result, status=TaskResultStatus.RUNNING, worker_ids=[WORKER] * job.attempt, **times)

    def _backend_of(self, job: RunningJob) -> Any:
        """Among shards, a result's id has its meaning only for the backend that the job was enqueued with."""
        alias = job.meta.get("backend") if is_sharded() else None
        found = backend_named(alias) if isinstance(alias, str) and alias != self._backend.alias else None
        return found if hasattr(found, "result_id") else self._backend

    def _finish(self, status: TaskResultStatus, job: RunningJob, error: BaseException | None = None) -> None:
        result = self._result(job)
        if error and result.status == TaskResultStatus.RUNNING:
            result.errors.append(task_error(describe(error).text))
        update(result, status=status, finished_at=timezone.now(), _return_value=job.result)
        self._send("task_finished", result)

    def _send(self, name: str, result: Any) -> None:
        for signal in signals_named(name):
            signal.send_robust(type(self._backend), task_result=result)
