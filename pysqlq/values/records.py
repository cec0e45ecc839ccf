"""The plain values that the database returns."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

UNENDED = ("scheduled", "ready", "blocked", "claimed")
STATES = (*UNENDED, "finished", "failed", "cancelled")
MAX_ID = 2**63 - 1
DEFAULT_QUEUE = "default"
BATCH_TASK = "pysqlq.batch"
COMMAND_TASK = "pysqlq.command"
REPORT_TASK = "pysqlq.report"

# What sqlq_judge_error says of an error.
Judgement = Literal["retry", "last", "void"]


def moment(epoch: float) -> datetime:
    return datetime.fromtimestamp(epoch, UTC)


def iso(when: datetime) -> str:
    return when.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def duration(seconds: float) -> str:
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def fine_duration(seconds: float) -> str:
    """For run times and waits, which are often below a second."""
    if seconds <= 0 or seconds >= 9.95:
        return duration(seconds)
    if seconds < 0.9995:
        return f"{seconds * 1000:.{0 if seconds >= 0.00995 else 1 if seconds >= 0.001 else 2}f} ms"
    return f"{seconds:.1f} s"


class Claim(NamedTuple):
    """A row of sqlq_work_on, or of sqlq_work, which lacks the last two columns."""

    id: int
    task: str
    queue: str
    args: str
    meta: str | None
    attempt: int
    run_at: float
    needs_keys: bool
    holds_slot: bool
    max_attempts: int
    max_run_time: float | None
    is_timed: bool = False
    is_long: bool = False


StepKind = Literal["step", "sleep", "receive", "receive_any", "join", "checkpoint"]


@dataclass(frozen=True)
class Step:
    """Something that a job has stored. The value is JSON text. A checkpoint has position 0 and no name."""

    position: int
    kind: StepKind
    name: str | None
    state: Literal["done", "failed", "waiting", "timed out"]
    value: str | None
    stored_at: datetime
    due_at: datetime | None


class StepAnswer(NamedTuple):
    """A row of sqlq_save_steps."""

    answer: Literal["done", "failed", "waiting", "ended", "timed out", "conflict", "full", "lost"]
    value: str | None = None
    is_cancelled: bool = False


class Joined(NamedTuple):
    """A row of sqlq_list_joined. The result and the batch are JSON text."""

    id: int
    task: str | None
    state: str | None
    result: str | None
    error: str | None
    batch: str | None


@dataclass(frozen=True)
class AttemptError:
    attempt: int
    at: datetime
    error: str


@dataclass(frozen=True)
class Job:
    """A kept job. args and result are as stored: JSON values, in which other types are still tagged."""

    id: int
    task: str
    queue: str
    state: str
    priority: int
    attempts: int
    crashes: int
    args: Any
    meta: dict[str, Any]
    result: Any
    error: str | None
    created_at: datetime
    run_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    held_by: str | None
    waits_on: str | None
    errors: list[AttemptError]
    run_time: float | None = None  # These are the seconds that the last attempt's code ran.
    process_id: int | None = None
    is_stopping: bool = False  # It was cancelled, and is still running.
    is_orphaned: bool = False  # It is claimed by a process that is dead.
    progress: Any = None  # This is the last value that it gave to `set_progress`.
    cancelled_by: str | None = None  # This is who cancelled it with a command or in the dashboard.

    @property
    def skipped(self) -> bool:
        """Whether it finished without running, since it wanted a parent to fail and none did."""
        return _is_skipped(self.task, self.state, self.attempts)


def share_done(progress: Any) -> float | None:
    """From 0 to 1, for a job's progress that is such a number, or an object with `done` and `total`."""
    done: Any
    total: Any
    done, total = (progress.get("done"), progress.get("total")) if isinstance(progress, dict) else (progress, 1)
    if type(done) not in (int, float) or type(total) not in (int, float) or total <= 0 or done < 0:
        return None
    if done > total:
        return 1.0 if isinstance(progress, dict) else None
    with suppress(OverflowError):
        return float(done / total)
    return None


def _is_skipped(task: str | None, state: str | None, attempts: int | None) -> bool:
    return state == "finished" and attempts == 0 and task != BATCH_TASK


@dataclass(frozen=True)
class Progress:
    """A batch, and its members by how they ended. A member that was discarded counts as cancelled."""

    id: int
    name: str
    state: str
    total: int
    pending: int
    finished: int
    failed: int
    cancelled: int
    created_at: datetime
    finished_at: datetime | None
    meta: dict[str, Any] = field(default_factory=dict, hash=False)


class Relative(NamedTuple):
    """A row of sqlq_list_related. The task is None if the job is no longer kept."""

    relation: Literal["batch", "parent", "dependent", "child", "spawner"]
    id: int
    task: str | None
    state: str | None
    attempts: int | None
    when: str | None

    @property
    def skipped(self) -> bool:
        return _is_skipped(self.task, self.state, self.attempts)


class Input(NamedTuple):
    """A row of sqlq_list_inputs. The result is JSON text."""

    id: int
    state: str | None
    result: str | None
    error: str | None


class Wait(NamedTuple):
    """A row of sqlq_get_wait."""

    wait_kind: str
    waits_on: str | None


@dataclass(frozen=True)
class JobSummary:
    """A job in a list. args_text is the start of its arguments as JSON, and error is the first line of its error."""

    id: int
    task: str
    queue: str
    state: str
    priority: int
    attempts: int
    run_at: datetime
    args_text: str | None = None
    error: str | None = None
    run_time: float | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    process_id: int | None = None
    is_stopping: bool = False
    is_orphaned: bool = False

    @property
    def skipped(self) -> bool:
        return _is_skipped(self.task, self.state, self.attempts)


@dataclass(frozen=True)
class Terms:
    """A job's order, debounce, fair key and expiry."""

    order_key: str | None = None
    keeps_turn: bool = False
    debounce_key: str | None = None
    fair_key: str | None = None
    expires_at: datetime | None = None

    def holds_key(self, job: Job) -> bool:
        """Whether the job has failed, and keeps those behind it waiting."""
        return self.keeps_turn and job.state == "failed"


class ScheduleDefinition(NamedTuple):
    """A recurring task as the database takes it: args and options are JSON text."""

    name: str
    schedule: str
    task: str
    args: str | None
    options: str | None
    catch_up: float | None


@dataclass(frozen=True)
class ScheduleRow:
    definition: ScheduleDefinition
    stored: bool
    active: bool
    done_until: float  # Ticks up to this time are done with.
    last_run_at: float | None
    last_job_id: int | None
    now: float


class FoundSchedule(NamedTuple):
    """A row of sqlq_find_schedules."""

    definition: ScheduleDefinition
    done_until: float  # Ticks up to this time are done with.
    stored: bool


class SchedulesPeek(NamedTuple):
    """The row of sqlq_peek_schedules. next_at is None if no schedule is stored."""

    now: float
    next_at: int | None


class Tick(NamedTuple):
    """What a scheduler offers for one schedule: the tick that is due, if any, and when to look at it again."""

    definition: ScheduleDefinition
    stored: bool
    tick_at: int | None
    next_at: int


@dataclass(frozen=True)
class RecurringTask:
    name: str
    schedule: str
    task: str
    stored: bool
    last_run_at: datetime | None
    last_job_id: int | None
    next_run_at: datetime | None
    problem: str | None
    description: str | None = None
