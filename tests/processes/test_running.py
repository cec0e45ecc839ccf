"""Jobs under a real supervisor."""

import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from pysqlq import PysqlqError
from tests.support.database import wait_until


@pytest.mark.no_dispatcher
def test_values_arrive_equal_in_type_and_order(site, client):
    args = ["😀 ' \" \\ \0 %s", 10**29 + 1, 1.0, 1e22, {"z": 1, "a": 2}, "é" * 450_000, (b"\xff", Decimal("1.10"))]
    kwargs = {"z": datetime(2027, 1, 1, tzinfo=UTC), "a": None}
    jobs = [client.enqueue("echo", args), client.enqueue("echo", kwargs)]
    site.drain(TZ="Pacific/Chatham")
    assert repr([job.wait() for job in jobs]) == repr([{"args": args, "kwargs": {}}, {"args": [], "kwargs": kwargs}])


def test_a_bad_job_from_sql_harms_only_itself(site, db):
    misspelt, misfit = db.enqueue("ad", [1, 2]), db.enqueue("add", {"a": 1, "c": 2})
    damaged = db.enqueue("add", [{"$type": "date", "value": "soon"}, 1])
    good = db.enqueue("add", {"$args": [1], "$kwargs": {"b": 2}})
    site.drain()
    assert db.job(good).result == 3
    assert [(db.state(job_id), db.job(job_id).attempts) for job_id in (misspelt, misfit, damaged)] == [
        ("scheduled", 0),
        ("scheduled", 0),
        ("failed", 1),
    ]
    assert 'no task named "ad"; did you mean "add"' in db.job(misspelt).error
    assert "don't fit add(a, b)" in db.job(misfit).error
    assert "its value is not a valid date" in db.job(damaged).error


@pytest.mark.only("sqlite")
@pytest.mark.no_dispatcher
def test_bytes_that_are_not_text_harm_only_their_job(site, db):
    db.query("""INSERT INTO sqlq_enqueue VALUES (CAST(x'ff' AS TEXT), '["' || CAST(x'ff' AS TEXT) || '"]', NULL)""")
    good = db.enqueue("nothing")
    assert "starting another" not in site.drain().log
    assert db.state(good) == "finished"


@pytest.mark.no_dispatcher
def test_any_error_is_stored_and_the_worker_lives(site, client):
    jobs = {
        how: client.enqueue("misbehave", [how]) for how in ("huge", "nul", "surrogate", "exit", "object", "huge result")
    }
    log = site.drain().log
    assert len(site.events("try")) == 6
    assert len({event["pid"] for event in site.events()}) == 1
    assert len(log) < 50_000
    errors = {how: client.get(job.id).error for how, job in jobs.items()}
    assert (
        errors["huge"].startswith("ValueError: xxx")
        and "in misbehave" in errors["huge"]
        and len(errors["huge"]) <= 16000
    )
    assert [errors[how].splitlines()[0] for how in ("nul", "surrogate", "exit")] == [
        r"ValueError: a\x00b",
        r"ValueError: a\ud800b",
        "SystemExit: 3",
    ]
    for how in ("object", "huge result"):
        assert client.get(jobs[how].id).state == "finished"
        with pytest.raises(PysqlqError, match="succeeded, but its result was not stored"):
            jobs[how].wait()


@pytest.mark.parametrize("warm_up", [0, 10_000])
@pytest.mark.no_dispatcher
def test_long_jobs_spread_over_workers_that_come_later(site, db, warm_up):
    db.enqueue_many(warm_up, "nothing")
    db.enqueue_many(4, "hold")
    site.supervise("--threads", 1)
    site.wait_for_events("start")
    site.supervise("--threads", 1, "-n", 3)
    starts = site.wait_for_events("start", 4)
    assert len({event["pid"] for event in starts}) == 4
    assert {event["attempt"] for event in starts} == {1}


@pytest.mark.no_dispatcher
def test_jobs_are_batched_into_few_commits(site, db):
    db.enqueue_many(20_000, "nothing")
    supervisor = site.supervise()
    wait_until(lambda: db.counts() == {"finished": 20_000}, 170)
    assert db.query("SELECT seq FROM sqlq_processes WHERE kind = 'worker'")[0][0] < 0.05 * 20_000
    assert supervisor.stop() == 0
    assert len(supervisor.log.splitlines()) < 100


def test_retries_snoozes_and_scheduled_jobs_run_unaided(site, client):
    site.supervise().ready()
    jobs = [client.enqueue("fail_until", [3]), client.enqueue("snooze_once"), client.enqueue("add", [1, 2], wait=0.2)]
    assert [job.wait(60) for job in jobs] == ["at last", 1, 3]
    assert [error.attempt for error in client.get(jobs[0].id).errors] == [1, 2]
    assert client.get(jobs[2].id).started_at >= client.get(jobs[2].id).run_at


@pytest.mark.only("postgres", "sqlite")
def test_a_sleeping_worker_is_woken(site, client):
    site.configure(workers=[{"polling_interval": 3600}], dispatchers=[], silence_polling=False)
    supervisor = site.supervise()
    for round_number in range(3):
        wait_until(lambda: supervisor.log.endswith("nothing to do\n"))
        assert client.enqueue("add", [round_number, 1]).wait(30) == round_number + 1
        supervisor.wait_for_log("finished in", round_number + 1)


@pytest.mark.no_dispatcher
def test_an_idle_worker_only_reads(site, db):
    site.configure(workers=[{"polling_interval": 0.005}], silence_polling=False)
    site.supervise().wait_for_log("nothing to do", 20)
    assert db.query("SELECT seq FROM sqlq_processes WHERE kind = 'worker'") == [(1,)]


def test_finished_jobs_are_cleared_automatically(site, db):
    site.configure(clear_finished_jobs_after=0)
    db.enqueue_many(2500, "nothing")
    db.enqueue("misbehave", ["exit"])
    site.supervise()
    wait_until(lambda: db.counts() == {"failed": 1})


@pytest.mark.any_database
@pytest.mark.no_dispatcher
def test_hundreds_of_async_jobs_share_one_loop_and_no_more_than_allowed(site, db):
    db.enqueue_many(260, "hold_async")
    supervisor = site.supervise("--exit-on-complete")
    starts = site.wait_for_events("start", 200)
    assert len({event["loop"] for event in starts}) == 1
    assert supervisor.children("worker")[0].num_threads() < 12
    site.release()
    assert supervisor.wait() == 0
    assert (site.most_at_once(), db.counts()) == (200, {"finished": 260})


@pytest.mark.parametrize(("flags", "pids"), [(["--max-jobs", 4], 3), (["--max-memory", 1, "--threads", 1], None)])
@pytest.mark.no_dispatcher
def test_a_worn_worker_is_replaced(local_site, flags, pids):
    for _ in range(10 if pids else 3):
        local_site.run("enqueue", "nap")
    local_site.drain(*flags)
    ends = local_site.events("end")
    assert len({event["pid"] for event in ends}) == (pids or len(ends))
    assert len(ends) == (10 if pids else 3)


def test_single_process_runs_everything_in_threads(site, db):
    site.configure(recurring={"tick": {"task": "mark", "schedule": "every second"}})
    held = db.enqueue("hold", wait=0.1)
    supervisor = site.supervise("--single-process", PYSQLQ_THREADS="2")
    assert {site.wait_for_events(name)[0]["pid"] for name in ("start", "mark")} == {supervisor.pid}
    assert supervisor.children() == []
    assert supervisor.stop(3) == 0
    assert (db.state(held), db.job(held).attempts, db.store.list_processes()) == ("ready", 0, [])


def test_both_sides_of_a_fork_enqueue(site, db):
    script = """
import os
from app import add
add.delay(0, 0)
child = os.fork()
ids = [add.delay(bool(child), n).id for n in range(50)]
assert len(set(ids)) == 50
if child:
    assert os.waitpid(child, 0)[1] == 0
    add.delay(0, 0)
"""
    subprocess.run([sys.executable, "-c", script], cwd=site.folder, env=site.environment, check=True)
    assert db.counts() == {"ready": 102}
    assert db.dialect != "sqlite" or db.query("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("how", ["unformattable", "unasked stop"])
@pytest.mark.any_database
@pytest.mark.no_dispatcher
def test_an_odd_exception_is_an_ordinary_failure(site, db, how):
    job_id = db.enqueue("misbehave", [how])
    site.drain()
    assert (db.state(job_id), len(site.events("try"))) == ("failed", 1)


@pytest.mark.any_database
@pytest.mark.no_dispatcher
def test_a_job_can_terminate_a_process_that_it_forked(site, db):
    job_id = db.enqueue("terminate_a_fork")
    assert site.drain().log.count("working on") == 1
    assert db.state(job_id) == "finished"


@pytest.mark.no_dispatcher
def test_async_jobs_that_do_not_fit_go_back_to_the_queue(site, db):
    site.configure(workers=[{"threads": 5, "async_jobs": 2}])
    db.enqueue_many(9, "hold_async")
    site.supervise()
    site.wait_for_events("start", 2)
    wait_until(lambda: db.counts() == {"claimed": 2, "ready": 7})
