import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pysqlq.db.connect import borrow
from pysqlq.errors import Refused
from pysqlq.store import Store

UNIQUE = '{"unique_key": "k"}'


def test_a_duplicate_gets_the_waiting_jobs_id(db):
    first = db.enqueue(args=[1], unique_key="k", wait=60)
    assert db.enqueue(args=[2], unique_key="k") == first
    assert (db.job(first).args, db.state(first)) == ([1], "scheduled")
    assert (
        len({first, db.enqueue("other", unique_key="k"), db.enqueue(unique_key="K"), db.enqueue(unique_key="k ")}) == 4
    )


@pytest.mark.parametrize("others", [{}, {"order_key": "o"}, {"wait": 5}])
def test_a_producer_may_ask_whether_its_job_was_absorbed(db, others):
    first = db.enqueue(unique_key="k", mark_absorbed=True, **others)
    assert first > 0
    assert db.enqueue(unique_key="k", mark_absorbed=True, **others) == -first
    assert db.enqueue(unique_key="k", mark_absorbed=False, **others) == first
    jobs = [{"args": "[]", "unique_key": key} for key in ("new", "k", "new")] + [{"args": "[]"}]
    group = {"task": db.job(first).task, "options": {"mark_absorbed": True, **others}, "jobs": jobs}
    new, *twins, plain = db.store.enqueue_all(json.dumps([group]))
    assert (twins, min(new, plain) > first) == ([-first, -new], True)
    with pytest.raises(Refused, match='"mark_absorbed" must be true or false'):
        db.enqueue(mark_absorbed=1)


def test_a_blocked_job_keeps_its_key(db):
    db.enqueue(concurrency_key="c")
    blocked = db.enqueue(concurrency_key="c", unique_key="k")
    db.worker().claim()
    assert db.enqueue(unique_key="k") == blocked


@pytest.mark.parametrize("operation", ["cancel", "discard"])
def test_withdrawing_a_job_frees_its_key(db, operation):
    first = db.enqueue(unique_key="k")
    getattr(db.store, operation)([first])
    second = db.enqueue(unique_key="k")
    db.store.retry([first])
    assert first != second == db.enqueue(unique_key="k")


@pytest.mark.parametrize("ending", ["errored", "crash"])
def test_a_twin_and_its_returning_original_both_live(db, ending):
    first, worker = db.enqueue(unique_key="k"), db.worker()
    worker.claim()
    twin = db.enqueue(unique_key="k")
    worker.crash() if ending == "crash" else worker.record(first, "errored", wait=0)
    assert db.enqueue(unique_key="k") == twin
    assert db.worker().claim() == [first, twin]


@pytest.mark.parametrize("waiters", [1, 3])
def test_a_rolled_back_owner_leaves_exactly_one_job(db, waiters):
    first = db.application_connection()
    Store(borrow(first)).enqueue("task", None, UNIQUE)

    def enqueue_and_commit(connection):
        job_id = Store(borrow(connection)).enqueue("task", None, UNIQUE)
        connection.commit()
        return job_id

    with ThreadPoolExecutor() as threads:
        waiting = [threads.submit(enqueue_and_commit, db.application_connection()) for _ in range(waiters)]
        if db.dialect != "sqlite":  # whose waits can't be seen
            db.wait_for_a_lock_wait()
        first.rollback()
    assert [(job_id,) for job_id in {each.result() for each in waiting}] == db.query("SELECT id FROM sqlq_jobs")


def test_twenty_callers_at_once_get_one_id(db):
    links = [borrow(db.application_connection(autocommit=True)) for _ in range(20)]
    together = threading.Barrier(20)

    def enqueue(link):
        together.wait()
        return link.call("enqueue", {"task": "task", "args": None, "options": UNIQUE})[0][0]

    with ThreadPoolExecutor(20) as threads:
        ids = set(threads.map(enqueue, links))
    assert [(job_id,) for job_id in ids] == db.query("SELECT id FROM sqlq_jobs")


@pytest.mark.only("postgres", "mysql")
def test_a_job_that_absorbed_a_duplicate_waits_for_that_commit(db):
    absorbing, other = db.enqueue(unique_key="k"), db.enqueue(unique_key="l")
    connection, worker = db.application_connection(), db.worker()
    assert Store(borrow(connection)).enqueue("task", None, UNIQUE) == absorbing
    neighbour = db.enqueue(unique_key="j")
    assert worker.claim() == [other, neighbour]
    connection.commit()
    assert worker.claim() == [absorbing]


@pytest.mark.only("mysql")
def test_an_old_snapshot_still_finds_the_current_owner(db):
    connection = db.application_connection()
    connection.cursor().execute("SELECT count(*) FROM sqlq_jobs")
    owner = db.enqueue(unique_key="k")
    assert [Store(borrow(connection)).enqueue("task", None, UNIQUE) for _ in range(3)] == [owner] * 3


def test_repair_frees_the_key_of_a_job_deleted_by_hand(db):
    deleted, kept = db.enqueue(unique_key="k"), db.enqueue(unique_key="l")
    db.query("DELETE FROM sqlq_job_rows WHERE id = :id", id=deleted)
    db.store.repair()
    assert db.state(db.enqueue(unique_key="k")) == "ready"
    assert db.enqueue(unique_key="l") == kept


@pytest.mark.only("postgres", "mysql")
def test_a_promoted_job_that_waits_for_a_producer_leaves_no_gate_idle(db):
    holder, _absorbing = db.enqueue(concurrency_key="c"), db.enqueue(concurrency_key="c", unique_key="k")
    behind, worker = db.enqueue(concurrency_key="c"), db.worker()
    worker.claim()
    Store(borrow(db.application_connection())).enqueue("task", None, UNIQUE)
    assert worker.record(holder, idle=1) + worker.claim() == [behind]


@pytest.mark.parametrize("same_connection", [True, False])
def test_the_key_of_a_job_deleted_by_hand_swallows_nothing(db, same_connection):
    store = db.store if same_connection else Store(db.connect())
    job_id = db.enqueue(unique_key="k")
    for _ in range(2):
        db.query("DELETE FROM sqlq_job_rows WHERE id = :id", id=job_id)
        job_id = store.enqueue("task", None, UNIQUE)
        assert db.state(job_id) == "ready"
    assert (db.enqueue(unique_key="k"), db.store.list_damage()) == (job_id, {})


def declare_named_key(db, position=1):
    db.declare(unique_argument="doc", unique_position=position)


def test_an_argument_is_the_unique_key_however_it_is_passed(db):
    declare_named_key(db)
    for value, key in ((7, "7"), (-(2**63), str(-(2**63))), ('a "b" \\u0000 ~', None), ("x" * 512, None)):
        owner = db.enqueue(unique_key=key or value)
        for args in (
            ["\0", value],
            {"doc": value, "x": 1},
            {"$args": [0, value]},
            {"$args": [0], "$kwargs": {"doc": value}},
        ):
            assert db.enqueue(args=args) == owner
    groups = [
        {"task": "task", "args": [json.dumps([0, doc]) for doc in (1, 2, "1", 3, 2)]},
        {"task": "task", "args": []},
    ]
    one, two, one_again, three, two_again = db.store.enqueue_all(json.dumps(groups))
    assert (one, two, len({one, two, three})) == (one_again, two_again, 3)


def test_an_argument_that_cannot_be_a_key_needs_the_option(db):
    declare_named_key(db)
    unreadable = [1.5, 1.0, True, None, "", "é", "a\0b", "a\n", "x" * 513, 2**63, [1], {"doc": 1}]
    for args in (None, [1], {"other": 1}, {"$args": [1]}, *([0, value] for value in unreadable)):
        with pytest.raises(Refused, match='give option "unique_key"'):
            db.enqueue(args=args)
    assert db.enqueue(args=[0, "é"], unique_key="é") == db.enqueue(unique_key="é")
    declare_named_key(db, position=None)
    with pytest.raises(Refused, match='give option "unique_key"'):
        db.enqueue(args=[1, 2])
    assert db.counts() == {"ready": 1}
