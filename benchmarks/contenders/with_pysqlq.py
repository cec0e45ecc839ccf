import os
import sys

import probe

from pysqlq import Client, Limit, Order

client = Client(probe.URL)
RULES = {"plain": {}, "limited": {"limit": Limit(2, key="value")}, "ordered": {"order": Order("value")}}


@client.task(**RULES[os.environ.get("BENCH_SORT", "plain")])
def job(value):
    probe.record(value)


def work():
    flags = "--app", "with_pysqlq:client", "--processes", os.environ.get("BENCH_WORKERS", "1")
    os.execv(sys.executable, [sys.executable, "-m", "pysqlq", "supervise", *flags])


if __name__ == "__main__":
    if probe.ACTION != "install":
        client.status()  # connects, as the others have by now
    probe.act(client.migrate, job.delay, lambda values: client.enqueue_all(map(job.job, values)), work)
