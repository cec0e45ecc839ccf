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
        for job_id, latest in due(db, worker, 3):
            worker.record(job_id)
            ran.append(latest)

    assert ran == [3, 7, 11]


@pytest.mark.parametrize("outcome", ["finished", "failed", "discarded"])
def test_an_enqueue_after_the_claim_makes_a_new_job_that_waits_for_the_first(db, outcome):
    db.set_clock()
    worker, first = db.worker(), edit(db, 1)
    assert due(db, worker, 6) == [(first, 1)]
    second = edit(db, 2)

    assert due(db, worker, 6) == []
    assert tuple(db.store.get_wait(second)) == ("debounce", "earlier job")
    assert worker.record(first, outcome, idle=5) == [second]


@pytest.mark.parametrize("fails_first", [True, False])
def test_a_job_that_awaits_a_retry_is_merged_with_the_newer(db, fails_first):
    db.set_clock()
    worker, first = db.worker(), edit(db, 1)
    assert due(db, worker, 6) == [(first, 1)]
    second = None if fails_first else edit(db, 2)
    worker.record(first, "errored", error="Error", wait=1000)
    second = second or edit(db, 2)
    dependent = db.enqueue(args=[0], after=[first, second])

    assert due(db, worker, 6) == [(first, 2)]
    assert (db.job(second).id, db.job(second).attempts) == (first, 1)
    worker.record(first)
    assert due(db, worker, 2000) == [(dependent, 0)]


def test_a_merge_keeps_the_newer_jobs_signals_and_dependents(db):
    db.store.publish({"settings": {"preserve_finished_jobs": False}})
    worker, first = db.worker(), edit(db, 1, wait=0)
    worker.claim()
    second = edit(db, 2, wait=0)
    dependent = db.enqueue(after=second)
    db.store.signal(second, "go", "5")
    db.follow_up()

    assert worker.record(first, "errored", wait=1000, idle=5) == [first]
    assert worker.save(first, "receive", "go") == ("done", "5")
    assert worker.record(first, result="7", idle=5) == [dependent]
    assert [(row.id, row.result) for row in db.store.list_inputs(dependent)] == [(second, "7")]
    worker.record(dependent)
    db.follow_up()
    assert db.rows_left() == []


def test_a_job_with_steps_ends_before_the_newer_starts(db):
    db.set_clock()
    worker, first = db.worker(), edit(db, 1)
    assert due(db, worker, 6) == [(first, 1)]
    worker.suspend(first, "sleep", "nap", 100)
    second = edit(db, 2)

    assert due(db, worker, 6) == []
    assert due(db, worker, 100) == [(first, 1)]
    worker.record(first, "errored", wait=10)
    assert due(db, worker, 11) == [(first, 1)]
    assert worker.record(first, idle=5) == [second]


def test_a_job_that_is_retried_by_hand_waits_for_a_running_one_and_takes_in_later_enqueues(db):
    worker, first = db.worker(), edit(db, 1, wait=0)
    worker.record(*worker.claim(), "failed")
    second = edit(db, 2, wait=0)
    assert worker.claim() == [second]
    db.store.retry([first])
    assert worker.claim() == []
    third = edit(db, 3, wait=0)

    assert worker.record(second, idle=5) == [first]
    assert (db.job(third).id, db.job(third).args) == (first, [3])


@pytest.mark.only("postgres", "mysql")
def test_an_enqueue_that_commits_while_the_running_job_ends_is_not_left_waiting(db):
    worker, first = db.worker(own_connection=True), edit(db, 1, wait=0)
    worker.claim()
    if db.dialect == "mysql":
        worker.store.link.run_script("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    with worker.store.link.atomic():
        worker.record(first)
        second = edit(db, 2, wait=0)
        db.store.follow_up()
    db.follow_up()

    assert worker.claim() == [second]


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


def test_a_job_that_is_handed_back_is_merged_with_the_next_one(db):
    worker, first = db.worker(), edit(db, 1, wait=0)
    worker.claim()
    second = edit(db, 2)
    worker.claim()
    worker.record(first, "released")

    assert db.job(first).args == [2]
    assert db.store.cancel([second]) == 1
    assert db.counts() == {"cancelled": 1}


def test_max_wait_bounds_a_single_enqueue_too(db):
    db.set_clock()
    job = edit(db, 1, wait=60, max_wait=3)

    assert due(db, db.worker(), 3) == [(job, 1)]
