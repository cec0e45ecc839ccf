"""Which jobs a worker is given, and in what order."""

import json
import random

import pytest

from pysqlq.errors import Refused


def test_order_is_queue_then_priority_then_age(db):
    late, urgent, early = db.enqueue(queue="b", priority=-9), db.enqueue(queue="a", priority=-1), db.enqueue(queue="a")
    newest = db.enqueue(queue="a")
    db.enqueue(queue="c")
    assert db.worker(queues=["a", "b"]).claim() == [urgent, early, newest, late]


@pytest.mark.parametrize("batch", [1, 7, 60])
@pytest.mark.parametrize("queues", ["aaaaabbcdefg", "abcdefghijklmnopqrst"])
def test_a_wildcard_merges_queues_by_priority(db, batch, queues):
    db.store.pause("paused")
    chance = random.Random(batch)
    jobs = []
    for _ in range(60):
        priority = chance.choice([0, 0, 0, 1, -1])
        jobs.append((priority, db.enqueue(queue=chance.choice(queues), priority=priority)))
        db.enqueue_many(chance.choice([0, 0, 3]), queue="paused")
    worker = db.worker()
    claimed = [job_id for _ in range(0, 60, batch) for job_id in worker.claim(1, batch - 1)]
    assert claimed == [job_id for _, job_id in sorted(jobs)]


def test_large_batches_from_many_queues_keep_the_order(db):
    db.store.pause("q paused")
    chance = random.Random(0)
    queues = [*(f"q{n}" for n in range(20)), "q paused", "unserved"]
    places = [{"queue": chance.choice(queues), "priority": chance.choice([0] * 8 + [-1, 1])} for _ in range(800)]
    ids = db.store.enqueue_all(json.dumps([{"task": "task", "args": ["[]"], "options": each} for each in places]))
    served = [
        (each["priority"], job_id) for each, job_id in zip(places, ids, strict=True) if each["queue"] in queues[:20]
    ]
    worker = db.worker(queues=["q*"])
    batches = list(iter(lambda: worker.claim(1, 119), []))
    assert [job_id for batch in batches for job_id in batch] == [job_id for _, job_id in sorted(served)]
    assert {len(batch) for batch in batches[:-1]} == {120}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("mail", ["mail"]),
        ("mail_*", ["mail_x", "mail_😀"]),
        ("100%*", ["100%"]),
        ("m*l", ["m*l"]),
        ("mail*", ["mail", "mail ", "mail_x", "mailbox", "mail_😀"]),
    ],
)
def test_names_match_exactly(db, pattern, expected):
    for queue in ("Mail", "mail", "mail ", "mail_x", "mailbox", "mail_😀", "100%", "1000", "m*l"):
        db.enqueue(queue=queue)
    assert [claim.queue for claim in db.worker(queues=[pattern]).work(idle=20)] == expected


def test_overlapping_patterns_give_each_job_once(db):
    other, first = db.enqueue(queue="a"), db.enqueue(queue="z")
    assert db.worker(queues=["z", "*"]).claim() == [first, other]


def test_a_priority_range_binds(db):
    jobs = {priority: db.enqueue(priority=priority) for priority in (-2147483648, 1, 2, 3, 4, 2147483647)}
    ranged = db.worker(min_priority=2, max_priority=3)
    assert ranged.claim() == [jobs[2], jobs[3]]
    assert db.store.peek(ranged.id) is None
    assert len(db.worker().claim()) == 4


def test_a_paused_queue_keeps_its_jobs(db):
    paused, other = db.enqueue(queue="a"), db.enqueue(queue="A")
    db.store.pause("a")
    db.store.pause("a")
    worker = db.worker()
    assert worker.claim() == [other]
    assert db.store.peek(worker.id) is None
    assert db.job(paused).waits_on == "paused queue"
    db.store.resume("a")
    assert db.store.peek(worker.id) == 0
    assert worker.claim() == [paused]


def test_dispatch_readies_due_jobs_in_batches_earliest_first(db):
    db.set_clock()
    third, first, second, future = (db.enqueue(wait=wait) for wait in (3, 1, 2, 100))
    worker = db.worker()
    db.advance(3)
    assert worker.claim() == []
    assert db.store.dispatch(2) == 2
    assert worker.claim() == [first, second]
    assert db.store.dispatch(2) == 1
    assert worker.claim() == [third]
    assert db.store.run_now([future, third]) == 1
    assert worker.claim() == [future]


@pytest.mark.parametrize(
    "special",
    [{"concurrency_key": "k"}, {"unique_key": "k"}, {"task": "once"}, {"task": "rated"}, {"args": ["x" * 40000]}],
)
def test_jobs_that_must_start_at_once_are_not_read_ahead(db, special):
    db.declare("once", rerun_interrupted=False)
    db.declare("rated", rate_to=10, rate_per=1, rate_key="r")
    plain, held_back, behind = db.enqueue_many(2), db.enqueue(**special), db.enqueue()
    worker = db.worker()
    assert worker.claim(1, 10) == plain
    assert worker.claim(1, 10) == [held_back, behind]


@pytest.mark.only("postgres", "mysql")
def test_locked_jobs_are_skipped_not_awaited(db):
    locked, free = db.enqueue_many(300), db.enqueue()
    rival = db.worker(own_connection=True)
    if db.dialect == "mysql":
        rival.store.link.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    with rival.store.link.atomic():
        assert rival.claim(300) == locked
        assert db.worker().claim(1) == [free]


@pytest.mark.only("postgres", "mysql")
def test_work_refuses_an_old_snapshot(db):
    worker = db.worker(own_connection=True)
    worker.store.link.run("BEGIN ISOLATION LEVEL REPEATABLE READ" if db.dialect == "postgres" else "START TRANSACTION")
    with pytest.raises(Refused, match="READ COMMITTED"):
        worker.claim()


def test_pending_sees_only_what_a_supervisor_serves(db):
    worker = db.worker(queues=["a"], supervisor_id=77)
    db.enqueue(queue="b")
    db.enqueue(queue="a", wait=1000)
    assert not db.store.pending(77)
    first, second = db.enqueue_many(2, queue="a", concurrency_key="k")
    assert db.store.pending(77)
    assert worker.claim() == [first]
    assert worker.record(first, idle=1) == [second]
    assert db.store.pending(77)
    worker.record(second)
    assert not db.store.pending(77)
