"""Enqueues from Python and by plain SQL, runs the real supervisor, and shows what came of it."""

import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path

from shop import charge, client, send_receipt, sync_stock


def pysqlq(*arguments):
    print(f"\n$ pysqlq {' '.join(arguments)}", flush=True)
    command = [sys.executable, "-m", "pysqlq", *arguments]
    subprocess.run(command, cwd=Path(__file__).parent, stderr=subprocess.STDOUT, check=True)


with tempfile.TemporaryDirectory() as folder:
    os.environ.update(PYSQLQ_DATABASE_URL=f"sqlite:///{folder}/shop.db", PYSQLQ_APP="shop:client")
    pysqlq("migrate")

    print("\nFrom Python: a charge that fails once, a receipt, and a stock sync.")
    charge.delay(1)
    send_receipt.delay(1, Decimal("19.90"))
    sync_stock.delay("north")

    with closing(sqlite3.connect(f"{folder}/shop.db")) as database:
        statement = """INSERT INTO sqlq_enqueue VALUES ('sync_stock', '{"shop": "north"}', NULL)"""
        print(f"By plain SQL: {statement}")
        with database:
            database.execute(statement)

        pysqlq("supervise", "--exit-on-complete")
        print("\nSELECT id, task, state, attempts, result FROM sqlq_jobs")
        for row in database.execute("SELECT id, task, state, attempts, result FROM sqlq_jobs"):
            print("{:<3}{:<14}{:<10}{:<3}{}".format(*row))
    client.close()
