"""A limit, a rate or a throttle that was set at run time."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pysqlq.values.records import duration

Kind = Literal["limit", "rate", "throttle"]
STOP_GATE, THROTTLE_GATE = "limit:pysqlq.task/", "limit:pysqlq.queue/"  # A task's or a queue's name follows.


@dataclass(frozen=True)
class Override:
    id: int
    kind: Kind
    name: str  # This is a task, a group or, for a throttle, a queue.
    key: str | None
    n: int
    per: float | None  # A rate without one keeps the window that it had.
    set_at: datetime
    ends_at: datetime | None
    is_pause: bool  # A job has asked for it, with Snooze(pause_key=True).
    gate: str

    @property
    def amount(self) -> str:
        if self.is_pause:
            return "paused by a job"
        if self.kind == "rate":
            return f"{self.n:,} per {f'{self.per:.10g} s' if self.per else 'window'}"
        return "stopped" if self.gate.startswith(STOP_GATE) else f"{self.n:,} at once"

    @property
    def explanation(self) -> str:
        until = f" until {self.ends_at:%Y-%m-%d %H:%M:%S} UTC" if self.ends_at else ""
        if self.kind == "throttle":
            return f'the queue "{self.name}" is throttled to {self.n}{until}'
        if self.gate.startswith(STOP_GATE):
            cause = "paused by one of its jobs" if self.is_pause else "stopped by an override of its limit to 0"
            return f'the task "{self.name}" is {cause}{until}'
        subject = f'the {self.kind} "{self.gate.partition(":")[2]}"'
        if self.is_pause:
            return f"{subject} is paused by one of its jobs{until}"
        return f"an override sets {subject} to {self.n}{f' per {duration(self.per)}' if self.per else ''}{until}"


def gates_over(gate: str) -> list[str]:
    """The gate, and then each that could be its group's. A group's name may have slashes of its own."""
    return [gate, *(gate[:end] for end in reversed(range(len(gate))) if gate[end] == "/")]


def in_force(gate: str, overrides: Iterable[Override]) -> Override | None:
    """To explain a wait. One for a key goes before one for its group, and one that ends before one that lasts."""
    order = gates_over(gate)
    return min(
        (each for each in overrides if each.gate == gate or (each.gate in order and each.key is None)),
        key=lambda each: (order.index(each.gate), not each.is_pause, each.ends_at is None, -each.id),
        default=None,
    )
