"""Long jobs and completing under real workers, through kills, deploys and outages."""

import json
import signal
import time
from collections import Counter
from contextlib import closing

import pytest

from tests.processes.test_batch_commands import run  # noqa: F401
from tests.sql.test_completing import orders, payments  # noqa: F401
from tests.support.database import wait_until
from tests.support.proxy import Proxy

APP = """
from contextlib import closing
from pysqlq.db.connect import connect
from pysqlq.db.url import parse_url

def once(label):
    is_first = not os.path.exists(f"once-{label}")
    Path(f"once-{label}").touch()
    return is_first

def die_once(label):
    if once(label):
        os.kill(os.getpid(), signal.SIGKILL)

@client.task
def killed_after_each_step():
    for name in "abc":
        current_job().step(name, note, "step", name=name)
        die_once(name)

@client.task
def copy(label):
    job = current_job()
    row = job.last_checkpoint or 0
    while not os.path.exists("latch-copied"):
        note("row", label=label, row=(row := row + 1))
        time.sleep(0.01)
        job.checkpoint(row)
    job.sleep("nap", 0.05)

@client.task
async def copy_async(label):
    job = current_job()
    row = job.last_checkpoint or 0
    while not os.path.exists("latch-copied"):
        await job.astep(str(row := row + 1), note, "row", label=label, row=row)
        await asyncio.sleep(0.01)
        await job.acheckpoint(row)
    return await job.areceive("go")

@client.task(max_run_time=0.3, max_attempts=2, retry_in=0)
def slow_step():
    job = current_job()
    job.sleep("longer than a run may be", 0.4)
    job.step("slow", lambda: note("slow") or wait_for_stop(job))
    return job.attempt

def wait_for_stop(job):
    while not job.stop_requested:
        time.sleep(0.01)

@client.task(rerun_interrupted=False)
def never_rerun():
    note_job("start")
    wait_for_stop(current_job())
    return current_job().step("last", int)

@client.task(transactional=True)
def pay(order, fate=None):
    with closing(connect(parse_url(client.settings.database), 60)) as link:
        note_job("paying")
        if fate == "waits before" and once(order):
            wait_for_latch("before")
        with link.atomic():
            link.run("INSERT INTO orders VALUES (:order)", {"order": order})
            current_job().complete(link, result=os.getpid())
            if fate == "dies before":
                die_once(order)
            if fate == "waits inside":
                note_job("inside")
                wait_for_latch("inside")
    if fate == "dies after":
        die_once(order)
"""


@pytest.fixture
def site(site):
    site.extend_app(APP)
    return site


def test_no_stored_step_and_no_committed_write_is_repeated_after_a_kill(site, db):
    stepped = db.enqueue("killed_after_each_step")
    paid = [db.enqueue("pay", arguments) for arguments in [(1, "dies before"), (2, "dies after")]]
    site.drain("--threads", 1)
    assert db.counts() == {"finished": 3} and db.job(stepped).attempts == 1
    assert [event["name"] for event in site.events("step")] == ["a", "b", "c"]
    assert Counter(event["id"] for event in site.events("paying")) == {paid[0]: 2, paid[1]: 1}
    assert sorted(db.query("SELECT * FROM orders")) == [(1,), (2,)]


def test_a_deploy_stops_jobs_at_their_checkpoints_and_they_resume_there(site, db):
    def rows(label):
        return [event["row"] for event in site.events("row") if event["label"] == label]

    site.configure(shutdown_timeout=60)
    plain, awaited, patient = (
        db.enqueue("copy", ["plain"]),
        db.enqueue("copy_async", ["async"]),
        db.enqueue("never_rerun"),
    )
    supervisor = site.supervise()
    wait_until(lambda: len(rows("plain")) > 3 and len(rows("async")) > 3 and site.events("start"))
    assert supervisor.stop() == 0
    assert [(db.state(each), db.job(each).attempts) for each in (plain, awaited)] == [("ready", 0)] * 2
    assert db.state(patient) == "finished"
    before, timed = len(rows("plain")), db.enqueue("slow_step")
    site.supervise()
    wait_until(lambda: len(rows("plain")) > before + 3)
    site.release("copied")
    db.wait_for(awaited, "blocked")
    site.client().signal(awaited, "go", 7)
    wait_until(lambda: db.counts() == {"finished": 4})
    assert all(rows(label) == list(range(1, len(rows(label)) + 1)) for label in ("plain", "async"))
    assert (db.job(awaited).result, db.job(timed).result, len(site.events("slow"))) == (7, 2, 1)


@pytest.mark.slow
def test_a_worker_that_was_given_up_for_dead_neither_repeats_nor_loses_a_write(site, db):
    site.configure(process_heartbeat_interval=0.2, process_alive_threshold=2)
    stale = db.enqueue("pay", [1, "waits before"])
    inside = db.enqueue("pay", [2, "waits inside"]) if db.server else None
    first = site.supervise()
    site.wait_for_events("inside" if inside else "paying")
    wait_until((site.folder / "once-1").exists)
    (worker,) = first.children("worker")
    with db.link.atomic():  # On SQLite, it must not be suspended while it holds the write lock.
        first.signal_tree(signal.SIGSTOP)
    site.supervise()
    assert db.wait_for(stale, "finished").result != worker.pid and db.store.clear_finished(0, 10) == 1
    if inside:
        assert db.store.cancel([inside]) == 1 and db.job(inside).held_by == "an open transaction"
    site.release("before"), site.release("inside")
    worker.resume()  # Its supervisor would kill it at once.
    first.wait_for_log("can't complete job")
    assert not inside or db.wait_for(inside, "finished").result == worker.pid
    assert (payments(db), db.job(stale), len(site.events("paying"))) == (1 + bool(inside), None, 2 + bool(inside))


@pytest.mark.slow
@pytest.mark.only("postgres", "mysql")
def test_a_lost_call_or_answer_costs_a_job_no_attempt_and_no_step(site, db):
    with closing(Proxy(db.url)) as proxy:
        proxy.drop_at(b'"name":"2"', "before"), proxy.drop_at(b'"name":"4"', "after")
        job_id = db.enqueue("copy_async", ["async"])
        db.store.signal(job_id, "go", None)
        site.supervise("--database", proxy.url)
        site.wait_for_events("row", 6)
        site.release("copied")
        assert db.wait_for(job_id, "finished").attempts == 1 and not proxy.has_traps()
    rows = [event["row"] for event in site.events("row")]
    assert rows == list(range(1, len(rows) + 1))


@pytest.mark.slow
@pytest.mark.only("sqlite")
def test_a_step_inside_the_jobs_own_write_transaction_fails_that_job_alone(site, db):
    site.extend_app("""
import sqlite3

@client.task(max_attempts=1)
def innocent():
    wait_for_latch("locked")
    current_job().checkpoint(1)

@client.task(max_attempts=1)
def mistaken():
    with sqlite3.connect(client.settings.database.removeprefix("sqlite:///")) as connection:
        connection.execute("INSERT INTO orders VALUES (1)")
        Path("latch-locked").touch()
        current_job().checkpoint(1)
""")
    site.configure(database_timeout=1)
    innocent, job_id = db.enqueue("innocent"), db.enqueue("mistaken")
    site.drain()
    assert db.state(innocent) == "finished"
    assert "must commit its writes before it stores a step" in db.job(job_id).error


@pytest.mark.only("sqlite")
def test_a_step_waits_out_another_programs_write_lock(site, db):
    site.extend_app("""
@client.task(max_attempts=1)
def patient():
    note("start")
    wait_for_latch("locked")
    note("saving")
    current_job().checkpoint(1)
""")
    site.configure(database_timeout=0.2)
    job_id = db.enqueue("patient")
    site.supervise()
    site.wait_for_events("start")
    with db.link.atomic():
        site.release("locked")
        site.wait_for_events("saving")
        time.sleep(1.5)  # This is the length of the outage, which is several times the timeout.
    job = wait_until(lambda: (found := db.job(job_id)).finished_at and found)
    assert (job.state, len(site.events("start"))) == ("finished", 1)


def test_the_commands_show_signal_and_restart_a_job(run, db):  # noqa: F811
    db.set_clock()
    job_id, worker = db.enqueue(), db.worker()
    worker.claim()
    (
        worker.save(job_id, "step", "create\x1b[0m", value=f'"{"x" * 200}"'),
        worker.save(job_id, "checkpoint", value="[42]"),
    )
    worker.suspend(job_id, "receive", "chose")
    shown = run("jobs", "show", job_id)
    assert 'it waits for the signal "chose"' in shown and "checkpoint:  [42] at 2027-01-15T08:00:00Z" in shown
    assert '2. receive "chose": waiting' in shown and "xxx...\n" in shown and "\x1b" not in shown
    assert "earlier ones" in run("jobs", "show", job_id, "--limit", 1) and "earlier ones" not in shown
    facts = json.loads(run("jobs", "show", job_id, "--json"))
    assert (facts["checkpoint"]["value"], [step["value"] for step in facts["steps"]]) == ([42], ["x" * 200, None])
    assert "no timeout" in run("jobs", "run-now", job_id, status=1)
    assert "must be JSON" in run("jobs", "signal", job_id, "chose", "pro", status=1)
    assert "no job 999999" in run("jobs", "signal", 999999, "chose", status=1)
    run("jobs", "signal", job_id, "chose", '"pro"')
    assert worker.claim() == [job_id] and worker.save(job_id, "receive", "chose") == ("done", '"pro"')
    worker.record(job_id, "failed", error="no")
    assert "Retried 1 of 1" in run("jobs", "retry", job_id, "--restart")
    assert (db.state(job_id), db.store.list_steps(job_id)) == ("ready", [])


def test_the_commands_show_progress_and_children_and_retry_from_a_step(run, db):  # noqa: F811
    job_id, worker = db.enqueue(), db.worker(workflows=True)
    worker.claim()
    child = db.enqueue(child_of=job_id)
    for name in ("pack", "ship", "bill"):
        worker.save(job_id, "step", name, value="1")
    worker.save(job_id, "progress", value="0.5")
    worker.record(job_id, "failed", error="no")
    shown = run("jobs", "show", job_id)
    assert "50%" in shown and str(child) in shown.partition("children")[2]
    assert json.loads(run("jobs", "show", job_id, "--json"))["progress"] == 0.5
    assert 'did you mean "ship"?' in run("jobs", "retry", job_id, "--from-step", "shop", status=1)
    assert "Retried 1 of 1" in run("jobs", "retry", job_id, "--from-step", "ship")
    assert (db.state(job_id), [step.name for step in db.store.list_steps(job_id)]) == ("ready", ["pack"])
