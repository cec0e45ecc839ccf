"""What every measurement stands on: a fresh database, a folder, and counts of commits and of processor time."""

import compileall
import math
import os
import secrets
import struct
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

import pysqlq
from benchmarks.redis_server import fresh_redis
from tests.support.database import Database
from tests.support.servers import find_server


class Bench:
    def __init__(self):
        self._servers = {}
        compileall.compile_dir(Path(pysqlq.__file__).parent, quiet=1)  # as pip does; compiling at import costs memory

    def close(self):
        for server in self._servers.values():
            server.remove()

    def fresh(self, kind):
        if kind == "redis":
            return fresh_redis()
        if kind != "sqlite" and kind not in self._servers:
            self._servers[kind] = find_server(kind)
        return fresh_database(kind, self._servers.get(kind))


@contextmanager
def fresh_database(kind, server):
    name = f"bench_{secrets.token_hex(4)}"
    with tempfile.TemporaryDirectory(prefix="pysqlq-bench-") as folder:
        url = server.create_database(name) if server else f"sqlite:///{folder}/queue.db"
        if kind == "mariadb":
            server.admin(f"GRANT PROCESS ON *.* TO {name}", "SET GLOBAL innodb_monitor_enable = 'trx_rw_commits'")
        if kind == "postgres":
            server.admin("CHECKPOINT")
        os.sync()  # or the last measurement's writes would slow this one's commits
        try:
            with closing(Database(kind, url, server)) as db:
                yield db, Path(folder)
        finally:
            if server:
                server.drop_database(name)


def processor_seconds(root):
    """That of a process and all its children, living or not."""
    total = 0
    for process in (root, *root.children(recursive=True)):
        try:
            total += sum(process.cpu_times()[:4])
        except psutil.NoSuchProcess:
            continue  # Its parent has its time by now, or will soon.
    return total


def commits(db):
    """Transactions that wrote, so far."""
    if db.dialect == "redis":
        return math.nan  # It has none to count.
    if db.dialect == "postgres":
        return db.query("SELECT txid_snapshot_xmax(txid_current_snapshot())")[0][0]
    if db.dialect == "mysql":
        return db.query("SELECT count FROM information_schema.innodb_metrics WHERE name = 'trx_rw_commits'")[0][0]
    db.query("SELECT 1 FROM sqlite_schema LIMIT 1")  # keeps the WAL index, whose header counts commits, in being
    # Read by another process: closing a file here would drop this one's SQLite locks on it.
    header = subprocess.run(["head", "-c", "12", f"{db.name}-shm"], capture_output=True, check=True).stdout
    return struct.unpack("=8xI", header)[0]
