"""What `pysqlq check` and `supervise` say of an app that would leave work undone."""

import pytest

from pysqlq import Limit
from pysqlq.cli.stranded import unrunnable_jobs, unrunnable_schedules, unserved_queues
from pysqlq.client import parts_of
from pysqlq.tasks.recurring import load_recurring
from tests.library.test_typed import Colour
from tests.sql.test_cost import at_two_sizes
from tests.support.servers import free_port

CLIENT = "from pysqlq import Client\nclient = Client()\n"
WELCOME = "@client.task\ndef welcome(): ...\n"


def findings(db, client, **options):
    return list(unrunnable_jobs(db.store, parts_of(client).registry, client.settings, **options))


def test_waiting_jobs_of_undeclared_tasks_are_found_behind_newer_jobs(db, client):
    client.task(lambda: None, name="known", aliases=["former"])
    worker = db.worker()
    db.enqueue("done")
    worker.work([{"id": job_id, "outcome": "finished"} for job_id in worker.claim()])
    client.cancel(db.enqueue("cancelled"))
    ready = db.enqueue("Known")
    later, blocked = db.enqueue("later", wait=999), db.enqueue("blocked", after=[ready])
    db.enqueue("former")
    with client.batch("not a task") as batch:
        batch.add(client.job("known"))
    assert findings(db, client) == [
        f'the task "{name}" has 1 waiting job, such as job {job_id}, but the app does not declare it{hint}'
        for name, job_id, hint in [
            ("Known", ready, '; did you mean "known"?'),
            ("blocked", blocked, ""),
            ("later", later, ""),
        ]
    ]
    db.enqueue_many(30, "known")
    db.enqueue("newest")
    capped = findings(db, client, cap=10)
    assert [each.split('"')[1] for each in capped] == ["Known", "blocked", "later", "newest"]
    assert all("at least 1 waiting" in each for each in capped)


def test_the_look_at_waiting_jobs_does_not_grow_with_the_table(db):
    def measure(size):
        parent = db.enqueue_many(size)[0]
        db.enqueue_many(size, wait=999)
        db.enqueue_many(size, after=[parent])
        if db.dialect == "postgres":  # The dead rows of earlier jobs would count as reads.
            db.link.run_script("VACUUM sqlq_job_rows")
        return lambda: db.link.call("list_waiting_tasks", {"cap": 20})

    small, large = at_two_sizes(db, 50, measure)
    assert 0 < large < 1.5 * small


@pytest.mark.only("sqlite")
def test_a_stored_value_that_no_longer_fits_its_annotation_is_found(db, client):
    @client.task(name="paint")
    def paint(wall: Colour, colour: Colour): ...

    db.enqueue("paint", [{"$type": "never loaded", "value": 1}, "red"])
    assert findings(db, client) == []
    db.enqueue("paint", ["red", "green"])
    (found,) = findings(db, client)
    assert found.endswith('"colour" is not a value of Colour')


@pytest.mark.only("sqlite")
def test_misfit_arguments_lost_commands_and_stored_schedules_are_found(db, client):
    client.task(lambda user, at=None: None, name="mail", limit=Limit(key="user"))
    client.configure(recurring={"kept": {"command": "os:getpid", "schedule": "every hour"}})
    db.enqueue("mail", [{"$type": "never loaded", "value": 1}])
    db.enqueue("pysqlq.command", ["kept"])
    assert findings(db, client) == []
    misfit, lost = db.enqueue("mail", {"usr": 1}), db.enqueue("pysqlq.command", ["gone"])
    first, second = findings(db, client)
    assert first.startswith(f"job {misfit} can't run, as the arguments don't fit mail(user, at)")
    assert second == f'job {lost} is for the recurring command ["gone"], which is not configured'
    for number in range(25):
        db.enqueue(f"other {number}")
    assert findings(db, client)[-1].startswith("5 more tasks")
    client.publish()
    db.store.publish({"tasks": [{"name": "removed"}]})
    client.add_schedule("fine", "every hour", "mail", [1])
    client.add_schedule("stale", "every hour", "removed")
    (found,) = unrunnable_schedules(db.store, parts_of(client).registry)
    assert found.endswith(': "stale" (task "removed")')


@pytest.mark.only("sqlite")
def test_queues_that_no_configured_worker_serves_are_found(client):
    for name, queue in {"plain": None, "eu": "mail-eu", "idle": "idle", "chosen": lambda: "any"}.items():
        client.task(lambda: None, name=name, queue=queue)
    client.configure(
        default_queue_name="main",
        workers=[{"queues": "mail*"}, {"queues": "idle", "processes": 0}],
        recurring={
            "moved": {"task": "eu", "queue": "nightly", "schedule": "every hour"},
            "served": {"task": "eu", "schedule": "every hour"},
            "clean": {"command": "os:getpid", "schedule": "every hour"},
        },
    )
    parts = parts_of(client)
    found = unserved_queues(parts.registry, load_recurring(parts.enqueuer, parts.registry)[0], client.settings)
    assert [each.split('"')[1::2] for each in found] == [
        ["idle", "idle"],
        ["main", "plain"],
        ["nightly", "moved"],
        ["recurring", "clean"],
    ]


def test_warnings_fail_only_a_strict_check_and_notes_fail_none(local_site):
    local_site.write("queue.yml", "app: app:client\ndatabase: queue\n")
    local_site.environment["PYSQLQ_CONFIG"] = "queue.yml"
    done = local_site.run("check", "--strict")
    assert done.stdout.startswith("All is well") and done.stderr.startswith("Note: ") and "passed over" in done.stderr
    assert "passed over" in local_site.drain("--single-process").log
    client = local_site.client()
    client.enqueue("gone\x1b[2J")
    client.close()
    done = local_site.run("check")
    assert done.stdout.startswith("1 warning: ") and 'Warning: the task "gone\\x1b[2J" has 1' in done.stderr
    assert "--strict allows none" in local_site.run("check", "--strict", status=1).stderr


@pytest.mark.parametrize(
    ("app", "jobs", "mail", "status", "words"),
    [
        ("src/jobs.py:client", CLIENT, f"from jobs import client\n{WELCOME}", 1, 'no worker knows "welcome"'),
        ("src.main:client", CLIENT, f"from jobs import client\n{WELCOME}", 1, 'no worker knows "welcome"'),
        ("src.jobs:client", CLIENT + WELCOME, "import jobs", 0, "makes its Client twice"),
        ("src.jobs:Client", "from pysqlq import Client", "import jobs", 0, "makes its Client twice"),
    ],
    ids=["lost task", "client from another module", "no lost task", "factory"],
)
def test_an_app_that_is_imported_under_two_names_is_reported(local_site, app, jobs, mail, status, words):
    for name, text in {"jobs": jobs, "mail": mail, "main": "from src.jobs import client"}.items():
        local_site.write(f"src/{name}.py", text)
    local_site.configure(app=app, imports=["src.mail"])
    local_site.environment["PYTHONPATH"] = str(local_site.folder / "src")
    said = local_site.run("check", status=status).stderr
    assert 'both as "src.jobs" and as "jobs"' in said and words in said
    if app.endswith(".py:client"):
        assert words in local_site.drain("--single-process").log


def test_one_module_under_two_names_and_a_second_client_are_fine(local_site):
    local_site.extend_app("sys.modules['other'] = sys.modules[__name__]\nsecond = Client()\nsecond.task(note)")
    assert local_site.run("check", "--strict").stderr == ""


def test_an_app_with_green_threads_is_refused_by_name_but_can_enqueue(local_site):
    local_site.extend_app("from gevent import monkey\nmonkey.patch_all()")
    for command in (["check"], ["supervise"]):
        assert "Error: gevent has patched" in local_site.run(*command, status=1).stderr
    local_site.run("enqueue", "mark")
    local_site.extend_app("from gevent import monkey\nclient.on_worker_start(monkey.patch_all)")
    supervisor = local_site.supervise().wait_for_log("gevent has patched")
    assert supervisor.stop() == 0
    local_site.extend_app("from gevent import monkey\nmonkey.patch_all(thread=False)")
    local_site.drain()
    assert len(local_site.events("mark")) == 1
    on_mysql = local_site.run("check", "--database", f"mysql://127.0.0.1:{free_port()}/db", status=1)
    assert "gevent has patched the module socket" in on_mysql.stderr
