import html
import re
from datetime import date
from decimal import Decimal

import pytest

from pysqlq import Client
from pysqlq.values.records import ScheduleDefinition
from pysqlq.web import create_app
from tests.support.servers import free_port
from tests.web.conftest import HOSTILE, listed, post

PAGES = ["/", "/?span=day", "/jobs", "/tasks", "/failures", "/processes", "/recurring", "/limits", "/changes"]


def test_every_page_has_an_empty_state(web):
    for path in [*PAGES, "/batches"]:
        assert "card empty" in web.get(path).text


def test_users_text_stays_text(web, jobs):
    for path in [*PAGES, *(f"/jobs/{job_id}" for job_id in jobs.values() if job_id != jobs["ready"])]:
        page = web.get(path)
        assert page.status_code == 200 and "<img src=x" not in page.text
        assert HOSTILE in html.unescape(page.text)
        assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")


def test_pages_say_why_jobs_wait_and_how_they_failed(web, jobs):
    assert "No worker serves unserved" in web.get("/").text
    assert "no worker serves" in web.get(f"/jobs/{jobs['ready']}").text
    assert listed(web.get(f"/jobs/{jobs['blocked']}")) == listed(web.get("/limits")) == [jobs["claimed"]]
    assert listed(web.get("/processes")) == [jobs["claimed"]]
    assert listed(web.get("/failures")) == [jobs["failed"]]
    assert re.findall(r"(first|last) trace", web.get(f"/jobs/{jobs['failed']}").text) == ["last", "first"]


def test_capped_counts_are_marked(web, db, monkeypatch):
    monkeypatch.setattr("pysqlq.client.managing.jobs.COUNT_CAP", 3)
    db.enqueue_many(5, wait=99)
    assert "3+" in (page := web.get("/").text) and "lower bounds" in page


def test_changes(web, db, jobs):
    assert "Retried 1 job." in post(web, f"/jobs/{jobs['failed']}/retry").text
    assert "Brought forward 1 job." in post(web, "/jobs/run_now", state="scheduled").text
    web.get("/jobs/discard")  # only asks
    assert "Cancelled 1 job." in post(web, "/jobs/cancel", task="lonely").text
    assert "Discarded 2 jobs." in post(web, "/jobs/discard", state="ready", queue=HOSTILE).text
    assert db.counts() == {"finished": 1, "claimed": 1, "blocked": 1, "cancelled": 1}
    assert "paused" in post(web, "/queues/pause", name=HOSTILE).text
    assert "paused" not in post(web, "/queues/resume", name=HOSTILE).text
    post(web, "/recurring/run", name=HOSTILE)
    assert db.query("SELECT args FROM sqlq_jobs WHERE state = 'ready'") == [("[5]",)]


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/jobs/0", 404),
        (f"/jobs/{10**30}", 404),
        ("/jobs?state=x", 400),
        ("/jobs?task=%00", 400),
        ("/jobs?since=yesterday", 400),
        ("/jobs?batch=-1", 400),
        ("/jobs?arg=7", 400),
        ("/jobs?task=a&task=b", 400),
        ("/jobs?endpoint=x&_external=1&_method=PUT&self=1", 200),
        (f"/jobs?q={10**18 * 9 + 10**17 * 9}", 200),
        (f"/jobs?after={10**30}", 200),
        ("/jobs/discard?text=&state=x", 400),
        ("/tasks?order=x&span=y&task=%ff", 200),
        (f"/failures?start={10**30}", 200),
        (f"/processes/{10**30}/release", 200),
        (f"/jobs?before={10**30}", 200),
    ],
)
def test_odd_requests_get_a_page(web, path, status):
    page = web.get(path)
    assert (page.status_code, page.mimetype) == (status, "text/html")


def test_an_outage_is_a_page_without_the_password():
    client = Client(f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db")
    page = create_app(client, authorize=lambda request: True).test_client().get("/")
    assert page.status_code == 503 and "refused" in page.text and "hunter2" not in page.text


def test_a_job_shows_its_run_time_its_values_and_the_end_of_each_traceback(web, db, client):
    job_id, worker = client.enqueue("charge", [Decimal("19.99"), date(2027, 1, 31)]).id, db.worker()
    for attempt in ("first", "second"):
        worker.claim()
        error = f"KeyError: {attempt}\n\n{'a frame ' * 1500}\nthe {attempt} line that raised"
        worker.record(job_id, "errored", error=error, wait=0, run_time=0.0123)
    page = web.get(f"/jobs/{job_id}").text
    assert re.findall(r"the (\w+) line that raised", page) == ["second", "first"]
    assert "12 ms" in page and "19.99,\n  2027-01-31" in page and "$type" not in page
    assert re.search(r"\d\d:\d\d:\d\d\.\d{3} UTC<br>", page)
    assert all(text in web.get("/jobs").text for text in ("19.99, 2027-01-31", "KeyError: second", "12 ms"))


def test_limits_show_their_size_and_link_to_their_own_waiters(web, db):
    db.declare("rated", rate_to=2, rate_per=90, rate_key="api")
    rated, limited = db.enqueue_many(3, "rated"), db.enqueue_many(4, concurrency_key="k", concurrency_limit=3)
    db.worker().claim()
    page = web.get("/limits").text
    assert "2 per 90 s" in page and "3 at once" in page
    links = re.findall(r'href="(/jobs\?waits_on[^"]+)"', page)
    assert [listed(web.get(link)) for link in links] == [limited[3:], rated[2:]]


def test_run_now_needs_no_scheduler_and_takes_the_configuration_in_force(db, client):
    db.store.put_schedule(ScheduleDefinition("old", "@daily", "report", '["stale"]', None, None), stored=False)
    entry = {"schedule": "@daily", "task": "report", "args": ["fresh"], "queue": "q", "description": "Mails the board"}
    client.configure(recurring={"old": entry, "new": entry, "tidy": {"schedule": "@daily", "command": "gone:tidy"}})
    web = create_app(client, authorize=lambda request: True).test_client()
    assert "Mails the board" in web.get("/recurring").text
    assert all("No scheduler is running" in web.get(path).text for path in ("/", "/recurring"))
    for name in ("old", "new", "tidy"):
        page = post(web, "/recurring/run", name=name)
    assert "never" not in page.text
    jobs = [db.job(job_id) for job_id in listed(page)]
    assert [(job.task, job.args) for job in jobs] == [("report", ["fresh"])] * 2 + [("pysqlq.command", ["tidy"])]
    assert jobs[0].queue == "q"

    db.worker(kind="scheduler", schedules=["old"])
    assert client.run_schedule("old").id == client.schedules()[1].last_job_id
    assert db.job(client.schedules()[1].last_job_id).args == ["stale"]
    assert "No scheduler" not in web.get("/").text


def test_tasks_says_which_is_slow_and_which_fails(web, db):
    slow, failing, quick = (db.enqueue(task) for task in ("slow", "failing", "quick"))
    worker = db.worker()
    worker.claim()
    worker.record(slow, run_time=4.2)
    worker.record(failing, "errored", error="Oops", run_time=0.3)
    worker.record(quick, run_time=0.002)

    def tasks(query):
        return re.findall(r'class="name"><a [^>]*>(\w+)', web.get(f"/tasks?{query}").text)

    assert tasks("") == ["failing", "slow", "quick"]
    assert tasks("order=slowest&span=day") == ["slow", "failing", "quick"]
    assert tasks("task=slow") == ["slow"]
    assert "Mean run time in the last hour: 4.2 s" in web.get("/tasks?task=slow").text
    assert "Failed attempts in the last hour: 1" in web.get("/tasks").text


def test_jobs_that_no_priority_range_takes_are_named(web, db):
    db.worker(max_priority=5)
    db.enqueue(priority=5)
    assert "priority range" not in web.get("/").text
    db.enqueue_many(2, priority=6)
    assert "2 jobs lie outside every worker" in web.get("/").text
    assert "priority up to 5" in web.get("/processes").text
