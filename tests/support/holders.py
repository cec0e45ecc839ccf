"""The things that hold an old snapshot. Each is a context, for a test's or a benchmark's database."""

import subprocess
from contextlib import closing, contextmanager

from tests.support.database import wait_until
from tests.support.replication import catch_up
from tests.support.servers import OwnServer, program

_BEGIN_READING = {
    "postgres": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    "mysql": "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
    "sqlite": "BEGIN",
}


@contextmanager
def report(db):
    with closing(db.application_connection(autocommit=True)) as connection:
        cursor = connection.cursor()
        cursor.execute(_BEGIN_READING[db.dialect])
        cursor.execute("SELECT count(*) FROM sqlq_settings")
        cursor.fetchall()
        yield connection


@contextmanager
def open_enqueue(db):
    """Its job is rolled back, unless the caller commits."""
    with closing(db.application_connection()) as connection:
        db.store_on(connection).enqueue("late", None, None)
        yield connection


@contextmanager
def dump(db):
    """A real pg_dump, which stalls since nobody reads its output."""
    with subprocess.Popen([program("pg_dump", "postgresql"), db.url], stdout=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.read(1)  # It writes nothing until it has its snapshot and its locks.
            yield process
        finally:
            process.kill()


@contextmanager
def standby(db):
    """A report on a real standby, which tells the primary of it."""
    options = "-c", "hot_standby_feedback=on", "-c", "wal_receiver_status_interval=1"
    replica = OwnServer("postgres", *options, copy_of=db.server)
    try:
        catch_up(db.server, replica)
        with closing(replica.connect(db.name)) as connection:
            connection.run_script(f"{_BEGIN_READING['postgres']}; SELECT 1")
            wait_until(lambda: any(each.kind == "standby" for each in db.store.list_holdbacks(0, 0)))
            yield connection
    finally:
        replica.remove()


def age(store):
    """Makes the next call for work take a census, as if the last ones had met many dead entries."""
    if store.link.dialect == "postgres":
        store.link.run("SELECT setval('sqlq_waste', 1000000)")
