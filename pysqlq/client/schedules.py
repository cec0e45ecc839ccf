"""Storing, listing and running recurring tasks."""

import functools
import time
from collections.abc import Callable

from pysqlq.client.connections import Connections
from pysqlq.config import values
from pysqlq.config.values import checked
from pysqlq.durations import Seconds
from pysqlq.errors import PysqlqError, ScheduleError
from pysqlq.records import COMMAND_TASK, RecurringTask, ScheduleRow, moment
from pysqlq.schedule import Schedule
from pysqlq.tasks.pending import PendingJob
from pysqlq.tasks.recurring import define
from pysqlq.tasks.registry import Registry


class ScheduleManager:
    def __init__(self, registry: Registry, connections: Connections) -> None:
        self._registry = registry
        self._connections = connections

    def add(self, name: str, schedule: str, job: PendingJob, catch_up: bool | Seconds) -> None:
        bound = checked("catch_up", values.catch_up, catch_up)
        name = checked("a schedule's name", values.name, name)
        definition = define(name, schedule, job, bound, self._connections.settings.time_zone)
        with self._connections.store() as store:
            if declared := self._registry.tasks.get(definition.task):
                store.publish({"tasks": [self._registry.declaration(declared.name)], "only_new": True})
            store.put_schedule(definition, stored=True)

    def remove(self, name: str) -> bool:
        with self._connections.store() as store:
            return store.remove_schedule(name)

    def describe_all(self) -> list[RecurringTask]:
        configured = self._connections.settings.recurring
        with self._connections.store() as store:
            rows = {row.definition.name: row for row in store.list_schedules()}
        time_zone = self._connections.settings.time_zone
        parse = functools.cache(lambda text: Schedule(text, time_zone))  # Many schedules share a few texts.
        return [
            self._describe(name, rows.get(name), parse)
            for name in sorted(configured.keys() | {name for name, row in rows.items() if row.active})
        ]

    def _describe(self, name: str, row: ScheduleRow | None, parse: Callable[[str], Schedule]) -> RecurringTask:
        if row and row.active:
            text, task = row.definition.schedule, row.definition.task
        else:
            entry = self._connections.settings.recurring[name]
            text, task = entry.schedule, entry.task or COMMAND_TASK
        next_run_at = problem = None
        try:
            next_run_at = moment(parse(text).after(row.now if row else time.time()))
        except ScheduleError as error:
            problem = str(error)
        last_run_at = moment(row.last_run_at) if row and row.last_run_at else None
        stored, last_job_id = (row.stored, row.last_job_id) if row else (False, None)
        return RecurringTask(name, text, task, stored, last_run_at, last_job_id, next_run_at, problem)

    def enqueue_now(self, name: str) -> int:
        with self._connections.store() as store:
            for found in store.find_schedules([name]).values():
                return store.enqueue(found.definition.task, found.definition.args, found.definition.options)
        raise PysqlqError(f'no recurring task named "{name}" has been stored or started')
