"""A job that blocks in `wait` never jams its queue."""

import pytest

from tests.support.database import wait_until

APP = """
from pysqlq.client.managing import jams
jams.PATIENCE = 0.3

@client.task(max_attempts=1)
def parent(task="add", timeout=None, **options):
    note_job("start")
    wait_for_latch("go")
    try:
        return client.enqueue(task, [1, 2], **options).wait(timeout)
    except TimeoutError:
        return "timed out"

@client.task
def impatient():
    child = add.using(queue="unserved").delay(1, 2)
    while True:
        try:
            return child.wait(0.05)
        except TimeoutError:
            pass

@client.task
async def add_async(a, b):
    return a + b

@client.task
def mutual(offset):
    client.wait(current_job().id + offset)

@client.task
def hooked():
    pass

@client.on("success")
def wait_in_hook(job):
    if job.task == "hooked":
        add.delay(1, 2).wait()
"""


@pytest.fixture
def site(site):
    site.extend_app(APP)
    site.release()
    return site


def parent(db, **arguments):
    return db.enqueue("parent", arguments)


def test_parents_that_take_every_thread_get_an_error_that_names_join(site, db):
    parents = [parent(db) for _ in range(4)]
    site.drain("--single-process", "--threads", 2)
    jobs = list(map(db.job, parents))
    assert any(job.state == "failed" for job in jobs)
    assert all(job.result == 3 or "current_job().join" in job.error for job in jobs)


def test_a_wait_works_while_another_worker_serves_the_child_and_notices_a_cancel(site, db):
    site.configure(workers=[{"queues": [queue], "threads": 1} for queue in ("default", "children")])
    site.supervise().ready(2)
    patient = parent(db, queue="children", wait=1.5)
    db.wait_for(patient, "finished")
    cancelled = parent(db, queue="children", wait=3600)
    wait_until(lambda: db.counts().get("scheduled"))
    db.store.cancel([cancelled])
    db.wait_for(cancelled, "cancelled")
    assert db.job(patient).result == 3


@pytest.mark.only("sqlite")
def test_no_way_to_wait_keeps_the_only_thread(site, db):
    on_loop, timed = parent(db, task="add_async", wait=1.2), parent(db, timeout=600)
    impatient, hooked = db.enqueue("impatient"), db.enqueue("hooked")
    site.drain("--single-process", "--threads", 1, "--queues", "default")
    assert (db.job(on_loop).result, db.job(timed).result, db.state(hooked)) == (3, "timed out", "finished")
    assert "current_job().join" in db.job(impatient).error


@pytest.mark.only("sqlite")
def test_jobs_that_wait_for_each_other_are_told(site, db):
    first, second = db.enqueue("mutual", [1], max_attempts=1), db.enqueue("mutual", [-1], max_attempts=1)
    site.drain("--single-process", "--threads", 3)
    assert "can't end before this one has" in db.job(first).error + db.job(second).error
