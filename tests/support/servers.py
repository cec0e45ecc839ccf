"""Throwaway database servers on loopback. They have their default, durable settings unless a caller says otherwise."""

import fcntl
import os
import pwd
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from pysqlq import DatabaseError
from pysqlq.db.connect import connect
from pysqlq.db.url import parse_url

# These spare a server the work of outlasting a power cut. They change no lock, plan or answer.
NOT_DURABLE = {
    "postgres": ["--fsync=off", "--full_page_writes=off"],
    "mariadb": ["--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0"],
    # The binary log stays on, with all that it forbids an ordinary user, but no row is written to it.
    "mysql": ["--innodb-flush-log-at-trx-commit=0", "--binlog-do-db=none"],
}
MEMORY = Path("/dev/shm")
ROOM_FOR_BACKLOGS = 12 * 2**30


class NotInstalled(Exception):
    pass


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name, package):
    folders = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), os.environ["PATH"], "/usr/sbin"]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if not found:
        raise NotInstalled(f"{name} is not installed; on Debian: apt-get install {package}")
    return found


def unprivileged():
    """Popen arguments for programs that refuse to run as root."""
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid} if os.geteuid() == 0 else {}


def memory_if_roomy():
    """A folder whose files never reach a disk, or None for the usual temporary folder."""
    if not os.access(MEMORY, os.W_OK):
        return None
    return (
        MEMORY if min(shutil.disk_usage(MEMORY).free, psutil.virtual_memory().available) > ROOM_FOR_BACKLOGS else None
    )


def server_folder(inside=None):
    folder = Path(tempfile.mkdtemp(prefix="pysqlq-test-", dir=inside))
    if owner := unprivileged():
        os.chown(folder, owner["user"], owner["group"])
    return folder


class Server:
    """Reached through the URL of a user who may create databases and users."""

    def __init__(self, kind, admin_url):
        self.kind = kind
        self.admin_url = admin_url

    def connect(self, database=None):
        return connect(parse_url(self.url(database) if database else self.admin_url), 120)

    def admin(self, *statements, database=None):
        connection = self.connect(database)
        try:
            for statement in statements:
                connection.run_script(statement)
        finally:
            connection.close()

    def url(self, database, user=None):
        parts = urlsplit(self.admin_url)
        netloc = f"{user}:secret-word@{parts.netloc.rpartition('@')[2]}" if user else parts.netloc
        return parts._replace(netloc=netloc, path=f"/{database}").geturl()

    def create_user(self, name):
        if self.kind == "postgres":
            self.admin(f"CREATE USER {name} PASSWORD 'secret-word'")
        else:
            self.admin(f"CREATE USER {name} IDENTIFIED BY 'secret-word'")

    def create_database(self, name):
        """Owned by an ordinary user of the same name, as on a hosted database."""
        self.create_user(name)
        if self.kind == "postgres":
            self.admin(f"CREATE DATABASE {name} OWNER {name}")
        else:
            self.admin(f"CREATE DATABASE {name}", f"GRANT ALL ON {name}.* TO {name}")
        return self.url(name, name)

    def drop_database(self, name):
        self.admin(f"DROP DATABASE {name}{' WITH (FORCE)' * (self.kind == 'postgres')}", f"DROP USER {name}")

    def remove(self):
        pass


class OwnServer(Server):
    def __init__(self, kind, *options, address="127.0.0.1", copy_of=None, durable=True, joins_cluster=False):
        """copy_of is a PostgreSQL server, whose standby this one becomes. A cluster sends its data to a new node."""
        self.port = free_port()
        scheme = "postgresql://postgres" if kind == "postgres" else "mysql://root"
        super().__init__(kind, f"{scheme}@127.0.0.1:{self.port}/{'postgres' if kind == 'postgres' else 'mysql'}")
        self.folder = server_folder(None if durable else memory_if_roomy())
        self._user = {} if kind == "mysql" else unprivileged()
        try:
            install, self._command = getattr(self, f"_{kind}")(self.folder / "data", address)
        except NotInstalled:
            shutil.rmtree(self.folder)
            raise
        self._command += [*([] if durable else NOT_DURABLE[kind]), *options]
        if copy_of:
            install = [program("pg_basebackup", "postgresql"), "-d", copy_of.admin_url, "-D", self.folder / "data"]
            install += ["--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        if joins_cluster:
            install = ["mkdir", self.folder / "data"]
        if kind == "mysql" and "PYSQLQ_TEST_MYSQL_TEMPLATE" in os.environ:
            self._install_through(Path(os.environ["PYSQLQ_TEST_MYSQL_TEMPLATE"]), install)
        else:
            self._install(install)
        if kind == "postgres":
            with (self.folder / "data" / "pg_hba.conf").open("a") as rules:
                rules.write("host all all samenet scram-sha-256\n")
        self.start()

    def _install(self, command):
        subprocess.run(command, check=True, capture_output=True, cwd=self.folder, **self._user)

    def _install_through(self, template, command):
        """An emulated MySQL takes half a minute to make its data folder, so the first leaves a copy for the others."""
        with template.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if template.exists():
                shutil.copytree(template, self.folder / "data")
            else:
                self._install(command)
                shutil.copytree(self.folder / "data", template)

    def _postgres(self, data, address):
        install = [
            program("initdb", "postgresql"),
            "-N",
            "-U",
            "postgres",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--locale=C",
            data,
        ]
        listen = ",".join({"127.0.0.1", address})
        return install, [
            program("postgres", "postgresql"),
            "-D",
            data,
            "-p",
            str(self.port),
            "-h",
            listen,
            "-k",
            self.folder,
        ]

    def _innodb_options(self, data, address):
        listen = ",".join({"127.0.0.1", address})
        return [
            f"--datadir={data}",
            f"--tmpdir={self.folder}",  # a server that starts deletes the temporary tables that it finds there
            f"--port={self.port}",
            f"--bind-address={listen}",
            f"--socket={self.folder}/socket",
        ]

    def _mariadb(self, data, address):
        install = [
            program("mariadb-install-db", "mariadb-server"),
            "--no-defaults",
            f"--datadir={data}",
            "--skip-test-db",
        ]
        server = [
            program("mariadbd", "mariadb-server"),
            "--no-defaults",
            "--skip-name-resolve",
            "--loose-innodb-snapshot-isolation=ON",  # It is the default from 11.6.2, and only ever refuses more.
            *self._innodb_options(data, address),
        ]
        return [*install, f"--tmpdir={self.folder}", "--auth-root-authentication-method=normal"], server

    def _mysql(self, data, address):
        if "PYSQLQ_TEST_MYSQLD" not in os.environ:
            raise NotInstalled("set PYSQLQ_TEST_MYSQLD to the command of Oracle's mysqld; .ci/install-mysql prints one")
        mysqld = [
            *shlex.split(os.environ["PYSQLQ_TEST_MYSQLD"]),
            "--no-defaults",
            f"--user={pwd.getpwuid(os.getuid())[0]}",
        ]
        # An emulator lacks the calls for the first, and the time for the rest. A commit still outlasts a killed server.
        mysqld += ["--innodb-use-native-aio=0", "--performance-schema=0", "--innodb-log-writer-threads=OFF"]
        mysqld += ["--innodb-spin-wait-delay=0", "--innodb-doublewrite=OFF", "--sync-binlog=0"]
        mysqld += ["--innodb-flush-log-at-trx-commit=2"]
        return [*mysqld, "--initialize-insecure", f"--tmpdir={self.folder}", f"--datadir={data}"], [
            *mysqld,
            "--mysqlx=0",
            *self._innodb_options(data, address),
        ]

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                self._command, stdout=log, stderr=log, cwd=self.folder, start_new_session=True, **self._user
            )
        while True:
            try:
                return self.admin()
            except DatabaseError:
                assert self._process.poll() is None, (self.folder / "log").read_text()
                time.sleep(0.05)

    @property
    def pid(self):
        return self._process.pid

    def crash(self):
        self._process.send_signal(signal.SIGSTOP)  # so that it starts no child meanwhile
        family = psutil.Process(self._process.pid).children(recursive=True)
        if self.kind == "postgres":  # its immediate mode skips the checkpoint, as a crash does, but frees shared memory
            self._process.send_signal(signal.SIGQUIT)
            self._process.send_signal(signal.SIGCONT)
        else:
            self._process.kill()
        self._process.wait()
        psutil.wait_procs(family, timeout=10)

    def remove(self):
        if self._process.poll() is None:
            self.crash()
        shutil.rmtree(self.folder)


def find_server(kind, *, durable=True):
    url = os.environ.get(f"PYSQLQ_TEST_{kind.upper()}_URL")
    return Server(kind, url) if url else OwnServer(kind, durable=durable)
