"""What Prometheus, and so an autoscaler, is told."""

from contextlib import nullcontext

import pytest
from prometheus_client.parser import text_string_to_metric_families

from pysqlq.client import parts_of
from tests.web.conftest import HOSTILE


@pytest.fixture
def scrape(web, db, client, monkeypatch):
    db.set_clock()  # On MySQL that holds for one connection, so the dashboard is given it.
    monkeypatch.setattr(parts_of(client).connections.pool, "connection", lambda: nullcontext(db.link))

    def values():
        families = text_string_to_metric_families(web.get("/metrics").text)
        return {
            (sample.name.removeprefix("pysqlq_"), *(value for _, value in sorted(sample.labels.items()))): sample.value
            for family in families
            for sample in family.samples
        }

    return values


def test_metrics_and_counters_that_do_not_fall(scrape, db, jobs):
    db.advance(10)
    before = scrape()
    assert before["jobs", HOSTILE, "blocked"] == before["processes", "worker"] == 1
    assert (before["oldest_wait_seconds", "unserved"], before["queue_served", "unserved"]) == (10, 0)
    db.store.dispatch(1)
    db.store.clear_finished(0, 10)
    db.store.deregister(1)
    after = scrape()
    assert after["jobs", HOSTILE, "finished"] == after["processes", "worker"] == 0
    for outcome in ("finished", "retried", "failed"):
        assert after["outcomes_total", outcome] == after["task_outcomes_total", outcome, HOSTILE] == 1


def test_histograms_and_the_longest_wait(scrape, web, db):
    ids = db.enqueue_many(3)
    db.advance(24)
    worker = db.worker()
    worker.claim()
    for job_id, seconds in zip(ids, (0.004, 0.099, 7), strict=True):
        worker.record(job_id, run_time=seconds)
    found = scrape()
    bounds = ("0.001", "0.005", "0.05", "0.1", "5.0", "10.0", "+Inf")
    assert [found["task_run_seconds_bucket", bound, "task"] for bound in bounds] == [0, 1, 1, 2, 2, 3, 3]
    assert found["task_run_seconds_sum", "task"] == pytest.approx(7.103)
    assert [found["task_wait_seconds_bucket", bound, "task"] for bound in ("10.0", "30.0")] == [0, 3]
    assert all(f"Longest wait in the last {span}: 24 s" in web.get(f"/?span={span}").text for span in ("hour", "day"))


def test_an_autoscaler_sees_overdue_jobs_dead_workers_and_empty_queues(scrape, db):
    db.declare("unused", queue="declared")
    db.enqueue(queue="busy")
    worker = db.worker(queues=["busy", "named", "any*"])
    worker.claim()
    overdue = db.enqueue(queue="later", wait=60)
    assert scrape()["queue_served", "busy"] == scrape()["queue_served", "named"] == 1
    db.advance(420)
    found = scrape()
    assert (found["queue_served", "busy"], found["processes", "worker"], found["orphaned_jobs",]) == (0, 0, 1)
    assert (found["jobs", "later", "ready"], found["jobs", "later", "scheduled"]) == (1, 0)
    assert found["oldest_wait_seconds", "later"] == 360
    db.store.discard([overdue])
    found = scrape()
    assert (
        found["jobs", "later", "ready"]
        == found["oldest_wait_seconds", "later"]
        == found["jobs", "declared", "ready"]
        == 0
    )


def test_a_task_that_no_release_declares_loses_its_series_in_time(scrape, db):
    db.declare("kept")
    db.enqueue("kept"), db.enqueue("removed")
    db.worker().drain()
    db.store.fold_tallies(100)
    assert ("task_outcomes_total", "finished", "removed") in scrape()
    db.advance(3 * 86400)
    assert [key[2] for key in scrape() if key[:2] == ("task_outcomes_total", "finished")] == ["kept"]
