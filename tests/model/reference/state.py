"""The facts that the model keeps about jobs, workers and the queue."""

from collections import Counter
from dataclasses import dataclass, field

from tests.model.reference.overrides import Overrides
from tests.model.reference.releases import Releases
from tests.model.reference.schedules import Schedules

BATCH = "pysqlq.batch"
ALIVE_THRESHOLD = 0.5


@dataclass
class Step:
    kind: str
    state: str
    value: str | None = None
    due_at: float | None = None

    def state_at(self, now):
        return "done" if self.kind == "sleep" and self.due_at <= now else self.state


@dataclass(eq=False, repr=False)
class Job:
    id: int
    task: str
    args: str
    options: dict
    created_at: float
    run_at: float
    overrides: Overrides
    due_at: float | None = None  # A dispatcher must make it ready then.
    ids: list = field(default_factory=list)  # Its own, and those of the enqueues that were merged into it.

    ending: str | None = None
    is_kept: bool = True
    result: str | None = None
    attempts: int = 0
    is_cancelling: bool = False
    cancelled_by: str | None = None

    # These are about its claim, and what earlier claims have left.
    holder: "Worker | None" = None
    is_completed: bool = False
    freed_key: str | None = None
    rate_place: "RatePlace | None" = None
    slots: set = field(default_factory=set)
    former_gates: set = field(default_factory=set)  # It may still wait at any gate that it has had.
    crashes: int = 0
    lone_crashes: int = 0
    suspect_group: int | None = None
    unknown_since: float | None = None

    unique_key: str | None = None
    expires_at: float | None = None
    has_expired: bool = False
    latest: int = 0  # This is the moment of the enqueue whose arguments it has.
    is_held: bool = False  # It waits for a merge, or for an earlier job of its debounce key.
    has_started: bool = False
    is_retried_by_hand: bool = False

    # Its place in its order is somewhere from the first of these moments to the second.
    place: tuple[int, int] | None = None
    enqueued_at: int = 0  # This is the moment of its first enqueue.
    awaits_turn: bool = False

    batch: "Job | None" = None
    members: list = field(default_factory=list)
    parents: list = field(default_factory=list)  # An element is None where the id matched no kept job.
    awaits_parents: bool = False
    cause: "Job | None" = None  # This parent has cancelled it.
    is_skipped: bool = False

    steps: dict = field(default_factory=dict)
    signals: dict = field(default_factory=dict)
    checkpoint: str | None = None
    steps_before_checkpoint: int = 0
    progress: str | None = None
    needs_workflows: bool = False
    children: list = field(default_factory=list)  # These are ids, as are the next.
    joined: list = field(default_factory=list)
    awaited: str | None = None  # It waits at the step of this name.
    is_expiry_set_aside: bool = False

    def __repr__(self):
        return f"<job {self.id} {self.task}{self.args} {self.state}>"

    @property
    def state(self):
        if self.ending or self.holder:
            return self.ending or "claimed"
        if self.is_held:
            return "scheduled"
        if self.is_batch or self.awaits_parents or self.awaits_turn or self.waits_at not in (None, "sleep"):
            return "blocked"
        return "scheduled" if self.due_at or self.suspect_group else "ready"

    @property
    def queue(self):
        return self.options.get("queue", "default")

    @property
    def priority(self):
        return self.options.get("priority", 0)

    @property
    def fair_key(self):
        return self.options.get("fair_key", "")

    @property
    def order_key(self):
        return self.options.get("order_key")

    @property
    def debounce_line(self):
        return (self.task, self.options["debounce_key"]) if "debounce_key" in self.options else None

    @property
    def when(self):
        return self.options.get("when", "succeeded")

    @property
    def gates(self):
        """Its task's stop or else its queue's throttle, its own concurrency key, and then its task's limit or rate."""
        held = [gate for gate in (f"task {self.task}", f"queue {self.queue}") if self.overrides.at(gate)][:1]
        own = [self.options[name] for name in ("concurrency_key", "limit_key") if name in self.options]
        has_gate = self.task in ("limited", "rated") or (self.task == "recurring" and self.overrides.at("recurring"))
        return held + own + [self.task] * bool(has_gate)

    @property
    def is_batch(self):
        return self.task == BATCH

    @property
    def waits_at(self):
        return self.awaited and self.steps[self.awaited].kind

    @property
    def waits_as_suspect(self):
        return self.state == "scheduled" and self.suspect_group is not None

    @property
    def has_steps(self):
        return bool(self.steps) or self.checkpoint is not None

    @property
    def holds_order(self):
        return self.ending == "failed" and self.place is not None

    @property
    def expiry(self):
        return None if self.is_expiry_set_aside else self.expires_at

    def is_late(self, now):
        return self.expiry is not None and self.expiry <= now

    def counts(self):
        """A batch's total, pending, finished, failed and cancelled members."""
        endings = Counter(member.ending for member in self.members)
        cancelled = endings["cancelled"] + endings["discarded"]
        return len(self.members), endings[None], endings["finished"], endings["failed"], cancelled


@dataclass(eq=False)
class RatePlace:
    until: float


@dataclass(eq=False)
class Worker:
    id: int
    details: dict  # It registered with these.
    heartbeat_at: float
    jammed_at: float = 0
    is_draining: bool = False
    unknown_tasks: dict = field(default_factory=dict)  # Each has the queue and the priority of the last such job.
    cursors: dict = field(default_factory=dict)  # The fair key that it served last in each line, where that is certain.

    @property
    def suspects(self):
        return self.details.get("suspects")

    def understands(self, job):
        return self.details.get("workflows", True) or not job.needs_workflows

    @property
    def has_priority_range(self):
        return "min_priority" in self.details

    def rank(self, queue):
        """The position of its first pattern that matches the queue, or None."""
        for position, pattern in enumerate(self.details["queues"]):
            if queue == pattern or (pattern.endswith("*") and queue.startswith(pattern[:-1])):
                return position
        return None

    def serves(self, queue, priority):
        is_in_range = (
            self.details.get("min_priority", priority) <= priority <= self.details.get("max_priority", priority)
        )
        return is_in_range and self.rank(queue) is not None and not self.is_draining


@dataclass
class Model:
    now: float
    # A server can give a unique key back only through its row, which goes when any job that had the key has run.
    free_key_rows: set | None

    jobs: dict = field(default_factory=dict)  # By id. A job that is no longer kept stays here for its ties.
    workers: list = field(default_factory=list)
    paused: set = field(default_factory=set)
    moment: int = 0  # It counts the changes, to tell which of two jobs joined an order first.
    turns: dict = field(default_factory=dict)  # The job that has each order key's turn.
    latest_started: dict = field(default_factory=dict)  # For each debounce key, Job.latest of its last run.

    settings: dict = field(default_factory=dict)
    rate: tuple[int, float] = (0, 0)  # So many starts in so many seconds.
    overrides: Overrides = field(default_factory=Overrides)
    window: float = 0  # These are the rate's seconds, as they were last in force.
    rate_places: list = field(default_factory=list)
    reserved_until: dict = field(default_factory=dict)  # A suspect has reserved these gates' next places.
    releases: Releases = field(default_factory=Releases)
    schedules: Schedules = field(default_factory=Schedules)

    tallies: Counter = field(default_factory=Counter)  # By task and outcome.
    deaths: list = field(default_factory=list)  # Each is a process and the number of jobs that it held.

    def apply_overrides(self):
        self.overrides.expire(self.now)
        window = self.overrides.window(self.rate[1])
        for place in self.rate_places if window < self.window else ():
            place.until = min(place.until, self.now + window)
        self.window = window
        for job in self.kept():
            job.former_gates |= set(job.gates)
            if job.holder:
                made = [f"queue {job.queue}", *["recurring"] * (job.task == "recurring")]
                job.slots |= {gate for gate in made if any(each.n for each in self.overrides.at(gate))}

    def kept(self):
        return [job for job in self.jobs.values() if job.is_kept]

    def find(self, job_id):
        return next((job for job in self.kept() if job_id in job.ids), None)

    def ever(self, job_id):
        """The job that this id stands for, even if that is no longer kept."""
        return next((job for job in self.jobs.values() if job_id in job.ids), None)

    def held_by(self, worker):
        return [job for job in self.jobs.values() if job.holder is worker]

    def is_alive(self, worker):
        return self.now - worker.heartbeat_at <= ALIVE_THRESHOLD

    def key_owner(self, task, unique_key):
        return next(
            (job for job in self.kept() if unique_key and (job.task, job.unique_key) == (task, unique_key)), None
        )

    def drop_key_row(self, task, unique_key):
        if self.free_key_rows is not None:
            self.free_key_rows.discard((task, unique_key))
