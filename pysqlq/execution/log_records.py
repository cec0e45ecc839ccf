"""What pysqlq changes about logging itself: records name their job and shard, and its own loggers can't be disabled."""

import functools
import logging
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from pysqlq.execution.context import running

# These have the types of a job's values, so that a format such as %(attempt)d works on every record.
OUTSIDE_A_JOB = {"shard": "-", "job_id": 0, "task": "-", "queue": "-", "attempt": 0}
_OWN_LOGGERS = ("pysqlq", "pysqlq.jobs")

shard_here: ContextVar[str | None] = ContextVar("pysqlq_shard", default=None)
_shard_of_process: str | None = None


def name_shard_of_process(name: str | None) -> None:
    """A worker has one shard, which its application's own threads must name too."""
    global _shard_of_process
    _shard_of_process = name


def keeping_shard(target: Callable[[], object]) -> Callable[[], None]:
    """For a thread's target, since a new thread has none of its starter's context."""
    shard = shard_here.get()

    def run() -> None:
        shard_here.set(shard)
        target()

    return run


@functools.cache
def add_job_fields() -> None:
    """A record factory can't do this, as logging then refuses an `extra` that has one of the same names."""
    make_record = logging.Logger.makeRecord

    @functools.wraps(make_record)
    def with_job_fields(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record, job = make_record(*args, **kwargs), running.get(None)
        fields = dict(OUTSIDE_A_JOB)
        if job:
            fields.update(job_id=job.id, task=job.task, queue=job.queue, attempt=job.attempt)
        if shard := (job and job.client.shard) or shard_here.get() or _shard_of_process:
            fields["shard"] = shard
        for name, value in fields.items():
            record.__dict__.setdefault(name, value)
        return record

    logging.Logger.makeRecord = with_job_fields  # type: ignore[method-assign]


@functools.cache
def keep_loggers_enabled() -> None:
    """By default dictConfig and fileConfig disable every logger that exists, and even a job may call them."""
    never = property(lambda _logger: False, lambda _logger, _value: None)
    for logger in map(logging.getLogger, _OWN_LOGGERS):
        logger.__class__ = type("Logger", (type(logger),), {"disabled": never})
