"""Charges customers on three SQLite shards, while one of them is lost for a time."""

import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from pysqlq import EnqueueError, JobHandle

PYSQLQ = [sys.executable, "-m", "pysqlq"]


def charge_each(customers: range) -> list[JobHandle[str]]:
    from billing import charge
    from jobs import shard_of

    handles = []
    for customer in customers:
        try:
            handles.append(charge.using(client=shard_of(customer)).delay(customer, 500))
        except EnqueueError as error:
            print(f"Customer {customer} must try again: {error}", flush=True)
    return handles


def show(handles: list[JobHandle[str]]) -> None:
    for handle in handles:
        print("Charged", handle.wait(timeout=60), flush=True)


with tempfile.TemporaryDirectory() as folder:
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    os.environ["PYSQLQ_CONFIG"] = str(Path(__file__).resolve().with_name("pysqlq.toml"))
    os.environ |= {f"{name}_URL": f"sqlite:///{folder}/{name.lower()}.db" for name in ("EU", "US", "ASIA")}
    subprocess.run([*PYSQLQ, "migrate"], check=True)
    eu, us, asia = charge_each(range(3))

    with closing(sqlite3.connect(f"{folder}/asia.db")) as stuck:
        print("A stuck transaction now keeps everyone from writing to asia.", flush=True)
        stuck.execute("BEGIN IMMEDIATE")
        supervisor = subprocess.Popen([*PYSQLQ, "supervise", "--log-level", "warning"])
        try:
            show([eu, us, *charge_each(range(3, 6))])
            print("Now asia is back, and its job has waited.", flush=True)
            stuck.rollback()
            show([asia])
        finally:
            supervisor.terminate()
    sys.exit(supervisor.wait())
