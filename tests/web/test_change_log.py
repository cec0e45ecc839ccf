"""What the dashboard's forms leave in the log of changes."""

import pytest

from pysqlq.web import create_app, password_required
from pysqlq.web.context import PAGE_SIZE
from tests.web.conftest import HOSTILE, form_on, links, post


def test_every_form_is_logged_once(web, db, client):
    db.declare()
    client.add_schedule("nightly", "@daily", "task")
    first, second = (db.enqueue(args=["hunter2"], queue=HOSTILE) for _ in range(2))
    dead, alive = db.worker(hostname="old", alive_threshold=0), db.worker(hostname="new")
    form = form_on(web.get(f"/jobs/{first}/cancel"), "Cancel")
    for _ in range(2):
        web.post(**form)
    post(web, "/jobs/cancel", q="hunter2", since="2020-01-01T00:00:00Z")
    post(web, "/queues/pause", name=HOSTILE)
    post(web, "/recurring/run", name="nightly")
    post(web, f"/processes/{dead.id}/release")
    post(web, f"/processes/{alive.id}/drain")
    found = db.store.list_changes(99)[::-1]
    assert [(each.what, each.jobs) for each in found] == [
        (f"Cancelled job {first}", 1),
        ("Cancelled jobs by since 2020-01-01T00:00:00Z, text", 1),
        (f'Paused the queue "{HOSTILE}"', None),
        (f'Enqueued the recurring task "nightly" as job {max(job.id for job in client.jobs())}', 1),
        ("Gave up the worker old for dead", 0),
        ("Drained the worker new", None),
    ]
    assert {(each.who, each.source) for each in found} == {("127.0.0.1", "dashboard from 127.0.0.1")}
    assert "<dt>Cancelled by</dt><dd>127.0.0.1</dd>" in web.get(f"/jobs/{second}").text
    page = web.get("/changes").text
    assert "Drained the worker new" in page and HOSTILE not in page


@pytest.mark.only("sqlite")
@pytest.mark.parametrize(
    ("sent", "who"),
    [
        ({"auth": (HOSTILE, "secret")}, HOSTILE),
        ({"auth": ("secret", "secret")}, "127.0.0.1"),
        ({"headers": {"Authorization": "Bearer secret"}}, "127.0.0.1"),
        ({"auth": ("ann", "secret"), "environ_overrides": {"REMOTE_USER": "zoë".encode().decode("latin-1")}}, "zoë"),
    ],
)
def test_the_login_goes_before_the_address_and_is_never_the_password(client, db, sent, who):
    web, job = create_app(client, authorize=password_required("secret")).test_client(), db.enqueue()
    web.post(**form_on(web.get(f"/jobs/{job}/cancel", **sent), "Cancel"), **sent)
    assert [each.who for each in db.store.list_changes(9)] == [client.get(job).cancelled_by] == [who]
    assert HOSTILE not in web.get("/changes", **sent).text + web.get(f"/jobs/{job}", **sent).text


@pytest.mark.only("sqlite")
def test_the_page_leads_to_older_changes(web, db):
    assert "No change has been logged" in web.get("/changes?from=x").text
    for number in range(PAGE_SIZE + 1):
        db.store.log_change("ann", "test", f"change {number}.", None)
    newest = web.get("/changes")
    older = web.get(*links(newest, "Older"))
    assert ["change 0." in newest.text, "change 1." in newest.text] == [False, True]
    assert ["change 0." in older.text, "change 1." in older.text, links(older, "Older")] == [True, False, []]
