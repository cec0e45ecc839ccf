import json

from tests.web.conftest import HOSTILE, post
from tests.web.test_batches import words


def test_a_jobs_page_lists_its_steps_and_what_it_waits_for_and_can_restart_it(web, db):
    job_id, worker = db.enqueue(), db.worker()
    worker.claim()
    worker.save(job_id, "step", HOSTILE, value=json.dumps(HOSTILE)), worker.save(job_id, "checkpoint", value="4242")
    worker.suspend(job_id, "sleep", "settle", 3 * 86400)

    page = web.get(f"/jobs/{job_id}")
    assert 'Waiting: it sleeps at "settle" until' in words(page) and HOSTILE not in page.text
    assert (
        f"{HOSTILE} step done" in words(page) and "settle sleep waiting in 3 d" in words(page) and "4242" in words(page)
    )

    post(web, f"/jobs/{job_id}/cancel")
    assert f"/jobs/{job_id}/retry?restart=1" in web.get(f"/jobs/{job_id}").text
    post(web, f"/jobs/{job_id}/retry", restart=1)
    assert (db.state(job_id), db.store.list_steps(job_id)) == ("ready", [])


def test_a_jobs_page_shows_its_progress_its_children_and_its_stored_errors(web, db):
    job_id, worker = db.enqueue(), db.worker(workflows=True)
    worker.claim()
    child = db.enqueue("render", child_of=job_id)
    worker.save(job_id, "step", "card", state="failed", value=json.dumps([{"error": "a:B", "message": HOSTILE}]))
    worker.save(job_id, "progress", value=json.dumps({"done": 1, "total": 4, "text": HOSTILE}))

    page = web.get(f"/jobs/{job_id}")
    assert "Progress: 25%" in words(page) and 'role="progressbar"' in page.text and HOSTILE not in page.text
    assert "card step failed" in words(page) and f"/jobs/{child}" in page.text
    assert f"/jobs/{job_id}" in web.get(f"/jobs/{child}").text
    for value in ({"done": 1, "total": 0}, {"done": "1", "total": 2}, 7, True, 10**400):
        worker.save(job_id, "progress", value=json.dumps(value))
        assert "Progress:" in words(page := web.get(f"/jobs/{job_id}")) and "progressbar" not in page.text
