"""Counts, failures and totals."""

import pytest

from pysqlq.values.records import STATES


def test_counts_stop_at_the_cap_and_say_so(db):
    db.set_clock()
    db.declare("rated", rate_to=1, rate_per=9, rate_key="r")
    worker = db.worker(queues=["default"])
    jobs = db.enqueue_many(4) + db.enqueue_many(2, concurrency_key="k") + db.enqueue_many(2, "rated")
    worker.claim()
    worker.work([{"id": job_id, "outcome": "failed" if job_id == jobs[0] else "finished"} for job_id in jobs[:4]])
    db.store.cancel([db.enqueue()])
    db.enqueue(wait=60)
    db.enqueue_many(5)
    db.store.pause("empty")
    db.advance(7)
    (default, empty), capped = db.store.list_queues(100)
    assert default.counts == dict(zip(STATES, (2, 5, 1, 2, 3, 1, 1), strict=True))
    assert (default.oldest_wait, default.served, empty.paused, empty.served, capped) == (7, True, True, False, [])
    (default, _), capped = db.store.list_queues(3)
    assert (default.counts["ready"], capped) == (5, ["finished"])
    assert [(gate.name, gate.waiters, gate.holders) for gate in db.store.list_gates("rate:r")] == [
        ("rate:r", 1, [jobs[6]])
    ]


def test_failures_are_grouped_by_task_and_kind(db):
    errors = [("a", "KeyError: 1\ntrace"), ("a", "KeyError: 2\ntrace"), ("a", "Boom\nat: x"), ("b", "KeyError: 3")]
    jobs, worker = [db.enqueue(task) for task, _ in errors], db.worker()
    worker.claim()
    for job_id, (_, error) in zip(jobs, errors, strict=True):
        worker.record(job_id, "failed", error=error)
    assert db.store.list_failures(100) == [
        ("a", "KeyError", 2, jobs[1], "KeyError: 2"),
        ("b", "KeyError", 1, jobs[3], "KeyError: 3"),
        ("a", "Boom", 1, jobs[2], "Boom"),
    ]


@pytest.mark.parametrize("preserve", [True, False])
def test_totals_outlive_jobs_and_processes(db, preserve):
    db.set_clock()
    db.store.publish({"settings": {"preserve_finished_jobs": preserve}})
    db.declare("once", rerun_interrupted=False)
    jobs, worker = [*db.enqueue_many(5), db.enqueue("once")], db.worker()
    worker.claim()
    outcomes = ("finished", "finished", "errored", "failed", "snoozed")
    worker.work([{"id": job_id, "outcome": outcome} for job_id, outcome in zip(jobs, outcomes, strict=False)])
    worker.record(jobs[0])  # no longer its own
    db.store.sample(3.0)
    db.store.sample(4.0)
    db.advance(70)
    worker.crash()
    db.store.clear_finished(0, 10)
    assert db.store.list_samples(3600) == [(db.now - 70, 2, 1, 1, 3), (db.now, 2, 1, 2, None)]
    db.advance(100_000)
    db.store.sample(0.0)
    assert [sample[1:4] for sample in db.store.list_samples(10**6)] == [(2, 1, 2)] * 2


def test_pages_run_either_way_under_any_filter(db):
    early = db.enqueue_many(3, "a", queue="q")
    db.enqueue_many(21_000, "b", wait=99)
    late = db.enqueue_many(3, "a")
    worker = db.worker(queues=["q"])
    worker.record(*worker.claim(1))

    def page(size, **where):
        return [job.id for job in db.store.list_jobs(size, **where)]

    assert page(4, state="ready") == [*early[1:], *late[:2]]
    assert page(9, task="a", newest_first=True) == [*early, *late][::-1]
    assert page(2, state="ready", newest_first=True, high_id=late[0]) == [late[0], early[2]]
    assert page(9, queue="q", low_id=early[1]) == page(9, state="ready", queue="q") == early[1:]
    assert page(9, state="finished", task="a") == early[:1]
    assert page(9, queue="Q") == page(9, state="blocked") == []

    held = db.enqueue_many(5, queue="q", concurrency_key="k", concurrency_limit=2)
    db.store.cancel(late)
    for job_id in worker.claim()[:2]:
        worker.record(job_id, "failed")
    for state, ids in {"failed": early[1:], "cancelled": late, "claimed": held[:2], "blocked": held[2:]}.items():
        assert (page(2, state=state), page(2, state=state, newest_first=True)) == (ids[:2], ids[:-3:-1])
