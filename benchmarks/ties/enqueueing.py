"""Storing batches and dependents while no worker runs, each beside the plain call that does as much."""

from benchmarks import app, kinds
from benchmarks.enqueueing import rate
from benchmarks.ties.figures import SMALL_BATCH, scaled
from benchmarks.ties.shapes import store_batch


def store_plain(count):
    return app.client.enqueue_all(map(app.nothing.job, range(count)))


def compare(name, unit, tied, plain):
    return {f"{name}, {unit}/s": tied, f"{name}, plain {unit}/s": plain, f"{name}, % of plain": 100 * tied / plain}


def measure(db):
    members, batches, singles = scaled(kinds.JOBS[db.kind]), scaled(500), scaled(1500)
    with app.client.overridden(db.url):
        app.client.migrate()
        app.client.publish()
        # A connection's first call of each kind is slow.
        store_batch(SMALL_BATCH)
        app.nothing.using(after=app.nothing.delay()).delay()
        parents = store_plain(singles)
        found = compare(
            "enqueue one batch",
            "jobs",
            rate(members, lambda: store_batch(members)),
            rate(members, lambda: store_plain(members)),
        )
        found |= compare(
            "enqueue batches of 10",
            "groups",
            rate(batches, lambda: [store_batch(SMALL_BATCH) for _ in range(batches)]),
            rate(batches, lambda: [store_plain(SMALL_BATCH) for _ in range(batches)]),
        )
        found |= compare(
            "enqueue single dependents",
            "jobs",
            rate(singles, lambda: [app.nothing.using(after=parent).delay(parent) for parent in parents]),
            rate(singles, lambda: [app.nothing.delay(parent) for parent in parents]),
        )
    # A batch and its callback are both blocked, and the first calls left one batch and one dependent more.
    assert db.counts()["blocked"] == 2 * (batches + 2) + singles + 1
    assert db.query("SELECT count(batch_id) FROM sqlq_jobs") == [(members + (batches + 1) * SMALL_BATCH,)]
    return found


def measurements():
    for kind in kinds.JOBS:
        yield "enqueue", kind, "pysqlq", lambda db, _: measure(db)
