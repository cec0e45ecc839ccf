"""No thread of a supervisor or a worker dies unnoticed."""

from tests.support.database import wait_until

BREAK = """
import pysqlq.{module}
owner = pysqlq.{module}.{owner}
original = owner.{method}

def broken(*args, **kwargs):
    if os.path.exists("latch-break") and not os.path.exists("latch-mend"):
        raise {error}("on purpose")
    return original(*args, **kwargs)

owner.{method} = broken
client.on_thread_error(lambda error: note("thread error"))
"""


def test_heartbeats_go_on_after_an_unexpected_error_and_the_probe_fails_while_it_lasts(local_site):
    quicker = "import pysqlq.runtime.supervisor.heartbeats as h; h.STALLED_AFTER = 0.5"
    local_site.extend_app(quicker + BREAK.format(module="store", owner="Store", method="heartbeat", error="KeyError"))
    local_site.configure(process_heartbeat_interval=0.1)
    local_site.supervise().ready()
    local_site.release("break")
    local_site.wait_for_events("thread error")
    wait_until(lambda: "upkeep keeps failing" in local_site.run("check", "--local", status=None).stderr)
    local_site.release("mend")
    wait_until(lambda: local_site.run("check", "--local", status=None).returncode == 0)


def test_a_supervisor_whose_thread_has_died_stops_with_an_error(local_site):
    local_site.extend_app(BREAK.format(module="store", owner="Store", method="heartbeat", error="SystemExit"))
    local_site.configure(process_heartbeat_interval=0.1)
    supervisor = local_site.supervise().ready()
    local_site.release("break")
    assert (supervisor.wait(), local_site.client().status().processes) == (1, [])
    assert "the thread pysqlq-heartbeats died" in supervisor.log


def test_a_worker_whose_thread_has_died_is_replaced_and_its_job_runs(local_site):
    local_site.extend_app(BREAK.format(module="runtime.journal", owner="Journal", method="add", error="MemoryError"))
    local_site.release("break")
    job = local_site.client().enqueue("add", [1, 2])
    supervisor = local_site.supervise().wait_for_log("the thread pysqlq-job-")
    local_site.release("mend")
    assert (job.wait(60), "starting another" in supervisor.log) == (3, True)
