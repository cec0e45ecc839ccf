"""A connection to another database than the queue's is refused, and nothing is installed in it."""

import asyncio
import os
import sqlite3
import sys
from contextlib import ExitStack, closing, nullcontext

import psycopg
import pytest
from sqlalchemy import create_engine
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from pysqlq import Client, ConfigError, EnqueueError
from pysqlq.db.identity import last_answers
from pysqlq.db.link import Link
from tests.integrations.conftest import ASYNC_DRIVERS, SYNC_DRIVERS, with_driver
from tests.support.pgbouncer import behind_pgbouncer

REFUSAL = "the connection leads to .*, but the queue is in"


@pytest.fixture
def connect():
    with ExitStack() as opened:
        yield lambda name, **options: opened.enter_context(closing(sqlite3.connect(name, **options)))


@pytest.fixture
def session_on():
    with ExitStack() as opened:

        def make(url):
            engine = create_engine(url)
            opened.callback(engine.dispose)
            return opened.enter_context(Session(engine))

        yield make


def assert_refused_by_every_route(client, connection):
    for call in (
        lambda **given: client.enqueue("task", **given),
        lambda **given: client.enqueue_all([client.job("task")], **given),
        client.work_off,
    ):
        with pytest.raises(EnqueueError, match=REFUSAL):
            call(connection=connection)
        with client.overridden(connection=lambda: connection), pytest.raises(ConfigError, match=REFUSAL):
            call()


def test_a_connection_to_another_sqlite_database_is_refused(db, client, tmp_path, connect, session_on):
    other = tmp_path / "other.db"
    in_memory = connect(":memory:")
    for connection in (connect(other), in_memory, session_on(f"sqlite:///{other}"), session_on("sqlite://")):
        assert_refused_by_every_route(client, connection)
    assert (other.stat().st_size, in_memory.execute("SELECT * FROM sqlite_schema").fetchall()) == (0, [])
    assert db.counts() == {}


def test_another_file_is_refused_even_if_it_has_a_queue(db, client, tmp_path, connect):
    with closing(Client(f"sqlite:///{tmp_path}/other.db")) as other:
        other.enqueue("task")
        assert_refused_by_every_route(client, connect(tmp_path / "other.db"))
        assert len(list(other.jobs())) == 1


@pytest.mark.only("postgres", "mysql")
def test_a_connection_to_a_server_is_refused_by_a_queue_on_sqlite(db, tmp_path):
    assert_refused_by_every_route(Client(f"sqlite:///{tmp_path}/jobs.db"), db.application_connection())
    assert (db.counts(), os.listdir(tmp_path)) == ({}, [])


@pytest.mark.only("postgres", "mysql")
def test_another_database_on_a_server_is_refused_even_if_it_has_a_queue(client, blank_db, session_on):
    async def main():
        engine = create_async_engine(with_driver(blank_db, ASYNC_DRIVERS))
        async with AsyncSession(engine) as session:
            with pytest.raises(ConfigError, match=REFUSAL):
                await client.aenqueue("task", connection=session)
        await engine.dispose()

    blank_db.migrate()
    for connection in (blank_db.application_connection(), session_on(with_driver(blank_db, SYNC_DRIVERS))):
        assert_refused_by_every_route(client, connection)
    asyncio.run(main())
    assert blank_db.counts() == {}


@pytest.mark.only("postgres", "mysql")
@pytest.mark.parametrize(("host", "questions"), [("127.0.0.1", 0), ("localhost", 2)])
def test_another_name_for_the_queues_server_is_asked_about_once(db, monkeypatch, host, questions):
    last_answers.clear()
    asked, statement = [], Link.session_statement
    monkeypatch.setattr(Link, "session_statement", lambda link, name: asked.append(name) or statement(link, name))
    with closing(Client(db.url.replace("127.0.0.1", host))) as client:
        for _ in range(3):
            with client.overridden(client.settings.database) if not questions else nullcontext():
                client.enqueue("task", connection=db.application_connection(autocommit=True))
    # PostgreSQL is always asked which schema has the queue.
    assert (db.counts(), asked.count("identify")) == ({"ready": 3}, max(questions, db.dialect == "postgres"))


@pytest.mark.only("postgres")
def test_a_pooler_on_either_side_is_no_other_database(db, client):
    with behind_pgbouncer(db, pool_size=2) as url, psycopg.connect(url) as pooled, closing(Client(url)) as behind:
        client.enqueue("task", connection=pooled)
        behind.enqueue("task", connection=db.application_connection(autocommit=True))
    assert db.counts() == {"ready": 2}


@pytest.mark.only("postgres", "mysql")
def test_a_connection_is_taken_when_the_url_cannot_be_used(db):
    Client(f"{db.url}_gone").enqueue("task", connection=db.application_connection(autocommit=True))
    assert db.counts() == {"ready": 1}


@pytest.mark.only("sqlite")
def test_an_async_session_on_another_file_is_refused(client, tmp_path):
    async def main():
        engine = create_async_engine(f"sqlite+aiosqlite:///{tmp_path}/other.db")
        async with AsyncSession(engine) as session:
            with pytest.raises(ConfigError, match=REFUSAL):
                await client.aenqueue("task", connection=session)
            with pytest.raises(ConfigError, match=REFUSAL):
                await client.aenqueue_all([client.job("task")], connection=session)
        await engine.dispose()

    asyncio.run(main())
    assert (tmp_path / "other.db").stat().st_size == 0


@pytest.mark.only("sqlite")
def test_the_queues_file_is_known_by_any_spelling(db, client, tmp_path, monkeypatch, connect):
    monkeypatch.chdir(tmp_path)
    os.symlink(db.name, "alias.db")
    as_bytes, attaching = connect(db.name), connect("app.db")
    as_bytes.text_factory = bytes
    attaching.execute("ATTACH 'alias.db' AS queue")
    spellings = [connect("alias.db"), connect(os.path.relpath(db.name)), connect(f"file:{db.name}?mode=rw", uri=True)]
    for connection in (*spellings, as_bytes, attaching):
        for each in (client, Client("sqlite:///alias.db")):
            with connection:
                each.enqueue("task", connection=connection)
    assert db.counts() == {"ready": 10}


def test_an_attached_file_with_no_queue_yet_is_refused(tmp_path, connect):
    connection = connect(tmp_path / "app.db")
    connection.execute("ATTACH ? AS queue", [str(tmp_path / "jobs.db")])
    assert_refused_by_every_route(Client(f"sqlite:///{tmp_path}/jobs.db"), connection)


@pytest.mark.parametrize("url", [None, "sqlite://", "sqlite:///:memory:"])
def test_a_queue_can_live_in_the_applications_database_in_memory(session_on, connect, url):
    session = session_on("sqlite://")
    client = Client(url, connection=lambda: session)
    client.task(lambda: None, name="task").delay()
    client.enqueue("task", connection=session.connection())
    assert client.work_off() == 2
    if url:
        with pytest.raises(ConfigError, match="another SQLite database in memory"):
            client.enqueue("task", connection=connect(":memory:"))


def test_work_off_finds_a_queue_that_is_in_its_own_database(db, client, tmp_path, session_on):
    session = session_on(f"sqlite:///{tmp_path}/app.db")
    client.configure(connection=lambda: session, enqueue_after_transaction_commit=True)
    job = client.task(lambda: "done", name="task").delay()
    session.commit()
    assert (client.work_off(), job.wait(), (tmp_path / "app.db").stat().st_size) == (1, "done", 0)


DJANGO_PROGRAM = """
import django, pytest
from django.conf import settings

settings.configure(
    INSTALLED_APPS=["pysqlq.contrib.django"],
    DATABASES={{alias: {{"ENGINE": "django.db.backends.sqlite3", "NAME": name}} for alias, name in {names!r}.items()}},
)
django.setup()
from django.db import connection, connections
from django.test.utils import CaptureQueriesContext
from pysqlq import ConfigError
from pysqlq.contrib.django import client

client.migrate()
task = client.task(lambda: None, name="task")
with CaptureQueriesContext(connection) as queries:
    for given in (None, connection, connections["default"], connection.connection):
        assert task.using(connection=given).delay().has_id
assert not [query for query in queries if "PRAGMA" in query["sql"]]
for call in (lambda **given: client.enqueue("task", **given), client.work_off):
    with pytest.raises(ConfigError, match="the connection leads to"):
        call(connection=connections["other"])
assert connections["other"].introspection.table_names() == []
assert client.work_off() == 4
"""


@pytest.mark.parametrize("name", ["{}.db", "file:memorydb_{}?mode=memory&cache=shared"])
def test_djangos_client_refuses_another_alias(local_site, name):
    local_site.write("main.py", DJANGO_PROGRAM.format(names={each: name.format(each) for each in ("default", "other")}))
    process = local_site.launch([sys.executable, "main.py"])
    assert process.wait() == 0, process.log


@pytest.mark.only("postgres")
def test_a_connection_whose_search_path_comes_to_lead_to_another_queue_is_refused(blank_db):
    db = blank_db
    db.migrate()
    db.query("CREATE SCHEMA tenant")
    with closing(Client(db.url)) as client, closing(Client(f"{db.url}?options=-csearch_path%3Dtenant")) as tenant:
        tenant.migrate()
        connection = db.application_connection()
        job = client.enqueue("first", connection=connection)
        connection.execute("SET search_path = tenant, public")
        for use in (
            lambda: client.enqueue("task", connection=connection),
            lambda: client.enqueue_all([client.job("task")], connection=connection),
            lambda: client.signal(job, "go", connection=connection),
            lambda: client.work_off(connection=connection),
        ):
            with pytest.raises(ConfigError, match="leads to another schema"):
                use()
        tenant.enqueue("theirs", connection=connection)
        connection.commit()
        assert [[job.task for job in each.jobs()] for each in (client, tenant)] == [["first"], ["theirs"]]

        db.query("DROP SCHEMA tenant CASCADE")
        db.query("CREATE SCHEMA tenant")
        tenant.migrate()
        assert tenant.enqueue("anew", connection=connection).id == 1


@pytest.mark.only("mysql")
def test_a_connection_that_has_chosen_another_database_still_reaches_the_queue(db, client):
    connection = db.application_connection(autocommit=True)
    connection.select_db("information_schema")
    client.enqueue("task", connection=connection)
    assert db.counts() == {"ready": 1}
