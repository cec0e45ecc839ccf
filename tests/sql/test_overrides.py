"""Limits, rates and throttles that are set while the queue runs."""

import pytest

from pysqlq import PysqlqError
from pysqlq.store import Store

KEYED = {"limit_to": 1, "limit_group": "sync", "limit_argument": "account", "limit_position": 0}
RATED = {"rate_to": 1, "rate_per": 60, "rate_group": "api", "rate_argument": "account", "rate_position": 0}


def enqueue(db, count, account=7, task="task", **options):
    return [db.enqueue(task, [account], **options) for _ in range(count)]


def listed(db):
    return [(each.kind, each.name, each.key, each.n) for each in db.store.list_overrides()]


def snooze(worker, job_id, wait=30, idle=9):
    return worker.record(job_id, "snoozed", wait=wait, pause_key=True, idle=idle)


def test_a_key_s_limit_wins_over_its_group_s_and_both_bind_the_jobs_that_wait(db):
    db.declare(**KEYED)
    sevens, eights, worker = enqueue(db, 5), enqueue(db, 5, 8), db.worker()
    assert worker.claim() == [sevens[0], eights[0]]
    db.store.set_override("limit", "task", "7", 4)
    assert db.store.peek(worker.id) == 0
    assert worker.claim() == sevens[1:4]
    db.store.set_override("limit", "sync", None, 2)
    assert worker.claim() == [eights[1]]
    assert listed(db) == [("limit", "task", "7", 4), ("limit", "sync", None, 2)]
    db.store.set_override("limit", "sync", "7", None)
    db.store.set_override("limit", "task", None, None)
    assert [worker.record(job_id, idle=9) for job_id in sevens[:4]] == [[], [], [], [sevens[4]]]
    assert listed(db) == db.query("SELECT 1 FROM sqlq_overrides") == db.query("SELECT 1 FROM sqlq_capacities") == []


def test_a_place_is_not_handed_over_past_a_limit_of_0(db):
    db.declare(**KEYED)
    (first, second), worker = enqueue(db, 2), db.worker()
    worker.claim()
    db.store.set_override("limit", "sync", "7", 0)
    assert worker.record(first, idle=1) == []
    db.store.set_override("limit", "sync", "7", None)
    assert worker.claim() == [second]


def test_a_timed_override_lies_over_a_lasting_one(db):
    db.set_clock()
    db.declare(**KEYED)
    ids, worker = enqueue(db, 9), db.worker()
    db.store.set_override("limit", "task", "7", 0, duration=100)
    db.store.set_override("limit", "task", "7", 2, duration=10)
    db.store.set_override("limit", "task", "7", 5)
    assert worker.claim() == ids[:2]
    assert db.store.peek(worker.id) == pytest.approx(10)
    db.advance(10)
    assert listed(db) == [("limit", "task", "7", 5)]
    assert worker.claim() == ids[2:5]


def test_an_override_outlasts_a_publish_and_then_the_new_rule_returns(db):
    db.declare(**KEYED)
    db.store.set_override("limit", "task", None, 3)
    db.store.follow_up()
    db.declare(**KEYED | {"limit_to": 4})
    ids, worker = enqueue(db, 9), db.worker()
    assert worker.claim() == ids[:3]
    db.store.set_override("limit", "task", None, None)
    assert worker.claim() == [ids[3]]


@pytest.mark.parametrize(("kind_", "name"), [("limit", "task"), ("throttle", "default")])
def test_running_jobs_count_against_a_gate_that_they_started_without(db, kind_, name):
    db.declare()
    ids, worker = enqueue(db, 6), db.worker()
    assert worker.claim(3) == ids[:3]
    db.store.set_override(kind_, name, None, 2)
    other = db.enqueue("other", queue="other")
    assert worker.claim() == [other]
    assert [worker.record(job_id, idle=9) for job_id in ids[:3]] == [[], [ids[3]], [ids[4]]]
    db.store.set_override(kind_, name, None, None)
    assert worker.claim() == [ids[5]]
    worker.work([{"id": job_id, "outcome": "finished"} for job_id in ids[3:]])
    assert db.store.list_gates() == []


@pytest.mark.only("postgres", "mysql")
def test_a_job_whose_claim_was_under_way_is_counted_a_moment_later(db):
    first, _ = enqueue(db, 2)
    connection = db.application_connection()
    slow, worker = db.worker(kind="inline"), db.worker()
    slow.store = db.store_on(connection)
    assert slow.claim(1) == [first]
    db.store.set_override("throttle", "default", None, 1)
    db.store.follow_up()
    connection.commit()
    db.set_clock(db.store.list_overrides()[0].set_at.timestamp() + 60)
    assert worker.claim() == []


def test_a_limit_of_0_stops_one_task_of_a_group_whatever_its_keys_say(db):
    db.set_clock()
    db.store.publish({"tasks": [{"name": name, **KEYED} for name in ("task", "other")]})
    db.declare("former", current_name="task", **KEYED)
    db.store.set_override("limit", "sync", None, 2)
    db.store.set_override("limit", "sync", "7", 9)
    db.store.set_override("limit", "task", None, 0)
    stopped, others, worker = enqueue(db, 1) + enqueue(db, 1, task="former"), enqueue(db, 3, 8, "other"), db.worker()
    assert worker.claim() == others[:2]
    db.store.set_override("limit", "task", None, 2, duration=5)
    assert worker.claim() == stopped
    db.advance(5)
    (later,) = enqueue(db, 1)
    assert worker.claim() == []
    db.store.set_override("limit", "former", None, None)
    assert worker.claim() == [later]
    assert listed(db) == [("limit", "sync", None, 2), ("limit", "sync", "7", 9)]


@pytest.mark.parametrize(
    "override",
    [("limit", "task", None), ("limit", "sync", None), ("limit", "sync", "7"), ("throttle", "default", None)],
)
def test_a_gate_at_0_discards_nothing_and_leaves_nothing_pending(db, override):
    db.declare(**KEYED, limit_discards=True)
    db.store.set_override(*override, 0)
    (job_id,), worker = enqueue(db, 1), db.worker(supervisor_id=99)
    db.store.follow_up()
    assert db.store.get_wait(job_id).wait_kind == "limit"
    assert (worker.claim(), db.state(job_id), db.store.pending(99)) == ([], "blocked", False)
    db.store.set_override(*override, None)
    db.store.follow_up()
    assert db.store.pending(99)
    assert worker.claim() == [job_id]


@pytest.mark.parametrize("override", [("limit", "task", None), ("limit", "sync", "7"), ("throttle", "default", None)])
def test_the_jobs_that_an_override_has_held_are_not_discarded_when_it_is_lifted(db, override):
    db.declare(**KEYED, limit_discards=True)
    db.store.set_override(*override, 0)
    ids, worker = enqueue(db, 4), db.worker()
    worker.claim()
    db.store.set_override(*override, None)
    assert worker.claim() == ids[:1]
    (late,) = enqueue(db, 1)
    assert (worker.claim(), db.job(late)) == ([], None)
    assert [worker.record(job_id, idle=9) for job_id in ids] == [[ids[1]], [ids[2]], [ids[3]], []]


def test_a_job_that_has_paused_its_key_is_not_discarded_afterwards(db):
    db.set_clock()
    db.declare(**KEYED, limit_discards=True)
    (first,), worker = enqueue(db, 1), db.worker()
    worker.claim()
    second = enqueue(db, 1)
    assert snooze(worker, first) == []
    db.advance(30)
    assert worker.claim() == second
    db.store.dispatch(9)
    assert (worker.claim(), worker.record(*second, idle=1)) == ([], [first])


def test_a_stop_takes_effect_over_an_earlier_timed_limit(db):
    db.declare(**KEYED)
    db.store.set_override("limit", "task", None, 5, duration=3600)
    db.store.set_override("limit", "task", None, 0)
    enqueue(db, 1)
    assert db.worker().claim() == []


@pytest.mark.parametrize(("name", "n", "duration"), [("sync", 4, 60), ("sync", None, None), ("other", 4, 60)])
def test_a_stop_returns_when_the_limit_over_it_is_replaced_under_another_name(db, name, n, duration):
    db.set_clock()
    db.store.publish({"tasks": [{"name": name, **KEYED} for name in ("task", "other")]})
    db.store.set_override("limit", "task", None, 0)
    db.store.set_override("limit", "task", None, 3, duration=60)
    ids, worker = enqueue(db, 1), db.worker()
    assert worker.claim() == ids
    for _ in range(2):  # Until its looks for running jobs are over, the timed limit is applied again anyway.
        db.advance(2)
        db.store.follow_up()
    db.store.set_override("limit", name, None, n, duration=duration)
    enqueue(db, 1, 8)
    assert worker.claim() == []


def test_a_stop_leaves_the_limit_of_the_rest_of_its_group(db):
    db.store.publish({"tasks": [{"name": name, **KEYED} for name in ("task", "other")]})
    db.store.set_override("limit", "task", None, 2)
    db.store.set_override("limit", "task", None, 0)
    enqueue(db, 1)
    others = enqueue(db, 3, task="other")
    assert db.worker().claim() == others[:2]


@pytest.mark.only("postgres", "mysql")
def test_lifting_a_stop_under_an_old_snapshot_leaves_the_group_s_limit(db):
    db.declare(**KEYED)
    connection = db.application_connection()
    connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    connection.cursor().execute("SELECT * FROM sqlq_pauses")
    db.store.set_override("limit", "sync", None, 2)
    db.store.set_override("limit", "task", None, 0)
    db.store.follow_up()
    db.store_on(connection).set_override("limit", "task", None, None)
    connection.commit()
    db.store.follow_up()
    assert listed(db) == [("limit", "sync", None, 2)]


def test_an_override_follows_its_task_to_a_new_name_and_group(db):
    db.declare(**KEYED)
    for kind_, key, n in (("limit", "7", 2), ("limit", None, 0), ("rate", None, 3)):
        db.store.set_override(kind_, "task", key, n, *[60] * (kind_ == "rate"))
    db.store.follow_up()
    rules = KEYED | {"limit_group": "renamed", "rate_to": 99, "rate_per": 1, "rate_key": "api"}
    db.store.publish({"tasks": [{"name": "new", **rules}, {"name": "task", "current_name": "new", **rules}]})
    sevens, eights, worker = enqueue(db, 3, task="new"), enqueue(db, 1, 8) + enqueue(db, 1, 9), db.worker()
    assert worker.claim() == []
    db.store.set_override("limit", "task", None, None)
    assert worker.claim() == [*sevens[:2], eights[0]]
    assert listed(db) == [("limit", "new", "7", 2), ("rate", "new", None, 3)]
    assert db.query("SELECT count(*) FROM sqlq_capacities") == [(2,)]


def test_a_rate_that_only_an_override_has_made_does_not_widen_a_pause(db):
    db.declare(**KEYED)
    db.store.set_override("rate", "task", None, 1000)
    (first,), worker = enqueue(db, 1), db.worker()
    worker.claim()
    other = enqueue(db, 1, 8)
    assert snooze(worker, first) == other


def test_a_full_throttle_discards_nothing(db):
    db.declare(**KEYED, limit_discards=True)
    db.store.set_override("throttle", "default", None, 1)
    ids, worker = enqueue(db, 2), db.worker()
    assert (worker.claim(), worker.record(ids[0], idle=1)) == ([ids[0]], [ids[1]])


def test_a_rate_keeps_its_window_unless_it_is_given_one(db):
    db.set_clock()
    db.declare(**RATED)
    sevens, eights, worker = enqueue(db, 6), enqueue(db, 6, 8), db.worker()
    db.store.set_override("rate", "api", None, 2)
    db.store.set_override("rate", "api", "8", 1, per=600)
    assert worker.claim() == [*sevens[:2], eights[0]]
    worker.record(eights[0])
    db.advance(30)
    assert worker.claim() == []
    db.store.set_override("rate", "task", None, 2, per=1)
    db.store.follow_up()
    db.advance(100)
    assert worker.claim() == sevens[2:4]
    db.store.set_override("rate", "api", "8", None)
    db.store.follow_up()
    db.advance(2)
    assert worker.claim() == [*sevens[4:], *eights[1:3]]


def test_a_task_with_no_rate_can_be_given_one(db):
    db.set_clock()
    db.declare()
    ids, worker = enqueue(db, 5), db.worker()
    db.store.set_override("rate", "task", None, 2)
    assert worker.claim() == ids[:2]
    db.advance(2)
    assert worker.claim() == ids[2:4]
    db.store.set_override("rate", "task", None, None)
    assert worker.claim() == ids[4:]


@pytest.mark.parametrize(
    ("rules", "options", "paused", "other_runs"),
    [
        (KEYED | RATED | {"rate_to": 99}, {}, ("rate", "api", "7", 0), True),
        (KEYED, {}, ("limit", "sync", "7", 0), True),
        ({"limit_to": 1, "limit_key": "sync"}, {}, ("limit", "sync", None, 0), False),
        ({}, {"concurrency_key": "own"}, ("limit", "own", None, 0), True),
        ({}, {}, ("limit", "task", None, 0), False),
        (None, {}, ("limit", "task", None, 0), False),
    ],
)
def test_a_snooze_pauses_the_rate_s_key_or_else_the_limit_s_or_else_the_task(db, rules, options, paused, other_runs):
    db.set_clock()
    if rules is not None:
        db.declare(**rules)
    (first, second), worker = enqueue(db, 2, **options), db.worker()
    assert worker.claim(1) == [first]
    other = enqueue(db, 1, 8)
    assert snooze(worker, first) == other * other_runs
    assert listed(db) == [paused]
    db.advance(29)
    assert worker.claim() == []
    db.advance(1)
    assert worker.claim()[0] == second
    assert len(db.query("SELECT 1 FROM sqlq_tasks")) == (rules is not None)


def test_a_pause_leaves_the_overrides_under_it_and_the_longest_counts(db):
    db.set_clock()
    db.declare(**KEYED)
    db.store.set_override("limit", "sync", "7", 3, duration=3600)
    ids, worker, stale = enqueue(db, 9), db.worker(), db.worker()
    assert worker.claim() == ids[:3]
    snooze(stale, ids[2], 600, idle=0)
    assert snooze(worker, ids[0], 60) == snooze(worker, ids[1], 5) == []
    db.advance(59)
    assert worker.claim() == []
    db.advance(1)
    assert worker.claim() == ids[3:5]


def test_a_rollback_undoes_it_and_an_open_transaction_holds_up_no_worker(db):
    db.declare(**KEYED)
    db.store.set_override("limit", "sync", "7", 2)
    ids, worker, connection = enqueue(db, 4), db.worker(), db.application_connection()
    assert worker.claim() == ids[:2]
    if db.dialect == "sqlite":
        connection.execute("BEGIN")
    for capacity in (None, 9):
        db.store_on(connection).set_override("limit", "sync", "7", capacity)
    if db.dialect != "sqlite":  # With one writer, the worker must wait there.
        db.store.set_override("limit", "sync", "8", 5)
        assert snooze(worker, ids[0]) == []
        db.store.set_override("limit", "sync", "7", None)
        db.store.set_override("limit", "sync", "7", 2)
        assert worker.claim() == [ids[2]]
    connection.rollback()
    assert worker.claim() == []
    db.store_on(connection).set_override("limit", "sync", "7", 9)
    connection.commit()
    assert worker.claim()[-1] == ids[3]


def test_more_changes_than_one_call_takes_keep_their_order(db):
    db.declare(**KEYED)
    connection = db.application_connection()
    store: Store = db.store_on(connection)
    store.set_override("limit", "task", None, 0)
    for account in range(1001):
        store.set_override("limit", "task", str(account % 500), account)
    store.set_override("limit", "task", None, None)
    connection.commit()
    while db.store.follow_up():
        pass
    assert sorted(db.query("SELECT capacity FROM sqlq_capacities")) == [(n,) for n in range(501, 1001)]
    assert db.query("SELECT count(*) FROM sqlq_overrides") == [(500,)]


def test_a_job_behind_a_throttled_backlog_is_claimed_at_once(db):
    for task in ("one", "two") * 3:
        db.enqueue_many(2000, task, queue="reports")
    db.store.set_override("throttle", "reports", None, 0)
    behind = db.enqueue()
    assert db.worker().claim(1) == [behind]


def test_what_has_been_set_can_be_unset_after_its_group_has_gone(db):
    db.declare(**KEYED)
    db.store.set_override("limit", "sync", "7", 0)
    db.store.set_override("limit", "task", None, 5)
    db.declare(limit_to=1, limit_key="renamed")
    db.store.set_override("limit", "sync", "7", None)
    db.store.set_override("limit", "task", None, None)
    assert listed(db) == []


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (("limit", "typo", None, 1), "no published task has this name"),
        (("limit", "typo", None, None), "no published task has this name"),
        (("limit", "Task", None, 1), "no published task has this name"),
        (("rate", "sync", None, 1), "no group of this kind"),
        (("rate", "task", "7", 1), "none is declared"),
        (("limit", "task", "k" * 508, 1), "at most 512 bytes"),
        (("limit", "task", None, -1), "whole number from 0"),
        (("Limit", "task", None, 1), "needs the kind"),
        (("throttle", "", None, 1), "a name of 1 to 255 bytes"),
        (("throttle", "default", "7", 1), "a throttle has no key"),
        (("limit", "task", None, 1, 60), "only a rate has a per"),
        (("limit", "task", None, None, None, 60), "unsetting takes neither"),
        (("rate", "task", None, 1, 0), "must be from 0.001"),
        (("rate", "task", None, 1, None, 2e9), "must be from 0.001"),
    ],
)
def test_what_is_refused(db, given, message):
    db.declare(**KEYED)
    with pytest.raises(PysqlqError, match=message):
        db.store.set_override(*given)
    assert listed(db) == []
