"""Supervisors in separate network namespaces, sharing one server."""

import itertools
import os
import secrets
import subprocess
import time

import psutil
import pytest

from tests.support.database import wait_until
from tests.support.proxy import through_port
from tests.support.servers import NotInstalled, program
from tests.support.site import is_alive

pytestmark = pytest.mark.slow

RUNNER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
NETWORKS = itertools.count(8 * (RUNNER % 32))  # each parallel runner has its own


class Host:
    def __init__(self):
        if os.geteuid() != 0:
            raise NotInstalled("network namespaces need root")
        self.name = f"sqlq{secrets.token_hex(3)}"
        network = f"198.18.{next(NETWORKS)}"  # a range set aside for tests
        self.gateway = f"{network}.1"
        self.prefix = [program("ip", "iproute2"), "netns", "exec", self.name]
        self.ip(f"netns add {self.name}")
        self.ip(f"link add {self.name} type veth peer name wire netns {self.name}")
        self.ip(f"address add {self.gateway}/24 dev {self.name}")
        self.set_link("up")
        for command in (
            f"address add {network}.2/24 dev wire",
            "link set wire up",
            f"route add default via {self.gateway}",
        ):
            self.ip(f"-n {self.name} {command}")

    def ip(self, command):
        subprocess.run([self.prefix[0], *command.split()], check=True)

    def set_link(self, state):
        self.ip(f"link set {self.name} {state}")

    def remove(self):
        self.ip(f"link delete {self.name}")
        self.ip(f"netns delete {self.name}")


@pytest.fixture
def new_host():
    hosts = []
    yield lambda: hosts.append(Host()) or hosts[-1]
    for host in hosts:
        host.remove()


@pytest.mark.only("postgres", "mysql")
def test_a_cut_off_host_gives_up_its_slots_in_time_and_rejoins(new_host, private_db, site_on):
    unlucky, steady = new_host(), new_host()
    db = private_db(address=steady.gateway)
    site = site_on(through_port(db.url, db.server.port, steady.gateway))
    site.configure(process_heartbeat_interval=0.2, process_alive_threshold=4, database_timeout=1)
    job_id = db.enqueue("limited_hold")
    first = site.supervise(prefix=unlucky.prefix)
    holder = psutil.Process(site.wait_for_events("start")[0]["pid"])
    second = site.supervise(prefix=steady.prefix).ready()

    unlucky.set_link("down")
    wait_until(lambda: not is_alive(holder))
    assert len(site.events("start")) == 1  # it died before anyone else had its slot
    assert site.wait_for_events("start", 2)[1]["pid"] == second.children("worker")[0].pid
    site.release()
    db.wait_for(job_id, "finished")

    unlucky.set_link("up")
    first.wait_for_log("joining again")
    second.stop()
    db.wait_for(db.enqueue("nothing", wait=0.1), "finished")


@pytest.mark.only("postgres", "mysql")
@pytest.mark.parametrize("skew", ["+3h", "-3h"])
def test_a_wrong_clock_changes_nothing(site, db, skew):
    recurring = {"tick": {"task": "mark", "schedule": "every second"}}
    site.configure(process_heartbeat_interval=0.2, process_alive_threshold=3, recurring=recurring)
    future = db.enqueue("nothing", wait=3600)
    started = time.time()
    wrong = site.supervise(
        prefix=[program("faketime", "faketime"), "-f", skew], FAKETIME_DONT_FAKE_MONOTONIC="1"
    ).ready()
    right = site.supervise("--skip-recurring").ready()
    ticks = [event["due"] for event in site.wait_for_events("mark", 6)]
    assert started < min(ticks) and max(ticks) <= time.time()
    assert db.state(future) == "scheduled"
    assert wrong.log[11:13] != right.log[11:13]  # the hours on their log lines
    assert "heartbeats" not in wrong.log + right.log


def test_a_lost_hosts_jobs_do_not_wait_for_the_next_heartbeat(site, db):
    site.configure(process_heartbeat_interval=3600, process_alive_threshold=7200)
    job_id = db.enqueue("nothing")
    lost = db.worker(alive_threshold=1e6)
    lost.claim()
    site.supervise().ready()
    db.query("UPDATE sqlq_processes SET alive_threshold = 1 WHERE id = :id", id=lost.id)
    db.wait_for(job_id, "finished")
