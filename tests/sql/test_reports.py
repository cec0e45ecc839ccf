"""Reports on jobs that fail without having started."""

import json

import pytest

REPORT = "pysqlq.report"


def reports(db):
    """The facts of each, with its queue and arguments."""
    found = [db.job(job.id) for job in db.store.list_jobs(100, task=REPORT)]
    return [{"queue": job.queue, "args": job.args, "state": job.state, **job.meta} for job in found]


def answer_for_an_hour(db, worker, job_id, outcome):
    for seconds in (3599, 60):
        assert worker.claim() == [job_id]
        worker.record(job_id, outcome, error="Why")
        assert reports(db) == []
        db.advance(seconds)
        db.store.dispatch(10)
    assert worker.claim() == [job_id]
    worker.record(job_id, outcome, error="Why")


@pytest.mark.parametrize("is_destroyed", [False, True])
@pytest.mark.parametrize("outcome", ["unknown", "unfit", "blocked"])
def test_a_job_that_fails_unstarted_is_reported_once(db, outcome, is_destroyed):
    db.set_clock()
    db.store.publish({"tasks": [{"name": REPORT}], "settings": {"destroy_failed_jobs": is_destroyed}})
    ties = {"after": 10**9} if outcome == "blocked" else {}
    job_id = db.enqueue(args=[7], queue="q", meta={"trace": 1}, **ties)
    if outcome != "blocked":
        answer_for_an_hour(db, db.worker(), job_id, outcome)
    db.follow_up()
    (report,) = reports(db)
    assert db.state(job_id) == (None if is_destroyed else "failed")
    expected = {"id": job_id, "task": "task", "outcome": outcome, "failed": True, "awaits_task_until": None}
    assert report.items() >= (expected | {"queue": "q", "args": [7], "state": "ready"}).items()
    assert report["error"].startswith("Missing parent: job 1000000000" if outcome == "blocked" else "Why")
    assert (json.loads(meta) if isinstance(meta := report["meta"], str) else meta) == {"trace": 1}


def test_each_dependent_of_a_missing_parent_is_reported_and_none_that_is_cancelled(db):
    db.set_clock()
    db.declare(REPORT), db.declare(wants_reports=True)
    failed = [db.enqueue(after=10**9), db.enqueue(after=10**9, wait=600)]
    cancelled = db.enqueue(after=failed[0])
    db.follow_up()
    assert db.state(cancelled) == "cancelled"
    assert sorted((each["id"], each["awaits_task_until"]) for each in reports(db)) == [
        (job_id, db.now + 600) for job_id in failed
    ]
    assert [claim.task for claim in db.worker().work(idle=5)] == [REPORT] * 2


def test_a_job_whose_worker_follows_other_rules_for_an_hour_is_reported(db):
    db.set_clock()
    db.declare(REPORT), db.declare(limit_to=1, key_rule="new")
    job_id, worker = db.enqueue(), db.worker()
    for _ in range(2):
        assert (worker.claim(), reports(db)) == ([job_id], [])
        worker.record(job_id, "keyed", limit_key="k", key_rule="old")
        db.advance(3600)
        db.store.dispatch(10)
    (report,) = reports(db)
    assert (db.state(job_id), report["outcome"], report["error"]) == ("failed", "unknown", db.job(job_id).error)


@pytest.mark.parametrize("why", ["no release runs reports", "it is a report", "it is cancelled", "another may have it"])
def test_no_report_is_made_when(db, why):
    db.set_clock()
    db.declare(wants_reports=True)
    if why != "no release runs reports":
        db.declare(REPORT)
    job_id, worker = db.enqueue(), db.worker()
    if why == "it is a report":
        db.query("UPDATE sqlq_job_rows SET task = 'pysqlq.report'")
    worker.claim()
    worker.record(job_id, "unknown")
    db.advance(3600)
    db.store.dispatch(10)
    assert worker.claim() == [job_id]
    if why == "it is cancelled":
        db.store.cancel([job_id])
    if why == "another may have it":
        db.worker()
    worker.record(job_id, "unknown")
    assert db.counts() == {{"it is cancelled": "cancelled", "another may have it": "ready"}.get(why, "failed"): 1}
