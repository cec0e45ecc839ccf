import json

import pytest


def edit(db, version, **options):
    return db.enqueue(args=[version], **{"debounce_key": "doc", "wait": 5} | options)


def due(db, worker, seconds):
    db.follow_up()
    db.advance(seconds)
    db.store.dispatch(100)
    return [(claim.id, *json.loads(claim.args)) for claim in worker.work(idle=10)]


def test_enqueues_become_one_job_that_runs_after_the_last(db):
    db.set_clock()
    worker, ids = db.worker(), []
    for version in range(4):
        ids.append(edit(db, version, priority=version, meta={"version": version}))
        assert due(db, worker, 4) == []
    assert db.store.get_wait(ids[2]).wait_kind == "debounce"

    assert due(db, worker, 1.5) == [(ids[0], 3)]
    worker.record(ids[0], result="42")
    jobs = {(job.id, job.result, job.priority, job.meta["version"]) for job in map(db.job, ids)}
    assert jobs == {(ids[0], 42, 3, 3)}
    assert db.counts() == {"finished": 1}


def test_a_key_belongs_to_its_task(db):
    ids = [db.enqueue(task, debounce_key=key) for task, key in [("a", "bc"), ("ab", "c"), ("a", "BC"), ("a", "bc")]]

    assert db.worker().drain() == ids[:3]


def test_enqueues_that_never_pause_run_each_max_wait(db):
    db.set_clock()
    worker, ran = db.worker(), []
    for version in range(12):
        edit(db, version, max_wait=11)
        ran += [version for _, version in due(db, worker, 3)]

    assert ran == [3, 7, 11]


def test_an_enqueue_after_the_claim_makes_a_new_job(db):
    db.set_clock()
    worker, first = db.worker(), edit(db, 1)
    assert due(db, worker, 6) == [(first, 1)]
    second = edit(db, 2)
    worker.record(first, "errored", error="Error", wait=1000)

    assert due(db, worker, 6) == [(second, 2)]
    assert db.job(first).args == [1]


def test_a_job_that_is_ready_but_not_claimed_is_put_off_again(db):
    db.set_clock()
    first = edit(db, 1)
    assert due(db, db.worker(queues=["other"]), 6) == []
    edit(db, 2)
    worker = db.worker()

    assert worker.claim() == []
    assert due(db, worker, 6) == [(first, 2)]


@pytest.mark.only("postgres", "mysql")
def test_the_highest_committed_id_wins_whatever_the_order_of_commits(db):
    connections = [db.application_connection() for _ in range(4)]
    options = '{"debounce_key": "doc", "wait": 600}'
    ids = [db.store_on(each).enqueue("task", f"[{n}]", options) for n, each in enumerate(connections)]
    connections[3].rollback()
    for n in (2, 0, 1):
        connections[n].commit()
        db.follow_up()
    assert db.store.run_now([ids[1]]) == 1

    assert [json.loads(claim.args) for claim in db.worker().work(idle=10)] == [[2]]
    assert len({db.job(job_id).id for job_id in ids[:3]}) == 1
    assert db.job(ids[3]) is None


@pytest.mark.parametrize("is_merged", [True, False])
def test_any_of_its_ids_cancels_the_job(db, is_merged):
    ids = [edit(db, version, wait=0) for version in range(3)]
    if is_merged:
        db.follow_up()
    db.store.cancel([ids[1]])

    assert db.worker().drain() == []
    assert {db.state(job_id) for job_id in ids} == {"cancelled"}


@pytest.mark.parametrize("preserve", [True, False])
def test_a_dependent_may_name_any_of_its_ids(db, preserve):
    db.store.publish({"settings": {"preserve_finished_jobs": preserve}})
    first, second = edit(db, 1, wait=0), edit(db, 2, wait=0)
    early = db.enqueue(after=second)
    db.follow_up()
    late = db.enqueue(after=[second, first])
    worker = db.worker()

    assert worker.claim() == [first]
    assert worker.record(first, idle=5, result="7") == [early, late]
    assert [parent.result for parent in db.store.list_inputs(late)] == ["7", "7"]


def test_in_an_order_it_stands_where_its_last_enqueue_does(db):
    first = edit(db, 1, wait=0, order_key="a")
    between = db.enqueue(order_key="a")
    db.follow_up()
    edit(db, 2, wait=0, order_key="a")

    assert db.worker().drain() == [between, first]


def test_thousands_of_enqueues_in_one_call_make_one_run(db):
    group = {"task": "task", "options": {"debounce_key": "doc"}, "args": [f"[{n}]" for n in range(2500)]}
    ids = db.store.enqueue_all(json.dumps([group]))

    assert len(db.worker().drain()) == 1
    assert db.job(ids[1234]).args == [2499]


def test_in_a_busy_order_it_keeps_its_place_after_max_wait(db):
    db.set_clock()
    head, first = db.enqueue(order_key="a"), edit(db, 1, wait=0, max_wait=3, order_key="a")
    db.follow_up()
    db.advance(3)
    between, second = db.enqueue(order_key="a"), edit(db, 2, wait=0, max_wait=3, order_key="a")

    assert db.worker().drain() == [head, first, between, second]


def test_it_can_be_brought_forward_at_once(db):
    job = edit(db, 1, wait=600)

    assert db.store.run_now([job]) == 1
    assert db.worker().drain() == [job]


def test_a_later_enqueue_brings_its_own_expiry(db):
    db.set_clock()
    first = edit(db, 1, wait=60, expires_in=10)
    db.follow_up()
    edit(db, 2, expires_in=100)
    db.advance(11)

    assert due(db, db.worker(), 0) == [(first, 2)]


def test_cancelling_a_job_that_was_handed_back_leaves_the_next_one(db):
    worker, first = db.worker(), edit(db, 1, wait=0)
    worker.claim()
    second = edit(db, 2)
    worker.claim()
    worker.record(first, "released")

    assert db.store.cancel([first]) == 1
    assert db.state(second) == "scheduled"


def test_max_wait_bounds_a_single_enqueue_too(db):
    db.set_clock()
    job = edit(db, 1, wait=60, max_wait=3)

    assert due(db, db.worker(), 3) == [(job, 1)]
