"""One dashboard over several databases."""

import html
import re
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest
from prometheus_client.parser import text_string_to_metric_families
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.test import Client as Browser

from pysqlq import Client, ConfigError
from pysqlq.client import parts_of
from pysqlq.execution.log_records import add_job_fields
from pysqlq.web import asking, create_app, token_required
from tests.support.database import wait_until
from tests.support.proxy import Proxy, through_port
from tests.support.servers import free_port
from tests.web.conftest import HOSTILE, fail_all, form_on, links
from tests.web.test_batches import words

LISTS = ("", "jobs", "tasks", "batches", "failures", "processes", "recurring", "limits", "changes")


@pytest.fixture
def dashboard():
    """Takes each shard's URL or client. The dashboard is mounted at /queue, and nothing that it started outlives it."""
    with ExitStack() as opened:

        def make(shards, **options):
            clients = {name: Client(each) if isinstance(each, str) else each for name, each in shards.items()}
            for client in clients.values():
                opened.callback(client.close)
            app = create_app(clients, **{"authorize": lambda request: True} | options)
            return Browser(DispatcherMiddleware(None, {"/queue": app}))

        yield make
        wait_until(lambda: not threads_asking())


@pytest.fixture
def other(new_queue):
    return new_queue()


@pytest.fixture
def patient(monkeypatch):
    """A busy machine must not make a sound shard look slow."""
    monkeypatch.setattr(asking, "PATIENCE", 60)


def threads_asking(shard=""):
    return [each for each in threading.enumerate() if each.name.startswith(f"pysqlq-ask-{shard}")]


def series(page):
    assert page.status_code == 200
    families = list(text_string_to_metric_families(page.text))
    assert len({family.name for family in families}) == len(families)
    return {(each.name, *sorted(each.labels.items())): each.value for family in families for each in family.samples}


def which_are_up(web):
    return {key[1][1]: up for key, up in series(web.get("/queue/metrics")).items() if key[0] == "pysqlq_shard_up"}


def addresses(page):
    """All that a page leads to, but for its files and the choice of shards."""
    text = re.sub(r'<details class="shards">.*?</details>|<a class="brand".*?</a>', "", page.text, flags=re.DOTALL)
    found = re.findall(r'(?:href|action|name="back" value|data-wanted)="([^"#][^"]*)"', text)
    return {html.unescape(each) for each in found if not each.startswith("/queue/static/")}


@pytest.fixture
def fragile(db, databases):
    """A client that would wait for long, and a block in which its database does not answer."""
    with ExitStack() as opened:
        proxy = db.server and opened.enter_context(closing(Proxy(db.url)))
        url = proxy.url + "?connect_timeout=600" * (db.kind == "postgres") if proxy else databases.with_schema("sqlite")
        client = Client(url, database_timeout=600)

        @contextmanager
        def hanging():
            with ExitStack() as undo:
                if proxy:
                    proxy.stall()
                    undo.callback(proxy.resume)
                else:
                    client.close()  # An open connection would prevent the lock.
                    holder = undo.enter_context(closing(sqlite3.connect(url.removeprefix("sqlite:///"))))
                    holder.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
                yield

        yield client, hanging


def test_the_overview_has_each_shard_and_the_totals(dashboard, patient, db, jobs, other):
    other.enqueue_many(1200, queue=HOSTILE)
    page = dashboard({"eu": db.url, "us.2": other.url}).get("/queue/")
    assert re.search(
        r"Total 1 1,201 1 1 1 1 0 .{3,8} 1 eu up 1 1 1 1 1 1 0 .{3,8} 1 No worker serves unserved", words(page)
    )
    assert re.search(rf"us.2 up 0 1,200 0 0 0 0 0 .{{3,8}} 0 No worker serves {re.escape(HOSTILE)}", words(page))
    assert HOSTILE not in page.text and links(page, "1,200") == ["/queue/shards/us.2/jobs?state=ready"]


def test_every_series_has_its_shard(dashboard, patient, web, db, jobs, other):
    other.enqueue(queue="only here")
    both = dashboard({"eu": db.url, "us": other.url})
    found = series(both.get("/queue/metrics"))
    assert {dict(key[1:])["shard"] for key in found} == {"eu", "us"} and which_are_up(both) == {"eu": 1, "us": 1}
    alone = {
        (key[0], *sorted([*key[1:], ("shard", "eu")])): value for key, value in series(web.get("/metrics")).items()
    }
    assert {key for key in found if ("shard", "eu") in key} == {*alone, ("pysqlq_shard_up", ("shard", "eu"))}
    assert all(found[key] == value for key, value in alone.items() if key[0] != "pysqlq_oldest_wait_seconds")
    other.empty()
    waits = {key: value for key, value in series(both.get("/queue/metrics")).items() if ("queue", "only here") in key}
    assert waits["pysqlq_oldest_wait_seconds", ("queue", "only here"), ("shard", "us")] == 0
    assert all(("shard", "us") in key for key in waits)


@pytest.mark.any_database
def test_every_page_names_its_shard_and_leads_nowhere_else(dashboard, patient, db, jobs, other):
    web, failed = dashboard({"us": other.url, "eu": db.url}), jobs["failed"]
    asks_first = (f"jobs/{failed}/discard", "jobs/retry", "processes/1/release")
    for path in (*LISTS, *asks_first, f"jobs/{failed}", f"batches/{db.batch()}", "jobs/999999999", "missing"):
        page = web.get(f"/queue/shards/eu/{path}")
        assert page.status_code == (404 if path in ("jobs/999999999", "missing") else 200)
        assert " · eu · pysqlq</title>" in page.text and "Shard</span> <strong>eu<" in page.text
        assert ("This is in the shard <strong>eu<" in page.text) == (path in asks_first)
        assert {each[:17] for each in addresses(page)} == {"/queue/shards/eu/"}
        assert links(page, "us<") == [f"/queue/shards/us/{path if path in LISTS else ''}"]
        assert links(page, "All shards") == ["/queue/"]
    assert web.get("/queue/shards/eu/jobs?q=%235").location == "/queue/shards/eu/jobs/5"


def test_a_change_stays_in_the_shard_of_its_page(dashboard, patient, db, other):
    ids = fail_all(db, "Oops", 2)
    other.query("INSERT INTO sqlite_sequence VALUES ('sqlq_job_rows', :id)", id=ids[0] - 1)
    assert fail_all(other, "Oops", 2) == ids
    web = dashboard({"eu2": other.url, "eu": db.url})
    forms = [form_on(web.get(f"/queue/shards/eu/{path}"), "") for path in (f"jobs/{ids[0]}/discard", "jobs/retry")]
    web.get("/queue/shards/eu2/")
    assert [web.post(**form).location for form in forms] == ["/queue/shards/eu/jobs"] * 2
    assert (db.counts(), other.counts()) == ({"ready": 1}, {"failed": 2})
    said = [
        "Retried 1 job" in web.get(f"/queue/{path}").text for path in ("", "shards/eu2/", "shards/eu/", "shards/eu/")
    ]
    assert said == [False, False, True, False]


def test_the_way_back_cannot_leave_the_shard(dashboard, patient, other):
    web = dashboard({"eu": other.url})
    elsewhere = ["", "shards/us/", "shards/eu2/", *(f"shards/eu/{up}us/" for up in ("../", "%2E./", "x/..\\..\\"))]
    for back in (*elsewhere, "shards/eu/..", "shards/eu/..?q=1"):
        page = web.get("/queue/shards/eu/jobs/retry", query_string={"back": f"/queue/{back}"})
        assert links(page, "Go back") == ["/queue/shards/eu/jobs"]
    ours = "/queue/shards/eu/jobs?q=/../"
    assert links(web.get("/queue/shards/eu/jobs/retry", query_string={"back": ours}), "Go back") == [ours]


def test_no_page_is_served_without_a_known_shard(dashboard, patient, other):
    web = dashboard({"eu": other.url})
    form = form_on(web.get(f"/queue/shards/eu/jobs/{other.enqueue()}/cancel"), "")
    for start in ("/queue", "/queue/shards", "/queue/shards/us", "/queue/shards/EU", "/queue/shards/%3Cb%3E"):
        page = web.get(f"{start}/jobs")
        assert page.status_code == 404 and addresses(page) == {"/queue/"}
        assert web.post(form["path"].replace("/queue/shards/eu", start), data=form["data"]).status_code == 404
    assert other.counts() == {"ready": 1}
    assert web.get("/queue/shards/eu", follow_redirects=True).request.path == "/queue/shards/eu/"


@pytest.mark.parametrize("shards", [{}, {"a/b": Client()}, {"eu": "sqlite:///jobs.db"}])
def test_what_is_not_a_dict_of_shards_is_refused(shards):
    with pytest.raises(ConfigError):
        create_app(shards)


def test_the_guards_cover_every_shard(dashboard, patient, other):
    other.enqueue()
    web = dashboard({"metrics": other.url}, authorize=token_required("right"))
    for path in ("", "shards/metrics", "shards/metrics/", "shards/metrics/metrics", "shards/unknown/"):
        assert web.get(f"/queue/{path}", environ_base={"REMOTE_ADDR": "127.0.0.1"}).status_code == 403
    assert web.get("/queue/metrics", environ_base={"REMOTE_ADDR": "127.0.0.1"}).status_code == 200

    web, only_reads = dashboard({"eu": other.url}), dashboard({"eu": other.url}, read_only=True)
    form = form_on(web.get("/queue/shards/eu/"), "Pause")
    assert web.post(form["path"], data={"token": "guess"}).status_code == 403
    assert web.post(**form, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    only_reads.set_cookie("pysqlq_token", form["data"]["token"])
    assert only_reads.post(**form).status_code == 403 and "Pause" not in only_reads.get("/queue/shards/eu/").text
    assert other.query("SELECT 1 FROM sqlq_pauses") == []
    assert web.post(**form).status_code == 303


def test_shards_that_are_down_say_why_and_hold_up_no_other(dashboard, patient, blank_db, other, caplog):
    away = through_port(blank_db.url, free_port()) if blank_db.server else f"sqlite:///{other.name}/jobs.db"
    if not blank_db.server:  # An empty file would install its own schema.
        blank_db.migrate()
        blank_db.query("DROP TABLE sqlq_pauses")
    other.enqueue()
    add_job_fields()
    web = dashboard({"away": away, "blank": blank_db.url, "typo": "mysql://me:secret-word@/db?x=1", "us": other.url})
    page = web.get("/queue/")
    assert "3 of 4 shards are down" in words(page) and "Total 0 1 0" in words(page)
    assert re.search("away down Can't (connect|open).* blank down .*migrate.* typo down .*unknown option", words(page))
    assert which_are_up(web) == {"away": 0, "blank": 0, "typo": 0, "us": 1}
    assert {key[0] for key in series(web.get("/queue/metrics")) if ("shard", "away") in key} == {"pysqlq_shard_up"}
    own = {name: web.get(f"/queue/shards/{name}/jobs") for name in ("away", "blank", "typo", "us")}
    assert [each.status_code for each in own.values()] == [503, 503, 400, 200]
    assert 'data-wanted="/queue/shards/away/jobs"' in own["away"].text
    assert not any("secret-word" in each.text for each in (page, caplog, *own.values()))
    assert {each.shard for each in caplog.records} == {"away", "blank", "typo"}
    assert all(each.message.startswith(f'shard "{each.shard}": ') for each in caplog.records)


def test_an_unforeseen_error_is_only_named(dashboard, patient, other):
    def leave_thread():
        raise RuntimeError("secret-word")

    page = dashboard({"eu": other.url}, leave_thread=leave_thread).get("/queue/")
    assert "eu down Reading it raised RuntimeError" in words(page) and "secret-word" not in page.text


def test_a_shard_that_hangs_keeps_no_request_and_few_threads(dashboard, patient, fragile, other, monkeypatch):
    client, hanging = fragile
    web = dashboard({"hung": client, "us": other.url})
    assert which_are_up(web) == {"hung": 1, "us": 1}
    monkeypatch.setattr(asking, "PATIENCE", 0.2)
    with ThreadPoolExecutor(4) as server, hanging():
        paths = ["/queue/", "/queue/metrics", "/queue/shards/hung/jobs"] * 4
        assert [page.status_code for page in server.map(web.get, paths, timeout=60)] == [200, 200, 503] * 4
        wait_until(lambda: which_are_up(web) == {"hung": 0, "us": 1})
        wait_until(lambda: re.search("hung down The database did not answer.* us (up|slow)", words(web.get("/queue/"))))
        wait_until(lambda: web.get("/queue/shards/us/jobs").status_code == 200)
        assert len(threads_asking("hung")) == 3
        monkeypatch.setattr(asking, "_SECOND_TRY_AFTER", 0)
        assert [which_are_up(web)["hung"] for _ in range(3)] == [0, 0, 0] and len(threads_asking("hung")) == 4
    wait_until(lambda: which_are_up(web)["hung"] and web.get("/queue/shards/hung/jobs").status_code == 200)


@contextmanager
def held_status(client, monkeypatch):
    """Each reading of the status waits for a permit, as it would behind a lock."""
    manager, permits, waiting = parts_of(client).jobs, threading.Semaphore(0), []
    status = manager.status

    def held(**options):
        waiting.append(True)
        assert permits.acquire(timeout=60)
        return status(**options)

    monkeypatch.setattr(manager, "status", held)
    monkeypatch.setattr(asking, "PATIENCE", 0.1)
    yield permits, waiting
    permits.release(100)


def test_a_slow_shard_has_the_figures_that_came_late(dashboard, other, monkeypatch):
    other.enqueue_many(7)
    web = dashboard({"eu": (client := Client(other.url))})
    with held_status(client, monkeypatch) as (permits, _):
        assert "eu down" in words(web.get("/queue/"))
        permits.release()
        wait_until(lambda: not threads_asking())
        assert re.search("eu slow 0 7 .* so these figures came", words(web.get("/queue/")))
        monkeypatch.setattr(asking, "_LATE_ANSWERS_KEEP", 0)
        assert "eu down" in words(web.get("/queue/"))


def test_only_two_requests_get_stuck_in_a_shard_that_answers_in_part(dashboard, other, monkeypatch):
    web = dashboard({"eu": (client := Client(other.url))})

    def until_admitted():
        return wait_until(lambda: web.get("/queue/shards/eu/").status_code == 200)

    with ThreadPoolExecutor(2) as server, held_status(client, monkeypatch) as (permits, waiting):
        stuck = [server.submit(until_admitted) for _ in range(2)]
        wait_until(lambda: len(waiting) == 2)
        wait_until(lambda: "Earlier requests are still waiting" in web.get("/queue/shards/eu/").text)
        assert len(waiting) == 2
        permits.release(3)
        assert all(each.result() for each in stuck) and until_admitted()
