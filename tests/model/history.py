"""What the connections of a race saw. Each time is from this process's monotonic clock."""

import math
from collections import defaultdict
from dataclasses import dataclass, field


@dataclass(eq=False)
class Transaction:
    began_at: float
    committing_at: float = math.inf  # Nobody else can see its changes before this,
    committed_at: float = math.inf  # and everybody can after this.

    @property
    def has_committed(self):
        return self.committed_at < math.inf


@dataclass(eq=False)
class Enqueue:
    id: int  # For a duplicate, that of the job which absorbed it.
    task: str
    args: str
    options: dict
    transaction: Transaction
    returned_at: float

    @property
    def debounce_line(self):
        return (self.task, self.options["debounce_key"]) if "debounce_key" in self.options else None


@dataclass(eq=False)
class Process:
    id: int
    has_workflows: bool
    lost_at: float = math.inf  # From then on, its jobs may have gone to others.
    drained_at: float = math.inf  # No call that begins later claims a job.


@dataclass(eq=False)
class Run:
    id: int
    args: str
    process: Process
    asked_at: (
        float | None
    )  # The call that claimed it began then. It is None once the database's clock has been stopped.
    started_at: float
    stopped_at: float = math.inf  # Its outcome was about to be sent then.
    outcome: dict = field(default_factory=dict)  # It is set once the database has taken it.

    @property
    def held_until(self):
        return min(self.stopped_at, self.process.lost_at)


@dataclass
class Message:
    """A signal, or the completing of a job."""

    job_id: int
    transaction: Transaction
    name: str | None = None
    payload: str | None = None


@dataclass
class Save:
    entry: dict
    began_at: float
    answer: str
    value: str | None
    answered_at: float


@dataclass
class Setting:
    """An override, which was certainly in force between these times."""

    subject: tuple  # These are the kind, the name and the key.
    n: int
    since: float = math.inf
    until: float = math.inf


@dataclass
class History:
    enqueues: list = field(default_factory=list)
    runs: list = field(default_factory=list)
    signals: list = field(default_factory=list)
    completions: list = field(default_factory=list)
    saves: list = field(default_factory=list)
    named: dict = field(
        default_factory=lambda: defaultdict(set)
    )  # The ids that each of an operator's actions was given.
    limits: list = field(default_factory=list)  # These three have every rule that was published.
    rates: list = field(default_factory=list)
    overrides: list = field(default_factory=list)
    settings: list = field(default_factory=list)
    cleared: set = field(default_factory=set)  # These are the states whose jobs were cleared at some time.
