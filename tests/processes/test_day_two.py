"""What an operator meets after the first day: HUP, a job that hangs, old jobs, and rules that are at odds."""

import signal
import sys

import pytest

from tests.support.database import wait_until

HANGING = """
def wedged_in_here(how):
    ctypes.PyDLL(None).sleep(600) if how == "gil" else time.sleep(600)

@client.task(max_run_time=0.2, max_attempts=1)
def hang(how):
    wedged_in_here(how)

async def deaf_in_here():
    while True:
        try:
            await asyncio.sleep(600)
        except asyncio.CancelledError:
            pass

@client.task(max_run_time=0.2, max_attempts=1)
async def hang_async(how):
    await deaf_in_here() if how == "deaf" else wedged_in_here(how)
"""
WITH_HUP = "import os, signal, sys; signal.signal(signal.SIGHUP, signal.{}); os.execv(sys.argv[1], sys.argv[1:])"


def supervise(site, disposition="SIG_DFL"):
    return site.supervise(prefix=[sys.executable, "-c", WITH_HUP.format(disposition)])


@pytest.mark.any_database
@pytest.mark.no_dispatcher
@pytest.mark.parametrize("to_all", [False, True])
def test_hup_lets_running_jobs_end(db, site, to_all):
    job, supervisor = db.enqueue("hold_once"), supervise(site)
    site.wait_for_events("start")
    supervisor.signal_tree(signal.SIGHUP) if to_all else supervisor.process.send_signal(signal.SIGHUP)
    supervisor.wait_for_log("stopping")
    site.release()
    assert (supervisor.wait(), db.state(job), db.job(job).crashes) == (0, "finished", 0)


@pytest.mark.any_database
@pytest.mark.no_dispatcher
@pytest.mark.parametrize("is_under_nohup", [False, True])
def test_hup_is_left_to_nohup_or_the_application(db, site, is_under_nohup):
    if not is_under_nohup:
        site.extend_app("signal.signal(signal.SIGHUP, lambda *_: note('hup'))")
    supervisor = supervise(site, "SIG_IGN" if is_under_nohup else "SIG_DFL").ready()
    supervisor.signal_tree(signal.SIGHUP)
    if not is_under_nohup:
        site.wait_for_events("hup", 2)
    db.wait_for(db.enqueue("nothing"), "finished")
    assert "stopping" not in supervisor.log


@pytest.mark.any_database
@pytest.mark.no_dispatcher
@pytest.mark.parametrize(("task", "how"), [("hang", "sleep"), ("hang", "gil"), ("hang_async", "sleep")])
def test_a_job_that_is_killed_for_hanging_says_where(db, site, task, how):
    site.extend_app(HANGING)
    site.configure(shutdown_timeout=0.1)
    job, supervisor = db.enqueue(task, [how]), site.supervise()
    error = db.wait_for(job, "failed").error
    assert error.startswith("pysqlq.errors.JobTimeout") and error.endswith("in wedged_in_here")
    assert "wedged_in_here" in supervisor.log


@pytest.mark.any_database
@pytest.mark.no_dispatcher
@pytest.mark.parametrize(
    ("task", "how", "flags"), [("hang", "wedged", ["--single-process"]), ("hang_async", "deaf", [])]
)
def test_the_log_says_where_any_other_job_hangs(db, site, task, how, flags):
    site.extend_app(HANGING)
    site.configure(shutdown_timeout=0.1)
    db.enqueue(task, [how])
    site.supervise(*flags).wait_for_log(f"in {how}_in_here")


def test_a_dispatcher_clears_cancelled_jobs_and_by_default_no_failed_one(db, site):
    failed, worker = db.enqueue(), db.worker()
    worker.record(worker.claim()[0], "failed", error="no")
    db.store.cancel([db.enqueue()])
    site.configure(clear_cancelled_jobs_after=0.1, workers=[])
    site.supervise()
    wait_until(lambda: "cancelled" not in db.counts())
    assert db.state(failed) == "failed"


@pytest.mark.no_dispatcher
def test_migrate_and_check_say_that_their_rules_are_overruled(site):
    site.supervise(APP_LIMIT="10").ready()
    assert site.run("migrate", APP_LIMIT="2").stderr == ""
    for command in ("migrate", "check"):
        said = site.run(command, APP_LIMIT="10").stderr
        assert "this release is overruled" in said and '"limited_hold"' in said


@pytest.mark.no_dispatcher
@pytest.mark.parametrize("module", ["billing", "app"])
def test_check_names_a_task_that_another_application_has_too(site, module):
    site.supervise().ready()
    assert "another application" not in site.run("check").stderr
    tasks = "".join(f"client.task(lambda: None, name='{name}')\n" for name in ("echo", "invoice"))
    site.write(f"{module}.py", f"from pysqlq import Client\nclient = Client()\n{tasks}")
    said = site.run("check", "--app", f"{module}:client").stderr
    assert "another application (app:client) seems to declare echo too" in said
