"""The operations that run the queue and change its jobs."""

import functools
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pysqlq.db.link import Rows
from pysqlq.store.listings import Listings
from pysqlq.values.plain import to_json
from pysqlq.values.records import (
    Claim,
    FoundSchedule,
    Joined,
    Judgement,
    ScheduleDefinition,
    ScheduleRow,
    SchedulesPeek,
    Step,
    StepAnswer,
    Tick,
    moment,
)

# Every job passes through this, and Claim._make would take three times as long.
_as_claim = functools.partial(tuple.__new__, Claim)


class Store(Listings):
    def enqueue(self, task: str, args: str | None, options: str | None) -> int:
        return self._number("enqueue", task=task, args=args, options=options)

    def enqueue_all(self, batches: str) -> list[int]:
        ids: list[int] = json.loads(self._call("enqueue_all", batches=batches)[0][0])
        return ids

    def publish(self, declarations: Mapping[str, Any]) -> None:
        self._call("publish", declarations=to_json(declarations))

    def list_overruled(self, fingerprint: str) -> list[str]:
        return [f'the {row[0]} "{row[1]}"' for row in self._call("list_overruled", fingerprint=fingerprint)]

    def list_declared(self) -> dict[tuple[str, str | None], set[str]]:
        """The tasks of the releases that are still of account, by fingerprint and app."""
        releases: dict[tuple[str, str | None], set[str]] = {}
        for fingerprint, app, task in self._rows("list_declared", 3):
            releases.setdefault((fingerprint, app), set()).add(task)
        return releases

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
        return list(map(_as_claim, self._rows("work_on", len(Claim._fields), **call, options=options)))

    def save_steps(self, process_id: int, seq: int, entries: Sequence[str]) -> list[StepAnswer]:
        """Each entry is a JSON object, as text. The answers are in the same order."""
        rows = self._call("save_steps", process_id=process_id, seq=seq, entries=f"[{','.join(entries)}]")
        return [StepAnswer(row[1], row[2], bool(row[3])) for row in sorted(rows, key=lambda row: row[0])]

    def list_steps(self, job_id: int, last: int | None = None, value_characters: int | None = None) -> list[Step]:
        rows = self._rows("list_steps", 7, job_id=job_id, last=last, value_characters=value_characters)
        return [Step(row[0], row[1], row[2], row[3], row[4], moment(row[5]), row[6] and moment(row[6])) for row in rows]

    def list_joined(self, job_id: int, name: str) -> list[Joined]:
        return [Joined(*row) for row in self._rows("list_joined", len(Joined._fields), job_id=job_id, name=name)]

    def signal(self, job_id: int, name: str, payload: str | None) -> None:
        self._call("signal", job_id=job_id, name=name, payload=payload)

    def complete(self, process_id: int, job_id: int, result: str | None) -> None:
        self._call("complete", process_id=process_id, job_id=job_id, result=result)

    def judge_error(self, process_id: int, job_id: int) -> Judgement:
        judgement: Judgement = self._call("judge_error", process_id=process_id, job_id=job_id)[0][0]
        return judgement

    def is_completed(self, process_id: int, job_id: int) -> bool:
        return bool(self._call("judge_error", process_id=process_id, job_id=job_id)[0][1])

    def note_jam(self, process_id: int, queue: str, priority: int) -> bool:
        """Says whether a worker that is not jammed serves such a job."""
        return self._number("note_jam", process_id=process_id, queue=queue, priority=priority) > 0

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

    def clear_ended(
        self, cancelled_after: float | None, failed_after: float | None, after_id: int | None = None
    ) -> tuple[int, int | None]:
        """Does one page, as break_waits does."""
        ages = {"cancelled_after": cancelled_after, "failed_after": failed_after}
        cleared, after_id = self._rows("clear_ended", 2, **ages, after_id=after_id)[0]
        return cleared, after_id

    def break_waits(self, after: str | None = None) -> tuple[int, str | None]:
        """Does one page. Returns how many jobs changed, and where to go on, or None after the last page."""
        broken, after = self._rows("break_waits", 2, after=after)[0]
        return broken, after

    def break_all_waits(self) -> int:
        broken, after = self.break_waits()
        while after is not None:
            more, after = self.break_waits(after)
            broken += more
        return broken

    def offer_places(self, after: str | None = None) -> tuple[int, str | None]:
        """Does one page, as break_waits does."""
        offered, after = self._rows("offer_places", 2, after=after)[0]
        return offered, after

    def repair(self) -> int:
        return self._number("repair")

    def list_damage(self) -> dict[str, int]:
        return {row[0]: row[1] for row in self._call("list_damage")}

    def mend(self) -> None:
        self._call("mend")

    def pause(self, queue: str) -> None:
        self._call("pause", queue=queue)

    def set_override(
        self,
        kind: str,
        name: str,
        key: str | None,
        capacity: int | None,
        per: float | None = None,
        duration: float | None = None,
    ) -> None:
        self._call("set_override", kind=kind, name=name, key=key, capacity=capacity, per=per, duration=duration)

    def resume(self, queue: str) -> None:
        self._call("resume", queue=queue)

    def retry(self, ids: Sequence[int]) -> int:
        return self._number("retry", ids=to_json(ids))

    def restart(self, ids: Sequence[int]) -> int:
        return self._number("restart", ids=to_json(ids))

    def restart_from(self, ids: Sequence[int], step: str) -> int:
        return self._number("restart_from", ids=to_json(ids), step=step)

    def cancel(self, ids: Sequence[int], who: str | None = None) -> int:
        if who is not None:
            return self._number("cancel_as", who=who, ids=to_json(ids))
        return self._number("cancel", ids=to_json(ids))

    def discard(self, ids: Sequence[int]) -> int:
        return self._number("discard", ids=to_json(ids))

    def run_now(self, ids: Sequence[int]) -> int:
        return self._number("run_now", ids=to_json(ids))

    def change_matching(
        self, action: str, selection: Mapping[str, Any], low_id: int, high_id: int, who: str | None = None
    ) -> tuple[int, int | None]:
        """Does one page. Returns how many jobs changed, and the id to go on from, or None after the last page."""
        call = {"action": action, "selection": to_json(selection), "low_id": low_id, "high_id": high_id}
        if who is None:
            changed, next_id = self._rows("change_matching", 2, **call)[0]
        else:
            changed, next_id = self._rows("change_matching_as", 2, who=who, **call)[0]
        return int(changed), next_id

    def sample(self, oldest_wait: float) -> None:
        self._call("sample", oldest_wait=oldest_wait)

    def fold_tallies(self, most: int) -> int:
        return self._number("fold_tallies", most=most)

    def release_process(self, process_id: int) -> tuple[int, int]:
        """Returns the numbers of processes and of jobs."""
        processes, jobs = self._rows("release_process", 2, process_id=process_id)[0]
        return processes, jobs

    def drain(self, process_id: int) -> None:
        self._call("drain", process_id=process_id)

    def log_change(self, who: str, source: str, what: str, jobs: int | None) -> None:
        self._call("log_change", who=who, source=source, what=what, jobs=jobs)

    def use_form(self, form_key: str, reply: str | None = None) -> tuple[int, str | None]:
        uses, stored = self._rows("use_form", 2, form_key=form_key, reply=reply)[0]
        return uses, stored

    def run_schedule(self, name: str, configured: ScheduleDefinition | None) -> int | None:
        own = {part: configured and getattr(configured, part) for part in ("task", "args", "options")}
        job_id: int | None = self._call("run_schedule", name=name, **own)[0][0]
        return job_id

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

    def find_schedules(self, names: Sequence[str], most_due: int = 0) -> dict[str, FoundSchedule]:
        rows = self._call("find_schedules", names=to_json(names), most_due=most_due)
        return {row[0]: FoundSchedule(ScheduleDefinition(*row[:6]), row[6], bool(row[7])) for row in rows}

    def tick_all(self, process_id: int, ticks: Iterable[Tick]) -> dict[str, int]:
        """The ids of the jobs that were enqueued, by the names of their schedules."""
        entries = []
        # Two schedulers that lock their rows in the same order can't deadlock on them.
        for definition, stored, tick_at, next_at in sorted(ticks, key=lambda tick: tick.definition.name):
            name, schedule, task, args, options, _ = definition
            own = {} if stored else {"task": task, "args": args, "options": options}
            entries.append({"name": name, "schedule": schedule, "tick_at": tick_at, "next_at": next_at, **own})
        return {row[0]: row[1] for row in self._call("tick_all", process_id=process_id, ticks=to_json(entries))}
