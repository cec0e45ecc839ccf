"""The application that process tests run. Its jobs note what they do in the file `events`."""

import asyncio
import ctypes
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from pysqlq import Client, JobCancelled, Limit, Rate, Snooze, current_job

client = Client()


def note(event, **facts):
    with open("events", "a") as events:
        events.write(json.dumps({"event": event, "pid": os.getpid(), "at": time.monotonic(), **facts}) + "\n")


def note_job(event, **facts):
    job = current_job()
    note(event, id=job.id, attempt=job.attempt, due=job.run_at.timestamp(), **facts)


def wait_for_latch(latch, check=lambda: None):
    while not os.path.exists(f"latch-{latch}"):
        check()
        time.sleep(0.005)


@client.task
def nothing(*args):
    pass


@client.task
def echo(*args, **kwargs):
    return {"args": list(args), "kwargs": kwargs}


@client.task
def add(a, b):
    return a + b


@client.task
def mark(label=None):
    note_job("mark", label=label)


@client.task
def nap(seconds=0.02, key=None):
    note_job("start", key=key)
    time.sleep(seconds)
    note_job("end", key=key)


@client.task
def hold(latch="go"):
    note_job("start")
    wait_for_latch(latch)
    note_job("end")


@client.task
def hold_politely(latch="go"):
    note_job("start")
    wait_for_latch(latch, current_job().raise_if_stop_requested)


@client.task
async def hold_async(latch="go"):
    note_job("start", loop=id(asyncio.get_running_loop()))
    try:
        while not os.path.exists(f"latch-{latch}"):
            await asyncio.sleep(0.05)
    finally:
        note_job("end")


@client.task
async def block_the_loop():
    note_job("start")
    time.sleep(3600)


@client.task
def hold_the_gil(seconds):
    note_job("start")
    ctypes.PyDLL(None).sleep(seconds)
    note_job("end")


@client.task
def spin():
    note_job("start")
    while True:
        pass


@client.task
def crash():
    note_job("crash")
    os.kill(os.getpid(), signal.SIGKILL)


@client.task(retry_in=0.01)
def fail_until(attempt):
    note_job("try")
    if current_job().attempt < attempt:
        raise ValueError(f"attempt {current_job().attempt}")
    return "at last"


@client.task(max_attempts=1)
def misbehave(how):
    note_job("try")
    if how == "exit":
        sys.exit(3)
    if how == "unformattable":
        raise SyntaxError("odd", ("file", 1, 1, b"bytes"))
    if how == "unasked stop":
        raise JobCancelled
    if how == "object":
        return object()
    if how == "huge result":
        return "x" * 3_000_000
    raise ValueError({"huge": "x" * 20_000_000, "nul": "a\0b", "surrogate": "a\ud800b"}[how])


@client.task
def snooze_once():
    if not os.path.exists("latch-snoozed"):
        open("latch-snoozed", "w").close()
        raise Snooze(0.05)
    return current_job().attempt


size = int(os.environ.get("APP_LIMIT", "1"))
limit = Limit(size, key="key") if size else None

client.task(hold.definition.function, name="hold_once", rerun_interrupted=False)
client.task(nap.definition.function, name="limited_nap", limit=limit, max_attempts=1)
client.task(nap.definition.function, name="rated_nap", rate=Rate(10, per=0.5))


@client.task(limit=limit)
def limited_hold(latch="go", key="one"):
    hold(latch)


@client.task
def terminate_a_fork():
    note_job("start")
    process = multiprocessing.get_context("fork").Process(target=lambda: (note("forked"), time.sleep(3600)))
    process.start()
    while "forked" not in Path("events").read_text():
        time.sleep(0.005)
    process.terminate()
    process.join()


@client.task
def run_a_program():
    with subprocess.Popen(["sleep", "3600"]) as program:
        note_job("start", program=program.pid)


def chore(label):
    note("chore", label=label)
