"""Setting, finding and unsetting overrides in the dashboard."""

import html

import pytest

from pysqlq.web import create_app
from pysqlq.web.context import PAGE_SIZE
from tests.web.conftest import HOSTILE, form_on, links


@pytest.fixture
def keyed(db):
    db.declare("sync", limit_to=1, limit_group="sync", limit_argument="account", limit_position=0)


def fill_in(web, link, **typed):
    form = form_on(web.get(link), "Set")
    return web.post(form["path"], data=form["data"] | typed, follow_redirects=True)


def press(web, page, label):
    return web.post(**form_on(page, label), follow_redirects=True)


def test_a_key_in_use_gets_another_limit_and_loses_it_again(web, db, client, keyed):
    worker, ids = db.worker(), [db.enqueue("sync", [HOSTILE]) for _ in range(3)]
    worker.claim()
    page = fill_in(web, *links(web.get("/limits"), "Set…"), n="2", **{"for": "3h"})
    assert worker.claim() == ids[1:2]
    assert "2 at once" in page.text and "in 3 h" in page.text
    cause = f'n override sets the limit "sync/{HOSTILE}" to 2 until'
    for path in ("/", "/limits", f"/jobs/{ids[2]}"):
        assert cause in html.unescape(web.get(path).text) and HOSTILE not in web.get(path).text
    assert HOSTILE not in web.get(*links(page, "Change…")).text
    page = fill_in(web, *links(page, "Change…"), n="3")
    assert [(each.n, bool(each.ends_at)) for each in client.controls()] == [(3, True)]
    press(web, page, "Unset")
    assert client.controls() == []
    subject = f'the limit of "sync" at the key "{HOSTILE}"'
    assert [each.what for each in db.store.list_changes(9)[::2]] == [
        f"Unset {subject}",
        f"Set {subject} to 2 for 10800 s",
    ]


@pytest.mark.parametrize("name", ["mail", "api/eu"])
def test_each_form_that_is_offered_sets_its_own_row(web, db, client, name):
    db.store.publish(
        {
            "tasks": [
                {"name": "keyed", "limit_to": 1, "limit_group": name, "limit_argument": "account", "limit_position": 0},
                {"name": "whole", "rate_to": 1, "rate_per": 60, "rate_key": name},
            ]
        }
    )
    db.enqueue("keyed", ["7/a"])
    db.enqueue("whole")
    db.enqueue(concurrency_key="own/7")
    assert len(db.worker().claim(3)) == 3
    page = web.get("/limits")
    assert "own/7" in page.text
    for link in links(page, "Set…"):
        assert fill_in(web, link, n="4").status_code == 200
    assert {(each.kind, each.name, each.key) for each in client.controls()} == {
        ("limit", name, "7/a"),
        ("rate", name, None),
    }


def test_the_empty_key_is_not_taken_for_every_key(web, db, client, keyed):
    db.store.set_override("limit", "sync", "", 0)
    fill_in(web, *links(web.get("/limits"), "Change…"), n="9")
    assert [(each.key, each.n) for each in client.controls()] == [("", 9)]


def test_unsetting_from_a_stale_page_changes_nothing(web, db, client):
    db.declare("sync", limit_to=1, limit_key="group")
    db.store.set_override("limit", "sync", None, 0)
    first, stale = web.get("/limits"), web.get("/limits")
    db.store.set_override("limit", "group", None, 5)
    press(web, first, "Unset")
    assert "nothing was changed" in press(web, stale, "Unset").text
    assert [(each.name, each.n) for each in client.controls()] == [("group", 5)]


def test_a_queue_is_throttled_from_the_overview(web, db, client):
    db.enqueue_many(2, queue="a\nb")
    page = fill_in(web, *links(web.get("/"), "Throttle…"), n="1")
    assert page.request.path == "/" and "throttled to 1</span>" in page.text and "until it is unset" in page.text
    assert len(db.worker().claim()) == 1
    assert "throttled to" not in press(web, page, "Unthrottle").text and client.controls() == []


def test_a_key_that_a_job_has_paused_can_be_freed(web, db, keyed):
    worker, (first, second) = db.worker(), [db.enqueue("sync", [7]) for _ in range(2)]
    worker.claim()
    assert worker.record(first, "snoozed", wait=999, pause_key=True, idle=1) == []
    page = web.get("/limits")
    assert "paused by a job" in page.text
    press(web, page, "Unset")
    assert worker.claim() == [second]


@pytest.mark.only("sqlite")
def test_a_mistake_brings_the_form_back(web, client, keyed):
    (link,) = links(web.get("/limits"), "Set a rate…")
    mistakes = {"name": ("synk", "no published task"), "n": ("-1", "whole number"), "per": ("soon", "The window")}
    for field, (value, cause) in mistakes.items():
        page = fill_in(web, link, **{"name": "sync", "n": "5", field: value})
        assert page.status_code == 400 and cause in page.text and f'name="{field}" value="{value}"' in page.text
    form = form_on(page, "Set")
    assert "5 per 60 s" in web.post(form["path"], data=form["data"] | {"per": "1m"}, follow_redirects=True).text
    viewer = create_app(client, authorize=lambda request: True, read_only=True).test_client()
    assert "/overrides/" not in viewer.get("/limits").text and "<form method" not in viewer.get(link).text


def test_many_overrides_come_in_pages_and_can_be_found(web, db, keyed):
    for key in range(PAGE_SIZE + 1):
        db.store.set_override("limit", "sync", f"k{key}", 5)
    first = web.get("/limits")
    for page in (web.get(*links(first, "Next")), web.get("/limits", query_string={"find": f"sync/k{PAGE_SIZE}"})):
        assert len(links(page, "Change…")) == 1 and f">k{PAGE_SIZE}<" in page.text
    assert len(links(first, "Change…")) == PAGE_SIZE
    assert "There is no override of" in web.get("/limits", query_string={"find": "é" * 2000, "after": 10**30}).text
