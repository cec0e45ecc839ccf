"""A job that holds the GIL freezes its worker, and the supervisor frees that worker's other jobs."""

import os

import psutil
import pytest

from tests.support.database import wait_until
from tests.support.site import is_alive

pytestmark = pytest.mark.no_dispatcher

FREEZING = """
from pysqlq.runtime.supervisor import watchdog

watchdog._RELIEVE_AFTER = 1.0
thaw, libc = os.open("thaw", os.O_RDWR), ctypes.PyDLL(None)

def note_run():
    libc.write(1, line := b"ran %d\\n" % current_job().id, len(line))

@client.task(max_attempts=1)
{prefix}def freeze():
    note_run()
    libc.read(thaw, ctypes.create_string_buffer(1), 1)

@client.task(max_attempts=1)
{prefix}def neighbour(fails=False):
    note_run()
    assert not fails
"""


def freeze_a_worker(site, db, prefix="", **options):
    """The jobs are claimed together, so the worker freezes with claims unstarted, and often with outcomes unsent."""
    os.mkfifo(site.folder / "thaw")
    site.extend_app(FREEZING.format(prefix=prefix))
    site.configure(workers=[{"threads": 1, "async_jobs": 1, "read_ahead": 20}], shutdown_timeout=0.1)
    before = [db.enqueue("neighbour"), db.enqueue("neighbour", [True])]
    frozen, behind = db.enqueue("freeze", **options), db.enqueue_many(4, "neighbour")
    return site.supervise().wait_for_log("is frozen"), frozen, [*before, frozen, *behind]


def runs(supervisor):
    return sorted(int(line.split()[1]) for line in supervisor.log.splitlines() if line.startswith("ran "))


@pytest.mark.parametrize("prefix", ["", "async "])
def test_the_neighbours_run_once_and_the_job_itself_may_still_finish(site, db, prefix):
    supervisor, frozen, jobs = freeze_a_worker(site, db, prefix)
    wait_until(lambda: db.counts() == {"finished": 5, "failed": 1, "claimed": 1})
    (pid,) = [each.pid for each in db.store.list_processes() if each.id == db.job(frozen).process_id]
    worker = psutil.Process(pid)
    (site.folder / "thaw").write_text("x")
    assert db.wait_for(frozen, "finished").crashes == 0
    wait_until(lambda: not is_alive(worker))
    assert runs(supervisor) == jobs
    assert db.query("SELECT max(attempts), max(crashes) FROM sqlq_jobs") == [(1, 0)]
    assert (supervisor.log.count("working on"), supervisor.log.count("ERROR")) == (2, 1)


def test_the_job_is_still_charged_its_timeout(site, db):
    supervisor, frozen, jobs = freeze_a_worker(site, db, max_run_time=0.5)
    wait_until(lambda: db.counts() == {"finished": 5, "failed": 2})
    assert "JobTimeout" in db.job(frozen).error
    assert runs(supervisor) == jobs


@pytest.mark.any_database
def test_a_frozen_worker_with_nothing_else_in_hand_is_left_alone(site, db):
    site.extend_app("from pysqlq.runtime.supervisor import watchdog\nwatchdog._RELIEVE_AFTER = 1.0")
    site.configure(workers=[{"threads": 1, "read_ahead": 0}])
    job_id = db.enqueue("hold_the_gil", [2])
    log = site.drain().log
    assert (db.state(job_id), log.count("working on"), "is frozen" in log) == ("finished", 1, False)
