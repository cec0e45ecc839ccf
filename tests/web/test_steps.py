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
