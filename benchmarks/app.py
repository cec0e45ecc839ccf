"""The application of the workloads."""

import time

from pysqlq import Client, Limit

client = Client()


@client.task
def nothing(value=None):
    pass


@client.task
def ten_milliseconds():
    time.sleep(0.01)


@client.task(limit=Limit(1, key="key"))
def limited(key):
    pass
