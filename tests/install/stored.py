"""What storing.py leaves in a database: how to read every value of it, and how it must end."""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

from pysqlq.db.install.survey import Survey
from pysqlq.values.records import STATES, Tick
from tests.support.database import SqlWorker

# The counts of outcomes are compared through their listings. On PostgreSQL, version 1 also had notes on dead rows,
# which no claim needs.
_UNREAD_TABLES = {"sqlq_ledger", "sqlq_scratch", "sqlq_samples", "sqlq_tallies", "sqlq_task_stats"}
_UNREAD_COLUMNS = {
    f"sqlq_processes.{name}" for name in ("finished", "retried", "failed", "dead_entries", "floor_id", "floor_until")
}


def run_on(db, release, program):
    """Runs a program of this folder in the environment of a release, and returns the JSON that it prints."""
    command = [sys.executable, Path(__file__).with_name(program), db.kind, db.url]
    return json.loads(subprocess.check_output(command, env=os.environ | release))


def store_everything(db, release):
    stored = SimpleNamespace(**run_on(db, release, "storing.py"))
    assert {state for (state,) in db.query("SELECT DISTINCT state FROM sqlq_jobs")} == set(STATES)
    return stored


def stored_columns(db):
    """The columns of each table that the database has at this moment."""
    objects, columns = Survey(db.link).objects, defaultdict(list)
    for sort, name in objects:
        table = name.partition(".")[0]
        is_read = table not in _UNREAD_TABLES and name not in _UNREAD_COLUMNS
        if sort == "column" and ("table", table) in objects and is_read:
            columns[table].append(name)
    return columns


def stored_values(db, columns):
    return {
        table: set(map(repr, db.query(f"SELECT {', '.join(names)} FROM {table}"))) for table, names in columns.items()
    }


def assert_same_counts(db, stored):
    assert list(db.store.list_samples(0)[-1][1:4]) == stored.totals
    if hasattr(stored, "figures"):
        assert sorted(list(row) for row in db.store.list_task_stats(None) if row.task) == stored.figures


def run_to_the_end(db, stored):
    """Lets the time of every wait pass, and runs all that then can."""
    waits = db.query("SELECT wait_kind, id FROM sqlq_jobs WHERE queue = 'stored' AND wait_kind IS NOT NULL")
    assert dict(waits) == stored.waiting
    assert [gate.name for gate in db.store.list_gates() if gate.waiters] == ["limit:k", "rate:r"]
    assert db.enqueue("stored", unique_key="u") == stored.later

    process_id, seq = stored.worker
    outcomes = [json.dumps({"id": job_id, "outcome": "finished"}) for job_id in stored.claimed]
    db.store.work(process_id, seq + 1, outcomes, 0, 0)
    db.set_clock(int(time.time() + 2e6))
    db.store.dispatch(500)
    db.follow_up()
    db.store.resume("paused")
    ran = SqlWorker(db.store, 201, {"queues": ["stored", "paused"], "min_priority": -1}).drain()
    expected = [stored.waiting["limit"], stored.waiting["rate"], stored.retried, stored.later, stored.paused]
    assert sorted(set(ran) - {stored.waiting["suspect"]}) == sorted(expected)
    assert (db.job(stored.retried).attempts, db.job(stored.retried).args) == (2, ["😀", 1e22])

    (leap,) = db.store.list_schedules()
    ticked = db.store.tick_all(201, [Tick(leap.definition, True, db.now, db.now + 1)])
    assert (db.job(ticked["leap"]).task, db.job(ticked["leap"]).args) == ("stored", [1])
    if hasattr(stored, "batch"):
        _run_ties_and_long_jobs(db, stored)


def _run_ties_and_long_jobs(db, stored):
    assert [db.state(job_id) for job_id in (stored.expiring, *stored.cancelled)] == ["cancelled"] * 3
    a, another_a, b = stored.fair
    assert SqlWorker(db.store, 202, {"queues": ["fair"]}).claim() == [a, b, another_a]

    db.store.deregister(stored.completer, crashed=True)
    assert (db.state(stored.completed), db.job(stored.completed).result) == ("finished", "paid")

    assert db.progress(stored.batch) == ("blocked", 2, 1, 1, 0, 0)
    worker = SqlWorker(db.store, 203, {"queues": ["tied"]})
    claimed = worker.claim()
    assert not {*stored.ordered, stored.callback, stored.dependent} & set(claimed)
    assert [db.job(job_id).args for job_id in stored.debounced] == [[2], [2]]
    assert len(set(stored.debounced) & set(claimed)) == 1
    steps = {step.name: step.value for step in db.store.list_steps(stored.sleeper)}
    assert {'"kept"', "7"} <= set(steps.values())
    assert worker.save(stored.sleeper, "sleep", "night", wait=1e6)[0] == "done"
    assert worker.save(stored.receiver, "receive", "go") == ("done", '"sent before"')
    worker.work([{"id": job_id, "outcome": "finished"} for job_id in claimed])
    assert [each.result for each in db.store.list_inputs(stored.dependent)] == ['"from the parent"', None]

    db.store.retry(stored.ordered[:1])
    ran = worker.drain()
    assert sorted(ran) == sorted([*stored.ordered, stored.callback, stored.dependent])
    assert [job_id for job_id in ran if job_id in stored.ordered] == stored.ordered
    assert db.progress(stored.batch) == ("finished", 2, 0, 2, 0, 0)
    assert db.store.use_form("form")[0] == 2
    assert db.store.list_damage() == {}
