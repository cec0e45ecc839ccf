"""Completing a job in the application's transaction. A call that waited for that would hang its test."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from pysqlq.errors import DatabaseError, Refused
from tests.sql.test_concurrency import NoRetries
from tests.sql.test_ties_in_races import Producer, finished, on_servers

every_isolation = pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"])


class Run(Producer):
    """A worker's claim on a job, with the application's connection on which the job writes."""

    def __init__(self, db, job_id, isolation="READ COMMITTED"):
        super().__init__(db, isolation)
        self.job_id = job_id
        self.worker = db.worker(transactional=["task"])
        assert self.worker.claim(1) == [job_id]

    def pay(self):
        self.connection.cursor().execute(f"INSERT INTO orders VALUES ({self.job_id})")

    def complete(self, result='"paid"'):
        self.store.complete(self.worker.id, self.job_id, result)

    def end(self, outcome):
        if outcome == "crash":
            self.worker.crash()
        else:
            self.worker.record(self.job_id, outcome, error="no" if outcome != "finished" else None, wait=0)


@pytest.fixture(autouse=True)
def orders(db):
    db.query("CREATE TABLE orders (job_id bigint)")


def payments(db):
    return len(db.query("SELECT * FROM orders"))


@pytest.mark.parametrize("outcome", ["finished", "errored", "gave up", "discarded", "snoozed", "interrupted", "crash"])
def test_after_the_commit_the_job_finishes_whatever_happens(db, outcome):
    db.declare(wants_reports=True, rerun_interrupted=False)
    job_id = db.enqueue(concurrency_key="k", order_key="o")
    others = [db.enqueue("other", after=job_id), db.enqueue("other", order_key="o", concurrency_key="k")]
    run = Run(db, job_id)
    run.pay(), run.complete(), run.connection.commit()
    assert db.store.judge_error(run.worker.id, job_id) == "void"
    db.store.cancel([job_id])
    run.end(outcome)
    job = db.job(job_id)
    assert (job.state, job.result, job.error, payments(db)) == ("finished", "paid", None, 1)
    assert db.worker().drain() == others and "tokens" not in db.rows_left()


@pytest.mark.parametrize("outcome", ["errored", "crash"])
def test_without_the_commit_the_job_runs_again(db, outcome):
    job_id = db.enqueue()
    run = Run(db, job_id)
    run.pay(), run.complete(), run.connection.rollback()
    run.end(outcome)
    again = Run(db, job_id)
    again.pay(), again.complete(None), again.connection.commit()
    again.worker.record(job_id, result="7", completed=True)
    assert (db.state(job_id), db.job(job_id).result, payments(db)) == ("finished", 7, 1)


def test_a_success_whose_completion_was_rolled_back_is_an_error(db):
    job_id, never_completed = db.enqueue_many(2)
    run = Run(db, job_id)
    run.complete(), run.connection.rollback()
    assert run.worker.record(job_id, completed=True, idle=1) == [never_completed]
    run.worker.record(never_completed)
    job = db.job(job_id)
    assert (job.state, job.attempts, db.state(never_completed)) == ("scheduled", 1, "finished")
    assert job.error.startswith("Rolled back")


@every_isolation
@pytest.mark.parametrize("meanwhile", ["completed and cleared", "claimed", "cancelled", "ready"])
def test_a_run_that_was_given_up_for_dead_rolls_back_even_if_it_ignores_the_error(db, isolation, meanwhile):
    job_id = db.enqueue()
    stale = Run(db, job_id, isolation)
    if db.dialect != "sqlite":  # There its write would keep every other out.
        stale.connection.cursor().execute("SELECT * FROM orders WHERE false")
        stale.pay()
    stale.worker.crash()
    if meanwhile == "cancelled":
        db.store.cancel([job_id])
    elif meanwhile != "ready":
        run = Run(db, job_id)
    if meanwhile == "completed and cleared":
        run.complete(), run.connection.commit(), run.end("finished")
        assert db.store.clear_finished(0, 10) == 1
    worker = db.worker(transactional=["task"])
    before = db.job(job_id)
    stale.pay()
    with pytest.raises(DatabaseError):
        stale.complete()
    newcomer = db.enqueue(priority=-1)
    assert worker.claim(1) == [newcomer]
    stale.connection.commit()
    assert (payments(db), db.job(job_id)) == (0, before)


def test_a_job_is_completed_once_and_only_with_a_token(db):
    job_id, plain = db.enqueue(), db.enqueue("other")
    run = Run(db, job_id)
    run.pay()
    with pytest.raises(Refused, match="result is not valid JSON"):
        run.complete("paid")
    run.connection.commit()
    run.pay(), run.complete(), run.connection.commit(), run.pay()
    with pytest.raises(Refused, match="has been completed"):
        run.complete()
    run.connection.commit()
    assert run.worker.claim() == [plain] and payments(db) == 1
    with pytest.raises(Refused):
        db.store.complete(run.worker.id, plain, None)


@on_servers
@every_isolation
@pytest.mark.parametrize(
    ("outcome", "commits", "ending"),
    [
        ("crash", True, "finished"),
        ("finished", True, "finished"),
        ("gave up", True, "finished"),
        ("crash", False, "cancelled"),
        ("finished", False, "cancelled"),
        ("gave up", False, "failed"),
    ],
)
def test_an_open_completion_holds_up_nobody_and_its_job_waits(db, isolation, outcome, commits, ending):
    job_id = db.enqueue(concurrency_key="k", expires_in=60)
    run = Run(db, job_id, isolation)
    run.pay(), run.complete()
    run.end(outcome)
    neighbour, rival, worker = db.enqueue(), db.enqueue(concurrency_key="k"), db.worker(transactional=["task"])
    assert worker.claim() == [neighbour] and worker.record(neighbour, idle=5) == []
    assert (db.store.cancel([job_id]), db.store.discard([job_id]), db.store.retry([job_id])) == (1, 0, 0)
    db.store.mend()
    assert (db.state(job_id), db.job(job_id).held_by, db.store.list_damage()) == ("claimed", "an open transaction", {})
    run.connection.commit() if commits else run.connection.rollback()
    db.follow_up()
    assert (db.state(job_id), payments(db), worker.drain()) == (ending, commits, [rival])
    assert "tokens" not in db.rows_left()


@on_servers
@pytest.mark.parametrize(("outcome", "state", "crashes"), [("crash", "ready", 1), ("finished", "scheduled", 0)])
def test_a_job_whose_open_completion_rolls_back_runs_again(db, outcome, state, crashes):
    job_id = db.enqueue()
    run = Run(db, job_id)
    run.complete(), run.end(outcome), run.connection.rollback()
    db.follow_up()
    assert (db.state(job_id), db.job(job_id).crashes) == (state, crashes)


def test_large_results_of_many_completions_are_all_kept(db):
    ids, worker = db.enqueue_many(4), db.worker(transactional=["task"])
    worker.claim()
    for job_id in ids:
        db.store.complete(worker.id, job_id, json.dumps([job_id, 'é"' * 200_000], ensure_ascii=False))
    worker.crash()
    assert [db.job(job_id).result for job_id in ids] == [[job_id, 'é"' * 200_000] for job_id in ids]


def test_a_completion_that_races_a_prune_happens_once_or_not_at_all(db):
    connection, barrier = db.application_connection(), threading.Barrier(2)
    store = db.store_on(connection)

    def complete(worker_id, job_id):
        connection.cursor().execute(f"INSERT INTO orders VALUES ({job_id})")
        barrier.wait()
        with suppress(Refused):
            store.complete(worker_id, job_id, None)
        connection.commit()

    with ThreadPoolExecutor(1) as helper:
        for _ in range(5 if db.is_emulated else 30):
            job_id, worker = db.enqueue(), db.worker(transactional=["task"])
            assert worker.claim() == [job_id]
            db.store.cancel([job_id])
            completing = helper.submit(complete, worker.id, job_id)
            barrier.wait()
            worker.crash()
            completing.result()
    db.follow_up()
    assert sorted(db.query("SELECT * FROM orders")) == db.query(
        "SELECT id FROM sqlq_jobs WHERE state <> 'cancelled' ORDER BY id"
    )


@pytest.mark.only("postgres")
def test_completed_jobs_are_locked_in_id_order_with_the_others(db):
    first, second = db.enqueue_many(2)
    worker, operator = db.worker(transactional=["task"]), Producer(db)
    worker.store = NoRetries(db.connect())
    worker.claim(), db.store.complete(worker.id, second, None), operator.store.cancel([first])
    with ThreadPoolExecutor(1) as helper:
        recording = helper.submit(worker.work, finished(first, second))
        db.wait_for_a_lock_wait()
        operator.store.cancel([second]), operator.connection.commit(), recording.result()
    assert db.counts() == {"finished": 2}
