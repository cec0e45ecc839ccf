import asyncio
import os
import sqlite3
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import psycopg
import pymysql
import pytest
from psycopg.rows import dict_row

from pysqlq import Client, ConfigError, EnqueueError, JobFailed, JobNotFound, Limit, PysqlqError, Rate
from pysqlq.client import parts_of
from tests.support.database import wait_until


@pytest.fixture
def send(client):
    @client.task(name="send", queue="mail", max_attempts=1)
    def send(account, to="nobody"):
        return (account, to) if account else 1 / 0

    return send


def test_delay_using_and_wait(client, send):
    job = send.delay(7, to="a")
    later = send.using(wait=timedelta(minutes=1)).using(priority=-1, meta={"a": 1}).delay(8)
    with pytest.raises(TimeoutError, match="still ready"):
        job.wait(timeout=0)
    assert client.work_off() == 1
    assert job.wait() == (7, "a") == send(7, "a")
    found = client.get(later.id)
    assert (found.queue, found.state, found.priority, found.meta) == ("mail", "scheduled", -1, {"a": 1})
    assert found.run_at - found.created_at == timedelta(minutes=1)


def test_wait_raises_the_failure(client, send):
    job = send.delay(0)
    client.work_off(raise_errors=False)
    with pytest.raises(JobFailed, match="ZeroDivisionError: division by zero"):
        job.wait()
    with pytest.raises(JobNotFound):
        client.get(2**70)


def test_a_name_needs_no_task_code(client):
    when = datetime(2040, 1, 1, 12, tzinfo=timezone(timedelta(hours=5, minutes=30)))
    job = client.get(client.enqueue("elsewhere", {"a": 1}, run_at=when, unique_key=7).id)
    assert (job.task, job.args, job.run_at) == ("elsewhere", {"a": 1}, when)
    assert client.enqueue("elsewhere", unique_key="7").id == job.id


@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        ([], {}, "missing a required argument: 'account'"),
        ([object()], {}, "object can't be stored"),
        ("7", {}, "args must be a dict"),
        ([1], {"qeue": "a"}, 'did you mean "queue"'),
        ([1], {"priority": "high"}, "must be an integer"),
        ([1], {"run_at": datetime(2040, 1, 1)}, "with Z or an offset"),
        ([1], {"wait": float("nan")}, "can't be stored"),
        ([1], {"queue": "\ud800"}, "can't be stored"),
    ],
)
def test_a_failed_enqueue_names_its_cause(db, client, send, args, options, message):
    with pytest.raises(EnqueueError, match=message):
        client.enqueue("send", args, **options)
    assert db.counts() == {}


def test_options_may_be_callables_of_the_arguments(client):
    @client.task(queue=lambda tier: tier, priority=lambda *args: -args[0], unique_key=lambda size, tier: size, wait=50)
    def resize(size, tier="free"):
        pass

    job = client.get(resize.delay(3).id)
    assert (job.queue, job.priority, job.state) == ("free", -3, "scheduled")
    assert resize.delay(tier="paid", size=3).id == job.id
    assert client.get(resize.using(run_at="2020-01-01T00:00:00Z").delay(4).id).state == "ready"


def test_equal_keys_share_a_slot_however_they_are_passed(db, client):
    @client.task(limit=Limit(key="account"), rate=Rate(100, key=lambda account: account))
    def sync(account=7):
        pass

    client.publish()
    long = "\0é" * 999
    jobs = [sync.delay(), sync.delay("7"), sync.delay(account=7), sync.delay(8), sync.delay(long), sync.delay(long)]
    assert db.worker().claim() == [jobs[0].id, jobs[3].id, jobs[4].id]
    assert f"is held by job {jobs[0].id}" in client.why_waiting(client.get(jobs[1].id))


def test_enqueue_all_keeps_order_across_chunks(db, client, send):
    ids = client.enqueue_all(send.using(priority=n // 1500).job(n) for n in range(4500))
    assert db.query("SELECT id, args FROM sqlq_jobs ORDER BY id") == [
        (job_id, f"[{n}]") for n, job_id in enumerate(ids)
    ]
    assert client.enqueue_all([]) == []


@pytest.mark.parametrize("through", ["own", "autocommit", "transaction"])
def test_enqueue_all_is_all_or_nothing(db, client, send, through):
    def jobs():
        yield from (send.job(n) for n in range(4500))
        raise KeyError("the source broke")

    connection = None if through == "own" else db.application_connection(autocommit=through == "autocommit")
    send.using(connection=connection).delay(1)
    with pytest.raises(KeyError):
        client.enqueue_all(jobs(), connection=connection)
    if connection:
        connection.commit()
    assert db.counts() == {"ready": 1}


@pytest.mark.parametrize("count", [1, 4500])
def test_a_job_shares_the_fate_of_the_applications_row(db, client, send, count):
    db.query("CREATE TABLE orders (id integer)")
    connection = db.application_connection()
    client.configure(connection=lambda: connection)
    for ending, kept in ((connection.rollback, 0), (connection.commit, 1)):
        client.enqueue_all(send.job(n) for n in range(count))  # as the transaction's first statement
        connection.cursor().execute("INSERT INTO orders VALUES (1)")
        send.delay(1)
        assert db.counts() == {}
        ending()
        assert (len(db.query("SELECT * FROM orders")), db.counts().get("ready", 0)) == (kept, kept * (count + 1))


def test_the_applications_row_factory_does_not_matter(db, client, send):
    connection = db.application_connection(autocommit=True)
    if db.dialect == "mysql":
        connection.cursorclass = pymysql.cursors.DictCursor
    else:
        connection.row_factory = dict_row if db.dialect == "postgres" else lambda cursor, row: {"row": row}
    assert db.state(send.using(connection=connection).delay(1).id) == "ready"


def test_a_new_sqlite_file_installs_its_schema_through_the_applications_connection(tmp_path):
    connection = sqlite3.connect(tmp_path / "new.db")
    Client().enqueue("task", connection=connection)
    connection.commit()
    assert connection.execute("SELECT task FROM sqlq_jobs").fetchall() == [("task",)]
    connection.close()


def test_what_is_not_a_connection_is_refused(db, client, send):
    with pytest.raises(ConfigError, match="not Cursor"):
        send.using(connection=db.application_connection().cursor()).delay(1)
    client.configure(enqueue_after_transaction_commit=True)
    with pytest.raises(ConfigError, match="Django or SQLAlchemy"):
        send.using(connection=db.application_connection()).delay(1)


def test_the_awaitable_forms(db, client, send):
    async def enqueue():
        await asyncio.gather(send.adelay(1), client.aenqueue("send", [2]), client.aenqueue_all([send.job(3)]))

    asyncio.run(enqueue())
    assert db.counts() == {"ready": 3}


@pytest.mark.only("postgres")
def test_an_async_psycopg_connection_carries_its_transaction(db, send):
    async def enqueue():
        async with await psycopg.AsyncConnection.connect(db.url) as connection:
            await send.using(connection=connection).adelay(1)
            await connection.rollback()
            await send.using(connection=connection).adelay(2)
            with pytest.raises(ConfigError, match="adelay"):
                send.using(connection=connection).delay(3)

    asyncio.run(enqueue())
    assert db.query("SELECT args FROM sqlq_jobs") == [("[2]",)]


def test_threads_share_a_client(db, send):
    with ThreadPoolExecutor(8) as threads:
        ids = list(threads.map(lambda n: send.delay(n).id, range(100)))
    assert dict(db.query("SELECT id, args FROM sqlq_jobs")) == {job_id: f"[{n}]" for n, job_id in enumerate(ids)}


@pytest.mark.only("postgres", "mysql")
def test_an_idle_connection_that_the_server_closed_is_replaced(db, client, send):
    send.delay(1)
    others = {
        "postgres": "SELECT pid FROM pg_stat_activity WHERE usename = user AND pid <> pg_backend_pid()",
        "mysql": "SELECT id FROM information_schema.processlist WHERE id <> CONNECTION_ID()",
    }[db.dialect]
    for (other,) in db.query(others):
        db.query(f"SELECT pg_terminate_backend({other})" if db.dialect == "postgres" else f"KILL {other}")
    wait_until(lambda: not db.query(others))
    assert db.state(send.delay(2).id) == "ready"


def test_no_url_anywhere_is_an_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConfigError, match="no database is set"):
        Client().enqueue("task")
    assert os.listdir() == []


def test_bulk_operations_follow_their_filter(db, client):
    failed = db.enqueue_many(1200, "a")
    worker = db.worker()
    worker.work([{"id": job_id, "outcome": "failed"} for job_id in worker.claim(2000)])
    other = db.enqueue("b", queue="q")
    with pytest.raises(PysqlqError, match="say which jobs"):
        client.discard()
    steps = []
    changer = parts_of(client).changer
    assert changer.apply(changer.select("retry", {"task": "a"}), steps.append) == len(failed) == sum(steps)
    assert client.cancel(queue="default") == 1200
    assert client.discard(state="cancelled") == 1200
    assert [job.id for job in client.jobs()] == [other]


def test_unique_keys_that_differ_only_in_where_a_slash_falls_are_two_jobs(db, client):
    keys = [("a/b", "c"), ("a", "b/c"), ["a/b", "c"], ("😀" * 62, "a/b")]
    ids = [client.enqueue("task", unique_key=key).id for key in keys]
    assert ids[0] == ids[2] and db.counts() == {"ready": 3}


def test_in_bulk_a_job_keeps_options_that_only_compare_equal_to_its_neighbours(client):
    metas = [{"n": 1}, {"n": True}, {"n": 1.0}, {"n": [0]}, {"n": [False]}, {"a": 1, "b": 2}, {"b": 2, "a": 1}]
    metas += [{"n": OrderedDict(n=1)}, {"n": OrderedDict(n=True)}]
    together = client.enqueue_all(client.job("task", meta=meta) for meta in metas)
    alone = [client.enqueue("task", meta=meta).id for meta in metas]
    assert [repr(client.get(each).meta) for each in together] == [repr(client.get(each).meta) for each in alone]


@pytest.mark.parametrize("priority", [True, Decimal(1)])
def test_in_bulk_a_bad_option_is_refused_beside_a_good_one_that_equals_it(db, client, priority):
    with pytest.raises(EnqueueError, match=r"must be an integer|can't be stored"):
        client.enqueue_all([client.job("task", priority=1), client.job("task", priority=priority)])
    assert db.counts() == {}


def test_in_bulk_a_job_keeps_options_that_are_then_changed_for_the_next(client):
    def jobs():
        seen = []
        for n in range(2):
            seen.append(n)
            yield client.job("task", meta={"seen": seen})

    assert [client.get(each).meta["seen"] for each in client.enqueue_all(jobs())] == [[0], [0, 1]]


def test_in_bulk_jobs_that_differ_are_stored_as_they_are_alone(db, client):
    @client.task(name="limited", limit=Limit(key="account"), max_attempts=2)
    def limited(account=7):
        pass

    client.publish()
    options = [
        {},
        {},
        {"priority": 3},
        {"queue": "é"},
        {"run_at": datetime(2040, 1, 1, tzinfo=UTC)},
        {"meta": {"a": 1}},
    ]
    options += [{"concurrency_key": key, "concurrency_limit": 2} for key in ("a", "b", "b")] + [{"concurrency_key": 1}]
    jobs = [client.job("task", [n], **given) for n, given in enumerate(options)]
    jobs += [limited.job(), limited.job(1), limited.using(priority=1).job(account="é"), *[limited.job(2)] * 101]
    jobs += [limited.job(3)]
    columns = "task, args, queue, priority, due_at, meta, limit_key, key_rule, concurrency_key, concurrency_limit"
    client.enqueue_all(jobs)
    for job in jobs:
        client.enqueue_all([job])
    rows = db.query(f"SELECT {columns} FROM sqlq_job_rows ORDER BY id")
    assert rows[: len(jobs)] == rows[len(jobs) :]
