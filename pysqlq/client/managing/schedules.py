"""Storing, listing and running recurring tasks."""

import functools
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from pysqlq.client.connections import Connections
from pysqlq.config import RecurringEntry, values
from pysqlq.config.settings import COMMAND_QUEUE
from pysqlq.config.values import checked
from pysqlq.errors import PysqlqError, ScheduleError
from pysqlq.schedule import Schedule
from pysqlq.store import Store
from pysqlq.tasks.options import to_sql_options
from pysqlq.tasks.pending import PendingJob
from pysqlq.tasks.recurring import define
from pysqlq.tasks.registry import Registry
from pysqlq.values.durations import Seconds
from pysqlq.values.plain import to_json
from pysqlq.values.records import COMMAND_TASK, RecurringTask, ScheduleDefinition, ScheduleRow, moment


class ScheduleManager:
    def __init__(self, registry: Registry, connections: Connections) -> None:
        self._registry = registry
        self._connections = connections

    def add(self, name: str, schedule: str, job: PendingJob, catch_up: bool | Seconds) -> None:
        bound = checked("catch_up", values.catch_up, catch_up)
        name = checked("a schedule's name", values.name, name)
        definition = define(name, schedule, job, bound, self._connections.settings.time_zone)
        with self._store(job.connection) as store:
            if declared := self._registry.tasks.get(definition.task):
                store.publish({"tasks": [self._registry.declaration(declared.name)], "only_new": True})
            store.put_schedule(definition, stored=True)

    def remove(self, name: str, connection: object = None) -> bool:
        with self._store(connection) as store:
            return store.remove_schedule(name)

    def _store(self, connection: object) -> AbstractContextManager[Store]:
        return self._connections.store(None if connection is None else self._connections.application_link(connection))

    def describe_all(self) -> list[RecurringTask]:
        configured = self._connections.settings.own_recurring
        with self._connections.store() as store:
            rows = {row.definition.name: row for row in store.list_schedules()}
        time_zone = self._connections.settings.time_zone
        parse = functools.cache(lambda text: Schedule(text, time_zone))  # Many schedules share a few texts.
        return [
            self._describe(name, rows.get(name), parse)
            for name in sorted(configured.keys() | {name for name, row in rows.items() if row.active})
        ]

    def _describe(self, name: str, row: ScheduleRow | None, parse: Callable[[str], Schedule]) -> RecurringTask:
        entry = self._connections.settings.own_recurring.get(name)
        if row and row.active:
            text, task = row.definition.schedule, row.definition.task
        else:
            assert entry is not None
            text, task = entry.schedule, entry.task or COMMAND_TASK
        next_run_at = problem = None
        try:
            next_run_at = moment(parse(text).after(row.now if row else time.time()))
        except ScheduleError as error:
            problem = str(error)
        last_run_at = moment(row.last_run_at) if row and row.last_run_at else None
        stored, last_job_id = (row.stored, row.last_job_id) if row else (False, None)
        description = entry.description if entry and not stored else None
        return RecurringTask(name, text, task, stored, last_run_at, last_job_id, next_run_at, problem, description)

    def enqueue_now(self, name: str) -> int:
        """What a live scheduler would enqueue comes first, since this process may have an older configuration."""
        entry = self._connections.settings.own_recurring.get(name)
        with self._connections.store() as store:
            row = next((row for row in store.list_schedules() if row.definition.name == name), None) if entry else None
            is_scheduled = row and row.active and (row.stored or _has_scheduler(store))
        configured = self._define(name, entry) if entry and not is_scheduled else None
        with self._connections.store() as store:
            job_id = store.run_schedule(name, configured)
        if job_id is None:
            raise PysqlqError(f'no recurring task named "{name}" is stored or configured')
        return job_id

    def _define(self, name: str, entry: RecurringEntry) -> ScheduleDefinition:
        """Unlike a supervisor, this process may not have the task, or be able to import the command."""
        options = to_sql_options(entry.options, self._registry.codec)
        if task := self._registry.find(entry.task or ""):
            job = task.job(entry.args, entry.kwargs, entry.options)
        elif entry.task:
            encoded = self._registry.codec.encode_call(entry.args, entry.kwargs)
            job = PendingJob(entry.task, entry.args, entry.kwargs, encoded, options)
        else:
            job = PendingJob(COMMAND_TASK, [name], {}, to_json([name]), {"queue": COMMAND_QUEUE} | options)
        return define(name, entry.schedule, job, entry.catch_up, self._connections.settings.time_zone)


def _has_scheduler(store: Store) -> bool:
    return any(each.kind == "scheduler" and each.health == "alive" for each in store.survey_processes())
