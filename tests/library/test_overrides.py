"""Overrides as Python sets and explains them."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from pysqlq import Limit, PysqlqError, Rate, Snooze


@pytest.fixture
def sync(client):
    @client.task(name="sync", aliases=["old"], limit=Limit(1, key="account", group="accounts"))
    def sync(account): ...

    client.publish()
    return sync


@pytest.mark.parametrize("account", [7, ("a/b", 1), "line\nbreak", "é" * 252, ""])
def test_a_key_is_named_as_its_jobs_name_it(client, sync, account):
    held, _ = sync.delay(account), sync.delay("another")
    client.set_limit(sync, 0, key=account)
    assert client.work_off() == 1
    assert client.why_waiting(held).endswith('" to 0')
    client.set_limit("accounts", None, key=account)
    assert (client.work_off(), client.controls()) == (1, [])


def test_a_stop_reaches_a_task_s_former_names_and_says_when_it_ends(client, sync, db):
    former = db.enqueue("old", [7])
    client.set_limit(sync, 0, duration="1 hour")
    (stop,) = client.controls()
    assert (stop.kind, stop.name, stop.key, stop.n) == ("limit", "sync", None, 0)
    assert round((stop.ends_at - stop.set_at).total_seconds()) == 3600
    reason = f'the task "sync" is stopped by an override of its limit to 0 until {stop.ends_at:%Y-%m-%d %H:%M:%S} UTC'
    assert client.why_waiting(former) == reason
    assert client.work_off() == 0
    status = client.status()
    assert (status.overrides, [gate.explanation for gate in status.gates]) == ([stop], [reason])


def test_a_wait_names_the_override_behind_it(client, sync, db):
    client.set_limit(sync, 2)
    client.throttle("reports", 1)
    ids = [sync.delay(7).id for _ in range(3)] + db.enqueue_many(2, queue="reports")
    db.worker().claim()
    assert [client.why_waiting(ids[2]), client.why_waiting(ids[4])] == [
        f'the limit "accounts/7" is held by jobs {ids[0]}, {ids[1]}, and an override sets the limit "accounts" to 2',
        f'the queue "reports" is throttled to 1, and is running job {ids[3]}',
    ]


def test_it_commits_with_the_application_s_transaction(client, sync, db):
    connection = db.application_connection()
    client.set_limit(sync, 5, key=7, connection=connection)
    connection.rollback()
    client.set_rate(sync, 50, "1 minute", connection=connection)
    connection.commit()
    assert [(each.kind, each.n, each.per) for each in client.controls()] == [("rate", 50, 60)]


@pytest.mark.any_database
def test_the_awaitable_forms(client, sync):
    async def main():
        await client.aset_limit(sync, 2, key=7)
        await client.aset_rate("sync", 3, per=9)
        await client.athrottle("reports", 4, duration=60)
        return await client.acontrols()

    found = [(each.n, each.key, each.per, bool(each.ends_at)) for each in asyncio.run(main())]
    assert found == [(2, "7", None, False), (3, None, 9, False), (4, None, None, True)]


def test_a_snooze_until_a_time_pauses_its_rate_s_key(client):
    until, calls = datetime.now(UTC) + timedelta(hours=1), []

    @client.task(rate=Rate(100, key="account", group="api"))
    def call(account):
        calls.append(account)
        if account == 7:
            raise Snooze(until, pause_key=True)

    first, second, _ = map(call.delay, (7, 7, 8))
    client.work_off()
    (pause,) = client.controls()
    assert (calls, pause.is_pause, client.get(first).attempts) == ([7, 8], True, 0)
    assert abs(pause.ends_at - until) < timedelta(minutes=1)
    assert client.why_waiting(second).startswith('the rate "api/7" is paused by one of its jobs until')
    with pytest.raises(ValueError, match="with a time zone"):
        Snooze(datetime.now())


def test_a_throttle_that_sql_gave_a_pattern_s_name_can_be_unset(client, db):
    db.store.set_override("throttle", "report*", None, 1)
    client.throttle("report*", None)
    assert client.controls() == []


@pytest.mark.any_database
def test_what_is_refused(client, sync):
    unpublished = client.task(print, name="new")
    for message, action in [
        ('limit of "synk" can\'t be set: no published task.*did you mean "sync"', lambda: client.set_limit("synk", 1)),
        (r"client\.publish\(\) publish it", lambda: client.set_limit(unpublished, 1)),
        ("none is declared", lambda: client.set_rate(sync, 1, key=7)),
        ("the limit.* whole number", lambda: client.set_limit(sync, 1.5)),
        ("the limit.* whole number", lambda: client.set_limit(sync, 2**31)),
        ("duration", lambda: client.set_limit(sync, 1, duration="soon")),
        ("no pattern", lambda: client.throttle("report*", 1)),
        ("the name must be", lambda: client.throttle(sync, 1)),
    ]:
        with pytest.raises(PysqlqError, match=message):
            action()
    assert client.controls() == []
