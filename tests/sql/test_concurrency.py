"""Many connections at once. Calls go straight to the link, so that no retry in the driver hides a deadlock."""

import json
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from pysqlq.db.connect import borrow
from pysqlq.store import Store
from tests.support.database import wait_until

LIMITS = {"hot": 1, "warm": 3} | {f"cold {number}": 1 for number in range(30)}


class NoRetries(Store):
    def _call(self, operation, /, **parameters):
        return self.link.call(operation, parameters)


def pause_after(polled_at):
    """On a busy or an emulated server polls come less often, as work does. They would otherwise crowd the work out."""
    return min(max(10 * (time.monotonic() - polled_at), 0.02), 1)


class Rush:
    def __init__(self, db, transactions):
        self.db = db
        self.transactions = transactions
        self.lock = threading.Lock()
        self.running, self.runs = Counter(), Counter()
        self.committed = set()
        self.over = threading.Event()

    def produce(self, number, connection):
        chance, store = random.Random(number), NoRetries(borrow(connection))
        for transaction in range(self.transactions):
            ids = []
            for position in range(4):
                key = chance.choice(["hot", "warm", None, chance.choice(list(LIMITS))])
                options = {"concurrency_key": key, "concurrency_limit": LIMITS.get(key), "queue": chance.choice("ab")}
                options |= {"wait": chance.choice([0, 0, 0.01]), "priority": chance.randrange(3)}
                if position == 0:
                    options["unique_key"] = f"{number} {transaction}"
                ids.append(store.enqueue("task", json.dumps([key]), json.dumps(options)))
            time.sleep(chance.random() * 0.02)  # the transaction stays open while others work
            if chance.random() < 0.2:
                connection.rollback()
            else:
                connection.commit()
                self.committed.update(ids)

    def work(self, worker):
        chance, held = random.Random(worker.id), []
        while not self.over.is_set():
            outcomes = [{"id": job_id, "outcome": chance.choice(["finished"] * 4 + ["released"])} for job_id, _ in held]
            with self.lock:
                self.running.subtract(key for _, key in held)
                self.runs.update(each["id"] for each in outcomes if each["outcome"] == "finished")
            polled_at = time.monotonic()
            due = outcomes or worker.store.peek(worker.id) == 0
            held = [(claim.id, json.loads(claim.args)[0]) for claim in worker.work(outcomes, 3, 3)] if due else []
            with self.lock:
                self.running.update(key for _, key in held)
                assert all(self.running[key] <= limit for key, limit in LIMITS.items())
            self.over.wait(0.002 if due else pause_after(polled_at))

    def dispatch(self, store):
        while not self.over.is_set():
            polled_at = time.monotonic()
            store.dispatch(20)
            self.over.wait(pause_after(polled_at))


@pytest.mark.usefixtures("only_real_deadlocks")
@pytest.mark.parametrize(
    ("isolation", "history"), [("REPEATABLE READ", 0), ("READ COMMITTED", 0), ("REPEATABLE READ", 20000)]
)
def test_no_limit_is_exceeded_nothing_strands_and_nothing_deadlocks(db, isolation, history):
    db.enqueue_many(history // 5 if db.is_emulated else history, wait=86400)
    rush = Rush(db, transactions=3 if db.is_emulated else 20)
    workers = [db.worker(own_connection=True) for _ in range(8)]
    connections = [db.application_connection() for _ in range(8)]
    for worker in workers:
        worker.store = NoRetries(worker.store.link)
    for connection in connections if db.dialect != "sqlite" else ():
        scope = "SESSION CHARACTERISTICS AS" if db.dialect == "postgres" else "SESSION"
        connection.cursor().execute(f"SET {scope} TRANSACTION ISOLATION LEVEL {isolation}")
        connection.commit()

    with ThreadPoolExecutor(18) as threads:
        helpers = [threads.submit(rush.work, worker) for worker in workers]
        helpers += [threads.submit(rush.dispatch, NoRetries(db.connect())) for _ in range(2)]
        try:
            list(threads.map(rush.produce, range(8), connections))
            finished, progressed_at = 0, time.monotonic()
            while finished < len(rush.committed) and not any(helper.done() for helper in helpers):
                assert time.monotonic() < progressed_at + 60, f"stranded: {db.counts()}"
                if (now_finished := db.store.list_samples(0)[-1].finished) > finished:
                    finished, progressed_at = now_finished, time.monotonic()
                time.sleep(0.05)
        finally:
            rush.over.set()
        for helper in helpers:
            helper.result()
    assert db.counts()["finished"] == len(rush.committed)
    assert rush.runs == Counter(rush.committed)


@pytest.mark.only("mysql")
def test_the_driver_repeats_a_call_that_the_server_undid_to_break_a_deadlock(db):
    first, second = db.enqueue(), db.enqueue()
    worker = db.worker(own_connection=True)
    worker.work([], 1)
    application = db.application_connection()
    # The server undoes the transaction that has written less.
    db.store_on(application).enqueue_all(json.dumps([{"task": "ballast", "args": ["[]"] * 200}]))
    application.cursor().execute(f"SELECT id FROM sqlq_job_rows WHERE id = {first} FOR UPDATE")

    with ThreadPoolExecutor(1) as threads:
        call = threads.submit(worker.work, [{"id": first, "outcome": "finished"}], 1)
        wait_until(lambda: not db.query("SELECT id FROM sqlq_processes FOR UPDATE SKIP LOCKED"))
        application.cursor().execute("SELECT id FROM sqlq_processes FOR UPDATE")
        application.rollback()
        assert [claim.id for claim in call.result()] == [second]
    assert db.job(first).state == "finished"
