"""Cancelled, expired and failed jobs are cleared in time, unless a retry could still bring them back."""

import pytest

DAY = 86400


@pytest.fixture(autouse=True)
def stopped_clock(db):
    db.set_clock()


def clear(db, cancelled_after=None, failed_after=None):
    cleared, after_id = db.store.clear_ended(cancelled_after, failed_after)
    while after_id is not None:
        more, after_id = db.store.clear_ended(cancelled_after, failed_after, after_id)
        cleared += more
    return cleared


def failed(db, **options):
    job_id, worker = db.enqueue(**options), db.worker()
    assert worker.claim(1) == [job_id]
    worker.record(job_id, "failed", error="no")
    db.follow_up()
    return job_id


def test_each_ending_has_its_own_time(db):
    failure, cancelled, expired = failed(db), db.enqueue(), db.enqueue(expires_in=1)
    waiting = db.enqueue(wait=10 * DAY)
    db.store.cancel([cancelled])
    db.advance(2)
    assert db.worker().claim() == [] and db.state(expired) == "cancelled"
    db.advance(DAY - 3)
    assert clear(db, DAY, DAY) == 0
    db.advance(4)
    assert (clear(db), clear(db, DAY), db.state(failure)) == (0, 2, "failed")
    assert clear(db, None, DAY) == 1
    assert db.query("SELECT id FROM sqlq_jobs") == [(waiting,)]


def test_a_chain_is_kept_with_the_job_whose_retry_would_revive_it(db):
    root, worker = db.enqueue(), db.worker()
    last = db.enqueue(after=db.enqueue(after=root))
    assert worker.claim() == [root]
    worker.record(root, "failed", error="no")
    db.follow_up()
    db.advance(2 * DAY)
    assert (db.state(last), clear(db, DAY)) == ("cancelled", 0)
    assert clear(db, DAY, DAY) == 3
    db.store.deregister(worker.id)
    db.follow_up()
    assert db.rows_left() == []


def test_a_cancelled_batch_goes_with_its_members(db):
    batch = db.batch()
    db.enqueue_many(3, batch=batch)
    db.store.cancel([batch])
    db.follow_up()
    db.advance(2 * DAY)
    assert clear(db, DAY) == 4
    db.follow_up()
    assert db.rows_left() == []


def test_a_failed_job_that_holds_an_order_stays(db):
    holder = failed(db, order_key="account")
    behind = db.enqueue(order_key="account")
    db.follow_up()
    db.advance(2 * DAY)
    assert clear(db, DAY, DAY) == 0
    assert (db.state(holder), db.state(behind)) == ("failed", "blocked")


def test_more_than_a_page_is_cleared(db):
    ids = db.enqueue_many(2500)
    for start in range(0, 2500, 500):
        db.store.cancel(ids[start : start + 500])
    db.advance(2)
    assert (clear(db, 1), db.counts()) == (2500, {})


def test_for_an_older_job_the_time_counts_from_the_upgrade(db):
    db.store.cancel([db.enqueue()])
    db.advance(100 * DAY)
    db.query("INSERT INTO sqlq_ledger (part, version) VALUES ('upgraded at', :now)", now=str(db.now))
    try:
        db.advance(DAY - 1)
        assert clear(db, DAY) == 0
        db.advance(2)
        assert clear(db, DAY) == 1
    finally:
        db.query("DELETE FROM sqlq_ledger WHERE part = 'upgraded at'")
