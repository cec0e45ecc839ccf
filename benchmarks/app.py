"""The application of the workloads."""

import time

from pysqlq import Client, Debounce, Limit, Order, Rate, current_job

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


@client.task
async def nothing_async(value=None):
    pass


@client.task(order=Order("key"))
def ordered(key):
    pass


@client.task(fair_key="key")
def fair(key):
    pass


@client.task(debounce=Debounce(0, key="key"))
def debounced(key):
    pass


@client.task(expires_in=3600)
def expiring(number):
    pass


@client.task(limit=Limit(2, key="key"))
def two_at_once(key):
    pass


@client.task(rate=Rate(10_000_000, per=60))
def rated(value):
    pass


@client.task(unique_key="value")
def unique(value):
    pass


@client.task(max_attempts=1)
def failing(value):
    raise ValueError(value)


@client.task
def callback():
    pass


@client.task
def one_more():
    return sum(current_job().inputs) + 1
