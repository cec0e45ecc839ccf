"""Each form acts once, on what was shown, and comes back to where it was."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pysqlq.web import create_app
from tests.web.conftest import fail_all, form_on, links, post


def send(web, form):
    return web.post(**form, follow_redirects=True)


def test_a_form_sent_twice_at_once_to_two_web_processes_acts_once(web, db, client):
    db.declare()
    client.add_schedule("nightly", "@daily", "task")
    form = form_on(web.get("/recurring"), "Run now")
    other = create_app(client, authorize=lambda request: True).test_client()
    other.set_cookie("pysqlq_token", form["data"]["token"])
    with ThreadPoolExecutor() as threads:
        answers = list(threads.map(send, (web, other), (form, form)))
    (job,) = client.jobs()
    assert all(f"as job {job.id}." in answer.text for answer in answers)
    send(web, form_on(web.get("/recurring"), "Run now"))
    assert db.counts() == {"ready": 2}


def test_a_bulk_change_reaches_only_what_it_counted(web, db):
    worker, late = db.worker(), db.enqueue_many(2, "charge")
    worker.claim()
    shown = [*fail_all(db, "Down: {}", 2), db.enqueue("charge")]
    worker.claim()
    shown += fail_all(db, "Down: {}", 1)
    fail_all(db, "Declined: {}", 2)
    question = web.get(links(web.get("/failures"), "Discard")[0])
    form = form_on(question, "Discard 3 jobs")
    fail_all(db, "Down: {}", 200)
    worker.work([{"id": each, "outcome": "failed", "error": "Down: late"} for each in (*late, shown.pop(2))])
    for _ in range(2):
        answer = send(web, form)
        assert answer.request.path == "/failures" and "Discarded 3 jobs." in answer.text
    assert db.counts() == {"failed": 205} and not any(map(db.state, shown))
    assert "Discarded" not in web.get("/failures").text


def test_a_job_that_takes_the_place_of_a_counted_one_is_left_alone(web, db):
    first, scheduled, _ = db.enqueue(), db.enqueue(wait=999), db.enqueue()
    form = form_on(web.get("/jobs/discard?state=ready"), "Discard 2 jobs")
    db.store.cancel([first])
    db.store.run_now([scheduled])
    assert web.post(form["path"], data=form["data"] | {"ids": form["data"]["ids"][:-8]}).status_code == 400
    answer = send(web, form)
    assert "Discarded 1 job." in answer.text and answer.request.full_path == "/jobs?state=ready"
    assert (db.state(scheduled), db.counts()) == ("ready", {"ready": 1, "cancelled": 1})


def test_more_jobs_than_a_form_holds_are_changed_a_part_at_a_time(web, db, monkeypatch):
    monkeypatch.setattr("pysqlq.web.id_lists._MOST_IDS", 1100)
    db.enqueue_many(1102)
    question = web.get("/jobs/cancel")
    assert "More may match" in question.text
    send(web, form_on(question, "Cancel 1,100 jobs"))
    assert db.counts() == {"cancelled": 1100, "ready": 2}


def test_a_running_job_is_only_asked_to_stop(web, db):
    one, _ = db.enqueue_many(2)
    db.worker().claim()
    db.enqueue()
    page = post(web, f"/jobs/{one}/cancel").text
    assert "Cancelled" not in page and "is still running" in page
    assert "Cancelled 1 job. 2 running jobs were asked to stop." in post(web, "/jobs/cancel").text


def test_pausing_names_the_queue_and_keeps_the_rows_and_the_charts_range(web, db):
    db.enqueue(queue="a")
    db.enqueue_many(5, queue="b")
    answer = send(web, form_on(web.get("/?span=day"), 'Pause<span class="unseen"> b'))
    assert answer.request.full_path == "/?span=day" and "Paused the queue &#34;b&#34;." in answer.text
    assert links(answer, "[ab]<") == ["/jobs?queue=a", "/jobs?queue=b"]


def test_a_discard_returns_to_the_list_that_the_job_was_opened_from(web, db):
    page = web.get(f"/jobs/{db.enqueue()}", headers={"Referer": "http://localhost/jobs?queue=default"})
    answer = send(web, form_on(web.get(*links(page, "Discard")), "Discard it"))
    assert (answer.request.full_path, db.counts()) == ("/jobs?queue=default", {})


@pytest.mark.parametrize("elsewhere", ["//example.com", "/\\example.com", "https://example.com", "/\t/example.com"])
def test_the_way_back_never_leaves_the_dashboard(web, db, elsewhere):
    db.enqueue()
    form = form_on(web.get("/"), "Pause")
    assert web.post(form["path"], data=form["data"] | {"back": elsewhere}).location == "/"


def test_only_a_silent_process_can_be_released_here(web, db):
    job_id, worker = db.enqueue(), db.worker()
    worker.claim()
    assert not links(web.get("/processes"), "Release")
    assert "nothing was released" in post(web, f"/processes/{worker.id}/release").text
    assert db.state(job_id) == "claimed"
