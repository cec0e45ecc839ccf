"""For pysqlq check: the work that this app's workers would never do."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pysqlq.codec import split_call
from pysqlq.config import Settings
from pysqlq.db.install.plan import in_short
from pysqlq.errors import ArgumentError, suggest
from pysqlq.store import Store
from pysqlq.tasks.definition import Definition
from pysqlq.tasks.registry import Registry
from pysqlq.values.health import serves
from pysqlq.values.records import COMMAND_TASK, ScheduleDefinition

_MOST_READ = 50_000
_MOST_NAMED = 20


def unrunnable_jobs(store: Store, registry: Registry, settings: Settings, cap: int = _MOST_READ) -> Iterator[str]:
    rows = store.link.call("list_waiting_tasks", {"cap": cap})
    at_least = "at least " if sum(row[1] for row in rows) >= cap else ""
    unknown = []
    for name, jobs, first_id, last_id, *_ in rows:
        if task := registry.find(name):
            yield from _misfit(store, task, (first_id, last_id))
        elif name == COMMAND_TASK:
            yield from _lost_command(store, settings, (first_id, last_id))
        elif not name.startswith("pysqlq."):
            unknown.append((name, jobs, first_id))
    for name, jobs, first_id in sorted(unknown, key=lambda each: -each[1])[:_MOST_NAMED]:
        waiting = f"{at_least}{jobs} waiting job{'s' * (jobs != 1)}, such as job {first_id}"
        yield f'the task "{name}" has {waiting}, but the app does not declare it{suggest(name, registry.tasks)}'
    if len(unknown) > _MOST_NAMED:
        yield f"{len(unknown) - _MOST_NAMED} more tasks have waiting jobs, but the app does not declare them"


def _misfit(store: Store, task: Definition, job_ids: Sequence[int]) -> Iterator[str]:
    """The oldest job shows a function that has changed, and the newest a producer that has."""
    for job in filter(None, map(store.get_job, job_ids)):
        try:
            call = split_call(job.args)  # They stay undecoded, so that no record is loaded.
            task.check_arguments(*call)
            task.annotations.check_stored(*call)
        except ArgumentError as error:
            yield f"job {job.id} can't run, as {error}"
            return


def _lost_command(store: Store, settings: Settings, job_ids: Sequence[int]) -> Iterator[str]:
    configured = [[name] for name, entry in settings.own_recurring.items() if entry.command]
    for job in filter(None, map(store.get_job, job_ids)):
        if job.args not in configured:
            yield f"job {job.id} is for the recurring command {json.dumps(job.args):.100}, which is not configured"
            return


def unrunnable_schedules(store: Store, registry: Registry) -> Iterator[str]:
    stored = [row.definition for row in store.list_schedules() if row.stored]
    if lost := [f'"{each.name}" (task "{each.task}")' for each in stored if not registry.find(each.task)]:
        yield f"stored schedules enqueue tasks that the app does not declare: {in_short(lost)}"


def unserved_queues(registry: Registry, schedules: Sequence[ScheduleDefinition], settings: Settings) -> Iterator[str]:
    users = defaultdict(list)
    for name, task in registry.tasks.items():
        queue = task.placement.get("queue") or settings.default_queue_name
        if isinstance(queue, str):  # A function may choose any queue.
            users[queue].append(f'the task "{name}"')
    for schedule in schedules:
        task_of_entry = registry.find(schedule.task)
        declared = task_of_entry.placement.get("queue") if task_of_entry else None
        queue = json.loads(schedule.options or "{}").get("queue") or declared or settings.default_queue_name
        if isinstance(queue, str):
            users[queue].append(f'the recurring task "{schedule.name}"')
    patterns = [pattern for worker in settings.workers_to_run if worker.processes for pattern in worker.queues]
    for queue, names in sorted(users.items()):
        if not serves(patterns, queue):
            yield f'no configured worker serves the queue "{queue}", which is used by {in_short(names)}'
