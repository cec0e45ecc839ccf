"""Children, joins and the first of several signals, through the SQL calls. The model covers the combinations."""

import functools
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from pysqlq.errors import Refused
from tests.sql.test_cost import effort


def claimed(db, **options):
    job_id, worker = db.enqueue(queue="parents", **options), db.worker(workflows=True, queues=["parents"])
    assert worker.claim() == [job_id]
    return job_id, worker


def join(worker, job_id, ids, name="all", **details):
    """Returns the answer, and gives up the job if that is to wait."""
    answer, _ = worker.save(job_id, "join", name, value=json.dumps(ids), **details)
    if answer == "waiting":
        worker.record(job_id, "waiting", name=name)
    return answer


def test_the_call_that_records_the_last_child_claims_the_parent(db):
    parent, worker = db.enqueue(concurrency_key="k"), db.worker(workflows=True)
    worker.claim()
    first, second = db.enqueue(child_of=parent, concurrency_key="k"), db.enqueue(child_of=parent)
    assert join(worker, parent, [second, first, 10**9]) == "waiting"
    assert (db.store.get_wait(parent).wait_kind, db.job(parent).attempts) == ("join", 0)
    assert sorted(worker.claim()) == [first, second]
    assert worker.record(second, result="2", idle=1) == []
    assert worker.record(first, "failed", error="no", idle=1) == [parent]
    assert join(worker, parent, [second, first, 10**9]) == "ended"
    joined = [(each.id, each.state, each.result, each.error) for each in db.store.list_joined(parent, "all")]
    assert joined == [(second, "finished", "2", None), (first, "failed", None, "no"), (10**9, None, None, None)]
    assert worker.save(parent, "join", "all", state="done", value="7")[0] == "done"
    assert worker.save(parent, "join", "all", value="[1]") == ("done", "7")


def test_a_child_that_ends_before_its_parent_has_stopped_still_wakes_it(db):
    parent, worker = claimed(db)
    child = db.enqueue(child_of=parent)
    assert worker.save(parent, "join", "all", value=json.dumps([child]))[0] == "waiting"
    db.store.discard([child])
    worker.record(parent, "waiting", name="all")
    db.follow_up()
    assert worker.claim() == [parent]
    assert [each.state for each in db.store.list_joined(parent, "all")] == ["discarded"]


def test_parents_are_woken_whatever_their_children_race_with(db):
    parents = db.enqueue_many(30, queue="parents")
    worker, other = db.worker(workflows=True, queues=["parents"]), db.worker(own_connection=True, queues=["default"])
    worker.claim()
    with ThreadPoolExecutor(1) as pool:
        for parent in parents:
            children = db.enqueue_many(2, child_of=parent)
            draining = pool.submit(other.drain)
            if join(worker, parent, children) == "ended":
                worker.record(parent)
            draining.result()
    db.follow_up()
    worker.drain()
    assert db.counts() == {"finished": 90}


@pytest.mark.parametrize("tie", ["after", "order", "join"])
def test_a_circle_through_a_join_is_broken(db, tie):
    parent, worker = claimed(db, order_key="k")
    options = {"after": {"after": parent}, "order": {"order_key": "k"}, "join": {"queue": "parents"}}[tie]
    child = db.enqueue(child_of=parent, **options)
    assert join(worker, parent, [child]) == "waiting"
    if tie == "join":
        assert worker.claim() == [child] and join(worker, child, [parent]) == "waiting"
    db.follow_up()
    assert db.store.break_all_waits()
    db.follow_up()
    assert (db.state(child), worker.claim()) == ("failed", [parent])
    assert "ircle" in db.job(child).error


def test_a_debounced_job_that_fails_in_a_circle_and_holds_its_order_lets_the_newer_start(db):
    first, worker = claimed(db, order_key="k", debounce_key="d")
    assert worker.save(first, "step", "one", value="1")[0] == "done"
    assert join(worker, first, [first]) == "waiting"
    newer = db.enqueue(queue="parents", debounce_key="d")
    db.follow_up()
    assert worker.claim() == []

    assert db.store.break_all_waits()
    db.follow_up()
    assert (db.state(first), worker.claim()) == ("failed", [newer])


def test_the_first_signal_to_come_is_taken_and_any_of_them_wakes_the_job(db):
    job_id, worker = claimed(db)
    names = json.dumps(["a", "B"])
    assert worker.save(job_id, "receive_any", "one", value=names)[0] == "waiting"
    worker.record(job_id, "waiting", name="one")
    db.store.signal(job_id, "b", "0")
    assert worker.claim() == []
    db.store.signal(job_id, "B", "1"), db.store.signal(job_id, "a", "2")
    assert worker.claim() == [job_id]
    for name in ("one", "again"):
        answer, value = worker.save(job_id, "receive_any", name, value=names)
        assert (answer, json.loads(value)) == ("done", ["B", 1])


def test_a_worker_without_workflows_is_not_given_one_and_the_wait_says_so(db):
    job_id, worker = claimed(db)
    worker.save(job_id, "step", "card", state="failed", value="[]")
    db.store.deregister(worker.id)
    older, plain = db.worker(), db.enqueue(queue="parents")
    assert older.claim(1) == [plain] and older.claim() == []
    assert db.store.get_wait(job_id).wait_kind == "worker"
    assert db.store.cancel([job_id]) == db.store.restart([job_id]) == 1
    assert older.claim() == [job_id]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"kind": "join", "value": '["seven"]'}, "positive integers"),
        ({"kind": "join", "value": json.dumps(list(range(1, 10_002)))}, "10000"),
        ({"kind": "receive_any", "value": "[]"}, "1 to 100 names"),
        ({"kind": "sleep", "state": "failed"}, 'a "state" is for a step or a join'),
        ({"kind": "progress", "value": json.dumps("x" * 65536)}, "larger than 65536 bytes"),
    ],
    ids=["id", "many", "signals", "state", "progress"],
)
def test_a_bad_entry_is_refused(db, entry, message):
    job_id, worker = claimed(db)
    with pytest.raises(Refused, match=message):
        worker.save(job_id, name="a", **entry)
    assert db.store.list_steps(job_id) == []


def test_a_join_is_not_read_again_for_each_child_that_ends(db):
    if db.dialect == "mysql":
        db.query("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    parent, worker = claimed(db)
    children, other = db.enqueue_many(200, child_of=parent), db.worker(workflows=True, queues=["default"])
    assert join(worker, parent, children) == "waiting"
    other.claim(200)
    costs = sorted(effort(db, functools.partial(other.record, child)) for child in children)
    assert sum(costs) < 3 * len(costs) * costs[len(costs) // 2] and costs[len(costs) // 2] < costs[-1] / 3
    assert worker.claim() == [parent]
