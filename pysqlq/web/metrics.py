"""/metrics, for Prometheus. The values come from the database, so any one dashboard speaks for the whole queue."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence

from flask import Blueprint, Response, current_app
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from pysqlq.values.health import QueueStatus, Status, serves
from pysqlq.values.records import STATES
from pysqlq.values.stats import OUTCOMES, Bucket, by_task
from pysqlq.web.context import client, open_store

blueprint = Blueprint("metrics", __name__)

_REMEMBER_QUEUES = 86400
_REMEMBER_TASKS = 2 * 86400  # A task that no release declares has series for this long after its last attempt.
# Each is the edge of one of the database's buckets, which have one significant digit.
_BOUNDS = (0.001, 0.005, 0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 100, 300, 600, 2000, 4000, 20_000, 90_000)


class _QueueCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        status = client().status()
        with open_store() as store:
            totals, buckets = store.list_samples(0)[-1], store.list_task_stats(None)
            current = {bucket.task for bucket in store.list_task_stats(_REMEMBER_TASKS)}
            current.update(*store.list_declared().values())
        yield from _of_queues(status)
        yield from _of_processes(status)
        outcomes = CounterMetricFamily("pysqlq_outcomes", "Outcomes of attempts.", labels=["outcome"])
        for outcome in OUTCOMES:
            outcomes.add_metric([outcome], getattr(totals, outcome))
        yield outcomes
        yield from _of_tasks([bucket for bucket in buckets if bucket.task in current])


def _of_queues(status: Status) -> Iterator[Metric]:
    jobs = GaugeMetricFamily("pysqlq_jobs", "Kept jobs. Overdue ones count as ready.", labels=["queue", "state"])
    wait = GaugeMetricFamily("pysqlq_oldest_wait_seconds", "The longest wait of a job that is due.", labels=["queue"])
    paused = GaugeMetricFamily("pysqlq_queue_paused", "1 if the queue is paused.", labels=["queue"])
    served = GaugeMetricFamily("pysqlq_queue_served", "1 if a live worker lists the queue.", labels=["queue"])
    stranded = GaugeMetricFamily(
        "pysqlq_stranded_jobs", "Ready jobs outside all workers' priorities.", labels=["queue"]
    )
    for queue in [*status.queues, *_empty_queues(status)]:
        # Only a dispatcher makes them ready, and an autoscaler that has stopped every process must still see them.
        due = {
            "ready": queue.counts["ready"] + queue.overdue,
            "scheduled": max(queue.counts["scheduled"] - queue.overdue, 0),
        }
        for state, count in (queue.counts | due).items():
            jobs.add_metric([queue.name, state], count)
        wait.add_metric([queue.name], queue.oldest_wait or 0)
        paused.add_metric([queue.name], queue.paused)
        served.add_metric([queue.name], queue.served)
        stranded.add_metric([queue.name], queue.stranded)
    capped = GaugeMetricFamily("pysqlq_jobs_capped", "1 if pysqlq_jobs is only a lower bound.", labels=["state"])
    for state in STATES:
        capped.add_metric([state], state in status.capped)
    yield from (jobs, capped, wait, paused, served, stranded)


def _empty_queues(status: Status) -> list[QueueStatus]:
    """Those that are declared, named by a worker or lately seen, since a series that vanished would not read as 0."""
    now, listed = time.monotonic(), {queue.name for queue in status.queues}
    last_seen: dict[str, float] = current_app.extensions.get("pysqlq_queues", {})
    last_seen = {name: at for name, at in last_seen.items() if now - at < _REMEMBER_QUEUES} | dict.fromkeys(listed, now)
    current_app.extensions["pysqlq_queues"] = last_seen
    patterns = {pattern for process in status.processes if process.health != "dead" for pattern in process.queues}
    names = {*last_seen, *status.declared_queues, *(each for each in patterns if not each.endswith("*"))}
    return [QueueStatus(name, serves(patterns, name)) for name in sorted(names - listed)]


def _of_processes(status: Status) -> Iterator[Metric]:
    live = Counter(dict.fromkeys(("supervisor", "worker", "dispatcher", "scheduler"), 0))
    live.update(process.kind for process in status.processes if process.health != "dead")
    processes = GaugeMetricFamily("pysqlq_processes", "Processes with a recent heartbeat.", labels=["kind"])
    for kind, count in live.items():
        processes.add_metric([kind], count)
    yield processes
    yield GaugeMetricFamily("pysqlq_orphaned_jobs", "Jobs that dead processes hold.", status.orphaned)


def _of_tasks(buckets: list[Bucket]) -> Iterator[Metric]:
    outcomes = CounterMetricFamily(
        "pysqlq_task_outcomes", "Outcomes of each task's attempts.", labels=["task", "outcome"]
    )
    runs = HistogramMetricFamily("pysqlq_task_run_seconds", "How long attempts ran.", labels=["task"])
    waits = HistogramMetricFamily("pysqlq_task_wait_seconds", "From falling due to being claimed.", labels=["task"])
    for task, found in by_task(buckets).items():
        for outcome in OUTCOMES:
            outcomes.add_metric([task, outcome], found.attempts(outcome))
        for histogram, times in ((runs, found.runs), (waits, found.waits)):
            histogram.add_metric([task], _cumulative(times), sum(bucket.seconds for bucket in times))
    yield from (outcomes, runs, waits)


def _cumulative(buckets: Sequence[Bucket]) -> list[tuple[str, float]]:
    below = [
        (str(float(bound)), sum(each.jobs for each in buckets if each.milliseconds < round(bound * 1000)))
        for bound in _BOUNDS
    ]
    return [*below, ("+Inf", sum(bucket.jobs for bucket in buckets))]


@blueprint.get("/metrics")
def metrics() -> Response:
    registry = CollectorRegistry()
    registry.register(_QueueCollector())
    return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
