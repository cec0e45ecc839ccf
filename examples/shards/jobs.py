"""The application: three shards, each a SQLite file unless EU_URL, US_URL or ASIA_URL names another database."""

import os

import billing

from pysqlq import Client

shards = {
    name: Client(os.environ.get(f"{name.upper()}_URL", f"sqlite:///{name}.db")).include(billing.tasks)
    for name in ("eu", "us", "asia")
}


def shard_of(customer: int) -> Client:
    return list(shards.values())[customer % len(shards)]
