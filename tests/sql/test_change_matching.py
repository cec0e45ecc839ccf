"""Changing the jobs that match a filter: what it reaches, what it costs, and its races."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from pysqlq.client.managing.changing import APPLIES_TO
from pysqlq.db.connect import borrow
from pysqlq.errors import Refused
from pysqlq.store import Store
from pysqlq.values.records import MAX_ID, STATES
from tests.sql.test_cost import effort
from tests.support.database import wait_until

on_servers = pytest.mark.only("postgres", "mysql")


def pages(store, action, low_id=0, high_id=MAX_ID, **selection):
    while low_id is not None:
        changed, low_id = store.change_matching(action, selection, low_id, high_id)
        yield changed


def change(store, action, *ends, **selection):
    return sum(pages(store, action, *ends, **selection))


def end_all(worker, outcome):
    while claims := worker.claim(5000):
        worker.work([{"id": job_id, "outcome": outcome} for job_id in claims])


def add_finished(db, worker, count):
    if db.is_emulated:  # Running the jobs would take a minute, and leave the same rows.
        now = "UTC_TIMESTAMP(6)"
        db.query(
            "INSERT INTO sqlq_job_rows (state, queue, task, priority, args, created_at, run_at, finished_at, "
            f"succeeded_at) SELECT 'finished', 'default', 'task', 0, '[]', {now}, {now}, {now}, {now} "
            f"FROM JSON_TABLE('{[0] * count}', '$[*]' COLUMNS (number FOR ORDINALITY)) numbers"
        )
    else:
        db.enqueue_many(count)
        end_all(worker, "finished")


def one_in_each_state(db):
    worker = db.worker()
    ids = {state: db.enqueue() for state in ("finished", "failed", "cancelled")}
    ids |= {state: db.enqueue(concurrency_key="k") for state in ("claimed", "blocked")}
    db.store.cancel([ids["cancelled"]])
    worker.claim()
    worker.work([{"id": ids[state], "outcome": state} for state in ("finished", "failed")])
    ids |= {"ready": db.enqueue(), "scheduled": db.enqueue(wait=999)}
    assert {db.state(job_id): job_id for job_id in ids.values()} == ids
    return ids


@pytest.mark.parametrize(
    ("action", "result"), [("retry", "ready"), ("cancel", "cancelled"), ("discard", None), ("run_now", "ready")]
)
@pytest.mark.parametrize("by_state", [False, True])
def test_an_action_reaches_the_states_that_it_applies_to(db, action, result, by_state):
    ids = one_in_each_state(db)
    if by_state:
        changed = {state: change(db.store, action, ids[state], ids[state], state=state) for state in STATES}
        assert changed == {state: int(state in APPLIES_TO[action]) for state in STATES}
    else:
        assert change(db.store, action, state=None, queue=None) == len(APPLIES_TO[action])
    assert {state: db.state(job_id) for state, job_id in ids.items()} == {
        state: result if state in APPLIES_TO[action] and state != "claimed" else state for state in STATES
    }


def test_filters_combine_and_names_match_exactly(db):
    names = ["mail", "Mail", "mail ", "mäil", "null", "7", 'a"\\u0000', "😀", "m" * 255]
    ids = {(task, queue): db.enqueue(task, queue=queue) for task in names for queue in (task, "other")}
    for missing in ("", "m" * 256, "m" * 70_000, "%"):
        assert change(db.store, "cancel", task=missing) == change(db.store, "cancel", queue=missing) == 0
    for name in names:
        assert change(db.store, "cancel", task=name, queue="other", state="ready") == 1
        assert change(db.store, "discard", queue=name) == 1
        assert (db.state(ids[name, "other"]), db.state(ids[name, name])) == ("cancelled", None)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        *(({"action": action}, "the action must be retry,") for action in ("delete", "DISCARD", "discard ", None)),
        *(({"selection": text}, "must be a JSON object") for text in ("[]", "null", '"ready"', None)),
        *(({"selection": f'{{"{name}": null}}'}, f'unknown filter "{name}"') for name in ("colour", "Task", "task ")),
        *(({"selection": f'{{"task": {value}}}'}, 'filter "task" must be text') for value in ("7", "[]", "true")),
        *(({"selection": f'{{"state": "{state}"}}'}, f'unknown state "{state}"') for state in ("READY", "", "2")),
        *(({end: None}, "low_id and high_id must be integers") for end in ("low_id", "high_id")),
    ],
)
def test_a_bad_call_is_refused(db, wrong, message):
    db.enqueue()
    with pytest.raises(Refused, match=message):
        db.link.call(
            "change_matching", {"action": "discard", "selection": "{}", "low_id": 0, "high_id": MAX_ID} | wrong
        )
    assert db.counts() == {"ready": 1}


def test_pages_keep_to_the_range_and_change_each_job_once(db):
    ids, worker = db.enqueue_many(1302), db.worker()
    end_all(worker, "failed")
    db.store.retry(ids[::2])
    db.store.cancel(ids[::2])
    changed = []
    for page in pages(db.store, "retry", ids[1], ids[-2]):
        changed.append(page)
        worker.work([{"id": job_id, "outcome": "failed"} for job_id in worker.claim(5)])
    assert changed == [1000, 300]
    assert db.counts() == {"ready": 1290, "failed": 11, "cancelled": 1}
    assert db.store.change_matching("discard", {}, ids[-1], ids[0]) == (0, None)


@pytest.mark.parametrize("action", ["cancel", "discard"])
def test_keys_and_gates_pass_on_to_other_jobs(db, action):
    worker = db.worker()
    holder = db.enqueue(concurrency_key="k")
    db.enqueue("doomed", concurrency_key="k")
    last = db.enqueue(concurrency_key="k")
    assert worker.claim() == [holder]
    worker.record(holder)
    owner = db.enqueue("doomed", unique_key="u", wait=999)
    assert change(db.store, action, task="doomed") == 2
    assert db.enqueue("doomed", unique_key="u", wait=999) != owner
    assert worker.claim() == [last]


def test_a_call_costs_no_more_as_the_table_grows(blank_db):
    db = blank_db
    db.migrate()
    worker = db.worker()

    def efforts():
        db.enqueue_many(11_000, wait=999)
        few = db.enqueue_many(3, "rare")
        end_all(worker, "failed")
        assert effort(db, partial(change, db.store, "retry", task="none")) < 300
        assert effort(db, partial(change, db.store, "discard", state="failed")) < 300
        assert not any(map(db.state, few))
        return [
            effort(db, partial(db.store.change_matching, action, {"task": "none"}, 0, MAX_ID))
            for action in ("discard", "cancel", "run_now")
        ]

    add_finished(db, worker, 11_000)
    smaller = efforts()
    add_finished(db, worker, 11_000)
    assert [found <= 1.2 * float(before) for found, before in zip(efforts(), smaller, strict=True)] == [True] * 3

    last = db.enqueue("last", wait=999)
    assert change(db.store, "run_now", task="last") == change(db.store, "cancel", task="last") == 1
    assert change(db.store, "discard", task="last") == 1 and db.state(last) is None


@pytest.fixture
def beside(db):
    """Starts a bulk change on a connection of its own, and returns its future once it waits for a lock."""
    with ThreadPoolExecutor(1) as thread:

        def start(action, *, store=None, **selection):
            future = thread.submit(change, store or Store(db.connect()), action, **selection)
            wait_until(lambda: future.done() or is_waiting(db))
            return future

        yield start
        db.link.run("ROLLBACK")


def is_waiting(db, table="sqlq_"):
    """Whether a statement waits for a row of a table whose name starts so."""
    link = db.server.connect()
    try:
        if db.dialect == "postgres":
            waits = "SELECT 1 FROM pg_locks t JOIN pg_locks w USING (pid) WHERE t.locktype = 'tuple' AND NOT w.granted"
            names = db.query("SELECT oid FROM pg_class WHERE starts_with(relname, :table)", table=table)
            return any(link.run(f"{waits} AND t.relation = {oid}") for (oid,) in names)
        status = link.run("SHOW ENGINE INNODB STATUS")[0][2].partition("\nTRANSACTIONS\n")[2]
        return any(f"`{table}" in wait.splitlines()[1] for wait in status.split("FOR THIS LOCK TO BE GRANTED")[1:])
    finally:
        link.close()


def begin(link):
    if link.dialect == "mysql":
        link.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    return link.atomic()


@on_servers
@pytest.mark.parametrize("in_own_transaction", [False, True])
def test_a_job_that_is_retried_meanwhile_is_not_discarded(db, beside, in_own_transaction):
    retried, _ = db.enqueue_many(2)
    end_all(db.worker(), "failed")
    connection = db.application_connection(autocommit=not in_own_transaction)
    with begin(db.link):
        db.store.retry([retried])
        discarding = beside("discard", store=Store(borrow(connection)), state="failed")
    assert discarding.result() == 1
    connection.commit()
    assert db.counts() == {"ready": 1}


@on_servers
def test_a_job_that_stops_matching_keeps_its_unique_key(db, beside):
    job_id = db.enqueue(unique_key="u", wait=999)
    with begin(db.link):
        db.store.run_now([job_id])
        cancelling = beside("cancel", state="scheduled")
    assert cancelling.result() == 0
    assert db.enqueue(unique_key="u") == job_id


@on_servers
def test_jobs_that_change_state_meanwhile_are_cancelled_or_have_finished(db, beside):
    released, errored, finished, claimed = db.enqueue_many(4)
    worker = db.worker()
    worker.claim(3)
    with begin(db.link):
        assert worker.record(finished, idle=1) == [claimed]
        worker.work([{"id": released, "outcome": "released"}, {"id": errored, "outcome": "errored", "wait": 999}])
        cancelling = beside("cancel", task="task")
    assert cancelling.result() == 3
    worker.record(claimed, "released")
    assert db.counts() == {"cancelled": 3, "finished": 1}


@on_servers
@pytest.mark.parametrize("action", ["cancel", "discard"])
def test_no_job_is_held_while_a_producer_is_awaited(db, beside, action):
    plain, owner = db.enqueue(), db.enqueue(unique_key="u")
    worker = db.worker(own_connection=True)
    with begin(db.link):
        assert db.enqueue(unique_key="u") == owner
        changing = beside(action, state="ready")
        assert worker.claim() == [plain]
    assert changing.result() == 1
    assert db.state(plain) == "claimed" and db.enqueue(unique_key="u") != owner


@on_servers
def test_a_key_that_a_job_gets_meanwhile_is_awaited_with_no_job_held(db, beside):
    db.declare(limit_to=1)
    first, owner, last = db.enqueue("plain", queue="q"), db.enqueue(unique_key="u"), db.enqueue("plain", queue="later")
    worker, producer = db.worker(own_connection=True, queues=["default"]), Store(db.connect())
    assert [(claim.id, claim.needs_keys) for claim in worker.work(idle=1)] == [(owner, True)]
    with begin(producer.link):
        with begin(db.link):
            db.query("SELECT id FROM sqlq_job_rows WHERE id = :id FOR UPDATE", id=first)
            cancelling = beside("cancel")
            worker.record(owner, "released")
            assert producer.enqueue("task", None, json.dumps({"unique_key": "u"})) == owner
        wait_until(lambda: is_waiting(db, "sqlq_unique_keys"))
        assert db.worker(queues=["later"]).claim() == [last]
    assert cancelling.result() == 3


@on_servers
def test_only_matching_jobs_are_waited_for(db):
    other = db.enqueue("other", unique_key="u", wait=999)
    db.enqueue(unique_key="u", wait=999)
    store = Store(db.connect())
    with begin(db.link):
        db.enqueue("other", unique_key="u")
        db.store.run_now([other])
        db.enqueue()
        assert [change(store, action, task="task") for action in ("run_now", "cancel", "retry", "discard")] == [1] * 4


@pytest.mark.only("postgres")
@pytest.mark.parametrize("action", ["cancel", "discard", "run_now"])
def test_statistics_of_a_nearly_empty_queue_do_not_slow_a_page(blank_db, action):
    db = blank_db
    db.migrate()
    db.enqueue(unique_key="first")
    db.link.run_script("VACUUM ANALYZE")
    assert change(db.store, "discard") == change(db.store, action) + 1
    groups = [{"task": "task", "args": ["[]"], "options": {"unique_key": str(n), "wait": 999}} for n in range(1000)]
    ids = db.store.enqueue_all(json.dumps(groups))
    assert effort(db, partial(change, db.store, action, ids[500], ids[519])) < 2000
