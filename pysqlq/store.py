"""One method per SQL operation."""

import dataclasses
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pysqlq.codec import to_json
from pysqlq.db.link import Link, Rows
from pysqlq.errors import Deadlock
from pysqlq.records import (
    MAX_ID,
    AttemptError,
    Claim,
    FailureGroup,
    Gate,
    Holdback,
    Input,
    Job,
    JobSummary,
    Process,
    Progress,
    QueueStatus,
    Relative,
    Sample,
    ScheduleCursor,
    ScheduleDefinition,
    ScheduleRow,
    SchedulesPeek,
    Step,
    StepAnswer,
    Terms,
    Tick,
    Turn,
    Verdict,
    Wait,
    moment,
)

_DEADLOCK_TRIES = 10


class Store:
    def __init__(self, link: Link) -> None:
        self.link = link

    def _call(self, operation: str, /, **parameters: Any) -> Rows:
        # A deadlock undoes the whole transaction, so only a call that is one by itself can be repeated.
        for _ in range(_DEADLOCK_TRIES - 1 if self.link.autocommits() else 0):
            try:
                return self.link.call(operation, parameters)
            except Deadlock:
                continue
        return self.link.call(operation, parameters)

    def _rows(self, operation: str, columns: int, /, **parameters: Any) -> Rows:
        """The columns that this release knows. A later release's routines may return more after them."""
        rows = self._call(operation, **parameters)
        return [row[:columns] for row in rows] if rows and len(rows[0]) > columns else rows

    def _number(self, operation: str, /, **parameters: Any) -> int:
        return int(self._call(operation, **parameters)[0][0])

    def enqueue(self, task: str, args: str | None, options: str | None) -> int:
        return self._number("enqueue", task=task, args=args, options=options)

    def enqueue_all(self, batches: str) -> list[int]:
        ids: list[int] = json.loads(self._call("enqueue_all", batches=batches)[0][0])
        return ids

    def publish(self, declarations: Mapping[str, Any]) -> None:
        self._call("publish", declarations=to_json(declarations))

    def list_overruled(self, fingerprint: str) -> list[str]:
        return [f'the {row[0]} "{row[1]}"' for row in self._call("list_overruled", fingerprint=fingerprint)]

    def register(self, process_id: int, details: Mapping[str, Any]) -> None:
        given = {key: value for key, value in details.items() if value is not None}
        self._call("register", process_id=process_id, details=to_json(given))

    def heartbeat(self, process_ids: Iterable[int]) -> set[int]:
        return {row[0] for row in self._call("heartbeat", process_ids=to_json(list(process_ids)))}

    def deregister(self, process_id: int, *, crashed: bool = False, running: Sequence[int] | None = None) -> int:
        listed = None if running is None else to_json(running)
        return self._number("deregister", process_id=process_id, crashed=crashed, running=listed)

    def prune(self, process_id: int) -> Rows:
        return self._rows("prune", 5, process_id=process_id)

    def work(
        self, process_id: int, seq: int, outcomes: Sequence[str], idle: int, ahead: int, options: str | None = None
    ) -> list[Claim]:
        """Each outcome is a JSON object, as text, and so are the options."""
        call = {
            "process_id": process_id,
            "seq": seq,
            "outcomes": f"[{','.join(outcomes)}]",
            "idle": idle,
            "ahead": ahead,
        }
        if options is None:
            return [Claim(*row) for row in self._rows("work", len(Claim._fields) - 2, **call)]
        return list(map(Claim._make, self._rows("work_on", len(Claim._fields), **call, options=options)))

    def save_steps(self, process_id: int, seq: int, entries: Sequence[str]) -> list[StepAnswer]:
        """Each entry is a JSON object, as text. The answers are in the same order."""
        rows = self._call("save_steps", process_id=process_id, seq=seq, entries=f"[{','.join(entries)}]")
        return [StepAnswer(row[1], row[2], bool(row[3])) for row in sorted(rows, key=lambda row: row[0])]

    def list_steps(self, job_id: int, last: int | None = None, value_characters: int | None = None) -> list[Step]:
        rows = self._rows("list_steps", 7, job_id=job_id, last=last, value_characters=value_characters)
        return [Step(row[0], row[1], row[2], row[3], row[4], moment(row[5]), row[6] and moment(row[6])) for row in rows]

    def signal(self, job_id: int, name: str, payload: str | None) -> None:
        self._call("signal", job_id=job_id, name=name, payload=payload)

    def complete(self, process_id: int, job_id: int, result: str | None) -> None:
        self._call("complete", process_id=process_id, job_id=job_id, result=result)

    def judge_error(self, process_id: int, job_id: int) -> Verdict:
        verdict: Verdict = self._call("judge_error", process_id=process_id, job_id=job_id)[0][0]
        return verdict

    def peek(self, process_id: int, options: str | None = None) -> float | None:
        wait = self._call("peek_at", process_id=process_id, options=options)[0][0]
        return None if wait is None else float(wait)

    def pending(self, supervisor_id: int) -> bool:
        return bool(self._number("pending", supervisor_id=supervisor_id))

    def list_cancelled(self, supervisor_id: int) -> set[int]:
        return {row[0] for row in self._call("list_cancelled", supervisor_id=supervisor_id)}

    def list_needs(self, supervisor_id: int) -> dict[int, str]:
        """By process."""
        return {row[1]: row[0] for row in self._call("list_needs", supervisor_id=supervisor_id)}

    def dispatch(self, batch_size: int) -> int:
        return self._number("dispatch", batch_size=batch_size)

    def follow_up(self, process_id: int | None = None) -> int:
        return self._number("follow_up", process_id=process_id)

    def clear_finished(self, older_than: float, batch_size: int) -> int:
        return self._number("clear_finished", older_than=older_than, batch_size=batch_size)

    def repair(self) -> int:
        return self._number("repair")

    def list_damage(self) -> dict[str, int]:
        return {row[0]: row[1] for row in self._call("list_damage")}

    def mend(self) -> None:
        self._call("mend")

    def pause(self, queue: str) -> None:
        self._call("pause", queue=queue)

    def resume(self, queue: str) -> None:
        self._call("resume", queue=queue)

    def retry(self, ids: Sequence[int]) -> int:
        return self._number("retry", ids=to_json(ids))

    def restart(self, ids: Sequence[int]) -> int:
        return self._number("restart", ids=to_json(ids))

    def cancel(self, ids: Sequence[int]) -> int:
        return self._number("cancel", ids=to_json(ids))

    def discard(self, ids: Sequence[int]) -> int:
        return self._number("discard", ids=to_json(ids))

    def run_now(self, ids: Sequence[int]) -> int:
        return self._number("run_now", ids=to_json(ids))

    def change_matching(
        self, action: str, selection: Mapping[str, Any], low_id: int, high_id: int
    ) -> tuple[int, int | None]:
        """Does one page. Returns how many jobs changed, and the id to go on from, or None after the last page."""
        page = {"low_id": low_id, "high_id": high_id}
        changed, next_id = self._rows("change_matching", 2, action=action, selection=to_json(selection), **page)[0]
        return int(changed), next_id

    def get_job(self, job_id: int) -> Job | None:
        for row in self._rows("get_job", len(dataclasses.fields(Job)), job_id=job_id):
            job = dict(zip((field.name for field in dataclasses.fields(Job)), row, strict=True))
            for name in ("args", "result"):
                job[name] = stored_json(job[name])
            for name in ("created_at", "run_at", "started_at", "finished_at"):
                job[name] = job[name] and moment(job[name])
            job["meta"] = stored_json(job["meta"]) or {}
            errors = json.loads(job["errors"] or "[]")
            job["errors"] = [AttemptError(each["attempt"], moment(each["at"]), each["error"]) for each in errors]
            return Job(**job)
        return None

    def get_wait(self, job_id: int) -> Wait | None:
        return next((Wait(*row) for row in self._rows("get_wait", 2, job_id=job_id)), None)

    def get_terms(self, job_id: int) -> Terms:
        for order_key, keeps_turn, debounce_key, fair_key, expires_at in self._rows("get_terms", 5, job_id=job_id):
            return Terms(order_key, bool(keeps_turn), debounce_key, fair_key, expires_at and moment(expires_at))
        return Terms()

    def list_turns(self, order_key: str | None = None) -> list[Turn]:
        return [Turn(*row) for row in self._rows("list_turns", 6, order_key=order_key)]

    def list_jobs(
        self,
        page_size: int,
        *,
        state: str | None = None,
        queue: str | None = None,
        task: str | None = None,
        low_id: int = 0,
        high_id: int = MAX_ID,
        newest_first: bool = False,
    ) -> list[JobSummary]:
        where = {"state": state, "queue": queue, "task": task, "low_id": low_id, "high_id": high_id}
        rows = self._call("list_jobs", **where, newest_first=newest_first, page_size=page_size)
        return list(map(_summary, rows))

    def list_members(
        self, batch_id: int, page_size: int, *, state: str | None = None, low_id: int = 0
    ) -> list[JobSummary]:
        rows = self._call("list_members", batch_id=batch_id, state=state, low_id=low_id, page_size=page_size)
        return list(map(_summary, rows))

    def list_batches(self, page_size: int, *, low_id: int = 0, high_id: int = MAX_ID) -> list[Progress]:
        return list(map(_progress, self._rows("list_batches", 10, low_id=low_id, high_id=high_id, page_size=page_size)))

    def list_related(self, job_id: int, most: int) -> list[Relative]:
        return [Relative(*row) for row in self._rows("list_related", len(Relative._fields), job_id=job_id, most=most)]

    def list_inputs(self, job_id: int) -> list[Input]:
        return [Input(*row) for row in self._rows("list_inputs", len(Input._fields), job_id=job_id)]

    def list_queues(self, cap: int) -> tuple[list[QueueStatus], list[str]]:
        """The queues, and the states that have more jobs than were counted."""
        queues: dict[str, QueueStatus] = {}
        capped_states = set()
        for name, state, jobs, capped, oldest_wait, served in self._rows("list_queues", 6, cap=cap):
            queue = queues.setdefault(name, QueueStatus(name, bool(served)))
            if state is None:
                queue.paused = True
            else:
                queue.counts[state] += jobs
            if capped:
                capped_states.add(state)
            if oldest_wait is not None:
                queue.oldest_wait = max(float(oldest_wait), 0)
        return list(queues.values()), sorted(capped_states)

    def list_failures(self, cap: int) -> list[FailureGroup]:
        return [FailureGroup(*row) for row in self._rows("list_failures", len(FailureGroup._fields), cap=cap)]

    def sample(self, oldest_wait: float) -> None:
        self._call("sample", oldest_wait=oldest_wait)

    def list_samples(self, since: int) -> list[Sample]:
        return [Sample(*row) for row in self._rows("list_samples", len(Sample._fields), since=since)]

    def list_gates(self, gate: str | None = None) -> list[Gate]:
        return [Gate(row[0], row[1], row[2], json.loads(row[3])) for row in self._call("list_gates", gate=gate)]

    def list_processes(self) -> list[Process]:
        return [
            Process(row[0], row[1], row[2], row[3], row[4], row[5], row[6], json.loads(row[7]), row[8], float(row[9]))
            for row in self._call("list_processes")
        ]

    def list_holdbacks(self, min_seconds: float, min_transactions: int) -> list[Holdback]:
        rows = self._rows("list_holdbacks", 6, min_seconds=min_seconds, min_transactions=min_transactions)
        return [Holdback(*row) for row in rows]

    def put_schedule(self, definition: ScheduleDefinition, *, stored: bool) -> None:
        self._call("put_schedule", **definition._asdict(), stored=stored)

    def remove_schedule(self, name: str) -> bool:
        return bool(self._number("remove_schedule", name=name))

    def list_schedules(self) -> list[ScheduleRow]:
        return [
            ScheduleRow(ScheduleDefinition(row[0], *row[3:8]), bool(row[1]), bool(row[2]), *row[8:])
            for row in self._rows("list_schedules", 12)
        ]

    def peek_schedules(self) -> SchedulesPeek:
        return SchedulesPeek(*self._rows("peek_schedules", 2)[0])

    def find_schedules(self, names: Sequence[str], most_due: int = 0) -> dict[str, ScheduleCursor]:
        rows = self._call("find_schedules", names=to_json(names), most_due=most_due)
        return {row[0]: ScheduleCursor(ScheduleDefinition(*row[:6]), row[6], bool(row[7])) for row in rows}

    def tick_all(self, process_id: int, ticks: Iterable[Tick]) -> dict[str, int]:
        """The ids of the jobs that were enqueued, by the names of their schedules."""
        entries = []
        # Two schedulers that lock their rows in the same order can't deadlock on them.
        for definition, stored, tick_at, next_at in sorted(ticks, key=lambda tick: tick.definition.name):
            name, schedule, task, args, options, _ = definition
            own = {} if stored else {"task": task, "args": args, "options": options}
            entries.append({"name": name, "schedule": schedule, "tick_at": tick_at, "next_at": next_at, **own})
        return {row[0]: row[1] for row in self._call("tick_all", process_id=process_id, ticks=to_json(entries))}

    def tick(self, process_id: int, definition: ScheduleDefinition, tick_at: int, *, stored: bool) -> int | None:
        name, schedule, task, args, options, _ = definition
        own = dict.fromkeys(("task", "args", "options")) if stored else {"task": task, "args": args, "options": options}
        job_id: int | None = self._call(
            "tick", process_id=process_id, name=name, tick_at=float(tick_at), schedule=schedule, **own
        )[0][0]
        return job_id


def _summary(row: Sequence[Any]) -> JobSummary:
    return JobSummary(row[0], row[1], row[2], row[3], row[4], row[5], moment(row[6]))


def _progress(row: Sequence[Any]) -> Progress:
    batch_id, state, total, pending, finished, failed, cancelled, args, created_at, finished_at = row
    match stored_json(args):
        case [str(name)] | {"name": str(name)}:
            pass
        case []:
            name = ""
        case _:  # A producer in SQL may give a batch any arguments.
            name = args
    ended = finished_at and moment(finished_at)
    return Progress(batch_id, name, state, total, pending, finished, failed, cancelled, moment(created_at), ended)


def stored_json(text: str | None) -> Any:
    """A worker in another language may have stored text that Python can't read as JSON."""
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError):
        return text
