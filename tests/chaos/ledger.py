"""Checks a chaos run from the jobs' own ledger, the producer's own table, and the list of faults."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from tests.chaos.app import LIMIT

THREADS = 5
TICK = 0  # the token of recurring jobs


class Line(NamedTuple):
    event: str
    job: int
    attempt: int
    token: int
    key: str
    worker: str
    at: float


class Fault(NamedTuple):
    name: str
    at: float
    victims: set[str]  # the workers whose jobs it may make run again


class Row(NamedTuple):
    id: int
    task: str
    args: str
    state: str
    attempts: int
    crashes: int
    run_at: object


def read_ledger(path):
    kinds = (str, int, int, int, str, str, float)
    lines = path.read_text().split("\n")[:-1] if path.exists() else []  # A job may be writing the last one.
    return [Line(*(kind(field) for kind, field in zip(kinds, line.split(), strict=True))) for line in lines]


@dataclass
class Evidence:
    lines: list[Line]
    committed: dict[int, int]  # token: job id
    rows: list[Row]
    faults: list[Fault]
    awaited: dict[int, list[int]] = field(
        default_factory=dict
    )  # By token: its parents' tokens, or its batch's members'.
    batches: dict[int, tuple[str, int, int]] = field(default_factory=dict)  # By id: state, total and finished.
    members: dict[int, list[int]] = field(default_factory=dict)  # By a batch's id: their tokens.
    payments: list[int] = field(default_factory=list)  # The tokens that transactional jobs have written.
    closed: list[tuple[str, float, float]] = field(default_factory=list)  # A task was stopped or paused for this time.
    claims: list[tuple[str, int, float]] = field(default_factory=list)  # These are the last claims of such tasks' jobs.

    def problems(self):
        checks = (
            self.lost,
            self.ran_after_rollback,
            self.wrong_outcomes,
            self.over_limit,
            self.unexplained_reruns,
            self.rerun_successes,
            self.doubled_ticks,
            self.started_early,
            self.wrong_inputs,
            self.miscounted_batches,
            self.out_of_order,
            self.stale_debounces,
            self.older_after_newer,
            self.started_after_expiry,
            self.not_written_once,
            self.repeated_steps,
            self.wrong_payloads,
            self.wrong_joins,
            self.claimed_while_closed,
        )
        return {check.__name__: found for check in checks if (found := list(check()))}

    def lost(self):
        """A job whose process was killed under it three times ends failed, which is an outcome and no loss."""
        ended = {line.job for line in self.lines if line.event == "end"} | set(map(self.committed.get, self.payments))
        finished = {row.id for row in self.rows if row.state == "finished"}
        return set(self.committed.values()) - (ended & finished) - self.given_up() - self.called_off() - self.expired()

    def not_written_once(self):
        """No fault excuses this: a transactional job has written once if it has finished, and otherwise never."""
        due = Counter(int(row.args[1:-1]) for row in self.rows if (row.task, row.state) == ("paying", "finished"))
        written = Counter(self.payments)
        return (written - due) + (due - written)

    def repeated_steps(self):
        """Every run sees one value for a step, and no run that begins after it was stored does it again."""
        suspended = {worker for fault in self.faults if fault.name in ("suspend", "stall") for worker in fault.victims}
        first_stored, began_at = {}, {}
        for line in self.lines:
            step = (line.job, line.key.partition(":")[0])
            if line.event == "run":
                began_at[line.job, line.worker] = line.at
            elif line.event == "stored" and first_stored.setdefault(step, line).key != line.key:
                yield line
            elif line.event == "step" and step in first_stored and line.worker not in suspended:
                yield from [line] * (first_stored[step].at < began_at[line.job, line.worker])

    def wrong_payloads(self):
        return [line for line in self.lines if line.event == "payload" and line.key != str(line.token)]

    def wrong_joins(self):
        """A join gives each child's result, which is its parent's token, and only once that child has ended."""
        first_ends = {line.job: line.at for line in reversed(self.lines) if line.event == "end"}
        for line in self.lines:
            child, _, result = line.key.partition(":")
            if line.event == "joined" and (result != str(line.token) or first_ends.get(int(child), math.inf) > line.at):
                yield line

    def claimed_while_closed(self):
        """On a busy machine, a claim that was under way as the gate closed may take half a second."""
        return [
            job_id
            for task, job_id, at in self.claims
            if any(task == closed and since + 0.5 < at < until - 0.5 for closed, since, until in self.closed)
        ]

    def must_expire(self):
        """Those with even tokens expire before they are due."""
        return [row for row in self.rows if row.task == "expiring" and int(row.args[1:-1]) % 2 == 0]

    def expired(self):
        return {row.id for row in self.must_expire() if row.state == "cancelled"}

    def started_after_expiry(self):
        return {row.id for row in self.must_expire()} & {line.job for line in self.lines}

    def stale_debounces(self):
        """A debounced job that has run had the arguments of the last enqueue that joined it."""
        latest = {job_id: token for token, job_id in sorted(self.committed.items())}
        debounced = {row.id for row in self.rows if row.task in ("debounced", "redrawn")}
        last_runs = {line.job: line for line in self.lines if line.job in debounced}
        return [line for line in last_runs.values() if line.token != latest[line.job]]

    def older_after_newer(self):
        """A debounce key's arguments never go back. A process that was given up for dead is left out."""
        suspended = {worker for fault in self.faults if fault.name == "suspend" for worker in fault.victims}
        newest = {}
        for line in self.lines:
            if line.event == "draw" and line.worker not in suspended:
                yield from [line] * (line.token < newest.get(line.key, 0))
                newest[line.key] = line.token

    def out_of_order(self):
        """Each job starts after the end of the one before it. A process that was given up for dead is left out."""
        suspended = {worker for fault in self.faults if fault.name == "suspend" for worker in fault.victims}
        ends = {line.job: line.at for line in reversed(self.lines) if line.event == "end"}
        given_up, last = self.given_up(), {}
        for line in self.lines:
            before = last.get(line.key, line)
            if line.event != "turn" or (line.job < before.job and line.worker in suspended):
                continue
            is_early = line.job > before.job and ends.get(before.job, math.inf) > line.at and before.job not in given_up
            if line.job < before.job or is_early:
                yield before, line
            last[line.key] = line

    def called_off(self):
        """The jobs that were cancelled because one that they waited for was given up."""
        cancelled, unsuccessful = {row.id for row in self.rows if row.state == "cancelled"}, self.given_up()
        for token, job_id in sorted(self.committed.items()):
            if job_id in cancelled and unsuccessful & {self.committed[each] for each in self.awaited.get(token, ())}:
                unsuccessful.add(job_id)
        return unsuccessful & cancelled

    def started_early(self):
        first_ends = {line.token: line.at for line in reversed(self.lines) if line.event == "end"}
        for line in self.lines:
            if line.event == "start":
                yield from (
                    (line, each)
                    for each in self.awaited.get(line.token, ())
                    if not first_ends.get(each, math.inf) < line.at
                )

    def wrong_inputs(self):
        for line in self.lines:
            if line.event == "inputs" and line.key.split("-")[1:] != list(map(str, self.awaited[line.token])):
                yield line

    def miscounted_batches(self):
        finished = {row.id for row in self.rows if row.state == "finished"}
        for batch_id in self.batches.keys() | self.members.keys():
            ids = [self.committed[token] for token in self.members.get(batch_id, ())]
            succeeded = sum(job_id in finished for job_id in ids)
            if self.batches.get(batch_id) != ("finished" if succeeded == len(ids) else "failed", len(ids), succeeded):
                yield batch_id

    def given_up(self):
        killed_under = Counter(earlier.job for earlier, _ in self.reruns())
        # A crasher can never finish, and a fault may bring one of its three deaths just before it starts.
        crashers = {line.job for line in self.lines if line.event == "crash"}
        failed = {row.id for row in self.rows if row.state in ("failed", "cancelled") and row.crashes >= 3}
        return {job_id for job_id in failed if killed_under[job_id] >= 2 or job_id in crashers}

    def ran_after_rollback(self):
        return {line.token for line in self.lines} - self.committed.keys() - {TICK}

    def wrong_outcomes(self):
        yield from (job_id for job_id, rows in Counter(row.id for row in self.rows).items() if rows > 1)
        attempts = {"flaky": 2, "pysqlq.batch": 0}
        for row in self.rows:
            errs_once = row.task == "ordered" and int(row.args[1:].partition(",")[0]) % 7 == 0
            # Faults on a job's own connection cost it attempts, and merges reset them.
            if row.task in ("paying", "journey", "redrawn"):
                continue
            if row.state == "finished" and row.attempts != attempts.get(row.task, 1 + errs_once):
                yield row

    def over_limit(self):
        """A run counts until it ends or, failing that, until its process last wrote, or was suspended."""
        last_seen = {line.worker: line.at for line in sorted(self.lines, key=lambda line: line.at)}
        ends = {(line.job, line.worker): line.at for line in self.lines if line.event == "end"}
        changes = defaultdict(list)
        for line in self.lines:
            if line.event == "start" and line.key != "-":
                end = ends.get((line.job, line.worker), last_seen[line.worker])
                for fault in self.faults:
                    if fault.name == "suspend" and line.worker in fault.victims and fault.at < end:
                        end = fault.at
                if line.at < end:
                    changes[line.key] += [(line.at, 1), (end, -1)]
        for key, steps in changes.items():
            running = 0
            for at, step in sorted(steps):
                running += step
                if running > (1 if key == "narrow" else LIMIT):  # An override has lowered that key's limit.
                    yield key, at

    def reruns(self):
        starts = defaultdict(list)
        for line in self.lines:
            if line.event == "start":
                starts[line.job, line.attempt, line.token].append(line)
        return [pair for lines in starts.values() for pair in pairwise(lines)]

    def all_faults(self):
        return self.faults + [Fault("crasher", line.at, {line.worker}) for line in self.lines if line.event == "crash"]

    def rerun_successes(self):
        """A job writes its end a moment before it succeeds, so a worker's death may catch one on each thread."""
        struck_otherwise = {worker for f in self.faults if f.name != "kill worker" for worker in f.victims}
        ends = {(line.job, line.worker) for line in self.lines if line.event == "end"}
        by_worker = Counter(earlier.worker for earlier, _ in self.reruns() if (earlier.job, earlier.worker) in ends)
        return [
            (worker, jobs)
            for worker, jobs in by_worker.items()
            if jobs > THREADS + 1 and worker not in struck_otherwise
        ]

    def unexplained_reruns(self):
        faults = self.all_faults()
        for earlier, later in self.reruns():
            struck = any(
                f.at <= later.at and {earlier.worker, later.worker if f.name == "suspend" else 0} & f.victims
                for f in faults
            )
            if earlier.worker == later.worker or not struck:
                yield earlier, later

    def ticks(self):
        return [row.run_at for row in self.rows if row.args == f"[{TICK}]"]

    def doubled_ticks(self):
        return [tick for tick, jobs in Counter(self.ticks()).items() if jobs > 1]
