"""One process of Absurd's own worker, whose threads share a connection."""

import os
import subprocess
import sys
import time
from pathlib import Path

import probe
from absurd_sdk import Absurd

STEPS = int(os.environ["BENCH_STEPS"])

app = Absurd(probe.URL)


@app.register_task(name="job")
def job(value, context):
    probe.record(value)
    for number in range(STEPS):
        context.step(f"step {number}", lambda: None)


started = time.perf_counter()
if probe.ACTION == "install":
    subprocess.run([Path(sys.executable).with_name("absurdctl"), "init", "-d", probe.URL], check=True)
    app.create_queue()
elif probe.ACTION == "stepped":
    for number in range(probe.JOBS):
        app.spawn("job", number)
else:
    app.start_worker(concurrency=int(os.environ["BENCH_THREADS"]), batch_size=int(os.environ["BENCH_BATCH"]))
print(time.perf_counter() - started)
