"""pysqlq processes drain."""

import json

import pytest

from tests.support import commands
from tests.support.database import wait_until

pytestmark = pytest.mark.no_dispatcher


def supervisor_of(client):
    return wait_until(lambda: next((each for each in client.status().processes if each.kind == "supervisor"), None))


def test_a_drained_host_ends_its_job_and_takes_no_other(site, db):
    client = site.client()
    running = client.enqueue("hold")
    supervisor = site.supervise("--single-process", "--exit-on-complete")
    site.wait_for_events("start")
    head = supervisor_of(client)
    waiting = site.launch([*commands.PYSQLQ, "processes", "drain", str(head.id), "--wait"])
    waiting.wait_for_log(f"The {head.name} is draining, and holds 1 job.")
    later = client.enqueue("mark")
    assert client.why_waiting(later) == 'every worker that would serve queue "default" at priority 0 is draining'
    supervisor.wait_for_log("draining")
    shown = site.run("status").stdout
    assert shown.count("alive, draining") == 2 and f"The {head.name} is draining, and holds 1 job." in shown
    assert 'No worker serves queue "default"' in shown
    assert (waiting.process.poll(), supervisor.process.poll()) == (None, None)
    site.release()
    assert (waiting.wait(), supervisor.wait()) == (0, 0)
    assert [db.state(job.id) for job in (running, later)] == ["finished", "ready"]


@pytest.mark.slow
def test_a_drain_outlasts_a_worker_and_being_given_up_for_dead(local_site):
    site, client = local_site, local_site.client()
    site.configure(process_heartbeat_interval=0.2)
    supervisor = site.supervise().ready()
    head = supervisor_of(client)
    site.run("processes", "drain", head.id, "--wait")
    supervisor.wait_for_log("draining")
    job = client.enqueue("mark")
    site.run("processes", "release", head.id)
    supervisor.wait_for_log("joining again").ready(2)
    listed = json.loads(site.run("processes", "list", "--json").stdout)
    assert {(each["kind"], each["is_draining"]) for each in listed} == {("supervisor", True), ("worker", True)}
    assert client.get(job).state == "ready"
    wait_until(lambda: site.run("check", "--local", status=None).returncode == 0)


@pytest.mark.only("sqlite")
def test_a_childs_id_an_unknown_one_and_a_dead_host_are_errors(site, db):
    head = db.worker(kind="supervisor")
    worker = db.worker(supervisor_id=head.id, hostname="box", pid=9, alive_threshold=0)
    db.enqueue()
    worker.claim()
    assert site.error("processes", "drain", worker.id).endswith(f"box:9; drain its supervisor, whose id is {head.id}")
    assert "no process has the id" in site.error("processes", "drain", 2**70)
    assert "the worker box:9 is dead" in site.error("processes", "drain", head.id, "--wait")
