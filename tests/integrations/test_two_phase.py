"""Enqueueing in a transaction that is prepared first, and committed later."""

import os

import pytest
from sqlalchemy import create_engine
from sqlalchemy.orm import Session

from pysqlq import Client
from tests.integrations.conftest import SYNC_DRIVERS, with_driver


def enqueue_in_every_way(client, connection, waiting, before_each=lambda: None):
    def with_options(**options):
        return lambda: client.enqueue("task", connection=connection, **options)

    def as_batch():
        with client.batch("batch", connection=connection) as batch:
            batch.add(client.job("task"))

    for enqueue in (
        with_options(),
        with_options(unique_key="key"),
        with_options(order_key="key"),
        with_options(after=waiting),
        lambda: client.enqueue_all([client.job("task")] * 2, connection=connection),
        lambda: client.signal(waiting, "go", connection=connection),
        as_batch,
    ):
        before_each()
        enqueue()
    return 8


@pytest.mark.slow
@pytest.mark.only("postgres")
def test_a_transaction_can_be_prepared_while_a_worker_sleeps(private_db, request):
    db = private_db("-c", "max_prepared_transactions=2")
    client, worker, listener = Client(db.url), db.worker(), db.connect()
    request.addfinalizer(client.close)
    waiting = client.enqueue("task", wait=999)
    listener.listen()
    never, other_end = os.pipe()
    for descriptor in (never, other_end):
        request.addfinalizer(lambda descriptor=descriptor: os.close(descriptor))

    def sleep():
        assert db.store.peek(worker.id) != 0
        assert db.query("SELECT last_value FROM sqlq_sleeping") == [(1,)]

    connection = db.application_connection()
    connection.tpc_begin("order-1")
    count = enqueue_in_every_way(client, connection, waiting, sleep)
    connection.tpc_prepare()
    assert worker.claim() == []
    connection.tpc_commit()
    assert sum(db.counts().values()) == 1 + count and worker.drain()

    # Connections that are known to commit in one phase still wake the worker.
    opted_in = db.application_connection(autocommit=True)
    opted_in.execute("SET sqlq.wake = on")
    for chosen in (None, opted_in):
        sleep()
        while listener.wait(0, never):
            pass
        job = client.enqueue("task", connection=chosen)
        assert listener.wait(60, never) and worker.drain() == [job.id]


@pytest.mark.only("mysql")
def test_a_session_commits_in_two_phases(db, client):
    engine, waiting = create_engine(with_driver(db, SYNC_DRIVERS)), client.enqueue("task", wait=999)
    with Session(engine, twophase=True) as session:
        for end in (session.rollback, session.commit):
            count = enqueue_in_every_way(client, session, waiting)
            session.prepare()
            assert db.counts() == {"scheduled": 1}
            end()
    engine.dispose()
    assert sum(db.counts().values()) == 1 + count
