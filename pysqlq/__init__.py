"""A background job queue that lives in PostgreSQL, MySQL/MariaDB or SQLite."""

from pysqlq.client import Client, TaskSet
from pysqlq.errors import (
    ArgumentError,
    CompletionRefused,
    ConfigError,
    DatabaseError,
    EnqueueError,
    EnqueueUncertain,
    JobCancelled,
    JobCrashed,
    JobFailed,
    JobInterrupted,
    JobNotFound,
    JobStopped,
    JobSuspended,
    JobTimeout,
    PysqlqError,
    RecordGone,
    ScheduleError,
    SchemaError,
    Snooze,
    StepError,
)
from pysqlq.execution.context import RunningJob, current_job
from pysqlq.tasks.backoff import Backoff
from pysqlq.tasks.batch import Batch
from pysqlq.tasks.limits import Limit, Rate
from pysqlq.tasks.pending import JobHandle, PendingJob
from pysqlq.tasks.task import Task
from pysqlq.tasks.terms import Debounce, Order
from pysqlq.values.overrides import Override
from pysqlq.values.records import Job, Progress, Step

__all__ = [
    "ArgumentError",
    "Backoff",
    "Batch",
    "Client",
    "CompletionRefused",
    "ConfigError",
    "DatabaseError",
    "Debounce",
    "EnqueueError",
    "EnqueueUncertain",
    "Job",
    "JobCancelled",
    "JobCrashed",
    "JobFailed",
    "JobHandle",
    "JobInterrupted",
    "JobNotFound",
    "JobStopped",
    "JobSuspended",
    "JobTimeout",
    "Limit",
    "Order",
    "Override",
    "PendingJob",
    "Progress",
    "PysqlqError",
    "Rate",
    "RecordGone",
    "RunningJob",
    "ScheduleError",
    "SchemaError",
    "Snooze",
    "Step",
    "StepError",
    "Task",
    "TaskSet",
    "current_job",
]
