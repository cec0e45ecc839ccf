"""pysqlq limits, rates, and queues throttle."""

import json

import pytest

pytestmark = [pytest.mark.no_dispatcher, pytest.mark.only("sqlite")]


def test_each_kind_is_set_listed_logged_and_unset(site, db):
    db.declare("sync", limit_to=1, limit_group="sync", limit_argument="account", limit_position=0)
    ids = [db.enqueue("sync", [7], queue="reports") for _ in range(4)]
    told = [
        site.run(*command).stdout
        for command in (
            ("limits", "set", "sync", 3, "--key", 7),
            ("rates", "set", "sync", 50, "--per", "1m", "--for", "1h"),
            ("queues", "throttle", "reports", 2, "--for", 90),
        )
    ]
    assert told == [
        'Set the limit of "sync" at the key "7" to 3.\n',
        'Set the rate of "sync" to 50 per 60 s for 3600 s.\n',
        'Set the throttle of the queue "reports" to 2 for 90 s.\n',
    ]
    worker = db.worker()
    assert worker.claim() == ids[:2]
    listed = json.loads(site.run("limits", "list", "--json").stdout)
    assert [(each["kind"], each["key"], each["n"], bool(each["ends_at"])) for each in listed] == [
        ("limit", "7", 3, False),
        ("rate", None, 50, True),
        ("throttle", None, 2, True),
    ]
    assert "50 per 60 s" in site.run("limits", "list").stdout
    status = site.run("status").stdout
    assert "reports (throttled to 2)" in status and 'wait: the queue "reports" is throttled to 2 until' in status
    told.append(site.run("queues", "unthrottle", "reports").stdout)
    assert worker.claim() == ids[2:3]
    told += [site.run("limits", "unset", "sync", "--key", 7).stdout, site.run("rates", "unset", "sync").stdout]
    assert site.client().controls() == []
    assert [f"{each.what}.\n" for each in db.store.list_changes(9)] == told[::-1]


def test_mistakes_are_named_and_not_logged(site, db):
    db.declare("sync")
    db.enqueue(queue="reports")
    assert "no published task" in site.error("limits", "set", "synk", 1)
    assert "none is declared" in site.error("rates", "set", "sync", 1, "--key", 7)
    assert "'--for'" in site.run("limits", "set", "sync", 1, "--for", "soon", status=2).stderr
    assert db.store.list_changes(9) == []
    assert 'did you mean "reports"' in site.run("queues", "throttle", "reprots", 1).stdout
