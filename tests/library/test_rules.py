"""What Python publishes, and what it leaves to the database."""

import functools
import os
import subprocess
import sys
import types
from contextvars import ContextVar
from dataclasses import dataclass

import pytest

from pysqlq import Client, Limit, Rate


def max_attempts(db):
    return db.query("SELECT max_attempts FROM sqlq_settings")[0][0]


def test_the_published_defaults_place_a_job_whatever_its_producer_is_configured_with(db, client):
    Client(db.url, default_queue_name="main", default_priority=4, queue_attributes={"mail": {"priority": 1}}).publish()
    client.configure(default_queue_name="old", default_priority=9, queue_attributes={"mail": {"priority": 8}})
    task = client.task(lambda: None)
    jobs = [client.get(job.id) for job in (task.delay(), task.using(queue="mail").delay())]
    assert [(job.queue, job.priority) for job in jobs] == [("main", 4), ("mail", 1)]


def test_the_first_jobs_of_a_new_install_follow_its_settings(blank_db):
    client = Client(blank_db.url, default_queue_name="main", default_priority=4)
    if blank_db.dialect != "sqlite":
        client.migrate()
    job = client.get(client.enqueue("task").id)
    assert (job.queue, job.priority) == ("main", 4)


def test_a_client_publishes_only_the_settings_that_it_read(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pysqlq.toml").write_text("max_attempts = 1")
    Client(db.url).publish()
    (tmp_path / "pysqlq.toml").unlink()
    for unconfigured in (Client(db.url), Client(db.url, default_priority=3)):
        unconfigured.publish()
        unconfigured.work_off()
        assert max_attempts(db) == 1
    (tmp_path / "pysqlq.toml").write_text("")
    Client(db.url).publish()
    assert max_attempts(db) == 25


def test_add_schedule_leaves_a_published_task_as_it_is(db, client):
    db.declare("digest", limit_to=1, limit_key="digest")
    for name in ("digest", "unpublished"):
        client.add_schedule(name, "@daily", client.task(lambda: None, name=name))
    assert db.query("SELECT limit_to FROM sqlq_tasks ORDER BY name") == [(1,), (None,)]


@pytest.mark.parametrize(("in_force", "declared"), [(1, 3), (3, 1)])
def test_the_failure_hook_follows_the_attempts_in_force(db, client, in_force, declared):
    db.store.publish({"fingerprint": "newer", "tasks": [{"name": "fail", "max_attempts": in_force}]})
    db.worker(kind="supervisor", fingerprint="newer")
    task, failures = client.task(lambda: 1 / 0, name="fail", max_attempts=declared, retry_in=0), []
    task.on("failure")(lambda job, _error: failures.append(job.attempt))
    job = task.delay()
    client.work_off(raise_errors=False)
    assert (db.state(job.id), failures) == ("failed", [in_force])


def test_a_unique_key_that_names_a_parameter_means_that_argument(db, client):
    @client.task(unique_key="doc_id")
    def index(force, doc_id=1):
        pass

    @client.task
    @dataclass
    class Export:
        doc_id: int
        unique_key = "doc_id"

        def perform(self):
            pass

    constant = client.task(lambda number: None, name="constant", unique_key="doc_id")
    ids = [index.delay(False, doc_id).id for doc_id in (1, 2, "é", "", None, "x" * 600)]
    assert len(set(ids)) == 6
    assert [index.delay(True).id, index.delay(True, doc_id="2").id] == ids[:2]
    assert client.enqueue(Export(1)).id != client.enqueue(Export(2)).id
    assert constant.delay(1).id == constant.delay(2).id
    assert index.using(unique_key="doc_id").delay(False, 7).id == index.using(unique_key="doc_id").delay(False, 8).id
    client.publish()
    assert db.enqueue(index.name, [True, 2]) == ids[1]


def by(field):
    return lambda order: order[field]


def pick(order, field):
    return order[field]


def rule_of(**options):
    return Client().task(lambda order, user=0: None, name="task", **options).definition.key_rule


def test_every_change_of_a_key_is_a_new_rule_and_a_change_of_size_is_not():
    keys = [None, "order", "user", by("a"), by("b"), lambda order: order["a"], lambda order: order["b"]]
    keys += [functools.partial(pick, field="a"), functools.partial(pick, field="b")]
    rules = [rule_of(limit=Limit(key=key)) for key in keys]
    rules += [rule_of(limit=Limit(key="user", group="g")), rule_of(rate=Rate(1, key="user"))]
    assert len(set(rules)) == len(rules)
    assert rule_of(limit=Limit(9, key=by("a"), duration=5)) == rule_of(limit=Limit(key=by("a")))


def test_a_rule_has_one_name_in_every_process():
    script = """
from pysqlq import Client, Limit
def tier(user): return user in {"a", "b", "c", "d"}
print(Client().task(lambda user: None, limit=Limit(key=lambda user: tier(user))).definition.key_rule)
"""
    run = functools.partial(subprocess.check_output, text=True)
    names = [
        run([sys.executable, "-c", text], env=os.environ | {"PYTHONHASHSEED": seed})
        for text, seed in ((script, "1"), ("\n" + script, "2"), (script.replace('"d"', '"e"'), "1"))
    ]
    assert names[0] == names[1] != names[2]


def test_a_job_run_here_sees_the_callers_context_and_leaves_it_alone(client):
    tenant, seen = ContextVar("tenant"), []
    task = client.task(lambda: seen.append(tenant.get()) or (tenant.set("job") and None))
    tenant.set("test")
    client.enqueue_all([task.job(), task.job()])
    client.work_off()
    assert (seen, tenant.get()) == (["test", "test"], "test")


@pytest.mark.parametrize("key", ["helpers.pick(order)", "tuple(pick(each) for each in order)", "cached(order)"])
def test_a_change_in_a_function_that_a_key_calls_is_a_new_rule(key):
    rules = set()
    for field in "ab":
        helpers = types.ModuleType("helpers")
        exec(f"def pick(order): return order[{field!r}]", vars(helpers))
        scope = {"helpers": helpers, "pick": helpers.pick, "cached": functools.cache(helpers.pick)}
        rules.add(rule_of(limit=Limit(key=eval(f"lambda order: {key}", scope))))
    assert len(rules) == 2
