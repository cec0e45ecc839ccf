"""What has been set at run time. The gates have the names that Job.gates gives them."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

LASTING, TIMED, PAUSE = range(3)
# The gate of the group that each name stands for. The task "recurring" declares no limit.
GROUPS = {
    ("limit", "limited"): "limited",
    ("limit", "group"): "limited",
    ("limit", "keyed"): "accounts",
    ("limit", "accounts"): "accounts",
    ("limit", "recurring"): "recurring",
    ("rate", "rated"): "rated",
    ("rate", "group"): "rated",
}
TASKS = ("limited", "keyed", "recurring")


class Entry(NamedTuple):
    gate: str
    subject: tuple  # These are the kind, the name and the key.
    layer: int
    n: int
    per: float | None
    ends_at: float


@dataclass
class Overrides:
    entries: list = field(default_factory=list)

    def set(self, now, kind, name, key, n, per, duration):
        subject, stop = (kind, name, key), f"task {name}"
        if kind == "throttle":
            gate = f"queue {name}"
        elif name in TASKS and not key and (n == 0 or (n is None and any(each.gate == stop for each in self.entries))):
            gate = stop  # Lifting a stop leaves what was set for its group under other names.
        else:
            gate = GROUPS[kind, name] + (f"/{key}" if key else "")
        layer = TIMED if duration else LASTING
        self.entries = [
            each
            for each in self.entries
            if (each.gate != gate and (each.subject != subject or n == 0)) or (n is not None and each.layer != layer)
        ]
        if n is not None:
            self.entries.append(Entry(gate, subject, layer, n, per, now + (duration or math.inf)))

    def pause(self, job, ends_at):
        gate = next((gate for gate in reversed(job.gates) if not gate.startswith("queue ")), f"task {job.task}")
        name, _, key = gate.removeprefix("task ").partition("/")
        subject = "rate" if gate == "rated" else "limit", "group" if gate in ("limited", "rated") else name, key or None
        self.entries = [
            each for each in self.entries if (each.gate, each.layer) != (gate, PAUSE) or each.ends_at > ends_at
        ]
        self.entries.append(Entry(gate, subject, PAUSE, 0, None, ends_at))

    def expire(self, now):
        self.entries = [each for each in self.entries if each.ends_at > now]

    def at(self, gate):
        """The entries that count at the gate, with the one in force first."""

        def is_covered(entry):
            later = self.entries[self.entries.index(entry) :]
            return any(each.subject == entry.subject and each.layer > entry.layer for each in later)

        found = [
            each for each in self.entries if each.gate == gate and not (gate.startswith("task ") and is_covered(each))
        ]
        return sorted(found, key=lambda each: -each.layer)

    def capacity(self, gate, declared):
        return next((each.n for each in (*self.at(gate), *self.at(gate.partition("/")[0]))), declared)

    def window(self, declared):
        return next((each.per for each in self.at("rated") if each.per), declared)
