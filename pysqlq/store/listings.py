"""The operations that only read, for people to see."""

import dataclasses
import functools
import json
from collections.abc import Mapping, Sequence
from typing import Any

from pysqlq.codec import with_tags_marked
from pysqlq.store.calls import Calls
from pysqlq.values.changes import Change
from pysqlq.values.health import (
    Backlog,
    Death,
    FailureGroup,
    Gate,
    Holdback,
    Process,
    QueueStatus,
    Sample,
    Turn,
    serves,
)
from pysqlq.values.overrides import THROTTLE_GATE, Override, gates_over, in_force
from pysqlq.values.plain import to_json
from pysqlq.values.records import (
    MAX_ID,
    AttemptError,
    Input,
    Job,
    JobSummary,
    Progress,
    Relative,
    Terms,
    Wait,
    moment,
)
from pysqlq.values.stats import Bucket, Period

_INT_RANGE = (-(2**31), 2**31 - 1)


class Listings(Calls):
    def get_job(self, job_id: int) -> Job | None:
        for row in self._rows("describe_job", len(dataclasses.fields(Job)), job_id=job_id):
            job = dict(zip((field.name for field in dataclasses.fields(Job)), row, strict=True))
            for name in ("args", "result", "progress"):
                job[name] = stored_json(job[name])
            for name in ("created_at", "run_at", "started_at", "finished_at"):
                job[name] = job[name] and moment(job[name])
            job["is_stopping"], job["is_orphaned"] = bool(job["is_stopping"]), bool(job["is_orphaned"])
            job["meta"] = stored_json(job["meta"]) or {}
            errors = json.loads(job["errors"] or "[]")
            job["errors"] = [AttemptError(each["attempt"], moment(each["at"]), each["error"]) for each in errors]
            return Job(**job)
        return None

    def get_state(self, job_id: int) -> tuple[str, str | None] | None:
        """The state, and the progress as JSON text."""
        return next(((row[0], row[1]) for row in self._call("get_state", job_id=job_id)), None)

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

    def find_jobs(
        self, selection: Mapping[str, Any], low_id: int, high_id: int, *, newest_first: bool, page_size: int
    ) -> tuple[list[JobSummary], int | None]:
        """Does one page. Returns its jobs, and the id to go on from, or None after the last page."""
        page = {"low_id": low_id, "high_id": high_id, "newest_first": newest_first, "page_size": page_size}
        rows = self._call("find_jobs", selection=to_json(selection), **page)
        return [_full_summary(row) for row in rows if row[0] is not None], rows[0][15]

    def count_matching(
        self, action: str | None, selection: Mapping[str, Any], low_id: int, high_id: int
    ) -> tuple[list[int], int | None]:
        """Does one page. Returns the ids in order, and the id to go on from, or None after the last page."""
        row = self._call("count_matching", action=action, selection=to_json(selection), low_id=low_id, high_id=high_id)[
            0
        ]
        return sorted(json.loads(row[1])), row[2]

    def list_members(
        self, batch_id: int, page_size: int, *, state: str | None = None, low_id: int = 0
    ) -> list[JobSummary]:
        rows = self._call("list_members", batch_id=batch_id, state=state, low_id=low_id, page_size=page_size)
        return list(map(_summary, rows))

    def list_batches(self, page_size: int, *, low_id: int = 0, high_id: int = MAX_ID) -> list[Progress]:
        """Their meta is not read."""
        return list(map(_progress, self._rows("list_batches", 10, low_id=low_id, high_id=high_id, page_size=page_size)))

    def get_progress(self, batch_id: int) -> Progress | None:
        found = self.list_batches(1, low_id=batch_id, high_id=batch_id)
        job = self.get_job(batch_id) if found else None
        return dataclasses.replace(found[0], meta=job.meta) if job else None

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

    def list_backlogs(self, cap: int) -> list[Backlog]:
        return [Backlog(*row) for row in self._rows("list_backlogs", len(Backlog._fields), cap=cap)]

    def survey_queues(self, cap: int, backlog_cap: int) -> tuple[list[QueueStatus], list[str], list[str]]:
        """As list_queues, with the waits of jobs that are due but not ready, and then the declared queues' names."""
        listed, capped = self.list_queues(cap)
        queues, declared = {queue.name: queue for queue in listed}, []
        processes = functools.cache(self.survey_processes)
        for name, kind, jobs, oldest_wait in self.list_backlogs(backlog_cap):
            if kind == "declared":
                declared.append(name)
                continue
            if name not in queues:  # Its jobs lie beyond those that were counted, or have only just come.
                patterns = (each for p in processes() if p.is_serving for each in p.queues)
                queues[name] = QueueStatus(name, serves(patterns, name))
            if kind in ("overdue", "stranded"):
                setattr(queues[name], kind, jobs)
            if oldest_wait is not None:
                queues[name].oldest_wait = max(queues[name].oldest_wait or 0, oldest_wait)
        self._add_throttles(queues)
        return sorted(queues.values(), key=lambda queue: queue.name), capped, sorted(declared)

    def _add_throttles(self, queues: Mapping[str, QueueStatus]) -> None:
        if queues and self.list_overrides(page_size=1):
            for each in self.list_overrides([THROTTLE_GATE + name for name in queues], page_size=_INT_RANGE[1]):
                queue = queues[each.name]
                queue.throttle = in_force(each.gate, filter(None, (queue.throttle, each)))

    def list_task_stats(self, span: float | None) -> list[Bucket]:
        return [Bucket(*row) for row in self._rows("list_task_stats", len(Bucket._fields), span=span)]

    def list_task_history(self, span: float, task: str | None = None) -> list[Period]:
        return [Period(*row) for row in self._rows("list_task_history", len(Period._fields), span=span, task=task)]

    def list_failures(self, cap: int) -> list[FailureGroup]:
        return [FailureGroup(*row) for row in self._rows("list_failures", len(FailureGroup._fields), cap=cap)]

    def list_samples(self, since: int) -> list[Sample]:
        return [Sample(*row) for row in self._rows("list_samples", len(Sample._fields), since=since)]

    def list_gates(self, gate: str | None = None) -> list[Gate]:
        return [Gate(row[0], row[1], row[2], json.loads(row[3])) for row in self._call("list_gates", gate=gate)]

    def survey_gates(self) -> list[Gate]:
        """As list_gates, with their capacities and overrides."""
        gates = self.with_overrides(self.list_gates())
        rows = self._call("list_capacities", gates=to_json([gate.name for gate in gates])) if gates else []
        rules = {row[0]: {"capacity": row[1], "per": row[2]} for row in rows}
        return [dataclasses.replace(gate, **rules[gate.name]) for gate in gates]

    def list_groups(self) -> dict[str, bool]:
        """The gates of whole limits and rates, and whether each is divided by a key."""
        return {gate: bool(has_key) for gate, has_key in self._rows("list_groups", 2)}

    def with_overrides(self, gates: list[Gate]) -> list[Gate]:
        names = sorted({name for gate in gates for name in gates_over(gate.name)})
        found = self.list_overrides(names, page_size=_INT_RANGE[1]) if names else []
        return [dataclasses.replace(gate, override=in_force(gate.name, found)) for gate in gates]

    def list_overrides(
        self, gates: Sequence[str] | None = None, after_id: int = 0, page_size: int = 100
    ) -> list[Override]:
        names = None if gates is None else to_json(list(gates))
        rows = self._rows("list_overrides", 10, gates=names, after_id=after_id, page_size=page_size)
        return [
            dataclasses.replace(
                Override(*row), set_at=moment(row[6]), ends_at=row[7] and moment(row[7]), is_pause=bool(row[8])
            )
            for row in rows
        ]

    def survey_processes(self) -> list[Process]:
        """As list_processes, with their health and priorities."""
        facts = {
            process_id: {
                "health": health,
                "min_priority": None if low in _INT_RANGE else low,
                "max_priority": None if high in _INT_RANGE else high,
            }
            for process_id, health, low, high in self._rows("list_heartbeats", 4)
        }
        return [dataclasses.replace(each, **facts.get(each.id, {})) for each in self.list_processes()]

    def list_changes(self, page_size: int, high_id: int = MAX_ID) -> list[Change]:
        rows = self._call("list_changes", high_id=high_id, page_size=page_size)
        return [Change(row[0], moment(row[1]), row[2], row[3], row[4], row[5]) for row in rows]

    def list_deaths(self) -> list[Death]:
        rows = self._call("list_deaths")
        return [Death(row[0], row[1], row[2], row[3], row[4], moment(row[5]), moment(row[6])) for row in rows]

    def list_processes(self) -> list[Process]:
        return list(map(_process, self._call("list_processes")))

    def list_holdbacks(self, min_seconds: float, min_transactions: int) -> list[Holdback]:
        rows = self._rows("list_holdbacks", 6, min_seconds=min_seconds, min_transactions=min_transactions)
        return [Holdback(*row) for row in rows]


def _process(row: Sequence[Any]) -> Process:
    fields: list[Any] = [*row[:7], json.loads(row[7]), row[8], float(row[9])]
    return dataclasses.replace(Process(*fields), is_draining=bool(row[10]))


def _summary(row: Sequence[Any]) -> JobSummary:
    return JobSummary(row[0], row[1], row[2], row[3], row[4], row[5], moment(row[6]))


def _full_summary(row: Sequence[Any]) -> JobSummary:
    fields: list[Any] = [
        *row[:6],
        moment(row[6]),
        *row[7:10],
        row[10] and moment(row[10]),
        row[11] and moment(row[11]),
        row[12],
    ]
    fields += [bool(row[13]), bool(row[14])]
    return JobSummary(*fields)


def _progress(row: Sequence[Any]) -> Progress:
    batch_id, state, total, pending, finished, failed, cancelled, args, created_at, finished_at = row
    counts, times = (
        (total, pending, finished, failed, cancelled),
        (moment(created_at), finished_at and moment(finished_at)),
    )
    return Progress(batch_id, batch_name(args), state, *counts, *times)


def batch_name(args: str) -> str:
    match stored_json(args):
        case [str(name)] | {"name": str(name)}:
            return name
        case []:
            return ""
    return args  # A producer in SQL may give a batch any arguments.


def stored_json(text: str | None) -> Any:
    """A worker in another language may have stored text that Python can't read as JSON."""
    try:
        return None if text is None else with_tags_marked(text)
    except (ValueError, RecursionError):
        return text
