"""pysqlq copy with a million jobs, from each database into each other."""

import json
import subprocess
import sys
import time
from contextlib import closing

from benchmarks.bench import Bench

JOBS = 1_000_000
GROUP = 5000
KINDS = ("sqlite", "postgres", "mariadb")
# A child starts with its parent's peak, so a small one in between measures the command.
MEASURED = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "pysqlq", *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
"""


def fill(db):
    """Half have finished, with results. Of the others, a tenth have unique keys and a tenth are members of batches."""
    worker = db.worker(queues=["history"])
    for first in range(0, JOBS, GROUP):
        jobs = [{"args": json.dumps([n, f"user{n}@example.com"])} for n in range(first, first + GROUP)]
        options = {"queue": "history"} if first < JOBS // 2 else {"batch": db.batch()} if first >= JOBS * 0.95 else {}
        if JOBS * 0.9 <= first < JOBS * 0.95:
            jobs = [job | {"unique_key": job["args"]} for job in jobs]
        db.store.enqueue_all(json.dumps([{"task": "mail", "options": options, "jobs": jobs}]))
        while claims := worker.claim(GROUP):
            worker.work([{"id": each, "outcome": "finished", "result": '"sent"', "run_time": 0.25} for each in claims])
    db.store.deregister(worker.id)


def copy_to_others(source, _folder):
    source.migrate()
    fill(source)
    found = {}
    with closing(Bench()) as bench:
        for kind in (kind for kind in KINDS if kind != source.kind):
            with bench.fresh(kind) as (target, _):
                command = [sys.executable, "-c", MEASURED, "copy", "--database", source.url, "--to", target.url]
                began = time.monotonic()
                megabytes = float(subprocess.check_output(command))
                found[f"a million jobs to {kind}, s"] = time.monotonic() - began
                found[f"a million jobs to {kind}, peak MB"] = megabytes
                assert target.counts() == source.counts()
    return found


def measurements():
    for kind in KINDS:
        yield "copy", kind, "pysqlq", copy_to_others
