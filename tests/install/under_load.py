"""Runs this release's `migrate` while 0.1.0's producer and workers are busy, and times what they felt."""

import sys
import time
from typing import NamedTuple

from tests.install.helpers import open_producer
from tests.support.database import wait_until

PRODUCER = """
import os, time
from app import client, mark, note

number = 0
while not os.path.exists("latch-stop"):
    number += 1
    started = time.monotonic()
    task = mark.using(queue="live", unique_key=number if number % 2 else None)
    job = task.delay() if number % 5 else client.enqueue("limited_nap", [0, number % 3], queue="live")
    note("enqueued", id=job.id, took=time.monotonic() - started)
    time.sleep(float(os.environ["PAUSE"]))
"""


class Timings(NamedTuple):
    migration: float
    longest_enqueue: float
    longest_pickup: float


def install_old(site, first_release):
    site.configure(dispatchers=[{}], workers=[{"queues": "live"}])
    site.run("migrate", **first_release)


def upgrade_under_load(db, site, as_producer, as_worker, *, open_for=0):
    """With open_for, a producer's transaction stays open for that many seconds from the start of the migration."""
    old = site.supervise("-n", 2, **as_worker).ready(2)
    site.write("producer.py", PRODUCER)
    producer = site.launch([sys.executable, "producer.py"], **as_producer, PAUSE="0.2" if db.is_emulated else "0.005")
    site.wait_for_events("mark", 20)

    held = open_producer(db) if open_for else None
    started = time.monotonic()
    migration = site.launch([sys.executable, "-m", "pysqlq", "migrate"])
    if held:
        time.sleep(open_for)
        migration.wait_for_log("Waiting to change the tables, behind ")
        assert migration.process.poll() is None
        held.commit()
    assert migration.process.wait(600) == 0, migration.log
    took = time.monotonic() - started

    site.wait_for_events("mark", len(site.events("mark")) + 20)
    site.release("stop")
    assert producer.wait() == 0, producer.log
    wait_until(lambda: db.query("SELECT DISTINCT state FROM sqlq_jobs WHERE queue = 'live'") == [("finished",)])
    assert old.stop() == 0 and "starting another" not in old.log

    enqueued = {event["id"]: event for event in site.events("enqueued")}
    runs = site.events("mark") + site.events("start")
    assert sorted(run["id"] for run in runs) == sorted(enqueued)
    return Timings(
        took,
        max(event["took"] for event in enqueued.values() if event["at"] > started),
        max(run["at"] - enqueued[run["id"]]["at"] for run in runs if run["at"] > started),
    )
