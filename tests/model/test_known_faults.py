"""A short program for each known fault that one connection can show. Each asserts the right outcome."""

import pytest

from pysqlq.errors import Refused


def run(db, worker=None):
    """Finishes every job that can run, and returns their ids in order."""
    worker, ran = worker or db.worker(), []
    db.follow_up()
    while claimed := worker.claim(1):
        worker.record(*claimed)
        ran += claimed
        db.follow_up()
    return ran


def fail(db, job_id):
    worker = db.worker()
    assert worker.claim(1) == [job_id]
    worker.record(job_id, "failed")
    db.follow_up()


def run_for_an_hour(db, clock):
    """Leaves time for a circle to be noticed. Returns the ids of the jobs that still wait."""
    worker = db.worker(alive_threshold=1e9)
    for _ in range(4):
        run(db, worker)
        clock.advance(900)
        db.store.dispatch(1000)
        db.store.repair()
    run(db, worker)
    return [job_id for (job_id,) in db.query("SELECT id FROM sqlq_jobs WHERE state = 'blocked'")]


@pytest.fixture(autouse=True)
def stopped_clock(clock):
    clock.set(1_800_000_000)


def test_a_retried_member_is_not_stuck_behind_its_batchs_callback(db, clock, known_fault):
    order = {"order_key": "k", "order_on_failure": "continue"}
    batch = db.batch()
    member = db.enqueue(batch=batch, **order)
    db.enqueue(batch=batch, wait=60)
    db.enqueue(after=batch, when="ended", **order)
    fail(db, member)
    db.store.retry([member])
    known_fault("circle of waits")
    assert run_for_an_hour(db, clock) == []


def test_a_member_that_is_added_later_is_not_stuck_behind_its_batchs_callback(db, clock, known_fault):
    batch = db.batch()
    db.enqueue(batch=batch, order_key="k")
    db.enqueue(after=batch, order_key="k")
    db.enqueue(batch=batch, order_key="k")
    known_fault("circle of waits")
    assert run_for_an_hour(db, clock) == []


def test_a_retried_job_is_not_stuck_behind_its_dependents_dependent(db, clock, known_fault):
    first = db.enqueue(order_key="k", order_on_failure="continue")
    between = db.enqueue(after=[first, db.enqueue(wait=60)], when="ended")
    db.enqueue(after=between, order_key="k")
    fail(db, first)
    db.store.retry([first])
    known_fault("circle of waits")
    assert run_for_an_hour(db, clock) == []


def test_a_circle_among_many_dependents_is_refused_or_broken(db, clock, known_fault):
    batch = db.batch()
    db.enqueue(batch=batch)
    # Those that are in no circle are skipped, and need no worker.
    dependents = db.enqueue_many(210, after=batch, when="failed")
    refusals = []
    for parent in (dependents[0], dependents[-1]):  # A search that is cut short may start from either end.
        try:
            db.enqueue(batch=batch, after=parent)
        except Refused as error:
            refusals.append(str(error))
    assert all("waits for its batch" in each for each in refusals)
    known_fault("circle of waits")
    assert run_for_an_hour(db, clock) == []


def test_on_failure_runs_once_every_pending_member_is_behind_a_held_order(db, known_fault):
    batch = db.batch()
    first, _ = db.enqueue_many(2, batch=batch, order_key="k")
    on_failure = db.enqueue(after=batch, when="failed")
    db.enqueue(after=batch, when="ended")
    fail(db, first)
    known_fault("held order holds its batch")
    assert (run(db), db.state(batch)) == ([on_failure], "blocked")


def test_a_freed_slot_goes_to_a_lane_that_has_room(db, known_fault):
    holder, _, quick = (db.enqueue(task, concurrency_key="k") for task in ("quick", "slow", "quick"))
    worker = db.worker()
    assert worker.claim() == [holder]
    worker.record(holder)
    known_fault("freed slot wakes one lane")
    assert [job_id for _ in range(3) for job_id in worker.claim(1, options={"only": ["quick"]})] == [quick]


def test_a_debounced_job_that_awaits_a_retry_is_merged_into_the_newer(db, clock, known_fault):
    older, worker = db.enqueue(args=[1], debounce_key="k"), db.worker()
    assert worker.claim() == [older]
    worker.record(older, "errored", wait=10)
    db.enqueue(args=[2], debounce_key="k")
    ran = run(db)
    clock.advance(20)
    db.store.dispatch(10)
    known_fault("debounced retry runs stale arguments")
    assert [db.query("SELECT args FROM sqlq_jobs WHERE id = :id", id=each) for each in ran + run(db)] == [[("[2]",)]]


def test_jobs_of_one_debounce_key_never_overlap(db, known_fault):
    older, worker = db.enqueue(debounce_key="k"), db.worker()
    assert worker.claim() == [older]
    db.enqueue(debounce_key="k")
    known_fault("debounced retry runs stale arguments")
    assert worker.claim() == []


@pytest.mark.parametrize("gate", [{"limit_to": 1, "limit_key": "k"}, {"rate_to": 1, "rate_per": 1, "rate_key": "k"}])
def test_fair_keys_take_turns_at_a_shared_gate(db, clock, known_fault, gate):
    db.declare(**gate)
    db.enqueue_many(6, fair_key="big")
    worker = db.worker()
    (running,) = worker.claim()
    small, ran = db.enqueue(fair_key="small"), []
    assert worker.claim() == []
    for _ in range(2):
        clock.advance(2)
        (running,) = worker.record(running, idle=5)
        ran.append(running)
    known_fault("gates ignore fair keys")
    assert small in ran


def test_a_new_fair_key_does_not_put_its_queue_behind_another(db, known_fault):
    db.enqueue(queue="a", fair_key="z")
    younger = db.enqueue(queue="b")
    db.enqueue(queue="a", fair_key="new")
    known_fault("fair keys hide a queue's oldest job")
    assert run(db)[0] != younger


def test_a_claim_that_meets_a_full_limit_passes_over_no_job_among_fair_keys(db, known_fault):
    db.declare("limited", limit_to=1, limit_key="k")
    db.enqueue_many(3, "limited")
    urgent = [db.enqueue(priority=1), db.enqueue(priority=1, fair_key="tenant")]
    later = db.enqueue(priority=2)
    assert len(db.worker().claim(1)) == 1
    known_fault("claim skips jobs among fair keys")
    assert sorted(db.worker().claim(3)) == [*urgent, later]
