"""Some of everything that a user of 0.1.0 can have stored, in queues that no running worker serves."""

from pysqlq.values.records import STATES, ScheduleDefinition

# For each table, the rows that running workers leave alone.
KEPT_ROWS = {
    "sqlq_job_rows": "queue <> 'live'",
    "sqlq_finished_rows": "queue <> 'live'",
    "sqlq_unique_keys": "task = 'stored'",
    "sqlq_slots": "job_id IS NOT NULL AND gate IN ('limit:k', 'rate:r')",
    "sqlq_processes": "hostname = 'elsewhere'",
    "sqlq_process_queues": "pattern = 'stored'",
    **dict.fromkeys(["sqlq_pauses", "sqlq_queues", "sqlq_tasks", "sqlq_settings", "sqlq_schedules"], "1 = 1"),
}
# On PostgreSQL a process also had the claim's notes on dead rows, which no claim needs now.
COLUMNS = {
    "sqlq_processes": "id, kind, hostname, pid, pid_scope, supervisor_id, threads, schedules, min_priority, "
    "max_priority, heartbeat_interval, alive_threshold, started_at, heartbeat_at, steady_since, finished, retried, "
    "failed, seq, suspect_id"
}
LACKS = {"postgres": [], "mysql": ["sqlq_finished_rows"], "sqlite": ["sqlq_finished_rows", "sqlq_unique_keys"]}


def store_everything(db):
    """Returns the waiting jobs by the kind of their wait."""
    details = {"queues": ["stored"], "hostname": "elsewhere", "alive_threshold": 1e6}
    db.declare("stored", queue="stored", max_attempts=9)
    db.declare("rated", queue="stored", rate_to=1, rate_per=1e6, rate_key="r")
    suspect = db.enqueue("stored")
    for _ in range(2):
        crasher = db.worker(**details)
        crasher.claim()
        crasher.crash()
    db.query(f"UPDATE sqlq_job_rows SET due_at = NULL WHERE id = {suspect}")  # It must not fall due during a test.

    worker = db.worker(**details | {"min_priority": 1})
    finished, failed, retried = (db.enqueue("stored", ["😀", 1e22], priority=1, meta={"a": 1}) for _ in range(3))
    _holder, blocked = db.enqueue_many(2, "stored", priority=1, concurrency_key="k")
    _started, over_rate = db.enqueue_many(2, "rated", priority=1)
    worker.claim()
    worker.record(finished, result='{"b": 1, "a": 2}')
    worker.record(failed, "failed", error="ValueError: no")
    worker.record(retried, "errored", error="KeyError: not yet", wait=1e6)
    db.store.cancel([db.enqueue("stored")])
    db.enqueue("stored", wait=1e6, unique_key="u")
    db.enqueue("stored", queue="paused", unique_key="v")
    db.store.pause("paused")
    db.store.put_schedule(ScheduleDefinition("leap", "0 0 29 2 *", "stored", "[1]", None, 5.0), stored=True)
    assert db.counts().keys() == set(STATES)
    return {"suspect": suspect, "limit": blocked, "rate": over_rate}


def stored_values(db, like=None):
    """Every value in those rows. Given an earlier answer, it reads only the columns that were there then."""
    found = {}
    for table, kept in KEPT_ROWS.items():
        if table not in LACKS[db.dialect]:
            rows = db.query(f"SELECT {COLUMNS.get(table, '*')} FROM {table} WHERE {kept}")
            width = len(next(iter(like[table]), ())) if like else None
            found[table] = {row[:width] for row in rows}
    assert [table for table, rows in found.items() if not rows and table != "sqlq_queues"] == []
    return found
