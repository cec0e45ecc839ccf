import html
import re
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from pysqlq import Client
from pysqlq.records import Sample
from pysqlq.web import charts, create_app, pages
from tests.support.servers import free_port
from tests.web.conftest import HOSTILE, listed, post

PAGES = ["/", "/?span=day", "/jobs", "/failures", "/processes", "/recurring", "/limits"]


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


@pytest.mark.parametrize("search", ["state=ready", "task=a", "state=ready&task=a&queue=q", "queue=q"])
def test_paging_reaches_every_match_once_even_when_a_search_stops_early(web, db, monkeypatch, search):
    monkeypatch.setattr(pages, "_SEARCH_WINDOW", 70)
    monkeypatch.setattr(pages, "SEARCH_SECONDS", 0)
    wanted = db.enqueue_many(60, "a", queue="q")
    db.enqueue_many(200, "b", wait=99)
    wanted += db.enqueue_many(60, "a", queue="q")
    found, links = [], [f"/jobs?{search}"]
    while links:
        page = web.get(html.unescape(links[0]))
        found += listed(page)
        links = re.findall(r'rel="next" href="([^"]+)"', page.text)
    assert found == wanted[::-1]


def test_capped_counts_are_marked(web, db, monkeypatch):
    monkeypatch.setattr("pysqlq.client.managing.COUNT_CAP", 3)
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


def test_metrics_and_counters_that_do_not_fall(web, db, jobs):
    def scrape():
        families = text_string_to_metric_families(web.get("/metrics").text)
        return {
            (sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples
        }

    before = scrape()
    assert before["pysqlq_jobs", HOSTILE, "blocked"] == before["pysqlq_processes", "worker"] == 1
    assert before["pysqlq_oldest_wait_seconds", "unserved"] > 0 == before["pysqlq_queue_served", "unserved"]
    db.store.clear_finished(0, 10)
    db.store.deregister(1)
    after = scrape()
    assert after["pysqlq_jobs", HOSTILE, "finished"] == after["pysqlq_processes", "worker"] == 0
    assert [after["pysqlq_outcomes_total", outcome] for outcome in ("finished", "retried", "failed")] == [1, 1, 1]


def test_charts_show_each_minutes_share_and_nothing_for_a_gap():
    now = int(time.time()) // 60 * 60
    samples = [(-3000, 0, 0, 0, 0), (-120, 500, 0, 0, 30), (-60, 600, 1, 1, 0), (20, 650, 1, 1, None)]
    finished, failed, wait = charts.build([Sample(now + ago, *rest) for ago, *rest in samples], charts.SPANS["hour"])
    assert [(bar.position, bar.height) for bar in finished.bars] == [(57, 100), (58, 50)]
    assert (finished.headline, failed.headline, wait.headline) == ("150", "2", "30 s")
