import json
import os
import signal
import sys

import psutil
import pytest
from click.testing import CliRunner

from pysqlq.cli import main
from tests.support.database import wait_until
from tests.support.servers import free_port
from tests.support.site import Site, is_alive


def test_init_gives_a_project_that_runs(local_site):
    (local_site.folder / "pysqlq.toml").unlink()
    del local_site.environment["PYSQLQ_DATABASE_URL"]
    local_site.run("init")
    local_site.run("enqueue", "hello", '["world"]')
    assert "Hello, world!" in local_site.drain().log
    assert "File exists" in local_site.error("init")


@pytest.mark.parametrize(
    ("rest", "is_secret"),
    [
        ("me:hunter2@db/shop", True),
        ("db/shop?password=hunter2", True),
        ("db/shop?sslmode=require&sslpassword=hunter2", True),
        ("db/shop?Pass%77ord=hunter2&password=", True),
        ("db/shop?ssl_key_password=hunter2", True),
        ("db/shop?passwd=hunter2", True),
        ("db/shop?oauth_client_secret=hunter2", True),
        ("db/shop?scram_client_key=hunter2", True),
        ("db/shop?passfile=/run/pgpass&require_auth=password&sslkey=me.key", False),
    ],
)
def test_init_neither_writes_nor_prints_a_password(tmp_path, monkeypatch, rest, is_secret):
    monkeypatch.chdir(tmp_path)
    done = CliRunner(env={"PYSQLQ_DATABASE_URL": None}).invoke(main, ["init", "--database", f"postgresql://{rest}"])
    assert ("belongs in PYSQLQ_DATABASE_URL" in done.output) == is_secret
    assert (tmp_path / "pysqlq.toml").exists() != is_secret
    assert "hunter2" not in done.output


def test_enqueue_takes_the_options_as_flags(site, db):
    job = db.job(
        int(
            site.run(
                "enqueue", "add", "[1, 2]", "--queue", "q", "--priority", -3, "--wait", 60, "--meta", '{"a": 1}'
            ).stdout
        )
    )
    assert (job.task, job.args, job.queue, job.priority, job.state, job.meta) == (
        "add",
        [1, 2],
        "q",
        -3,
        "scheduled",
        {"a": 1},
    )
    assert site.error("enqueue", "add", "[1,").startswith("Error: the arguments must be a valid JSON array")
    assert "don't fit add(a, b)" in site.error("enqueue", "add", "[1]")
    assert 'did you mean "add"' in site.error("enqueue", "ad")
    foreign = db.job(int(site.run("enqueue", "ad", "--wait", "3 days", "--database", db.url).stdout))
    assert round((foreign.run_at - foreign.created_at).total_seconds() / 3600) == 72
    assert "number of seconds" in site.run("enqueue", "add", "--wait", "soon", status=2).stderr


def test_pause_resume_and_status(site, db):
    job_id = db.enqueue("nothing", queue="mail\x1b[2J")
    site.run("queues", "pause", "mail\x1b[2J")
    site.work_off()
    (queue,) = json.loads(site.run("status", "--json").stdout)["queues"]
    assert (queue["paused"], queue["counts"]["ready"], queue["oldest_wait"] > 0) == (True, 1, True)
    assert r"mail\x1b[2J (paused)" in site.run("status").stdout
    site.run("queues", "resume", "mail\x1b[2J")
    site.work_off()
    assert db.state(job_id) == "finished"


def test_jobs_are_listed_and_changed_by_id_and_in_bulk(site, db):
    failed, waiting = db.enqueue("misbehave", ["exit"]), db.enqueue_many(3, "later", wait=999)
    site.work_off()
    assert "SystemExit: 3" in site.run("jobs", "show", failed).stdout
    assert [job["id"] for job in json.loads(site.run("jobs", "list", "--task", "later", "--json").stdout)] == waiting
    assert f"--after {failed}" in site.run("jobs", "list", "--limit", 1).stderr
    assert "is scheduled" in site.error("jobs", "retry", waiting[0])
    assert "say which jobs" in site.error("jobs", "discard")
    site.run("jobs", "retry", "--all")
    site.run("jobs", "cancel", "--state", "scheduled")
    site.run("jobs", "discard", "--all", stdin="n\n", status=1)
    assert db.counts() == {"ready": 1, "cancelled": 3}
    site.run("jobs", "discard", "--task", "later", "--yes")
    assert db.counts() == {"ready": 1}


def test_pools_and_priority_flags_shape_the_workers(site, db):
    low, high = db.enqueue("nothing", queue="b", priority=9), db.enqueue("nothing", queue="b")
    site.supervise("--pool", "a,b:2", "--pool", "c:d", "--max-priority", 5, PYSQLQ_THREADS="7").ready(3)
    workers = [(process.queues, process.threads) for process in db.store.list_processes() if process.kind == "worker"]
    assert sorted(workers) == [(["a", "b"], 7), (["a", "b"], 7), (["c:d"], 7)]
    db.wait_for(high, "finished")
    assert db.state(low) == "ready"


def test_the_flag_beats_the_apps_own_url_and_the_app_may_be_a_factory(local_site):
    local_site.extend_app("def make():\n    return client.configure('sqlite:///code.db')")
    for flags in (["--database", "sqlite:///flag.db"], []):
        local_site.run("enqueue", "mark", json.dumps([len(flags)]), "--app", "app:make", *flags)
    local_site.drain("--app", "app:make", "--database", "sqlite:///flag.db")
    assert [event["label"] for event in local_site.events()] == [2]


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
@pytest.mark.parametrize("command", ["supervise", "status", "migrate"])
def test_an_unreachable_database_is_one_line_without_the_password(local_site, scheme, command):
    line = local_site.error(command, "--database", f"{scheme}://me:hunter2@127.0.0.1:{free_port()}/db")
    assert "can't connect" in line and "refused" in line and "hunter2" not in line


@pytest.mark.only("postgres", "mysql")
@pytest.mark.parametrize("command", [["supervise"], ["status"], ["check"], ["enqueue", "nothing"]])
def test_a_missing_schema_says_to_migrate(blank_db, tmp_path, command):
    assert "run: pysqlq migrate" in Site(tmp_path, blank_db.url).error(*command)


@pytest.mark.parametrize(
    ("code", "app", "message"),
    [
        ("import missing_package", "app:client", "No module named 'missing_package' (at "),
        ("def broken(:", "app:client", "SyntaxError"),
        ("", "app:nope", "no attribute 'nope'"),
        ("", "app:time", "not a pysqlq Client"),
    ],
)
def test_an_app_that_does_not_load_is_one_line(local_site, code, app, message):
    local_site.extend_app(code)
    assert message in local_site.error("supervise", "--app", app)


def test_a_second_supervisor_is_refused_but_a_stale_pidfile_is_no_obstacle(local_site):
    local_site.write("run/q.pid", f"{os.getpid()}\n")
    first = local_site.supervise("--pidfile", "run/q.pid").ready()
    assert f"already running (pid {first.pid}" in local_site.error("supervise", "--pidfile", "run/q.pid")
    first.stop()
    assert not (local_site.folder / "run/q.pid").exists()
    assert "other than a pid" in local_site.error("supervise", "--pidfile", "app.py")


def test_start_restart_and_stop(local_site):
    def running():
        return psutil.Process(int((local_site.folder / "pysqlq.pid").read_text()))

    try:
        local_site.run("start", "--threads", 2, "--database", "sqlite:///secret.db")
        first = running()
        assert "secret" not in " ".join(first.cmdline())
        assert "already running" in local_site.error("start")
        local_site.run("check", "--local")
        local_site.run("restart")
        second = running()
    finally:
        local_site.run("stop")
    wait_until(lambda: not is_alive(first) and not is_alive(second))
    log = (local_site.folder / "pysqlq.log").read_text()
    assert "secret.db" in log and log.count("stopped") == 2
    assert "can't connect" in local_site.error("start", "--database", f"mysql://127.0.0.1:{free_port()}/db")


def test_reload_restarts_on_a_change(local_site):
    supervisor = local_site.supervise("--reload").ready()
    local_site.extend_app("client.task(lambda: note('new code'), name='added')")
    supervisor.ready(2)
    local_site.run("enqueue", "added")
    local_site.wait_for_events("new code")
    family = psutil.Process(supervisor.pid).children(recursive=True)
    supervisor.stop(signal.SIGTERM)
    wait_until(lambda: not any(map(is_alive, family)))


def test_delay_is_type_checked_like_a_direct_call(local_site):
    local_site.write(
        "typed.py",
        """from pysqlq import Client, TaskSet, current_job
client, tasks = Client(), TaskSet()

@client.task(queue="mail")
async def send(to: str) -> int:
    return 1

class Device:
    @client.task
    def deliver(self, times: int) -> str:
        return ""

count: int = send.using(wait=1).delay("a").wait()
text: str = Device().deliver.delay(1).wait()
send.delay(1)
Device().deliver.delay("x")
send.using(qeue="a")

@tasks.task(queue="mail")
def shared(to: str) -> Client:
    return current_job().client

own: Client = shared.using(client=client.include(tasks)).delay("a").wait()
shared.delay(1)
wrong: int = shared.delay("a").wait()
""",
    )
    checker = local_site.launch([sys.executable, "-m", "mypy", "--strict", "--cache-dir", os.devnull, "typed.py"])
    checker.wait()
    assert [int(line.split(":")[1]) for line in checker.log.splitlines() if ": error:" in line] == [15, 16, 17, 24, 25]
