"""Signals, through the SQL calls. A call that waited for an open transaction would hang its test."""

import json

import pytest

from pysqlq.errors import Refused
from tests.sql.test_completing import every_isolation
from tests.sql.test_steps import claimed, pass_time
from tests.sql.test_ties_in_races import Producer, on_servers, worker_in_a_transaction


@pytest.mark.parametrize("moment", ["before the claim", "before the receive", "before the outcome", "after it"])
def test_a_signal_is_delivered_once_whenever_it_comes(db, moment):
    def send_if(now):
        if now == moment:
            for name, payload in [("Go", "0"), ("go", '{"plan": "é"}'), ("go", "2")]:
                db.store.signal(job_id, name, payload)
            db.follow_up()

    job_id, worker = db.enqueue(), db.worker()
    send_if("before the claim")
    worker.claim()
    send_if("before the receive")
    if worker.save(job_id, "receive", "go")[0] == "waiting":
        send_if("before the outcome")
        worker.record(job_id, "waiting", name="go")
        assert db.state(job_id) == ("blocked" if moment == "after it" else "ready")
        send_if("after it")
        assert worker.claim() == [job_id]
    assert [worker.save(job_id, "receive", "go") for _ in range(2)] == [("done", '{"plan": "é"}')] * 2
    assert worker.record(job_id, idle=5) == [] and db.job(job_id).attempts == 1


def test_a_waiter_is_blocked_and_counted_once_and_only_its_own_signal_wakes_it(db):
    patient, hurried = db.enqueue_many(2)
    worker = db.worker(supervisor_id=99)
    worker.claim()
    worker.suspend(patient, "receive", "go"), worker.suspend(hurried, "receive", "go", 60)
    db.store.signal(patient, "go ", None)
    assert worker.claim() == [] and not db.store.pending(99)
    assert db.store.get_wait(patient) == ("signal", "signal:go")
    assert [job.id for job in db.store.list_jobs(5, state="blocked")] == [patient, hurried]
    assert {state: jobs for state, jobs in db.store.list_queues(100)[0][0].counts.items() if jobs} == {"blocked": 2}
    assert db.store.run_now([patient, hurried]) == 1 and worker.claim() == [hurried]
    assert worker.save(hurried, "receive", "go", wait=60) == ("timed out", None)


def test_a_timeout_stands_once_it_is_stored_and_null_is_a_payload(db):
    db.set_clock()
    job_id, worker = claimed(db)
    worker.suspend(job_id, "receive", "late", 60)
    pass_time(db, 60)
    assert worker.claim() == [job_id] and worker.save(job_id, "receive", "late", wait=60) == ("timed out", None)
    for name, payload in [("late", "1"), ("null", "null"), ("none", None)]:
        db.store.signal(job_id, name, payload)
    assert worker.save(job_id, "receive", "late", wait=60) == ("timed out", None)
    assert worker.save(job_id, "receive", "null") == worker.save(job_id, "receive", "none") == ("done", "null")


def test_a_signal_that_is_rolled_back_never_comes(db):
    job_id, worker = claimed(db)
    worker.suspend(job_id, "receive", "go")
    sender = Producer(db)
    sender.store.signal(job_id, "go", "1")
    sender.connection.rollback()
    assert worker.claim() == [] and db.state(job_id) == "blocked"


def test_a_signal_for_a_job_that_has_ended_does_no_harm_and_a_retry_gets_it(db):
    finished, gone, failed = db.enqueue_many(3)
    worker = db.worker()
    worker.claim()
    for job_id, outcome in [(finished, "finished"), (gone, "discarded"), (failed, "failed")]:
        worker.record(job_id, outcome)
    for job_id in (finished, gone, failed, 10**12):
        db.store.signal(job_id, "go", "1")
    db.follow_up()
    assert db.counts() == {"finished": 1, "failed": 1} and db.query("SELECT job_id FROM sqlq_signals") == [(failed,)]
    db.store.retry([failed])
    assert worker.claim() == [failed] and worker.save(failed, "receive", "go") == ("done", "1")


def test_every_id_of_a_debounced_job_takes_signals(db):
    db.set_clock()
    ids = [db.enqueue(debounce_key="d", wait=5) for _ in range(3)]
    db.store.signal(ids[1], "unmerged", "1")
    db.follow_up()
    db.store.signal(ids[2], "merged", "2")
    pass_time(db, 5)
    worker = db.worker()
    assert worker.claim() == [ids[0]]
    assert [worker.save(ids[0], "receive", name) for name in ("unmerged", "merged")] == [("done", "1"), ("done", "2")]


@on_servers
@every_isolation
@pytest.mark.parametrize("job_ends", [False, True])
def test_an_open_sender_holds_up_no_worker(db, isolation, job_ends):
    sender = Producer(db, isolation)
    sender.connection.cursor().execute("SELECT * FROM sqlq_pauses")  # Its snapshot is older than the job.
    job_id, worker = claimed(db, debounce_key="d")
    sender.store.signal(job_id, "go", "1")
    db.store.signal(job_id, "other", "1")
    worker.suspend(job_id, "receive", "go")
    if job_ends:
        assert db.store.discard([job_id]) == 1
    assert worker.claim() == []
    sender.connection.commit()
    db.follow_up()
    assert worker.claim() == [job_id] * (not job_ends) and (db.rows_left() == []) == job_ends


@on_servers
def test_a_signal_that_commits_while_the_job_lies_down_wakes_it(db):
    job_id = db.enqueue()
    worker, connection = worker_in_a_transaction(db)
    worker.claim()
    connection.commit()
    worker.suspend(job_id, "receive", "go")
    db.store.signal(job_id, "go", "1")
    db.store.follow_up()
    connection.commit()
    db.follow_up()
    assert db.state(job_id) == "ready"


@on_servers
@pytest.mark.parametrize("commits", [True, False])
def test_a_signal_may_overtake_the_commit_of_its_job(db, commits):
    producer, worker = Producer(db), db.worker()
    sender = Producer(db)
    sender.enqueue(wait=999)  # Its transaction is the older of the two.
    job_id = producer.enqueue()
    sender.store.signal(job_id, "go", "1"), sender.connection.commit()
    assert worker.claim() == []
    producer.connection.commit() if commits else producer.connection.rollback()
    db.follow_up()
    if commits:
        assert worker.claim() == [job_id] and worker.save(job_id, "receive", "go") == ("done", "1")
    else:
        assert db.rows_left() == ["jobs"]


@pytest.mark.parametrize(
    ("job_id", "name", "payload", "message"),
    [
        (None, "go", "1", "needs a job's id"),
        (1, "", "1", "1 to 255 bytes"),
        (1, "é" * 128, "1", "1 to 255 bytes"),
        (1, "go", "pro", "not valid JSON"),
        (1, "go", "1, 2", "not valid JSON"),
        (1, "go", json.dumps("x" * 2**21), "larger than 2097152 bytes"),
    ],
    ids=range(6),
)
def test_a_bad_signal_is_refused(db, job_id, name, payload, message):
    with pytest.raises(Refused, match=message):
        db.store.signal(job_id, name, payload)


def test_a_job_takes_only_so_many_signals_and_repeats_do_not_count(db):
    job_id = db.enqueue()
    now = "0" if db.dialect == "sqlite" else "'2027-01-01'"
    rows = ", ".join(f"({job_id}, '{number}', '1', {now})" for number in range(9999))
    db.query(f"INSERT INTO sqlq_signals (job_id, name, payload, sent_at) VALUES {rows}")
    db.store.signal(job_id, "last", "1"), db.store.signal(job_id, "last", "2")
    with pytest.raises(Refused, match="at most 10000 signals"):
        db.store.signal(job_id, "one more", "1")
    db.follow_up()
    assert db.query("SELECT payload FROM sqlq_signals WHERE name = 'last'") == [("1",)]


def test_a_trigger_can_send_a_signal(db):
    job_id, worker = claimed(db)
    worker.suspend(job_id, "receive", "paid")
    db.query("CREATE TABLE orders (job_id bigint, plan text)")
    if db.dialect == "postgres":
        db.query(f"INSERT INTO orders VALUES ({job_id}, 'pro')")
        db.query("SELECT sqlq_signal(job_id, 'paid', to_jsonb(plan)) FROM orders")
    else:
        trigger = {
            "sqlite": "BEGIN INSERT INTO sqlq_signal VALUES (NEW.job_id, 'paid', json_quote(NEW.plan)); END",
            "mysql": "CALL sqlq_signal(NEW.job_id, 'paid', JSON_QUOTE(NEW.plan))",
        }[db.dialect]
        script = f"CREATE TRIGGER paid AFTER INSERT ON orders FOR EACH ROW {trigger}"
        db.server.admin(script, database=db.name) if db.server else db.query(script)
        db.query(f"INSERT INTO orders VALUES ({job_id}, 'pro')")
    assert worker.claim() == [job_id] and worker.save(job_id, "receive", "paid") == ("done", '"pro"')


@on_servers
def test_an_old_snapshot_hides_no_signal_that_is_sent_again_after_a_restart(db):
    job_id, worker = claimed(db)
    worker.record(job_id, "failed")
    db.store.signal(job_id, "go", "1")
    sender = Producer(db, "REPEATABLE READ")
    sender.connection.cursor().execute("SELECT * FROM sqlq_pauses")
    assert db.store.restart([job_id]) == 1 and worker.claim() == [job_id]
    worker.suspend(job_id, "receive", "go")
    sender.store.signal(job_id, "go", "2"), sender.connection.commit()
    assert worker.claim() == [job_id] and worker.save(job_id, "receive", "go") == ("done", "2")


@on_servers
def test_a_signal_that_commits_in_the_middle_of_a_merge_reaches_the_merged_job(db):
    """The merge is played by hand, as nothing can pause it between these two steps."""
    kept, merged = db.enqueue_many(2)
    db.store.signal(merged, "first", "1"), db.follow_up()
    db.store.signal(merged, "go", "2")
    db.query("INSERT INTO sqlq_aliases VALUES (:merged, :kept)", merged=merged, kept=kept)
    db.query(
        f"CALL sqlq_delete_jobs('[{merged}]', @n)"
        if db.dialect == "mysql"
        else f"SELECT sqlq_delete_jobs('{{{merged}}}')"
    )
    worker = db.worker()
    assert worker.claim() == [kept] and worker.save(kept, "receive", "go") == ("done", "2")


def test_a_signal_does_not_make_a_job_count_as_started(db):
    job_id, worker = claimed(db, debounce_key="d")
    db.store.signal(job_id, "go", "1"), db.follow_up()
    worker.record(job_id, "released")
    db.enqueue(debounce_key="d"), db.follow_up()
    assert db.counts() == {"ready": 1}
