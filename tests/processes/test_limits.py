"""Limits under real workers, with maintenance off."""

import json
import signal

from tests.support.database import wait_until

QUICK = {"process_heartbeat_interval": 0.2, "process_alive_threshold": 3}


def test_one_at_a_time_without_a_wasted_attempt_or_a_poll(site, db):
    site.configure(workers=[{"threads": 10, "polling_interval": 3600}])
    db.store.enqueue_all(json.dumps([{"task": "limited_nap", "args": ['{"key": 7}', '[0.02, "7"]'] * 50}]))
    site.drain()
    assert db.query("SELECT state, count(*), sum(attempts) FROM sqlq_jobs GROUP BY state") == [("finished", 100, 100)]
    assert site.most_at_once() == 1


def test_the_next_job_starts_when_the_holders_worker_is_killed(site, db):
    site.configure(workers=[{"processes": 2}])
    db.enqueue("limited_hold")
    supervisor = site.supervise()
    (first,) = site.wait_for_events("start")
    waiter = db.enqueue("limited_hold", priority=-1)
    db.wait_for(waiter, "blocked")
    next(child for child in supervisor.children() if child.pid == first["pid"]).kill()
    assert site.wait_for_events("start", 2)[1]["id"] == waiter


def test_a_suspended_and_pruned_holder_changes_nothing(site, db):
    site.configure(**QUICK)
    holder = db.enqueue("limited_hold", ["first"])
    suspended = site.supervise()
    site.wait_for_events("start")
    rest = [db.enqueue("limited_hold", ["rest"], priority=-1) for _ in range(3)]
    wait_until(lambda: db.counts().get("blocked") == 3)
    while True:  # a process stopped inside a SQLite write would keep the file locked
        suspended.signal_tree(signal.SIGSTOP)
        if db.dialect != "sqlite" or db.is_writable():
            break
        suspended.signal_tree(signal.SIGCONT)
    site.supervise()
    assert site.wait_for_events("start", 2)[1]["id"] == rest[0]

    site.release("first")
    suspended.signal_tree(signal.SIGCONT)
    suspended.wait_for_log("given up for dead").ready(2)
    assert db.state(holder) != "finished"
    assert db.counts()["claimed"] == 1
    site.release("rest")
    db.wait_for(holder, "finished")
    spans = [(event["event"], event["id"]) for event in site.events() if event["id"] in rest]
    assert spans == [(name, job_id) for job_id in rest for name in ("start", "end")]


def test_parallelism_follows_each_deploy(site, db):
    db.enqueue_many(300, "limited_hold")
    for limit, running in (("1", 1), ("10", 10), ("0", 20)):
        supervisor = site.supervise("--threads", 20, APP_LIMIT=limit)
        expected = {"claimed": running} | ({"blocked": 300 - running} if running < 20 else {"ready": 280})
        wait_until(lambda expected=expected: db.counts() == expected)
        supervisor.stop(signal.SIGQUIT)


def test_a_rate_holds_across_workers(site, db):
    site.configure(workers=[{"processes": 2, "threads": 10, "polling_interval": 3600}])
    db.store.enqueue_all(json.dumps([{"task": "rated_nap", "args": ["[0]"] * 45}]))
    site.drain()
    starts = sorted(db.job(job.id).started_at for job in db.store.list_jobs(99, state="finished"))
    assert len(starts) == 45
    assert min((later - earlier).total_seconds() for earlier, later in zip(starts, starts[10:], strict=False)) >= 0.5


def test_the_dispatcher_repairs_a_slot_whose_job_was_deleted_by_hand(site, db):
    holder, waiter = db.enqueue_many(2, "nothing", concurrency_key="k")
    db.worker().claim()
    db.query("DELETE FROM sqlq_job_rows WHERE id = :id", id=holder)
    site.configure(dispatchers=[{}])
    site.supervise()
    db.wait_for(waiter, "finished")


def test_status_and_show_say_why_a_job_waits(site, db):
    holder, waiter = db.enqueue_many(2, concurrency_key="account 7")
    unserved = db.enqueue(queue="nobody's")
    db.worker(queues=["default"]).claim()
    reason = f'the limit "account 7" is held by job {holder}'
    status = site.run("status").stdout
    assert reason in status and 'No worker serves queue "nobody\'s"' in status
    assert reason in site.run("jobs", "show", waiter).stdout
    assert "no worker serves" in site.run("jobs", "show", unserved).stdout
    assert json.loads(site.run("jobs", "show", waiter, "--json").stdout)["holders"] == [holder]
