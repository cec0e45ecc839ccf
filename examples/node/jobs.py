"""The Python side: it declares the limit, which binds the Node.js worker too."""

import time

from pysqlq import Client, Limit

client = Client()


@client.task(limit=Limit(2, key="account"))
def sync(account: int) -> str:
    print(f"start {account} {time.time_ns() // 10**6}\n", end="", flush=True)
    time.sleep(0.05)
    print(f"end {account} {time.time_ns() // 10**6}\n", end="", flush=True)
    return "synced by Python"
