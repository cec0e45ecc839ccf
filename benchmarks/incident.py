"""Finding jobs among a million, and reading a day's figures."""

import json
import time

from pysqlq import Client
from pysqlq.web import create_app

JOBS = 1_000_000
TASKS = 50


def seconds(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def fill(db):
    """The job to be found is the oldest. Each quarter hour of the last day has attempts of every task."""
    db.migrate()
    db.declare("mail", positions={"user_id": 0, "to": 1})
    for first in range(0, JOBS, 10_000):
        args = [json.dumps([number, f"user{number}@example.com"]) for number in range(first, first + 10_000)]
        db.store.enqueue_all(json.dumps([{"task": "mail", "args": args}]))
    now = int(time.time())
    for quarter in range(96):
        rows = [
            f"({now - 900 * quarter - 20}, 'task {task}', 'finished', {n * 100}, {n}, 1, {n / 10}, {n / 1000})"
            for task in range(TASKS)
            for n in range(1, 10)
        ]
        columns = "taken_at, task, outcome, run_bucket, wait_bucket, jobs, run_seconds, wait_seconds"
        db.query(f"INSERT INTO sqlq_tallies ({columns}) VALUES {', '.join(rows)}")
    while db.store.fold_tallies(10_000):
        pass


def measure(db, _folder):
    fill(db)
    client = Client(db.url)
    web = create_app(client, authorize=lambda request: True).test_client()

    def search(**filters):
        assert len(list(client.jobs(**filters))) == 1

    def page(path):
        assert web.get(path).status_code == 200

    page("/limits")
    found = {
        "a whole search by text, s": seconds(lambda: search(text="user0@example")),
        "a whole search by argument, s": seconds(lambda: search(args={"user_id": 777_777})),
        "a whole search by an argument of one digit, s": seconds(lambda: search(args={"user_id": 7})),
    }
    paths = ("/jobs", "/jobs?q=nobody", "/jobs/discard", "/tasks?span=day", "/?span=day", "/metrics")
    found |= {f"the page {path}, s": seconds(lambda path=path: page(path)) for path in paths}
    client.close()
    return found


def measurements():
    for kind in ("postgres", "sqlite", "mariadb"):
        yield "incident", kind, "pysqlq", measure
