"""What overrides cost, and how soon they take effect."""

import statistics
import time
from contextlib import contextmanager
from itertools import pairwise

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


def runs(folder):
    """When each job began and ended, since the last call."""
    path = folder / "runs"
    found = sorted(tuple(map(float, line.split())) for line in path.read_text().splitlines())
    path.write_text("")
    return found


def in_ms(found):
    hows = (statistics.median, max)
    return {f"{name}, {how.__name__} ms": 1000 * how(each) for name, each in found.items() for how in hows}


@contextmanager
def stopped_backlog(db, folder, task, workers):
    """Gives a function that commits a limit and says when. The jobs are so short that workers read far ahead."""

    def set_limit(n, then_wait):
        app.client.set_limit(task, n, connection=connection)
        connection.commit()
        committed_at = time.monotonic()
        time.sleep(then_wait)
        return committed_at

    with deployed(db, folder) as site:
        app.client.set_limit(task, 0)
        app.client.enqueue_all(map(task.job, range(TRIES * 2000 * workers)))
        site.supervise("--processes", workers).ready(workers)
        connection = db.application_connection()
        yield set_limit


def stopping(db, folder):
    raised, stopped = [], []
    with stopped_backlog(db, folder, app.stamped, workers=1) as set_limit:
        for _ in range(TRIES):
            raised_at, stopped_at = set_limit(None, then_wait=0.37), set_limit(0, then_wait=0.6)
            (first, _), *_, (last, _) = runs(folder)
            raised.append(first - raised_at)
            stopped.append(last - stopped_at)
    return in_ms({"raised to the first start": raised, "set to 0 to the last start": stopped})


def lowering(db, folder):
    lowered = []
    with stopped_backlog(db, folder, app.stamped, workers=2) as set_limit:
        for _ in range(TRIES):
            set_limit(None, then_wait=0.37)
            lowered_at = set_limit(1, then_wait=0.6)
            beside_another = [began for (_, ended), (began, _) in pairwise(runs(folder)) if began < ended]
            lowered.append(beside_another[-1] - lowered_at)
    return in_ms({"lowered to 1 to the last start beside another": lowered})


def pausing(db, folder):
    paused = []
    with stopped_backlog(db, folder, app.refusable, workers=2) as set_limit:
        for _ in range(TRIES):
            set_limit(None, then_wait=0.37)
            (folder / "refuse").touch()
            time.sleep(0.6)
            assert not (folder / "refuse").exists()
            paused.append(runs(folder)[-1][0] - float((folder / "refused").read_text()))
    return in_ms({"a paused key to the last start": paused})


def measurements():
    for kind in JOBS:
        limited = beside_none("100,000 overrides", lambda n: app.two_at_once.job(n % 1000 * 100), many_keys)
        yield "overrides", kind, "pysqlq", limited
        yield "throttle", kind, "pysqlq", beside_none("a throttle that isn't reached", app.nothing.job, throttled)
        for delays in (stopping, lowering, pausing):
            yield delays.__name__, kind, "pysqlq", delays
