"""Every exception that pysqlq raises, or that a job raises to pysqlq."""

import difflib
import importlib
import math
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from types import ModuleType

from pysqlq.values.durations import EXAMPLE, Seconds, in_seconds


class PysqlqError(Exception):
    """The base of all errors whose message is meant for the user."""


class ConfigError(PysqlqError):
    """A setting, URL, application or task declaration is wrong."""


class ScheduleError(ConfigError):
    """A schedule can't be read, or would never run."""


class ArgumentError(PysqlqError):
    """A value can't be stored, or stored arguments can't be read."""


class UnfitArguments(ArgumentError):
    """This release's task can't take the arguments. The next one's may."""


class RecordGone(ArgumentError):
    """An argument was stored by its id, and its record no longer exists."""


class EnqueueError(PysqlqError):
    """The job was not enqueued."""


class EnqueueUncertain(EnqueueError):
    """The connection broke at a moment when the job may or may not have been committed."""


class DatabaseError(PysqlqError):
    """The database could not do what was asked."""


class Refused(DatabaseError):
    """The queue's SQL refused a call, and changed nothing."""


class SchemaError(DatabaseError):
    """The queue's schema is missing, damaged or of another version, or it can't be changed now."""


class Deadlock(DatabaseError):
    """The database undid the transaction to break a deadlock."""


class Busy(DatabaseError):
    """Another transaction held a lock for longer than the statement would wait."""


class DiskFull(DatabaseError):
    """The database has no room for the write, or can't reach its disk."""


class Unsupported(DatabaseError):
    """PostgreSQL can't run the statement in this form."""


class Unreachable(DatabaseError):
    """No usable connection could be made."""


class ReadOnly(Unreachable):
    """The connection leads to a replica, a former primary or a cluster's other node. The call changed nothing."""


class ConnectionLost(DatabaseError):
    """The connection broke or passed its deadline during a call."""


class JobNotFound(PysqlqError, LookupError):
    """No kept job has this id."""


class JobFailed(PysqlqError):
    """The job that was waited for failed or was cancelled. Hooks are given it for a job that could never start."""


class JobCrashed(PysqlqError):
    """Given to hooks in place of an exception when a job's process died."""


class StepError(PysqlqError):
    """A job misused a step, a wait or `complete`. Another attempt would do the same, so it fails at once."""


class CompletionRefused(PysqlqError):
    """This run may not complete the job, and the transaction that tried has been undone."""


class JobSuspended(BaseException):
    """Unwinds a job that sleeps, receives or joins. Not an Exception, so that `except Exception` lets it through."""


class JobStopped(BaseException):
    """Unwinds a job that was asked to stop. Not an Exception, so that `except Exception` lets it through."""


class JobTimeout(JobStopped):
    """The job ran past max_run_time."""


class JobCancelled(JobStopped):
    """The job was cancelled while it ran."""


class JobInterrupted(JobStopped):
    """The worker is shutting down."""


class JobStalled(JobStopped):
    """One of so many jobs may hold the lock that all their steps wait for, so they are to run again apart."""

    def __init__(self, company: int) -> None:
        super().__init__(company)
        self.company = company


class Snooze(Exception):
    """Raise it in a job to run the job again later, at no cost in attempts. With pause_key, its key waits too."""

    def __init__(self, seconds: Seconds | datetime, *, pause_key: bool = False) -> None:
        self.pause_key = bool(pause_key)
        if isinstance(seconds, datetime):
            if seconds.utcoffset() is None:
                raise ValueError("Snooze needs a datetime with a time zone")
            seconds = max((seconds - datetime.now(UTC)).total_seconds(), 0)
        number = in_seconds(seconds)
        self.seconds = math.nan if isinstance(number, str) else float(number)
        if not math.isfinite(self.seconds):
            raise ValueError(f"Snooze needs a finite number of seconds, or {EXAMPLE}, not {seconds!r:.60}")
        super().__init__(self.seconds)


def is_outage(error: DatabaseError) -> bool:
    """Whether the database is away, read-only, full or held up, as opposed to answering with an error."""
    return isinstance(error, Unreachable | ConnectionLost | Busy | DiskFull)


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    nearest = difflib.get_close_matches(name[:100], list(known), n=1)
    return f'; did you mean "{nearest[0]}"?' if nearest else ""


def import_extra(module: str, extra: str) -> ModuleType:
    """Imports a module that needs an optional dependency."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        missing = error.name or "a package"
        raise ConfigError(f"{missing} is not installed; install it with: pip install 'pysqlq[{extra}]'") from error


def require_posix() -> None:
    if not hasattr(os, "fork"):
        raise PysqlqError("a supervisor needs a POSIX system; on Windows, run it under WSL or in a container")
