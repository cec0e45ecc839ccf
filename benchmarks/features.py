"""The features other than claiming and enqueueing, through each interface."""

import statistics
import subprocess
import sys
import time
import timeit
from contextlib import ExitStack, closing

from benchmarks import app
from benchmarks.draining import deployed
from pysqlq import Client
from pysqlq.db.url import parse_url
from pysqlq.values.records import ScheduleDefinition
from pysqlq.web import create_app
from tests.support.proxy import Proxy


def seconds(action):
    return timeit.timeit(action, number=1)


def milliseconds(action, repeat=5):
    return 1000 * statistics.median(timeit.repeat(action, number=1, repeat=repeat))


def until(condition, pause=0.1):
    while not condition():
        time.sleep(pause)


def count(db, where):
    return db.query(f"SELECT count(*) FROM sqlq_jobs WHERE {where}")[0][0]


def finish(db, jobs):
    worker = db.worker()
    ids = db.enqueue_many(jobs, "nothing")
    while claims := worker.claim(5000):
        worker.work([{"id": job_id, "outcome": "finished"} for job_id in claims])
    db.store.deregister(worker.id)
    return ids


def ticking_together(db, site, size=10_000):
    """Beside the many, one schedule ticks every second."""

    def store():
        with db.link.atomic():
            for n in range(size):
                db.store.put_schedule(
                    ScheduleDefinition(f"user {n}", "@yearly", "nothing", f"[{n}]", None, None), stored=True
                )

    storing = seconds(store)
    tick = int(time.time()) + 4
    db.query("UPDATE sqlq_schedules SET schedule = :text", text=time.strftime("%S %M %H * * *", time.gmtime(tick)))
    app.client.add_schedule("often", "every second", app.nothing, queue="often")
    site.supervise("--queues", "other").ready()
    time.sleep(max(tick - time.time(), 0))
    until(lambda: count(db, "queue = 'default'") >= size, 0.25)
    taken = time.time() - tick
    time.sleep(1.5)
    often = [job.run_at.timestamp() for job in db.store.list_jobs(1000, queue="often")]
    assert count(db, "queue = 'default'") == size
    return {
        "storing a schedule in SQL, ms": 1000 * storing / size,
        "10,000 schedules tick together, s": taken,
        "and ticks of every second lost": len(set(range(tick, int(max(often)))) - set(often)),
        "add_schedule among 10,000, ms": milliseconds(lambda: app.client.add_schedule("new", "@yearly", app.nothing)),
        "run_schedule among 10,000, ms": milliseconds(lambda: app.client.run_schedule("often")),
        "listing 10,000 schedules, ms": milliseconds(app.client.schedules, 1),
    }


def dispatching(db, site, size=100_000):
    last = db.enqueue_many(size, "nothing", wait=0.001)[-1]
    site.supervise("--queues", "other")
    until(lambda: db.state(last - size + 1) == "ready", 0.005)
    return {
        "dispatching 100,000 due jobs, jobs/s": size / seconds(lambda: until(lambda: db.state(last) == "ready", 0.02))
    }


def clearing(db, site, size=200_000):
    """History is kept for no time at all, so what remains when the drain ends is how far clearing is behind."""
    site.write("pysqlq.toml", 'app = "app:client"\nclear_finished_jobs_after = 0')
    last = db.enqueue_many(size, "nothing")[-1]
    supervisor = site.supervise().ready()
    taken = seconds(lambda: until(lambda: db.state(last) in ("finished", None)))
    supervisor.stop()
    return {
        "draining beside clearing, jobs/s": size / taken,
        "and % of jobs left to clear": 100 * count(db, "state = 'finished'") / size,
    }


def clearing_under_load(db, site):
    """Four busy programs compete for the processors."""
    with ExitStack() as cleanup:
        for _ in range(4):
            program = cleanup.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            cleanup.callback(program.kill)
        return {f"{label}, on a loaded machine": value for label, value in clearing(db, site, 60_000).items()}


def reads(client, job_id):
    dashboard = create_app(client, authorize=lambda request: True).test_client()
    return {
        "get": lambda: client.get(job_id),
        "status": client.status,
        "listing 20,000 jobs": lambda: sum(1 for _ in client.jobs(state="ready")),
        "listing no match": lambda: list(client.jobs(task="none")),
        "the overview": lambda: dashboard.get("/"),
        "the page of jobs": lambda: dashboard.get("/jobs?state=ready"),
    }


def reading(db, site):
    job_id = finish(db, 20_000)[0]
    db.enqueue_many(20_000, "nothing", queue="waiting")
    for number in range(200):
        db.enqueue_many(100, "nothing", queue=f"q{number}", wait=86400)
    found = {f"{name}, ms": milliseconds(action) for name, action in reads(app.client, job_id).items()}
    found["get in SQL, ms"] = milliseconds(lambda: db.link.call("get_job", {"job_id": job_id}))
    if db.server:
        with closing(Proxy(db.url, delay=0.001)) as proxy, closing(Client(proxy.url)) as far:
            found |= {f"{name} 1 ms away, ms": milliseconds(action) for name, action in reads(far, job_id).items()}
    return found


def waiting(db, site):
    site.supervise().ready()
    large = "x" * 500_000
    return {
        "delay and wait, ms": milliseconds(lambda: app.nothing.delay().wait(), 30),
        "delay and wait with 500 KB of arguments, ms": milliseconds(lambda: app.nothing.delay(large).wait(), 10),
    }


def bulk_changes(db, site, size=20_000):
    ids, client = db.enqueue_many(size, "nothing", wait=86400), app.client
    changes = {
        "run_now by queue": lambda: client.run_now(queue="default"),
        "cancel by ids": lambda: client.cancel(*ids),
        "retry by state": lambda: client.retry(state="cancelled"),
        "pysqlq jobs discard": lambda: site.run("jobs", "discard", "--all", "--yes"),
    }
    return {f"{name}, jobs/s": size / seconds(action) for name, action in changes.items()}


def working_off(db, site, size=500):
    found = {"work_off with no jobs, ms": milliseconds(app.client.work_off)}
    for name, options in (("work_off", {}), ("work_off of future jobs", {"wait": 86400})):
        db.enqueue_many(size, "nothing", **options)
        found[f"{name}, jobs/s"] = size / seconds(lambda: app.client.work_off(future=True))
    return found


def commands(db, site):
    job_id = db.enqueue("nothing")
    lines = (["--version"], ["status"], ["jobs", "show", job_id], ["enqueue", "nothing"], ["migrate"], ["check"])
    found = {f"pysqlq {line[0]}, ms": milliseconds(lambda line=line: site.run(*line)) for line in lines}
    return found | {"pysqlq supervise --exit-on-complete, ms": milliseconds(site.drain, 3)}


DJANGO_SETTINGS = """
import pymysql
pymysql.install_as_MySQLdb()
SECRET_KEY = "benchmark"
INSTALLED_APPS = ["pysqlq.contrib.django", "shop"]
TASKS = {{"default": {{"BACKEND": "pysqlq.contrib.django.Backend"}}}}
DATABASES = {{"default": {database!r}}}
LOGGING = {{"version": 1, "disable_existing_loggers": False, "loggers": {{"django.tasks": {{"level": {level!r}}}}}}}
"""
DJANGO_TASKS = """
from django.db import connection
from django.tasks import task

@task
def nothing():
    pass

@task
def one_query():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
"""


def django_database(text):
    url = parse_url(text)
    engine = {"postgres": "postgresql", "mysql": "mysql", "sqlite": "sqlite3"}[url.dialect]
    login = {"USER": url.user, "PASSWORD": url.password, "HOST": url.host, "PORT": url.port} if url.host else {}
    return {"ENGINE": f"django.db.backends.{engine}", "NAME": url.database, **login}


def django_tasks(db, site):
    site.write("shop/__init__.py", "")
    site.write("shop/tasks.py", DJANGO_TASKS)
    site.write("pysqlq.toml", "")
    found = {}
    cases = (
        ("Django task that does nothing", "nothing", 0, "INFO", 10_000),
        ("and django.tasks logs only warnings", "nothing", 0, "WARNING", 10_000),
        ("Django task with one query, CONN_MAX_AGE=0", "one_query", 0, "INFO", 400),
        ("Django task with one query, CONN_MAX_AGE=60", "one_query", 60, "INFO", 4000),
    )
    for number, (name, task, max_age, level, size) in enumerate(cases):
        database = django_database(db.url) | {"CONN_MAX_AGE": max_age}
        site.write(f"settings_{number}.py", DJANGO_SETTINGS.format(database=database, level=level))
        ids = db.enqueue_many(size, f"shop.tasks.{task}")
        command = [sys.executable, "-m", "django", "pysqlq", "supervise", "--exit-on-complete"]
        supervisor = site.launch(command, DJANGO_SETTINGS_MODULE=f"settings_{number}")
        assert supervisor.wait() == 0 and count(db, "state <> 'finished'") == 0, supervisor.log
        found[f"{name}, jobs/s"] = size / (db.job(ids[-1]).finished_at - db.job(ids[0]).started_at).total_seconds()
    return found


def measurements():
    def run(feature, db, folder):
        with deployed(db, folder) as site:
            return feature(db, site)

    upkeep = (ticking_together, dispatching, clearing, clearing_under_load)
    for feature in (*upkeep, reading, waiting, bulk_changes, working_off, commands, django_tasks):
        for kind in ("postgres", "sqlite", "mariadb"):
            yield feature.__name__, kind, "pysqlq", lambda db, folder, f=feature: run(f, db, folder)
