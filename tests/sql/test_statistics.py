"""InnoDB's statistics about a queue are always out of date, and must not lead a call to read a whole index."""

from contextlib import closing
from functools import partial

import pytest

from tests.sql.test_cost import SUPERVISOR, effort, enqueue_each

pytestmark = pytest.mark.only("mysql")

BACKLOG = 400
TABLES = [f"sqlq_{name}" for name in ("job_rows", "terms", "notes", "slots", "edges", "members", "unique_keys")]


def add_backlogs(db, size):
    """Adds jobs of every kind that has an index, none of which a worker of the queue "served" has reason to read."""
    db.declare("rated", rate_to=1, rate_per=86400, rate_key="spent")
    worker = db.worker(queues=["other"])
    db.enqueue_many(size, queue="other")
    db.enqueue_many(size, queue="other", concurrency_key="full")
    db.enqueue_many(2, "rated", queue="other")
    worker.work([{"id": job_id, "outcome": "finished"} for job_id in worker.claim(2 * size + 2)[:size]])
    later = {"queue": "other", "wait": 86400}
    db.enqueue_many(size, **later, order_key="long", expires_in=2 * 86400, batch=db.batch(), after=db.enqueue(**later))
    enqueue_each(db.store, [later | {"fair_key": "big", "unique_key": str(key)} for key in range(size)])
    db.follow_up()
    return worker


def efforts_of_a_working_day(db, admin, backlog):
    other = add_backlogs(db, backlog)
    worker, found = db.worker(queues=["served", "vacant", "wild*"], supervisor_id=SUPERVISOR), {}

    def measure(name, action):
        # InnoDB counts the rows that are added, but a flush makes it go back to the statistics that it has stored.
        admin.run_script(f"FLUSH TABLES {', '.join(TABLES)}")
        found[name] = effort(db, action)

    def run(name, count, **options):
        ids = [db.enqueue(queue="served", **options) for _ in range(count)]
        db.advance(2)
        measure(name, lambda: (db.store.dispatch(100), worker.drain()))
        assert {db.state(job_id) for job_id in ids} == {"finished"}

    run("plain", 2)
    run("scheduled", 1, wait=1)
    run("limited", 4, concurrency_key="two", concurrency_limit=2)
    run("unique", 2, unique_key="once")
    run("ordered", 2, order_key="short")
    run("debounced", 2, debounce_key="once", wait=1)
    run("fair", 3, fair_key="small")
    run("tied", 2, batch=db.batch(), after=db.enqueue(queue="served"))

    expiring = db.enqueue(queue="unserved", expires_in=1)
    db.advance(2)
    measure("expired", db.store.follow_up)
    assert db.state(expiring) == "cancelled"

    first, second, third = db.enqueue_many(3, queue="served", concurrency_key="mutex")
    assert worker.claim(3) == [first]
    measure("handed over", lambda: worker.record(first, idle=1))
    measure("failed", lambda: worker.record(second, "failed", error="no"))
    for change in (db.store.cancel, db.store.retry, db.store.discard):
        measure(change.__name__, partial(change, [second, third]))
    measure("idle", lambda: (worker.claim(), db.store.peek(worker.id)))
    measure("supervised", lambda: (db.store.list_cancelled(SUPERVISOR), db.store.list_needs(SUPERVISOR)))
    measure("cleared", lambda: db.store.clear_finished(86400, 100))
    measure("promoted", other.crash)
    measure("published", lambda: db.declare("rated", rate_to=2, rate_per=86400, rate_key="spent"))
    return found


def test_statistics_from_an_empty_queue_make_no_call_read_a_backlog(blank_db):
    db = blank_db
    db.migrate()
    db.set_clock()
    db.link.run_script("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    for table in TABLES:
        db.link.run_script(f"ALTER TABLE {table} STATS_AUTO_RECALC = 0; ANALYZE TABLE {table}")
    with closing(db.server.connect(db.name)) as admin:
        usual = efforts_of_a_working_day(db, admin, 2)
        db.empty()
        found = efforts_of_a_working_day(db, admin, BACKLOG)
    assert {name: (found[name], usual[name]) for name in usual if found[name] > usual[name] + BACKLOG / 2} == {}
