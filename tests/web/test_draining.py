from tests.web.conftest import HOSTILE, form_on, links


def test_a_supervisor_is_drained_by_its_button(web, db):
    head = db.worker(kind="supervisor", hostname=HOSTILE, pid=7)
    worker = db.worker(supervisor_id=head.id)
    db.enqueue_many(2)
    worker.claim(1)
    (link,) = links(web.get("/processes"), "Drain…")
    page = web.post(**form_on(web.get(link), "Drain"), follow_redirects=True)
    assert page.text.count('class="badge draining"') == 2 and not links(page, "Drain…")
    assert worker.claim() == []
    overview = web.get("/").text
    assert "is draining,</strong> and holds 1 job." in overview and "No worker serves default" in overview
    assert HOSTILE not in overview + page.text + web.get(link).text
    assert 'pysqlq_queue_served{queue="default"} 0' in web.get("/metrics").text
    assert "already gone" in web.get("/processes/404/drain").text
    assert web.get(f"/processes/{worker.id}/drain").status_code == 400
