"""Real workers that hold claims of every kind ahead of their threads and their event loop."""

import json

import pytest

from tests.support.database import wait_until

RATED = """
@client.task(rate=Rate(5, per=0.5))
{prefix}def rated(stall):
    note_job("start")
    ctypes.PyDLL(None).sleep(stall)
"""


@pytest.mark.parametrize("prefix", ["", "async "])
def test_a_rate_holds_by_start_times_when_a_worker_stalls_with_claims_in_hand(site, db, prefix):
    site.extend_app(RATED.format(prefix=prefix))
    site.configure(workers=[{"threads": 1, "async_jobs": 1, "read_ahead": 20}])
    db.store.enqueue_all(json.dumps([{"task": "rated", "args": ["[1]"] + ["[0]"] * 11}]))
    site.drain()
    starts = [event["at"] for event in site.events("start")]
    assert db.query("SELECT state, count(*), sum(attempts) FROM sqlq_jobs GROUP BY state") == [("finished", 12, 12)]
    assert min(later - earlier for earlier, later in zip(starts, starts[5:], strict=False)) >= 0.5


def test_a_slot_that_lapsed_in_a_stalled_worker_starts_no_job(site, db):
    site.extend_app(
        "client.task(nap.definition.function, name='brief', limit=Limit(1, duration=0.2))\n"
        "@client.task\n"
        "def stall():\n"
        "    ctypes.PyDLL(None).sleep(1)\n"
    )
    site.configure(workers=[{"threads": 1, "read_ahead": 20}])
    db.enqueue("stall")
    job_id = db.enqueue("brief", [0])
    site.drain()
    stalled, job = db.job(job_id - 1), db.job(job_id)
    # It was read ahead with the first job, so a claim that is later than the stall is a second one.
    assert ((job.started_at - stalled.started_at).total_seconds() >= 1, job.attempts) == (True, 1)


def test_async_jobs_that_wait_behind_a_full_loop_go_back(site, db):
    site.configure(workers=[{"async_jobs": 2, "read_ahead": 20}])
    db.enqueue_many(10, "hold_async")
    site.supervise()
    site.wait_for_events("start", 2)
    wait_until(lambda: db.counts() == {"claimed": 2, "ready": 8})
    site.release()
    wait_until(lambda: db.counts() == {"finished": 10})
    assert db.query("SELECT max(attempts) FROM sqlq_jobs") == [(1,)]
