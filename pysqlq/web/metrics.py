"""/metrics, for Prometheus. The values come from the database, so any one dashboard speaks for the whole queue."""

from collections import Counter
from collections.abc import Iterator

from flask import Blueprint, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from pysqlq.records import STATES
from pysqlq.web.pages import client, open_store

blueprint = Blueprint("metrics", __name__)


class _QueueCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        status = client().status()
        with open_store() as store:
            totals = store.list_samples(0)[-1]

        jobs = GaugeMetricFamily("pysqlq_jobs", "Kept jobs.", labels=["queue", "state"])
        wait = GaugeMetricFamily("pysqlq_oldest_wait_seconds", "The wait of the oldest ready job.", labels=["queue"])
        paused = GaugeMetricFamily("pysqlq_queue_paused", "1 if the queue is paused.", labels=["queue"])
        served = GaugeMetricFamily("pysqlq_queue_served", "1 if a worker lists the queue.", labels=["queue"])
        for queue in status.queues:
            for state, count in queue.counts.items():
                jobs.add_metric([queue.name, state], count)
            wait.add_metric([queue.name], queue.oldest_wait or 0)
            paused.add_metric([queue.name], queue.paused)
            served.add_metric([queue.name], queue.served)

        capped = GaugeMetricFamily("pysqlq_jobs_capped", "1 if pysqlq_jobs is only a lower bound.", labels=["state"])
        for state in STATES:
            capped.add_metric([state], state in status.capped)

        outcomes = CounterMetricFamily("pysqlq_outcomes", "Outcomes of attempts.", labels=["outcome"])
        for outcome in ("finished", "retried", "failed"):
            outcomes.add_metric([outcome], getattr(totals, outcome))

        threshold = client().settings.process_alive_threshold
        live = Counter(dict.fromkeys(("supervisor", "worker", "dispatcher", "scheduler"), 0))
        live.update(process.kind for process in status.processes if process.silent_for <= threshold)
        processes = GaugeMetricFamily("pysqlq_processes", "Processes with a recent heartbeat.", labels=["kind"])
        for kind, count in live.items():
            processes.add_metric([kind], count)
        yield from (jobs, capped, wait, paused, served, outcomes, processes)


@blueprint.get("/metrics")
def metrics() -> Response:
    registry = CollectorRegistry()
    registry.register(_QueueCollector())
    return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
