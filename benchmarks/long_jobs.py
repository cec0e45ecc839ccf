"""Steps, checkpoints, sleeps, signals and completing; and other queues' steps."""

import functools
import time

from benchmarks import app, kinds
from benchmarks.bench import fresh_database
from benchmarks.draining import deployed, drain, drain_stored
from benchmarks.peers import Contender, Trial
from benchmarks.ties.figures import scaled
from benchmarks.ties.peers import DBOS
from tests.support.database import wait_until

STEPS = 10
ABSURD = Contender(
    "Absurd", "postgres", "with_absurd.py", 600, "SELECT 1 FROM absurd.t_default WHERE state <> 'completed' LIMIT 1"
)
PEERS = [
    (ABSURD, {"BENCH_THREADS": "1", "BENCH_BATCH": "100"}),
    (DBOS._replace(drain_jobs=300), {"BENCH_THREADS": "500"}),
]
# The task, its jobs, the steps of each, its other arguments, and the worker's threads.
STEPPED = {
    "10 steps": (app.stepped, 2000, STEPS, (), 3),
    "10 steps on 25 threads": (app.stepped, 5000, STEPS, (), 25),
    "10 async steps": (app.stepped_async, 5000, STEPS, (), 3),
    "1 step": (app.stepped, 10_000, 1, (), 3),
    "5,000 steps": (app.stepped, 3, 5000, (), 3),
    "10 steps of 100 kB": (app.stepped, 200, STEPS, (100_000,), 3),
    "1,000 checkpoints": (app.checkpointed, 15, 1000, (), 3),
}


def stepped(name, db, folder):
    task, jobs, steps, arguments, threads = STEPPED[name]
    with deployed(db, folder) as site:
        rate, commits = drain(db, site, [task.job(steps, *arguments)] * scaled(jobs), "--threads", threads)
    return {f"{name}, steps/s": rate * steps, f"{name}, commits/step": commits / steps}


def peer_steps(peer, settings, db, folder):
    jobs = scaled(peer.drain_jobs)
    trial = Trial(peer, db, folder, jobs, BENCH_STEPS=str(STEPS), **settings)
    trial.do("stepped")
    seconds, commits = trial.drain()
    return {"10 steps, steps/s": jobs * STEPS / seconds, "10 steps, commits/step": commits / jobs / STEPS}


def completing(db, _folder):
    """Beside jobs that make the same write without completing."""

    def rate(job_of):
        with fresh_database(db.kind, db.server) as (fresh, folder), deployed(fresh, folder) as site:
            fresh.query("CREATE TABLE payments (value integer)")
            return drain(fresh, site, map(job_of, range(scaled(10_000))))[0]

    without, found = rate(app.writing.job), rate(lambda value: app.completing.job(value, True))
    return {"completing, jobs/s": found, "completing, % of the same write without": 100 * found / without}


def suspended(db, site, task, jobs, state):
    """Runs that many jobs until they all wait. Returns their ids, and how many went to wait each second."""
    supervisor = site.supervise().ready()
    db.store.pause("default")
    ids = app.client.enqueue_all([task.job()] * jobs)
    db.store.resume("default")
    started = time.monotonic()
    while db.state(ids[-1]) != state:
        time.sleep(0.1)
    wait_until(lambda: db.counts() == {state: jobs})
    rate = jobs / (time.monotonic() - started)
    supervisor.stop()
    return ids, rate


def signals(db, folder):
    with deployed(db, folder) as site:
        ids, _ = suspended(db, site, app.receiving, scaled(5000), "blocked")
        started = time.monotonic()
        for job_id in ids:
            app.client.signal(job_id, "go")
        sent = len(ids) / (time.monotonic() - started)
        return {
            "signals sent, /s": sent,
            "signalled jobs resumed, jobs/s": len(ids) / drain_stored(db, site, ids).seconds,
        }


def sleepers(db, folder):
    jobs = scaled(kinds.JOBS[db.kind])
    with deployed(db, folder) as site:
        _, rate = suspended(db, site, app.sleeping, scaled(100_000), "scheduled")
        beside = drain(db, site, map(app.nothing.job, range(jobs)))[0]
    plain = kinds.rate(db.kind, db.server, app.nothing.job, jobs)
    return {"going to sleep, jobs/s": rate, "beside 100,000 sleepers, % of plain": 100 * beside / plain}


def measurements():
    for peer, settings in PEERS:
        yield "10 steps", "postgres", peer.name, functools.partial(peer_steps, peer, settings)
    for kind in kinds.JOBS:
        for name in STEPPED:
            yield name, kind, "pysqlq", functools.partial(stepped, name)
        for measure in (completing, signals, sleepers):
            yield measure.__name__, kind, "pysqlq", measure
