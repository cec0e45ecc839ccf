"""Looking at and changing jobs, queues and schedules."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any, TypedDict, Unpack

from pysqlq.client.enqueueing import Arguments, Enqueueing
from pysqlq.config import values
from pysqlq.config.values import checked
from pysqlq.db.connect import connect
from pysqlq.db.migrate import migrate
from pysqlq.errors import JobNotFound, PysqlqError, ScheduleError, suggest
from pysqlq.records import (
    COMMAND_TASK,
    MAX_ID,
    STATES,
    Gate,
    Job,
    JobSummary,
    RecurringTask,
    ScheduleRow,
    Status,
    moment,
)
from pysqlq.schedule import Schedule
from pysqlq.store import Store
from pysqlq.tasks.options import EnqueueOptions
from pysqlq.tasks.pending import JobHandle
from pysqlq.tasks.recurring import define

COUNT_CAP = 50_000
_BATCH = 1000
_MIGRATE_TIMEOUT = 3600
# The states in which each operation does anything, so that a bulk change reads no other jobs.
APPLIES_TO = {
    "retry": ("failed", "cancelled"),
    "cancel": ("scheduled", "blocked", "ready", "claimed"),
    "discard": tuple(state for state in STATES if state != "claimed"),
    "run_now": ("scheduled",),
}


class Selection(TypedDict, total=False):
    state: str | None
    queue: str | None
    task: str | None
    all: bool
    progress: Callable[[int], object]


class Operating(Enqueueing):
    def migrate(self) -> int:
        """Installs or upgrades the schema, and returns how many parts changed."""
        connection = connect(self.pool.url, _MIGRATE_TIMEOUT)
        try:
            return migrate(connection)
        finally:
            connection.close()

    def publish(self) -> None:
        """Stores the tasks' rules and the settings in the database. `supervise` does this as it starts."""
        with self.store() as store:
            store.publish(self.registry.declarations(self.settings))

    def get(self, job_id: int) -> Job:
        with self.store() as store:
            job = store.get_job(job_id) if 0 < job_id <= MAX_ID else None
        if job is None:
            raise JobNotFound(f"there is no job {job_id}")
        return job

    def jobs(
        self, *, state: str | None = None, queue: str | None = None, task: str | None = None, after_id: int = 0
    ) -> Iterator[JobSummary]:
        """The matching jobs in id order, read a page at a time."""
        if state is not None and state not in STATES:
            raise PysqlqError(f'"{state}" is not a state{suggest(state, STATES)}')
        while True:
            with self.store() as store:
                page = store.list_jobs(_BATCH, state=state, queue=queue, task=task, low_id=min(after_id + 1, MAX_ID))
            yield from page
            if len(page) < _BATCH:
                return
            after_id = page[-1].id

    def retry(self, *ids: int, **selection: Unpack[Selection]) -> int:
        """Runs failed or cancelled jobs again, with fresh attempts. Like the next three, returns how many changed."""
        return self._change(Store.retry, ids, selection)

    def cancel(self, *ids: int, **selection: Unpack[Selection]) -> int:
        """Cancels waiting jobs, and asks running ones to stop. Their records stay."""
        return self._change(Store.cancel, ids, selection)

    def discard(self, *ids: int, **selection: Unpack[Selection]) -> int:
        """Deletes jobs, except running ones."""
        return self._change(Store.discard, ids, selection)

    def run_now(self, *ids: int, **selection: Unpack[Selection]) -> int:
        """Makes scheduled jobs ready without waiting for their time."""
        return self._change(Store.run_now, ids, selection)

    def select(self, operation: str, selection: Selection) -> list[int]:
        """The ids that a bulk operation would change now. Jobs that arrive while it runs are left alone."""
        state, queue, task = selection.get("state"), selection.get("queue"), selection.get("task")
        if state is None and queue is None and task is None and not selection.get("all"):
            raise PysqlqError("say which jobs: give ids, a state, a queue, a task, or all")
        states = [state] if state is not None else APPLIES_TO[operation]
        found = (job for each in states for job in self.jobs(state=each, queue=queue, task=task))
        return sorted({job.id for job in found if job.state in APPLIES_TO[operation]})

    def _change(
        self, operation: Callable[[Store, Sequence[int]], int], ids: Iterable[int], selection: Selection
    ) -> int:
        for name in selection.keys() - Selection.__optional_keys__:
            raise TypeError(f'unknown argument "{name}"{suggest(name, Selection.__optional_keys__)}')
        if ids and any(selection.get(name) for name in ("state", "queue", "task", "all")):
            raise PysqlqError("give ids or a filter, not both")
        remaining = (job_id for job_id in ids or self.select(operation.__name__, selection) if 0 < job_id <= MAX_ID)
        changed = 0
        while batch := list(itertools.islice(remaining, _BATCH)):
            with self.store() as store:
                changed += operation(store, batch)
            if "progress" in selection:
                selection["progress"](len(batch))
        return changed

    def pause(self, queue: str) -> None:
        with self.store() as store:
            store.pause(checked("the queue name", values.name, queue))

    def resume(self, queue: str) -> None:
        with self.store() as store:
            store.resume(checked("the queue name", values.name, queue))

    def status(self, *, exact: bool = False) -> Status:
        """Ready and claimed jobs are all counted. Unless exact, counting the other states stops at COUNT_CAP."""
        with self.store() as store:
            queues, capped = store.list_queues(values.INT_MAX if exact else COUNT_CAP)
            return Status(queues, capped, store.list_processes(), store.list_gates())

    def gate(self, name: str) -> Gate | None:
        """The limit or rate that a job's waits_on names, with the jobs that hold it."""
        with self.store() as store:
            return next(iter(store.list_gates(name)), None)

    def why_waiting(self, job: Job) -> str | None:
        """In a sentence, what keeps the job from running; None if it is running or has ended."""
        if job.waits_on and (gate := self.gate(job.waits_on)):
            return gate.explanation
        reasons = {
            "paused queue": f'its queue "{job.queue}" is paused',
            "worker": f'no worker serves queue "{job.queue}" at priority {job.priority}',
            "empty worker": "its process died twice, so it waits up to a minute for a worker where it can run alone",
        }
        if job.waits_on in reasons:
            return reasons[job.waits_on]
        if job.state == "scheduled" and (job.error or "").startswith("Unknown task"):
            return "no worker that claimed it knows its task; it fails after an hour of that"
        if job.state == "scheduled":
            return f"{'its next attempt' if job.attempts else 'it'} is due at {job.run_at:%Y-%m-%d %H:%M:%S} UTC"
        return "it is in line for a worker" if job.state in ("ready", "blocked") else None

    def add_schedule(
        self,
        name: str,
        schedule: str,
        task: object,
        args: Arguments = None,
        *,
        catch_up: bool | float | timedelta = True,
        **options: Unpack[EnqueueOptions],
    ) -> None:
        """Stores a recurring task in the database, or replaces the stored one of that name."""
        bound = checked("catch_up", values.catch_up, catch_up)
        name = checked("a schedule's name", values.name, name)
        definition = define(name, schedule, self.job(task, args, **options), bound, self.settings.time_zone)
        with self.store() as store:
            if declared := self.registry.tasks.get(definition.task):
                store.publish({"tasks": [self.registry.declaration(declared)]})
            store.put_schedule(definition, stored=True)

    def remove_schedule(self, name: str) -> bool:
        with self.store() as store:
            return store.remove_schedule(name)

    def schedules(self) -> list[RecurringTask]:
        """The stored schedules, those of running schedulers, and those in this client's configuration."""
        configured = self.settings.recurring
        with self.store() as store:
            rows = {row.definition.name: row for row in store.list_schedules()}
        return [
            self._describe(name, rows.get(name))
            for name in sorted(configured.keys() | {name for name, row in rows.items() if row.active})
        ]

    def _describe(self, name: str, row: ScheduleRow | None) -> RecurringTask:
        if row and row.active:
            text, task = row.definition.schedule, row.definition.task
        else:
            entry = self.settings.recurring[name]
            text, task = entry.schedule, entry.task or COMMAND_TASK
        next_run_at = problem = None
        try:
            next_run_at = moment(Schedule(text, self.settings.time_zone).after(row.now if row else time.time()))
        except ScheduleError as error:
            problem = str(error)
        last_run_at = moment(row.last_run_at) if row and row.last_run_at else None
        stored, last_job_id = (row.stored, row.last_job_id) if row else (False, None)
        return RecurringTask(name, text, task, stored, last_run_at, last_job_id, next_run_at, problem)

    def run_schedule(self, name: str) -> JobHandle[Any]:
        """Enqueues a recurring task once, now, leaving its schedule as it is."""
        with self.store() as store:
            for row in store.list_schedules():
                if row.definition.name == name:
                    return JobHandle(self, store.enqueue(*row.definition[2:5]))
        raise PysqlqError(f'no recurring task named "{name}" has been stored or started')
