"""What every contender shares: the body of its job, and its command line (ACTION, with BENCH_URL and BENCH_JOBS)."""

import json
import os
import random
import sys
import time
from pathlib import Path

URL = os.environ["BENCH_URL"]
JOBS = int(os.environ["BENCH_JOBS"])
RATE = int(os.environ.get("BENCH_RATE", "0"))  # This is set on an ordinary day, when each job's value is its time.
ACTION = sys.argv[-1]

_runs = []
_pickups = os.open("pickups", os.O_WRONLY | os.O_APPEND | os.O_CREAT) if RATE else None


def record(value):
    if RATE:  # Several processes may be working.
        os.write(_pickups, b"%f\n" % (time.time() - value))
        return
    _runs.append((value, time.time()))
    if len(_runs) >= JOBS:
        Path("done").touch()
        Path("runs.json").write_text(json.dumps(_runs) if len(_runs) == JOBS else "more runs than jobs")


def gaps():
    """The time to wait before each job. Without a rate, each is to find the worker idle."""
    chance, due_at = random.Random(1), time.monotonic()
    for number in range(JOBS):
        if RATE:
            due_at += chance.expovariate(RATE)
        else:
            due_at += chance.uniform(0.1, 0.3) if number else 2
        yield max(due_at - time.monotonic(), 0)


def act(install, enqueue, enqueue_all, work):
    started = time.perf_counter()
    if ACTION == "single":
        for number in range(JOBS):
            enqueue(number)
    elif ACTION == "trickle":
        for gap in gaps():
            time.sleep(gap)
            enqueue(time.time())
    elif ACTION == "bulk":
        enqueue_all(range(JOBS))
    else:
        {"install": install, "work": work}[ACTION]()
    print(time.perf_counter() - started)
