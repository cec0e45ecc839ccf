"""What applications use in their own tests."""

import asyncio

import pytest
from sqlalchemy import create_engine
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from pysqlq import Client, EnqueueError, Limit, PysqlqError, Snooze
from tests.integrations.conftest import ASYNC_DRIVERS, SYNC_DRIVERS, with_driver


def test_inline_jobs_need_no_database_and_still_pass_through_the_codec():
    client = Client(delay_jobs=False)

    @client.task
    def append(items):
        items.append(1 / len(items))
        return items

    mine = [0]
    assert (append.delay(mine).wait(), mine) == ([0, 1], [0])
    with pytest.raises(ZeroDivisionError):
        append.delay([])
    with pytest.raises(EnqueueError):
        append.delay({1})
    with pytest.raises(PysqlqError, match="no task named"):
        client.enqueue("apend")


def test_a_predicate_chooses_which_jobs_wait(db, client):
    ran = []
    client.configure(delay_jobs=lambda job: job.args[0] > 1)
    task = client.task(lambda n: ran.append(n))
    task.delay(0)
    assert len(client.enqueue_all(task.job(n) for n in (1, 2))) == 1
    assert (ran, db.counts()) == ([0, 1], {"ready": 1})


def test_work_off_runs_on_the_tests_own_transaction(db, client):
    ran = []

    @client.task(name="chain", limit=Limit(key="n"))
    def chain(n):
        ran.append(n)
        if n < 2:
            chain.using(wait=n * 1000).delay(n + 1)

    connection = db.application_connection()
    client.configure(connection=lambda: connection)
    chain.delay(0)
    assert (client.work_off(), ran) == (2, [0, 1])
    assert (client.work_off(future=True), ran) == (1, [0, 1, 2])
    connection.rollback()
    assert db.counts() == {}


def test_work_off_records_an_error_then_raises_it(db, client):
    @client.task
    def fail(snooze):
        raise Snooze(5) if snooze else KeyError("lost")

    fail.delay(True)
    job = fail.delay(False)
    with pytest.raises(KeyError, match="lost"):
        client.work_off(future=True)
    assert (client.get(job.id).attempts, db.counts(), client.status().processes) == (1, {"scheduled": 2}, [])


def test_the_fixture_gives_each_test_an_empty_queue(pytester):
    pytester.makeini("[pytest]\npysqlq_app = shop:client")
    pytester.makepyfile(
        shop="""
        from pysqlq import Client
        client = Client("postgresql://never.invalid/db")

        @client.task(queue="mail")
        def send(to, when=None):
            return to
        """,
        test_shop="""
        import datetime, pytest, shop

        @pytest.mark.parametrize("to", ["a", "b"])
        def test_send(pysqlq_queue, to):
            shop.send.delay(to, when=datetime.date.min)
            (job,) = pysqlq_queue.enqueued(shop.send)
            assert (job.args, job.kwargs, job.queue) == ([to], {"when": datetime.date.min}, "mail")
            assert pysqlq_queue.work_off() == 1 and pysqlq_queue.enqueued() == []

        def test_the_client_is_put_back():
            assert "never.invalid" in shop.client.settings.database
        """,
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=3)


@pytest.fixture
def pysqlq_client(client):
    return client


@pytest.fixture
def session(db):
    """It commits as it is torn down, and the real queue must be empty even then."""
    engine = create_engine(with_driver(db, SYNC_DRIVERS))
    with Session(engine) as made:
        yield made
        made.commit()
    engine.dispose()
    assert db.counts() == {}


def test_under_the_fixture_no_connection_takes_a_job_to_the_real_database(db, client, session, pysqlq_queue):
    task = client.task(lambda n: n, name="task")
    connection = db.application_connection(autocommit=True)

    async def enqueue():
        engine = create_async_engine(with_driver(db, ASYNC_DRIVERS))
        async with AsyncSession(engine) as async_session, async_session.begin():
            await task.using(connection=async_session).adelay(4)
            await client.aenqueue_all([task.job(5)], connection=async_session)
        await engine.dispose()

    first = task.using(connection=connection).delay(0)
    client.enqueue_all([task.job(1)], connection=connection)
    client.enqueue_all([task.using(connection=connection).job(2)])
    task.using(connection=session).delay(3)
    session.rollback()
    asyncio.run(enqueue())
    client.configure(db.url, connection=lambda: connection)  # An application's factory does this.
    task.delay(6)
    assert [job.args for job in pysqlq_queue.enqueued()] == [[n] for n in range(7)]
    assert (pysqlq_queue.work_off(3, connection=connection), pysqlq_queue.work_off(), first.wait()) == (3, 4, 0)


def test_under_the_fixture_a_job_that_waits_for_a_commit_still_does(client, session, pysqlq_queue):
    task = client.task(lambda n: n, name="task", enqueue_after_transaction_commit=True).using(connection=session)
    task.delay("undone")
    session.rollback()
    task.delay("kept")
    assert pysqlq_queue.enqueued() == []
    session.commit()
    assert [job.args for job in pysqlq_queue.enqueued()] == [["kept"]]
    task.delay("committed after the test")


def test_under_the_fixture_djangos_connections_lead_to_the_tests_queue(pytester):
    pytester.makeini("[pytest]\npysqlq_app = pysqlq.contrib.django:client\npythonpath = .")
    pytester.makepyfile(
        settings="""
        INSTALLED_APPS = ["pysqlq.contrib.django"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db"}}
        """,
        test_shop="""
        from django.db import connection
        from pysqlq.contrib.django import client

        task = client.task(lambda: None, name="task")

        def test_confined(db, pysqlq_queue, settings):
            task.using(connection=connection).delay()
            settings.PYSQLQ = {"max_attempts": 2}
            task.delay()
            assert len(pysqlq_queue.enqueued()) == pysqlq_queue.work_off(connection=connection) == 2

        def test_the_client_is_put_back(db):
            task.delay()
            assert connection.cursor().execute("SELECT count(*) FROM sqlq_jobs").fetchall() == [(1,)]
        """,
    )
    pytester.runpytest_subprocess("--ds", "settings").assert_outcomes(passed=2)
