"""Making a job from what a caller gives: a task, a task's name, or an instance of a dataclass task."""

from collections.abc import Mapping, Sequence
from typing import Any

from pysqlq.codec import split_call
from pysqlq.errors import ArgumentError, EnqueueError, suggest
from pysqlq.tasks.options import EnqueueOptions, require_client, to_sql_options
from pysqlq.tasks.pending import PendingJob
from pysqlq.tasks.registry import Registry
from pysqlq.tasks.shared import SharedJob
from pysqlq.tasks.task import Task
from pysqlq.values.plain import plain

Arguments = Sequence[Any] | Mapping[str, Any] | None


def make_job(registry: Registry, task: object, args: Arguments, options: EnqueueOptions) -> PendingJob:
    if not (args is None or isinstance(args, Mapping | list | tuple)):
        raise EnqueueError(f"args must be a dict (by name) or a list (by position), not {type(args).__name__}")
    positional: Sequence[Any]
    positional, named = ((), args) if isinstance(args, Mapping) else (args or (), {})
    if "$args" in named or "$kwargs" in named:  # This is how a stored job holds arguments of both kinds.
        positional, named = split_call(dict(named))
    if isinstance(task, Task):
        job = task.using(**options).job(*positional, **named)
        return job if type(job) is PendingJob or registry.client is None else whole_job(registry, job)
    if job_class := registry.job_classes.get(type(task)):
        if args:
            raise EnqueueError(f"{_in_outline(task)} has its arguments in its fields, so it takes no args")
        return job_class.job(task, options)
    if not isinstance(task, str):
        raise EnqueueError(f"{_in_outline(task)} is not a task, a task's name, or an instance of a dataclass task")
    task = str(plain(task))
    if declared := registry.find(task):
        return declared.job(positional, named, options)
    if registry.client is None:
        raise EnqueueError(f'this set has no task named "{task}"{suggest(task, registry.by_name)}')
    try:
        require_client(options, registry.client)
        encoded, in_sql = registry.codec.encode_call(positional, named), to_sql_options(options, registry.codec)
    except (ArgumentError, EnqueueError) as error:
        raise registry.refusal(task, error) from None
    return PendingJob(task, positional, named, encoded, in_sql, options.get("connection"))


def whole_job(registry: Registry, job: object) -> PendingJob:
    """Among jobs in bulk, an instance of a dataclass task is as good as a job, since it has its arguments."""
    if isinstance(job, SharedJob):
        return job.taken_by(registry.client)
    if job_class := registry.job_classes.get(type(job)):
        return job_class.job(job, {})
    raise EnqueueError(f"enqueue_all takes jobs made by task.job(...) or client.job(...), not {_in_outline(job)}")


def _in_outline(value: object) -> str:
    """Names a thing without its repr, which may show a job's arguments."""
    name = getattr(value, "__qualname__", None)
    return name if isinstance(name, str) else f"a {type(value).__qualname__}"
