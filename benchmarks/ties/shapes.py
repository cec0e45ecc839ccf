"""Each function stores one shape of work, and says what must come of it."""

from itertools import pairwise
from typing import NamedTuple

from benchmarks import app
from benchmarks.ties.figures import SMALL_BATCH


class Work(NamedTuple):
    ids: list[int]  # of every job that must run
    waits: list[tuple[int, int]]  # the second job of each must not start before the first has finished
    result: int | None = None  # of the last job


def store_batch(members):
    with app.client.batch(on_success=app.callback.job()) as batch:
        return batch.add(map(app.nothing.job, range(members)))


def batches(db, count, members):
    groups = [[member.id for member in store_batch(members)] for _ in range(count)]
    callbacks = [
        job_id
        for (job_id,) in db.query("SELECT id FROM sqlq_jobs WHERE task = :task ORDER BY id", task=app.callback.name)
    ]
    waits = [(member, callback) for group, callback in zip(groups, callbacks, strict=True) for member in group]
    return Work(sorted([*(member for member, _ in waits), *callbacks]), waits)


def one_batch(db, size):
    return batches(db, 1, size)


def small_batches(db, size):
    return batches(db, size // SMALL_BATCH, SMALL_BATCH)


def chain(db, size, task=app.nothing):
    ids = [task.delay().id]
    while len(ids) < size:
        ids.append(task.using(after=ids[-1]).delay().id)
    return Work(ids, list(pairwise(ids)))


def chain_with_inputs(db, size):
    return chain(db, size, app.one_more)._replace(result=size)


def fan_out(db, size):
    parent = app.nothing.delay().id
    dependents = app.client.enqueue_all(map(app.nothing.using(after=parent).job, range(size)))
    return Work([parent, *dependents], [(parent, dependent) for dependent in dependents])


def fan_in(db, size):
    parents = app.client.enqueue_all(map(app.nothing.job, range(size)))
    last = app.nothing.using(after=parents).delay().id
    return Work([*parents, last], [(parent, last) for parent in parents])


def pairs(db, size):
    parents = app.client.enqueue_all(map(app.nothing.job, range(size // 2)))
    dependents = app.client.enqueue_all(app.nothing.using(after=parent).job(parent) for parent in parents)
    return Work([*parents, *dependents], list(zip(parents, dependents, strict=True)))


def beside_a_waiting_batch(db, size):
    with app.client.batch(on_success=app.callback.job()) as batch:
        batch.add(app.nothing.using(wait=86400).job())
    return Work(app.client.enqueue_all(map(app.nothing.job, range(size))), [])
