import asyncio
import threading
from contextlib import suppress

import pytest
from sqlalchemy import create_engine, text
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session, scoped_session, sessionmaker

from pysqlq import ConfigError, EnqueueError, PysqlqError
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
