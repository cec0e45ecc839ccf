"""Clearing history, and the size of SQLite's WAL."""

import os
from contextlib import nullcontext

import pytest

from pysqlq.db.sqlite import Borrowed, has_checkpoint_bug
from pysqlq.runtime.dispatcher import Clearer
from tests.sql.test_cost import effort


def finish(db, worker, count):
    db.enqueue_many(count)
    while claims := worker.claim(count):
        worker.work([{"id": job_id, "outcome": "finished"} for job_id in claims])


def test_clearing_gains_on_a_worker_however_seldom_it_gets_a_turn(db):
    worker, clearer = db.worker(), Clearer(0)
    finish(db, worker, 5000)
    assert clearer.clear(db.store) > 0
    assert db.counts() == {"finished": 4000}
    finish(db, worker, 1500)
    assert clearer.clear(db.store) == 0
    assert db.counts() == {"finished": 2500}
    assert clearer.clear(db.store) > 0  # With the worker at rest, the backlog is in no hurry.
    assert db.counts() == {"finished": 1500}


def test_the_cost_of_clearing_and_dispatching_does_not_follow_the_backlog(db):
    db.reconnect()

    def efforts(size):
        db.empty()
        db.set_clock()
        finish(db, db.worker(), size)
        db.enqueue_many(size, wait=1)
        db.advance(2)
        actions = (lambda: db.store.clear_finished(0, 50), lambda: db.store.dispatch(50))
        if db.dialect == "postgres":  # Filling the tables has left dead rows.
            db.query("VACUUM (INDEX_CLEANUP ON) sqlq_job_rows, sqlq_finished_rows")
        return [effort(db, action) for action in actions]

    for few, many in zip(efforts(200), efforts(2000), strict=True):
        assert many < 1.5 * float(few)


@pytest.mark.only("sqlite")
def test_a_wal_that_the_application_has_grown_shrinks_once_no_reader_needs_it(db, monkeypatch):
    check_wal_at_every_write(db, monkeypatch)
    writer, reader = (db.application_connection(autocommit=True) for _ in range(2))
    writer.executescript("PRAGMA synchronous = OFF; CREATE TABLE orders (body)")
    reader.executescript("BEGIN; SELECT * FROM orders")
    writer.execute("INSERT INTO orders VALUES (zeroblob(40000000))")
    db.store.dispatch(1)
    assert os.path.getsize(f"{db.name}-wal") > 40_000_000

    reader.execute("COMMIT")
    for _ in range(2):  # The application's connection restarts the WAL, and leaves its size alone.
        writer.execute("INSERT INTO orders VALUES (1)")
    assert os.path.getsize(f"{db.name}-wal") > 40_000_000
    db.enqueue(), db.enqueue()
    assert os.path.getsize(f"{db.name}-wal") <= WAL_LIMIT


WAL_LIMIT = 4 * 2**20


def test_the_versions_whose_checkpoints_can_lose_a_commit():
    unsafe = [(3, 38, 0), (3, 44, 5), (3, 45, 0), (3, 50, 6), (3, 51, 2)]
    safe = [(3, 44, 6), (3, 50, 7), (3, 51, 3), (3, 53, 0)]
    assert list(filter(has_checkpoint_bug, unsafe + safe)) == unsafe


def check_wal_at_every_write(db, monkeypatch):
    monkeypatch.setattr("pysqlq.db.sqlite.has_checkpoint_bug", lambda _version: True)
    monkeypatch.setattr("pysqlq.db.sqlite._CHECK_HELD_WAL_EVERY", 0)
    db.reconnect()


@pytest.mark.only("sqlite")
@pytest.mark.parametrize("in_batches", [False, True])
def test_a_checkpoint_is_made_only_while_nobody_can_commit(db, client, monkeypatch, in_batches):
    """Up to SQLite 3.51.2, one that runs beside a commit can lose it."""
    check_wal_at_every_write(db, monkeypatch)
    could_commit, run = [], Borrowed.run

    def watched(link, statement, parameters=None):
        if "wal_checkpoint" in statement:
            could_commit.append(db.is_writable())
        return run(link, statement, parameters)

    monkeypatch.setattr(Borrowed, "run", watched)
    for _ in range(30):
        with client.batch() if in_batches else nullcontext():
            client.enqueue("task", ["x" * 500_000])
        assert os.path.getsize(f"{db.name}-wal") < WAL_LIMIT + 1_000_000
    assert len(could_commit) >= 3 and not any(could_commit)
    assert [db.query(f"PRAGMA {name}") for name in ("wal_autocheckpoint", "fullfsync")] == [[(0,)], [(1,)]]
