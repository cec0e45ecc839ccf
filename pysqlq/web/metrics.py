"""/metrics, for Prometheus. The values come from the database, so any one dashboard speaks for the whole queue."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from flask import Flask, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from pysqlq.client import Client, parts_of
from pysqlq.values.health import QueueStatus, Status, serves
from pysqlq.values.records import STATES
from pysqlq.values.stats import OUTCOMES, Bucket, by_task
from pysqlq.web import context
from pysqlq.web.asking import Answer, ask_all
from pysqlq.web.shard import Shard

_REMEMBER_QUEUES = 86400
_REMEMBER_TASKS = 2 * 86400  # A task that no release declares has series for this long after its last attempt.
# Each is the edge of one of the database's buckets, which have one significant digit.
_BOUNDS = (0.001, 0.005, 0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 100, 300, 600, 2000, 4000, 20_000, 90_000)


def install(app: Flask, shards: Mapping[str, Shard]) -> None:
    reader = _Reader()
    questions = {name: shard.question(_Reader()) for name, shard in shards.items()}

    @app.get("/metrics")
    def metrics() -> Response:
        registry = CollectorRegistry()
        registry.register(_Collected(_of_shards(ask_all(questions)) if shards else reader(context.client())))
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)


class _Collected(Collector):
    def __init__(self, families: list[Metric]) -> None:
        self._families = families

    def collect(self) -> list[Metric]:
        return self._families


class _Reader:
    """Reads one database's metrics, and remembers the queues that it has seen there."""

    def __init__(self) -> None:
        self._last_seen: dict[str, float] = {}

    def __call__(self, client: Client) -> list[Metric]:
        status = client.status()
        with parts_of(client).connections.store() as store:
            totals, buckets = store.list_samples(0)[-1], store.list_task_stats(None)
            current = {bucket.task for bucket in store.list_task_stats(_REMEMBER_TASKS)}
            current.update(*store.list_declared().values())
        outcomes = CounterMetricFamily("pysqlq_outcomes", "Outcomes of attempts.", labels=["outcome"])
        for outcome in OUTCOMES:
            outcomes.add_metric([outcome], getattr(totals, outcome))
        return [
            *_of_queues(status, self._empty_queues(status)),
            *_of_processes(status),
            outcomes,
            *_of_tasks([bucket for bucket in buckets if bucket.task in current]),
        ]

    def _empty_queues(self, status: Status) -> list[QueueStatus]:
        """Those that are declared, named by a worker or lately seen, since a series that vanished would not read 0."""
        now, listed = time.monotonic(), {queue.name for queue in status.queues}
        recent = {name: at for name, at in self._last_seen.items() if now - at < _REMEMBER_QUEUES}
        self._last_seen = recent | dict.fromkeys(listed, now)
        patterns = {pattern for process in status.processes if process.is_serving for pattern in process.queues}
        names = {*recent, *status.declared_queues, *(each for each in patterns if not each.endswith("*"))}
        return [QueueStatus(name, serves(patterns, name)) for name in sorted(names - listed)]


def _of_shards(answers: Mapping[str, Answer[list[Metric]]]) -> list[Metric]:
    """A shard that is down has no other series, since a 0 would tell an autoscaler that nothing waits there."""
    up = GaugeMetricFamily("pysqlq_shard_up", "1 if the shard's database answers.", labels=["shard"])
    merged: dict[str, Metric] = {}
    for shard, answer in answers.items():
        up.add_metric([shard], answer.error is None)
        for family in answer.value or ():
            whole = merged.setdefault(family.name, Metric(family.name, family.documentation, family.type))
            whole.samples += [each._replace(labels=each.labels | {"shard": shard}) for each in family.samples]
    return [up, *merged.values()]


def _of_queues(status: Status, empty: list[QueueStatus]) -> Iterator[Metric]:
    jobs = GaugeMetricFamily("pysqlq_jobs", "Kept jobs. Overdue ones count as ready.", labels=["queue", "state"])
    wait = GaugeMetricFamily("pysqlq_oldest_wait_seconds", "The longest wait of a job that is due.", labels=["queue"])
    paused = GaugeMetricFamily("pysqlq_queue_paused", "1 if the queue is paused.", labels=["queue"])
    served = GaugeMetricFamily("pysqlq_queue_served", "1 if a live worker lists the queue.", labels=["queue"])
    stranded = GaugeMetricFamily(
        "pysqlq_stranded_jobs", "Ready jobs outside all workers' priorities.", labels=["queue"]
    )
    for queue in [*status.queues, *empty]:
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
