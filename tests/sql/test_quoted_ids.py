"""Drivers such as Node's pg give a bigint as a string, so an id in JSON may be one."""

import json

from pysqlq.values.records import MAX_ID


def test_parents_and_batches(db):
    parent, other, batch = db.enqueue(), db.enqueue(), db.batch()
    one, two = db.enqueue(after=str(parent), batch=str(batch)), db.enqueue(after=[str(parent), other])
    (bulk,) = db.enqueue_many(1, after=[str(other)], batch=str(batch))
    db.follow_up()
    assert [db.state(each) for each in (one, two, bulk)] == ["blocked"] * 3 and db.progress(batch)[1] == 2
    assert sorted(db.worker().drain()) == [parent, other, one, two, bulk]


def test_changes_and_selections(db):
    batch = db.batch()
    first, second = db.enqueue_many(2, wait=60, batch=batch)
    for operation in ("run_now", "cancel", "retry", "cancel", "restart", "discard"):
        assert getattr(db.store, operation)([str(first)]) == 1, operation
    for selection in ({"batch": str(batch)}, {"ids": [str(second)]}):
        assert db.store.count_matching(None, selection, 1, MAX_ID)[0] == [second]


def test_a_workers_calls(db):
    job, child = db.enqueue(), db.enqueue(queue="elsewhere")
    worker = db.worker(queues=["default"], workflows=True)
    assert worker.claim() == [job]
    db.store.heartbeat([str(worker.id)])
    assert worker.save(str(job), "join", "child", value=json.dumps([str(child)]))[0] == "waiting"
    worker.record(str(job), "waiting", name="child")
    assert db.state(job) == "blocked"
    db.store.cancel([child])
    db.follow_up()
    assert worker.claim() == [job]
    worker.record(str(job))
    assert db.state(job) == "finished"
