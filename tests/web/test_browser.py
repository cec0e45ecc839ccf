"""An incident, handled in a real browser."""

import itertools
import signal
import threading
from contextlib import ExitStack, closing

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from werkzeug.serving import make_server

from pysqlq import Client
from pysqlq.web import create_app, loopback_only
from tests.support.database import wait_until
from tests.web.browser import Tab, chromium, emulate, serve
from tests.web.conftest import fail_all

pytestmark = pytest.mark.slow

LONG_NAME = "billing.subscriptions.renewals.charge_the_overdue_customer_x"
# These are the cells, buttons and boxes that reach past the side of the window.
OFF_SCREEN = """
    return [...document.querySelectorAll("td, tbody th, button, .button, input, .note, pre")]
        .filter((each) => each.getBoundingClientRect().right > document.documentElement.clientWidth)
        .map((each) => each.outerHTML)
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def tab(browser, site):
    with closing(Tab(browser, *serve(site))) as opened:
        yield opened


def test_every_page_fits_a_phone_and_a_laptop(tab, browser, db, client, jobs):
    with client.batch("long" * 100) as batch:
        batch.add(client.job(LONG_NAME, wait=999, queue=LONG_NAME))
    (failed,) = fail_all(db, f"{LONG_NAME}: {'x' * 400}", 1, LONG_NAME)
    db.declare(LONG_NAME)
    client.add_schedule(LONG_NAME, "every day at 9am America/Argentina/Buenos_Aires", LONG_NAME)
    db.enqueue_many(2, LONG_NAME, queue=LONG_NAME, concurrency_key=LONG_NAME)
    db.worker(hostname=LONG_NAME, queues=[LONG_NAME], alive_threshold=0.001).claim()
    client.throttle(LONG_NAME, 1000, duration="1h")
    client.set_rate(LONG_NAME, 1000, per=3600)
    db.worker(kind="supervisor", hostname=LONG_NAME)
    assert browser.current_url == tab.address
    backgrounds = set()
    for width, scheme in ((1280, "light"), (390, "dark")):
        emulate(browser, width, 800, scheme)
        lists = ("", "jobs", "tasks", "batches", "failures", "processes", "recurring", "limits", "changes")
        lists += ("overrides/rate",)
        for path in (*lists, f"jobs/{failed}", f"batches/{batch.id}", f"jobs/retry?task={LONG_NAME}"):
            tab.open(path)
            assert browser.title.endswith("pysqlq")
            assert browser.execute_script("return document.documentElement.scrollWidth") <= width
            assert browser.execute_script(OFF_SCREEN) == []
        backgrounds.add(browser.find_element(By.TAG_NAME, "body").value_of_css_property("background-color"))
    assert len(backgrounds) == 2
    assert browser.get_log("browser") == []  # Nothing was blocked or failed to load.

    tab.open(f"jobs/{jobs['failed']}")
    wait_until(
        lambda: ActionChains(browser).send_keys(Keys.TAB).perform() or browser.switch_to.active_element.text == "Retry"
    )
    tab.refresh()
    ActionChains(browser).send_keys(Keys.ENTER).perform()
    tab.wait_for("Retried 1 job")


@pytest.mark.any_database
def test_many_shards_fit_and_can_be_switched(browser, db, client, jobs, new_queue):
    other = new_queue()
    other.enqueue(queue=LONG_NAME)
    shards = {"eu": client, LONG_NAME: Client(other.url)} | {f"away-{n}": Client("none://") for n in range(38)}
    server = make_server("127.0.0.1", 0, create_app(shards, authorize=loopback_only), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with ExitStack() as opened:
        opened.callback(server.shutdown)
        tab = opened.enter_context(closing(Tab(browser, server, f"http://127.0.0.1:{server.port}/")))
        tab.wait_for("38 of 40 shards are down")
        for width, path in itertools.product((390, 1280), ("", f"shards/{LONG_NAME}/jobs")):
            emulate(browser, width, 800, "light")
            tab.open(path)
            browser.find_element(By.CSS_SELECTOR, ".shards summary").click()
            assert browser.execute_script("return document.documentElement.scrollWidth") <= width
            assert browser.execute_script(OFF_SCREEN) == []
        browser.find_element(By.LINK_TEXT, "eu").click()
        wait_until(lambda: browser.title == "Jobs · eu · pysqlq")
        db.enqueue("brand new")
        tab.refresh()
        assert "brand new" in tab.text()
        tab.open(f"shards/eu/jobs/{jobs['failed']}")
        tab.click("Retry")
        tab.wait_for("Retried 1 job")
        assert browser.current_url.endswith(f"/shards/eu/jobs/{jobs['failed']}") and browser.get_log("browser") == []


def test_finding_and_fixing_failures(tab, browser, db):
    fail_all(db, "ConnectionError: {}", 24)
    declined = fail_all(db, "CardDeclined: card {}", 16)
    tab.open("failures")
    tab.click("charge")
    tab.click("Retry all…")
    tab.double_click("Retry 24 jobs")
    tab.wait_for("Retried 24 jobs.")
    assert db.counts() == {"ready": 24, "failed": 16} and "error_class=ConnectionError" in browser.current_url
    browser.refresh()
    assert "Retried" not in tab.text()

    tab.open("jobs?state=ready")
    browser.find_element(By.NAME, "state").send_keys("failed")
    browser.find_element(By.NAME, "q").send_keys(f"card {declined[-1]}", Keys.ENTER)
    tab.wait_for(f"CardDeclined: card {declined[-1]}")
    browser.back()
    wait_until(
        lambda: browser.execute_script("return [...new FormData(document.forms[0]).values()].join('')") == "ready"
    )
    assert tab.find("Discard all…").get_attribute("href").endswith("?state=ready")


def test_a_second_click_does_nothing_more(tab, browser, db, client):
    tomorrow = db.enqueue(wait=86400, queue="b")
    db.declare()
    client.add_schedule("nightly", "@daily", "task")
    tab.open(f"jobs/{tomorrow}")
    spot = tab.click("Cancel")
    tab.wait_for("Cancelled 1 job")
    assert browser.execute_script("return document.elementFromPoint(...arguments).closest('button, a')", *spot) is None
    tab.open("recurring")
    tab.double_click("Run now")
    tab.wait_for("Enqueued")
    assert "never" not in tab.text() and db.counts() == {"cancelled": 1, "ready": 1}

    # The page that follows a click may have another button in the same place. Time stands still for it here.
    tab.open("")
    spot = tab.spot_of("Pause")
    browser.execute_script(
        f"sessionStorage.setItem(STORED, JSON.stringify({{at: Date.now() + 1e6, x: {spot[0]}, y: {spot[1]}}}))"
    )
    tab.open("")
    tab.click("Pause", is_ignored=True)
    # A new queue pushes the others down, and takes the place of the one that was aimed at.
    tab.open("", forget_clicks=True)
    tab.stop_timers()  # A second refresh would find that nothing has moved.
    db.enqueue(queue="a")
    tab.refresh()
    browser.execute_script("beforeRefresh.at += 1e6")
    tab.click("Pause", is_ignored=True)
    assert db.query("SELECT 1 FROM sqlq_pauses") == []


def test_pages_refresh_and_say_when_they_do_not(tab, browser, db):
    job_id, worker = db.enqueue(), db.worker()
    worker.claim()
    tab.open(f"jobs/{job_id}")
    tab.click("Cancel")
    tab.wait_for("so it was asked to stop")
    worker.record(job_id)
    wait_until(
        lambda: "stop" not in tab.text() and "finished" in tab.text()
    )  # This one waits for the page's own timer.
    for path in ("jobs", "failures", "tasks"):
        tab.open(path)
        fail_all(db, "Oops", 1, f"new in {path}")
        tab.refresh()
        assert f"new in {path}" in tab.text()

    tab.open("")
    browser.execute_script("getSelection().selectAllChildren(document.querySelector('.tile'))")
    db.enqueue(queue="brand new")
    tab.refresh()
    assert "paused while text is selected" in tab.text() and "brand new" not in tab.text()
    browser.execute_script("getSelection().empty()")
    tab.refresh()
    assert "brand new" in tab.text()
    tab.server.stop()
    tab.refresh()
    assert "The dashboard can't be reached" in tab.text()


def test_after_a_kill_the_jobs_are_orphaned_and_can_be_released(tab, site, db):
    site.extend_app("@client.task\ndef endless():\n    note('start')\n    time.sleep(999)")
    site.configure(process_heartbeat_interval=0.25, process_alive_threshold=2)
    job_id = db.enqueue("endless")
    supervisor = site.supervise().ready()
    site.wait_for_events("start", 1)
    supervisor.signal_tree(signal.SIGKILL)
    wait_until(lambda: {each.health for each in db.store.survey_processes()} == {"dead"})
    tab.open("")
    assert "are dead, and 1 job is orphaned" in tab.text()
    tab.open(f"jobs/{job_id}")
    assert "It is orphaned" in tab.text()
    tab.open("processes")
    tab.click("Release…")
    tab.click("Release 1 job")
    tab.wait_for("and released 1 job.")
    assert "Deaths in the last day" in tab.text() and db.state(job_id) == "ready"
    assert db.store.list_processes() == []
    tab.open("")
    assert "died in the last day" in tab.text() and "No worker serves default" in tab.text()


def test_an_outage_is_named_and_the_pages_come_back(browser, private_db, site_on):
    db = private_db()
    db.enqueue(queue="kept")
    with closing(Tab(browser, *serve(site_on(db.url)))) as tab:
        if db.server:
            db.server.crash()
        else:  # A file has no server to stop. The pragma leaves the views looking for the old name.
            db.query("PRAGMA legacy_alter_table = ON")
            db.query("ALTER TABLE sqlq_job_rows RENAME TO away")
        tab.refresh()
        assert "The database is not available" in tab.text() and "out of date" in tab.text()
        tab.open("jobs?queue=kept")
        tab.refresh()
        assert "keeps trying" in tab.text()
        if db.server:
            db.server.start()
        else:
            db.query("ALTER TABLE away RENAME TO sqlq_job_rows")
        tab.wait_for("Discard all")
        assert browser.current_url.endswith("jobs?queue=kept")
