"""Jobs that come after others. The reference model covers the combinations, and these the cases worth naming."""

import json

import pytest

from pysqlq.errors import Refused
from pysqlq.values.records import ScheduleDefinition

SUPERVISOR = 99

BAD_TEXTS = ("", "0", "01", "1x", "1,2", "[1]", "1\n", str(10**18))


def inputs(db, job_id):
    return [(row.state, row.result) for row in db.store.list_inputs(job_id)]


def test_the_call_that_records_the_last_parent_claims_the_dependent(db):
    first, second = db.enqueue_many(2)
    merge = db.enqueue(after=[second, first, second])
    worker = db.worker()
    assert worker.claim() == [first, second]
    assert worker.record(first, result="1", idle=5) == []
    db.follow_up()
    assert db.store.get_wait(merge) == ("after", f"job:{second}")
    assert worker.record(second, result="2", idle=5) == [merge]
    assert inputs(db, merge) == [("finished", "2"), ("finished", "1"), ("finished", "2")]


@pytest.mark.parametrize(
    ("outcome", "states"),
    [
        ("finished", ["ready", "finished", "ready"]),
        ("failed", ["cancelled", "ready", "ready"]),
        ("discarded", ["cancelled", "ready", "ready"]),
    ],
)
def test_when_chooses_the_endings_that_let_a_job_run(db, outcome, states):
    parent = db.enqueue()
    jobs = [db.enqueue(after=parent, when=when) for when in ("succeeded", "failed", "ended")]
    worker = db.worker()
    worker.record(*worker.claim(), outcome)
    assert [db.state(job_id) for job_id in jobs] == states
    assert db.job(jobs[1]).skipped == (outcome == "finished")
    cause = {"failed": f"job {parent} failed", "discarded": f"job {parent} was discarded"}.get(outcome)
    assert db.job(jobs[0]).error == (cause and f"Parent did not succeed: {cause}")


@pytest.mark.parametrize("when", ["succeeded", "failed", "ended"])
def test_a_parent_that_is_no_kept_job_fails_the_dependent_at_once(db, when):
    unended = db.enqueue()
    connection = db.application_connection()
    rolled_back = db.store_on(connection).enqueue("task", None, None)
    connection.rollback()
    job_id = db.enqueue(after=[unended, rolled_back], when=when)  # On SQLite the job gets that very id.
    db.follow_up()
    job = db.job(job_id)
    assert (job.state, job.error) == (
        "failed",
        f"Missing parent: job {rolled_back} was never committed, or is no longer kept",
    )


@pytest.mark.parametrize("history", ["off", "cleared"])
def test_verdicts_and_results_outlast_the_history(db, history):
    db.store.publish({"settings": {"preserve_finished_jobs": history != "off", "destroy_failed_jobs": True}})
    good, bad, last = db.enqueue_many(3)
    merge = db.enqueue(after=[good, bad, last], when="ended")
    worker = db.worker()
    worker.claim()
    worker.work([{"id": good, "outcome": "finished", "result": '"kept"'}, {"id": bad, "outcome": "failed"}])
    db.store.clear_finished(-1, 100)
    assert db.job(good) is None
    assert worker.record(last, idle=1) == [merge]
    worker.record(merge, "snoozed", wait=0)
    db.store.clear_finished(-1, 100)
    too_late = db.enqueue(after=good)
    assert worker.claim() == [merge]
    assert inputs(db, merge) == [("finished", '"kept"'), ("failed", None), ("finished", None)]
    assert db.job(too_late) is None  # It failed, and was destroyed.
    worker.record(merge)
    db.store.clear_finished(-1, 100)
    db.follow_up()
    assert db.rows_left() == []


def test_a_dependent_keeps_its_time_its_queue_and_its_limit(db):
    db.set_clock()
    parent = db.enqueue()
    later = db.enqueue(after=parent, wait=60)
    limited = db.enqueue_many(2, after=parent, concurrency_key="one")
    assert db.store.run_now([later]) == 0
    worker = db.worker()
    worker.claim()
    db.advance(30)
    assert worker.record(parent, idle=5) == limited[:1]
    assert db.job(limited[0]).run_at.timestamp() == db.now  # Its wait in the queue counts from here.
    assert (db.state(later), db.store.get_wait(limited[1]).wait_kind) == ("scheduled", "limit")
    db.advance(30)
    assert db.store.dispatch(10) == 1
    assert db.store.repair() == 0


def test_only_a_job_that_its_parent_cancelled_comes_back(db):
    parent = db.enqueue()
    returns, cancelled_before, cancelled_after = db.enqueue_many(3, after=parent)
    db.store.cancel([cancelled_before])
    worker = db.worker()
    worker.record(*worker.claim(), "failed")
    db.store.cancel([cancelled_after])
    assert db.store.retry([returns]) == 1
    assert worker.claim() == [] and db.state(returns) == "cancelled"  # It never runs without its inputs.
    db.store.retry([parent])
    assert worker.drain() == [parent, returns]
    assert db.job(returns).error is None


def test_long_chains_and_wide_fans_are_cancelled_and_brought_back_in_bounded_calls(db, pytestconfig):
    is_large = pytestconfig.getoption("backlog") >= 1_000_000
    chain = [db.enqueue()]
    with db.link.atomic():
        while len(chain) < (10_000 if is_large else 70):
            chain.append(db.enqueue(after=chain[-1]))
    fan = db.enqueue_many(100_000 if is_large else 1200, after=chain[0])
    worker = db.worker()
    db.follow_up()
    worker.record(*worker.claim(), "failed")
    assert 0 < db.counts()["cancelled"] <= 1100
    db.follow_up()
    assert db.counts() == {"failed": 1, "cancelled": len(chain) - 1 + len(fan)}
    db.store.retry(chain[:1])
    ran = worker.drain()
    assert sorted(ran) == chain + fan
    assert [job_id for job_id in ran if job_id <= chain[-1]] == chain


def test_a_supervisor_waits_for_a_dependent_only_while_its_parent_is_under_way(db):
    ours = db.worker(queues=["ours"], supervisor_id=SUPERVISOR)
    parent = db.enqueue(queue="theirs", wait=3600)
    db.enqueue(queue="ours", after=parent)
    assert db.store.pending(SUPERVISOR) and db.store.peek(ours.id) == 0  # A note is left.
    assert ours.claim() == []
    assert not db.store.pending(SUPERVISOR) and db.store.peek(ours.id) is None
    db.store.run_now([parent])
    assert not db.store.pending(SUPERVISOR)
    theirs = db.worker(queues=["theirs"])
    assert db.store.pending(SUPERVISOR)
    theirs.record(*theirs.claim(), "failed")
    assert not db.store.pending(SUPERVISOR)


def test_bad_options_are_refused_by_name(db):
    for options, message in [
        *(
            ({"after": bad}, '"after" must be the id')
            for bad in (
                0,
                -1,
                1.5,
                True,
                [[1]],
                [1, 0],
                [None],
                {},
                [10**18],
                [[]],
                *BAD_TEXTS,
                *([t] for t in BAD_TEXTS),
            )
        ),
        ({"after": list(range(1, 10_002))}, "up to 10000 ids"),
        *(({"batch": bad}, '"batch" must be the id') for bad in (0, [1], 1.0, True, *BAD_TEXTS)),
        *(({"after": 1, "when": bad}, '"when" must be') for bad in ("Failed", "failed ", 1)),
        ({"when": "failed"}, '"when" needs "after"'),
        ({"after": 1, "unique_key": "k"}, "can't have a"),
        ({"batch": 10**15}, "names no batch"),
    ]:
        with pytest.raises(Refused, match=message):
            db.enqueue(**options)
    assert db.rows_left() == []


def test_a_declared_or_own_unique_key_and_a_schedule_take_no_ties(db):
    db.declare(unique_key="one")
    with pytest.raises(Refused, match="can't have a"):
        db.enqueue(after=1)
    with pytest.raises(Refused, match="can't have a"):
        db.store.enqueue_all(
            json.dumps([{"task": "other", "options": {"after": 1}, "jobs": [{"args": "[]", "unique_key": "k"}]}])
        )
    with pytest.raises(Refused, match='neither "after" nor "batch"'):
        db.store.put_schedule(ScheduleDefinition("name", "every hour", "task", None, '{"batch": 1}', None), stored=True)


def test_a_job_may_have_ten_thousand_parents_with_the_longest_ids(db):
    job_id = db.enqueue(after=[10**18 - number for number in range(1, 10_001)])
    db.follow_up()
    assert db.job(job_id).error.startswith(f"Missing parent: job {10**18 - 1} ")


@pytest.mark.parametrize("preserve", [True, False])
def test_a_job_that_wants_success_is_skipped_only_if_all_its_parents_were(db, preserve):
    db.store.publish({"settings": {"preserve_finished_jobs": preserve}})
    charge, empty_batch = db.enqueue(), db.batch()
    refund = db.enqueue(after=charge, when="failed")
    mail = db.enqueue(after=refund)
    db.enqueue(after=[mail, refund])
    others = [db.enqueue(after=[refund, parent]) for parent in (charge, empty_batch)]
    others.append(db.enqueue(after=mail, when="ended"))
    assert sorted(db.worker().drain()) == [charge, *others]
    assert db.counts().keys() <= {"finished"}
