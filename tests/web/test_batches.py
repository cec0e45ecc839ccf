import html
import re

from pysqlq.values.records import Progress
from pysqlq.web import create_app
from pysqlq.web.batches import segments
from tests.web.conftest import HOSTILE, listed, post


def words(page):
    assert page.status_code == 200 and "<img src=x" not in page.text and "style=" not in page.text
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page.text)).split())


def every_page(web, path):
    links = [path]
    while links:
        yield (page := web.get(html.unescape(links[0]).partition("#")[0]))
        links = re.findall(r'rel="next" href="([^"]+)"', page.text)


def test_a_batch_is_shown_retried_and_cancelled(web, client, db):
    with client.batch(HOSTILE, on_success=client.job(HOSTILE), on_failure=client.job("sorry")) as batch:
        good, bad, _ = (job.id for job in batch.add(client.job(HOSTILE, wait=wait) for wait in (0, 0, 999)))
    worker = db.worker()
    worker.claim()
    worker.record(good)
    worker.record(bad, "failed", error="Bad")
    path, job_path = f"/batches/{batch.id}", f"/jobs/{batch.id}"

    for page in map(web.get, ("/batches", path, job_path)):
        assert 'aria-valuetext="1 finished, 1 failed, 0 cancelled and 1 pending, of 3"' in page.text
        assert f'href="{path}' in page.text and HOSTILE in words(page)
    assert f"{HOSTILE} blocked on success" in (text := words(web.get(path))) and "sorry blocked on failure" in text
    assert "Retry failed members" in text and "Cancel…" in text
    assert {good, bad} & set(listed(web.get(f"{path}?state=failed"))) == {bad}
    assert f'href="{path}"' in web.get(f"/jobs/{bad}").text
    assert "No limit is in use" in web.get("/limits").text

    read_only = create_app(client, authorize=lambda request: True, read_only=True).test_client()
    assert not re.search('method="post"|/cancel', read_only.get(path).text)
    assert post(read_only, f"{job_path}/cancel").status_code == web.post(f"{job_path}/cancel").status_code == 403

    assert "Retried the batch." in (text := words(post(web, f"{job_path}/retry"))) and "Retry failed" not in text
    assert "left as it is" in words(post(web, f"{job_path}/retry"))
    assert f"{HOSTILE} has 3 members: 2 pending" in words(web.get(f"{job_path}/cancel"))
    assert db.state(bad) == "ready"  # That page only asks.
    assert "Cancelled the batch." in (text := words(post(web, f"{job_path}/cancel")))
    assert "1 finished 2 cancelled" in text and "sorry ready" in text and "Cancel…" not in text

    assert "go on as ordinary jobs" in words(web.get(f"{job_path}/discard"))
    post(web, f"{job_path}/discard")
    assert f'href="{path}"' not in web.get(f"/jobs/{bad}").text
    for odd, status in ((path, 404), (f"/batches/{bad}", 404), (f"/batches/{10**30}", 404), (f"{path}?state=x", 400)):
        assert web.get(odd).status_code == status


def test_long_lists_are_paged_or_say_that_there_is_more(web, client, db):
    with client.batch("outer") as outer:
        members = [job.id for job in outer.add(client.job("member") for _ in range(51))]
    inner = db.enqueue_many(51, "pysqlq.batch", batch=outer.id)
    path = f"/batches/{outer.id}"

    found = [job for page in every_page(web, f"{path}?state=ready") for job in listed(page) if job != outer.id]
    assert found == members
    found = [int(id_) for page in every_page(web, "/batches") for id_ in re.findall(r'"/batches/(\d+)"', page.text)]
    assert found == [*reversed(inner), outer.id]
    assert f'href="{path}"' in web.get(f"/batches/{inner[0]}").text
    assert "card empty" in web.get(f"{path}?after={10**30}").text and words(web.get(f"/batches?before={10**30}"))

    page = web.get(f"/jobs/{db.enqueue(after=members)}")
    assert listed(page) == members[:50] and "There are more than these 50." in page.text


def test_a_job_shows_its_parents_and_dependents(web, client, db):
    parent, doomed = db.enqueue("parent"), db.enqueue("doomed", wait=999)
    alert, child = db.enqueue("alert", after=[parent], when="failed"), db.enqueue("child", after=[parent, doomed])
    assert listed(web.get(f"/jobs/{child}")) == [parent, doomed]
    worker = db.worker()
    worker.claim()
    worker.record(parent)
    client.cancel(doomed)

    assert f"{alert} alert skipped on failure {child} child cancelled on success" in words(web.get(f"/jobs/{parent}"))
    assert "State skipped" in words(web.get(f"/jobs/{alert}"))
    assert "alert skipped" in (text := words(web.get("/jobs?state=finished"))) and "parent finished" in text

    assert "Keep cancelled" in words(web.get(f"/jobs/{child}"))
    assert "stays so" in (text := words(post(web, f"/jobs/{child}/cancel"))) and "Keep cancelled" not in text
    client.discard(doomed)
    assert listed(page := web.get(f"/jobs/{child}")) == [parent] and f"{doomed} not kept" in words(page)


def test_one_failure_in_a_million_can_be_seen():
    finished, failed = segments(Progress(1, "", "failed", 10**6, 0, 10**6 - 1, 1, 0, None, None))
    assert failed.width > 1 and failed.start == finished.width and round(failed.start + failed.width) == 100
