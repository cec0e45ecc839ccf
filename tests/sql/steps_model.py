"""What steps, sleeps, signals and completing must do. It has no notes or tokens: each state follows from the facts."""

from dataclasses import dataclass, field


@dataclass
class ModelStep:
    kind: str
    state: str
    value: str | None = None
    due_at: float | None = None

    def state_at(self, now):
        return "done" if self.kind == "sleep" and self.due_at <= now else self.state


@dataclass(eq=False)
class ModelJob:
    id: int
    ending: str | None = None
    is_claimed: bool = False
    is_completed: bool = False
    is_asked_to_stop: bool = False
    attempts: int = 0
    awaited: str | None = None
    checkpoint: str | None = None
    steps: dict = field(default_factory=dict)
    signals: dict = field(default_factory=dict)

    def state(self, now):
        if self.ending or self.is_claimed:
            return self.ending or "claimed"
        step = self.steps.get(self.awaited)
        if step is None or step.state != "waiting" or (step.due_at is not None and step.due_at <= now):
            return "ready"
        return "scheduled" if step.kind == "sleep" else "ready" if self.awaited in self.signals else "blocked"

    def listing(self, now):
        steps = [(step.kind, name, step.state_at(now), step.value) for name, step in self.steps.items()]
        return [("checkpoint", None, "done", self.checkpoint)] * (self.checkpoint is not None) + steps

    def claim(self):
        self.is_claimed, self.awaited, self.attempts = True, None, self.attempts + 1

    def save(self, now, kind, name, value=None, wait=None):
        """Returns the answer."""
        if not self.is_claimed:
            return "lost"
        if kind == "checkpoint":
            self.checkpoint = value
            return "done"
        new = (
            ModelStep(kind, "done", value) if kind == "step" else ModelStep(kind, "waiting", None, wait and now + wait)
        )
        step = self.steps.setdefault(name, new)
        if step.kind != kind:
            return "conflict"
        if kind == "receive" and step.state == "waiting":
            if name in self.signals:
                step.state, step.value = "done", self.signals[name]
            elif step.due_at is not None and step.due_at <= now:
                step.state = "timed out"
        return step.state_at(now)

    def signal(self, name, payload):
        if self.ending != "finished":
            self.signals.setdefault(name, payload)

    def complete(self):
        """Returns whether it was allowed."""
        allowed = self.is_claimed and not self.is_completed
        self.is_completed |= allowed
        return allowed

    def record(self, outcome, name):
        self.is_claimed = False
        if self.is_completed or outcome == "finished":
            self.ending = "finished"
            return
        self.attempts -= outcome != "failed"
        if self.is_asked_to_stop or outcome == "failed":
            self.ending = "cancelled" if self.is_asked_to_stop else "failed"
        elif outcome == "waiting":
            self.awaited = name

    def cancel(self, _now):
        if self.ending:
            return 0
        self.is_asked_to_stop, self.ending = self.is_claimed, None if self.is_claimed else "cancelled"
        return 1

    def retry(self, _now):
        if self.ending not in ("failed", "cancelled"):
            return 0
        self.ending, self.awaited, self.attempts, self.is_asked_to_stop = None, None, 0, False
        return 1

    def restart(self, now):
        if changed := self.retry(now):
            self.steps, self.signals, self.checkpoint = {}, {}, None
        return changed

    def run_now(self, now):
        if self.state(now) not in ("scheduled", "blocked") or self.steps[self.awaited].due_at is None:
            return 0
        self.steps[self.awaited].due_at = now
        return 1
