"""A job as Django's TaskResult."""

import builtins
import dataclasses
from datetime import datetime
from typing import Any

from django.conf import settings
from django.utils import timezone

from pysqlq.contrib.django.queue import codec
from pysqlq.contrib.django.tasks_api import TaskError, TaskResult, TaskResultStatus
from pysqlq.execution.outcomes import UNSTORED_RESULT
from pysqlq.values.plain import to_json
from pysqlq.values.records import Job

_STATUSES = {
    "claimed": TaskResultStatus.RUNNING,
    "finished": TaskResultStatus.SUCCESSFUL,
    "failed": TaskResultStatus.FAILED,
    "cancelled": TaskResultStatus.FAILED,
}
# Django counts attempts by their workers' ids, which the queue does not keep once an attempt has ended.
WORKER = "pysqlq"


def new_result(task: Any, job_id: str, args: Any, kwargs: Any, alias: str) -> Any:
    return TaskResult(
        task=task,
        id=job_id,
        status=TaskResultStatus.READY,
        enqueued_at=timezone.now(),
        started_at=None,
        finished_at=None,
        last_attempted_at=None,
        args=list(args),
        kwargs=kwargs,
        backend=alias,
        errors=[],
        worker_ids=[],
    )


def update(result: Any, **fields: Any) -> Any:
    for name, value in fields.items():  # The result is frozen, and Django's own backends change it this way.
        object.__setattr__(result, name, value)
    return result


def changed_task(task: Any, **changes: Any) -> Any:
    """Unlike using(), it validates nothing, as a stored job may well have a queue that its backend does not list."""
    fields = {field.name: getattr(task, field.name) for field in dataclasses.fields(task)}
    return update(object.__new__(type(task)), **fields | changes)


def task_error(text: str) -> TaskError:
    """An exception is stored as its class, a colon and its message. The queue's own errors name no class."""
    name = text.partition("\n")[0].partition(":")[0]
    if "." not in name and not hasattr(builtins, name):
        return TaskError(exception_class_path="pysqlq.errors.JobCrashed", traceback=text)
    traceback = text.partition("\n\n")[2] or text
    return TaskError(exception_class_path=name if "." in name else f"builtins.{name}", traceback=traceback)


def _local(when: datetime | None) -> datetime | None:
    return when if when is None or settings.USE_TZ or timezone.is_naive(when) else timezone.make_naive(when)


def stored_result(task: Any, job: Job, result_id: str, alias: str) -> Any:
    run_after, enqueued_at = (
        _local(datetime.fromisoformat(job.meta[name])) if name in job.meta else None
        for name in ("run_after", "enqueued_at")
    )
    enqueued_as = changed_task(task, backend=alias, priority=-job.priority, queue_name=job.queue, run_after=run_after)
    errors = [each.error for each in job.errors]
    # The latest error is also kept at full length, which replaces its listed form.
    if job.error and job.state != "finished":
        errors = [*errors[: -1 if errors and job.error.startswith(errors[-1]) else None], job.error]
    if job.state == "cancelled":
        errors.append("pysqlq.errors.JobCancelled: it was cancelled")
    status = _STATUSES.get(job.state, TaskResultStatus.READY)
    if job.state == "finished" and job.error and job.error.startswith(UNSTORED_RESULT):
        status = TaskResultStatus.FAILED  # Success would say that the task had returned None.
        errors.append(f"pysqlq.errors.ArgumentError: {job.error}")
    return update(
        new_result(enqueued_as, result_id, *codec.decode_call(to_json(job.args)), alias),
        status=status,
        enqueued_at=enqueued_at or _local(job.created_at),
        started_at=_local(job.started_at),
        last_attempted_at=_local(job.started_at),
        finished_at=_local(job.finished_at),
        errors=[task_error(text) for text in errors],
        worker_ids=[WORKER] * job.attempts,
        _return_value=codec.decode(to_json(job.result)),
    )
