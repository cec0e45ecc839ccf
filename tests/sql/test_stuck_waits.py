"""Waits that would never end by themselves: circles, and batches that a held order holds up."""

import pytest

from pysqlq.errors import Refused

CONTINUES = {"order_key": "k", "order_on_failure": "continue"}


def run(db):
    """Finishes every job that can run, with a sweep whenever none can, and returns their ids in order."""
    worker = db.worker()
    db.follow_up()
    ran = worker.drain()
    while db.store.break_all_waits():
        db.follow_up()
        ran += worker.drain()
    return ran


def fail(db, job_id):
    worker = db.worker()
    assert worker.claim(1) == [job_id]
    worker.record(job_id, "failed")
    db.follow_up()


def test_a_callback_gives_way_to_a_retried_member_while_another_still_waits(db):
    batch = db.batch()
    member, slow = db.enqueue(batch=batch, **CONTINUES), db.enqueue(batch=batch, wait=600)
    callback = db.enqueue(after=batch, when="ended", **CONTINUES)
    fail(db, member)
    db.store.retry([member])
    later = db.enqueue(**CONTINUES)

    assert run(db) == [member, later]
    db.store.run_now([slow])
    assert run(db) == [slow, callback]


def test_callbacks_give_way_to_a_member_that_is_added_later(db):
    outer = db.batch()
    batch = db.batch(batch=outer)
    first = db.enqueue(batch=batch, order_key="k")
    callbacks = db.enqueue_many(3, after=outer, order_key="k")
    second = db.enqueue(batch=batch, order_key="k")

    assert run(db) == [first, second, *callbacks]


def test_a_retried_job_is_not_stuck_behind_its_dependents_dependent(db):
    first, other = db.enqueue(**CONTINUES), db.enqueue(wait=600)
    between = db.enqueue(after=[first, other], when="ended")
    last = db.enqueue(after=between, order_key="k")
    fail(db, first)
    db.store.retry([first])
    db.store.run_now([other])

    assert run(db) == [other, first, between, last]


def test_a_debounced_job_with_steps_is_not_stuck_behind_its_dependents_dependent(db):
    first, worker = db.enqueue(debounce_key="d", order_key="k"), db.worker()
    between = db.enqueue(after=first)
    last = db.enqueue(after=between, order_key="k")
    worker.claim()
    worker.suspend(first, "sleep", "nap", 600)
    db.store.cancel([first])
    db.follow_up()
    other = db.enqueue(order_key="k")
    assert worker.claim() == [other]
    db.store.retry([first])
    db.follow_up()
    worker.record(other)

    assert run(db) == [first, between, last]


def test_of_two_orders_that_wait_for_each_other_the_newer_job_gives_way(db):
    batches = [db.batch(), db.batch()]
    starters = [db.enqueue(batch=batch) for batch in batches]
    older, newer = db.enqueue(after=batches[0], order_key="a"), db.enqueue(after=batches[1], order_key="b")
    behind_older, behind_newer = (
        db.enqueue(batch=batches[1], order_key="a"),
        db.enqueue(batch=batches[0], order_key="b"),
    )

    assert run(db) == [*starters, behind_newer, older, behind_older, newer]


def test_a_job_that_is_in_no_circle_keeps_its_turn(db):
    batch = db.batch()
    slow = db.enqueue(batch=batch, wait=600)
    member = db.enqueue(batch=batch, after=slow)
    callback, behind = db.enqueue(after=batch, order_key="k"), db.enqueue(order_key="k")
    last = db.enqueue(after=behind, order_key="other")

    assert run(db) == []
    db.store.run_now([slow])
    assert run(db) == [slow, member, callback, behind, last]


def test_a_circle_that_is_too_wide_to_refuse_fails_its_newest_job(db):
    batch = db.batch()
    first = db.enqueue(batch=batch)
    dependents = db.enqueue_many(210, after=batch)
    accepted = {}
    for parent in (dependents[0], dependents[-1]):  # A search that is cut short may start from either end.
        try:
            accepted[db.enqueue(batch=batch, after=parent)] = parent
        except Refused as error:
            assert "waits for its batch" in str(error)

    assert accepted and run(db) == [first]
    for job_id, parent in accepted.items():
        assert db.job(job_id).error.startswith("Circle of waits")
        assert db.job(job_id).error.endswith(f": {batch}, {parent}, {job_id}")
    assert db.counts() == {"finished": 1, "failed": 1 + len(accepted), "cancelled": 210}


def test_a_circle_is_found_though_it_is_longer_than_a_page(db):
    batch = db.batch()
    db.enqueue(batch=batch, wait=600)
    chain = [batch]
    with db.link.atomic():
        for _ in range(1050):
            chain.append(db.enqueue(after=chain[-1]))
    newest = db.enqueue(batch=batch, after=chain[-1])

    assert run(db) == []
    assert db.job(newest).error.endswith(f"{chain[9]} and others")
    assert db.counts() == {"scheduled": 1, "blocked": 1051, "failed": 1}


def test_on_failure_runs_once_when_every_pending_member_is_behind_a_held_order(db):
    batch = db.batch()
    first, second = db.enqueue_many(2, batch=batch, order_key="k")
    slow = db.enqueue(batch=batch, wait=600)
    on_failure, on_finish, on_success = (
        db.enqueue(after=batch, when=when) for when in ("failed", "ended", "succeeded")
    )
    fail(db, first)

    assert run(db) == []
    db.store.run_now([slow])
    assert (run(db), db.state(batch)) == ([slow, on_failure], "blocked")
    db.store.retry([first])
    assert run(db) == [first, second, on_finish, on_success]


def test_on_failure_also_runs_for_members_that_wait_for_those_behind_the_hold(db):
    outer = db.batch()
    inner = db.batch(batch=outer)
    first, second = db.enqueue_many(2, batch=inner, order_key="k")
    db.enqueue(batch=outer, after=second)
    in_the_same_order = db.enqueue(after=outer, when="failed", order_key="k")
    other = db.enqueue(wait=600)
    with_another_parent = db.enqueue(after=[outer, other], when="failed")
    fail(db, first)

    assert run(db) == [in_the_same_order]
    db.store.run_now([other])
    assert run(db) == [other, with_another_parent]
    assert db.state(second) == "blocked"


@pytest.mark.parametrize("is_first", [True, False])
def test_on_failure_waits_while_any_member_can_still_run(db, is_first):
    batch = db.batch()
    keys = ["free", "held"] if is_first else ["held", "free"]
    heads = {key: db.enqueue(order_key=key, wait=600 * (key == "free")) for key in keys}
    for key in keys:
        db.enqueue(batch=batch, order_key=key)
    on_failure = db.enqueue(after=batch, when="failed")
    fail(db, heads["held"])

    assert (run(db), db.state(on_failure)) == ([], "blocked")
