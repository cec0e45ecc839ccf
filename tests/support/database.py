"""A test's view of one real database."""

import itertools
import json
import platform
import re
import sqlite3
import time
from contextlib import closing, contextmanager, suppress

import psycopg
import pymysql

from pysqlq.db import scripts
from pysqlq.db.connect import borrow, connect
from pysqlq.db.install.migrate import migrate
from pysqlq.db.url import parse_url
from pysqlq.store import Store
from tests.support.servers import OwnServer

START = 1_800_000_000  # 2027-01-15T08:00:00Z


def wait_until(condition, timeout=60):
    started = time.monotonic()
    while True:
        asked_at = time.monotonic()
        if result := condition():
            return result
        assert time.monotonic() < started + timeout, "the condition never came true"
        # A costly condition, such as a count of many jobs, must leave the processor to the work that it waits for.
        # So must a long wait.
        time.sleep(min(max(4 * (time.monotonic() - asked_at), min((asked_at - started) / 10, 0.05), 0.01), 0.1))


class Database:
    def __init__(self, kind, url, server=None, link=None):
        """link is a connection that an earlier test has handed on."""
        self.kind = kind
        self.url = url
        self.server = server
        self.dialect = parse_url(url).dialect
        self.name = parse_url(url).database
        self.is_emulated = kind == "mysql" and platform.machine() != "x86_64"  # It is then some twenty times slower.
        self.now = None
        self._opened = []
        self._process_ids = itertools.count(1)
        self._link = link or connect(parse_url(url), 120)
        self._may_be_altered = False
        self.store = Store(self._link)

    @property
    def link(self):
        """A test may do anything to the session through this, so the connection then serves no later test."""
        self._may_be_altered = True
        return self._link

    def reconnect(self):
        """The new connection has no cached plans."""
        self._opened.append(self._link)
        self._link = connect(parse_url(self.url), 120)
        self.store = Store(self._link)
        if self.now is not None:
            self.set_clock(self.now)

    def connect(self):
        self._opened.append(connect(parse_url(self.url), 120))
        return self._opened[-1]

    def migrate(self, **options):
        return migrate(parse_url(self.url), **options)

    def application_connection(self, *, autocommit=False, through=None):
        """The driver's own, at its defaults. through is a proxy."""
        address = through.url if through else self.url
        url = parse_url(address)
        if self.dialect == "sqlite":
            opened = sqlite3.connect(
                url.database, timeout=60, isolation_level=None if autocommit else "", check_same_thread=False
            )
        elif self.dialect == "postgres":
            opened = psycopg.connect(address, autocommit=autocommit)
        else:
            opened = pymysql.connect(
                host=url.host,
                port=url.port,
                user=url.user,
                password=url.password,
                database=url.database,
                autocommit=autocommit,
                ssl_disabled=bool(through),  # A proxy's traps must be able to read the calls.
            )
        self._opened.append(opened)
        return opened

    def store_on(self, connection):
        """The operations, in the transaction of an application's connection."""
        return Store(borrow(connection))

    def close(self):
        if link := self.hand_on():
            link.close()

    def hand_on(self):
        """Ends the test's use of the database. Returns the main connection, still open, if it is as good as new."""
        for connection in self._opened:
            with suppress(pymysql.Error):
                connection.close()
        if self.now is not None and self.dialect != "mysql":
            self._link.run_script(scripts.definition(scripts.files(self.dialect)["clock"]))
        if self._may_be_altered or not (self._link.is_usable() and self._link.autocommits()):
            self._link.close()
            return None
        if self.now is not None and self.dialect == "mysql":
            self._link.run_script("SET timestamp = DEFAULT")
        return self._link

    def empty(self):
        tables = [
            "job_rows",
            "slots",
            "processes",
            "process_queues",
            "pauses",
            "queues",
            "tasks",
            "schedules",
            "changes",
        ]
        tables += ["declarations", "unknown_tasks", "tallies", "task_stats", "deaths", "forms", *self._tie_tables()]
        tables += ["overrides", "capacities"]
        tables += ["unique_keys"] * (self.dialect != "sqlite")
        tables += ["finished_rows", "gate_cursors", "calls", "censuses"] * (self.dialect == "postgres")
        if self.dialect == "mysql" and self.query("SELECT 1 FROM sqlq_job_rows LIMIT 1 OFFSET 2000"):
            self._link.run_script(
                "TRUNCATE sqlq_job_rows"
            )  # Deleting so many rows, and purging them, takes far longer.
        self._link.run_script(
            "\n".join([*(f"DELETE FROM sqlq_{table};" for table in tables), "DROP TABLE IF EXISTS orders;"])
        )
        if self.dialect == "postgres":
            self.query("SELECT setval('sqlq_generation', 0), setval('sqlq_waste', 0)")
        if self.dialect == "mysql" and self.query("SELECT 1 FROM sqlq_fairness WHERE is_used"):
            self.query("UPDATE sqlq_gate_locks SET cursors = NULL WHERE cursors IS NOT NULL")
        self.query("UPDATE sqlq_fairness SET is_used = FALSE, cursors = NULL")
        if self.dialect == "sqlite":
            self.query("UPDATE sqlq_fairness SET gate_cursors = NULL")
        self.query("DELETE FROM sqlq_samples")
        self.query("INSERT INTO sqlq_samples (taken_at) VALUES (0)")
        self.store.publish({"settings": {}})

    def query(self, statement, **parameters):
        self._may_be_altered |= not re.match(r"\s*(SELECT|INSERT|UPDATE|DELETE|CREATE TABLE) ", statement)
        return [tuple(row) for row in self._link.run(statement, parameters)]

    def set_clock(self, epoch=START):
        """Stops the database's clock. On MySQL, for this connection only."""
        self.now = epoch
        self._link.run_script(
            {
                "postgres": "CREATE OR REPLACE FUNCTION sqlq_now() RETURNS timestamptz LANGUAGE sql VOLATILE "
                f"AS 'SELECT to_timestamp({epoch})'",
                "mysql": f"SET timestamp = {epoch}",
                "sqlite": f"DROP VIEW sqlq_clock;\nCREATE VIEW sqlq_clock AS SELECT {float(epoch)} AS now;",
            }[self.dialect]
        )

    def advance(self, seconds):
        self.set_clock(self.now + seconds)

    def enqueue(self, task="task", args=None, **options):
        return self.store.enqueue(
            task, None if args is None else json.dumps(args), json.dumps(options) if options else None
        )

    def enqueue_many(self, count, task="task", **options):
        sizes = [min(count - done, 10000) for done in range(0, count, 10000)]
        batches = ([{"task": task, "args": ["[]"] * size, "options": options}] for size in sizes)
        return [job_id for batch in batches for job_id in self.store.enqueue_all(json.dumps(batch))]

    def declare(self, name="task", **rules):
        self.store.publish({"tasks": [{"name": name, **rules}]})

    def worker(self, *, own_connection=False, **details):
        return SqlWorker(Store(self.connect()) if own_connection else self.store, next(self._process_ids), details)

    def batch(self, name="batch", **options):
        return self.enqueue("pysqlq.batch", [name], **options)

    def follow_up(self):
        """Until no note is left, even one that a lock has put off."""
        deadline = time.monotonic() + (600 if self.is_emulated else 120)
        while self.store.follow_up() or self.query("SELECT 1 FROM sqlq_notes LIMIT 1"):
            assert time.monotonic() < deadline, "the notes never ran out"

    def progress(self, batch_id):
        """The state, and the total, pending, finished, failed and cancelled members."""
        (found,) = self.store.list_batches(1, low_id=batch_id, high_id=batch_id)
        return found.state, found.total, found.pending, found.finished, found.failed, found.cancelled

    def rows_left(self):
        """The tables of jobs and their ties that are not empty."""
        tables = ["jobs", *self._tie_tables()]
        return [table for table in tables if self.query(f"SELECT 1 FROM sqlq_{table} LIMIT 1")]

    def _tie_tables(self):
        tables = [
            "edges",
            "joins",
            "verdicts",
            "members",
            "batch_counts",
            "notes",
            "long_jobs",
            "steps",
            "signals",
            "tokens",
        ]
        return [*tables, "aliases"] + ["batch_locks", "terms"] * (self.dialect != "sqlite")

    def job(self, job_id):
        return self.store.get_job(job_id)

    def state(self, job_id):
        job = self.job(job_id)
        return job and job.state

    def counts(self):
        return dict(self.query("SELECT state, count(*) FROM sqlq_jobs GROUP BY state"))

    def wait_for(self, job_id, state):
        return wait_until(lambda: (job := self.job(job_id)).state == state and job)

    def is_writable(self):
        """On SQLite: whether no other connection holds the write lock."""
        with closing(sqlite3.connect(self.name, timeout=0)) as probe, suppress(sqlite3.OperationalError):
            return bool(probe.execute("BEGIN IMMEDIATE"))
        return False

    def wait_for_a_lock_wait(self):
        """Until some connection to this database waits for another's lock."""
        waiting = {
            "postgres": "SELECT 1 FROM pg_stat_activity WHERE usename = user AND wait_event_type = 'Lock'",
            "mysql": "SELECT 1 FROM information_schema.processlist WHERE id <> CONNECTION_ID() "
            "AND (info LIKE '%INSERT INTO sqlq_unique%' OR info LIKE 'DELETE FROM sqlq_unique%')",
        }
        wait_until(lambda: self.query(waiting[self.dialect]))


@contextmanager
def private_queue(kind, folder, *options, **details):
    server = None if kind == "sqlite" else OwnServer(kind, *options, **details)
    try:
        url = server.create_database("queue") if server else f"sqlite:///{folder}/queue.db"
        with closing(Database(kind, url, server)) as database:
            database.migrate()
            yield database
    finally:
        if server:
            server.remove()


class SqlWorker:
    """A worker that is nothing but the SQL calls."""

    def __init__(self, store, process_id, details):
        self.store = store
        self.id = process_id
        self.seq = 0
        store.register(process_id, details)

    def work(self, outcomes=(), idle=0, ahead=0, options=None):
        self.seq += 1
        listed = [json.dumps(each) for each in outcomes]
        return self.store.work(self.id, self.seq, listed, idle, ahead, options and json.dumps(options))

    def claim(self, idle=100, ahead=0, options=None):
        return [claim.id for claim in self.work((), idle, ahead, options)]

    def record(self, job_id, outcome="finished", *, idle=0, **details):
        """Returns the ids of the jobs claimed in the same call."""
        return [claim.id for claim in self.work([{"id": job_id, "outcome": outcome, **details}], idle)]

    def save_all(self, entries):
        self.seq += 1
        return self.store.save_steps(self.id, self.seq, [json.dumps(entry) for entry in entries])

    def save(self, job_id, kind, name=None, **details):
        """Returns the answer and the stored value."""
        return self.save_all([{"id": job_id, "kind": kind, "name": name, **details}])[0][:2]

    def suspend(self, job_id, kind, name, wait=None):
        assert self.save(job_id, kind, name, wait=wait) == ("waiting", None)
        self.record(job_id, "waiting", name=name)

    def drain(self):
        """Finishes every job that it can get, and returns their ids."""
        ran, claims = [], []
        while (claims := self.work([{"id": c.id, "outcome": "finished"} for c in claims], 1000)) or self.store.peek(
            self.id
        ) == 0:
            ran += [claim.id for claim in claims]
        return ran

    def crash(self, running=None):
        return self.store.deregister(self.id, crashed=True, running=running)
