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


STALLING = """
client.task(nap.definition.function, name="brief", limit=Limit(1, duration=0.2))

@client.task
def stall():
    ctypes.PyDLL(None).sleep(2)
"""


@pytest.mark.parametrize(
    ("task", "options", "threshold"),
    [("brief", {}, 300), ("nap", {"order_key": "k"}, 2.5), ("nap", {}, 2.5)],
    ids=["its slot has lapsed", "its turn may have passed on", "another worker may have it"],
)
@pytest.mark.no_dispatcher
def test_a_worker_that_has_stalled_starts_no_claim_that_is_too_old(site, db, task, options, threshold):
    site.extend_app(STALLING)
    site.configure(
        workers=[{"threads": 1, "read_ahead": 20}], process_heartbeat_interval=0.2, process_alive_threshold=threshold
    )
    db.enqueue("stall")
    job_id = db.enqueue(task, [0], **options)
    site.drain()
    stalled, job = db.job(job_id - 1), db.job(job_id)
    # It was read ahead with the first job, so a claim that is later than the stall is a second one.
    assert ((job.started_at - stalled.started_at).total_seconds() >= 2, job.attempts) == (True, 1)


def test_a_rate_holds_when_the_loop_stalls_while_arguments_are_loaded(site, db):
    site.extend_app(RATED.format(prefix="async ").replace("(stall):", "(stall, day):"))
    day = {"$type": "date", "value": "2020-01-01"}
    db.store.enqueue_all(json.dumps([{"task": "rated", "args": [json.dumps([n == 0, day]) for n in range(12)]}]))
    site.drain()
    starts = [event["at"] for event in site.events("start")]
    assert len(starts) == 12
    assert min(later - earlier for earlier, later in zip(starts, starts[5:], strict=False)) >= 0.5


@pytest.mark.parametrize("task", ["hold", "hold_async"])
@pytest.mark.no_dispatcher
def test_jobs_behind_a_full_lane_go_back_while_the_other_lane_is_idle(site, db, task):
    site.configure(workers=[{"threads": 2, "async_jobs": 2, "read_ahead": 20, "polling_interval": 3600}])
    db.enqueue_many(10, task)
    site.supervise()
    site.wait_for_events("start", 2)
    wait_until(lambda: db.counts() == {"claimed": 2, "ready": 8})
    site.release()
    wait_until(lambda: db.counts() == {"finished": 10})
    assert db.query("SELECT max(attempts) FROM sqlq_jobs") == [(1,)]


ON_THE_LOOP = """
@client.task
async def in_chunks():
    note_job("start")
    while not os.path.exists("latch-go"):
        time.sleep(0.09)
        await asyncio.sleep(0)

@client.task
async def leave_a_block():
    asyncio.get_running_loop().call_later(0.2, lambda: (note("blocked"), time.sleep(3600)))

@client.task
async def cancel_the_rest():
    for each in asyncio.all_tasks() - {asyncio.current_task()}:
        each.cancel()

@client.task(limit=Limit(1))
async def limited():
    pass
"""


@pytest.mark.only("sqlite")
@pytest.mark.no_dispatcher
def test_a_limited_job_starts_on_a_busy_loop_beside_busy_threads(site, db):
    site.extend_app(ON_THE_LOOP)
    db.enqueue("in_chunks")
    db.enqueue_many(50_000, "nap")
    site.supervise()
    site.wait_for_events("end", 10)
    db.wait_for(db.enqueue("limited"), "finished")
    assert db.counts()["ready"] > 0


@pytest.mark.only("sqlite")
def test_a_loop_that_is_blocked_with_no_job_on_it_is_replaced(site, db):
    site.extend_app(ON_THE_LOOP)
    db.enqueue("leave_a_block")
    supervisor = site.supervise()
    site.wait_for_events("blocked")
    assert db.wait_for(db.enqueue("limited"), "finished").attempts == 1
    assert "no job is on it" in supervisor.log


@pytest.mark.only("sqlite")
@pytest.mark.no_dispatcher
def test_a_job_that_cancels_the_loops_other_tasks_strands_none_that_had_not_begun(site, db):
    site.extend_app(ON_THE_LOOP)
    db.enqueue("cancel_the_rest")
    db.enqueue("limited")
    site.drain()
    assert db.counts() == {"finished": 2}
