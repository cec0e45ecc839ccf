"""Makes a pysqlq task of a Django one, with Django's context and signals."""

import functools
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from django.tasks import TaskContext, TaskResultStatus
from django.tasks.signals import task_finished, task_started
from django.utils import timezone
from django.utils.json import normalize_json

from pysqlq.contrib.django.declaring import options_of, signature_for
from pysqlq.contrib.django.queue import client, codec
from pysqlq.contrib.django.results import WORKER, new_result, stored_result, task_error, update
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
        task_started.send_robust(type(self._backend), task_result=result)
        context: list[Any] = [TaskContext(task_result=result)] if self.task.takes_context else []
        value = storable(normalize_json(self.task.call(*context, *args, **kwargs)))
        if value is not None:
            codec.encode(value)  # A result that is too large fails the task, where the queue would only drop it.
        return value

    def _result(self, job: RunningJob) -> Any:
        # Reading the whole job costs a query, which is saved when only Django's own logging is listening.
        watched = self.task.takes_context or len(task_started.receivers) > 1 or len(task_finished.receivers) > 1
        if job.instance is None and watched and job.id:
            with suppress(JobNotFound):  # The job may have been destroyed when it failed.
                job.instance = stored_result(self.task, client.get(job.id), self._backend.alias)
        if job.instance is None:
            result = None if job.id else being_enqueued.get()  # An inline job fills in the one that its caller gets.
            if result is None or result.status != TaskResultStatus.READY or result.task.func is not self.task.func:
                result = new_result(self.task, str(job.id), job.args, job.kwargs, self._backend.alias)
            times = dict.fromkeys(("started_at", "last_attempted_at"), timezone.now())
            job.instance = update(result, status=TaskResultStatus.RUNNING, worker_ids=[WORKER] * job.attempt, **times)
        return job.instance

    def _finish(self, status: TaskResultStatus, job: RunningJob, error: BaseException | None = None) -> None:
        result = self._result(job)
        if error and result.status == TaskResultStatus.RUNNING:
            result.errors.append(task_error(describe(error).text))
        update(result, status=status, finished_at=timezone.now(), _return_value=job.result)
        task_finished.send_robust(type(self._backend), task_result=result)
