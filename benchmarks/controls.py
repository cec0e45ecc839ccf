"""What overrides cost, and how soon they take effect."""

import statistics
import time

from benchmarks import app
from benchmarks.bench import fresh_database
from benchmarks.draining import deployed, drain
from benchmarks.kinds import JOBS

OVERRIDES = 100_000
TRIES = 15


def many_keys(db):
    """They equal the declared limit, and every job has one, so that only the cost of reading them differs."""
    with db.link.atomic():
        for key in range(OVERRIDES):
            db.store.set_override("limit", app.two_at_once.name, str(key), 2)


def throttled(db):
    db.store.set_override("throttle", "default", None, 1000)


def rate(db, job_of, prepare=lambda db: None):
    with fresh_database(db.kind, db.server) as (fresh, folder), deployed(fresh, folder) as site:
        prepare(fresh)
        while fresh.store.follow_up():
            pass
        return drain(fresh, site, map(job_of, range(JOBS[db.kind] // 2)))[0]


def beside_none(name, job_of, prepare):
    def measure(db, _folder):
        without, found = rate(db, job_of), rate(db, job_of, prepare)
        return {f"{name}, jobs/s": found, f"{name}, % of the rate without": 100 * found / without}

    return measure


def delays(db, folder):
    """From the commit of the application's transaction, with jobs so short that the worker reads far ahead."""
    starts, raised, lowered = folder / "starts", [], []
    with deployed(db, folder) as site:
        app.client.set_limit(app.stamped, 0)
        app.client.enqueue_all(map(app.stamped.job, range(TRIES * 1500)))
        site.supervise().ready()
        connection = db.application_connection()
        for _ in range(TRIES):
            starts.write_text("")
            times = []
            for limit, pause in ((None, 0.37), (0, 0.6)):
                app.client.set_limit(app.stamped, limit, connection=connection)
                connection.commit()
                times.append(time.monotonic())
                time.sleep(pause)
            stamps = list(map(float, starts.read_text().split()))
            raised.append(1000 * (min(stamps) - times[0]))
            lowered.append(1000 * (max(stamps) - times[1]))
    found = {"raised to the first start": raised, "set to 0 to the last start": lowered}
    return {f"{name}, {how.__name__} ms": how(each) for name, each in found.items() for how in (statistics.median, max)}


def measurements():
    for kind in JOBS:
        limited = beside_none("100,000 overrides", lambda n: app.two_at_once.job(n % 1000 * 100), many_keys)
        yield "overrides", kind, "pysqlq", limited
        yield "throttle", kind, "pysqlq", beside_none("a throttle that isn't reached", app.nothing.job, throttled)
        yield "delays", kind, "pysqlq", delays
