import json

import pytest

from pysqlq.errors import Refused


def test_a_key_runs_one_job_at_a_time_whatever_the_priority_or_queue(db):
    first = db.enqueue(order_key="a", priority=9)
    second = db.enqueue(order_key="a", priority=-9, queue="other")
    other, plain = db.enqueue(order_key="A"), db.enqueue()
    worker = db.worker()

    assert worker.claim() == [other, plain, first]
    assert tuple(db.store.get_wait(second)) == ("order", "order:a")
    assert db.worker().claim() == []
    assert worker.record(first, idle=5) == [second]


def test_the_jobs_of_one_call_keep_their_order(db):
    jobs = [{"args": "[]", "order_key": f"k{n % 3}"} for n in range(30)] + [{"args": "[]"}]
    ids = db.store.enqueue_all(json.dumps([{"task": "task", "jobs": jobs}]))

    ran = db.worker().drain()

    assert [[job for job in ran if job in ids[n:30:3]] for n in range(3)] == [ids[n:30:3] for n in range(3)]
    assert len(ran) == 31


@pytest.mark.parametrize("outcome", ["errored", "snoozed", "released", "interrupted"])
def test_a_job_keeps_its_turn_until_it_ends(db, outcome):
    db.set_clock()
    first, second = db.enqueue_many(2, order_key="a")
    worker = db.worker()
    worker.claim()
    worker.record(first, outcome, wait=60, error="Error")
    db.advance(3600)
    db.store.dispatch(10)

    assert worker.claim() == [first]
    assert worker.record(first, idle=5) == [second]


def test_a_job_keeps_its_turn_through_a_wait_and_a_crash(db):
    db.set_clock()
    first, second = db.enqueue(order_key="a", wait=60), db.enqueue(order_key="a")
    worker = db.worker()
    assert worker.claim() == []
    db.advance(61)
    db.store.dispatch(10)
    assert worker.claim() == [first]
    worker.crash()
    db.advance(60)
    db.store.dispatch(10)

    assert db.worker().drain() == [first, second]


def fail_first(db, **options):
    ids = db.enqueue_many(3, order_key="a", **options)
    worker = db.worker()
    worker.claim()
    return worker, ids, worker.record(ids[0], "gave up", idle=5, error="Error")


def test_a_failed_job_is_kept_and_holds_its_key(db):
    db.store.publish({"settings": {"destroy_failed_jobs": True}})
    worker, ids, claimed = fail_first(db)
    db.store.clear_finished(0, 100)

    assert claimed + worker.claim() == []
    assert [(turn.key, turn.job_id, turn.state, turn.waiters) for turn in db.store.list_turns()] == [
        ("a", ids[0], "failed", 2)
    ]
    assert db.store.retry([ids[0]]) == 1
    assert worker.drain() == ids


@pytest.mark.parametrize("change", ["cancel", "discard"])
def test_cancelling_or_discarding_the_holder_moves_the_key_on(db, change):
    worker, ids, _ = fail_first(db)

    assert getattr(db.store, change)([ids[0]]) == 1
    assert worker.drain() == ids[1:]


def test_a_job_that_gave_up_its_turn_goes_last_when_it_is_retried(db):
    worker, ids, _ = fail_first(db)
    db.store.cancel([ids[0]])
    db.store.retry([ids[0]])
    later = db.enqueue(order_key="a")

    assert worker.drain() == [ids[1], ids[2], ids[0], later]


def test_a_failure_may_pass_the_turn_on(db):
    worker, ids, claimed = fail_first(db, order_on_failure="continue")
    db.store.retry([ids[0]])

    assert claimed == [ids[1]]
    assert worker.record(ids[1], idle=5) == [ids[2]]
    assert worker.record(ids[2], idle=5) == [ids[0]]


def test_an_ordered_job_waits_for_its_parent_in_its_turn(db):
    parent = db.enqueue(queue="slow")
    batch = db.batch()
    first = db.enqueue(order_key="a", after=parent, batch=batch)
    second = db.enqueue(order_key="a", batch=batch)

    assert db.worker(queues=["default"]).drain() == []
    assert db.worker().drain() == [parent, first, second]
    assert db.state(batch) == "finished"


def test_cancelling_a_failed_holder_changes_its_batchs_counts(db):
    batch = db.batch()
    worker, ids, _ = fail_first(db, batch=batch)
    db.store.cancel([ids[0]])
    worker.drain()

    assert db.progress(batch)[1:] == (3, 0, 2, 0, 1)


def test_an_ordered_job_still_needs_a_place_at_its_limit(db):
    holder = db.enqueue(concurrency_key="c")
    first, second = db.enqueue(order_key="a", concurrency_key="c"), db.enqueue(order_key="a")
    worker = db.worker()

    assert worker.claim() == [holder]
    assert worker.record(holder, idle=5) == [first]
    assert worker.record(first, idle=5) == [second]


def test_a_declared_order_binds_producers_in_sql(db):
    rule = {"argument": "endpoint", "position": 0, "prefix": "hooks/"}
    db.declare(terms={"order_on_failure": "hold", "keys": {"order_key": rule}})
    ids = [db.enqueue(args=[7]), db.enqueue(args={"endpoint": 7}), db.enqueue(args=[8])]
    ids += db.store.enqueue_all(json.dumps([{"task": "task", "args": ["[7]", "[9]"]}]))

    assert [db.store.get_terms(job).order_key for job in ids] == [f"hooks/{n}" for n in (7, 7, 8, 7, 9)]
    with pytest.raises(Refused, match='give option "order_key"'):
        db.enqueue(args=[{"a": 1}])


@pytest.mark.only("postgres", "mysql")
def test_an_open_producer_holds_up_neither_workers_nor_other_producers(db):
    first = db.enqueue(order_key="a")
    connection = db.application_connection()
    unseen = db.store_on(connection).enqueue("task", None, '{"order_key": "a", "fair_key": "f", "expires_in": 600}')
    second = db.enqueue(order_key="a")

    assert db.worker().drain() == [first, second]
    connection.commit()
    assert db.worker().drain() == [unseen]


@pytest.mark.only("postgres", "mysql")
def test_a_job_that_commits_late_does_not_overlap_the_one_that_has_the_turn(db):
    connection = db.application_connection()
    late = db.store_on(connection).enqueue("task", None, '{"order_key": "a"}')
    running = db.enqueue(order_key="a")
    worker = db.worker()
    assert worker.claim() == [running]
    connection.commit()

    assert worker.claim() == []
    assert worker.record(running, idle=5) == [late]


@pytest.mark.parametrize("preserve", [True, False])
def test_no_row_outlives_the_jobs(db, preserve):
    db.store.publish({"settings": {"preserve_finished_jobs": preserve}})
    db.enqueue_many(3, order_key="a", expires_in=600)
    merged = db.enqueue_many(3, debounce_key="d")
    db.enqueue(after=merged[1])

    assert len(db.worker().drain()) == 5
    db.store.clear_finished(0, 100)
    db.follow_up()
    assert db.rows_left() == []


def test_mending_passes_on_the_turn_of_a_job_that_was_deleted_by_hand(db):
    first, second = db.enqueue_many(2, order_key="a")
    db.follow_up()
    db.query(f"DELETE FROM sqlq_job_rows WHERE id = {first}")
    db.store.mend()

    assert db.worker().drain() == [second]
    assert not any(db.store.list_damage().values())


REFUSALS = [
    ({"order_key": ""}, "order_key"),
    ({"fair_key": 5}, "fair_key"),
    ({"order_key": "a", "order_on_failure": "skip"}, '"hold" or "continue"'),
    ({"order_on_failure": "hold"}, 'needs an "order_key"'),
    ({"max_wait": 5}, 'needs a "debounce_key"'),
    ({"debounce_key": "d", "max_wait": 0}, "max_wait"),
    ({"debounce_key": "d", "unique_key": "u"}, "a debounced job can't have"),
    ({"debounce_key": "d", "after": 1}, "a debounced job can't have"),
    ({"expires_in": "soon"}, "expires_in"),
    ({"expires_at": "2027-01-31"}, "expires_at"),
    ({"expires_in": 5, "expires_at": "2027-01-31T09:00:00Z"}, "not both"),
]


def test_what_can_mean_nothing_is_refused_by_name(db):
    for options, cause in REFUSALS:
        with pytest.raises(Refused, match=cause):
            db.enqueue(**options)
    with pytest.raises(Refused, match="a batch never runs"):
        db.batch(order_key="a")
    db.declare(limit_to=1, limit_key="k", limit_discards=True)
    with pytest.raises(Refused, match="its limit may discard"):
        db.enqueue(after=1)

    assert db.rows_left() == []


@pytest.mark.parametrize("move", ["cancel and retry", "fail and retry", "debounce"])
def test_a_parent_that_goes_last_still_runs_before_its_dependents(db, move):
    options = {"order_key": "a", "order_on_failure": "continue"}
    parent, middle = db.enqueue(debounce_key="d", **options), db.enqueue(**options)
    child = db.enqueue(after=[parent, middle], **options)
    grandchild = db.enqueue(after=child, **options)
    worker = db.worker()
    db.follow_up()
    if move == "fail and retry":
        assert worker.record(*worker.claim(), "failed") == []
    elif move == "cancel and retry":
        db.store.cancel([parent])
    db.enqueue(debounce_key="d", **options) if move == "debounce" else db.store.retry([parent])

    assert worker.drain() == [middle, parent, child, grandchild]


def fail(db, worker, job_id):
    assert worker.claim() == [job_id]
    worker.record(job_id, "failed")
    db.follow_up()


@pytest.mark.parametrize("with_dependents", [False, True])
def test_a_job_that_its_parent_cancelled_returns_to_its_place(db, with_dependents):
    charge = db.enqueue(order_key="k")
    capture = db.enqueue(order_key="k", after=charge)
    note = db.enqueue(order_key="k")
    ship = db.enqueue(order_key="k", after=capture)
    refund, worker = db.enqueue(order_key="k"), db.worker()
    fail(db, worker, charge)
    assert (db.state(capture), db.state(ship)) == ("cancelled", "cancelled")
    db.store.retry([charge, capture, ship] if with_dependents else [charge])
    assert worker.drain() == [charge, capture, note, ship, refund]


def test_a_job_that_was_retried_meanwhile_stays_behind_one_that_returns(db):
    retried, parent = db.enqueue(order_key="k", order_on_failure="continue"), db.enqueue(priority=1)
    holder, worker = db.enqueue(order_key="k", wait=60), db.worker()
    returning = db.enqueue(order_key="k", after=parent)
    worker.work([{"id": job_id, "outcome": "failed"} for job_id in worker.claim()])
    db.store.retry([retried])
    db.store.retry([parent])
    db.store.run_now([holder])
    assert [job_id for job_id in worker.drain() if job_id != parent] == [holder, returning, retried]


@pytest.mark.parametrize("after", ["job", "batch", "outer batch"])
def test_handlers_pass_the_failure_that_holds_their_order_and_nothing_else_does(db, after):
    outer = db.batch()
    batch = db.batch(batch=outer)
    failing, other, worker = db.enqueue(order_key="k", batch=batch), db.enqueue(order_key="k"), db.worker()
    parent = {"job": failing, "batch": batch, "outer batch": outer}[after]
    handlers = [db.enqueue(order_key="k", after=parent, when=when) for when in ("failed", "ended")]
    stranger = db.enqueue(order_key="k", after=db.enqueue(after=10**9), when="failed")
    fail(db, worker, failing)
    assert worker.drain() == handlers
    assert [(turn.job_id, turn.state) for turn in db.store.list_turns()] == [(failing, "failed")]
    db.store.retry([failing])
    assert worker.drain() == [failing, other, stranger]


def test_a_failure_that_is_retried_beside_its_handler_waits_and_can_be_passed_again(db):
    failing, worker = db.enqueue(order_key="k"), db.worker()
    first, second = db.enqueue_many(2, order_key="k", after=failing, when="failed")
    fail(db, worker, failing)
    assert worker.claim() == [first]
    db.store.retry([failing])
    assert worker.claim() == []
    worker.record(first)
    fail(db, worker, failing)
    assert worker.drain() == [second]
