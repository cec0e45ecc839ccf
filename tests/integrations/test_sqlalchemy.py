import asyncio
import threading
from contextlib import suppress

import pytest
from sqlalchemy import create_engine, text
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session, scoped_session, sessionmaker

from pysqlq import Client, ConfigError, EnqueueError, PysqlqError, current_job
from pysqlq.store import Store
from tests.integrations.conftest import ASYNC_DRIVERS, SYNC_DRIVERS, with_driver


@pytest.fixture
def engine(db):
    made = create_engine(with_driver(db, SYNC_DRIVERS))
    yield made
    made.dispose()


def stored(db):
    return [row[0] for row in db.query("SELECT args FROM sqlq_jobs ORDER BY id")]


@pytest.mark.parametrize("make", [lambda e: e.connect(), Session, lambda e: scoped_session(sessionmaker(e))])
def test_a_rollback_removes_the_job_even_as_the_first_statement(db, client, engine, make):
    connection = make(engine)
    client.enqueue("task", ["one"], connection=connection)
    connection.rollback()
    client.enqueue_all((client.job("task") for _ in range(4500)), connection=connection)
    connection.rollback()
    job = client.enqueue("task", ["100% :kept"], connection=connection)
    connection.commit()
    assert db.query("SELECT id, args FROM sqlq_jobs") == [(job.id, '["100% :kept"]')]
    with pytest.raises(EnqueueError, match='enqueue: option "priority" must'):
        client.enqueue("task", ["secret"], priority="x", connection=connection)
    connection.close()


def test_under_autocommit_a_bulk_enqueue_is_still_all_or_nothing(db, client, engine):
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        client.enqueue("task", [1], connection=connection)
        with pytest.raises(EnqueueError):
            client.enqueue_all([*[client.job("task")] * 4500, client.job("")], connection=connection)
    assert stored(db) == ["[1]"]
    with pytest.raises(ConfigError, match="not Engine"):
        client.enqueue("task", connection=engine)


@pytest.mark.parametrize("make", [lambda engine: engine.connect(), AsyncSession])
def test_async_forms_join_the_transaction(db, client, make):
    async def main():
        engine = create_async_engine(with_driver(db, ASYNC_DRIVERS))
        async with make(engine) as connection:
            await client.aenqueue("task", [1], connection=connection)
            await connection.rollback()
            await client.aenqueue("task", [2], connection=connection)
            await client.aenqueue_all([client.job("task", [3])], connection=connection)
            with pytest.raises(ConfigError, match="adelay"):
                client.enqueue("task", connection=connection)
            await connection.commit()
        await engine.dispose()

    asyncio.run(main())
    assert stored(db) == ["[2]", "[3]"]


def test_a_queue_in_its_own_database_waits_for_the_commit(db, client, tmp_path):
    engine = create_engine(f"sqlite:///{tmp_path}/app.db")
    with Session(engine) as session:
        client.configure(connection=lambda: session, enqueue_after_transaction_commit=True)
        for abandon in (session.rollback, session.close):
            client.enqueue("task", ["abandoned"])
            abandon()
        job = client.enqueue("task", ["outer"])
        with session.begin_nested():
            client.enqueue_all([client.job("task", ["released"])])
        with suppress(KeyError), session.begin_nested():
            with session.begin_nested():
                client.enqueue("task", ["undone with its parent"])
            raise KeyError
        with pytest.raises(PysqlqError, match="no id yet"):
            _ = job.id
        assert stored(db) == []
        session.commit()
        session.commit()
    assert stored(db) == ['["outer"]', '["released"]']
    assert db.job(job.id).args == ["outer"]
    engine.dispose()


def test_no_awaitable_form_uses_a_blocking_connection_on_the_loop(db, client, tmp_path, monkeypatch):
    threads, enqueue = [], Store.enqueue
    monkeypatch.setattr(Store, "enqueue", lambda *call: threads.append(threading.current_thread()) or enqueue(*call))
    after_commit = client.task(lambda: None, enqueue_after_transaction_commit=True)

    async def main():
        engine = create_async_engine(f"sqlite+aiosqlite:///{tmp_path}/app.db")
        await client.aenqueue("task")
        async with AsyncSession(engine) as session, session.begin():
            await session.execute(text("CREATE TABLE t (id integer)"))
            await after_commit.using(connection=session).adelay()
            assert db.counts() == {"ready": 1}
        await engine.dispose()

    asyncio.run(main())
    assert db.counts() == {"ready": 2}
    assert len(threads) == 2 and threading.main_thread() not in threads


@pytest.mark.parametrize("after_commit", [False, True])
def test_a_batch_and_its_dependents_follow_the_session(db, client, engine, after_commit):
    client.configure(enqueue_after_transaction_commit=after_commit)
    with Session(engine) as session:
        with client.batch("rolled back", connection=session) as batch:
            batch.add(client.job("task"))
        session.rollback()
        parent = client.enqueue("task", connection=session)
        with suppress(ZeroDivisionError), client.batch("undone", connection=session) as batch:
            batch.add(client.job("task"))
            raise ZeroDivisionError
        with client.batch("kept", on_success=client.job("task"), connection=session) as batch:
            (first,) = batch.add(client.job("task", after=parent))
            second = client.enqueue("task", after=first, batch=batch, connection=session)
        assert (db.counts(), batch.has_id) == ({}, not after_commit)
        session.commit()
    assert db.progress(batch.id) == ("blocked", 2, 2, 0, 0, 0)
    ran = db.worker().drain()
    assert (ran[:3], len(ran)) == ([parent.id, first.id, second.id], 4)


@pytest.mark.parametrize("after_commit", [False, True])
def test_an_async_session_makes_a_batch(db, client, after_commit):
    async def main():
        engine = create_async_engine(with_driver(db, ASYNC_DRIVERS))
        async with AsyncSession(engine) as session:
            async with client.batch("kept", on_success=client.job("task"), connection=session) as batch:
                (first,) = batch.add(client.job("task", connection=session))
                await batch.aadd(client.job("task", after=first))
            assert db.counts() == {}
            await session.commit()
        await engine.dispose()
        return batch, first

    client.configure(enqueue_after_transaction_commit=after_commit)
    batch, first = asyncio.run(main())
    assert (db.counts(), db.state(first.id), batch.progress().total) == ({"ready": 1, "blocked": 3}, "ready", 2)


def test_after_a_commit_a_dependent_of_a_rolled_back_job_fails(db, client, engine):
    client.configure(enqueue_after_transaction_commit=True)
    with Session(engine) as session:
        savepoint = session.begin_nested()
        parent = client.enqueue("task", connection=session)
        savepoint.rollback()
        with pytest.raises(EnqueueError, match="only when a transaction commits"):
            client.enqueue("task", after=parent)
        dependent = client.enqueue("task", after=parent, connection=session)
        session.commit()
    db.follow_up()
    assert db.job(dependent.id).error.startswith("Missing parent")


@pytest.mark.parametrize("is_async", [False, True])
def test_a_session_completes_a_job_with_its_commit(db, client, engine, is_async):
    def pay():
        with Session(engine) as session:
            current_job().complete(session, result="paid")
            session.commit() if current_job().attempt > 1 else session.rollback()

    async def apay():
        async_engine = create_async_engine(with_driver(db, ASYNC_DRIVERS))
        async with AsyncSession(async_engine) as session:
            await client.asignal(current_job().id, "attempt", current_job().attempt, connection=session)
            await current_job().acomplete(session, result="paid")
            await (session.commit() if current_job().attempt > 1 else session.rollback())
        await async_engine.dispose()

    handle = client.task(apay if is_async else pay, name="pay", transactional=True).delay()
    assert (client.work_off(), client.get(handle.id).state) == (1, "scheduled")
    assert (client.work_off(future=True), handle.wait(0)) == (1, "paid")


def test_a_signal_to_a_queue_in_its_own_database_waits_for_the_commit(client, tmp_path):
    handle = client.task(lambda: current_job().receive("go"), name="task").delay()
    with Session(create_engine(f"sqlite:///{tmp_path}/app.db")) as session:
        client.configure(enqueue_after_transaction_commit=True)
        for payload, end in [("undone", session.rollback), ("kept", session.commit)]:
            client.signal(handle, "go", payload, connection=session)
            end()
    client.work_off()
    assert handle.wait(0) == "kept"


@pytest.mark.only("sqlite")
@pytest.mark.parametrize("in_block", [False, True])
def test_a_job_that_is_refused_after_the_commit_harms_neither_the_session_nor_the_rest(db, client, tmp_path, in_block):
    client.configure(enqueue_after_transaction_commit=True)
    engine = create_engine(f"sqlite:///{tmp_path}/app.db")

    def work(session):
        session.execute(text("CREATE TABLE t (id integer)"))
        session.execute(text("INSERT INTO t VALUES (1)"))
        for task in ("task", "", "task", "x" * 999):
            client.enqueue(task, [len(task)], connection=session)

    with Session(engine) as session:
        with pytest.raises(EnqueueError, match="has committed, but 2 of 4 calls"):
            if in_block:
                with session.begin():
                    work(session)
            else:
                work(session)
                session.commit()
        assert session.scalar(text("SELECT id FROM t")) == 1
        client.enqueue("task", ["later"], connection=session)
        session.commit()
    engine.dispose()
    assert stored(db) == ["[4]", "[4]", '["later"]']


def test_an_async_session_is_usable_after_its_queue_was_out_of_reach(tmp_path):
    client = Client(f"sqlite:///{tmp_path}/missing/jobs.db", enqueue_after_transaction_commit=True)

    async def main():
        engine = create_async_engine(f"sqlite+aiosqlite:///{tmp_path}/app.db")
        async with AsyncSession(engine) as session:
            with pytest.raises(EnqueueError, match=r"(?s)can't open.*3 of 3 calls to the queue then failed.$"):
                async with session.begin():
                    for _ in range(3):
                        await client.aenqueue("task", connection=session)
            assert await session.scalar(text("SELECT 1")) == 1
            await session.commit()
        await engine.dispose()

    asyncio.run(main())
