"""Every setting, with its default and its check."""

import dataclasses
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pysqlq.config import values
from pysqlq.config.values import Check, checked, flag, integer, optional, seconds
from pysqlq.errors import ConfigError, suggest
from pysqlq.schedule import Schedule
from pysqlq.schedule.ticks import find_zone
from pysqlq.values.records import DEFAULT_QUEUE

T = TypeVar("T")

COMMAND_QUEUE = "recurring"
_SOLID_QUEUE_COMMAND_QUEUE = "solid_queue_recurring"


def _setting(default: Any, check: Check, *, secret: bool = False) -> Any:
    return dataclasses.field(default_factory=lambda: default, metadata={"check": check}, repr=not secret)


def checks_of(cls: Any) -> dict[str, Check]:
    return {field.name: field.metadata["check"] for field in dataclasses.fields(cls) if field.metadata}


def check_fields(cls: Any, given: Any) -> dict[str, Any]:
    checks = checks_of(cls)
    for key in values.table(given):
        if key not in checks:
            if key in checks_of(Settings):
                raise ConfigError(f'"{key}" is a general setting: put it above the first table')
            raise ConfigError(f'unknown key "{key:.60}"{suggest(key, checks)}')
    return {key: checked(key, checks[key], value) for key, value in given.items()}


def _list_of(cls: Callable[..., T]) -> Check:
    def check(given: Any) -> tuple[T, ...]:
        items = [given] if isinstance(given, Mapping) else given
        if not isinstance(items, list | tuple):
            raise ConfigError("must be a list of tables")
        return tuple(cls(**check_fields(cls, item)) for item in items)

    return check


def _worker_queues(value: Any) -> tuple[str, ...]:
    """A worker that asks for Solid Queue's queue of commands gets ours too, at the same point in its order.

    The worker adapts, and not the scheduler, which may run on a host that knows nothing of the workers.
    """
    queues = values.names(value)
    for position, pattern in enumerate(queues, 1):
        if _covers(pattern, COMMAND_QUEUE) or COMMAND_QUEUE in queues:
            break
        if pattern.startswith("solid") and _covers(pattern, _SOLID_QUEUE_COMMAND_QUEUE):
            return (*queues[:position], COMMAND_QUEUE, *queues[position:])
    return queues


def _covers(pattern: str, queue: str) -> bool:
    return queue.startswith(pattern[:-1]) if pattern.endswith("*") else queue == pattern


def _read_ahead(value: Any) -> int | None:
    return None if value in (None, "automatic", "auto") else int(integer(0, 1000)(value))


@dataclass(frozen=True)
class WorkerSettings:
    queues: tuple[str, ...] = _setting(("*",), _worker_queues)
    threads: int = _setting(3, integer(1, 1000))
    processes: int = _setting(1, integer(0, 1000))
    polling_interval: float = _setting(0.1, seconds(0.001))
    read_ahead: int | None = _setting(None, _read_ahead)
    async_jobs: int = _setting(200, integer(1, 5000))
    min_priority: int | None = _setting(None, optional(values.priority))
    max_priority: int | None = _setting(None, optional(values.priority))
    max_jobs: int | None = _setting(None, optional(integer(1)))
    max_memory: int | None = _setting(None, optional(integer(1)))

    def __post_init__(self) -> None:
        if self.min_priority is not None and self.max_priority is not None and self.min_priority > self.max_priority:
            raise ConfigError("min_priority is above max_priority, so no job could run")


@dataclass(frozen=True)
class DispatcherSettings:
    polling_interval: float = _setting(1.0, seconds(0.001))
    batch_size: int = _setting(500, integer(1, 10000))
    concurrency_maintenance: bool = _setting(True, flag)
    concurrency_maintenance_interval: float = _setting(600.0, seconds(0.001))


def _schedule(value: Any) -> str:
    Schedule(values.text(value))
    return str(value)


def _one_of(*choices: str) -> Check:
    def check(value: Any) -> str:
        if value not in choices:
            raise ConfigError(f"must be {' or '.join(map(json.dumps, choices))}")
        return choices[choices.index(value)]

    return check


@dataclass(frozen=True)
class RecurringEntry:
    schedule: str = _setting("", _schedule)
    task: str | None = _setting(None, values.name)
    command: str | None = _setting(None, values.text)
    args: tuple[Any, ...] = _setting((), lambda value: tuple(value) if isinstance(value, list | tuple) else (value,))
    kwargs: Mapping[str, Any] = _setting({}, values.table)
    queue: str | None = _setting(None, optional(values.name))
    priority: int | None = _setting(None, optional(values.priority))
    max_attempts: int | None = _setting(None, optional(integer(1)))
    max_run_time: float | None = _setting(None, optional(seconds(0.001)))
    expires_in: float | None = _setting(None, optional(seconds(0.001)))
    meta: Mapping[str, Any] | None = _setting(None, optional(values.table))
    unique_key: str | None = _setting(None, optional(values.key))
    concurrency_key: str | None = _setting(None, optional(values.key))
    concurrency_limit: int | None = _setting(None, optional(integer(1)))
    order_key: str | None = _setting(None, optional(values.key))
    order_on_failure: str | None = _setting(None, optional(_one_of("hold", "continue")))
    debounce_key: str | None = _setting(None, optional(values.key))
    max_wait: float | None = _setting(None, optional(seconds(0)))
    fair_key: str | None = _setting(None, optional(values.key))
    catch_up: float | None = _setting(None, values.catch_up)
    description: str | None = _setting(None, optional(values.text))
    shard: str | None = _setting(None, optional(values.name))

    @property
    def options(self) -> dict[str, Any]:
        """Those of each job that it enqueues."""
        own = ("schedule", "task", "command", "args", "kwargs", "catch_up", "description", "shard")
        return {name: value for name, value in vars(self).items() if name not in own and value is not None}

    def __post_init__(self) -> None:
        if not self.schedule or bool(self.task) == bool(self.command):
            raise ConfigError("must have a schedule, and either a task or a command")


def _recurring(given: Any) -> dict[str, RecurringEntry]:
    def entry(fields: Any) -> RecurringEntry:
        if values.table(fields).keys() & {"time_zone", "timezone", "tz"}:
            raise ConfigError('a time zone goes at the end of the schedule, as in "every day at 9am Europe/Paris"')
        return RecurringEntry(**check_fields(RecurringEntry, fields))

    return {values.name(key): checked(f'"{key}"', entry, fields) for key, fields in values.table(given).items()}


@dataclass(frozen=True)
class QueueAttributes:
    priority: int | None = _setting(None, values.priority)


def _queue_priorities(given: Any) -> dict[str, int | None]:
    return {
        values.name(queue): checked(f'"{queue}"', lambda f: check_fields(QueueAttributes, f), fields).get("priority")
        for queue, fields in values.table(given).items()
    }


def _time_zone(value: Any) -> str:
    find_zone(values.text(value))
    return str(value)


def _seconds_or_never(value: Any) -> float | None:
    try:
        return None if value is None or str(value).lower() == "never" else float(seconds(0)(value))
    except ConfigError as error:
        raise ConfigError(f'{error}; it may also be "never"') from None


_default_time_zone = "UTC"


def set_default_time_zone(name: str) -> None:
    """For a framework that has a zone of its own. It applies wherever this process reads settings that name none."""
    global _default_time_zone
    _default_time_zone = name


@dataclass(frozen=True)
class Settings:
    app: str | None = _setting(None, optional(values.text))
    imports: tuple[str, ...] = _setting((), lambda value: values.names(value) if value else ())
    database: str | None = _setting(None, optional(values.text), secret=True)
    listen_url: str | None = _setting(None, optional(values.text), secret=True)
    database_timeout: float = _setting(30.0, seconds(0.1))
    workers: tuple[WorkerSettings, ...] | None = _setting(None, _list_of(WorkerSettings))
    dispatchers: tuple[DispatcherSettings, ...] | None = _setting(None, _list_of(DispatcherSettings))
    recurring: Mapping[str, RecurringEntry] = _setting({}, _recurring)
    queue_attributes: Mapping[str, int | None] = _setting({}, _queue_priorities)
    process_heartbeat_interval: float = _setting(60.0, seconds(0.01))
    process_alive_threshold: float = _setting(300.0, seconds(0.02))
    shutdown_timeout: float = _setting(5.0, seconds(0))
    start_timeout: float = _setting(60.0, seconds(0.1))
    supervisor_pidfile: str | None = _setting(None, optional(values.text))
    max_attempts: int = _setting(25, integer(1))
    max_run_time: float = _setting(4 * 3600.0, seconds(0.001))
    destroy_failed_jobs: bool = _setting(False, flag)
    preserve_finished_jobs: bool = _setting(True, flag)
    clear_finished_jobs_after: float = _setting(86400.0, seconds(0))
    clear_cancelled_jobs_after: float | None = _setting(30 * 86400.0, _seconds_or_never)
    clear_failed_jobs_after: float | None = _setting(None, _seconds_or_never)
    default_queue_name: str = _setting(DEFAULT_QUEUE, values.name)
    default_priority: int = _setting(0, values.priority)
    default_concurrency_control_period: float | None = _setting(None, optional(seconds(0.001)))
    time_zone: str = dataclasses.field(default_factory=lambda: _default_time_zone, metadata={"check": _time_zone})
    log_format: str = _setting("text", _one_of("text", "json"))
    silence_polling: bool = _setting(True, flag)
    delay_jobs: bool = _setting(True, flag)
    enqueue_after_transaction_commit: bool = _setting(False, flag)
    file: Path | None = None  # This is no setting, but the configuration file that was read.
    notes: tuple[str, ...] = ()  # Nor are these, which say what was passed over in the files.
    shard: str | None = None  # Nor is this, the client's name among the app's shards.

    @property
    def own_recurring(self) -> dict[str, RecurringEntry]:
        """Leaves out the recurring tasks that are for another shard."""
        return {name: entry for name, entry in self.recurring.items() if entry.shard in (None, self.shard)}

    @property
    def heartbeat_interval(self) -> float:
        """At most half the threshold, so that one late beat is never a death."""
        return min(self.process_heartbeat_interval, self.process_alive_threshold / 2)

    @property
    def workers_to_run(self) -> tuple[WorkerSettings, ...]:
        if self.workers is None:
            return (WorkerSettings(),) if not self.dispatchers else ()
        return self.workers

    @property
    def dispatchers_to_run(self) -> tuple[DispatcherSettings, ...]:
        return (DispatcherSettings(),) if self.dispatchers is None else self.dispatchers
