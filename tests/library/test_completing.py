"""`complete` as a task's code sees it, on each driver's own connection."""

import sqlite3

import psycopg
import pytest

from pysqlq import CompletionRefused, StepError, current_job
from tests.sql.test_completing import orders, payments  # noqa: F401


def test_writes_commit_once_with_the_job_and_a_later_error_fires_no_rerun(client, db):
    connection = db.application_connection()

    @client.task(transactional=True, retry_in=0)
    def pay():
        job = current_job()
        connection.cursor().execute("INSERT INTO orders VALUES (1)")
        job.complete(connection, result=("paid", job.attempt))
        if job.attempt == 1:  # It returns as though all were well.
            return connection.rollback()
        connection.commit()
        connection.cursor().execute("INSERT INTO orders VALUES (2)")
        with pytest.raises(CompletionRefused, match="has been completed"):
            job.complete(connection)
        connection.commit()
        raise ValueError("after the commit")

    handle = pay.delay()
    assert client.work_off(future=True, raise_errors=False) == 1 and "Rolled back" in client.get(handle.id).error
    with pytest.raises(ValueError, match="after the commit"):
        client.work_off(future=True)
    assert (handle.wait(0), payments(db)) == (("paid", 2), 1)


def test_it_works_inside_the_transaction_of_a_test(client, db):
    connection = db.application_connection()
    client.configure(connection=lambda: connection)

    @client.task(transactional=True)
    async def pay():
        await current_job().asleep("nap", 60)
        await current_job().acomplete()
        return "paid"

    handle = pay.delay()
    assert client.work_off(future=True) == 2 and db.store_on(connection).get_job(handle.id).result == "paid"
    connection.rollback()
    assert db.rows_left() == []


@pytest.mark.only("postgres")
def test_acomplete_takes_an_async_connection(client, db):
    @client.task(transactional=True)
    async def pay():
        async with await psycopg.AsyncConnection.connect(db.url) as connection:
            await connection.execute("INSERT INTO orders VALUES (1)")
            await current_job().acomplete(connection, result="paid")

    handle = pay.delay()
    client.work_off()
    assert (handle.wait(0), payments(db)) == ("paid", 1)


@pytest.mark.parametrize(
    ("is_given", "message"), [(True, "no transaction spans both"), (False, "needs the connection")]
)
def test_a_connection_to_another_database_or_none_is_refused(client, tmp_path, is_given, message):
    connection = sqlite3.connect(tmp_path / "other.db") if is_given else None
    handle = client.task(lambda: current_job().complete(connection), name="pay", transactional=True).delay()
    with pytest.raises(StepError, match=message):
        client.work_off()
    assert client.get(handle.id).state == "failed"


@pytest.mark.parametrize("commits", [True, False])
def test_success_fires_for_a_job_that_raises_only_if_it_has_committed(client, db, commits):
    connection, results = db.application_connection(), []
    client.on("success")(lambda job: results.append(job.result))

    @client.task(transactional=True, max_attempts=1)
    def pay():
        connection.cursor().execute("INSERT INTO orders VALUES (1)")
        current_job().complete(connection, result="paid")
        connection.commit() if commits else connection.rollback()
        raise ValueError

    pay.delay()
    client.work_off(raise_errors=False)
    assert results == ["paid"] * commits
