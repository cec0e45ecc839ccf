"""pysqlq alone, under work that is more like the real thing."""

import statistics
import subprocess
import sys
import threading
import time
import timeit
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks import app
from benchmarks.bench import fresh_database, processor_seconds
from benchmarks.draining import deployed, drain
from pysqlq.values.records import STATES
from pysqlq.web import create_app


def short_jobs(db, site):
    rate, per_job = drain(
        db, site, (app.ten_milliseconds.job() for _ in range(50_000)), "-n", 4, "--threads", 25, workers=4
    )
    return {"10 ms jobs on 4 x 25 threads, % of ideal": rate / 100, "10 ms jobs, commits/job": per_job}


def one_key(db, site):
    rate, per_job = drain(db, site, (app.limited.job(0) for _ in range(3000)))
    return {"one key at limit 1, jobs/s": rate, "one key at limit 1, commits/job": per_job}


def behind_a_full_key(db, site):
    app.client.enqueue_all(app.limited.job(0) for _ in range(100_000))
    unrelated = app.nothing.delay().id
    worker = db.worker()
    started = time.perf_counter()
    assert unrelated in worker.claim(3)
    return {"claim behind 100,000 on one key, ms": 1000 * (time.perf_counter() - started)}


def load(dashboard, page):
    assert dashboard.get(page).status_code == 200


def watching(dashboard, action):
    """Does the action while a browser's worth of requests goes to the overview."""
    over = threading.Event()

    def watch():
        load(dashboard, "/")
        while not over.wait(5):
            load(dashboard, "/")

    with ThreadPoolExecutor() as threads:
        watcher = threads.submit(watch)
        try:
            return action()
        finally:
            over.set()
            watcher.result()


def big_tables(db, site, each=1_000_000):
    def share_of_empty_rate(queue_of=lambda n: "default", around=lambda action: action()):
        """The two drains are made back to back, as the machine's speed drifts."""
        with fresh_database(db.kind, db.server) as (empty, folder), deployed(empty, folder) as empty_site:
            empty_rate = drain(empty, empty_site, (app.nothing.job(n) for n in range(100_000)))[0]
        jobs = (app.nothing.using(queue=queue_of(n)).job(n) for n in range(100_000))
        return 100 * around(lambda: drain(db, site, jobs))[0] / empty_rate

    worker = db.worker()
    for _ in range(each // 10_000):
        db.enqueue_many(10_000, "nothing")
        worker.work([{"id": job_id, "outcome": "finished"} for job_id in worker.claim(10_000)])
    db.store.deregister(worker.id)
    db.store.pause("paused")
    db.enqueue_many(each, "nothing", queue="paused")
    for number in range(1000):
        db.enqueue_many(each // 1000, "nothing", queue=f"q{number}", wait=86400)
    if db.dialect == "postgres":
        db.query("VACUUM ANALYZE")
    started = time.perf_counter()
    site.run("status")
    status_seconds = time.perf_counter() - started
    dashboard = create_app(app.client, authorize=lambda request: True).test_client()
    pages = ["/", "/?span=day", "/metrics", "/failures", "/processes", "/recurring", "/limits", "/jobs/1", "/jobs"]
    pages += [f"/jobs?state={state}" for state in STATES] + [
        "/jobs?task=none",
        "/jobs?queue=q7",
        "/jobs?state=ready&queue=none",
    ]
    seconds = {
        page: statistics.median(timeit.repeat(lambda p=page: load(dashboard, p), number=1, repeat=3)) for page in pages
    }
    print(
        "  slowest pages:",
        sorted(((round(s, 2), page) for page, s in seconds.items()), reverse=True)[:6],
        file=sys.stderr,
    )
    return {
        "3 million kept jobs, status, s": status_seconds,
        "3 million kept jobs, slowest dashboard page, s": max(seconds.values()),
        "3 million kept jobs, % of empty drain": share_of_empty_rate(),
        "and the dashboard open, % of empty drain": share_of_empty_rate(
            around=lambda action: watching(dashboard, action)
        ),
        "and 1,000 queues in turn, % of empty drain": share_of_empty_rate(lambda n: f"q{n // 100}"),
        "and 1,000 queues interleaved, % of empty drain": share_of_empty_rate(lambda n: f"q{n % 1000}"),
    }


PRODUCER = """
import sys, time, app
app.nothing.delay(0)
time.sleep(float(sys.argv[1]) - time.time())
done, end = 0, time.time() + 4
while time.time() < end:
    done += bool(app.nothing.delay(0))
print(done / 4)
"""


def wake_ups(db, site):
    """A sleeping worker on another queue asks to be woken again and again, which is the worst case for producers."""

    def rate():
        command = [sys.executable, "-c", PRODUCER, str(time.time() + 6)]
        producers = [
            subprocess.Popen(command, cwd=site.folder, env=site.environment, stdout=subprocess.PIPE) for _ in range(16)
        ]
        return sum(float(producer.communicate()[0]) for producer in producers)

    alone = rate()
    site.supervise("--queues", "other").ready()
    return {"16 producers, jobs/s": alone, "16 producers, % lost to wake-ups": 100 * (1 - rate() / alone)}


def idle(db, site):
    supervisor = site.supervise().ready()
    time.sleep(2)
    tree = [psutil.Process(supervisor.pid), *supervisor.children()]
    before = processor_seconds(tree[0])
    time.sleep(20)
    return {
        "idle, % of a core": 5 * (processor_seconds(tree[0]) - before),
        "idle, MB (sum of RSS)": sum(process.memory_info().rss for process in tree) / 1e6,
        "idle, MB (sum of PSS)": sum(process.memory_full_info().pss for process in tree) / 1e6,
    }


def bulk_memory(db, site):
    tracemalloc.start()
    ids = app.client.enqueue_all(app.nothing.job(n) for n in range(1_000_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "enqueue_all of a million, peak MB": peak / 1e6,
        "of which the ids, MB": (sys.getsizeof(ids) + 28 * len(ids)) / 1e6,
    }


def measurements():
    def run(workload, db, folder):
        with deployed(db, folder) as site:
            return workload(db, site)

    everywhere = (short_jobs, one_key, behind_a_full_key, idle, big_tables)
    for workload in (*everywhere, wake_ups, bulk_memory):
        for kind in ("postgres", "sqlite", "mariadb") if workload in everywhere else ("postgres",):
            yield workload.__name__, kind, "pysqlq", lambda db, folder, w=workload: run(w, db, folder)
