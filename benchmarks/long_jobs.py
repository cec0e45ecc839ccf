"""Steps, checkpoints, sleeps, signals, children, progress and completing; and other queues' steps and children."""

import functools
import statistics
import time

from benchmarks import app, kinds
from benchmarks.bench import fresh_database
from benchmarks.draining import deployed, drain, drain_stored
from benchmarks.peers import Contender, Trial
from benchmarks.ties.figures import scaled
from benchmarks.ties.peers import DBOS
from tests.support.database import wait_until

STEPS = 10
CHILDREN = 1000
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
        rate, used = drain(db, site, [task.job(steps, *arguments)] * scaled(jobs), "--threads", threads)
    return {f"{name}, steps/s": rate * steps, f"{name}, commits/step": used / steps}


def peer_steps(peer, settings, db, folder):
    jobs = scaled(peer.drain_jobs)
    trial = Trial(peer, db, folder, jobs, BENCH_STEPS=str(STEPS), **settings)
    trial.do("stepped")
    seconds, used = trial.drain()
    return {"10 steps, steps/s": jobs * STEPS / seconds, "10 steps, commits/step": used / jobs / STEPS}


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


def children(db, folder):
    """One parent at a time, from its enqueue to its end. The plain jobs are enqueued and run by the same worker."""

    def rate(jobs, count):
        started = time.time()
        first = app.client.enqueue_all(jobs)[0]
        time.sleep(0.05 + count / 5000)  # Asking meanwhile would slow the worker.
        wait_until(lambda: db.counts().keys() == {"finished"})
        (latest,) = db.query("SELECT id FROM sqlq_jobs WHERE id >= :id ORDER BY finished_at DESC LIMIT 1", id=first)
        return count / (db.job(*latest).finished_at.timestamp() - started)

    found = {}
    with deployed(db, folder) as site:
        site.supervise().ready()
        for count, rounds in ((10, 30), (CHILDREN, 15), (10_000, 3)):
            pairs = [
                (rate([app.spawning.job(count)], count), rate(map(app.nothing.job, range(count)), count))
                for _ in range(rounds)
            ]
            joined, plain = map(statistics.median, zip(*pairs, strict=True))
            found[f"{count:,} children, jobs/s"] = joined
            found[f"{count:,} children, % of as many plain jobs"] = 100 * joined / plain
    backlog = kinds.rate(db.kind, db.server, app.nothing.job, scaled(kinds.JOBS[db.kind]))
    return found | {"1,000 children, % of a backlog's drain": 100 * found["1,000 children, jobs/s"] / backlog}


def peer_children(db, folder):
    trial = Trial(DBOS, db, folder, CHILDREN + 1)
    trial.do("spawning")
    return {"1,000 children, jobs/s": CHILDREN / trial.drain()[0]}


def progress(db, folder):
    with deployed(db, folder) as site:
        site.supervise().ready()
        job = db.wait_for(app.counting.delay(scaled(1_000_000)).id, "finished")
        # A worker numbers its calls that store steps, and this job's are its first.
        ((writes,),) = db.query("SELECT checkpoint_seq FROM sqlq_long_jobs WHERE job_id = :id", id=job.id)
        watched = app.ticking.delay(scaled(40)).watch(60)
        delays = [time.time() - each.progress for each in watched if each.progress and each.state == "claimed"]
        return {
            "a watcher's delay, median ms": 1000 * statistics.median(delays),
            "a watcher's delay, most ms": 1000 * max(delays),
            "a million set_progress, s": job.run_time,
            "a million set_progress, writes": writes,
        }


def measurements():
    yield "children", "postgres", DBOS.name, peer_children
    for peer, settings in PEERS:
        yield "10 steps", "postgres", peer.name, functools.partial(peer_steps, peer, settings)
    for kind in kinds.JOBS:
        for name in STEPPED:
            yield name, kind, "pysqlq", functools.partial(stepped, name)
        for measure in (completing, signals, sleepers, children, progress):
            yield measure.__name__, kind, "pysqlq", measure
