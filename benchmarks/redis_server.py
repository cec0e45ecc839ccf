"""A Redis at its defaults, for the peers that need one. It stands where a database does for the others."""

import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.support.database import wait_until
from tests.support.servers import free_port, program


class Redis(NamedTuple):
    url: str
    server: subprocess.Popen
    dialect: str = "redis"


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def fresh_redis():
    port = free_port()
    command = [program("redis-server", "redis-server"), "--bind", "127.0.0.1", "--port", str(port)]
    with (
        tempfile.TemporaryDirectory(prefix="pysqlq-bench-") as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server,
    ):
        try:
            wait_until(lambda: answers(port))
            yield Redis(f"redis://127.0.0.1:{port}/0", server), Path(folder)
        finally:
            server.kill()
