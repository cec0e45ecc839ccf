"""The Flask and FastAPI examples, each under its real server with the supervisor inside."""

import json
import sys
import urllib.error
import urllib.request

import psutil
import pytest

from tests.integrations.conftest import ASYNC_DRIVERS, SYNC_DRIVERS, with_driver
from tests.support.database import wait_until
from tests.support.servers import free_port
from tests.support.site import is_alive

pytestmark = pytest.mark.slow


def fetch(port, path, data=None):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        urllib.request.Request(f"http://127.0.0.1:{port}{path}", data, {"Authorization": "Bearer sesame"})
    ) as reply:
        return reply.read().decode()


def supervisors(db):
    return [psutil.Process(process.pid) for process in db.store.list_processes() if process.kind == "supervisor"]


def test_flask_under_gunicorn(blank_db, example):
    db, site, port = blank_db, example("flask_app"), free_port()
    site.environment["DATABASE_URL"] = with_driver(db, SYNC_DRIVERS)
    site.environment["DASHBOARD_PASSWORD"] = "sesame"
    assert site.launch([sys.executable, "-m", "flask", "--app", "web", "create-tables"]).wait() == 0
    site.run("migrate")
    server = site.launch([sys.executable, "-m", "gunicorn", "--bind", f"127.0.0.1:{port}"]).ready()
    job_id = json.loads(fetch(port, "/members", b"email=ada@example.com"))["job"]
    server.wait_for_log("Welcome, ada@example.com")
    assert f'href="/queue/jobs/{job_id}"' in fetch(port, "/queue/jobs")
    (supervisor,) = supervisors(db)
    assert server.stop() == 0
    assert not is_alive(supervisor) and db.store.list_processes() == []


def test_fastapi_under_several_uvicorn_workers(blank_db, example):
    db, site, port = blank_db, example("fastapi_app"), free_port()
    site.environment["DATABASE_URL"] = with_driver(db, ASYNC_DRIVERS)
    assert site.launch([sys.executable, "-m", "alembic", "upgrade", "head"]).wait() == 0
    site.run("check")
    command = [sys.executable, "-m", "uvicorn", "web:app", "--port", str(port), "--workers", "2"]
    server = site.launch(command).ready().wait_for_log("startup complete", 2)
    with pytest.raises(urllib.error.HTTPError, match="409"):
        fetch(port, "/orders/unicorn", b"")
    job_id = json.loads(fetch(port, "/orders/tea", b""))["job"]
    wait_until(lambda: "tea is on its way" in fetch(port, f"/jobs/{job_id}"))
    assert (db.counts(), db.query("SELECT item FROM orders")) == ({"finished": 1}, [("tea",)])

    (first,) = supervisors(db)
    first.parent().kill()
    server.ready(2)
    (second,) = supervisors(db)
    assert not is_alive(first)
    server.stop()
    wait_until(lambda: not is_alive(second) and db.store.list_processes() == [])
