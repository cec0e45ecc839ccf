"""Makes a pysqlq task of a Django one, with Django's context and signals."""

import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, Unpack

from django.tasks import TaskContext, TaskResultStatus
from django.tasks.signals import task_finished, task_started
from django.utils import timezone
from django.utils.json import normalize_json

from pysqlq.contrib.django.queue import client, queue_connections
from pysqlq.contrib.django.results import WORKER, new_result, stored_result, task_error, update
from pysqlq.errors import ConfigError, JobNotFound
from pysqlq.execution.context import RunningJob, current_job
from pysqlq.execution.outcomes import describe
from pysqlq.tasks.options import TaskOptions
from pysqlq.tasks.signatures import signature_of

F = TypeVar("F", bound=Callable[..., Any])


def rules(**options: Unpack[TaskOptions]) -> Callable[[F], F]:
    """Gives a Django task pysqlq's options, such as limit and max_attempts. It goes below @task."""

    def decorate(function: F) -> F:
        if not inspect.isfunction(function):
            raise ConfigError("@rules goes below @task, next to the function")
        function.__dict__["pysqlq_rules"] = options
        return function

    return decorate


class DjangoTask:
    def __init__(self, task: Any, backend: Any) -> None:
        self.task = task
        self._backend = backend
        options = {
            "queue": task.queue_name,
            "priority": -task.priority or None,
            **getattr(task.func, "pysqlq_rules", {}),
        }
        # A Django task is not written to expect a retry, so it gets one only when the project asks.
        if not options.keys() & {"retry_in", "retry_on"} and "max_attempts" not in queue_connections.settings_in_code:
            options.setdefault("max_attempts", 1)

        def run(*args: Any, **kwargs: Any) -> Any:
            return self._run(args, kwargs)

        signature = signature_of(task.func)
        run.__dict__["__signature__"] = signature.replace(
            parameters=list(signature.parameters.values())[task.takes_context :]
        )
        run.__module__ = task.func.__module__
        self.declared = client.task(run, **{**options, "name": task.module_path})
        self.declared.on("success")(functools.partial(self._finish, TaskResultStatus.SUCCESSFUL))
        self.declared.on("failure")(functools.partial(self._finish, TaskResultStatus.FAILED))

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = self._result(current_job())
        task_started.send_robust(type(self._backend), task_result=result)
        context: list[Any] = [TaskContext(task_result=result)] if self.task.takes_context else []
        return normalize_json(self.task.call(*context, *args, **kwargs))

    def _result(self, job: RunningJob) -> Any:
        # Reading the whole job costs a query, which is saved when only Django's own logging is listening.
        watched = self.task.takes_context or len(task_started.receivers) > 1 or len(task_finished.receivers) > 1
        if job.instance is None and watched and job.id:
            with suppress(JobNotFound):  # The job may have been destroyed when it failed.
                job.instance = stored_result(self.task, client.get(job.id), self._backend.alias)
        if job.instance is None:
            job.instance = new_result(self.task, str(job.id), job.args, job.kwargs, self._backend.alias)
            update(job.instance, status=TaskResultStatus.RUNNING, worker_ids=[WORKER] * job.attempt)
        return job.instance

    def _finish(self, status: TaskResultStatus, job: RunningJob, error: BaseException | None = None) -> None:
        result = self._result(job)
        if error and result.status == TaskResultStatus.RUNNING:
            result.errors.append(task_error(describe(error).text))
        update(result, status=status, finished_at=timezone.now(), _return_value=job.result)
        task_finished.send_robust(type(self._backend), task_result=result)
