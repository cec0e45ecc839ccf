"""The application of the workloads."""

import os
import random
import threading
import time

from pysqlq import Client, Debounce, Limit, Order, Rate, Snooze, current_job
from pysqlq.db.connect import connect
from pysqlq.db.url import parse_url

client = Client()
per_thread = threading.local()
FIRST_ATTEMPT = "the first attempt always fails"


@client.task
def nothing(value=None):
    pass


@client.task
def ten_milliseconds():
    time.sleep(0.01)


@client.task(limit=Limit(1, key="key"))
def limited(key):
    pass


@client.task
async def nothing_async(value=None):
    pass


@client.task(order=Order("key"))
def ordered(key):
    pass


@client.task(fair_key="key")
def fair(key):
    pass


@client.task(debounce=Debounce(0, key="key"))
def debounced(key):
    pass


@client.task(expires_in=3600)
def expiring(number):
    pass


@client.task(limit=Limit(2, key="key"))
def two_at_once(key):
    pass


@client.task(rate=Rate(10_000_000, per=60))
def rated(value):
    pass


@client.task(unique_key="value")
def unique(value):
    pass


@client.task(max_attempts=1)
def failing(value):
    raise ValueError(value)


@client.task(retry_in=0)
def retried(value):
    if current_job().attempt == 1:
        raise ValueError(FIRST_ATTEMPT)


@client.task
def timed(key, sent_at=None):
    if sent_at:
        pickup = time.monotonic() - sent_at
        with open("pickups", "a") as pickups:
            pickups.write(f"{pickup}\n")


timed_limited = client.task(timed.definition.function, name="timed_limited", limit=Limit(2, key="key"))
timed_ordered = client.task(timed.definition.function, name="timed_ordered", order=Order("key"))
timed_alone = client.task(timed.definition.function, name="timed_alone", limit=Limit(1))


@client.task(retry_in=0.01)
def timed_retried(key, sent_at=None):
    if current_job().attempt == 1:
        timed.definition.function(key, sent_at)
        raise ValueError(FIRST_ATTEMPT)


@client.task
def callback():
    pass


@client.task
def one_more():
    return sum(current_job().inputs) + 1


@client.task
def stepped(steps, size=0):
    job = current_job()
    for number in range(steps):
        job.step(f"step {number}", lambda: "x" * size or None)


@client.task
async def stepped_async(steps):
    job = current_job()
    for number in range(steps):
        await job.astep(f"step {number}", lambda: None)


@client.task
def checkpointed(steps):
    job = current_job()
    for number in range(job.last_checkpoint or 0, steps):
        job.checkpoint(number + 1)


@client.task
def spawning(children):
    job = current_job()
    job.join("all", job.step("spawn", client.enqueue_all, map(nothing.job, range(children))))


@client.task
def ticking(ticks):
    for _ in range(ticks):
        time.sleep(random.uniform(0.2, 0.3))
        current_job().set_progress(time.time())


@client.task
def counting(calls):
    job = current_job()
    for done in range(calls):
        job.set_progress({"done": done, "total": calls})


@client.task
def receiving():
    current_job().receive("go")


@client.task
def sleeping():
    current_job().sleep("a month", "30 days")


@client.task
def writing(value, completes=False):
    if not hasattr(per_thread, "link"):
        per_thread.link = connect(parse_url(client.settings.database), 60)
    with per_thread.link.atomic():
        per_thread.link.run("INSERT INTO payments VALUES (:value)", {"value": value})
        if completes:
            current_job().complete(per_thread.link)


completing = client.task(writing.definition.function, name="completing", transactional=True)


@client.task
def stamped(_number):
    began = time.monotonic()
    time.sleep(0.001)
    with open("runs", "a") as runs:
        runs.write(f"{began} {time.monotonic()}\n")


@client.task
def refusable(number):
    """The first job to find the file named refuse pauses the task, as one would that got a 429."""
    try:
        os.remove("refuse")
    except FileNotFoundError:
        return stamped(number)
    with open("refused", "w") as refused:
        refused.write(str(time.monotonic()))
    raise Snooze(60, pause_key=True)
