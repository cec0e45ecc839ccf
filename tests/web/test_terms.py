from tests.web.conftest import HOSTILE, listed, post
from tests.web.test_batches import words


def test_the_pages_name_a_failed_head_and_cancel_it(web, db):
    head, behind = db.enqueue_many(2, order_key=HOSTILE, fair_key=HOSTILE, expires_in=600)
    worker = db.worker()
    worker.record(*worker.claim(), "failed", error="Bad")

    assert f"A failed job holds the order {HOSTILE} (job {head} )" in words(web.get("/"))
    assert f"{HOSTILE} 1 {head} failed" in words(web.get("/limits"))
    waiting = web.get(f"/jobs/{behind}")
    assert f"is held by job {head} (task), which failed" in words(waiting) and listed(waiting) == [head]
    assert f"Fair key {HOSTILE}" in words(waiting) and "Expires" in words(waiting)
    assert f"/jobs/{head}/cancel" in web.get(f"/jobs/{head}").text

    post(web, f"/jobs/{head}/cancel")
    assert db.state(behind) == "ready"
    assert "A failed job holds" not in words(web.get("/"))
