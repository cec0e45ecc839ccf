"""What every contender shares: the body of its job, and its command line (ACTION, with BENCH_URL and BENCH_JOBS)."""

import json
import os
import random
import sys
import time
from pathlib import Path

URL = os.environ["BENCH_URL"]
JOBS = int(os.environ["BENCH_JOBS"])
ACTION = sys.argv[-1]

_runs = []


def record(value):
    _runs.append((value, time.time()))
    if len(_runs) >= JOBS:
        Path("done").touch()
        Path("runs.json").write_text(json.dumps(_runs) if len(_runs) == JOBS else "more runs than jobs")


def gaps():
    """Between jobs that are to find the worker idle."""
    chance = random.Random(1)
    return [2, *(chance.uniform(0.1, 0.3) for _ in range(JOBS - 1))]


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
