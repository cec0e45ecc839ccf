"""Looking at and changing jobs and queues."""

import dataclasses
import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from typing import Any, Literal, NamedTuple, TypedDict

from pysqlq.client.connections import Connections
from pysqlq.codec import plain
from pysqlq.config import values
from pysqlq.config.values import checked
from pysqlq.db.link import Link
from pysqlq.errors import DatabaseError, JobNotFound, PysqlqError, Refused, suggest
from pysqlq.records import MAX_ID, STATES, UNENDED, Gate, Job, JobSummary, Progress, Relative, Status, Step, Terms, Turn
from pysqlq.store import Store
from pysqlq.tasks.pending import JobHandle

Operation = Literal["retry", "restart", "cancel", "discard", "run_now"]
Jobs = int | JobHandle[Any] | Iterable[int | JobHandle[Any]]

COUNT_CAP = 50_000
# A transaction is old after this many seconds or, where the database hides its age, this many later ones.
OLD_SECONDS = 60.0
OLD_TRANSACTIONS = 10_000
_PAGE_SIZE = 1000
_FOLLOW_UP_SECONDS = 2.0
_NAMED_PARENTS = 10
_SEARCHED_STEPS = 100  # The step that a job waits at is among its last.
# The states in which each operation does anything.
APPLIES_TO = {
    "retry": ("failed", "cancelled"),
    "restart": ("failed", "cancelled"),
    "cancel": ("scheduled", "blocked", "ready", "claimed"),
    "discard": tuple(state for state in STATES if state != "claimed"),
    "run_now": ("scheduled",),
}


class Selection(TypedDict, total=False):
    state: str | None
    queue: str | None
    task: str | None
    all: bool


class BulkChange(NamedTuple):
    """An operation on the jobs that match the filters, among those whose ids are in a range."""

    operation: Operation
    filters: dict[str, str]
    low_id: int
    high_id: int


class JobManager:
    def __init__(self, connections: Connections) -> None:
        self._store = connections.store

    def get(self, job_id: int) -> Job:
        with self._store() as store:
            job = store.get_job(job_id) if 0 < job_id <= MAX_ID else None
        if job is None:
            raise JobNotFound(f"there is no job {job_id}")
        return job

    def progress(self, batch_id: int) -> Progress:
        with self._store() as store:
            found = store.list_batches(1, low_id=batch_id, high_id=batch_id) if 0 < batch_id <= MAX_ID else None
        if not found:
            raise JobNotFound(f"there is no batch {batch_id}")
        return found[0]

    def related(self, job_id: int, most: int) -> list[Relative]:
        """The job's batch, and up to `most` each of its parents and its dependents."""
        with self._store() as store:
            return store.list_related(job_id, most)

    def steps(self, job_id: int, last: int | None = None, value_characters: int | None = None) -> list[Step]:
        with self._store() as store:
            return store.list_steps(job_id, last, value_characters)

    def latest_steps(self, job_id: int, most: int, value_characters: int | None) -> tuple[Step | None, list[Step]]:
        """To show to people: the job's checkpoint, and its last steps. A value that is cut ends with dots."""
        found = self.steps(job_id, most, value_characters and value_characters + 1)
        for index, step in enumerate(found):
            if value_characters and step.value and len(step.value) > value_characters:
                found[index] = dataclasses.replace(step, value=f"{step.value[:value_characters]}...")
        return (found.pop(0) if found and found[0].kind == "checkpoint" else None), found

    def follow_up(self, link: Link | None = None) -> None:
        """Has a change reach batches and dependents now, even where no worker runs. Workers do whatever is left."""
        deadline = time.monotonic() + _FOLLOW_UP_SECONDS
        with suppress(DatabaseError), nullcontext(Store(link)) if link else self._store() as store:
            # In the application's transaction, it would hold locks on other jobs.
            while store.link.autocommits() and store.follow_up() and time.monotonic() < deadline:
                pass

    def matching(
        self, state: str | None, queue: str | None, task: str | None, after_id: int = 0
    ) -> Iterator[JobSummary]:
        _check_state(state)
        while True:
            with self._store() as store:
                page = store.list_jobs(
                    _PAGE_SIZE, state=state, queue=queue, task=task, low_id=min(after_id + 1, MAX_ID)
                )
            yield from page
            if len(page) < _PAGE_SIZE:
                return
            after_id = page[-1].id

    def select(self, operation: Operation, selection: Selection) -> BulkChange:
        """Begins a change by filter. Jobs that are enqueued from now on are left alone."""
        given = {"state": selection.get("state"), "queue": selection.get("queue"), "task": selection.get("task")}
        filters = {name: _filter_text(name, value) for name, value in given.items() if value is not None}
        if not filters and not selection.get("all"):
            raise PysqlqError("say which jobs: give ids, a state, a queue, a task, or all")
        _check_state(filters.get("state"))
        with self._store() as store:
            newest = store.list_jobs(1, newest_first=True)
        return BulkChange(operation, filters, 1, newest[0].id if newest else 0)

    def preview(self, bulk: BulkChange) -> tuple[int, BulkChange]:
        """How many jobs the change would reach now, and the same change narrowed to the range of their ids."""
        state, queue, task = map(bulk.filters.get, ("state", "queue", "task"))
        applies_to = APPLIES_TO[bulk.operation]
        # A discard reaches nearly every state, and one pass misses no job that moves between them.
        passes = [state] if state or bulk.operation == "discard" else applies_to
        ids = {
            job.id
            for each in passes
            for job in itertools.takewhile(
                lambda job: job.id <= bulk.high_id, self.matching(each, queue, task, bulk.low_id - 1)
            )
            if job.state in applies_to
        }
        return len(ids), bulk._replace(low_id=min(ids, default=1), high_id=max(ids, default=0))

    def apply(self, bulk: BulkChange, on_progress: Callable[[int], object]) -> int:
        """The database applies the filters, to each job as it changes it."""
        total = 0
        next_id: int | None = bulk.low_id
        while next_id is not None:
            with self._store() as store:
                changed, next_id = store.change_matching(bulk.operation, bulk.filters, next_id, bulk.high_id)
            total += changed
            on_progress(changed)
        self.follow_up()
        return total

    def change(
        self,
        operation: Operation,
        ids: Sequence[Jobs],
        selection: Selection,
        on_progress: Callable[[int], object] = lambda _count: None,
    ) -> int:
        for name in selection.keys() - Selection.__optional_keys__:
            raise TypeError(f'unknown argument "{name}"{suggest(name, Selection.__optional_keys__)}')
        if not ids:
            return self.apply(self.select(operation, selection), on_progress)
        if any(selection.get(name) for name in ("state", "queue", "task", "all")):
            raise PysqlqError("give ids or a filter, not both")
        listed = dict.fromkeys(map(_id_of, itertools.chain.from_iterable(map(_as_list, ids))))
        self.follow_up()  # A debounced enqueue is merged first, so that its job is counted once.
        remaining = (job_id for job_id in listed if 0 < job_id <= MAX_ID)
        changed = 0
        while page := list(itertools.islice(remaining, _PAGE_SIZE)):
            with self._store() as store:
                changed += getattr(store, operation)(page)
            on_progress(len(page))
        self.follow_up()
        return changed

    def pause(self, queue: str) -> None:
        with self._store() as store:
            store.pause(checked("the queue name", values.name, queue))

    def resume(self, queue: str) -> None:
        with self._store() as store:
            store.resume(checked("the queue name", values.name, queue))

    def status(self, *, exact: bool) -> Status:
        """Ready and claimed jobs are all counted. Unless exact, counting the other states stops at COUNT_CAP."""
        with self._store() as store:
            queues, capped = store.list_queues(values.INT_MAX if exact else COUNT_CAP)
            holdbacks = store.list_holdbacks(OLD_SECONDS, OLD_TRANSACTIONS)
            return Status(queues, capped, store.list_processes(), store.list_gates(), holdbacks, store.list_turns())

    def gate(self, name: str) -> Gate | None:
        """The limit or rate that a job's waits_on names, with the jobs that hold it."""
        with self._store() as store:
            return next(iter(store.list_gates(name)), None)

    def terms(self, job_id: int) -> Terms:
        with self._store() as store:
            return store.get_terms(job_id)

    def turn(self, job: Job) -> Turn | None:
        """The order key that the job waits at, if some job has its turn."""
        kind, _, key = (job.waits_on or "").partition(":")
        with self._store() as store:
            return next(iter(store.list_turns(key)), None) if kind == "order" else None

    def why_waiting(self, job: Job) -> str | None:
        with self._store() as store:
            wait = store.get_wait(job.id)
        if wait is None:
            return None
        if wait.wait_kind == "members":
            progress = self.progress(job.id)
            return f"it waits for {progress.pending:,} of its {progress.total:,} members to end"
        if wait.wait_kind == "after":
            return self._parents_awaited(job.id)
        if wait.wait_kind == "order" and (turn := self.turn(job)):
            return self._turn_awaited(turn)
        if wait.wait_kind in ("sleep", "signal"):
            return self._step_awaited(job, (wait.waits_on or "").partition(":")[2], is_sleep=wait.wait_kind == "sleep")
        if wait.waits_on and (gate := self.gate(wait.waits_on)):
            return gate.explanation
        reasons = {
            "suspect": "it may have crashed or stalled its process, so it waits to run apart from other jobs",
            "producer": "an open transaction has enqueued its duplicate, so it waits for that to end",
            "order": "a worker or a dispatcher has yet to give out the next turn in its order",
            "debounce": f"it is debounced until {job.run_at:%Y-%m-%d %H:%M:%S} UTC, and a later enqueue may put it off",
            "task": "no worker that claimed it knows its task or takes its arguments; it fails after an hour of that",
            "time": f"{'its next attempt' if job.attempts else 'it'} is due at {job.run_at:%Y-%m-%d %H:%M:%S} UTC",
            "pause": f'its queue "{job.queue}" is paused',
            "worker": f'no worker serves queue "{job.queue}" at priority {job.priority}',
        }
        return reasons.get(wait.wait_kind, "it is in line for a worker")

    def _step_awaited(self, job: Job, name: str, *, is_sleep: bool) -> str:
        due_at = next((step.due_at for step in self.steps(job.id, _SEARCHED_STEPS, 0) if step.name == name), None)
        until = f" until {due_at:%Y-%m-%d %H:%M:%S} UTC" if due_at else ""
        return f'it sleeps at "{name}"{until}' if is_sleep else f'it waits for the signal "{name}"{until}'

    def _turn_awaited(self, turn: Turn) -> str:
        with self._store() as store:
            wait = store.get_wait(turn.job_id)
        causes = {"pause": ", and that queue is paused", "worker": ", and no worker serves it"}
        return turn.explanation + (causes.get(wait.wait_kind, "") if wait else "")

    def _parents_awaited(self, job_id: int) -> str:
        related = self.related(job_id, _NAMED_PARENTS + 1)
        ids = [str(job.id) for job in related if job.relation == "parent" and job.state in UNENDED]
        if not ids:
            return "the jobs that it comes after have ended, and a worker or a dispatcher has yet to see that"
        named = ", ".join(ids[:_NAMED_PARENTS]) + " and others" * (len(ids) > _NAMED_PARENTS)
        return f"it waits for job{'s' * (len(ids) > 1)} {named} to end"


def _as_list(jobs: Jobs) -> Iterable[object]:
    return jobs if isinstance(jobs, Iterable) and not isinstance(jobs, str | bytes) else [jobs]


def _id_of(job: object) -> int:
    job_id = job.id if isinstance(job, JobHandle | Job | JobSummary) else job
    if not isinstance(job_id, int) or isinstance(job_id, bool):
        raise PysqlqError(f"a job is given by its id, a whole number, or by its handle, not by a {type(job).__name__}")
    return job_id


def _check_state(state: str | None) -> None:
    if state is not None and state not in STATES:
        raise PysqlqError(f'"{state}" is not a state{suggest(state, STATES)}')


def _filter_text(name: str, value: object) -> str:
    text = str(plain(value))
    if "\0" in text:  # PostgreSQL would reject the JSON before the queue's SQL could name the cause.
        raise Refused(f"the {name} must not contain a NUL character")
    return text
