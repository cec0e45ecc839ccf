"""What the commands leave in the log of changes."""

import json
import socket

import pytest

from pysqlq.client import parts_of
from pysqlq.client.operator import Operator

pytestmark = pytest.mark.no_dispatcher


def logged(client):
    with parts_of(client).connections.store() as store:
        return [(each.what, each.jobs) for each in reversed(store.list_changes(100))]


@pytest.mark.only("sqlite")
def test_each_command_says_what_it_changed_and_keeps_secrets_out(site, db):
    site.environment["LOGNAME"] = "ann"
    worker = db.worker(kind="supervisor", hostname="box", pid=7)
    for _ in range(2):
        site.run("migrate")
    job = int(site.run("enqueue", "mark", '{"label": "hunter2"}', "--wait", 99).stdout)
    steps = {
        ("jobs", "signal", job, "go", '"hunter2"'): (f'Sent the signal "go" to job {job}', 1),
        ("jobs", "run-now", job): (f"Brought forward job {job}", 1),
        ("jobs", "cancel", "--task", "mark", "--arg", "label=hunter2", "--text", "hunter2"): (
            'Cancelled jobs by task "mark", argument "label", text',
            1,
        ),
        ("jobs", "retry", "--all", "--restart"): ("Restarted all jobs", 1),
        ("jobs", "retry", "--state", "failed", "--from-step", "s"): (
            'Retried jobs by state "failed", from the step "s"',
            0,
        ),
        ("jobs", "discard", "--queue", "none", "--yes"): ('Discarded jobs by queue "none"', 0),
        ("jobs", "cancel", job): (f"Cancelled job {job}", 1),
        ("queues", "pause", "a\x1b[2J"): ('Paused the queue "a\x1b[2J"', None),
        ("queues", "resume", "a"): ('Resumed the queue "a"', None),
        ("processes", "drain", worker.id): ("Drained the supervisor box:7", None),
        ("processes", "release", worker.id): ("Gave up the supervisor box:7 for dead", 0),
    }
    for command in steps:
        site.run(*command)
    site.error("queues", "pause", "a*")
    published, *others = logged(site.client())
    assert published[0].startswith("Published the rules of")
    assert others == [(f'Enqueued "mark" as job {job}', 1), *steps.values()]
    (latest,) = json.loads(site.run("changes", "--json", "--limit", 1).stdout)
    assert (latest["who"], latest["source"]) == ("ann", f"command on {socket.gethostname()}")
    table = site.run("changes").stdout
    assert "Paused the queue" in table and "\x1b" not in table
    assert "cancelled by: ann" in site.run("jobs", "show", job).stdout


def test_a_change_that_is_cut_short_is_logged_with_what_it_did(client, db):
    def interrupt(_jobs):
        raise KeyboardInterrupt

    db.enqueue_many(1001)
    operator = Operator(parts_of(client), "a\0\udc80", "test", pytest.fail)
    with pytest.raises(KeyboardInterrupt):
        operator.apply(operator.parts.changer.select("discard", {"all": True}), None, interrupt)
    assert (logged(client), db.counts()) == ([("Discarded all jobs, but was cut short", 1000)], {"ready": 1})
    assert db.store.list_changes(1)[0].who == r"a\x00\udc80"


def test_a_change_stands_if_it_cannot_be_logged(local_site):
    client, warnings = local_site.client(), []
    with parts_of(client).connections.store() as store:
        store.pause("first")
        store.link.run("DROP TABLE sqlq_changes")
    Operator(parts_of(client), "ann", "test", warnings.append).resume("first")
    assert not client.status().queues and "missing from the log of changes" in warnings[0]
