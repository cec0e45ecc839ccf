"""What a queue must do, as plainly as it can be said. It has no waiters: a job is claimed if its gate has room."""

from dataclasses import dataclass, field

RATE, RATE_SLOT_SECONDS = 2, 10.1
LIMITS = {"key one": 1, "key two": 2}
MAX_ATTEMPTS = 3


@dataclass
class ModelJob:
    id: int
    task: str
    queue: str
    priority: int
    due_at: float | None
    key: str | None
    unique_key: str | None
    state: str
    attempts: int = 0
    crashes: int = 0
    lone_crashes: int = 0
    holder: int | None = None
    cancelling: bool = False
    suspect: bool = False


@dataclass
class Model:
    now: float
    jobs: dict[int, ModelJob] = field(default_factory=dict)
    paused: set[str] = field(default_factory=set)
    rated_starts: list[float] = field(default_factory=list)
    declared_limit: int | None = 1
    isolated: dict[int, int] = field(default_factory=dict)

    def owner(self, task, unique_key):
        return next(
            (j.id for j in self.jobs.values() if unique_key and (j.task, j.unique_key) == (task, unique_key)), None
        )

    def add(self, job_id, task, queue, priority, wait, key, unique_key):
        due_at, state = (self.now + wait, "scheduled") if wait else (None, "ready")
        self.jobs[job_id] = ModelJob(job_id, task, queue, priority, due_at, key, unique_key, state)

    def held_by(self, worker):
        return [job for job in self.jobs.values() if job.holder == worker]

    def has_room(self, job):
        running = [other for other in self.jobs.values() if other.state == "claimed"]
        if job.key:
            return sum(other.key == job.key for other in running) < LIMITS[job.key]
        if job.task == "limited":
            return sum(other.task == "limited" for other in running) < self.declared_limit
        return job.task != "rated" or sum(at + RATE_SLOT_SECONDS > self.now for at in self.rated_starts) < RATE

    def in_line(self, patterns, condition):
        found = []
        for pattern in patterns:
            matching = [
                job
                for job in self.jobs.values()
                if condition(job) and job not in found and job.queue not in self.paused
                if job.queue == pattern or (pattern.endswith("*") and job.queue.startswith(pattern[:-1]))
            ]
            found += sorted(matching, key=lambda job: (job.priority, job.id))
        return found

    def claim(self, worker, patterns, wanted):
        if self.isolated.get(worker) in [job.id for job in self.held_by(worker)]:
            return []
        self.isolated.pop(worker, None)
        suspects = self.in_line(patterns, lambda job: job.suspect)
        if suspects and wanted and not self.held_by(worker):
            job = min(suspects, key=lambda job: (job.priority, job.id))
            job.state, job.suspect, job.due_at = "ready", False, None
            if self.has_room(job):
                self.isolated[worker] = job.id
                return [self.start(job, worker)]
        claims = []
        for job in self.in_line(patterns, lambda job: job.state == "ready"):
            if len(claims) < wanted and self.has_room(job):
                claims.append(self.start(job, worker))
        return claims

    def start(self, job, worker):
        job.state, job.holder, job.unique_key = "claimed", worker, None
        job.attempts += 1
        if job.task == "rated":
            self.rated_starts.append(self.now)
        return job.id

    def settle(self, job, outcome):
        job.holder, job.state = None, "ready"
        job.attempts -= outcome not in ("finished", "errored", "failed")
        job.crashes += outcome.startswith("crashed")
        job.lone_crashes += outcome == "crashed alone"
        if outcome == "finished":
            job.state = "finished"
        elif job.cancelling:
            job.state = "cancelled"
        elif outcome == "discarded":
            del self.jobs[job.id]
        elif outcome == "failed" or (outcome == "errored" and job.attempts >= MAX_ATTEMPTS) or job.lone_crashes >= 3:
            job.state = "failed"
        elif outcome in ("errored", "snoozed"):
            job.state, job.due_at = "scheduled", self.now + (5 + job.attempts**4 if outcome == "errored" else 4)
        elif outcome.startswith("crashed") and job.crashes >= 2:
            job.state, job.due_at, job.suspect = "scheduled", self.now + 60, True

    def lose(self, worker):
        held = self.held_by(worker)
        for job in held:
            self.settle(job, "crashed alone" if len(held) == 1 else "crashed")

    def wait_kinds(self, job):
        """What get_wait may answer. A ready job can also be a waiter at its gate, which the model does not follow."""
        if job.state == "scheduled":
            return {"suspect" if job.suspect else "time"}
        if job.state != "ready":
            return {None}
        at_gate = {"rate"} if job.task == "rated" else {"limit"} if job.key or job.task == "limited" else set()
        return at_gate | {"pause" if job.queue in self.paused else "claim"}

    def delete_by_hand(self, job):
        """Returns the damage that this leaves."""
        del self.jobs[job.id]
        holds_slot = job.state == "claimed" and (job.key or job.task == "limited")
        return {name: 1 for name, is_left in (("unique keys", job.unique_key), ("slots", holds_slot)) if is_left}

    def dispatch(self, batch):
        due = sorted(
            (j for j in self.jobs.values() if j.due_at and j.due_at <= self.now), key=lambda j: (j.due_at, j.id)
        )
        for job in due[:batch]:
            job.state, job.due_at, job.suspect = "ready", None, False
        return len(due[:batch])

    def change(self, operation, job):
        """Returns how many jobs changed."""
        if operation == "discard" and job.state != "claimed":
            del self.jobs[job.id]
        elif operation == "cancel" and job.state == "claimed":
            job.cancelling = True
        elif operation == "cancel" and job.state in ("ready", "scheduled"):
            job.state, job.due_at, job.unique_key, job.suspect = "cancelled", None, None, False
        elif operation == "retry" and job.state in ("failed", "cancelled"):
            job.state, job.attempts, job.crashes, job.lone_crashes, job.cancelling = "ready", 0, 0, 0, False
        elif operation == "run_now" and job.due_at:
            job.state, job.due_at, job.suspect = "ready", None, False
        else:
            return 0
        return 1
