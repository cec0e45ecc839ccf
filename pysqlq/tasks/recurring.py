"""Configured recurring tasks, checked against the application."""

import functools
import inspect
import pkgutil
import re
from collections.abc import Callable
from typing import Any, Protocol

from pysqlq.config import RecurringEntry, Settings
from pysqlq.config.settings import COMMAND_QUEUE
from pysqlq.errors import ConfigError, PysqlqError, ScheduleError, suggest
from pysqlq.schedule import Schedule
from pysqlq.tasks.definition import Definition
from pysqlq.tasks.pending import PendingJob, Producer
from pysqlq.tasks.registry import Registry
from pysqlq.tasks.signatures import signature_of
from pysqlq.values.plain import plain, to_json
from pysqlq.values.records import COMMAND_TASK, ScheduleDefinition

# Ruby starts with a constant, or has more than a name in it.
_RUBY = re.compile(r"\A[A-Z][\w.]*\Z|::|[^\w.:/-]")


def define(name: str, schedule: str, job: PendingJob, catch_up: float | None, time_zone: str) -> ScheduleDefinition:
    """The zone is written into the schedule, so that every scheduler reads it alike."""
    if not Schedule(schedule, time_zone).names_zone and time_zone != "UTC":
        schedule = f"{plain(schedule)} {time_zone}"
        Schedule(schedule)  # The schedulers read this text, which the zone may have made too long.
    options = {option: value for option, value in job.options.items() if option not in ("wait", "run_at")}
    try:
        return ScheduleDefinition(name, schedule, job.task, job.encoded_args, to_json(options), catch_up)
    except (TypeError, ValueError, RecursionError) as error:
        raise ScheduleError(f"its options can't be stored as JSON: {error}") from None


class ConfiguredProducer(Producer, Protocol):
    @property
    def settings(self) -> Settings: ...


def load_recurring(
    producer: ConfiguredProducer, registry: Registry
) -> tuple[list[ScheduleDefinition], dict[str, Definition]]:
    """The schedules, and the commands by the arguments of their jobs. Raises ConfigError, naming the entry."""
    definitions, commands = [], {}
    for name, entry in producer.settings.own_recurring.items():
        try:
            if entry.command:
                command = Definition(producer, _bind_command(entry), COMMAND_TASK, {"queue": COMMAND_QUEUE})
                job = command.job([name], {}, entry.options)
                commands[job.encoded_args] = command
            elif task := registry.find(entry.task or ""):
                job = task.job(entry.args, entry.kwargs, entry.options)
            else:
                shard = producer.settings.shard
                where = f' on the shard "{shard}"' if shard else ""
                raise ConfigError(f'no task is named "{entry.task}"{where}{suggest(entry.task or "", registry.tasks)}')
            definitions.append(define(name, entry.schedule, job, entry.catch_up, producer.settings.time_zone))
        except PysqlqError as error:
            raise ConfigError(f'recurring task "{name}": {error}') from None
    return definitions, commands


def _bind_command(entry: RecurringEntry) -> Callable[[str], Any]:
    """The job carries only the entry's name: what runs, and with what, comes from this configuration."""
    text, target = entry.command or "", None
    try:
        target = pkgutil.resolve_name(text)
        signature_of(target).bind(*entry.args, **entry.kwargs)
    except Exception as error:
        if target is None and _RUBY.search(text):
            raise ConfigError(
                f"its command {text.strip()!r:.80} looks like Ruby or other code, which is never run; put the work in "
                'a Python function, and write command: "module:function", with any arguments under args'
                f"{'' if isinstance(error, ValueError) else f' ({error})'}"
            ) from None
        raise ConfigError(
            f'its command must be a callable that takes these arguments, named as "module:function" ({error})'
        ) from None
    call = functools.partial(target, *entry.args, **entry.kwargs)

    def command(_name: str) -> Any:
        result = call()
        # The result is dropped, as it is often another queue's handle, which can't be stored.
        return result if inspect.isawaitable(result) else None

    return command
