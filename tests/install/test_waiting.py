"""A migration beside open transactions, other migrations and its own death."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pysqlq import Client, DatabaseError
from pysqlq.db.connect import connect
from pysqlq.db.url import parse_url
from tests.install.helpers import catalog, open_producer, run_a_job_of_each_sort
from tests.support.database import wait_until

pytestmark = pytest.mark.slow

MIGRATE = [sys.executable, "-m", "pysqlq", "migrate"]


def name_of(db, connection):
    if db.dialect == "sqlite":
        return "the transaction that holds its write lock"
    return f"process {connection.info.backend_pid} (" if db.dialect == "postgres" else f" {connection.thread_id()} ("


@pytest.mark.parametrize("change", ["column", "index"])
def test_migrate_names_an_open_transaction_gives_up_and_can_be_run_again(installed, site_on, next_release, change):
    db, site = installed, site_on(installed.url)
    next_release.add_index() if change == "index" else next_release.add_column("sqlq_job_rows")
    held = open_producer(db)
    said = site.run("migrate", "--timeout", 3, status=1, **next_release.environment).stderr.splitlines()
    assert said[0].startswith("Waiting to ") and "gave up after waiting 3 s" in said[-1]
    assert name_of(db, held) in said[-1]
    if db.dialect != "sqlite":
        run_a_job_of_each_sort(db)
    site.run("check")

    again = site.launch(MIGRATE, **next_release.environment).wait_for_log("Waiting to ")
    held.commit()
    assert again.wait() == 0, again.log
    site.run("check", **next_release.environment)
    assert db.counts() == {"ready": 1}


@pytest.mark.only("mysql")
def test_with_the_process_privilege_only_real_transactions_are_named(installed, site_on, next_release):
    db = installed
    db.server.admin(f"GRANT PROCESS ON *.* TO {db.name}")
    next_release.add_index()
    idle, held = db.application_connection(), open_producer(db)
    said = site_on(db.url).run("migrate", "--timeout", 2, status=1, **next_release.environment).stderr
    db.server.admin(f"REVOKE PROCESS ON *.* FROM {db.name}")
    assert f"the transaction of connection{name_of(db, held)}user {db.name}" in said.splitlines()[-1]
    assert name_of(db, idle) not in said


@pytest.mark.only("postgres")
def test_an_index_build_holds_up_neither_the_queue_nor_a_second_migration(installed, site_on, next_release):
    db, site = installed, site_on(installed.url)
    next_release.add_index()
    held = open_producer(db)
    first = site.launch(MIGRATE, **next_release.environment).wait_for_log("Waiting to build the index")
    second = site.launch(MIGRATE, **next_release.environment).wait_for_log("behind another migration")
    db.query("SET lock_timeout = '1ms'")
    run_a_job_of_each_sort(db)
    held.commit()
    assert (first.wait(), second.wait()) == (0, 0), first.log + second.log
    site.run("check", **next_release.environment)


def test_an_up_to_date_migrate_waits_for_nobody(db):
    open_producer(db)
    assert Client(db.url).migrate(timeout=0) == 0


@pytest.mark.only("postgres")
def test_a_call_past_its_deadline_is_cancelled_on_the_server(installed):
    db = installed
    db.application_connection().execute("LOCK TABLE sqlq_job_rows")
    with closing(connect(parse_url(db.url), 0.2)) as link, pytest.raises(DatabaseError, match="did not answer"):
        link.call("enqueue", {"task": "task", "args": None, "options": None})
    wait_until(
        lambda: not db.query("SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'sqlq_job_rows'::regclass")
    )


DIES_MIDWAY = """
import os, sys
from pysqlq import Client
from pysqlq.db.install import ledger

record = ledger.record_loaded
die = {"postgres": "SELECT pg_terminate_backend(pg_backend_pid());", "sqlite": "SELECT abs(-9223372036854775808);"}

def fatal(dialect, routine):
    is_fatal = routine.object.name == "sqlq_claim_ready"
    return die.get(dialect, "KILL CONNECTION_ID();") if is_fatal else record(dialect, routine)

ledger.record_loaded = fatal
try:
    Client(sys.argv[1]).migrate()
except Exception:
    os.kill(os.getpid(), 9)
"""


def test_migrations_overlap_and_die_while_producers_and_workers_run(installed, site_on, fresh_catalog):
    db = installed
    site_on(db.url).supervise().ready()
    over, producer = threading.Event(), Client(db.url)

    def produce():
        ids = []
        while not over.wait(0.002):
            ids.append(producer.enqueue("nothing", unique_key=len(ids) if len(ids) % 2 else None).id)
        return ids

    with ThreadPoolExecutor() as threads:
        producing = threads.submit(produce)
        try:
            wait_until(db.counts)
            # Oracle's MySQL can't replace these without a gap, so a release leaves them as they are.
            fixed = ("enqueue", "enqueue_all", "add_job", "begin", "end", "transaction") if db.kind == "mysql" else ()
            kept = ", ".join(f"'sqlq_{name}'" for name in (*fixed, ""))
            db.query(f"UPDATE sqlq_ledger SET version = 'stale' WHERE part LIKE 'sqlq%' AND part NOT IN ({kept})")
            assert subprocess.run([sys.executable, "-c", DIES_MIDWAY, db.url]).returncode == -signal.SIGKILL
            loaded = list(threads.map(lambda _: Client(db.url).migrate(timeout=600), range(2)))
        finally:
            over.set()
    assert min(loaded) == 0 < max(loaded)
    wait_until(lambda: db.counts() == {"finished": len(producing.result())}, 600)
    assert catalog(db) == fresh_catalog
