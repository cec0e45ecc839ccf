"""Deploys the application and times a drain. The paired suite also runs this on the last release's driver."""

import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from benchmarks import app
from benchmarks.bench import commits
from tests.support.site import Site


@contextmanager
def deployed(db, folder):
    with closing(Site(folder, db.url)) as site, app.client.overridden(db.url):
        site.write("app.py", Path(app.__file__).read_text())
        site.write("pysqlq.toml", 'app = "app:client"')
        site.run("migrate")
        yield site
        for supervisor in site.supervisors:
            log = supervisor.log
            assert "Traceback" not in log or "failed for good" in log or app.FIRST_ATTEMPT in log, log
            supervisor.stop()
        site.supervisors.clear()


class Drained(NamedTuple):
    seconds: float  # from the first start to the last outcome
    commits: int  # that wrote, by the database's own count
    calls: int  # that the workers made to record and claim


def worker_calls(db):
    return int(db.query("SELECT sum(seq) FROM sqlq_processes WHERE kind = 'worker'")[0][0])


def drain(db, site, jobs, *flags, workers=1, ending="finished"):
    """Jobs a second from the first start to the last outcome, and commits a job."""
    ids = app.client.enqueue_all(jobs)
    drained = drain_stored(db, site, ids, *flags, workers=workers, ending=ending)
    return len(ids) / drained.seconds, drained.commits / len(ids)


def drain_stored(db, site, ids, *flags, workers=1, ending="finished", attempts=1):
    """Runs the newest jobs, whose ids are given in order, and checks that each ran that many times."""
    db.query("INSERT INTO sqlq_pauses (queue) SELECT DISTINCT queue FROM sqlq_job_rows WHERE id >= :id", id=ids[0])
    supervisor = site.supervise(*flags, "--queues", "*").ready(workers)
    commits_before, calls_before = commits(db), worker_calls(db)
    resumed_at = datetime.now(UTC)
    db.query("DELETE FROM sqlq_pauses WHERE queue <> 'paused'")
    db.store.resume("default")  # This wakes the workers.
    (supervisor_id,) = (process.id for process in db.store.list_processes() if process.kind == "supervisor")
    while db.state(ids[-1]) not in ("finished", "failed", "cancelled") or db.store.pending(supervisor_id):
        time.sleep(0.1)
    used, calls = commits(db) - commits_before, worker_calls(db) - calls_before
    supervisor.stop()
    mine = f"FROM sqlq_jobs WHERE id >= {ids[0]} AND state = '{ending}' AND task <> 'pysqlq.batch'"
    assert db.query(f"SELECT count(*), sum(attempts), sum(crashes) {mine}") == [(len(ids), attempts * len(ids), 0)]
    first, last = (
        db.job(db.query(f"SELECT id {mine} ORDER BY {order} LIMIT 1")[0][0])
        for order in ("started_at", "finished_at DESC")
    )
    # A job keeps the start of its last attempt only.
    started_at = first.started_at if attempts == 1 else resumed_at
    return Drained((last.finished_at - started_at).total_seconds(), used, calls)
