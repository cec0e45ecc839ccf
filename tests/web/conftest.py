import html
import json
import re
from contextlib import ExitStack

import flask
import jinja2
import pytest

from pysqlq.web import create_app

HOSTILE = '<img src=x onerror="document.title=1337">&"\'/'


@pytest.fixture(autouse=True)
def compile_templates_once(monkeypatch, tmp_path_factory):
    (folder := tmp_path_factory.getbasetemp() / "templates").mkdir(exist_ok=True)
    monkeypatch.setattr(flask.Flask, "jinja_options", {"bytecode_cache": jinja2.FileSystemBytecodeCache(str(folder))})


@pytest.fixture
def web(client):
    return create_app(client, authorize=lambda request: True).test_client()


@pytest.fixture
def new_queue(databases):
    """Makes a queue in a SQLite file of its own."""
    with ExitStack() as opened:
        yield lambda: opened.enter_context(databases.empty_queue("sqlite", in_own_file=True))


def post(web, path, **query):
    web.get("/limits")
    data = {"token": web.get_cookie("pysqlq_token").value}
    page = web.post(path, query_string=query, data=data, follow_redirects=True)
    # A change to many jobs asks first.
    return web.post(**form_on(page, ""), follow_redirects=True) if 'name="ids"' in page.text else page


def listed(page):
    return [int(job_id) for job_id in re.findall(r'href="/jobs/(\d+)"', page.text)]


@pytest.fixture
def jobs(db):
    """A queue with something on every page, all of it named to break out of HTML."""
    worker = db.worker(hostname=HOSTILE, pid=7, queues=[HOSTILE], threads=3)
    named = {"task": HOSTILE, "queue": HOSTILE, "args": {HOSTILE: HOSTILE}, "meta": {"m": HOSTILE}}
    ids = {state: db.enqueue(**named) for state in ("finished", "failed")}
    ids |= {state: db.enqueue(**named, concurrency_key=HOSTILE) for state in ("claimed", "blocked")}
    worker.claim()
    worker.record(ids["finished"], result=json.dumps(HOSTILE))
    worker.record(ids["failed"], "errored", error=f"FirstError: {HOSTILE}\n\nfirst trace", wait=0, idle=1)
    worker.record(ids["failed"], "failed", error=f"LastError: {HOSTILE}\n\nlast trace {HOSTILE}")
    ids |= {"scheduled": db.enqueue(**named, wait=999), "ready": db.enqueue("lonely", queue="unserved")}
    db.declare(HOSTILE)
    definition = {
        "name": HOSTILE,
        "schedule": "@daily",
        "task": HOSTILE,
        "args": "[5]",
        "options": None,
        "catch_up": None,
    }
    db.link.call("add_schedule", definition)
    db.store.log_change(HOSTILE, HOSTILE, HOSTILE, 1)
    return ids


def form_on(page, label):
    """The address and the fields of the form whose button starts so, as a browser would send them."""
    for action, inside in re.findall(r'<form method="post" action="([^"]+)">(.*?)</form>', page.text, re.DOTALL):
        if re.search(rf"<button[^>]*>{label}", inside):
            fields = re.findall(r'name="(\w+)" value="([^"]*)"', inside)
            return {"path": html.unescape(action), "data": {name: html.unescape(value) for name, value in fields}}
    raise AssertionError(f"no form says {label}")


def links(page, label):
    return [html.unescape(each) for each in re.findall(rf'href="([^"]+)">{label}', page.text)]


def fail_all(db, error, count, task="charge"):
    worker = db.worker()
    ids = db.enqueue_many(count, task, queue="failing", priority=-1)
    worker.claim(count)
    worker.work([{"id": each, "outcome": "failed", "error": error.format(each)} for each in ids])
    db.store.deregister(worker.id)
    return ids
