"""Stored schedules with no bound on catching up. Each tick enqueues once, and only after the cursor."""

from dataclasses import dataclass, field


@dataclass
class Schedules:
    cursors: dict = field(default_factory=dict)
    next_at: dict = field(default_factory=dict)

    def put(self, now, name):
        self.cursors.setdefault(name, now)
        self.next_at[name] = 0

    def remove(self, name):
        del self.cursors[name], self.next_at[name]

    def due(self, now):
        return {name: self.cursors[name] for name, at in self.next_at.items() if at <= now}

    def tick(self, now, name, tick_at, next_at):
        """Returns whether a job is enqueued."""
        if name not in self.cursors:
            return False
        self.next_at[name] = next_at
        if not self.cursors[name] < tick_at <= now:
            return False
        self.cursors[name] = tick_at
        return True
