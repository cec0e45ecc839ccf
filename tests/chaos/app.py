"""The application of a chaos run. Each job writes to a ledger file that the queue knows nothing about."""

import os
import time

from pysqlq import Client, Limit, current_job

LIMIT = 2

client = Client()


def write(event, token, key="-"):
    job = current_job()
    with open("ledger", "a") as ledger:
        ledger.write(f"{event} {job.id} {job.attempt} {token} {key} {os.getpid()} {time.monotonic()}\n")


@client.task
def plain(token):
    write("start", token)
    write("end", token)


@client.task(limit=Limit(LIMIT, key="key"))
def limited(token, key):
    write("start", token, key)
    time.sleep(0.01)
    write("end", token, key)


@client.task(retry_in=0.2)
def flaky(token):
    write("start", token)
    if current_job().attempt == 1:
        raise RuntimeError("on purpose")
    write("end", token)
