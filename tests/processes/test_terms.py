"""Order, debounce and expiry under real workers, and from the command line."""

import json
from contextlib import suppress
from itertools import pairwise

import psutil

from tests.support.database import wait_until

HOOKS = """
import os, random, time
from pysqlq import Order, Snooze, current_job

@client.task(order=Order("key"), retry_in=0)
def hook(key, number):
    def note(event):
        with open("hooks", "a") as file:
            file.write(f"{key} {number} {event} {os.getpid()}\\n")

    note("start")
    try:
        roll = random.random()
        if roll < 0.03:
            raise RuntimeError("on purpose")
        if roll < 0.06:
            raise Snooze(0)
        note("done")
    finally:
        note("end")
"""


def test_each_keys_jobs_run_in_order_through_errors_snoozes_and_killed_workers(site, db, pytestconfig):
    keys, each = 50, 200 if pytestconfig.getoption("backlog") > 100_000 else 30
    site.extend_app(HOOKS)
    site.configure(workers=[{"processes": 4}], dispatchers=[{"polling_interval": 0.05}])
    supervisor = site.supervise().ready(4)
    connection = db.application_connection()
    for number in range(each // 2):
        db.store_on(connection).enqueue_all(json.dumps([{"task": "hook", "args": arguments(keys, [number])}]))
    connection.commit()
    killed = set()
    for numbers in (range(each // 2, each - 5), range(each - 5, each)):
        db.store.enqueue_all(json.dumps([{"task": "hook", "args": arguments(keys, numbers)}]))
        with suppress(psutil.Error):
            worker = wait_until(lambda: [each for each in supervisor.children("worker") if each.pid not in killed])[0]
            killed.add(worker.pid)
            worker.kill()
    wait_until(lambda: db.counts() == {"finished": keys * each}, 300)

    lines = [line.split() for line in (site.folder / "hooks").read_text().splitlines()]
    for key in map(str, range(keys)):
        own = [(int(number), event, int(pid)) for name, number, event, pid in lines if name == key]
        assert [number for number, _, _ in own] == sorted(number for number, _, _ in own)
        assert {number for number, event, _ in own if event == "done"} == set(range(each))
        assert all(before[1] == "end" or before[2] in killed for before, line in pairwise(own) if line[1] == "start")


def arguments(keys, numbers):
    return [json.dumps([key, number]) for number in numbers for key in range(keys)]


def test_the_commands_take_and_explain_the_terms(site, db):
    flags = ["--order-key", "k", "--fair-key", "acme", "--expires-in", "3600", "--max-attempts", "1"]
    head = site.run("enqueue", "add", '[1, "a"]', *flags).stdout.strip()
    behind = db.enqueue("add", [1, 2], order_key="k")
    expired = db.enqueue("add", [1, 2], queue="paused", expires_in=0.01)
    merged = db.enqueue_many(2, "add", debounce_key="d", wait=600)
    db.store.pause("paused")
    wait_until(lambda: db.store.follow_up() or db.state(expired) == "cancelled")
    site.work_off()

    assert f'1 job waits: the order "k" is held by job {head} (add), which failed' in site.run("status").stdout
    shown = json.loads(site.run("jobs", "show", head, "--json").stdout)
    assert (shown["order"], shown["fair_key"], bool(shown["expires_at"])) == ("k", "acme", True)
    assert "it is debounced until" in site.run("jobs", "show", str(merged[1])).stdout
    assert site.run("jobs", "cancel", head).stdout == "Cancelled 1 of 1 jobs.\n"
    assert (db.state(behind), db.state(expired)) == ("ready", "cancelled")
