"""The commands for batches and dependencies, run in this process to keep them quick."""

import json
import os

import pytest
from click.testing import CliRunner

from pysqlq.cli import main


@pytest.fixture
def run(db, client, monkeypatch, tmp_path):
    """Runs a command for an app that has one task, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {**os.environ, "PYSQLQ_APP": f"{__name__}:app"})
    monkeypatch.setitem(globals(), "app", client)
    client.task(name="task")(lambda: None)

    def invoke(*words, status=0):
        done = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output

    return invoke


def finish(db, job_id, *outcome, **details):
    worker = db.worker()
    worker.claim()
    worker.record(job_id, *outcome, **details)
    db.follow_up()


def test_dependencies_are_enqueued_and_shown(run, db):
    first, second, third = db.enqueue(), *db.enqueue_many(2, wait=999)
    child = int(run("enqueue", "task", "--after", f"{first},{second}", "--after", third))
    alert = int(run("enqueue", "task", "--after", first, "--when", "failed"))
    assert "must be ids of jobs" in run("enqueue", "task", "--after", f"{first},", status=2)
    finish(db, first)

    facts = json.loads(run("jobs", "show", child, "--json"))
    states = [(parent["id"], parent["state"]) for parent in facts["parents"]]
    assert states == [(second, "scheduled"), (third, "scheduled"), (first, "finished")]
    assert (facts["when"], facts["more_parents"], facts["holders"]) == ("succeeded", False, [])
    text = run("jobs", "show", child, "--limit", 1)
    assert f"after:       {second} (task) scheduled\n             There are more" in text
    assert f"{alert} (task) skipped, when=failed" in run("jobs", "show", first)
    facts = json.loads(run("jobs", "show", first, "--json", "--limit", 1))
    assert [each["id"] for each in facts["dependents"]] == [child] and facts["more_dependents"]
    assert "finished (skipped" in run("jobs", "show", alert)
    facts = json.loads(run("jobs", "show", alert, "--json"))
    assert (facts["state"], facts["skipped"]) == ("finished", True)

    run("jobs", "cancel", second, third)
    assert "now stays so" in run("jobs", "cancel", child)
    run("jobs", "retry", second)
    assert "is cancelled, so it was left alone" in run("jobs", "cancel", child, status=1)
    run("jobs", "discard", third)
    assert f"{third} (not kept)" in run("jobs", "show", child)


def test_batches_are_joined_listed_and_retried(run, db, client):
    assert run("batches", "list") == "There are no batches.\n"
    with client.batch("import\x1b") as batch:
        batch.add(client.job("task"))
    member = int(run("enqueue", "task", "--batch", batch.id))
    assert json.loads(run("jobs", "show", member, "--json"))["batch"] == batch.id
    assert "no failed member" in run("jobs", "retry", batch.id, status=1)
    finish(db, member, "failed", error="Bad")
    assert "0 finished, 1 failed, 0 cancelled and 1 pending, of 2" in run("jobs", "show", batch.id)
    assert json.loads(run("jobs", "show", batch.id, "--json"))["progress"]["failed"] == 1
    assert run("jobs", "retry", batch.id) == "Retried 1 of 1 jobs.\n"
    finish(db, member, "failed", error="Bad")
    run("jobs", "cancel", batch.id)
    assert "is being cancelled" in run("jobs", "retry", batch.id, status=1)

    assert 'no task "unknown"' in run("enqueue", "unknown", status=1)
    empty = int(run("enqueue", "pysqlq.batch", '["empty"]'))
    run("enqueue", "task", "--batch", empty, status=1)
    listed = json.loads(run("batches", "list", "--json"))
    assert [(each["id"], each["state"], each["total"]) for each in listed] == [
        (empty, "finished", 0),
        (batch.id, "blocked", 2),
    ]
    assert f"add --before {empty}" in run("batches", "list", "--limit", 1)
    text = run("batches", "list", "--before", empty)
    assert "import" in text and "empty" not in text and "\x1b" not in text
