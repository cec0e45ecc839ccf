"""An ordinary day's pickup and cost, first with no old snapshot, and again after many jobs have run beside one."""

import os
import random
import statistics
import time

import psutil

from benchmarks import app
from benchmarks.bench import processor_seconds
from benchmarks.draining import deployed
from tests.support import holders
from tests.support.database import wait_until

AGE = int(os.environ.get("BENCH_AGE", "1000000"))  # the jobs that run beside the snapshot
RATE = 200  # jobs a second, which arrive one at a time
SECONDS = 10
KEYS = 100
AT_ONCE = 10_000
TASKS = {
    "plain": app.timed,
    "limited": app.timed_limited,
    "ordered": app.timed_ordered,
    "retried": app.timed_retried,
    "single calls": app.timed_alone,
}


def wait_for_all(db, ids):
    for job_id in ids[-KEYS:]:  # Each key's jobs end in about their order.
        wait_until(lambda job_id=job_id: db.state(job_id) == "finished", 1800)


def trickle(db, site, task, payer):
    """The median pickup, and the payer's processor time for each job, both in milliseconds."""
    chance, ids = random.Random(1), []
    began_at = due_at = time.monotonic()
    before = processor_seconds(payer)
    while due_at < began_at + SECONDS:
        due_at += chance.expovariate(RATE)
        time.sleep(max(due_at - time.monotonic(), 0))
        ids.append(task.delay(len(ids) % KEYS, time.monotonic()).id)
    wait_for_all(db, ids)
    spent = processor_seconds(payer) - before
    pickups = [float(line) for line in (site.folder / "pickups").read_text().split()]
    (site.folder / "pickups").unlink()
    return 1000 * statistics.median(pickups), 1000 * spent / len(ids)


def run_many(db, task, count):
    """Returns the jobs a second, with the enqueueing."""
    began_at = time.monotonic()
    for _ in range(count // AT_ONCE):
        wait_for_all(db, app.client.enqueue_all(task.job(number % KEYS) for number in range(AT_ONCE)))
    return count / (time.monotonic() - began_at)


def aged(db, folder, name, holder, paused=0):
    task = TASKS[name]
    count = AGE // (10 if name == "single calls" else 1) // (5 if db.dialect == "mysql" else 1)
    with deployed(db, folder) as site:
        db.store.pause("paused")
        db.enqueue_many(paused, "nothing", queue="paused")
        supervisor = site.supervise().ready()
        # SQLite has no server, and so its work is the supervisor's children's.
        payer = psutil.Process(db.server.pid if db.server else supervisor.pid)
        fresh_rate = run_many(db, task, max(count // 20, AT_ONCE))
        fresh = trickle(db, site, task, payer)
        with holder(db):
            rate = run_many(db, task, count)
            old = trickle(db, site, task, payer)
    label = f"{name}{f', {paused:,} paused' * bool(paused)}, {holder.__name__}"
    return {
        f"{label}: pickup before, ms": fresh[0],
        f"{label}: pickup after {count:,}, ms": old[0],
        f"{label}: ms a job before": fresh[1],
        f"{label}: ms a job after {count:,}": old[1],
        f"{label}: jobs/s in bulk before": fresh_rate,
        f"{label}: jobs/s in bulk meanwhile": rate,
    }


def measurements():
    def case(kind, name, holder=holders.report, paused=0):
        title = f"{name}{' paused' * bool(paused)} {holder.__name__}"
        return title, kind, "pysqlq", lambda db, folder: aged(db, folder, name, holder, paused)

    for kind in ("postgres", "mariadb", "sqlite"):
        yield from (case(kind, name) for name in TASKS)
    yield from (case("postgres", "plain", holder) for holder in (holders.dump, holders.standby, holders.open_enqueue))
    yield case("postgres", "plain", paused=AGE)
