"""Whatever runs the jobs also ends the waits that would never end by themselves."""

import pytest


@pytest.mark.any_database
@pytest.mark.parametrize("runner", ["supervisor", "drain", "work_off"])
def test_a_circle_is_broken(site, db, client, runner):
    batch = db.batch()
    db.enqueue("add", [1, 2], batch=batch)
    callback = db.enqueue("add", [3, 4], after=batch, order_key="k")
    db.enqueue("add", [5, 6], batch=batch, order_key="k")
    if runner == "supervisor":
        site.supervise().wait_for_log("1 jobs were in a circle of waits")
        db.wait_for(callback, "finished")
    elif runner == "drain":
        site.drain()
    else:
        client.task(lambda a, b: a + b, name="add")
        client.work_off()

    assert db.job(callback).result == 7


@pytest.mark.any_database
def test_the_dispatcher_offers_a_place_that_no_worker_takes(site, db):
    holder, _, job = (db.enqueue(task, [1, 2], queue="other", concurrency_key="k") for task in ("add", "left", "add"))
    worker = db.worker()
    assert worker.claim() == [holder]
    worker.record(holder)
    site.configure(workers=[{"queues": ["default"]}])
    site.supervise()

    db.wait_for(job, "ready")
    assert worker.claim(options={"only": ["add"]}) == [job]
