"""A call's cost follows its batch, not the table. Measured in rows read, or in SQLite's own steps."""

import functools
import json

import pytest

from pysqlq.db.connect import borrow
from pysqlq.execution.step_cache import StepCache
from pysqlq.store import Store
from pysqlq.values.records import MAX_ID

BATCH = 50
SUPERVISOR = 99


def effort(db, action):
    if db.dialect == "sqlite":
        steps = []
        db.link.raw.set_progress_handler(lambda: steps.append(1), 10)
        action()
        db.link.raw.set_progress_handler(None, 0)
        return len(steps)
    if db.dialect == "mysql":

        def reads():
            return sum(int(value) for _, value in db.query("SHOW SESSION STATUS LIKE 'Handler_read%'"))
    else:

        def reads():
            return db.query(
                "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname LIKE 'sqlq%'"
            )[0][0]

    with db.link.atomic():
        before = reads()
        action()
        return reads() - before


def one_round(db, worker):
    db.enqueue_many(2 * BATCH)
    db.enqueue_many(2, concurrency_key="free", priority=-1)

    def action():
        claims = worker.claim(3, BATCH - 3)
        assert len(claims) == BATCH
        while claims:
            claims = [
                claim.id for claim in worker.work([{"id": each, "outcome": "finished"} for each in claims], 3, BATCH)
            ]
        db.store.peek(worker.id)
        db.store.dispatch(100)
        db.store.clear_finished(86400, 100)

    return effort(db, action)


def test_backlogs_and_stale_statistics_do_not_slow_a_claim(blank_db, pytestconfig):
    db, backlog = blank_db, pytestconfig.getoption("backlog")
    db.migrate()
    db.link.run_script(
        {
            "postgres": "ALTER TABLE sqlq_job_rows SET (autovacuum_enabled = off); ANALYZE",
            "mysql": "ALTER TABLE sqlq_job_rows STATS_AUTO_RECALC = 0; ANALYZE TABLE sqlq_job_rows;"
            "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
            "sqlite": "ANALYZE;",
        }[db.dialect]
    )
    worker = db.worker()
    when_empty = one_round(db, worker)

    db.enqueue_many(backlog)
    while claims := worker.claim(5000):
        worker.work([{"id": job_id, "outcome": "finished"} for job_id in claims])
    db.enqueue_many(3000, concurrency_key="full")
    while db.counts().get("ready"):
        worker.claim(2)
    db.enqueue_many(backlog, wait=86400)
    db.store.pause("a paused one")
    db.enqueue_many(backlog, queue="a paused one", priority=-5)
    assert db.counts()["blocked"] == 2999

    one_round(db, worker)  # PostgreSQL's first scan steps over the dead rows, and marks them
    assert one_round(db, worker) < 1.5 * float(when_empty)


@pytest.mark.only("postgres")
def test_an_old_snapshot_leaves_the_order_alone_and_slows_no_look_for_cancels(blank_db):
    db = blank_db
    db.migrate()
    db.set_clock()
    late = db.enqueue(wait=1)
    db.connect().run_script("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    worker = db.worker(supervisor_id=SUPERVISOR)
    db.enqueue_many(10_000)
    worker.work([{"id": job_id, "outcome": "finished"} for job_id in worker.claim(10_000)])
    db.enqueue_many(5)
    worker.claim(1)
    worker.claim(1)
    db.advance(1)
    db.store.dispatch(1)
    assert worker.claim(1) == [late]
    assert effort(db, lambda: db.store.list_cancelled(SUPERVISOR)) < 2000


def at_two_sizes(db, small, measure):
    """The effort of one call, after the same preparation at two sizes."""
    db.reconnect()
    if db.dialect == "mysql":
        db.link.run_script("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    found = []
    for size in (small, 10 * small):
        db.empty()
        db.set_clock()
        found.append(float(effort(db, measure(size))))
    return found


def enqueue_each(store, options):
    for start in range(0, len(options), 5000):
        jobs = [{"args": "[]"} | each for each in options[start : start + 5000]]
        store.enqueue_all(json.dumps([{"task": "task", "jobs": jobs}]))


def test_many_full_keys_do_not_slow_a_claim(db):
    def measure(keys):
        db.declare(rate_to=1, rate_per=3600)
        worker = db.worker()
        enqueue_each(db.store, [{"rate_key": str(key)} for key in range(keys)])
        while worker.claim(2000):
            pass
        first = db.enqueue("other")
        enqueue_each(db.store, [{"rate_key": str(key)} for key in range(keys)])
        return lambda: ran.append(worker.claim(3) == [first])

    ran = []
    small, large = at_two_sizes(db, 1000, measure)
    assert large < 3.5 * small  # A call passes over 1,000 jobs in the one case, and about 2,700 in the other.
    assert ran == [True, True]


def test_a_claim_counts_the_slots_of_a_wide_limit_once_and_not_for_each_job(db):
    def measure(running):
        db.enqueue_many(running + BATCH, concurrency_key="wide", concurrency_limit=1000)
        worker = db.worker()
        assert len(worker.claim(running)) == running
        return lambda: counts.append(len(worker.claim(BATCH)))

    counts = []
    small, large = at_two_sizes(db, 50, measure)
    assert large - small < 450 * BATCH / 3  # Counting for each job would read 450 more slots, BATCH times.
    assert counts == [BATCH, BATCH]


def test_a_claim_counts_a_long_window_in_few_rows(db):
    def measure(calls):
        db.declare(rate_to=calls * 5 + 1, rate_per=3600, rate_key="r")
        worker = db.worker()
        db.enqueue_many(calls * 5 + 2)
        for call in range(calls):
            if call % 20 == 0:
                db.advance(10)
            assert len(worker.claim(5)) == 5
        assert db.query("SELECT count(*) <= 202, sum(places) FROM sqlq_slots") == [(True, calls * 5)]
        return lambda: counts.append(len(worker.claim(1)))

    counts = []
    small, large = at_two_sizes(db, 25, measure)
    assert large < 4 * small
    assert counts == [1, 1]


@pytest.mark.only("postgres", "mysql")
def test_unique_jobs_that_wait_for_a_producer_soon_stand_aside(db):
    def measure(jobs):
        keys = [{"unique_key": str(key)} for key in range(jobs)]
        enqueue_each(db.store, keys)
        behind, worker = db.enqueue_many(2), db.worker()
        producer.rollback()
        enqueue_each(Store(borrow(producer)), keys)
        assert worker.claim(1) == behind[:1]
        assert db.store.get_wait(db.query("SELECT min(id) + 200 FROM sqlq_job_rows")[0][0]).wait_kind == "producer"

        def claim_and_let_go():
            assert worker.claim(1) == behind[1:]
            producer.rollback()

        return claim_and_let_go

    producer = db.application_connection()
    small, large = at_two_sizes(db, 300, measure)
    # While the producer's transaction is open, PostgreSQL keeps the old index entries of the jobs that stood aside.
    assert large < 1.5 * small + 2 * 3000 * (db.dialect == "postgres")
    db.advance(2)
    assert db.store.dispatch(10_000) > 2500


def efforts_of_every_change(db, size):
    """Takes `size` jobs through each operation that changes many at once."""
    worker, found = db.worker(), {}

    def measure(name, action):
        found[name] = effort(db, action)

    def record(outcome, **details):
        outcomes = [{"id": job_id, "outcome": outcome, **details} for job_id in ids]
        measure(outcome, lambda: worker.work(outcomes))

    ids = []
    measure("enqueue", lambda: ids.extend(db.enqueue_many(size, concurrency_key="k", concurrency_limit=size // 2)))
    for name in ("cancel", "retry", "discard"):
        measure(name, lambda name=name: getattr(db.store, name)(ids))
    ids = db.enqueue_many(size)
    measure("claim", lambda: worker.claim(size))
    record("errored", error="no", wait=60)
    measure("run_now", lambda: db.store.run_now(ids))
    worker.claim(size)
    record("failed", error="no")
    db.store.retry(ids)
    worker.claim(size)
    measure("deregister", worker.crash)
    worker = db.worker()
    worker.claim(size)
    record("finished")
    measure("clear", lambda: db.store.clear_finished(0, size))
    return found


@pytest.mark.only("sqlite")
@pytest.mark.parametrize(
    ("ready", "claimed", "finished"), [(0, 0, 0), (1, 0, 0), (1, 1, 1), (5000, 0, 0), (0, 3, 5000)]
)
def test_statistics_from_any_moment_leave_each_call_in_step_with_its_jobs(db, monkeypatch, ready, claimed, finished):
    """The application may run ANALYZE, or PRAGMA optimize, whatever the queue holds at the time."""
    monkeypatch.setattr("pysqlq.db.sqlite._CHECK_STATISTICS_EVERY", 0)
    db.enqueue_many(20_000, queue="future", wait=86400)
    expected = efforts_of_every_change(db, 200)
    db.empty()

    worker = db.worker()
    db.enqueue_many(ready + claimed + finished)
    worker.work([{"id": job_id, "outcome": "finished"} for job_id in worker.claim(finished)])
    worker.claim(claimed)
    db.query("ANALYZE")
    db.empty()
    db.enqueue_many(20_000, queue="future", wait=86400)
    found = efforts_of_every_change(db, 200)
    assert {name: (found[name], usual) for name, usual in expected.items() if found[name] > 2 * usual} == {}


@pytest.mark.only("sqlite")
def test_a_connection_that_keeps_its_statistics_still_enqueues_and_finishes_in_step(db, monkeypatch):
    """The application's own connection does, and so does a worker in another language."""
    db.enqueue()
    monkeypatch.setattr(db, "_link", borrow(db.application_connection(autocommit=True)))
    db.store = Store(db.link)
    db.query("ANALYZE")
    db.enqueue_many(20_000)
    assert effort(db, lambda: db.enqueue_many(2, unique_key="k")) < 2000

    db.query("ANALYZE")
    worker = db.worker()
    efforts = []
    for size in (200, 2000):
        outcomes = [{"id": job_id, "outcome": "finished"} for job_id in worker.claim(size)]
        efforts.append(effort(db, functools.partial(worker.work, outcomes)))
    assert efforts[1] < 12 * efforts[0]


def test_ties_cost_what_they_change_and_not_what_waits(db):
    def measure(size):
        batch, parent = db.batch(), db.enqueue(wait=3600)
        db.enqueue_many(size, batch=batch, wait=3600)
        db.enqueue_many(size, after=parent)
        db.follow_up()
        member, small = db.enqueue(batch=batch), db.batch()
        last = db.enqueue(batch=small, after=member)
        done = db.enqueue(after=small)
        db.follow_up()
        worker = db.worker()

        def action():
            ran.append(worker.drain() == [member, last, done])
            db.progress(batch)
            db.store.clear_finished(-1, 10)

        return action

    ran = []
    small, large = at_two_sizes(db, 100, measure)
    assert large < 1.5 * small
    assert ran == [True, True]


def test_a_job_with_many_parents_is_not_reviewed_as_each_one_ends(db):
    def measure(size):
        parents = db.enqueue_many(size)
        merge = db.enqueue(after=parents)
        worker = db.worker()
        worker.claim(size)

        def action():
            for parent in reversed(parents):
                worker.record(parent)
            ran.append(worker.claim() == [merge])

        return action

    ran = []
    small, large = at_two_sizes(db, 15, measure)
    assert large < 20 * small
    assert ran == [True, True]


def test_retrying_parents_one_by_one_does_not_review_their_dependent_each_time(db):
    def measure(size):
        parents = db.enqueue_many(size)
        merge = db.enqueue(after=parents)
        worker = db.worker()
        worker.work([{"id": parent, "outcome": "failed"} for parent in worker.claim(size)])
        db.follow_up()

        def action():
            claimed = []
            for parent in parents:
                db.store.retry([parent])
                claimed = worker.record(*worker.claim(1), idle=1)
            ran.append(claimed + worker.claim() == [merge])

        return action

    ran = []
    small, large = at_two_sizes(db, 20, measure)
    assert large < 14 * small
    assert ran == [True, True]


def test_a_signal_does_not_read_its_jobs_other_signals(db):
    def measure(size):
        with_stale_statistics(db)
        job = db.enqueue()
        with db.link.atomic():
            for number in range(size):
                db.store.signal(job, f"part {number}", None)
        db.follow_up()
        return lambda: (db.store.signal(job, "last", None), db.store.follow_up())

    small, large = at_two_sizes(db, 30, measure)
    assert large < 1.3 * small


def test_a_job_that_resumes_reads_only_the_steps_that_its_worker_has_not_seen(db):
    def measure(size):
        if db.dialect == "postgres":  # With the statistics of an empty table, either index would seem as cheap.
            db.link.run_script("VACUUM ANALYZE sqlq_steps")
        job, worker, cache = db.enqueue(), db.worker(), StepCache()
        worker.claim()
        worker.save_all([{"id": job, "kind": "sleep", "name": f"nap {number}"} for number in range(size)])
        cache.load(db.store, job)
        return lambda: (worker.save(job, "sleep", "last"), loaded.append(len(cache.load(db.store, job))))

    loaded = []
    small, large = at_two_sizes(db, 20, measure)
    assert large < 1.3 * small
    assert loaded == [21, 201]


def test_an_ending_at_a_limit_over_many_queues_reads_little_of_each(db):
    def measure(each):
        groups = [
            {"task": "task", "args": ["[]"] * each, "options": {"queue": f"t{n}", "concurrency_key": "k"}}
            for n in range(20)
        ]
        first, *_ = db.store.enqueue_all(json.dumps(groups))
        worker = db.worker()
        assert worker.claim(20 * each) == [first]
        if db.dialect == "postgres":  # Parking has left a dead entry for each job.
            db.link.run_script("VACUUM sqlq_job_rows")
        return lambda: worker.record(first)

    small, large = at_two_sizes(db, 3, measure)
    assert large < 1.5 * small
    assert db.counts() == {"finished": 1, "ready": 1, "blocked": 598}


@pytest.mark.parametrize(("fewest", "terms"), [(50, {"order_key": "k"}), (1100, {})])
def test_a_sweep_does_not_read_all_the_members_of_a_batch_that_is_under_way(db, fewest, terms):
    def measure(size):
        batch = db.batch()
        db.enqueue_many(size, batch=batch, **terms)
        db.enqueue(after=batch, when="failed")
        chain = [batch]
        for _ in range(20):
            chain.append(db.enqueue(after=chain[-1]))
        db.follow_up()
        return lambda: found.append(db.store.break_waits())

    found = []
    small, large = at_two_sizes(db, fewest, measure)
    assert large < 1.3 * small
    assert found == [(0, None)] * 2


def test_a_backlog_of_notes_does_not_slow_the_call_that_takes_some(db):
    def measure(size):
        if db.dialect == "postgres":  # These are the statistics that the tables usually have.
            db.enqueue_many(3)
            db.link.run_script("VACUUM ANALYZE sqlq_notes, sqlq_edges, sqlq_job_rows")
        db.enqueue_many(size, after=db.enqueue())
        return db.store.follow_up

    small, large = at_two_sizes(db, 1000, measure)
    assert large < 1.5 * small


def with_stale_statistics(db):
    if db.dialect == "postgres":
        db.enqueue_many(3, queue="unserved")
        db.link.run_script("VACUUM ANALYZE sqlq_notes, sqlq_terms, sqlq_job_rows")


@pytest.mark.parametrize("head", ["failed", "paused"])
def test_a_long_line_behind_one_job_slows_neither_other_keys_nor_its_own(db, head):
    def measure(size):
        with_stale_statistics(db)
        worker = db.worker(queues=["default", "held"])
        first, *_ = db.enqueue_many(size, order_key="long", queue="held")
        if head == "failed":
            worker.record(*worker.claim(), "failed")
        else:
            db.store.pause("held")
        db.enqueue_many(size, order_key="moving", expires_in=600)
        db.follow_up()

        def action():
            (job,) = worker.claim()
            assert worker.record(job, idle=5) == [job + 1]
            db.store.cancel([first])
            db.store.retry([first])
            db.store.follow_up()

        return action

    small, large = at_two_sizes(db, 500, measure)
    assert large < 1.5 * small


@pytest.mark.parametrize("tenants", ["one", "many", "many with limits"])
def test_a_fair_claim_reads_neither_a_backlog_nor_all_the_tenants(db, tenants):
    def measure(size):
        with_stale_statistics(db)
        keys = ["big"] * size if tenants == "one" else [f"t{n}" for n in range(size)]
        limits = [{"concurrency_key": key} if "limits" in tenants else {} for key in keys]
        enqueue_each(db.store, [{"fair_key": key} | limit for key, limit in zip(keys, limits, strict=True)])
        small = db.enqueue(fair_key="small")
        worker = db.worker(queues=["default"])
        db.follow_up()
        return lambda: ran.append(small in worker.claim(10))

    ran = []
    small, large = at_two_sizes(db, 500, measure)
    assert ran == [True, True]
    assert large < 1.5 * small


def test_a_debounced_enqueue_reads_no_other_key(db):
    def measure(size):
        with_stale_statistics(db)
        enqueue_each(db.store, [{"debounce_key": str(key), "wait": 60} for key in range(size)])
        db.follow_up()
        return lambda: (db.enqueue(debounce_key="7", wait=60), db.store.follow_up(), db.store.cancel([db.enqueue()]))

    small, large = at_two_sizes(db, 100, measure)
    assert large < 1.5 * small


@pytest.mark.only("postgres")
def test_an_enqueue_reads_no_backlog_under_the_statistics_of_a_drained_queue(db):
    def measure(size):
        db.enqueue_many(5000), db.enqueue_many(2, queue="unserved")
        db.worker(queues=["default"]).drain()
        db.link.run_script("VACUUM ANALYZE sqlq_job_rows")
        for _ in range(8):  # The plans are cached by now.
            db.enqueue(), db.enqueue(priority=1), db.enqueue_many(2)
        db.enqueue_many(size)
        return lambda: (db.enqueue(), db.enqueue(priority=1), db.enqueue_many(2))

    small, large = at_two_sizes(db, 500, measure)
    assert large < 1.5 * small + 50


@pytest.mark.only("mysql")
def test_a_page_reads_only_its_own_rows_of_a_view(db):
    """Unless told to merge it, Oracle's MySQL first copies the whole of a view that has subqueries."""

    def measure(size):
        db.enqueue_many(size, "pysqlq.batch")
        batch, failed, worker = db.batch(), db.enqueue(queue="served"), db.worker(queues=["served"])
        worker.record(*worker.claim(), "failed", error="no")

        def action():
            jobs, _ = db.store.find_jobs({"state": "failed"}, 0, MAX_ID, newest_first=True, page_size=20)
            assert [job.id for job in jobs] == [db.job(failed).id]
            assert len(db.store.list_batches(5)) == 5
            db.store.retry([batch])

        return action

    small, large = at_two_sizes(db, 20, measure)
    assert large < 1.5 * small
