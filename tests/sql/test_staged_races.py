"""Races between several connections. Locks hold each call at the point where the race could go wrong."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pysqlq.store import Store
from tests.support.database import wait_until

on_servers = pytest.mark.only("postgres", "mysql")  # SQLite has one writer at a time.


class Connection:
    """Its calls run on a thread of their own, so that a test can go on while one waits for a lock."""

    def __init__(self, db):
        self.db = db
        self.link = db.connect()
        self.store = Store(self.link)
        self.id = self.link.run("SELECT pg_backend_pid()" if db.dialect == "postgres" else "SELECT CONNECTION_ID()")[0][
            0
        ]
        self.thread = ThreadPoolExecutor(1)
        self.call = self.awaited = None

    def begin(self, statement=None):
        self.link.run(self.link.session_statement("begin"))
        if statement:
            self.link.run(statement)
        return self

    def commit(self):
        self.link.run("COMMIT")

    def start(self, action, *arguments):
        self.call = self.thread.submit(action, *arguments)
        self.go_on()

    def go_on(self):
        """Waits until the call has ended, or has come to another lock."""
        before = self.awaited
        wait_until(lambda: self.call.done() or self._awaited_lock() not in (None, before))

    def _awaited_lock(self):
        if self.db.dialect == "postgres":
            rows = self.db.query(f"SELECT unnest(pg_blocking_pids({self.id}))")
        else:
            time.sleep(0.15)  # InnoDB renews its list of transactions only once nobody has read it for 0.1 s.
            with closing(self.db.server.connect()) as admin:
                rows = admin.run(
                    "SELECT trx_requested_lock_id FROM information_schema.innodb_trx "
                    f"WHERE trx_mysql_thread_id = {self.id} AND trx_state = 'LOCK WAIT' UNION ALL "
                    "SELECT state FROM information_schema.processlist "
                    f"WHERE id = {self.id} AND INSTR(state, 'metadata lock')"
                )
        self.awaited = rows[0][0] if rows else None
        return self.awaited

    def result(self):
        return self.call.result(timeout=120)


def worker_on(connection):
    worker = connection.db.worker()
    worker.store = connection.store
    return worker


def lock_job(db, job_id):
    return Connection(db).begin(f"SELECT id FROM sqlq_job_rows WHERE id = {job_id} FOR UPDATE")


@on_servers
def test_a_batch_ends_although_a_signal_for_it_is_being_followed(db):
    batch = db.batch()
    member, worker = db.enqueue(batch=batch), db.worker()
    assert worker.claim() == [member]
    db.store.signal(batch, "progress", "1")
    other_worker = Connection(db).begin()
    for (note_id,) in db.query("SELECT id FROM sqlq_notes"):
        other_worker.link.run(f"SELECT kind FROM sqlq_notes WHERE id = {note_id} FOR UPDATE")
    worker.record(member)
    other_worker.commit()
    db.follow_up()
    assert db.progress(batch) == ("finished", 1, 0, 1, 0, 0)


@on_servers
def test_a_member_that_fails_while_it_is_being_retried_is_counted_once(db):
    batch = db.batch()
    member = db.enqueue(batch=batch)
    first, middle, last = db.enqueue_many(3, wait=3600)
    operator, working = Connection(db), Connection(db)
    worker = worker_on(working)
    assert worker.claim() == [member]

    # The retry reads its jobs several times. It is held up in the first reading, and then again in the second.
    at_last = lock_job(db, last)
    operator.start(operator.store.retry, [member, first, middle, last])
    at_middle = Connection(db).begin(f"SELECT id FROM sqlq_job_rows WHERE id = {middle} FOR UPDATE SKIP LOCKED")
    at_last.commit()
    operator.go_on()
    working.start(worker.record, member, "failed")
    at_middle.commit()
    operator.result(), working.result()

    db.store.retry([member])
    assert worker.drain() == [member]
    assert db.progress(batch) == ("finished", 1, 0, 1, 0, 0)


@pytest.mark.only("postgres")
def test_a_job_that_commits_while_it_is_being_cancelled_absorbs_nothing_afterwards(db):
    producer, operator = Connection(db).begin(), Connection(db)
    job_id = producer.store.enqueue("task", None, '{"unique_key": "k"}')
    # A cancel writes to this table between freeing its jobs' keys and ending the jobs.
    in_the_way = Connection(db).begin("LOCK TABLE sqlq_slots IN SHARE MODE")
    operator.start(operator.store.cancel, [job_id])
    producer.commit()
    in_the_way.commit()
    operator.result()
    assert db.state(db.enqueue(unique_key="k")) == "ready"


@pytest.mark.only("mariadb")  # These locks do not bring the race about on Oracle's MySQL.
def test_a_waiter_can_be_cancelled_while_a_worker_promotes_it(db):
    db.declare(limit_to=1, limit_key="k")
    holder, cancelled, other = (db.enqueue(queue=queue) for queue in "aab")
    operator, in_the_way, working = Connection(db), Connection(db), Connection(db)
    worker = worker_on(working)
    assert worker.claim() == [holder]
    db.declare(limit_to=3, limit_key="k")

    # A worker reads the rules between finding each queue's first waiter and choosing whom to promote. A request for
    # the table's lock, which waits for the operator's transaction, holds it there.
    operator.begin().store.cancel([cancelled])
    in_the_way.start(in_the_way.link.run, "LOCK TABLES sqlq_tasks WRITE")
    working.start(worker.claim)
    operator.commit()
    in_the_way.result()
    in_the_way.link.run("UNLOCK TABLES")
    assert working.result() + worker.claim() == [other]


@on_servers
@pytest.mark.parametrize("action", ["cancel", "discard"])
def test_no_worker_waits_for_a_change_that_names_an_uncommitted_job(db, action):
    running = db.enqueue()
    producer, operator, working = Connection(db).begin(), Connection(db), Connection(db)
    worker = worker_on(working)
    assert worker.claim() == [running]
    uncommitted = producer.store.enqueue("task", None, None)
    operator.start(getattr(operator.store, action), [running, uncommitted])
    working.start(worker.record, running)
    has_got_through = working.call.done()
    producer.commit()
    operator.result(), working.result()
    assert has_got_through
