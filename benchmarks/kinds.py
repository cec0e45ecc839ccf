"""Each kind of job's drain at default settings, as a share of the plain rate."""

import random

from benchmarks import app
from benchmarks.bench import fresh_database
from benchmarks.draining import deployed, drain

JOBS = {"postgres": 100_000, "sqlite": 100_000, "mariadb": 40_000}


def mixed(n):
    return (
        app.two_at_once.job(n // 20 % 1000)
        if n % 20 == 7
        else app.unique.job(n)
        if n % 20 == 13
        else app.nothing.job(n)
    )


KINDS = {
    "async": app.nothing_async.job,
    "Limit(2) over 1,000 keys in turn": lambda n: app.two_at_once.job(n % 1000),
    "Limit(2) over 1,000 keys at random": lambda n: app.two_at_once.job(random.Random(n).randrange(1000)),
    "under a rate": app.rated.job,
    "unique": app.unique.job,
    "ordered over 1,000 keys": lambda n: app.ordered.job(n % 1000),
    "ordered over 50 keys at random": lambda n: app.ordered.job(random.Random(n).randrange(50)),
    "fair over 1,000 keys": lambda n: app.fair.job(n % 1000),
    "fair over 10 uneven keys": lambda n: app.fair.job(int(10 * random.Random(n).random() ** 3)),
    "debounced, each with its own key": app.debounced.job,
    "with an expiry": app.expiring.job,
    "mixed": mixed,
    "each fails for good": app.failing.job,
    "1,000 queues interleaved": lambda n: app.nothing.using(queue=f"q{n % 1000}").job(n),
}


def rate(kind, server, job_of, count):
    with fresh_database(kind, server) as (db, folder), deployed(db, folder) as site:
        ending = "failed" if job_of == app.failing.job else "finished"
        return drain(db, site, map(job_of, range(count)), ending=ending)[0]


def beside_plain(name, db):
    """The two drains are made back to back, as the machine's speed drifts."""
    plain = rate(db.kind, db.server, app.nothing.job, JOBS[db.kind])
    found = rate(db.kind, db.server, KINDS[name], JOBS[db.kind] // 2)
    return {"plain, jobs/s": plain, f"{name}, jobs/s": found, f"{name}, % of plain": 100 * found / plain}


def measurements():
    for kind in JOBS:
        for name in KINDS:
            yield name, kind, "pysqlq", lambda db, _, name=name: beside_plain(name, db)
