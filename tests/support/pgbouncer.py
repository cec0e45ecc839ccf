"""A real PgBouncer, by default in transaction mode, in front of a test's database."""

import shutil
import subprocess
from contextlib import contextmanager

import psutil

from tests.support.database import wait_until
from tests.support.proxy import through_port
from tests.support.servers import free_port, program, server_folder, unprivileged


@contextmanager
def behind_pgbouncer(db, pool_size, mode="transaction"):
    command, port, folder = program("pgbouncer", "pgbouncer"), free_port(), server_folder()
    (folder / "users").write_text(f'"{db.name}" "secret-word"\n')
    (folder / "ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={db.link.connection.info.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\npool_mode = {mode}\n"
        f"default_pool_size = {pool_size}\nserver_round_robin = 1\nauth_type = plain\nauth_file = {folder}/users\n"
    )
    with subprocess.Popen([command, "-q", folder / "ini"], **unprivileged()) as process:
        try:
            wait_until(lambda: psutil.Process(process.pid).net_connections())
            yield through_port(db.url, port)
        finally:
            process.kill()
    shutil.rmtree(folder)
