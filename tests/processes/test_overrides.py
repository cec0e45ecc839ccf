"""Overrides bind real workers."""

import pytest

pytestmark = pytest.mark.no_dispatcher

APP = """
@client.task(limit=Limit(1, key="account"))
def sync(account):
    note_job("start")
    wait_for_latch("go")


@client.task(limit=Limit(50))
def call_api(is_refused):
    note_job("call")
    if is_refused:
        raise Snooze(3600, pause_key=True)
"""


def test_a_raised_limit_starts_waiting_jobs_and_a_stopped_task_lets_the_supervisor_end(site, db, client):
    site.extend_app(APP)
    ids = [db.enqueue("sync", [7]) for _ in range(5)]
    supervisor = site.supervise("--exit-on-complete", "--single-process")
    db.wait_for(ids[-1], "blocked")
    connection = db.application_connection()
    client.set_limit("sync", 3, key=7, connection=connection)
    connection.commit()
    site.wait_for_events("start", 3)
    client.set_limit("sync", 0)
    site.release()
    assert supervisor.wait() == 0
    assert db.counts() == {"finished": 3, "blocked": 2}


@pytest.mark.any_database
def test_no_job_starts_after_the_one_that_pauses_its_key(site, db):
    site.extend_app(APP)
    site.configure(workers=[{"threads": 1, "read_ahead": 0}])
    calls = [db.enqueue("call_api", [number >= 3]) for number in range(15)]
    site.drain("--single-process")
    assert [event["id"] for event in site.events("call")] == calls[:4]


NOTED_CALLS = """
from pysqlq.store import Store

def noting_work(store, process_id, seq, outcomes, idle, ahead, options, work=Store.work):
    if outcomes:
        note("outcomes", names=[json.loads(each)["outcome"] for each in outcomes], asked_for=idle + ahead)
    return work(store, process_id, seq, outcomes, idle, ahead, options)

Store.work = noting_work
"""


def test_a_pause_commits_without_waiting_for_a_claim_and_other_keys_go_on(site, db):
    site.extend_app(APP + NOTED_CALLS)
    site.configure(workers=[{"threads": 1, "read_ahead": 0}])
    site.release()
    for task, argument in [("call_api", True), ("call_api", False), ("sync", 7)]:
        db.enqueue(task, [argument])
    site.drain("--single-process")
    asked_for = {name: event["asked_for"] for event in site.events("outcomes") for name in event["names"]}
    assert (asked_for["snoozed"], asked_for["finished"]) == (0, 1)
    assert db.counts() == {"scheduled": 1, "blocked": 1, "finished": 1}
