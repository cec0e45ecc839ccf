"""Each shape's drain at default settings, from the first start to the last outcome, which may be a callback's."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks import app, kinds
from benchmarks.draining import deployed, drain_stored
from benchmarks.ties import shapes
from benchmarks.ties.figures import SMALL_BATCH, beside_plain, scaled


class Case(NamedTuple):
    name: str
    store: Callable
    unit: str  # Only these are counted, though all jobs are timed.
    size: int


def cases(plain_jobs):
    return [
        Case("one batch", shapes.one_batch, "member", plain_jobs),
        Case("batches of 10", shapes.small_batches, "member", scaled(10_000) * SMALL_BATCH),
        Case("chain", shapes.chain, "link", scaled(1000)),
        Case("chain with inputs", shapes.chain_with_inputs, "link", scaled(1000)),
        Case("fan-out", shapes.fan_out, "dependent", scaled(100_000)),
        Case("fan-in", shapes.fan_in, "parent", scaled(10_000)),
        Case("pairs", shapes.pairs, "job", scaled(10_000) * 2),
        Case("beside a waiting batch", shapes.beside_a_waiting_batch, "job", plain_jobs),
    ]


def check(db, work):
    rows = db.query("SELECT id, started_at, finished_at FROM sqlq_jobs WHERE attempts > 0")
    started, finished = ({row[0]: row[column] for row in rows} for column in (1, 2))
    assert sorted(started) == work.ids, "other jobs ran than those that were due"
    assert all(finished[first] <= started[second] for first, second in work.waits), "a job started too early"
    assert app.client.wait(work.ids[-1], timeout=1) == work.result


def measure(case, plain_jobs, db, folder):
    with deployed(db, folder) as site:
        work = case.store(db, case.size)
        drained = drain_stored(db, site, work.ids)
        check(db, work)
    # This comes second because storing can be slow, and the machine's speed drifts.
    plain = kinds.rate(db.kind, db.server, app.nothing.job, plain_jobs)
    found = beside_plain(case.name, case.unit, case.size / drained.seconds, plain)
    if case.unit == "link":
        found[f"{case.name}, commits/link"] = drained.commits / case.size
        found[f"{case.name}, worker's calls/link"] = drained.calls / case.size
    return found


def measurements():
    for kind, jobs in kinds.JOBS.items():
        size = scaled(jobs)
        for case in cases(size):
            yield case.name, kind, "pysqlq", lambda db, folder, c=case, n=size: measure(c, n, db, folder)
