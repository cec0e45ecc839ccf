"""Looking at a job or at the whole queue, and pausing queues."""

import dataclasses
import json
import time
from contextlib import suppress

from pysqlq.client.connections import Connections
from pysqlq.config import values
from pysqlq.config.values import checked
from pysqlq.db.link import Link
from pysqlq.errors import DatabaseError, JobNotFound, PysqlqError
from pysqlq.values.health import Gate, Process, Status, Turn
from pysqlq.values.records import MAX_ID, UNENDED, Job, Progress, Relative, Step, Terms

COUNT_CAP = 50_000
# A transaction is old after this many seconds or, where the database hides its age, this many later ones.
OLD_SECONDS = 60.0
OLD_TRANSACTIONS = 10_000
_FOLLOW_UP_SECONDS = 2.0
_NAMED_PARENTS = 10
_SEARCHED_STEPS = 100  # The step that a job waits at is among its last.
_AWAITED_CHARACTERS = 160_000  # The longest list of signals has fewer.


class JobManager:
    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._store = connections.store

    def get(self, job_id: int) -> Job:
        with self._store() as store:
            job = store.get_job(job_id) if 0 < job_id <= MAX_ID else None
        if job is None:
            raise JobNotFound(f"there is no job {job_id}")
        return job

    def progress(self, batch_id: int) -> Progress:
        with self._store() as store:
            found = store.get_progress(batch_id) if 0 < batch_id <= MAX_ID else None
        if found is None:
            raise JobNotFound(f"there is no batch {batch_id}")
        return found

    def related(self, job_id: int, most: int) -> list[Relative]:
        """The job's batch, and up to `most` each of its parents, its dependents, its children and its spawners."""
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
        """Has a change reach gates, batches and dependents now, even where no worker runs. Workers do the rest."""
        deadline = time.monotonic() + _FOLLOW_UP_SECONDS
        with suppress(DatabaseError), self._store(link) as store:
            # In the application's transaction, it would hold locks on other jobs.
            while store.link.autocommits() and store.follow_up() and time.monotonic() < deadline:
                pass

    def pause(self, queue: str) -> None:
        if (name := checked("the queue name", values.name, queue)).endswith("*"):
            raise PysqlqError("pause takes the name of one queue, and no pattern")
        with self._store() as store:
            store.pause(name)

    def resume(self, queue: str) -> None:
        with self._store() as store:
            store.resume(checked("the queue name", values.name, queue))

    def status(self, *, exact: bool) -> Status:
        """Ready and claimed jobs are all counted. Unless exact, counting the other states stops at COUNT_CAP."""
        with self._store() as store:
            cap = values.INT_MAX if exact else COUNT_CAP
            queues, capped, declared = store.survey_queues(cap, cap)
            return Status(
                queues,
                capped,
                store.survey_processes(),
                store.survey_gates(),
                store.list_holdbacks(OLD_SECONDS, OLD_TRANSACTIONS),
                store.list_turns(),
                store.list_deaths(),
                bool(self._connections.settings.own_recurring) or store.peek_schedules().next_at is not None,
                declared,
                store.list_overrides(),
            )

    def release_process(self, process_id: int) -> tuple[int, int]:
        """Returns the numbers of processes and of jobs."""
        with self._store() as store:
            processes, jobs = store.release_process(process_id) if abs(process_id) <= MAX_ID else (0, 0)
        if not processes:
            raise PysqlqError(f"no process has the id {process_id}, though it may have been released already")
        self.follow_up()
        return processes, jobs

    def gate(self, name: str) -> Gate | None:
        """The limit or rate that a job's waits_on names, with the jobs that hold it."""
        with self._store() as store:
            in_use = store.list_gates(name)
            (gate,) = store.with_overrides(in_use or [Gate(name, 0, 0, [])])
        return gate if in_use or gate.override else None

    def terms(self, job_id: int) -> Terms:
        with self._store() as store:
            return store.get_terms(job_id)

    def turn(self, job: Job) -> Turn | None:
        """The order key that the job waits at, if some job has its turn."""
        kind, _, key = (job.waits_on or "").partition(":")
        with self._store() as store:
            return next(iter(store.list_turns(key)), None) if kind == "order" else None

    def wait_kind(self, job_id: int) -> str | None:
        with self._store() as store:
            wait = store.get_wait(job_id)
        return wait.wait_kind if wait else None

    def why_waiting(self, job: Job) -> str | None:
        if job.is_orphaned:
            return "its process is dead, so it waits to be released, which a running supervisor does by itself"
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
        if wait.wait_kind in ("sleep", "signal", "join"):
            return self._step_awaited(job, wait.wait_kind, (wait.waits_on or "").partition(":")[2])
        if wait.wait_kind == "debounce" and wait.waits_on == "earlier job":
            return "it waits until no other job with its debounce key is running or partway through its steps"
        if wait.waits_on and (gate := self.gate(wait.waits_on)):
            return gate.explanation
        if wait.wait_kind == "worker" and (workers := self._workers_for(job)):
            if all(each.is_draining for each in workers):
                return f'every worker that would serve queue "{job.queue}" at priority {job.priority} is draining'
            return "it has a stored error, a join or a receive_any, and no worker of its queue is new enough for that"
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

    def _workers_for(self, job: Job) -> list[Process]:
        with self._store() as store:
            return [each for each in store.survey_processes() if each.would_claim(job.queue, job.priority)]

    def _step_awaited(self, job: Job, wait_kind: str, line: str) -> str:
        """The line has the name of a sleep or a receive, and for a join, one of the jobs."""
        waiting = [step for step in self.steps(job.id, _SEARCHED_STEPS, _AWAITED_CHARACTERS) if step.kind != "step"]
        step = next((each for each in reversed(waiting) if line == each.name or wait_kind == each.kind == "join"), None)
        until = f" until {step.due_at:%Y-%m-%d %H:%M:%S} UTC" if step and step.due_at else ""
        if wait_kind == "sleep":
            return f'it sleeps at "{line}"{until}'
        if wait_kind == "join":
            at = f' at "{step.name}"' if step else ""
            return f"it waits{at} for the jobs that it has joined to end{f', such as job {line}' * bool(line)}{until}"
        if step and step.kind == "receive_any":
            names = " or ".join(f'"{name}"' for name in json.loads(step.value or "[]"))
            return f'it waits at "{line}" for the signal {names}{until}'
        return f'it waits for the signal "{line}"{until}'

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
