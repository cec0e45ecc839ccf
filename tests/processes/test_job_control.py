"""max_run_time and cancel."""

import pytest

from tests.support.database import wait_until

HOOKS = """
for event in ("error", "failure"):
    @client.on(event)
    def hook(job, error, event=event):
        note(event, id=job.id, cause=type(error).__name__, args=list(job.args))
"""
UNYIELDING = [("spin", []), ("hold_the_gil", [3600]), ("block_the_loop", [])]


@pytest.mark.parametrize("task", ["hold_politely", "hold_async"])
@pytest.mark.no_dispatcher
def test_a_job_that_heeds_a_stop_costs_no_process(site, db, client, task):
    site.extend_app(HOOKS)
    slow, cancelled = db.enqueue(task, max_run_time=0.1, max_attempts=1), db.enqueue(task)
    supervisor = site.supervise()
    site.wait_for_events("start", 2)
    client.cancel(cancelled)
    db.wait_for(cancelled, "cancelled")
    assert "JobTimeout" in db.wait_for(slow, "failed").error
    assert [(event["id"], event["cause"]) for event in site.events("failure")] == [(slow, "JobTimeout")]
    assert supervisor.log.count("working on") == 1


@pytest.mark.parametrize(("task", "args"), UNYIELDING)
@pytest.mark.any_database
@pytest.mark.no_dispatcher
def test_a_job_that_ignores_its_timeout_is_killed_and_its_hooks_are_told(site, db, task, args):
    site.configure(shutdown_timeout=0.1)
    site.extend_app(HOOKS)
    job_id = db.enqueue(task, args, max_run_time=0.1, max_attempts=1)
    supervisor = site.supervise()
    job = db.wait_for(job_id, "failed")
    assert ("JobTimeout" in job.error, job.attempts, job.crashes) == (True, 1, 0)
    assert site.events("start")[0]["pid"] not in [child.pid for child in supervisor.children()]
    (failure,) = site.wait_for_events("failure")
    assert (failure["id"], failure["cause"], failure["args"]) == (job_id, "JobTimeout", args)
    wait_until(lambda: db.counts() == {"failed": 1})


@pytest.mark.parametrize(("task", "args"), UNYIELDING[:2])
@pytest.mark.no_dispatcher
def test_a_job_that_ignores_a_cancel_is_killed(site, db, task, args):
    site.configure(shutdown_timeout=0.1)
    job_id = db.enqueue(task, args)
    site.supervise()
    site.wait_for_events("start")
    site.run("jobs", "cancel", job_id)
    db.wait_for(job_id, "cancelled")
    db.wait_for(db.enqueue("nothing"), "finished")


def test_a_stuck_jobs_neighbours_end_first_and_it_is_not_retried_meanwhile(site, db):
    site.configure(shutdown_timeout=0.1)
    stuck, neighbour = db.enqueue("hold", ["never"], max_run_time=0.1), db.enqueue("hold")
    site.supervise().ready(2)
    db.wait_for(db.enqueue("nothing"), "finished")
    assert [db.state(stuck), db.state(neighbour)] == ["claimed", "claimed"]
    site.release()
    assert db.wait_for(stuck, "scheduled").attempts == 1
    assert db.state(neighbour) == "finished"
    assert len(site.events("start")) == 2


def test_a_crash_fires_error_each_time_and_failure_once(site, db):
    site.extend_app(HOOKS)
    job_id = db.enqueue("crash")
    site.drain("--threads", 1)
    assert {(event["id"], event["cause"]) for event in site.events("error")} == {(job_id, "JobCrashed")}
    assert [len(site.events(name)) for name in ("crash", "error", "failure")] == [3, 3, 1]
