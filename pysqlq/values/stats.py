"""Each task's counts and times, from the histograms that the database keeps."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

OUTCOMES = ("finished", "retried", "failed")
LONGEST_SPAN = 30 * 86400


class Bucket(NamedTuple):
    """A row of sqlq_list_task_stats. The times in it are at least `milliseconds`, and have the same first digit."""

    task: str
    measure: str
    milliseconds: int
    jobs: int
    seconds: float
    shortest: float
    longest: float


class Period(NamedTuple):
    """A row of sqlq_list_task_history."""

    task: str
    period_at: int
    finished: int
    retried: int
    failed: int
    run_seconds: float
    longest_run: float
    longest_wait: float


@dataclass(frozen=True)
class TaskStats:
    """Attempts by how they ended, and their times in seconds."""

    task: str
    finished: int
    retried: int
    failed: int
    run_time_median: float
    run_time_p95: float
    wait_median: float
    wait_p95: float

    @property
    def error_share(self) -> float:
        return (self.retried + self.failed) / (self.finished + self.retried + self.failed)


class Histograms(NamedTuple):
    """One task's buckets. Those of run times are apart for each outcome."""

    runs: list[Bucket]
    waits: list[Bucket]

    def attempts(self, outcome: str) -> int:
        return sum(bucket.jobs for bucket in self.runs if bucket.measure == outcome)


def by_task(buckets: Iterable[Bucket]) -> dict[str, Histograms]:
    tasks: dict[str, Histograms] = defaultdict(lambda: Histograms([], []))
    for bucket in buckets:
        (tasks[bucket.task].waits if bucket.measure == "wait" else tasks[bucket.task].runs).append(bucket)
    return tasks


def summarize(buckets: Iterable[Bucket]) -> list[TaskStats]:
    return [
        TaskStats(
            task,
            found.attempts("finished"),
            found.attempts("retried"),
            found.attempts("failed"),
            *(round(quantile(times, share), 6) for times in found for share in (0.5, 0.95)),
        )
        for task, found in by_task(buckets).items()
    ]


def quantile(buckets: Sequence[Bucket], share: float) -> float:
    """It finds the right bucket, and estimates the time within that from its shortest, mean and longest."""
    rank = share * sum(bucket.jobs for bucket in buckets)
    for milliseconds in sorted({bucket.milliseconds for bucket in buckets}):
        alike = [bucket for bucket in buckets if bucket.milliseconds == milliseconds]
        jobs = sum(bucket.jobs for bucket in alike)
        if rank <= jobs:
            mean = sum(bucket.seconds for bucket in alike) / jobs
            return _within(min(each.shortest for each in alike), mean, max(each.longest for each in alike), rank / jobs)
        rank -= jobs
    return 0.0


def _within(shortest: float, mean: float, longest: float, share: float) -> float:
    if not shortest < mean < longest:
        return mean
    # With this share spread evenly below the mean, and the rest above it, the mean comes out right.
    below = (longest - mean) / (longest - shortest)
    if share <= below:
        return shortest + (mean - shortest) * share / below
    return mean + (longest - mean) * (share - below) / (1 - below)
