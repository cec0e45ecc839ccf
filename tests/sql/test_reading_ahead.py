"""Jobs with limits, rates and unique keys, claimed by a worker that promises to start them soon."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pysqlq.errors import Refused

SOON = {"start_within": 0.5}


def hand_back(worker, job_ids):
    worker.work([{"id": job_id, "outcome": "released"} for job_id in job_ids])


@pytest.mark.parametrize("task", ["limited", "rated", "unique"])
def test_only_a_promise_lets_such_jobs_be_read_ahead(db, task):
    db.declare("limited", limit_to=9, limit_key="g")
    db.declare("rated", rate_to=9, rate_per=10, rate_key="g")
    jobs = [db.enqueue(task, unique_key=str(n) if task == "unique" else None) for n in range(4)]
    worker = db.worker()
    assert worker.claim(1, 9) == jobs[:1]
    claims = worker.work(idle=0, ahead=9, options=SOON)
    assert [claim.id for claim in claims] == jobs[1:]
    assert {(claim.holds_slot, claim.is_timed) for claim in claims} == {(task == "limited", task == "rated")}


def test_a_job_that_may_not_rerun_is_never_read_ahead(db):
    db.declare("once", rerun_interrupted=False)
    first, _once, _behind = db.enqueue(), db.enqueue("once"), db.enqueue()
    assert db.worker().claim(1, 9, SOON) == [first]


@pytest.mark.parametrize(
    "rules", [{"rate_to": 1, "rate_per": 10, "rate_key": "g"}, {"limit_to": 1, "limit_key": "g", "limit_duration": 10}]
)
def test_a_place_lasts_from_the_latest_promised_start(db, rules):
    db.set_clock()
    db.declare(**rules)
    first, second = db.enqueue_many(2)
    assert db.worker().claim(0, 9, SOON) == [first]
    other = db.worker()
    db.advance(10.4)
    assert other.claim() == []
    db.advance(0.2)
    assert other.claim() == [second]


def test_a_job_that_has_run_holds_its_place_at_a_rate_for_one_more_window(db):
    db.set_clock()
    db.declare(rate_to=1, rate_per=1, rate_key="g")
    (first, second), worker = db.enqueue_many(2), db.worker()
    assert worker.claim(0, 9, SOON) == [first]
    db.advance(0.1)
    worker.record(first)
    db.advance(0.95)
    assert worker.claim() == []
    db.advance(0.1)
    assert worker.claim() == [second]


def test_jobs_that_are_handed_back_give_up_their_places(db):
    db.declare(limit_to=2, limit_key="g", rate_to=2, rate_per=3600, rate_key="g")
    jobs, worker = db.enqueue_many(3), db.worker()
    assert worker.claim(0, 9, SOON) == jobs[:2]
    hand_back(worker, jobs[:2])
    assert db.worker().claim() == jobs[:2]


def test_a_job_that_is_handed_back_regains_its_key_unless_another_has_it(db):
    kept, lost = db.enqueue(unique_key="kept"), db.enqueue(unique_key="lost")
    worker = db.worker()
    assert worker.claim(0, 9, SOON) == [kept, lost]
    twin = db.enqueue(unique_key="lost")
    db.store.repair()
    hand_back(worker, [kept, lost])
    assert (db.enqueue(unique_key="kept"), db.enqueue(unique_key="lost")) == (kept, twin)
    assert worker.claim() == [kept, lost, twin]
    worker.work([{"id": job_id, "outcome": "finished"} for job_id in (kept, lost, twin)])
    if db.dialect != "sqlite":
        assert db.query("SELECT count(*) FROM sqlq_unique_keys") == [(0,)]


def test_a_job_that_one_gate_stops_takes_no_place_at_its_other(db):
    db.declare(limit_to=1)
    holder = db.enqueue("other", concurrency_key="full")
    _stopped, next_in_line = db.enqueue(concurrency_key="full", limit_key="k"), db.enqueue(limit_key="k")
    _waiter, plain = db.enqueue(limit_key="k"), db.enqueue("other")
    assert db.worker().claim(1, 9, SOON) == [holder, next_in_line, plain]


def test_a_suspect_reserves_only_the_gate_that_stops_it(db):
    db.declare(limit_to=1, limit_key="free")
    suspect, worker = db.enqueue(concurrency_key="full"), db.worker()
    worker.claim()
    worker.record(suspect, "stalled")
    holder, busy = db.enqueue("other", concurrency_key="full"), db.worker(suspects="never")
    assert busy.claim() == [holder]
    assert worker.claim() == []
    unrelated = db.enqueue()
    assert busy.claim() == [unrelated]


@pytest.mark.parametrize("start_within", [-1, 3601])
def test_a_promise_out_of_range_is_refused(db, start_within):
    with pytest.raises(Refused, match="start_within must be"):
        db.worker().claim(1, 0, {"start_within": start_within})


@pytest.mark.parametrize("change", ["none", "paused", "lowered", "urgent", "out of range", "other task"])
def test_a_freed_place_goes_to_the_next_waiter_only_where_a_claim_would_take_it(db, change):
    db.declare(limit_to=2, limit_key="g")
    first, _second = db.enqueue_many(2)
    waiter, worker = db.enqueue(priority=5 if change == "out of range" else 0), db.worker(max_priority=1)
    worker.claim()
    db.worker().claim()
    assert db.state(waiter) == "blocked"
    expected = [waiter] if change == "none" else []
    if change == "paused":
        db.store.pause("default")
    elif change == "lowered":
        db.declare(limit_to=1, limit_key="g")
    elif change == "urgent":
        expected = [db.enqueue("other", priority=-1)]
    options = {"only": ["other"]} if change == "other task" else None
    assert [claim.id for claim in worker.work([{"id": first, "outcome": "finished"}], 1, 0, options)] == expected
    assert db.state(first) == "finished"


@pytest.mark.only("postgres")
def test_a_worker_that_waits_for_one_of_its_jobs_holds_no_later_one(db):
    """A cancel locks jobs in the order of their ids, and would deadlock with such a worker."""
    plain, limited = db.enqueue("other"), db.enqueue(concurrency_key="k")
    worker, connection = db.worker(own_connection=True), db.application_connection()
    worker.claim()
    connection.cursor().execute(f"SELECT id FROM sqlq_job_rows WHERE id = {plain} FOR UPDATE")
    with ThreadPoolExecutor() as threads:
        call = threads.submit(worker.work, [{"id": each, "outcome": "finished"} for each in (limited, plain)], 2)
        try:
            db.wait_for_a_lock_wait()
            connection.cursor().execute(f"SELECT id FROM sqlq_job_rows WHERE id = {limited} FOR UPDATE NOWAIT")
        finally:
            connection.rollback()
        call.result()
    assert db.counts() == {"finished": 2}
