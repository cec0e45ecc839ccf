"""Concurrency limits and rates. Nothing here runs maintenance, except the tests of repair."""

import pytest

from pysqlq.db.connect import borrow
from pysqlq.store import Store

KEY = {"concurrency_key": "k"}


def test_a_key_admits_its_limit_and_promotes_by_priority(db):
    holders = db.enqueue_many(2, **KEY, concurrency_limit=2)
    worker = db.worker()
    assert worker.claim() == holders
    low, high = (db.enqueue(**KEY, concurrency_limit=2, priority=priority) for priority in (5, 1))
    other = db.enqueue(concurrency_key="K")
    assert worker.claim() == [other]
    assert (db.state(low), db.job(low).attempts, db.job(low).waits_on) == ("blocked", 0, "limit:k")
    gate, _ = db.store.list_gates()
    assert (gate.name, gate.waiters, gate.holders) == ("limit:k", 2, holders)
    assert db.store.peek(worker.id) is None
    assert worker.record(holders[0], idle=9) == [high]
    assert db.state(low) == "blocked"


@pytest.mark.parametrize("outcome", ["finished", "failed", "errored", "discarded", "snoozed", "unknown", "cancel"])
def test_every_ending_frees_the_slot(db, outcome):
    holder, waiter = db.enqueue_many(2, **KEY)
    worker = db.worker()
    assert worker.claim() == [holder]
    if outcome == "cancel":
        db.store.cancel([holder])
        assert worker.claim() == []  # it still runs
    assert worker.record(holder, outcome.replace("cancel", "interrupted"), wait=60, idle=9) == [waiter]


def test_a_retried_job_asks_for_a_slot_again(db):
    retried, other = db.enqueue_many(2, **KEY)
    worker = db.worker()
    worker.claim()
    assert worker.record(retried, "errored", idle=1) == [other]
    db.store.run_now([retried])
    assert worker.claim() == []
    assert worker.record(other, idle=1) == [retried]


@pytest.mark.only("postgres", "mysql")
def test_a_job_committed_after_the_holder_ended_starts(db):
    holder, worker, connection = db.enqueue(**KEY), db.worker(), db.application_connection()
    worker.claim()
    late = Store(borrow(connection)).enqueue("task", None, '{"concurrency_key": "k"}')
    assert worker.record(holder, idle=1) == []
    connection.commit()
    assert db.store.peek(worker.id) == 0
    assert worker.claim() == [late]


def test_a_dead_holders_slot_is_free_at_once(db):
    holder, dead, living = db.enqueue(**KEY), db.worker(), db.worker()
    dead.claim()
    waiter = db.enqueue(**KEY, priority=-1)
    assert living.claim() == []
    dead.crash()
    assert db.store.peek(living.id) == 0
    assert living.claim() == [waiter]
    assert living.record(waiter, idle=1) == [holder]


def test_a_future_job_holds_no_slot(db):
    db.enqueue(**KEY, wait=86400)
    now = db.enqueue(**KEY)
    assert db.worker().claim() == [now]


@pytest.mark.parametrize("obstacle", ["paused", "unserved"])
def test_a_waiter_that_cannot_run_strands_nobody(db, obstacle):
    holder, _stuck, behind = db.enqueue(**KEY), db.enqueue(**KEY, queue="a"), db.enqueue(**KEY, queue="b")
    worker = db.worker()
    worker.claim()
    worker.record(holder)
    if obstacle == "paused":
        db.store.pause("a")
    assert db.worker(queues=["b" if obstacle == "unserved" else "*"]).claim() == [behind]


@pytest.mark.parametrize("operation", ["discard", "cancel"])
def test_withdrawing_the_promoted_job_promotes_the_next(db, operation):
    holder, promoted, behind = db.enqueue_many(3, **KEY)
    worker = db.worker()
    worker.claim()
    worker.record(holder)
    assert [db.state(promoted), db.state(behind)] == ["ready", "blocked"]
    getattr(db.store, operation)([promoted])
    assert db.store.peek(worker.id) == 0
    assert worker.claim() == [behind]


def test_parallelism_follows_each_publish(db):
    db.declare(limit_to=1, limit_key="g")
    jobs = db.enqueue_many(3000 if db.is_emulated else 10_000)
    worker = db.worker()
    for _ in range(10):
        worker.claim(20)
    assert db.counts() == {"claimed": 1, "blocked": len(jobs) - 1}
    db.declare(limit_to=10, limit_key="g")
    assert len(worker.claim(20)) == 9
    db.declare()
    assert len(worker.claim(500)) == 500
    while db.counts().get("blocked"):
        assert len(worker.claim(1)) == 1


def test_one_call_reaches_the_job_behind_a_full_keys_backlog(db):
    if db.dialect == "mysql":
        db.query("SET auto_increment_increment = 3")  # A cluster of three nodes sets this.
    holder, *_ = db.enqueue_many(20_000 if db.is_emulated else 100_000, **KEY)
    unrelated = db.enqueue()
    assert db.worker().claim(3) == [holder, unrelated]
    assert 0 < db.counts()["blocked"] <= 1000


@pytest.mark.only("postgres", "mysql")
def test_open_producers_hold_up_nobody(db):
    worker, connections = db.worker(), [db.application_connection() for _ in range(3)]
    for keys in zip("abc", "cba", "bca", strict=True):
        for connection, key in zip(connections, keys, strict=True):
            Store(borrow(connection)).enqueue("task", None, f'{{"concurrency_key": "{key}"}}')
        first, second = db.enqueue_many(2, concurrency_key=keys[0])
        assert worker.claim() == [first]
        assert worker.record(first, idle=9) == [second]
        worker.record(second)
    for connection in connections:
        connection.commit()
    assert len(worker.claim()) == 3


def test_a_slow_claim_does_not_shorten_a_rates_window(db):
    db.declare(rate_to=1, rate_per=100, rate_key="r")
    first, *_ = db.enqueue_many(500)
    last = db.enqueue("unrated")
    assert db.worker().claim(2) == [first, last]
    ((window_end, last_start),) = db.query(
        "SELECT s.expires_at, j.started_at FROM sqlq_slots s, sqlq_job_rows j WHERE j.id = :id", id=last
    )
    window = window_end - last_start
    assert round(window if db.dialect == "sqlite" else window.total_seconds(), 4) >= 100.1


def test_a_declared_limit_binds_jobs_enqueued_before_it_was_known(db):
    first, _ = db.enqueue_many(2)
    db.declare(limit_to=1, limit_key="g")
    assert [(claim.id, bool(claim.holds_slot)) for claim in db.worker().work(idle=9)] == [(first, True)]


def test_a_job_without_its_key_is_claimed_only_to_compute_it(db):
    db.declare(limit_to=1)
    jobs = [db.enqueue(unique_key=str(number)) for number in range(3)]
    worker = db.worker()
    assert [bool(claim.needs_keys) for claim in worker.work(idle=1, ahead=5)] == [True] * 3
    assert db.enqueue(unique_key="0") == jobs[0]  # it has not started
    keyed = [{"id": job_id, "outcome": "keyed", "limit_key": key} for job_id, key in zip(jobs, "aab", strict=True)]
    assert [(c.id, c.attempt, bool(c.needs_keys)) for c in worker.work(keyed, idle=9)] == [
        (jobs[0], 1, False),
        (jobs[2], 1, False),
    ]


def test_a_group_shares_slots_with_other_tasks_and_with_concurrency_key(db):
    db.declare("a", limit_to=2, limit_key="g")
    db.declare("b", limit_to=2, limit_key="g")
    jobs = [db.enqueue("a", concurrency_key="g", concurrency_limit=5), db.enqueue("b"), db.enqueue(concurrency_key="g")]
    assert db.worker().claim() == jobs[:2]


@pytest.mark.parametrize("source", ["task", "settings"])
def test_a_slot_lapses_after_its_duration(db, source):
    db.set_clock()
    db.store.publish({"settings": {"default_concurrency_control_period": 30 if source == "settings" else 999}})
    db.declare(limit_to=1, limit_key="g", **({"limit_duration": 30} if source == "task" else {}))
    slow, second, _third = db.enqueue_many(3)
    worker = db.worker()
    assert worker.claim() == [slow]
    assert db.store.peek(worker.id) == 30
    db.advance(30)
    assert worker.claim() == [second]
    assert worker.record(slow, idle=1) == []  # it has no slot left to free


def test_a_rate_binds_in_every_window(db):
    db.set_clock()
    db.declare(rate_to=3, rate_per=10, rate_key="r")
    worker, early = db.worker(), db.enqueue()
    worker.claim()
    worker.record(early)
    db.advance(6)
    backlog = db.enqueue_many(50)
    assert worker.claim() == backlog[:2]
    assert (db.state(backlog[2]), db.job(backlog[2]).waits_on) == ("scheduled", "rate:r")
    assert db.store.peek(worker.id) == pytest.approx(4.1, abs=0.01)
    db.advance(3)
    assert db.store.dispatch(99) == 0
    assert worker.claim() == []
    db.advance(2)
    worker.work()
    assert db.counts()["ready"] == 1  # the rest of the backlog is not touched
    assert worker.claim() == [backlog[2]]
    db.advance(6)
    assert worker.claim() == backlog[3:5]


def test_a_job_stopped_at_its_second_gate_passes_on_its_turn_at_the_first(db):
    db.declare(limit_to=1)
    worker = db.worker()
    own_holder, declared_holder = db.enqueue("other", **KEY), db.enqueue(limit_key="busy")
    both, behind = db.enqueue(**KEY, limit_key="busy"), db.enqueue(**KEY, limit_key="free")
    assert worker.claim() == [own_holder, declared_holder]
    assert worker.record(own_holder, idle=1) == []
    assert db.store.peek(worker.id) == 0
    assert worker.claim() == [behind]
    worker.record(behind)
    assert worker.record(declared_holder, idle=1) == [both]


def test_a_backlog_does_not_swing_between_a_limit_and_a_rate(db):
    db.set_clock()
    db.declare(limit_to=1, limit_key="g", rate_to=1, rate_per=10, rate_key="g")
    jobs, worker = db.enqueue_many(20), db.worker()
    assert worker.claim() == jobs[:1]
    assert worker.record(jobs[0], idle=9) == worker.claim() == []
    assert db.counts() == {"finished": 1, "scheduled": 1, "blocked": 18}
    db.advance(11)
    assert worker.claim() == jobs[1:2]


def test_repair_frees_the_slot_of_a_job_deleted_by_hand(db):
    holder, waiter = db.enqueue_many(2, **KEY)
    worker = db.worker()
    worker.claim()
    db.store.repair()
    assert db.state(waiter) == "blocked"
    db.query("DELETE FROM sqlq_job_rows WHERE id = :id", id=holder)
    assert worker.claim() == []
    db.store.repair()
    assert worker.claim() == [waiter]


def test_repair_reaches_past_a_waiter_outside_every_priority_range(db):
    holder, _outside, inside = (db.enqueue(**KEY, priority=priority) for priority in (0, 1, 5))
    everything = db.worker()
    everything.claim()
    everything.record(holder)
    ranged = db.worker(min_priority=5)
    assert ranged.claim() == []
    assert db.store.repair() == 1
    assert ranged.claim() == [inside]


def test_mend_promotes_the_waiter_behind_a_promoted_job_that_was_deleted_by_hand(db):
    first, _second, promoted, behind = db.enqueue_many(4, **KEY, concurrency_limit=2)
    worker = db.worker()
    worker.claim()
    worker.record(first)
    db.query("DELETE FROM sqlq_job_rows WHERE id = :id", id=promoted)
    db.store.mend()
    assert worker.claim() == [behind]


def test_a_limit_may_discard_the_jobs_that_find_it_full(db):
    db.declare(limit_to=2, limit_key="k", limit_discards=True)
    db.enqueue("other", concurrency_key="own")
    kept = db.enqueue(concurrency_key="own")
    ids = db.enqueue_many(4)
    worker = db.worker()

    assert worker.claim()[1:] == ids[:2]
    assert [db.state(job) for job in (kept, *ids)] == ["blocked", "claimed", "claimed", None, None]
    later = db.enqueue()
    assert worker.record(ids[0], idle=5) == [later]


@pytest.mark.parametrize(
    "rule, options",
    [({"rate_key": "api"}, {}), ({"rate_group": "api"}, {"rate_key": "api/7"}), ({}, {"rate_key": "task/7"})],
)
def test_places_in_use_last_for_one_new_window_once_a_rate_is_corrected(db, rule, options):
    db.set_clock()
    db.declare(rate_to=2, rate_per=86400, **rule)
    db.declare("other", rate_to=1, rate_per=86400, rate_key="api2")
    (ran, unstarted, *later), (other, _) = db.enqueue_many(6, **options), db.enqueue_many(2, "other")
    worker = db.worker()
    assert worker.claim() == [ran, unstarted, other]
    db.declare(rate_to=2, rate_per=10, **rule)
    worker.record(ran)
    assert worker.record(unstarted, "released", idle=9) == [unstarted]
    db.advance(9)
    assert worker.claim() == []
    db.advance(2)
    assert worker.claim() == later[:2]  # The place that was handed back is not given back twice.
