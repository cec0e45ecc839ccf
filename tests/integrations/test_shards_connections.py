"""A job of a set goes to the shard that its connection leads to."""

import sys
from contextlib import ExitStack, closing

import pytest

from pysqlq import Client, EnqueueError, TaskSet
from tests.support.manual import PROJECT
from tests.support.proxy import Proxy


@pytest.fixture
def shards():
    """Gives a task, and a client that includes it for each URL."""
    tasks = TaskSet()
    task = tasks.task(print, name="task")
    with ExitStack() as exits:

        def make(*urls):
            return task, [
                exits.enter_context(closing(Client(url, database_timeout=600))).include(tasks) for url in urls
            ]

        yield make


def test_the_job_commits_and_rolls_back_with_its_shard_s_transaction(db, shards, tmp_path):
    task, (other, _) = shards(f"sqlite:///{tmp_path}/other.db", db.url)
    connection = db.application_connection()
    task.using(connection=connection).delay()
    connection.rollback()
    task.using(connection=connection).delay()
    connection.commit()
    assert (db.counts(), list(other.jobs())) == ({"ready": 1}, [])


@pytest.mark.only("postgres", "mysql")
def test_another_address_is_followed_while_other_shards_hang(db, blank_db, shards):
    with closing(Proxy(blank_db.url)) as hung, closing(Proxy(db.url)) as alias:
        hung.stall()
        task, (_, second) = shards(hung.url, db.url)
        for connection in (db.application_connection(autocommit=True, through=way) for way in (alias, alias, None)):
            first = task.using(connection=connection).delay()
        task.using(after=first).delay()
        assert len(list(second.jobs())) == 4


@pytest.mark.only("postgres", "mysql")
def test_another_database_on_a_shard_s_server_is_no_shard(db, blank_db, shards, tmp_path):
    task, _ = shards(db.url, f"sqlite:///{tmp_path}/other.db")
    with pytest.raises(EnqueueError, match="its connection leads to none of its clients") as refusal:
        task.using(connection=blank_db.application_connection()).delay()
    assert "@" not in str(refusal.value)


@pytest.mark.only("postgres")
def test_shards_may_be_schemas_of_one_database(blank_db, shards):
    blank_db.link.run_script("CREATE SCHEMA eu; CREATE SCHEMA us")
    task, clients = shards(*(f"{blank_db.url}?options=-csearch_path%3D{schema}" for schema in ("eu", "us")))
    for client in clients:
        client.migrate()
    connection = blank_db.application_connection(autocommit=True)
    for schema in ("us", "eu", "us"):
        connection.execute(f"SET search_path = {schema}")
        task.using(connection=connection).delay()
    assert [len(list(client.jobs())) for client in clients] == [1, 2]


@pytest.mark.slow
@pytest.mark.only("postgres", "mysql")
def test_databases_of_one_name_on_two_servers_are_told_apart(private_db, shards):
    eu, us = private_db(durable=False), private_db(durable=False)
    task, (in_eu, _) = shards(eu.url, us.url)
    with closing(Proxy(us.url)) as alias:
        for connection in (us.application_connection(autocommit=True, through=way) for way in (None, alias)):
            task.using(connection=connection).delay()
            with pytest.raises(EnqueueError, match="the connection leads to"):
                in_eu.enqueue(task, connection=connection)
    assert (eu.counts(), us.counts()) == ({}, {"ready": 2})


def test_the_pytest_fixture_gives_each_shard_a_queue(local_site):
    local_site.write("billing.py", (PROJECT / "examples/shards/billing.py").read_text())
    local_site.write("jobs.py", (PROJECT / "examples/shards/jobs.py").read_text())
    local_site.configure(app="jobs:shards")
    local_site.write(
        "test_it.py",
        """import sqlite3
from billing import charge

def test_it(pysqlq_queue):
    handle = charge.using(connection=sqlite3.connect("us.db")).delay(1, 5)
    assert [queue.work_off() for queue in pysqlq_queue.values()] == [0, 2, 0]
    assert handle.wait().endswith("on us")
""",
    )
    run = local_site.launch([sys.executable, "-m", "pytest", "-q", "-p", "no:django"])
    assert run.wait() == 0, run.log
    assert (local_site.folder / "us.db").stat().st_size == 0
