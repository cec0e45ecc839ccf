"""Batches and dependencies beside open transactions and other workers. A call that waited would hang its test."""

import json
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from pysqlq.db.connect import borrow
from pysqlq.errors import DatabaseError
from tests.sql.test_concurrency import NoRetries
from tests.support.database import wait_until

on_servers = pytest.mark.only("postgres", "mysql")  # SQLite has one writer at a time.
each_isolation = pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])


class Producer:
    def __init__(self, db, isolation="READ COMMITTED"):
        self.connection = db.application_connection()
        self.store = NoRetries(borrow(self.connection))
        if db.dialect != "sqlite":
            scope = "SESSION CHARACTERISTICS AS" if db.dialect == "postgres" else "SESSION"
            self.connection.cursor().execute(f"SET {scope} TRANSACTION ISOLATION LEVEL {isolation}")
            self.connection.commit()

    def enqueue(self, task="task", **options):
        return self.store.enqueue(task, None, json.dumps(options))


def finished(*job_ids):
    return [{"id": job_id, "outcome": "finished"} for job_id in job_ids]


def worker_in_a_transaction(db):
    """Its calls stay open until the connection commits, so that they can overlap another's."""
    worker, producer = db.worker(), Producer(db)
    worker.store = producer.store
    return worker, producer.connection


@on_servers
@each_isolation
@pytest.mark.parametrize("commits", [True, False])
def test_a_batch_waits_for_an_open_producer_and_no_worker_does(db, isolation, commits):
    batch = db.batch()
    member, done = db.enqueue(batch=batch), db.enqueue(after=batch)
    worker, producer = db.worker(), Producer(db, isolation)
    worker.claim()
    added = producer.enqueue(batch=batch)
    assert worker.record(member, idle=5) == [] and worker.claim() == []
    assert db.progress(batch) == ("blocked", 1, 0, 1, 0, 0)
    assert db.store.peek(worker.id) is not None
    producer.connection.commit() if commits else producer.connection.rollback()
    db.follow_up()
    assert worker.drain() == ([added, done] if commits else [done])


@on_servers
def test_a_producer_with_an_old_snapshot_cannot_add_to_a_batch_that_has_ended(db):
    batch = db.batch()
    producer = Producer(db, "REPEATABLE READ")
    producer.enqueue()
    db.follow_up()
    with pytest.raises(DatabaseError, match=r"the batch has ended|serialize"):
        producer.enqueue(batch=batch)
    other = db.batch()
    db.store.clear_finished(-1, 10)  # Neither this nor a new batch waits for the refused producer.
    producer.connection.rollback()
    db.store.discard([other])
    db.follow_up()
    assert db.rows_left() == []


@on_servers
@each_isolation
def test_a_dependent_that_commits_after_its_parent_has_ended_runs_once(db, isolation):
    parent = db.enqueue()
    worker, producer = db.worker(), Producer(db, isolation)
    worker.claim()
    dependent = producer.enqueue(after=parent)
    assert worker.record(parent, idle=5) == []
    producer.connection.commit()
    assert worker.drain() == [dependent]


@on_servers
def test_a_dependent_that_commits_while_its_parents_ending_is_open_runs_once(db):
    parent = db.enqueue()
    slow, connection = worker_in_a_transaction(db)
    slow.claim()
    connection.commit()
    slow.record(parent)
    dependent = db.enqueue(after=parent)
    other = db.worker()
    assert other.claim() == []
    connection.commit()
    db.follow_up()
    assert other.drain() == [dependent]


@on_servers
@pytest.mark.parametrize("tie", ["after", "batch"])
@pytest.mark.parametrize("order", [1, -1])
def test_the_last_two_endings_may_overlap(db, tie, order):
    batch = db.batch() if tie == "batch" else None
    jobs = db.enqueue_many(2, batch=batch)
    done = db.enqueue(after=batch or jobs)
    workers = [worker_in_a_transaction(db) for _ in jobs]
    for worker, connection in workers:
        worker.claim(1)
        connection.commit()
    for (worker, _), job_id in list(zip(workers, jobs, strict=True))[::order]:
        assert worker.record(job_id, idle=5) == []
    for _, connection in workers:
        connection.commit()
    db.follow_up()
    assert db.worker().drain() == [done]


@on_servers
def test_a_retry_that_overlaps_the_cancelling_of_a_dependent_still_brings_it_back(db):
    parent = db.enqueue()
    worker, operator = db.worker(), Producer(db)
    worker.record(*worker.claim(), "failed")
    operator.store.retry([parent])
    dependent = db.enqueue(after=parent)
    assert worker.claim() == []
    operator.connection.commit()
    db.follow_up()
    assert worker.drain() == [parent, dependent]


@pytest.mark.only("mysql")
def test_a_cancel_under_an_old_snapshot_reaches_a_newer_dependent(db):
    parent = db.enqueue()
    operator = Producer(db, "REPEATABLE READ")
    operator.store.get_job(parent)
    dependent = db.enqueue(after=parent, when="failed")
    db.follow_up()
    operator.store.cancel([parent])
    operator.connection.commit()
    assert db.worker().drain() == [dependent]


@pytest.mark.only("mysql")
@pytest.mark.parametrize("action", ["cancel", "discard"])
def test_a_change_under_an_old_snapshot_frees_a_newer_jobs_unique_key(db, action):
    operator = Producer(db, "REPEATABLE READ")
    operator.store.get_job(1)
    owner = db.enqueue(unique_key="k")
    assert getattr(operator.store, action)([owner]) == 1
    operator.connection.commit()
    assert db.store.list_damage() == {}
    assert db.state(db.enqueue(unique_key="k")) == "ready"


@on_servers
def test_a_discard_under_an_old_snapshot_reaches_a_newer_dependent(db):
    parent = db.enqueue()
    older = db.enqueue(after=parent)
    db.follow_up()
    operator = Producer(db, "REPEATABLE READ")
    operator.store.get_job(parent)
    newer = db.enqueue(after=parent, when="ended")
    operator.store.discard([parent])
    operator.connection.commit()
    assert db.worker().drain() == [newer]
    db.store.discard([older, newer])
    db.follow_up()
    assert db.rows_left() == []


@pytest.mark.only("mysql")
def test_changes_under_an_old_snapshot_act_on_jobs_as_they_are_now(db):
    batch, parent = db.batch(), db.enqueue()
    member = db.enqueue(batch=batch, after=parent)
    worker, operator = db.worker(), Producer(db, "REPEATABLE READ")
    operator.store.get_job(member)
    worker.record(*worker.claim(), result="1", idle=1)
    newer = db.enqueue(after=parent, batch=db.batch())
    assert operator.store.discard([member, newer]) == 1
    operator.connection.commit()
    operator.store.get_job(member)
    assert db.store.list_inputs(member)[0].result == "1"
    worker.record(member, "failed")
    operator.store.retry([batch])
    operator.connection.commit()
    assert worker.drain() == [member]
    db.store.clear_finished(-1, 10)
    db.store.discard([job.id for job in db.store.list_jobs(9)])
    db.follow_up()
    assert db.rows_left() == []


@on_servers
def test_a_batch_that_reopens_while_its_lock_is_held_takes_members_afterwards(db):
    batch = db.batch()
    first, second = db.enqueue_many(2, batch=batch)
    worker, operator = db.worker(), Producer(db)
    worker.work([{"id": job_id, "outcome": "failed"} for job_id in worker.claim()])
    operator.store.retry([first])
    db.store.retry([second])
    assert worker.claim() == [second]
    operator.connection.rollback()
    db.follow_up()
    db.enqueue(batch=batch)
    assert db.progress(batch) == ("blocked", 3, 2, 0, 1, 0)


def test_nothing_of_a_batch_runs_before_its_commit_or_after_its_rollback(db):
    worker, producer = db.worker(), Producer(db)
    batch = producer.enqueue("pysqlq.batch")
    producer.enqueue(batch=batch)
    producer.enqueue(after=batch)
    assert db.store.peek(worker.id) is None
    producer.connection.rollback()
    assert db.rows_left() == []


@pytest.mark.usefixtures("only_real_deadlocks")
@pytest.mark.parametrize("preserve", [True, False])
def test_with_eight_workers_each_job_runs_once_and_after_all_that_it_waits_for(db, preserve):
    db.store.publish({"settings": {"preserve_finished_jobs": preserve}})
    awaited, runs, ended, is_over = {}, Counter(), set(), threading.Event()

    def produce(seed):
        chance, producer = random.Random(seed), Producer(db, "REPEATABLE READ")
        for _ in range(2 if db.is_emulated else 6):
            outer = producer.enqueue("pysqlq.batch")
            inner = producer.enqueue("pysqlq.batch", batch=outer)
            jobs = {}
            for _ in range(20):
                parents = chance.sample(list(jobs), min(len(jobs), chance.choice([0, 0, 1, 3])))
                jobs[producer.enqueue(batch=chance.choice([outer, inner]), after=parents)] = parents
            jobs[producer.enqueue(after=outer)] = list(jobs)
            awaited.update(jobs)
            producer.connection.commit()

    def work(worker):
        held = []
        while not is_over.is_set():
            ended.update(held)
            is_due = held or worker.store.peek(worker.id) == 0
            held = [claim.id for claim in worker.work(finished(*held), 3)] if is_due else []
            for job_id in held:
                assert ended.issuperset(awaited[job_id])
                with counting:
                    runs[job_id] += 1
            is_over.wait(0 if held else 0.02)

    def clear(store):
        while not is_over.wait(0.05):
            store.clear_finished(-1, 50)

    counting = threading.Lock()
    workers = [db.worker(own_connection=True) for _ in range(8)]
    for worker in workers:
        worker.store = NoRetries(worker.store.link)
    with ThreadPoolExecutor(12) as threads:
        helpers = [
            *(threads.submit(work, worker) for worker in workers),
            threads.submit(clear, NoRetries(db.connect())),
        ]
        try:
            list(threads.map(produce, range(3)))
            wait_until(
                lambda: any(helper.done() for helper in helpers) or not db.rows_left(), 600 if db.is_emulated else 60
            )
        finally:
            is_over.set()
        for helper in helpers:
            helper.result()
    assert runs == Counter(list(awaited))
