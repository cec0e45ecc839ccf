"""The log of changes, and who cancelled a job."""

import pytest

from pysqlq.errors import Refused
from pysqlq.values.changes import KEPT_CHANGES
from pysqlq.values.records import MAX_ID
from tests.support.database import START


def cancellers(db, *ids):
    return [db.job(each).cancelled_by for each in ids]


def test_the_log_keeps_the_last_ten_thousand(db):
    db.set_clock()
    db.store.log_change("ann", "command", "first", None)
    digits = " UNION ALL ".join(f"SELECT {number} AS n" for number in range(10))
    copies = ", ".join(f"({digits}) d{place}" for place in range(4))
    same = "changed_at, who, source"
    db.query(f"INSERT INTO sqlq_changes ({same}, what) SELECT {same}, 'more' FROM sqlq_changes, {copies}")
    db.store.log_change("🙂" * 300, "'; --", "é" * 3000, 2**40)
    found = db.store.list_changes(2 * KEPT_CHANGES)
    assert len(found) == KEPT_CHANGES and found[-1].what == "more"
    assert (found[0].who, found[0].source, found[0].what, found[0].jobs) == ("🙂" * 255, "'; --", "é" * 2000, 2**40)
    assert (found[0].changed_at.timestamp(), found[1].jobs) == (START, None)
    assert db.store.list_changes(2, found[5].id) == found[5:7]
    with pytest.raises(Refused, match="needs its who"):
        db.store.log_change(None, "command", "what", 1)


def test_a_cancelled_job_says_by_whom_until_it_is_retried(db):
    worker = db.worker()
    stops, succeeds, failed = db.enqueue_many(3)
    worker.claim()
    worker.record(failed, "failed")
    ready, unsigned = db.enqueue_many(2)
    db.store.cancel([unsigned])
    ids = stops, succeeds, ready, failed, unsigned
    assert db.store.cancel(ids, "añn") == 3
    db.store.cancel(ids, "bob")
    assert cancellers(db, *ids) == ["añn", "añn", "añn", None, None]
    worker.record(stops, "interrupted")
    worker.record(succeeds)
    assert (db.state(stops), cancellers(db, stops, succeeds)) == ("cancelled", ["añn", None])
    db.store.retry([stops, ready])
    db.store.cancel([ready])
    assert cancellers(db, stops, ready) == [None, None]


def test_a_cancel_in_bulk_signs_what_it_reaches_and_a_batchs_members(db):
    batch = db.batch(queue="chosen")
    members = db.enqueue_many(2, batch=batch)
    chosen, other = db.enqueue(queue="chosen"), db.enqueue(wait=99)
    assert db.store.change_matching("run_now", {}, 1, MAX_ID, "bob") == (1, None)
    assert db.store.change_matching("cancel", {"queue": "chosen"}, 1, MAX_ID, "ann") == (2, None)
    db.follow_up()
    assert cancellers(db, batch, *members, chosen, other) == ["ann"] * 4 + [None]
    db.store.retry([batch])
    db.follow_up()
    assert cancellers(db, batch, *members) == [None] * 3
