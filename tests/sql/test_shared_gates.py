"""One limit or rate that several tasks, queues or fair keys share."""

import json

import pytest

ONE = {"concurrency_key": "k"}


def in_queues(db, count, each=1):
    groups = [{"task": "task", "args": ["[]"] * each, "options": {"queue": f"t{n}", **ONE}} for n in range(count)]
    return db.store.enqueue_all(json.dumps(groups))


def test_a_place_that_one_lane_leaves_unused_is_offered_to_the_other(db):
    holder, *_ = db.enqueue("quick", **ONE), *db.enqueue_many(3, "slow", **ONE)
    quick = db.enqueue_many(2, "quick", **ONE)
    worker, only_quick = db.worker(), {"only": ["quick"]}
    assert worker.claim() == [holder]
    assert db.store.offer_places() == (0, None)
    worker.record(holder)

    assert db.store.offer_places() == (4, None)
    assert worker.claim(5, options=only_quick) == quick[:1]
    worker.record(quick[0])
    assert worker.claim(5, options=only_quick) == quick[1:]


def test_it_is_offered_also_when_only_the_other_lanes_jobs_are_left_waiting(db):
    holder, _, first, *_ = (db.enqueue(task, **ONE) for task in ("quick", "slow", "quick", "quick", "quick"))
    worker = db.worker()
    worker.claim()
    worker.record(holder)

    assert db.store.offer_places() == (0, None)
    assert worker.claim(5, options={"only": ["quick"]}) == [first]
    assert db.counts() == {"finished": 1, "claimed": 1, "ready": 1, "blocked": 2}


def test_the_pages_of_a_sweep_reach_every_gate(db):
    jobs = [{"args": "[]", "concurrency_key": f"k{n:03}"} for n in range(210) for _ in range(2)]
    db.store.enqueue_all(json.dumps([{"task": "task", "jobs": jobs}]))
    holder, *_ = (db.enqueue(task, concurrency_key="last") for task in ("a", "a", "a", "b"))
    worker = db.worker()
    worker.claim(500)
    worker.record(holder)

    assert db.store.offer_places() == (0, "limit:k199")
    assert db.store.offer_places("limit:k199") == (2, None)


def test_among_many_queues_an_ending_wakes_one_job_and_the_best_goes_first(db):
    first, *others = in_queues(db, 30)
    worker = db.worker()
    assert worker.claim() == [first]
    urgent = db.enqueue(queue="z", priority=-1, **ONE)
    assert worker.claim() == []
    worker.record(first)

    assert db.counts() == {"finished": 1, "ready": 1, "blocked": 29}
    assert worker.drain() == [urgent, *others]


def test_among_many_queues_every_free_place_is_filled(db):
    db.declare(limit_to=12, limit_key="g")
    ids = db.store.enqueue_all(
        json.dumps([{"task": "task", "args": ["[]"] * 12, "options": {"queue": f"t{n}"}} for n in range(11)])
    )
    worker = db.worker()
    assert worker.claim(200) == ids[:12]

    claimed = worker.work([{"id": job_id, "outcome": "finished"} for job_id in ids[:12]], 200)
    assert [claim.id for claim in claimed] == ids[12:24]


def test_among_many_queues_a_workers_order_of_queues_holds(db):
    first, *_ = in_queues(db, 12)
    worker = db.worker(queues=["vip", "t*"])
    assert worker.claim() == [first]
    vip = db.enqueue(queue="vip", **ONE)
    assert worker.claim() == []

    assert worker.record(first, idle=5) == [vip]


def test_among_many_queues_a_pause_strands_no_place(db):
    first, _, third, fourth, *_ = in_queues(db, 14)
    worker = db.worker()
    worker.claim()
    db.store.pause("t1")
    assert worker.record(first, idle=5) == [third]
    worker.record(third)
    db.store.pause("t3")

    db.store.offer_places()
    assert worker.claim() == [fourth + 1]


@pytest.mark.parametrize("gate", [{"limit_to": 1, "limit_key": "k"}, {"rate_to": 1, "rate_per": 1, "rate_key": "k"}])
def test_fair_keys_take_turns_at_a_gate_whatever_else_the_worker_runs(db, gate):
    db.set_clock()
    db.declare(**gate)
    keys = {
        job: key
        for key, count in (("a", 5), ("b", 2), ("", 2))
        for job in db.enqueue_many(count, **{"fair_key": key} if key else {})
    }
    worker, ran = db.worker(), []
    (running,) = worker.claim()
    keys[db.enqueue(fair_key="c")] = "c"
    assert worker.claim() == []
    for _ in range(9):
        db.advance(2)
        (running,) = worker.record(running, idle=5)
        ran.append(keys[running] or "-")
        db.enqueue("other", fair_key="z")
        worker.record(*worker.claim())

    assert "".join(ran) == "abc-ab-aa"


def worker_that_used_up_a_rate_of_six(db):
    db.set_clock()
    db.declare(rate_to=6, rate_per=1, rate_key="k")
    worker = db.worker()
    db.enqueue_many(6)
    assert len(worker.claim()) == 6
    return worker


def test_fair_keys_share_a_window_that_frees_many_places_at_once(db):
    worker = worker_that_used_up_a_rate_of_six(db)
    keys = {job: key for key, count in (("a", 20), ("b", 20), ("c", 1)) for job in db.enqueue_many(count, fair_key=key)}
    keys[db.enqueue(priority=-1, fair_key="a")] = "!"
    keys[db.enqueue(priority=-1, fair_key="b")] = "!"
    assert worker.claim() == []

    windows = []
    for _ in range(2):
        db.advance(2)
        windows.append("".join(sorted(keys[job] for job in worker.claim())))
    assert windows == ["!!aabc", "aaabbb"]


def test_fair_waiters_of_every_priority_start_before_a_less_urgent_job(db):
    worker = worker_that_used_up_a_rate_of_six(db)
    waiters = [db.enqueue(priority=priority, fair_key=key) for priority in range(3) for key in "ab"]
    assert worker.claim() == []

    db.advance(2)
    db.enqueue("other", priority=9)
    assert sorted(worker.claim(6)) == waiters
