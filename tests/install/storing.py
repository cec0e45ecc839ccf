"""Stores some of everything that a user of an earlier release can have, in queues that no running worker serves.

It is a program, which runs on that release's own driver and test helpers. It prints what a test needs to know as JSON.
"""

import json
import sys

from pysqlq.version import __version__
from tests.support.database import Database, SqlWorker

LONG = 1e6
ELSEWHERE = {"hostname": "elsewhere", "alive_threshold": LONG}


def record(worker, job_id, outcome="finished", **details):
    worker.work([{"id": job_id, "outcome": outcome, **details}])


def store_as_in_version_1(db):
    details = {"queues": ["stored"], **ELSEWHERE}
    tasks = [{"name": "stored", "queue": "stored", "max_attempts": 9}]
    tasks += [{"name": "rated", "queue": "stored", "rate_to": 1, "rate_per": LONG, "rate_key": "r"}]
    db.store.publish({"tasks": tasks, "queues": [{"name": "urgent", "priority": -1}]})
    suspect = db.enqueue("stored")
    for process_id in (101, 102):
        crasher = SqlWorker(db.store, process_id, details)
        crasher.claim()
        crasher.crash()
    db.query(f"UPDATE sqlq_job_rows SET due_at = NULL WHERE id = {suspect}")  # It must not fall due during a test.

    worker = SqlWorker(db.store, 103, details | {"min_priority": 1})
    finished, failed, retried = (db.enqueue("stored", ["😀", 1e22], priority=1, meta={"a": 1}) for _ in range(3))
    holder, blocked = db.enqueue_many(2, "stored", priority=1, concurrency_key="k")
    started, over_rate = db.enqueue_many(2, "rated", priority=1)
    worker.claim()
    record(worker, finished, result='{"b": 1, "a": 2}')
    record(worker, failed, "failed", error="ValueError: no")
    record(worker, retried, "errored", error="KeyError: not yet", wait=LONG)
    db.store.cancel([db.enqueue("stored")])
    later, paused = (
        db.enqueue("stored", wait=LONG, unique_key="u"),
        db.enqueue("stored", queue="paused", unique_key="v"),
    )
    db.store.pause("paused")
    leap = {"name": "leap", "schedule": "0 0 29 2 *", "task": "stored", "args": "[1]", "options": None, "catch_up": 5.0}
    db.link.call("add_schedule", leap)
    db.store.sample(1.5)
    return {
        "worker": [worker.id, worker.seq],
        "claimed": [holder, started],
        "waiting": {"suspect": suspect, "limit": blocked, "rate": over_rate},
        "retried": retried,
        "later": later,
        "paused": paused,
    }


def store_as_in_version_2(db):
    def enqueue(task="tied", args=None, **options):
        return db.enqueue(task, args, **{"queue": "tied"} | options)

    db.store.publish({"tasks": [{"name": "unheard of"}]})
    worker = SqlWorker(db.store, 104, {"queues": ["tied"], "transactional": ["paying"], **ELSEWHERE})
    batch = db.batch()
    member, parent, first = enqueue(batch=batch), enqueue(), enqueue(order_key="o")
    sleeper, receiver, completed, unknown = enqueue(), enqueue(), enqueue("paying"), enqueue("unheard of")
    assert worker.claim() == [member, parent, first, sleeper, receiver, completed, unknown]
    last_member = enqueue(batch=batch)
    found = {
        "batch": batch,
        "callback": enqueue(after=[batch]),
        "dependent": enqueue(after=[parent, last_member]),
        "ordered": [first, enqueue(order_key="o")],
        "debounced": [enqueue(args=[n], debounce_key="d", wait=LONG) for n in (1, 2)],
        "fair": [enqueue(queue="fair", fair_key=key) for key in "aab"],
        "expiring": enqueue(queue="paused", expires_in=LONG / 2),
        "cancelled": [doomed := enqueue(wait=LONG), enqueue(after=[doomed])],
        "sleeper": sleeper,
        "receiver": receiver,
        "completed": completed,
        "completer": worker.id,
    }
    record(worker, member, run_time=0.25)
    record(worker, parent, result='"from the parent"')
    db.follow_up()
    db.store.discard([parent])

    db.query("UPDATE sqlq_tallies SET taken_at = taken_at - 60")  # Only old ones are folded.
    assert db.store.fold_tallies(100)
    record(worker, first, "failed", error="OSError: in the way", run_time=2.0)
    worker.save(sleeper, "step", "begun", value='"kept"')
    worker.save(sleeper, "checkpoint", value="7")
    worker.suspend(sleeper, "sleep", "night", wait=LONG)
    worker.suspend(receiver, "receive", "go")
    db.store.complete(worker.id, completed, '"paid"')
    record(worker, unknown, "unknown", error="Unknown task")
    db.query(f"UPDATE sqlq_job_rows SET due_at = NULL WHERE id = {unknown}")
    db.store.use_form("form")
    db.follow_up()
    db.store.signal(receiver, "go", '"sent before"')
    db.store.cancel([doomed])  # This leaves a note that nobody has followed.
    return found | {"figures": sorted(map(list, db.store.list_task_stats(None)))}


if __name__ == "__main__":
    queue = Database(*sys.argv[1:])
    stored = store_as_in_version_1(queue)
    if __version__ != "0.1.0":
        stored |= store_as_in_version_2(queue)
    print(json.dumps(stored | {"totals": list(map(int, queue.store.list_samples(0)[-1][1:4]))}))
