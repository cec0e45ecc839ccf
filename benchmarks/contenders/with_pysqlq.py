import os
import sys

import probe

from pysqlq import Client

client = Client(probe.URL)


@client.task
def job(value):
    probe.record(value)


def work():
    os.execv(sys.executable, [sys.executable, "-m", "pysqlq", "supervise", "--app", "with_pysqlq:client"])


if __name__ == "__main__":
    if probe.ACTION != "install":
        client.status()  # connects, as the others have by now
    probe.act(client.migrate, job.delay, lambda values: client.enqueue_all(map(job.job, values)), work)
