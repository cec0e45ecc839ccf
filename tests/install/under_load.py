"""Runs `migrate` while the last release's producer and workers are busy, and times what they felt."""

import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

from tests.install.helpers import open_producer
from tests.support.database import wait_until

LONG_TASK = """
@client.task
def journey():
    current_job().step("first", lambda: 1)
    current_job().receive("go")
    note_job("mark")
"""

PRODUCER = """
import itertools, os, time
from app import client, journey, mark, note
from pysqlq import Client

sender = Client(os.environ.get("SENDER_URL"))

def live(task=mark, **options):
    return task.using(queue="live", **options)

def batch(number):
    with client.batch(f"batch {number}") as made:
        members = made.add([live().job(), live().job()])
    return [*members, live(after=made).delay()]

def dependent(number):
    return [parent := live().delay(), live(after=parent).delay()]

def signalled(number):
    sender.signal(job := live(journey).delay(), "go")
    return [job]

KINDS = [
    lambda number: [live().delay()],
    lambda number: [live(unique_key=number).delay()],
    lambda number: [client.enqueue("limited_nap", [0, number % 3], queue="live")],
    lambda number: [live(order_key=number % 2).delay()],
    lambda number: [live(fair_key=number % 3).delay()],
    lambda number: [live(debounce_key=number).delay()],
    lambda number: [live(expires_in=3600).delay()],
    lambda number: client.enqueue_all([live().job(), live().job()]),
    batch,
    dependent,
    signalled,
]

for number, enqueue in enumerate(itertools.cycle(KINDS[:3] if os.environ.get("FEW_KINDS") else KINDS)):
    if os.path.exists("latch-stop"):
        break
    started = time.monotonic()
    jobs = enqueue(number)
    took = time.monotonic() - started
    for job in jobs:
        note("enqueued", id=getattr(job, "id", job), took=took)
    time.sleep(float(os.environ["PAUSE"]) * len(jobs))
"""


class Waits(NamedTuple):
    longest_enqueue: float
    longest_pickup: float


def install_old(site, release):
    site.extend_app(LONG_TASK)
    every_second = {"task": "nothing", "queue": "live", "schedule": "every second"}
    site.configure(dispatchers=[{}], workers=[{"queues": "live"}], recurring={"beat": every_second})
    site.run("migrate", **release)


class Load:
    """Two workers, a dispatcher and a scheduler, and a producer of every kind of job in the queue `live`."""

    def __init__(self, db, site, as_producer, as_worker):
        self._db, self._site = db, site
        self._supervisor = site.supervise("-n", 2, **as_worker).ready(2)
        site.write("producer.py", PRODUCER)
        # On an emulated server the other kinds can wait for seconds even with no upgrade under way.
        pace = {"PAUSE": "0.2", "FEW_KINDS": "1"} if db.is_emulated else {"PAUSE": "0.01"}
        self._producer = site.launch([sys.executable, "producer.py"], **as_producer, **pace)
        self.wait_for_more_jobs()
        self._started = time.monotonic()

    def wait_for_more_jobs(self):
        """Waits for enough of them to include every kind."""
        enough = len(self._site.events("mark")) + 20
        wait_until(lambda: len(self._site.events("mark")) >= enough or self._producer.process.poll() is not None)
        assert self._producer.process.poll() is None, self._producer.log

    def migrate(self, *, open_for=0, **release):
        """Returns the seconds that it took, and what it said.

        With open_for, a producer's transaction is open until it has held migrate up for so many seconds.
        """
        held = open_producer(self._db) if open_for else None
        started = time.monotonic()
        migration = self._site.launch([sys.executable, "-m", "pysqlq", "migrate"], **release)
        if held:
            wait_until(lambda: "Waiting to " in migration.log or migration.process.poll() is not None, 600)
            with suppress(subprocess.TimeoutExpired):
                migration.process.wait(open_for)
            held.commit()
        assert migration.process.wait(600) == 0, migration.log
        return time.monotonic() - started, migration.log

    def finish(self):
        """Checks that each job ran once, and that no process died."""
        db, site = self._db, self._site
        self.wait_for_more_jobs()
        beats = "SELECT last_job_id FROM sqlq_schedules WHERE name = 'beat'"
        last_beat = db.query(beats)
        site.release("stop")
        assert self._producer.wait() == 0, self._producer.log
        wait_until(lambda: db.query(beats) != last_beat)
        wait_until(lambda: db.query("SELECT DISTINCT state FROM sqlq_jobs WHERE queue = 'live'") == [("finished",)])
        assert self._supervisor.stop() == 0 and "starting another" not in self._supervisor.log

        enqueued = {event["id"]: event for event in site.events("enqueued")}
        runs = site.events("mark") + site.events("start")
        assert sorted(run["id"] for run in runs) == sorted(enqueued)
        return Waits(
            max(event["took"] for event in enqueued.values() if event["at"] > self._started),
            max(run["at"] - enqueued[run["id"]]["at"] for run in runs if run["at"] > self._started),
        )
