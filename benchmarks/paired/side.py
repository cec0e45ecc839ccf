"""One measurement, as a program that prints jobs a second. It runs on whichever release is first on its path."""

import sys
from contextlib import closing
from pathlib import Path

from benchmarks import app
from benchmarks.draining import deployed, drain, drain_stored
from benchmarks.enqueueing import one_at_a_time, rate
from tests.support.database import Database


def drain_of(job_of):
    return lambda db, site, size: drain(db, site, map(job_of, range(size)))[0]


def batch(db, site, size):
    with app.client.batch() as made:
        members = made.add(map(app.nothing.job, range(size)))
    return size / drain_stored(db, site, [member.id for member in members]).seconds


def retried(db, site, size):
    return size / drain_stored(db, site, app.client.enqueue_all(map(app.retried.job, range(size))), attempts=2).seconds


def single(db, site, size):
    return one_at_a_time(app.nothing.delay, size)


def bulk(db, site, size):
    app.client.enqueue_all([app.nothing.job()])  # A connection's first call is slow.
    return rate(size, lambda: app.client.enqueue_all(map(app.nothing.job, range(size))))


# Each kind has its measurement, and its share of the number of plain jobs, so that all take about as long.
KINDS = {
    "plain": (drain_of(app.nothing.job), 1),
    "limited": (drain_of(lambda n: app.two_at_once.job(n % 1000)), 0.5),
    "fair": (drain_of(lambda n: app.fair.job(n % 1000)), 0.5),
    "ordered": (drain_of(lambda n: app.ordered.job(n % 1000)), 0.5),
    "debounced": (drain_of(app.debounced.job), 0.5),
    "batch": (batch, 1),
    "retried": (retried, 0.1),
    "single": (single, 0.05),
    "bulk": (bulk, 2),
}

if __name__ == "__main__":
    kind, size, database, url, folder = sys.argv[1:]
    measure, share = KINDS[kind]
    with closing(Database(database, url)) as queue, deployed(queue, Path(folder)) as deployment:
        print(measure(queue, deployment, max(int(int(size) * share), 10)))
