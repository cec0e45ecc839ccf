"""One command covers all of an app's shards, and one that is down holds up no other."""

import json
import socket
from contextlib import closing

import pytest

from pysqlq import Client
from tests.support.database import wait_until
from tests.support.proxy import Proxy

pytestmark = pytest.mark.no_dispatcher

APP = """
import logging, os, threading
from app import note
from pysqlq import Client, TaskSet, current_job

tasks = TaskSet()
shards = {name: Client(url).include(tasks) for name, url in URLS.items()}
tasks.on_start(lambda: note("start"))
tasks.on_stop(lambda: note("stop"))


@tasks.task
def where():
    logging.getLogger("shop").warning("in a job")
    (thread := threading.Thread(target=logging.getLogger("shop").warning, args=["in a thread"])).start()
    thread.join()
    note("ran", shard=current_job().client.shard)


@tasks.task
def bounce(left):
    note("bounce")
    if left:
        bounce.using(client=shards["us" if current_job().client.shard == "eu" else "eu"]).delay(left - 1)
"""


@pytest.fixture
def sharded(local_site):
    """Each shard is a SQLite file unless it is given a URL."""

    def make(code="", settings=None, **urls):
        urls = {name: f"sqlite:///{local_site.folder}/{name}.db" for name in ("eu", "us")} | urls
        local_site.write("sharded.py", f"URLS = {urls!r}\n{APP}\n{code}")
        local_site.configure(app="sharded:shards", **settings or {})
        return local_site, {name: Client(url) for name, url in urls.items()}

    return make


@pytest.fixture
def nowhere():
    """A URL that refuses connections."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"postgresql://app:hunter2@127.0.0.1:{bound.getsockname()[1]}/lost"


def ran(site, count):
    return sorted(event["shard"] for event in site.wait_for_events("ran", count))


@pytest.mark.parametrize("flags", [[], ["--single-process"]])
@pytest.mark.any_database
def test_one_supervisor_runs_all_with_one_pidfile_probe_and_signal(sharded, db, flags):
    site, clients = sharded(eu=db.url, settings={"log_format": "json"})
    for client in clients.values():
        client.enqueue("where")
    supervisor = site.supervise("--pidfile", "all.pid", *flags)
    assert ran(site, 2) == ["eu", "us"]
    wait_until(lambda: site.run("check", "--local", status=None).returncode == 0)
    assert (site.folder / "all.pid").read_text() == f"{supervisor.pid}\n"
    assert supervisor.stop() == 0
    assert [len(site.events(name)) for name in ("start", "stop")] == [1, 1]
    assert [client.status().processes for client in clients.values()] == [[], []]
    records = list(map(json.loads, supervisor.log.splitlines()))
    for text in ("started, on", "working on", "in a job", *([] if flags else ["in a thread"])):
        assert sorted(record["shard"] for record in records if text in record["message"]) == ["eu", "us"]
    assert "shard" not in records[-1]


@pytest.mark.only("postgres", "mysql")
@pytest.mark.slow
def test_a_shard_that_hangs_at_the_start_or_later_holds_up_no_other(sharded, db):
    with closing(Proxy(db.url)) as proxy:
        site, clients = sharded(eu=proxy.url, settings={"database_timeout": 600})
        proxy.stall()
        db.enqueue("where")
        clients["us"].enqueue("where")
        supervisor = site.supervise()
        assert ran(site, 1) == ["us"]
        wait_until(lambda: site.run("check", "--local", status=None).returncode == 0)
        proxy.resume()
        assert ran(site, 2) == ["eu", "us"]
        proxy.stall()
        for worker in supervisor.children("worker"):
            worker.kill()
        clients["us"].enqueue("where")
        assert ran(site, 3) == ["eu", "us", "us"]
        proxy.resume()
        db.enqueue("where")
        assert ran(site, 4) == ["eu", "eu", "us", "us"]
        assert supervisor.stop() == 0


@pytest.mark.only("postgres")
def test_a_shard_that_is_not_migrated_joins_once_it_is(sharded, blank_db):
    site, _ = sharded(eu=blank_db.url)
    site.supervise("--single-process").wait_for_log("[shard=eu] this shard can't start").ready()
    site.run("migrate", "--shard", "eu")
    blank_db.enqueue("where")
    assert ran(site, 1) == ["eu"]


def test_exit_on_complete_waits_for_jobs_that_go_from_shard_to_shard(sharded, nowhere):
    site, clients = sharded(lost=nowhere)
    clients["eu"].enqueue("bounce", [30])
    supervisor = site.supervise("--exit-on-complete", "--single-process")
    assert supervisor.wait() == 1
    assert len(site.events("bounce")) == 31
    assert 'Error: the shard "lost" did not start' in supervisor.log and "hunter2" not in supervisor.log


def test_the_supervisor_raises_a_limit_on_open_files_that_is_too_low_for_its_shards(sharded):
    site, _ = sharded(settings={"workers": [{"processes": 2}]})
    supervisor = site.supervise("--exit-on-complete", prefix=["bash", "-c", 'ulimit -Sn 30; exec "$@"', "-"])
    assert supervisor.wait() == 0 and "Too many open files" not in supervisor.log


def test_with_no_shard_to_run_the_supervisor_fails(sharded, nowhere):
    site, _ = sharded(eu=nowhere, us=f"{nowhere}2")
    done = site.run("supervise", status=1)
    assert done.stderr.splitlines()[-1].count("did not start") == 2


def test_commands_cover_the_shards_that_answer_and_fail_for_the_rest(sharded, nowhere):
    site, clients = sharded(asia=nowhere)
    clients["us"].enqueue("where")
    for command, sign in (("migrate", "{}: Published 2 tasks"), ("check", "{}: All is well"), ("status", "== {} ==")):
        done = site.run(command, status=1)
        assert [sign.format(name) in done.stdout for name in ("eu", "us", "asia")] == [True, True, False]
        assert done.stderr.startswith("asia: ") and done.stderr.endswith("Error: 1 of 3 shards failed: asia\n")
        assert "hunter2" not in done.stderr
    listed = json.loads(site.run("jobs", "list", "--json", status=1).stdout)
    assert {name: jobs and len(jobs) for name, jobs in listed.items()} == {"eu": [], "us": 1, "asia": None}
    assert [job["task"] for job in json.loads(site.run("jobs", "list", "--json", "--shard", "us").stdout)] == ["where"]


def test_a_command_that_changes_jobs_needs_its_shard(sharded):
    site, clients = sharded()
    for client in clients.values():
        client.enqueue("where")
    for command in (["jobs", "cancel", 1], ["enqueue", "where"], ["queues", "pause", "default"]):
        assert "choose with --shard, from eu, us" in site.error(*command)
    site.run("--shard", "us", "jobs", "cancel", 1)
    assert [client.get(1).state for client in clients.values()] == ["ready", "cancelled"]
    assert 'there is no shard "uk"; the app has eu, us' in site.error("status", "--shard", "uk")
    assert "only one of the app's shards" in site.error("migrate", "--database", "sqlite:///other.db")
    assert "the app is one Client" in site.error("status", "--app", "app:client", "--shard", "eu")


def test_a_recurring_task_runs_on_every_shard_unless_it_names_one(sharded):
    entry = {"schedule": "every day at 9am", "task": "where"}
    own = 'shards["eu"].task(print, name="only_eu")'
    site, _ = sharded(own, {"recurring": {"all": entry, "one": entry | {"task": "only_eu", "shard": "eu"}}})
    site.work_off()
    listed = json.loads(site.run("recurring", "list", "--json").stdout)
    assert {name: [each["name"] for each in found] for name, found in listed.items()} == {
        "eu": ["all", "one"],
        "us": ["all"],
    }
    site.configure(app="sharded:shards", recurring={"one": entry | {"shard": "uk"}})
    assert 'recurring task "one": there is no shard "uk"' in site.error("check")
    site.configure(app="sharded:shards", recurring={"one": entry | {"task": "only_eu"}})
    assert 'no task is named "only_eu" on the shard "us"' in site.error("supervise")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("shards = {}", "the dict of shards is empty"),
        ('shards["a/b"] = Client()', "'a/b' can't name a shard"),
        ('shards["x"] = URLS["eu"]', 'the shard "x" is a str'),
        ('shards["x"] = shards["us"]', '"us" and "x" are one Client'),
        ('shards["x"] = Client(URLS["us"])', '"us" and "x" have the same database'),
        ("shards = tasks", "give it to a client with include()"),
    ],
)
def test_a_faulty_dict_of_shards_is_named(sharded, code, message):
    assert message in sharded(code)[0].error("check")


def test_check_fails_for_two_spellings_of_one_database(sharded, db):
    other = db.url.replace(":///", ":////.") if db.dialect == "sqlite" else f"{db.url}?connect_timeout=9"
    site, _ = sharded(eu=db.url, us=other)
    assert "leads to the same queue as that of the shard" in site.run("check", status=1).stderr


def test_check_fails_for_imported_tasks_that_no_worker_would_know(local_site):
    declare = "from pysqlq import Client, TaskSet\ntasks = {}()\n@tasks.task\ndef {}(): ...\n"
    local_site.write("in_set.py", declare.format("TaskSet", "one"))
    local_site.write("elsewhere.py", declare.format("Client", "two"))
    local_site.write("package.py", "import in_set, elsewhere")
    local_site.configure(imports=["package"])
    assert local_site.error("check").endswith('"one", of in_set, as no client of the app includes that TaskSet')
    local_site.write("package.py", "import app, in_set, elsewhere\napp.client.include(in_set.tasks)")
    assert "All is well" in local_site.run("check").stdout
    local_site.configure(imports=["package", "elsewhere"])
    assert 'no worker knows "two", of elsewhere, which declares them on another Client' in local_site.error("check")
    local_site.configure()
    local_site.extend_app("import in_set")
    assert 'Warning: no worker knows "one"' in local_site.run("check").stderr


@pytest.mark.parametrize("chosen", [(), ("--shard", "us")])
def test_a_drain_by_the_id_in_one_shard_reaches_all(sharded, chosen):
    site, clients = sharded()
    site.supervise("--single-process").ready(2)
    head = next(each for each in clients["us"].status().processes if each.kind == "supervisor")
    told = site.run("processes", "drain", head.id, "--wait", *chosen).stdout
    assert "us: No job runs there now." in told and ("eu: No job runs there now." in told) == (not chosen)
    wait_until(lambda: all(each.is_draining for client in clients.values() for each in client.status().processes))
