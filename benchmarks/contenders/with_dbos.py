"""DBOS has no batches or dependencies, so workflows wait for and enqueue one another."""

import os
import threading
import time

import probe
from dbos import DBOS, SetWorkflowID

QUEUE = "jobs"
MEMBERS = int(os.environ.get("BENCH_MEMBERS", "0"))
STEPS = int(os.environ.get("BENCH_STEPS", "0"))
CONCURRENCY = int(os.environ.get("BENCH_THREADS", "500"))  # Of 8, 32, 100 and 500, that drained plain jobs fastest.
POLLING_INTERVAL = 0.05  # The default is a second, for queues and for results.

# This version has no admin server.
DBOS(config={"name": "bench", "system_database_url": probe.URL, "log_level": "WARNING", "enable_otlp": False})


@DBOS.workflow()
def job(value):
    probe.record(value)


@DBOS.workflow()
def parent(value):
    """Its members are enqueued beforehand, as the other queues' are, so that enqueueing them is not timed."""
    for member in range(value - MEMBERS, value):
        DBOS.retrieve_workflow(str(member), existing_workflow=False).get_result(polling_interval_sec=POLLING_INTERVAL)
    probe.record(value)


@DBOS.workflow()
def link(value):
    """Enqueueing the next link, and waking the queue, spares it any polling."""
    probe.record(value)
    if value + 1 < probe.JOBS:
        DBOS.enqueue_workflow(QUEUE, link, value + 1)
        DBOS.wake_queue(QUEUE)


@DBOS.step()
def step():
    pass


@DBOS.workflow()
def stepped(value):
    probe.record(value)
    for _ in range(STEPS):
        step()


@DBOS.workflow()
def spawning(value):
    probe.record(value)
    for child in [DBOS.enqueue_workflow(QUEUE, job, number) for number in range(value)]:
        child.get_result(polling_interval_sec=POLLING_INTERVAL)


def enqueue(workflow, value):
    with SetWorkflowID(str(value)):
        DBOS.enqueue_workflow(QUEUE, workflow, value)


if probe.ACTION != "work":
    DBOS.listen_queues([])
DBOS.launch()
started = time.perf_counter()
if probe.ACTION == "install":
    DBOS.register_queue(QUEUE, worker_concurrency=CONCURRENCY, polling_interval_sec=POLLING_INTERVAL)
elif probe.ACTION in ("plain", "stepped"):
    for number in range(probe.JOBS):
        enqueue(job if probe.ACTION == "plain" else stepped, number)
elif probe.ACTION == "batches":
    # A parent is queued behind its members, so waiting parents can't take every place.
    for number in range(probe.JOBS):
        enqueue(parent if number % (MEMBERS + 1) == MEMBERS else job, number)
elif probe.ACTION == "spawning":
    enqueue(spawning, probe.JOBS - 1)
elif probe.ACTION == "chain":
    enqueue(link, 0)
else:
    threading.Event().wait()
print(time.perf_counter() - started)
DBOS.destroy()
