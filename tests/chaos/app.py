"""The application of a chaos run. Each job writes to a ledger file that the queue knows nothing about.

It has two releases. The new one adds a task, and gives another a limit.
"""

import asyncio
import os
import signal
import time
from contextlib import closing, suppress

import psutil

from pysqlq import Client, Debounce, JobFailed, Limit, Order, Rate, Snooze, current_job
from pysqlq.db.connect import connect
from pysqlq.db.url import parse_url

LIMIT = 2
PAUSE = 1.5
HOLD = float(os.environ.get("APP_HOLD", "0.01"))  # A limited job runs for this long.
IS_NEW = os.environ.get("APP_RELEASE") == "new"

client = Client()


def identity(process):
    """A long run uses up the system's process ids, so an id alone can stand for several workers."""
    return f"{process.pid}@{process.create_time():.2f}"


WORKER = identity(psutil.Process())


def write(event, token, key="-"):
    job = current_job()
    with open("ledger", "a") as ledger:
        ledger.write(f"{event} {job.id} {job.attempt} {token} {key} {WORKER} {time.monotonic()}\n")


@client.task
def plain(token):
    write("start", token)
    write("end", token)


@client.task(limit=Limit(LIMIT, key="key"))
def limited(token, key):
    write("start", token, key)
    time.sleep(HOLD)
    write("end", token, key)


@client.task(retry_in=0.2)
def flaky(token):
    write("start", token)
    if current_job().attempt == 1:
        raise RuntimeError("on purpose")
    write("end", token)


@client.task
async def awaited(token):
    write("start", token)
    await asyncio.sleep(0.02)
    write("end", token)


@client.task(rate=Rate(5, per=1))
def crasher(token):
    write("start", token)
    write("crash", token)
    os.kill(os.getpid(), signal.SIGKILL)


@client.task
def merge(token):
    write("start", token)
    write("inputs", token, "-".join(map(str, ["of", *current_job().inputs])))
    write("end", token)


@client.task
def fetch(token):
    plain(token)
    return token


@client.task(order=Order("key"), retry_in=0.05)
def ordered(token, key):
    write("start", token)
    write("turn", token, key)
    if token % 7 == 0 and current_job().attempt == 1:
        raise RuntimeError("on purpose")
    write("end", token)


@client.task(transactional=True, retry_in=0.1, max_attempts=1000)
def paying(token):
    """Its own connection meets the faults too, and may cost it attempts. Some of these jobs fail after their commit."""
    write("start", token)
    with closing(connect(parse_url(client.settings.database), 30)) as link, link.atomic():
        link.run("INSERT INTO payments VALUES (:token)", {"token": token})
        current_job().complete(link)
        time.sleep(0.02 if link.dialect != "sqlite" else 0)
    time.sleep(0.02)
    if token % 5 == 0:
        raise RuntimeError("on purpose")


@client.task(retry_in=0.1, max_attempts=1000)
def journey(token):
    """A fault that meets its enqueue may cost it an attempt."""
    job = current_job()
    write("run", token)

    def work(name):
        write("step", token, name)
        return f"{name}:{os.getpid()}:{time.monotonic()}"

    def refuse():
        raise LookupError(work("card"))

    try:
        job.step("card", refuse)
    except LookupError as error:
        write("stored", token, job.step("first", work, "first"))
        write("stored", token, str(error))
    job.sleep("nap", 0.1)
    children = job.step("spawn", client.enqueue_all, [fetch.job(token), fetch.job(token)])
    with suppress(JobFailed):  # Faults may have killed a child too often.
        for child, result in zip(children, job.join("legs", children), strict=True):
            write("joined", token, f"{child}:{result}")
    for number in range(job.last_checkpoint or 0, 3):
        work(f"loop{number}")
        job.checkpoint(number + 1)
        write("stored", token, f"loop{number}:")
    write("payload", token, job.receive("go") if token % 2 else job.receive_any("any", ["never", "go"])[1])
    write("end", token)


@client.task(
    order=Order("key", group="ordered"),
    limit=Limit(LIMIT),
    rate=Rate(100),
    fair_key=lambda token, key: token % 5,
    expires_in=86400,
)
def blended(token, key):
    """It has nearly every feature at once, and is also enqueued as a member that comes after another."""
    job = current_job()
    write("run", token)
    write("turn", token, key)
    write("stored", token, job.step("first", lambda: f"first:{os.getpid()}:{time.monotonic()}"))
    job.sleep("nap", 0.01)
    limited(token, "blended")


@client.task(debounce=Debounce(0.05, key="key"), limit=Limit(LIMIT), fair_key="key", expires_in=86400, retry_in=0.3)
def redrawn(token, key):
    """Some of these await a retry while newer arguments come."""
    write("draw", token, key)
    if token % 3 == 0 and current_job().attempt == 1:
        raise RuntimeError("on purpose")
    limited(token, "redrawn")


@client.task(limit=Limit(LIMIT, key="key"))
def refused(token, key):
    """Now and then one of these pauses its key."""
    if token % 8 == 0 and not current_job().last_checkpoint:
        current_job().checkpoint(1)
        raise Snooze(PAUSE, pause_key=True)
    limited(token, key)


client.task(plain.definition.function, name="stoppable")
client.task(limited.definition.function, name="report", queue="reports")
client.task(plain.definition.function, name="debounced", debounce=Debounce(0.3, max_wait=1))
client.task(plain.definition.function, name="fair", fair_key=lambda token: token % 5)
client.task(
    plain.definition.function, name="expiring", expires_in=lambda token: 86400 if token % 2 else 0.001, wait=0.01
)
client.task(limited.definition.function, name="newly_limited", limit=Limit(LIMIT, key="key") if IS_NEW else None)
if IS_NEW:
    client.task(plain.definition.function, name="new_task")
