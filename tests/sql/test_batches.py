"""Batches in SQL. The reference model covers the combinations, and these the cases worth naming."""

import json

import pytest

from pysqlq.errors import Refused


def with_callbacks(db, members, **options):
    """The batch, its members, and the jobs for success and for failure."""
    batch = db.batch()
    ids = db.enqueue_many(members, batch=batch, **options)
    return batch, ids, db.enqueue(after=batch), db.enqueue(after=batch, when="failed")


def test_the_call_that_records_the_last_member_claims_the_callback_of_the_outermost_batch(db):
    outer = db.batch()
    inner = db.batch(batch=outer)
    member = db.enqueue(batch=inner)
    done = db.enqueue(after=outer)
    assert db.progress(outer) == ("blocked", 1, 1, 0, 0, 0)
    worker = db.worker()
    assert worker.claim() == [member]
    assert db.store.get_wait(inner).wait_kind == "members"
    assert worker.record(member, idle=1) == [done]
    assert db.progress(outer) == db.progress(inner) == ("finished", 1, 0, 1, 0, 0)
    assert not db.job(outer).skipped
    with pytest.raises(Refused, match="the batch has ended"):
        db.enqueue(batch=outer)


def test_an_empty_batch_finishes_without_a_worker(db):
    batch = db.batch()
    db.store.dispatch(1)
    assert db.progress(batch) == ("finished", 0, 0, 0, 0, 0)


def test_a_member_counts_once_by_its_final_outcome(db):
    batch, (member,), done, _ = with_callbacks(db, 1)
    worker = db.worker()
    for outcome in ("errored", "released", "interrupted", "snoozed"):
        assert worker.claim() == [member]
        worker.record(member, outcome, wait=0)
    assert worker.claim() == [member]
    worker.crash()
    assert db.progress(batch) == ("blocked", 1, 1, 0, 0, 0)
    other = db.worker()
    assert other.claim() == [member]
    assert [claim.id for claim in other.work([{"id": member, "outcome": "finished"}] * 2, 5)] == [done]
    other.record(member)
    assert db.progress(batch) == ("finished", 1, 0, 1, 0, 0)


@pytest.mark.parametrize("retried", ["member", "batch"])
def test_fixing_a_failed_member_completes_the_batch(db, retried):
    batch, (good, bad), done, sorry = with_callbacks(db, 2)
    worker = db.worker()
    worker.claim()
    worker.record(good)
    assert worker.record(bad, "failed", idle=5) == [sorry]
    worker.record(sorry)
    assert db.job(batch).error == "Members did not succeed: 1 failed and 0 cancelled, of 2"
    assert db.store.retry([bad if retried == "member" else batch]) == 1
    added = db.enqueue(batch=batch)
    assert worker.drain() == [bad, added, done]
    assert db.progress(batch) == ("finished", 3, 0, 3, 0, 0)
    assert db.job(batch).error is None


def test_every_way_out_is_counted(db):
    db.store.publish({"settings": {"destroy_failed_jobs": True}})
    batch, (destroyed, thrown_away, cancelled, discarded, good), _, sorry = with_callbacks(db, 5)
    worker = db.worker()
    worker.claim(2)
    worker.work([{"id": destroyed, "outcome": "failed"}, {"id": thrown_away, "outcome": "discarded"}])
    db.store.cancel([cancelled])
    db.store.discard([discarded])
    assert worker.drain() == [good, sorry]
    assert db.progress(batch) == ("failed", 5, 0, 1, 1, 3)
    assert [member.id for member in db.store.list_members(batch, 10, state="cancelled")] == [cancelled]


def test_cancelling_and_retrying_reach_every_member_a_page_at_a_time(db):
    batch, members, done, sorry = with_callbacks(db, 1100)
    inner = db.batch(batch=batch)
    db.enqueue(batch=inner, wait=3600)
    worker = db.worker()
    (running,) = worker.claim(1)
    assert db.store.cancel([batch]) == 1
    db.store.follow_up()
    assert db.counts()["cancelled"] < 1010
    latecomer = db.enqueue(batch=batch)
    db.follow_up()
    assert db.progress(batch) == ("blocked", 1102, 1, 0, 0, 1101)
    assert db.store.judge_error(worker.id, running) == "void"
    assert worker.record(running, "interrupted", idle=5) == [sorry]
    assert [db.state(job_id) for job_id in (batch, inner, latecomer, done)] == ["cancelled"] * 4
    db.store.retry([batch])
    ran = worker.drain()
    assert (len(ran), ran[-1]) == (len(members) + 3, done)


def test_members_keep_their_limits_rates_and_times(db):
    db.set_clock()
    db.declare("rated", rate_to=1, rate_per=10, rate_key="r")
    batch = db.batch()
    group = {
        "task": "task",
        "options": {"batch": batch},
        "jobs": [{"args": "[]", "concurrency_key": "one"}] * 3 + [{"args": "[]", "wait": 5}],
    }
    db.store.enqueue_all(json.dumps([group, {"task": "rated", "options": {"batch": batch}, "args": ["[]"] * 2}]))
    done = db.enqueue(after=batch)
    worker = db.worker()
    assert len(worker.drain()) == 4
    assert db.progress(batch) == ("blocked", 6, 2, 4, 0, 0)
    db.advance(20)
    db.store.dispatch(10)
    assert worker.drain()[2:] == [done]


def test_what_could_never_end_is_refused(db):
    outer = db.batch()
    inner = db.batch(batch=outer)
    other = db.enqueue()
    for awaited in (inner, outer):
        with pytest.raises(Refused, match="its own batch, or one that encloses it"):
            db.enqueue(batch=inner, after=[other, awaited])
    with pytest.raises(Refused, match="names no batch"):
        db.enqueue(batch=other)
    for options in ({"after": other}, {"wait": 5}):
        with pytest.raises(Refused, match="a batch waits only for its members"):
            db.batch(**options)
    elsewhere = db.batch()
    callback = db.enqueue(after=outer, batch=elsewhere)
    for awaited in (callback, elsewhere, db.enqueue(after=[other, elsewhere])):
        with pytest.raises(Refused, match="a job that waits for its batch"):
            db.enqueue(batch=inner, after=awaited)
    db.enqueue(batch=outer, after=inner)
    assert db.progress(outer)[:3] == ("blocked", 2, 2)


def test_retrying_a_batch_reaches_a_failure_in_a_nested_one_that_still_runs(db):
    outer = db.batch()
    bad, _ = db.enqueue_many(2, batch=db.batch(batch=outer))
    worker = db.worker()
    worker.claim()
    worker.record(bad, "failed")
    db.store.retry([outer])
    assert worker.claim() == [bad]


def test_mending_frees_what_waits_for_jobs_that_were_deleted_by_hand(db):
    batch, (good, lost), _, sorry = with_callbacks(db, 2)
    lost_batch, (orphan,), *callbacks = with_callbacks(db, 1, wait=3600)
    dependent = db.enqueue(after=lost)
    db.follow_up()
    assert db.store.list_damage() == {}
    db.query(f"DELETE FROM sqlq_job_rows WHERE id IN ({lost}, {lost_batch}, {callbacks[0]})")
    assert db.store.list_damage() == {"ties": 5, "counts": 1}
    db.store.mend()
    assert db.worker().drain() == [good, sorry]
    assert db.store.list_damage() == {}
    assert db.progress(batch) == ("failed", 2, 0, 1, 0, 1)
    assert [db.state(job_id) for job_id in (dependent, callbacks[1], orphan)] == ["failed", "failed", "scheduled"]
    db.store.discard([job.id for job in db.store.list_jobs(99)])
    db.follow_up()
    assert db.rows_left() == []


@pytest.mark.parametrize("preserve", [True, False])
def test_cleared_history_leaves_no_row(db, preserve):
    db.store.publish({"settings": {"preserve_finished_jobs": preserve}})
    _, members, done, _ = with_callbacks(db, 3)
    assert db.worker().drain() == [*members, done]
    while db.store.clear_finished(-1, 2):
        pass
    assert db.rows_left() == []


def test_cancelling_a_batch_frees_the_order_that_a_failed_member_holds(db):
    batch = db.batch()
    first, _ = db.enqueue_many(2, batch=batch, order_key="k")
    outsider, worker = db.enqueue(order_key="k"), db.worker()
    assert worker.claim() == [first]
    worker.record(first, "failed")
    db.store.cancel([batch])
    assert worker.drain() == [outsider]
    assert db.progress(batch) == ("cancelled", 2, 0, 0, 0, 2)


def test_with_history_off_a_batch_is_kept_until_it_is_cleared(db):
    db.store.publish({"settings": {"preserve_finished_jobs": False}})
    batch = db.batch()
    member = db.enqueue(batch=batch)
    assert db.worker().drain() == [member]
    assert (db.progress(batch), db.state(member)) == (("finished", 1, 0, 1, 0, 0), None)
    assert (db.store.clear_finished(3600, 10), db.store.clear_finished(-1, 10)) == (0, 1)
    db.follow_up()
    assert db.rows_left() == []


def test_retrying_a_batch_retries_its_expired_members_but_not_those_that_a_person_cancelled(db):
    db.set_clock()
    batch = db.batch()
    expired, unwanted = db.enqueue_many(2, batch=batch, expires_in=1)
    db.store.cancel([unwanted])
    db.advance(2)
    db.follow_up()
    assert db.state(batch) == "failed"
    db.store.retry([batch])
    assert db.worker().drain() == [expired]


def test_a_cancelled_batch_stays_so_when_a_failed_member_is_cancelled_too(db):
    batch = db.batch()
    running, holder = db.enqueue(batch=batch), db.enqueue(batch=batch, order_key="k")
    worker = db.worker()
    assert worker.claim(1) == [running]
    for change in (lambda: db.store.cancel([batch]), lambda: db.store.retry([holder])):
        change()
        db.follow_up()
    worker.record(*worker.record(running, "failed", idle=1), "failed")
    db.follow_up()
    assert db.store.cancel([holder]) == 1
    db.follow_up()
    assert db.progress(batch) == ("cancelled", 2, 0, 0, 0, 2)
