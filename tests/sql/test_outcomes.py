"""What becomes of a claimed job."""

import pytest

from pysqlq.errors import Refused


@pytest.fixture
def worker(db):
    db.set_clock()
    return db.worker(hostname="box", pid=42)


def test_one_call_finishes_and_claims(db, worker):
    first, second = db.enqueue_many(2)
    assert worker.claim(1) == [first]
    assert (db.job(first).held_by, db.job(first).attempts) == ("box:42", 1)
    assert worker.record(first, result='{"b": 1.0, "a": "\\u0000"}', idle=1) == [second]
    assert db.query("SELECT state, result, held_by FROM sqlq_jobs WHERE id = :id", id=first) == [
        ("finished", '{"b": 1.0, "a": "\\u0000"}', None)
    ]


def test_a_repeated_call_changes_nothing_and_gives_the_same_claims(db, worker):
    failing, *rest = db.enqueue_many(5)
    worker.claim(1)
    once = worker.record(failing, "errored", error="x", wait=0, idle=3)
    worker.seq -= 1
    assert worker.record(failing, "errored", error="x", wait=0, idle=3) == once == [failing, *rest[:2]]
    assert db.job(failing).attempts == 2


def test_an_older_call_and_a_pruned_process_are_refused(db, worker):
    job_id = db.enqueue()
    worker.claim()
    worker.claim()
    with pytest.raises(Refused, match="stale worker"):
        db.store.work(worker.id, 1, [], 1, 0)
    worker.crash()
    with pytest.raises(Refused, match="stale worker"):
        worker.record(job_id)
    assert db.state(job_id) == "ready"


@pytest.mark.parametrize("outcome", ["finished", "errored", "discarded"])
def test_only_the_holder_settles_a_job(db, worker, outcome):
    job_id, _ = db.enqueue_many(2, concurrency_key="k")
    worker.claim()
    assert db.worker().record(job_id, outcome, idle=1) == []
    assert db.state(job_id) == "claimed"


def test_a_bad_outcome_undoes_the_whole_call(db, worker):
    first, second = db.enqueue_many(2)
    worker.claim()
    with pytest.raises(Refused, match='known "outcome"'):
        worker.work([{"id": first, "outcome": "finished"}, {"id": second, "outcome": "done"}])
    assert db.counts() == {"claimed": 2}


def test_retries_wait_5_plus_n_to_the_4th_then_the_job_fails(db, worker):
    job_id = db.enqueue(max_attempts=4)
    for attempt, wait in ((1, 6), (2, 21), (3, 86)):
        assert [claim.attempt for claim in worker.work(idle=1)] == [attempt]
        worker.record(job_id, "errored", error=f"error {attempt}")
        db.advance(wait - 1)
        assert db.store.dispatch(9) == 0
        db.advance(1)
        assert db.store.dispatch(9) == 1
    worker.claim()
    worker.record(job_id, "errored", error="é" * 20000)
    job = db.job(job_id)
    assert (job.state, job.attempts, job.error, job.finished_at.timestamp()) == ("failed", 4, "é" * 16000, db.now)
    assert [(e.attempt, e.error[:7]) for e in job.errors] == [
        (1, "error 1"),
        (2, "error 2"),
        (3, "error 3"),
        (4, "é" * 7),
    ]

    assert db.store.retry([job_id, job_id + 1]) == 1
    assert [claim.attempt for claim in worker.work(idle=1)] == [1]
    worker.record(job_id)
    assert (db.job(job_id).error, len(db.job(job_id).errors)) == (None, 4)


@pytest.mark.parametrize(("declared", "expected"), [({}, 25), ({"max_attempts": 27}, 27)])
def test_attempts_and_kept_errors_are_bounded(db, worker, declared, expected):
    db.declare(**declared)
    job_id = db.enqueue()
    worker.claim()
    while worker.record(job_id, "errored", error="no", wait=0, idle=1):
        pass
    job = db.job(job_id)
    assert (job.state, job.attempts) == ("failed", expected)
    assert [error.attempt for error in job.errors] == list(range(expected - 24, expected + 1))


@pytest.mark.parametrize(
    ("outcome", "details", "state", "attempts"),
    [
        ("failed", {}, "failed", 1),
        ("timed out", {}, "scheduled", 1),
        ("snoozed", {"wait": 9}, "scheduled", 0),
        ("snoozed", {"wait": 1e300}, "scheduled", 0),
        ("snoozed", {"wait": -5}, "ready", 0),
        ("released", {}, "ready", 0),
        ("interrupted", {}, "ready", 0),
    ],
)
def test_each_outcome(db, worker, outcome, details, state, attempts):
    job_id = db.enqueue()
    worker.claim()
    worker.record(job_id, outcome, **details)
    assert (db.state(job_id), db.job(job_id).attempts) == (state, attempts)


def test_records_are_dropped_when_so_configured(db, worker):
    db.store.publish({"settings": {"preserve_finished_jobs": False, "destroy_failed_jobs": True}})
    db.declare("kept", destroy_failed_jobs=False)
    done, failed, discarded, kept = *db.enqueue_many(3), db.enqueue("kept")
    worker.claim()
    outcomes = {done: "finished", failed: "failed", discarded: "discarded", kept: "failed"}
    worker.work([{"id": job_id, "outcome": outcome} for job_id, outcome in outcomes.items()])
    assert db.query("SELECT id FROM sqlq_jobs") == [(kept,)]


@pytest.mark.parametrize("outcome", ["unknown", "unfit"])
def test_a_job_that_its_worker_cant_run_waits_uncharged_for_an_hour(db, worker, outcome):
    job_id = db.enqueue()
    for wait, state in ((0, "scheduled"), (3599, "scheduled"), (60, "failed")):
        db.advance(wait)
        db.store.dispatch(1)
        assert worker.claim() == [job_id]
        worker.record(job_id, outcome, error="No luck")
        assert (db.state(job_id), db.job(job_id).attempts, db.job(job_id).error) == (state, 0, "No luck")


def test_a_worker_goes_on_with_a_task_after_unfit_arguments(db, worker):
    db.store.publish({"tasks": [{"name": "add"}]})
    db.worker()
    unfit = db.enqueue("add")
    assert worker.claim() == [unfit]
    worker.record(unfit, "unfit", error="No luck")
    fit = db.enqueue("add")
    assert worker.claim() == [fit]


def test_only_old_successes_are_cleared_in_batches(db, worker):
    *old, failed, recent = db.enqueue_many(5)
    worker.claim()
    worker.work([*({"id": job_id, "outcome": "finished"} for job_id in old), {"id": failed, "outcome": "failed"}])
    db.advance(100)
    worker.record(recent)
    assert [db.store.clear_finished(50, 2) for _ in range(3)] == [2, 1, 0]
    assert db.counts() == {"finished": 1, "failed": 1}
    assert db.enqueue() > recent


def test_cancel_keeps_the_record_and_discard_deletes_it(db):
    worker = db.worker(supervisor_id=7)
    running, succeeding, done = db.enqueue_many(3)
    worker.claim()
    worker.record(done)
    waiting = [db.enqueue(), db.enqueue(wait=100)]
    assert db.store.discard([running]) == 0
    assert db.store.cancel([running, succeeding, done, *waiting]) == 4
    assert db.store.list_cancelled(7) == {running, succeeding}
    worker.record(running, "errored", error="stopped")
    worker.record(succeeding)
    assert db.counts() == {"cancelled": 3, "finished": 2}
    assert db.store.retry([running]) == 1
    assert db.store.discard([running, done, *waiting]) == 4
    assert db.counts() == {"finished": 1}


@pytest.mark.parametrize("ids", ['["1x"]', "[1.5]", "{}", "[[1]]", "[-1]"])
def test_bad_ids_are_refused(db, ids):
    with pytest.raises(Refused, match="ids must be"):
        db.link.call("discard", {"ids": ids})


def test_a_task_is_left_to_others_even_while_its_queue_is_paused(db):
    db.declare()
    job, worker = db.enqueue(), db.worker()
    db.worker()
    assert worker.claim() == [job]
    db.store.pause("default")
    worker.record(job, "unknown")
    assert db.state(job) == "ready"
