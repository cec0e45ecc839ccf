"""Upgrades the real 0.1.0 while it works. Run it by name and alone, as it times what the queue's users would feel."""

import sys
import time

from tests.install.helpers import catalog, open_producer
from tests.install.stored import store_everything, stored_values
from tests.support.database import wait_until

LONGEST_WAIT = 2.0
OPEN_FOR = 10.0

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


def test_the_first_release_is_upgraded_under_load(blank_db, first_release, user, site_on, another_db):
    db, site = blank_db, site_on(blank_db.url)
    site.configure(dispatchers=[{}], workers=[{"queues": "live"}])
    site.run("migrate", **first_release)
    as_worker, as_producer = (first_release | {"PYSQLQ_DATABASE_URL": user(role)} for role in ("worker", "producer"))
    store_everything(db)
    before = stored_values(db)

    old = site.supervise("-n", 2, **as_worker).ready(2)
    site.write("producer.py", PRODUCER)
    producer = site.launch([sys.executable, "producer.py"], **as_producer, PAUSE="0.2" if db.is_emulated else "0.005")
    site.wait_for_events("mark", 20)
    loaded_at = time.monotonic()

    held = None if db.dialect == "sqlite" else open_producer(db)
    migration = site.launch([sys.executable, "-m", "pysqlq", "migrate"])
    if held:
        time.sleep(OPEN_FOR)
        migration.wait_for_log("Waiting to change the tables, behind ")
        assert migration.process.poll() is None
        held.commit()
    assert migration.process.wait(600) == 0, migration.log

    site.wait_for_events("mark", len(site.events("mark")) + 20)
    site.release("stop")
    assert producer.wait() == 0, producer.log
    wait_until(lambda: db.query("SELECT DISTINCT state FROM sqlq_jobs WHERE queue = 'live'") == [("finished",)])
    assert old.stop() == 0 and "starting another" not in old.log

    enqueued = {event["id"]: event for event in site.events("enqueued")}
    runs = site.events("mark") + site.events("start")
    assert sorted(run["id"] for run in runs) == sorted(enqueued)
    longest_enqueue = max(event["took"] for event in enqueued.values() if event["at"] > loaded_at)
    longest_pickup = max(run["at"] - enqueued[run["id"]]["at"] for run in runs if run["at"] > loaded_at)
    print(
        f"{len(runs)} jobs; longest enqueue {longest_enqueue:.2f} s, longest wait for a worker {longest_pickup:.2f} s"
    )
    assert max(longest_enqueue, longest_pickup) < LONGEST_WAIT

    assert stored_values(db, like=before) == before
    (fresh := another_db()).migrate()
    assert catalog(db) == catalog(fresh)

    site.run("migrate", **first_release)
    for release in (as_worker, {"PYSQLQ_DATABASE_URL": as_worker["PYSQLQ_DATABASE_URL"]}):
        job_id = db.enqueue("add", [1, 2], queue="live")
        site.drain(**release)
        assert db.job(job_id).result == 3
    assert catalog(db) == catalog(fresh)
