"""The plain values that say how the queue as a whole is doing."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from pysqlq.values.overrides import Override
from pysqlq.values.records import STATES, duration


@dataclass
class QueueStatus:
    name: str
    served: bool
    paused: bool = False
    oldest_wait: float | None = None
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(STATES, 0))
    overdue: int = 0  # These are scheduled jobs whose time has come.
    stranded: int = 0  # These are ready jobs at a priority that none of the queue's workers takes.
    throttle: Override | None = None


@dataclass(frozen=True)
class Gate:
    """A limit's or rate's key, named 'limit:KEY' or 'rate:KEY'."""

    name: str
    waiters: int
    used: int
    holders: list[int]
    capacity: int | None = None
    per: float | None = None  # These are the seconds in a rate's window.
    override: Override | None = None

    @property
    def explanation(self) -> str:
        if not self.override:
            return self._use
        if self.override.n == 0 or not self.holders:
            return self.override.explanation
        if self.override.kind == "throttle":
            return f"{self.override.explanation}, and is running {self._holders}"
        return f"{self._use}, and {self.override.explanation}"

    @property
    def _holders(self) -> str:
        ids = ", ".join(map(str, self.holders[:10])) + (" and others" if self.used > 10 else "")
        return f"job{'s' * (self.used > 1 or self.name.startswith('rate:'))} {ids}"

    @property
    def _use(self) -> str:
        kind, _, key = self.name.partition(":")
        if not self.holders:
            return f'the {kind} "{key}" has room, and the next job in line has yet to take it'
        if kind == "rate":
            return f'the rate "{key}" is used up for now, by {self._holders}'
        return f'the limit "{key}" is held by {self._holders}'


@dataclass(frozen=True)
class Turn:
    """An order key, the job whose turn it is, and the number of jobs behind that."""

    key: str
    job_id: int
    task: str
    queue: str
    state: str
    waiters: int

    @property
    def explanation(self) -> str:
        subject = f'the order "{self.key}" is held by job {self.job_id} ({self.task})'
        if self.state == "failed":
            return f"{subject}, which failed: retry, cancel or discard it to move on"
        if self.state == "ready":
            return f'{subject}, which is ready in queue "{self.queue}"'
        return f"{subject}, which is {'running' if self.state == 'claimed' else self.state}"


@dataclass(frozen=True)
class Process:
    id: int
    kind: str
    hostname: str | None
    pid: int | None
    pid_scope: str | None
    supervisor_id: int | None
    threads: int | None
    queues: list[str]
    claimed: int
    silent_for: float
    health: Literal["alive", "late", "dead"] = "alive"
    min_priority: int | None = None
    max_priority: int | None = None
    is_draining: bool = False

    @property
    def name(self) -> str:
        return _process_name(self.kind, self.id, self.hostname, self.pid)

    @property
    def is_serving(self) -> bool:
        return self.health != "dead" and not self.is_draining

    def would_claim(self, queue: str, priority: int) -> bool:
        """If it were not draining."""
        is_too_low = self.min_priority is not None and priority < self.min_priority
        is_too_high = self.max_priority is not None and priority > self.max_priority
        return self.health != "dead" and not (is_too_low or is_too_high) and serves(self.queues, queue)

    @property
    def priorities(self) -> str | None:
        """The range that it takes, unless that is all."""
        if self.min_priority is None:
            return None if self.max_priority is None else f"up to {self.max_priority}"
        return (
            f"from {self.min_priority}" if self.max_priority is None else f"{self.min_priority} to {self.max_priority}"
        )


@dataclass(frozen=True)
class Death:
    """A process that crashed or was given up for dead, and the number of jobs that went back to their queues."""

    process_id: int
    kind: str
    hostname: str | None
    pid: int | None
    released: int
    heartbeat_at: datetime
    noticed_at: datetime

    @property
    def name(self) -> str:
        return _process_name(self.kind, self.process_id, self.hostname, self.pid)


def family_of(process_id: int, processes: Iterable[Process]) -> list[Process]:
    return [each for each in processes if process_id in (each.id, each.supervisor_id)]


def _process_name(kind: str, process_id: int, hostname: str | None, pid: int | None) -> str:
    return f"{kind} {':'.join(str(part) for part in (hostname, pid) if part) or process_id}"


@dataclass(frozen=True)
class Holdback:
    """An old transaction, or the like, that keeps the database from removing dead rows."""

    kind: str
    name: str
    user: str | None
    application: str | None
    seconds: float | None  # This is None where the database does not tell its age.
    transactions: int | None  # This many have begun to write since.

    @property
    def explanation(self) -> str:
        subject = {
            "transaction": f"the transaction of connection {self.name}",
            "standby": f"the standby on connection {self.name}",
        }.get(self.kind, f'the {self.kind} "{self.name}"')
        known = {"user": self.user, "application": self.application}
        if details := ", ".join(f'{label} "{value}"' for label, value in known.items() if value):
            subject += f" ({details})"
        if self.seconds is None:
            return f"{subject} is {self.transactions:,} transactions behind"
        return f"{subject} has been open for {duration(self.seconds)}"


@dataclass(frozen=True)
class Status:
    queues: list[QueueStatus]
    capped: list[str]  # These states have more jobs than were counted.
    processes: list[Process]
    gates: list[Gate]
    holdbacks: list[Holdback] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    deaths: list[Death] = field(default_factory=list)
    has_schedules: bool = False
    declared_queues: list[str] = field(default_factory=list)  # The published rules name these, with or without jobs.
    overrides: list[Override] = field(default_factory=list)  # These are the first hundred.

    @property
    def unserved(self) -> list[str]:
        """The queues that have waiting jobs and no worker."""
        waiting = ("scheduled", "ready", "blocked")
        return [queue.name for queue in self.queues if not queue.served and any(queue.counts[s] for s in waiting)]

    @property
    def dead(self) -> list[Process]:
        return [process for process in self.processes if process.health == "dead"]

    @property
    def draining(self) -> list[tuple[Process, int]]:
        """Each live process that was drained, with the number of jobs that it and its children still hold."""
        drained = {each.id: each for each in self.processes if each.is_draining and each.health != "dead"}
        heads = [each for each in drained.values() if each.supervisor_id not in drained]
        return [(head, sum(each.claimed for each in family_of(head.id, self.processes))) for head in heads]

    @property
    def orphaned(self) -> int:
        """The number of jobs that dead processes hold."""
        return sum(process.claimed for process in self.dead)

    @property
    def lacks_dispatcher(self) -> bool:
        is_needed = self.runs("worker") or any(queue.overdue for queue in self.queues)
        return is_needed and not self.runs("dispatcher")

    @property
    def lacks_scheduler(self) -> bool:
        is_needed = self.has_schedules or any(process.kind == "scheduler" for process in self.dead)
        return is_needed and not self.runs("scheduler")

    def runs(self, kind: str) -> bool:
        return any(process.kind == kind and process.health != "dead" for process in self.processes)


def longest_wait(queues: Iterable[QueueStatus]) -> float:
    """A paused queue is left out, since its jobs are meant to wait."""
    return max((queue.oldest_wait or 0.0 for queue in queues if not queue.paused), default=0.0)


def serves(patterns: Iterable[str], queue: str) -> bool:
    """For a queue or a worker that the database does not know of."""
    return any(queue.startswith(each[:-1]) if each.endswith("*") else queue == each for each in patterns)


class Backlog(NamedTuple):
    """A row of sqlq_list_backlogs."""

    queue: str
    kind: Literal["overdue", "held", "stranded", "declared"]
    jobs: int
    oldest_wait: float | None


class FailureGroup(NamedTuple):
    task: str
    error_class: str | None
    jobs: int
    last_id: int
    last_error: str | None


class Sample(NamedTuple):
    """Totals of outcomes since the queue was installed."""

    taken_at: int
    finished: int
    retried: int
    failed: int
    oldest_wait: float | None
