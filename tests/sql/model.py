"""What a queue must do, as plainly as it can be said. It has no waiters: a job is claimed if its gate has room."""

from dataclasses import dataclass, field

RATE, RATE_SLOT_SECONDS = 2, 10.1
LIMITS = {"key one": 1, "key two": 2}
MAX_ATTEMPTS = 3
PUBLISHED = ("limited", "rated")
RESERVED_SECONDS = 3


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
    suspect_group: int | None = None
    suspect_since: float | None = None
    unknown_since: float | None = None

    @property
    def gate(self):
        return self.key or (self.task if self.task in PUBLISHED else None)

    @property
    def waits_as_suspect(self):
        return self.state == "scheduled" and self.suspect_group is not None


@dataclass
class ModelWorker:
    id: int
    patterns: list[str]
    suspects: str | None = None
    unknown_tasks: dict[str, str] = field(default_factory=dict)  # Each has the queue of the last such job.

    def serves(self, queue):
        return any(matches(pattern, queue) for pattern in self.patterns)


def matches(pattern, queue):
    return queue == pattern or (pattern.endswith("*") and queue.startswith(pattern[:-1]))


@dataclass
class Model:
    now: float
    jobs: dict[int, ModelJob] = field(default_factory=dict)
    paused: set[str] = field(default_factory=set)
    rated_starts: list[float] = field(default_factory=list)
    declared_limit: int | None = 1
    reserved_until: dict[str, float] = field(default_factory=dict)
    workers: list[ModelWorker] = field(default_factory=list)

    def owner(self, task, unique_key):
        return next(
            (j.id for j in self.jobs.values() if unique_key and (j.task, j.unique_key) == (task, unique_key)), None
        )

    def add(self, job_id, task, queue, priority, wait, key, unique_key):
        due_at, state = (self.now + wait, "scheduled") if wait else (None, "ready")
        self.jobs[job_id] = ModelJob(job_id, task, queue, priority, due_at, key, unique_key, state)

    def held_by(self, worker):
        return [job for job in self.jobs.values() if job.holder == worker.id]

    def has_room(self, job):
        if job.gate is None:
            return True
        used = self.reserved_until.get(job.gate, 0) > self.now
        if job.gate == "rated":
            return used + sum(at + RATE_SLOT_SECONDS > self.now for at in self.rated_starts) < RATE
        used += sum(other.gate == job.gate and other.state == "claimed" for other in self.jobs.values())
        return used < LIMITS.get(job.gate, self.declared_limit)

    def leaves_to_others(self, worker, task):
        return task in worker.unknown_tasks and any(
            other.suspects != "only" and task not in other.unknown_tasks and other.serves(worker.unknown_tasks[task])
            for other in self.workers
        )

    def in_line(self, worker, condition):
        found = []
        for pattern in worker.patterns:
            matching = [
                job
                for job in self.jobs.values()
                if condition(job) and job not in found and job.queue not in self.paused and matches(pattern, job.queue)
            ]
            found += sorted(matching, key=lambda job: (job.priority, job.id))
        return found

    def claim(self, worker, wanted, tasks=None):
        """tasks is the choice that sqlq_work_on takes."""

        def may_take(job):
            is_chosen = tasks is None or (job.task in tasks.get("only", tasks.get("except"))) == ("only" in tasks)
            return is_chosen and not self.leaves_to_others(worker, job.task)

        claims = []
        if wanted and worker.suspects != "never":
            claims = self.claim_suspects(worker, wanted, may_take)
        if worker.suspects == "only" or any(job.suspect_group for job in self.held_by(worker)):
            return claims
        for job in self.in_line(worker, lambda job: job.state == "ready" and may_take(job)):
            if len(claims) < wanted and self.has_room(job):
                claims.append(self.start(job, worker))
        return claims

    def claim_suspects(self, worker, wanted, may_take):
        held = self.held_by(worker)

        def room(job):
            is_overdue = not any(each.suspect_group for each in held) and job.suspect_since <= self.now - 60
            return max(min(each.suspect_group or 0 for each in (job, *held)) - len(held), is_overdue)

        claims = []
        waiting = self.in_line(worker, lambda job: job.waits_as_suspect and may_take(job))
        for job in sorted(waiting, key=lambda job: (-room(job), job.priority, job.id)):
            if len(claims) >= min(wanted, room(job)):
                break
            self.reserved_until.pop(job.gate, None)
            if self.has_room(job):
                claims.append(self.start(job, worker))
            else:
                self.reserved_until[job.gate] = self.now + RESERVED_SECONDS
        return claims

    def needs_a_spare(self, worker):
        return worker.suspects == "never" and bool(self.in_line(worker, lambda job: job.waits_as_suspect))

    def start(self, job, worker):
        job.state, job.holder, job.unique_key = "claimed", worker.id, None
        job.attempts += 1
        if job.task == "rated":
            self.rated_starts.append(self.now)
        return job.id

    def judge_error(self, worker, job):
        if job.holder != worker.id or job.cancelling:
            return "void"
        return "last" if job.attempts >= MAX_ATTEMPTS else "retry"

    def settle(self, worker, job, outcome, company=1):
        crashed, last_group = outcome.startswith("crashed"), job.suspect_group
        job.holder, job.state, job.suspect_group = None, "ready", None
        job.attempts -= outcome not in ("finished", "errored", "failed", "will retry", "gave up")
        job.crashes += crashed
        job.lone_crashes += outcome == "crashed alone"
        if outcome != "released":
            job.unknown_since = (job.unknown_since or self.now) if outcome == "unknown" else None
        if outcome == "unknown" and job.task in PUBLISHED:
            worker.unknown_tasks[job.task] = job.queue

        is_spent = job.lone_crashes >= 3 or (outcome == "errored" and job.attempts >= MAX_ATTEMPTS)
        if outcome == "finished":
            job.state = "finished"
        elif job.cancelling and outcome != "gave up":
            job.state = "cancelled"
        elif outcome == "discarded":
            del self.jobs[job.id]
        elif outcome in ("failed", "gave up") or is_spent:
            job.state = "failed"
        elif outcome in ("errored", "will retry", "snoozed"):
            job.state, job.due_at = "scheduled", self.now + (4 if outcome == "snoozed" else 5 + job.attempts**4)
        elif outcome == "unknown" and not self.leaves_to_others(worker, job.task):
            job.state, job.due_at = "scheduled", self.now + min(5 + self.now - job.unknown_since, 60)
        elif outcome == "stalled" or (crashed and (job.crashes >= 2 or last_group)):
            job.state, job.suspect_since = "scheduled", self.now
            job.suspect_group = min((company + 1) // 2, last_group or company)
        elif last_group:
            job.state, job.suspect_group = "scheduled", last_group

    def lose(self, worker):
        held = self.held_by(worker)
        for job in held:
            self.settle(worker, job, "crashed alone" if len(held) == 1 else "crashed", len(held))

    def wait_kinds(self, job):
        """What get_wait may answer. A ready job can also be a waiter at its gate, which the model does not follow."""
        if job.state == "scheduled":
            return {"suspect" if job.waits_as_suspect else "task" if job.unknown_since else "time"}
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
            job.state, job.due_at = "ready", None
        return len(due[:batch])

    def change(self, operation, job):
        """Returns how many jobs changed."""
        if operation == "discard" and job.state != "claimed":
            del self.jobs[job.id]
        elif operation == "cancel" and job.state == "claimed":
            job.cancelling = True
        elif operation == "cancel" and job.state in ("ready", "scheduled"):
            job.state, job.due_at, job.unique_key = "cancelled", None, None
        elif operation == "retry" and job.state in ("failed", "cancelled"):
            job.state, job.attempts, job.crashes, job.lone_crashes, job.cancelling = "ready", 0, 0, 0, False
            job.suspect_group = job.unknown_since = None
        elif operation == "run_now" and job.due_at:
            job.state, job.due_at = "ready", None
        else:
            return 0
        return 1

    def change_matching(self, operation, selection):
        jobs = [job for job in self.jobs.values() if all(getattr(job, k) == value for k, value in selection.items())]
        return sum(self.change(operation, job) for job in jobs)


@dataclass
class RulesModel:
    """Which release's limit is in force, for one task."""

    now: float
    in_force: int | None = None
    limits: dict[str, int] = field(default_factory=dict)  # By fingerprint, in the order first seen.
    awaited_until: dict[str, float] = field(default_factory=dict)
    supervisors: dict[int, str] = field(default_factory=dict)

    def publish(self, fingerprint, limit, starting):
        self.limits[fingerprint] = limit
        if not starting and not self.supervisors:
            self.awaited_until.clear()
        self.awaited_until[fingerprint] = self.now + 1800
        self.choose()
        self.awaited_until.pop("", None)

    def choose(self):
        carried = [name for name in self.limits if name in self.supervisors.values()]
        self.awaited_until = {
            name: until
            for name, until in self.awaited_until.items()
            if until >= self.now and self.limits[name] not in [self.limits[each] for each in carried]
        }
        counting = [name for name in self.limits if name in carried or name in self.awaited_until]
        if counting:  # A publish with no fingerprint is older than any release.
            self.in_force = self.limits[sorted(counting, key=bool)[-1]]
