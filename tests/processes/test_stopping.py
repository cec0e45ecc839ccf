"""Signals, kills and restarts."""

import signal

import psutil
import pytest

from tests.support.database import wait_until
from tests.support.site import is_alive

QUICK = {"process_heartbeat_interval": 0.1, "process_alive_threshold": 2}


@pytest.mark.parametrize("to_whole_group", [False, True])
def test_a_graceful_stop_lets_jobs_end_and_claims_no_more(site, db, to_whole_group):
    site.configure(shutdown_timeout=600)
    running = db.enqueue("hold")
    supervisor = site.supervise()
    site.wait_for_events("start")
    supervisor.signal_tree(signal.SIGINT) if to_whole_group else supervisor.process.terminate()
    wait_until(lambda: not supervisor.children("dispatcher"))
    late = db.enqueue("nothing")
    site.release()
    assert supervisor.wait() == 0
    assert (db.state(running), db.state(late), db.store.list_processes()) == ("finished", "ready", [])
    assert "Traceback" not in supervisor.log


INTERRUPT_THE_FIRST_WORKER = """
import os, signal, sys
if sys.orig_argv[-1] == "worker" and not os.path.exists("interrupted"):
    open("interrupted", "w").close()
    os.kill(os.getpid(), signal.SIGINT)
"""


def test_an_interrupt_ends_a_starting_child_quietly(local_site):
    local_site.write("hook/sitecustomize.py", INTERRUPT_THE_FIRST_WORKER)
    supervisor = local_site.supervise(PYTHONPATH=str(local_site.folder / "hook")).ready()
    assert (local_site.folder / "interrupted").exists()
    assert "KeyboardInterrupt" not in supervisor.log


@pytest.mark.parametrize(("number", "timeout"), [(signal.SIGTERM, 0.1), (signal.SIGQUIT, 600)])
def test_stopped_jobs_return_uncharged_unless_they_may_not_rerun(site, db, number, timeout):
    site.configure(shutdown_timeout=timeout, workers=[{"threads": 5}])
    jobs = [db.enqueue(task) for task in ("hold", "hold_async", "hold_politely", "hold_once")]
    supervisor = site.supervise()
    site.wait_for_events("start", 4)
    children = supervisor.children()
    assert supervisor.stop(number) == 0
    assert not any(map(is_alive, children))
    assert [(job.state, job.attempts, job.crashes) for job in map(db.job, jobs)] == [("ready", 0, 0)] * 3 + [
        ("failed", 0, 0)
    ]


@pytest.mark.no_dispatcher
def test_a_job_that_holds_the_gil_cannot_delay_a_stop(site, db):
    site.configure(shutdown_timeout=0)
    job_id = db.enqueue("hold_the_gil", [3600])
    supervisor = site.supervise()
    site.wait_for_events("start")
    assert supervisor.stop() == 0
    assert (db.state(job_id), db.job(job_id).crashes) == ("ready", 0)


@pytest.mark.parametrize("victim", ["worker", "supervisor", "tree"])
def test_kill_9_leaves_no_orphan_and_loses_no_job(site, db, victim):
    jobs = [db.enqueue("hold"), db.enqueue("hold_the_gil", [2], priority=1)]
    supervisor = site.supervise()
    site.wait_for_events("start", 2)
    doomed = supervisor.children("worker" if victim == "worker" else None)
    if victim == "tree":
        supervisor.signal_tree(signal.SIGKILL)
    else:
        (doomed[0] if victim == "worker" else supervisor.process).kill()
    wait_until(lambda: not any(map(is_alive, doomed)))
    site.release()
    if victim != "worker":
        site.supervise()
    assert [db.wait_for(job_id, "finished").attempts for job_id in jobs] == [1, 1]


def test_a_job_that_kills_its_process_fails_alone(site, db):
    healthy = db.enqueue_many(25, "nap")
    killer = db.enqueue("crash")
    healthy += db.enqueue_many(25, "nap")
    site.drain()
    assert db.counts() == {"finished": 50, "failed": 1}
    assert "process died 3 times" in db.job(killer).error


@pytest.mark.no_dispatcher
def test_long_jobs_run_once_even_holding_the_gil_or_through_a_stop(site, db):
    site.configure(**QUICK, shutdown_timeout=600, workers=[{"threads": 1}])
    jobs = [db.enqueue("hold_the_gil", [5]), db.enqueue("nap", [5]), db.enqueue("nap", [5])]
    first = site.supervise("-n", 2)
    site.wait_for_events("start", 2)
    stopping = site.supervise()
    site.wait_for_events("start", 3)
    assert stopping.stop() == 0
    assert [db.wait_for(job_id, "finished").crashes for job_id in jobs] == [0, 0, 0]
    assert len(site.events("start")) == 3
    assert "heartbeats" not in first.log


@pytest.mark.parametrize(
    "slow_part",
    [
        "note('slow'); time.sleep(3600)",
        "client.on_start(lambda: (note('slow'), time.sleep(3600)))",
        "client.on_worker_start(lambda: (note('slow'), time.sleep(3600)))",
        "if 'worker' in sys.argv: note('slow'); time.sleep(3600)",
    ],
)
@pytest.mark.any_database
def test_term_during_start_up_exits_promptly_and_claims_nothing(site, db, slow_part):
    site.configure(shutdown_timeout=600)
    site.extend_app(slow_part)
    job_id = db.enqueue("nothing")
    supervisor = site.supervise()
    site.wait_for_events("slow")
    children = supervisor.children()
    assert supervisor.stop() == 0
    assert not any(map(is_alive, children))
    assert (db.state(job_id), db.store.list_processes()) == ("ready", [])


@pytest.mark.parametrize("trouble", ["os._exit(7)", "time.sleep(3600)"])
def test_a_child_that_cannot_start_backs_off_and_fails_the_probe(local_site, trouble):
    local_site.configure(start_timeout=3 if "sleep" in trouble else 60, dispatchers=[])
    local_site.extend_app(f"if 'worker' in sys.argv and not os.path.exists('latch-go'): {trouble}")
    assert "no supervisor" in local_site.error("check", "--local")
    supervisor = local_site.supervise().wait_for_log("another in 0.5 s").wait_for_log("another in 1 s")
    assert "failed to start" in local_site.error("check", "--local")
    local_site.release()
    supervisor.ready()
    wait_until(lambda: local_site.run("check", "--local", status=None).returncode == 0)


def test_process_hooks_run_in_order_and_may_raise(local_site):
    names = ["start", "worker_start", "worker_stop", "stop"]
    hooks = [f"client.on_{name}(lambda: (note('{name}'), 1 / 0))" for name in names]
    local_site.extend_app("\n".join([*hooks, "client.on_thread_error(lambda error: note(type(error).__name__))"]))
    assert local_site.supervise().ready().stop() == 0
    assert [event["event"] for event in local_site.events()] == [
        e for name in names for e in (name, "ZeroDivisionError")
    ]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGQUIT])
def test_a_stopped_job_does_not_live_on_in_a_program_that_it_started(local_site, number):
    local_site.configure(shutdown_timeout=0)
    local_site.run("enqueue", "run_a_program")
    supervisor = local_site.supervise()
    program = psutil.Process(local_site.wait_for_events("start")[0]["program"])
    supervisor.stop(number)
    wait_until(lambda: not is_alive(program), 10)


def test_exit_on_complete_waits_for_the_jobs_of_a_forgotten_worker(site, db):
    site.configure(process_heartbeat_interval=1)
    job_id = db.enqueue("hold")
    supervisor = site.supervise("--exit-on-complete")
    site.wait_for_events("start")
    db.store.deregister(*db.query("SELECT process_id FROM sqlq_jobs")[0])
    supervisor.ready(2)
    site.release()
    assert (supervisor.wait(), db.state(job_id)) == (0, "finished")
