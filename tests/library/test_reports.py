"""Hooks and the log hear of a job that fails without having started."""

from contextlib import closing

import pytest

from pysqlq import Client, JobFailed, PysqlqError

MISSING = 10**9


def listen(target, heard):
    for event in ("before", "error", "failure", "after"):
        target.on(event)(lambda job, *error, event=event: heard.append((event, job.id, job.args, *map(type, error))))


def make_an_hour_pass(db):
    """For the jobs that wait for their task, which also become due."""
    long_ago = "1" if db.dialect == "sqlite" else "'2000-01-01'"
    db.query(f"UPDATE sqlq_job_rows SET unknown_since = {long_ago} WHERE unknown_since IS NOT NULL")
    db.store.run_now([job.id for job in db.store.list_jobs(10, state="scheduled")])


def test_failure_runs_for_an_unknown_task_unfit_arguments_and_a_missing_parent(db, client, caplog):
    heard, heard_by_task, tagged = [], [], {"$type": "Removed", "value": 1}
    task = client.task(lambda n: n, name="known")
    listen(client, heard), listen(task, heard_by_task)
    unknown, unfit = db.enqueue("renamed", [tagged]), db.enqueue("known", [1, 2])
    client.work_off(raise_errors=False)
    assert "failure" not in [event for event, *_ in heard]
    make_an_hour_pass(db)
    orphan, unknown_orphan = db.enqueue("known", [3], after=MISSING), db.enqueue("renamed", [4], after=MISSING)
    assert client.work_off(raise_errors=False) == 2

    of_known = [("failure", unfit, [1, 2], JobFailed), ("failure", orphan, [3], JobFailed)]
    of_unknown = [("failure", unknown, [tagged], JobFailed), ("failure", unknown_orphan, [4], JobFailed)]
    assert (sorted(heard), sorted(heard_by_task)) == (sorted(of_known + of_unknown), of_known)
    assert db.counts() == {"failed": 4}
    logged = {record.job_id: record.message for record in caplog.records if "failed for good" in record.message}
    assert logged == {
        job.id: f"job {job.id} ({job.task}) failed for good: {job.error}"
        for job in map(db.job, (unknown, unfit, orphan, unknown_orphan))
    }


def test_the_log_says_so_without_any_hook(db, client, caplog):
    job = client.task(lambda: None, name="known").using(after=MISSING).delay()
    assert client.work_off() == 0
    assert f"job {job.id} (known) failed for good: Missing parent" in caplog.text
    assert db.counts() == {"failed": 1}


@pytest.mark.parametrize("who_comes", ["a worker with the task", "nobody"])
def test_a_report_waits_a_while_for_a_worker_that_has_the_tasks_hooks(db, client, who_comes):
    heard, heard_by_task = [], []
    listen(client, heard)
    with closing(Client(db.url)) as other:
        listen(other.task(lambda: None, name="elsewhere"), heard_by_task)
        other.publish()
        failure = "failure", db.enqueue("elsewhere", [], after=MISSING), [], JobFailed
        client.work_off()
        assert (heard, db.counts()) == ([], {"failed": 1, "scheduled": 1})
        if who_comes == "nobody":
            worker = db.worker()
            db.store.run_now([report := db.store.list_jobs(1, state="scheduled")[0].id])
            db.set_clock(db.job(report).created_at.timestamp() + 600)
            worker.claim(), worker.record(report, "unfit")
            db.advance(60), db.store.dispatch(1), db.store.deregister(worker.id)
            client.work_off()
        else:
            other.work_off(future=True)
    assert (heard, heard_by_task) == (([failure], []) if who_comes == "nobody" else ([], [failure]))
    assert db.counts() == {"failed": 1}


def test_an_inline_job_that_cannot_start_fails_at_once():
    client, heard = Client(delay_jobs=False), []
    listen(client, heard)
    with pytest.raises(PysqlqError, match='no task named "renamed"'):
        client.enqueue("renamed", [1])
    assert heard == [("failure", 0, [1], JobFailed)]


ALERTING = """
@client.on("failure")
async def alert(job, error):
    note("failure", id=job.id, error=str(error))
"""


@pytest.mark.no_dispatcher
def test_a_worker_runs_and_logs_the_reports(site, db):
    site.extend_app(ALERTING)
    ids = [db.enqueue("renamed"), db.enqueue("hold_async", [1, 2])]
    supervisor = site.supervise("--single-process").wait_for_log(" waits: ", 2)
    for job_id in ids:
        db.wait_for(job_id, "scheduled")
    make_an_hour_pass(db)
    ids.append(db.enqueue("add", [1, 2], after=MISSING))
    events = site.wait_for_events("failure", 3)
    assert {event["id"]: event["error"] for event in events} == {job_id: db.job(job_id).error for job_id in ids}
    assert supervisor.log.count("failed for good") == 3
