"""What a queue must do, as plainly as it can be said. It has no waiters: a job is claimed if its gate has room."""

from collections import Counter
from dataclasses import dataclass, field

RATE, RATE_SECONDS, RATE_MARGIN = 2, 10, 0.1
LIMITS = {"key one": 1, "key two": 2}
MAX_ATTEMPTS = 3
PUBLISHED = ("limited", "rated")
RESERVED_SECONDS = 3
ALIVE_THRESHOLD = 0.5
UNSTARTED = ("released", "unknown", "unfit")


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
    freed_key: str | None = None
    rate_until: float | None = None

    @property
    def gates(self):
        return [gate for gate in (self.key, self.task if self.task in PUBLISHED else None) if gate]

    @property
    def waits_as_suspect(self):
        return self.state == "scheduled" and self.suspect_group is not None


@dataclass
class ModelWorker:
    id: int
    patterns: list[str]
    suspects: str | None = None
    heartbeat_at: float = 0
    priorities: range = range(-9, 9)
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
    rate_places: list[float] = field(default_factory=list)  # Each is the time at which it is free again.
    # A server can give a key back only through its row, which goes when any job that had the key has run.
    free_key_rows: set[tuple[str, str]] | None = None
    declared_limit: int | None = 1
    reserved_until: dict[str, float] = field(default_factory=dict)
    workers: list[ModelWorker] = field(default_factory=list)
    tallies: Counter = field(default_factory=Counter)  # By task and outcome.
    deaths: list[tuple[int, int]] = field(default_factory=list)  # Each is a process and the jobs that it held.

    def owner(self, task, unique_key):
        return next(
            (j.id for j in self.jobs.values() if unique_key and (j.task, j.unique_key) == (task, unique_key)), None
        )

    def add(self, job_id, task, queue, priority, wait, key, unique_key):
        due_at, state = (self.now + wait, "scheduled") if wait else (None, "ready")
        self.jobs[job_id] = ModelJob(job_id, task, queue, priority, due_at, key, unique_key, state)
        self.drop_key_row(task, unique_key)

    def drop_key_row(self, task, unique_key):
        if self.free_key_rows is not None:
            self.free_key_rows.discard((task, unique_key))

    def held_by(self, worker):
        return [job for job in self.jobs.values() if job.holder == worker.id]

    def is_full(self, gate):
        used = self.reserved_until.get(gate, 0) > self.now
        if gate == "rated":
            return used + sum(until > self.now for until in self.rate_places) >= RATE
        used += sum(gate in job.gates and job.state == "claimed" for job in self.jobs.values())
        return used >= LIMITS.get(gate, self.declared_limit)

    def full_gates(self, job):
        return [gate for gate in job.gates if self.is_full(gate)]

    def has_room(self, job):
        return not self.full_gates(job)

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
        return [job for job in found if job.priority in worker.priorities]

    def claim(self, worker, idle, ahead=0, tasks=None, start_within=None):
        """tasks is the choice that sqlq_work_on takes."""

        def may_take(job):
            is_chosen = tasks is None or (job.task in tasks.get("only", tasks.get("except"))) == ("only" in tasks)
            return is_chosen and not self.leaves_to_others(worker, job.task)

        claims = []
        if idle and worker.suspects != "never":
            claims = self.claim_suspects(worker, idle, may_take, start_within)
        if worker.suspects == "only" or any(job.suspect_group for job in self.held_by(worker)):
            return claims
        for job in self.in_line(worker, lambda job: job.state == "ready" and may_take(job)):
            if self.has_room(job):
                must_start = job.crashes or (start_within is None and (job.gates or job.unique_key))
                if len(claims) >= idle + (0 if must_start else ahead):
                    break
                claims.append(self.start(job, worker, start_within))
        return claims

    def claim_suspects(self, worker, wanted, may_take, start_within):
        held = self.held_by(worker)

        def room(job):
            is_overdue = not any(each.suspect_group for each in held) and job.suspect_since <= self.now - 60
            return max(min(each.suspect_group or 0 for each in (job, *held)) - len(held), is_overdue)

        claims = []
        waiting = self.in_line(worker, lambda job: job.waits_as_suspect and may_take(job))
        for job in sorted(waiting, key=lambda job: (-room(job), job.priority, job.id)):
            if len(claims) >= min(wanted, room(job)):
                break
            for gate in job.gates:
                self.reserved_until.pop(gate, None)
            if self.has_room(job):
                claims.append(self.start(job, worker, start_within))
            else:
                self.reserved_until[self.full_gates(job)[0]] = self.now + RESERVED_SECONDS
        return claims

    def needs_a_spare(self, worker):
        return worker.suspects == "never" and bool(self.in_line(worker, lambda job: job.waits_as_suspect))

    def start(self, job, worker, start_within):
        job.state, job.holder, job.freed_key, job.unique_key = "claimed", worker.id, job.unique_key, None
        job.attempts += 1
        if job.freed_key and self.free_key_rows is not None:
            self.free_key_rows.add((job.task, job.freed_key))
        if job.task == "rated":
            job.rate_until = self.now + RATE_SECONDS + max(start_within or 0, RATE_MARGIN)
            self.rate_places.append(job.rate_until)
        return job.id

    def judge_error(self, worker, job):
        if job.holder != worker.id or job.cancelling:
            return "void"
        return "last" if job.attempts >= MAX_ATTEMPTS else "retry"

    def record(self, worker, outcomes, company=1):
        """outcomes has pairs of a job and its outcome."""
        for job, outcome in outcomes:
            if outcome == "unknown" and job.task in PUBLISHED:
                worker.unknown_tasks[job.task] = job.queue
        for job, outcome in sorted(
            outcomes, key=lambda pair: (pair[1] == "finished", pair[1] in UNSTARTED, pair[0].id)
        ):
            self.end_claim(job, has_run=outcome not in UNSTARTED)
        for job, outcome in outcomes:
            self.settle(worker, job, outcome, company)

    def end_claim(self, job, has_run):
        has_row = self.free_key_rows is None or (job.task, job.freed_key) in self.free_key_rows
        if not has_run and has_row and not self.owner(job.task, job.freed_key):
            job.unique_key = job.freed_key
        if not has_run and job.rate_until:
            self.rate_places.remove(job.rate_until)
        self.drop_key_row(job.task, job.freed_key)
        job.freed_key = job.rate_until = None

    def settle(self, worker, job, outcome, company):
        crashed, last_group = outcome.startswith("crashed"), job.suspect_group
        job.holder, job.state, job.suspect_group = None, "ready", None
        job.attempts -= outcome not in ("finished", "errored", "failed", "will retry", "gave up")
        job.crashes += crashed
        job.lone_crashes += outcome == "crashed alone"
        if outcome != "released":
            job.unknown_since = (job.unknown_since or self.now) if outcome in ("unknown", "unfit") else None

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
        elif outcome == "unfit" or (outcome == "unknown" and not self.leaves_to_others(worker, job.task)):
            job.state, job.due_at = "scheduled", self.now + min(5 + self.now - job.unknown_since, 60)
        elif outcome == "stalled" or (crashed and (job.crashes >= 2 or last_group)):
            job.state, job.suspect_since = "scheduled", self.now
            job.suspect_group = min((company + 1) // 2, last_group or company)
        elif last_group:
            job.state, job.suspect_group = "scheduled", last_group
        if job.state in ("failed", "cancelled"):
            job.unique_key = None
        if job.state in ("finished", "failed"):
            self.tallies[job.task, job.state] += 1
        elif job.state == "scheduled" and outcome in ("errored", "will retry"):
            self.tallies[job.task, "retried"] += 1

    def lose(self, worker):
        held = self.held_by(worker)
        self.deaths.insert(0, (worker.id, len(held)))
        self.record(worker, [(job, "crashed alone" if len(held) == 1 else "crashed") for job in held], len(held))

    def wait_kinds(self, job):
        """What get_wait may answer. A ready job can also be a waiter at its gate, which the model does not follow."""
        if job.state == "scheduled":
            return {"suspect" if job.waits_as_suspect else "task" if job.unknown_since else "time"}
        if job.state != "ready":
            return {None}
        at_gate = {"rate"} if job.task == "rated" else {"limit"} if job.key or job.task == "limited" else set()
        is_served = any(worker.serves(job.queue) and self.is_alive(worker) for worker in self.workers)
        return at_gate | {"pause" if job.queue in self.paused else "claim" if is_served else "worker"}

    def is_alive(self, worker):
        return self.now - worker.heartbeat_at <= ALIVE_THRESHOLD

    def overdue(self):
        return Counter(job.queue for job in self.jobs.values() if job.due_at and job.due_at <= self.now)

    def delete_by_hand(self, job):
        """Returns the damage that this leaves."""
        del self.jobs[job.id]
        if job.freed_key and not any((j.task, j.freed_key) == (job.task, job.freed_key) for j in self.jobs.values()):
            self.drop_key_row(job.task, job.freed_key)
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

    def matching(self, selection):
        return [job for job in self.jobs.values() if all(getattr(job, k) == value for k, value in selection.items())]

    def change_matching(self, operation, selection):
        return sum(self.change(operation, job) for job in self.matching(selection))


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


@dataclass
class SchedulesModel:
    """Stored schedules with no bound on catching up. Each tick enqueues once, and only after the cursor."""

    now: float
    cursors: dict[str, float] = field(default_factory=dict)
    next_at: dict[str, int] = field(default_factory=dict)
    ticks: int = 0

    def put(self, name):
        self.cursors.setdefault(name, self.now)
        self.next_at[name] = 0

    def remove(self, name):
        self.cursors.pop(name, None)
        return self.next_at.pop(name, None) is not None

    def due(self):
        return {name: self.cursors[name] for name, at in self.next_at.items() if at <= self.now}

    def run_by_hand(self, name):
        self.ticks += name in self.cursors
        return name in self.cursors

    def tick(self, name, tick_at, next_at):
        if name not in self.cursors:
            return False
        self.next_at[name] = next_at
        if not self.cursors[name] < tick_at <= self.now:
            return False
        self.cursors[name] = tick_at
        self.ticks += 1
        return True
