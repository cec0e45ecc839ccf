"""Changes by filter, from the client and the command line, while the jobs move."""

import subprocess
import sys

import pytest

from pysqlq import PysqlqError
from pysqlq.client import parts_of
from tests.sql.test_change_matching import end_all
from tests.support.database import wait_until


def test_a_cancel_beside_workers_misses_no_job(site, db, client):
    site.extend_app("@client.task\ndef restless():\n    note('start')\n    raise Snooze(0.01)")
    site.configure(workers=[{"threads": 8}])
    db.enqueue_many(2500, "restless")
    site.supervise().ready()
    site.wait_for_events("start", 300)
    assert client.cancel(task="restless") == 2500
    wait_until(lambda: db.counts() == {"cancelled": 2500})


def test_jobs_that_come_or_fail_again_during_a_change_are_left_alone(db, client):
    db.enqueue_many(1100)
    worker = db.worker()
    end_all(worker, "failed")

    def fail_more(_changed):
        db.enqueue()
        end_all(worker, "failed")

    changer = parts_of(client).changer
    assert changer.apply(changer.select("retry", {"state": "failed"}), fail_more) == 1100
    assert db.counts() == {"failed": 1102}


def test_what_happens_while_the_question_waits_is_respected(site, db):
    retried, _ = db.enqueue_many(2)
    worker = db.worker()
    end_all(worker, "failed")
    db.enqueue()
    command = [sys.executable, "-m", "pysqlq", "jobs", "discard", "--state", "failed"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=site.folder, env=site.environment, text=True, **pipes) as asking:
        assert asking.stderr.read(len("Delete 2 jobs")) == "Delete 2 jobs"
        db.enqueue()
        end_all(worker, "failed")
        db.store.retry([retried])
        assert "Discarded 1 jobs." in asking.communicate("y\n")[0]
    assert (db.state(retried), db.counts()) == ("ready", {"ready": 1, "failed": 2})


def test_a_discard_asks_again_if_more_jobs_fail_while_its_question_waits(site, db):
    worker = db.worker()
    first, running, last = db.enqueue_many(3)
    worker.claim(3)
    worker.work([{"id": job_id, "outcome": "failed", "error": "no"} for job_id in (first, last)])
    command = [sys.executable, "-m", "pysqlq", "jobs", "discard", "--state", "failed"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=site.folder, env=site.environment, text=True, **pipes) as asking:
        assert asking.stderr.read(len("Delete 2 jobs")) == "Delete 2 jobs"
        worker.record(running, "failed", error="no")
        assert "Delete 3 jobs" in asking.communicate("y\nn\n")[1]
    assert db.counts() == {"failed": 3}


def test_odd_filters_change_nothing_else(db, client):
    assert client.discard(all=True) == 0
    db.enqueue(queue="7")
    assert client.retry(state="ready") == client.discard(queue="") == client.discard(task="x" * 300) == 0
    with pytest.raises(PysqlqError, match='did you mean "failed"'):
        client.discard(state="faild")
    with pytest.raises(PysqlqError, match="NUL"):
        client.discard(queue="7\0")
    assert client.cancel(queue=7) == 1
