"""An ordinary day: jobs arrive one at a time at random moments, and the queue is nearly empty."""

import os
import statistics
import time
from contextlib import ExitStack, closing
from typing import NamedTuple

import psutil

from benchmarks import peers
from benchmarks.bench import processor_seconds
from tests.support.database import wait_until
from tests.support.proxy import Proxy

SECONDS = int(os.environ.get("BENCH_DAY_SECONDS", "10"))


class Day(NamedTuple):
    rate: int  # jobs a second
    workers: int = 1
    delay: float = 0  # the seconds that are added to each round trip
    sort: str = "plain"

    def __str__(self):
        crowd = f", {self.workers} workers" * (self.workers > 1)
        return f"{self.rate} {self.sort} a second{crowd}{f', {1000 * self.delay:g} ms away' * bool(self.delay)}"

    def suits(self, contender):
        if self.delay and contender.kind == "sqlite":
            return False
        if contender.name == "pysqlq":
            return True
        return self.sort == "plain" and (self.workers == 1 or contender.name == "graphile-worker")


DAYS = [
    Day(200),
    Day(20),
    Day(1000),
    Day(20, workers=16),
    Day(200, delay=0.001),
    Day(200, sort="limited"),
    Day(200, sort="ordered"),
]


def has_settled(process):
    """Contenders share no sign that they are ready, except that they stop being busy."""
    before = processor_seconds(process)
    time.sleep(0.5)
    return processor_seconds(process) - before < 0.15


def arrivals(trial, folder, rate, seconds):
    """Sends jobs for about that long, and gives the seconds that each waited for its start."""
    jobs, pickups = rate * seconds, folder / "pickups"
    pickups.write_text("")
    trial.do("trickle", BENCH_JOBS=str(jobs))
    wait_until(lambda: pickups.read_text().count("\n") >= jobs, 120)
    time.sleep(0.05)  # for the last outcome, and for a job that runs twice to show itself
    waits = [float(line) for line in pickups.read_text().split()]
    assert len(waits) == jobs, "not every job ran exactly once"
    return waits


def measure(day, contender, db, folder):
    with ExitStack() as opened:
        url = opened.enter_context(closing(Proxy(db.url, day.delay))).url if day.delay else db.url
        url = url.partition("?")[0]  # The proxy adds an option that only pysqlq understands.
        settings = {"BENCH_RATE": str(day.rate), "BENCH_WORKERS": str(day.workers), "BENCH_SORT": day.sort}
        trial = peers.Trial(contender, db, folder, 0, BENCH_URL=url, **settings)
        payers = {"worker": psutil.Process(opened.enter_context(trial.working()).pid)}
        if db.server:
            payers["server"] = psutil.Process(db.server.pid)
        arrivals(trial, folder, day.rate, 1)  # A connection's first calls are slow.
        wait_until(lambda: has_settled(payers["worker"]), 120)
        before = {name: processor_seconds(payer) for name, payer in payers.items()}
        waits = arrivals(trial, folder, day.rate, SECONDS)
        spent = {name: processor_seconds(payer) - before[name] for name, payer in payers.items()}
    costs = {f"{day}: {name} ms a job": 1000 * seconds / len(waits) for name, seconds in spent.items()}
    return costs | {f"{day}: median pickup, ms": 1000 * statistics.median(waits)}


def measurements():
    for day in DAYS:
        for each in peers.ALL:
            if "day" in each.measures and day.suits(each):
                yield str(day), each.kind, each.name, lambda db, folder, d=day, c=each: measure(d, c, db, folder)
