"""Steps, checkpoints and sleeps, through the SQL calls."""

import json

import pytest

from pysqlq.errors import Refused
from pysqlq.execution.step_cache import StepCache
from tests.sql.test_cost import effort
from tests.sql.test_ties_in_races import Producer, on_servers

DAY = 86400


def claimed(db, **options):
    job_id, worker = db.enqueue(**options), db.worker()
    assert worker.claim() == [job_id]
    return job_id, worker


def stored(db, job_id):
    return [(step.kind, step.name, step.state, step.value) for step in db.store.list_steps(job_id)]


def pass_time(db, seconds):
    db.advance(seconds)
    db.store.dispatch(100)


def test_a_name_keeps_its_first_value_and_the_next_claim_is_told_to_look(db):
    job_id, worker = claimed(db)
    names = ["a", "A", "a ", 'it\'s 100% \\ "é😀"', "7", "x" * 255]
    for name in names:
        assert worker.save(job_id, "step", name, value=json.dumps(name)) == ("done", None)
    assert worker.save(job_id, "step", "a", value='"A"') == ("done", '"a"')
    assert worker.save(job_id, "sleep", "a", wait=5)[0] == "conflict"
    assert (
        worker.save(job_id, "checkpoint", value="1") == worker.save(job_id, "checkpoint", value="2") == ("done", None)
    )
    assert stored(db, job_id) == [("checkpoint", None, "done", "2")] + [
        ("step", name, "done", json.dumps(name)) for name in names
    ]
    assert [step.value for step in db.store.list_steps(job_id, 2, 2)] == ["2", '"7', '"x']
    plain = db.enqueue()
    claims = worker.work([{"id": job_id, "outcome": "interrupted"}], 5, options={"start_within": 1})
    assert [(claim.id, bool(claim.is_long)) for claim in claims] == [(job_id, True), (plain, False)]


def test_values_of_any_length_come_back_whole(db):
    job_id, worker = claimed(db)
    values = [json.dumps('é😀"\0\\' + "x" * size, ensure_ascii=False) for size in (0, *range(484, 489), 70_000)]
    entries = [{"id": job_id, "kind": "step", "name": str(len(value)), "value": value} for value in values]
    assert {answer[:2] for answer in worker.save_all(entries)} == {("done", None)}
    assert [step.value for step in db.store.list_steps(job_id)] == values


def test_one_call_answers_each_entry_and_a_stale_worker_stores_nothing(db):
    first, second, foreign = db.enqueue_many(3)
    worker, other = db.worker(), db.worker()
    worker.claim(2), other.claim(1)
    db.store.cancel([first])
    entries = [{"id": each, "kind": "step", "name": "a", "value": "1"} for each in (second, foreign, first, 10**9)]
    assert [(each.answer, each.is_cancelled) for each in worker.save_all(entries)] == [
        ("done", False),
        ("lost", False),
        ("done", True),
        ("lost", False),
    ]
    worker.crash()
    assert worker.save(second, "step", "b", value="1")[0] == worker.save(second, "checkpoint", value="1")[0] == "lost"
    assert (stored(db, second), stored(db, foreign)) == ([("step", "a", "done", "1")], [])


def test_a_late_copy_of_a_call_does_not_move_the_checkpoint_back(db):
    job_id, worker = claimed(db)
    for seq, value in [(1, "1"), (2, "2"), (1, "1")]:
        db.store.save_steps(worker.id, seq, [json.dumps({"id": job_id, "kind": "checkpoint", "value": value})])
    assert stored(db, job_id) == [("checkpoint", None, "done", "2")]


def test_a_sleeper_holds_no_slot_costs_no_attempt_and_keeps_its_turn(db):
    db.set_clock()
    job_id, worker = claimed(db, concurrency_key="k", order_key="o", max_attempts=1)
    behind, rival = db.enqueue(order_key="o"), db.enqueue(concurrency_key="k")
    assert worker.claim() == []
    worker.suspend(job_id, "sleep", "settle", 60)
    assert worker.drain() == [rival]
    job = db.job(job_id)
    assert (job.state, job.attempts, job.run_at.timestamp()) == ("scheduled", 0, db.now + 60)
    assert db.store.get_wait(job_id) == ("sleep", "sleep:settle")
    pass_time(db, 59)
    assert worker.claim() == [] and stored(db, job_id) == [("sleep", "settle", "waiting", None)]
    pass_time(db, 1)
    assert stored(db, job_id) == [("sleep", "settle", "done", None)]
    assert worker.drain() == [job_id, behind]
    assert db.job(job_id).attempts == 1


def test_a_sleep_keeps_its_end_through_a_retry_and_run_now_ends_it(db):
    db.set_clock()
    job_id, worker = claimed(db)
    worker.suspend(job_id, "sleep", "nap", 60)
    db.advance(20)
    assert db.store.cancel([job_id]) == db.store.retry([job_id]) == 1 and worker.claim() == [job_id]
    worker.suspend(job_id, "sleep", "nap", 60)
    assert db.job(job_id).run_at.timestamp() == db.now + 40
    assert db.store.run_now([job_id]) == 1 and worker.claim() == [job_id]
    assert worker.save(job_id, "sleep", "nap", wait=60) == worker.save(job_id, "sleep", "no", wait=0) == ("done", None)


def test_a_cancel_that_comes_as_the_job_lies_down_ends_it(db):
    job_id, worker = claimed(db)
    db.store.cancel([job_id])
    worker.suspend(job_id, "sleep", "nap", 60)
    assert (db.state(job_id), db.job(job_id).waits_on) == ("cancelled", None)


@pytest.mark.parametrize(
    ("entry", "survives"),
    [
        (lambda n: {"kind": "step", "name": f"day {n}", "value": "1"}, True),
        (lambda n: {"kind": "checkpoint", "value": str(n)}, True),
        (lambda n: {"kind": "step", "name": "same", "value": "1"}, False),
        (lambda n: {"kind": "checkpoint", "value": "1"}, False),
        (lambda n: {"kind": "checkpoint", "value": str(n), "resumes": False}, False),
    ],
)
def test_only_progress_lets_a_job_outlive_many_crashes(db, entry, survives):
    job_id = db.enqueue()
    for number in range(6):
        worker = db.worker()
        if worker.claim():
            worker.save(job_id, **entry(number))
        worker.crash()
    assert (db.state(job_id), db.job(job_id).crashes) == (("ready", 1) if survives else ("failed", 3))


def test_a_job_resumes_past_its_expiry_but_is_not_retried_past_it(db):
    db.set_clock()
    job_id, worker = claimed(db, expires_in=10)
    worker.suspend(job_id, "sleep", "nap", 60)
    assert db.store.get_terms(job_id).expires_at.timestamp() == db.now + 10
    pass_time(db, 60)
    assert worker.claim() == worker.record(job_id, "released", idle=1) == [job_id]
    assert worker.record(job_id, "interrupted", idle=1) == worker.record(job_id, "snoozed", idle=1) == [job_id]
    assert worker.record(job_id, "errored", error="no", wait=0, idle=1) == []
    assert db.state(job_id) == "cancelled" and "Expired" in db.job(job_id).error
    db.store.retry([job_id])
    assert worker.claim() == worker.record(job_id, "errored", error="no", wait=0, idle=1) == [job_id]


def test_a_job_that_resumes_is_neither_merged_into_nor_discarded(db):
    db.set_clock()
    db.declare(limit_to=1, limit_key="one", limit_discards=True)
    job_id, worker = claimed(db, args=[1], debounce_key="d")
    worker.suspend(job_id, "sleep", "nap", 1)
    pass_time(db, 1)
    assert worker.claim() == [job_id]
    worker.record(job_id, "released")
    later, rival = db.enqueue(args=[2], debounce_key="d", priority=-2), db.enqueue(priority=-1)
    db.follow_up()
    assert worker.claim() == [rival]
    assert (db.state(job_id), db.job(job_id).args, db.job(later).args) == ("blocked", [1], [2])


@pytest.mark.parametrize("how", ["by id", "by filter", "with its batch"])
def test_a_retry_resumes_and_a_restart_forgets(db, how):
    with db.link.atomic():
        batch = db.batch()
        job_id = db.enqueue(batch=batch)
    worker = db.worker()
    for action, kept in [("retry", 2), ("restart", 0)]:
        assert worker.claim() == [job_id]
        worker.save(job_id, "step", "a", value="1"), worker.save(job_id, "checkpoint", value="1")
        db.store.signal(job_id, "go", "1")
        assert db.store.restart([job_id]) == 0 and len(stored(db, job_id)) == 2
        worker.record(job_id, "failed", error="no")
        if how == "by filter":
            db.store.change_matching(action, {"task": "task"}, 1, job_id)
        else:
            assert getattr(db.store, action)([job_id if how == "by id" else batch]) == 1
        db.follow_up()
        assert (db.state(job_id), len(stored(db, job_id))) == ("ready", kept)
    assert worker.claim() == [job_id] and worker.save(job_id, "receive", "go") == ("waiting", None)


@pytest.mark.parametrize("how", ["cleared", "not preserved", "destroyed", "discarded", "in a transaction", "by hand"])
def test_all_of_a_jobs_rows_go_with_it(db, how):
    db.store.publish({"settings": {"preserve_finished_jobs": how != "not preserved", "destroy_failed_jobs": True}})
    job_id, signalled = db.enqueue_many(2)
    worker = db.worker(transactional=["task"])
    worker.claim()
    worker.save(job_id, "step", "a", value="1"), worker.save(job_id, "checkpoint", value="1")
    db.store.signal(job_id, "x", None), db.store.signal(signalled, "x", None)
    db.follow_up()
    outcome = {"cleared": "finished", "not preserved": "finished", "destroyed": "failed"}.get(how, "interrupted")
    if how == "by hand":
        db.query("DELETE FROM sqlq_job_rows")
        assert db.store.list_damage() == {"ties": 4}
        db.store.mend()
    worker.work([{"id": each, "outcome": outcome} for each in (job_id, signalled)])
    if how == "cleared":
        assert len(stored(db, job_id)) == 2 and db.store.clear_finished(0, 10) == 2
    elif how == "discarded":
        db.store.discard([job_id, signalled])
    elif how == "in a transaction":
        connection = db.application_connection()
        db.store_on(connection).discard([job_id, signalled])
        connection.commit()
    db.follow_up()
    assert db.rows_left() == []


@on_servers
@pytest.mark.parametrize("operation", ["discard", "restart"])
@pytest.mark.parametrize("is_stale", [False, True])
def test_forgetting_in_an_open_transaction_holds_up_no_other_job_and_misses_no_step(db, operation, is_stale):
    operator = Producer(db, "REPEATABLE READ" if db.dialect == "mysql" else "READ COMMITTED")
    job_id, worker = claimed(db)
    if is_stale:
        operator.connection.cursor().execute("SELECT * FROM sqlq_pauses")
    worker.save(job_id, "step", "a", value="1"), worker.record(job_id, "failed")
    neighbour = db.enqueue()
    assert worker.claim() == [neighbour] and getattr(operator.store, operation)([job_id]) == 1
    if not is_stale:
        assert worker.save(neighbour, "step", "a", value="1")[0] == "done"
    operator.connection.commit()
    assert db.query("SELECT job_id FROM sqlq_steps") == [(neighbour,)] * (not is_stale)


def test_clearing_takes_fewer_jobs_where_they_have_many_steps(db):
    *long, _plain = ids = db.enqueue_many(4)
    worker = db.worker()
    worker.claim()
    worker.save_all([{"id": each, "kind": "step", "name": "a", "value": "1"} for each in long])
    worker.work([{"id": each, "outcome": "finished"} for each in ids])
    db.query("UPDATE sqlq_long_jobs SET steps = 30000")
    assert [db.store.clear_finished(0, 10) for _ in range(2)] == [3, 1] and db.rows_left() == []


def test_steps_past_the_limits_are_not_stored_and_harm_no_neighbour(db):
    many, large = db.enqueue_many(2)
    worker = db.worker()
    worker.claim()
    worker.save(many, "step", "a", value="1"), worker.save(large, "step", "a", value="1")
    db.query("UPDATE sqlq_long_jobs SET steps = 49999 WHERE job_id = :id", id=many)
    db.query("UPDATE sqlq_long_jobs SET step_bytes = 67108860 WHERE job_id = :id", id=large)
    entries = [(many, "b", "1"), (many, "c", "1"), (large, "b", '"ééé"'), (large, "c", '"é"'), (many, "a", "1")]
    answers = worker.save_all(
        [{"id": job, "kind": "step", "name": name, "value": value} for job, name, value in entries]
    )
    assert [each.answer for each in answers] == ["done", "full", "full", "done", "done"]
    db.store.signal(large, "go", "1")
    assert worker.save(large, "receive", "go")[0] == "full"
    assert worker.save(many, "checkpoint", value=json.dumps("x" * (2**21 - 2)))[0] == "done"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"kind": "STEP", "name": "a"}, 'known "kind"'),
        ({"kind": "step"}, '"name" of 1 to 255 bytes'),
        ({"kind": "sleep", "name": "é" * 128}, '"name" of 1 to 255 bytes'),
        ({"kind": "step", "name": "a" * 400}, '"name" of 1 to 255 bytes'),
        ({"kind": "step", "name": "a", "value": "1" * (2**21 + 1)}, "larger than 2097152 bytes"),
    ],
    ids=range(5),
)
def test_a_bad_entry_is_refused_with_its_whole_call(db, entry, message):
    job_id, worker = claimed(db)
    with pytest.raises(Refused, match=message):
        worker.save_all([{"id": job_id, "kind": "checkpoint", "value": "1"}, {"id": job_id, **entry}])
    assert stored(db, job_id) == []


def test_backlogs_of_sleepers_and_of_steps_slow_neither_a_claim_nor_a_step(db, pytestconfig):
    db.reconnect()
    if db.dialect == "mysql":
        db.link.run_script("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    worker = db.worker()

    def one_round():
        db.enqueue_many(10)

        def action():
            for job_id in worker.claim(10):
                worker.save(job_id, "step", "a", value="1")
                worker.suspend(job_id, "receive", "go")
                db.store.signal(job_id, "go", "1")
            assert len(worker.drain()) == 10
            db.store.dispatch(100)

        return effort(db, action)

    when_empty = one_round()
    sleepers = pytestconfig.getoption("backlog") // 10
    db.enqueue_many(sleepers)
    while claims := worker.claim(1000):
        worker.save_all([{"id": each, "kind": "sleep", "name": "nap", "wait": 30 * DAY} for each in claims])
        worker.work([{"id": each, "outcome": "waiting", "name": "nap"} for each in claims])
    assert db.counts()["scheduled"] == sleepers
    one_round()  # PostgreSQL's first scan steps over the dead rows, and marks them.
    assert one_round() < 1.5 * float(when_empty)


def test_a_workers_cache_of_steps_follows_other_workers_receives_and_a_restart(db):
    db.set_clock()
    job, worker, cache = db.enqueue(), db.worker(), StepCache()

    def store(names, value):
        db.advance(1)
        worker.save_all([{"id": job, "kind": "step", "name": str(name), "value": value} for name in names])

    def check():
        assert sorted(cache.load(db.store, job), key=lambda step: step.position) == db.store.list_steps(job)

    worker.claim()
    store(range(20), "1")
    worker.save(job, "receive", "go")
    store(range(20, 22), "1")
    check()
    db.store.signal(job, "go", "2")
    worker.save(job, "receive", "go")
    worker.save(job, "checkpoint", value="3")
    store(range(22, 60), "1")
    check()
    for count in (70, 5, 30):
        worker.record(job, "failed")
        db.store.restart([job])
        worker.claim()
        store(range(count), str(count))
        check()
