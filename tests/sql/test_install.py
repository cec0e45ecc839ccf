"""Installing, upgrading, dumping and restoring."""

import re
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pysqlq import Client, SchemaError
from pysqlq.db import scripts
from pysqlq.db.migrate import check_schema, migrate
from pysqlq.db.url import parse_url
from pysqlq.records import STATES
from tests.support.database import Database, wait_until
from tests.support.servers import program

CATALOG = {
    "postgres": [
        "SELECT table_name, column_name, data_type, column_default FROM information_schema.columns "
        "WHERE table_schema = 'public'",
        "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'",
        "SELECT pg_get_functiondef(oid) FROM pg_proc WHERE proname LIKE 'sqlq%'",
    ],
    "mysql": [
        # A view's columns have no defaults, though MySQL makes some up when it looks at the view again.
        "SELECT table_name, column_name, column_type, IF(table_name IN ("
        "SELECT table_name FROM information_schema.views), NULL, column_default) FROM information_schema.columns "
        "WHERE table_schema = DATABASE()",
        "SELECT table_name, index_name, column_name FROM information_schema.statistics WHERE table_schema = DATABASE()",
        "SELECT routine_name, routine_definition FROM information_schema.routines WHERE routine_schema = DATABASE()",
    ],
    "sqlite": [
        "SELECT t.name, c.name, c.type, c.dflt_value FROM sqlite_schema t, pragma_table_info(t.name) c",
        "SELECT sql FROM sqlite_schema WHERE type <> 'table'",
    ],
}


def catalog(db):
    return {row for query in [*CATALOG[db.dialect], "SELECT * FROM sqlq_ledger"] for row in db.query(query)}


def login(db):
    url = parse_url(db.url)
    return ["--no-defaults", f"-h{url.host}", f"-P{url.port}", f"-u{url.user}", f"-p{url.password}", url.database]


def shell(db, script):
    if db.dialect == "sqlite":
        command = [program("sqlite3", "sqlite3"), "-bail", db.name]
    elif db.dialect == "postgres":
        command = [program("psql", "postgresql"), "-X", "-v", "ON_ERROR_STOP=1", db.url]
    else:
        command = [program("mariadb", "mariadb-client"), *login(db)]
    done = subprocess.run(command, input=script, errors="surrogateescape", capture_output=True)
    assert done.returncode == 0, done.stderr


def jobs_in_every_state(db):
    worker = db.worker()
    finished, failed, _claimed, _blocked = *db.enqueue_many(2), *db.enqueue_many(2, concurrency_key="k")
    worker.claim()
    worker.record(finished, result="[1]")
    worker.record(failed, "failed", error="no")
    db.enqueue(wait=999, unique_key="u")
    db.store.cancel([db.enqueue()])
    db.enqueue(args=["😀"], queue="waiting")
    assert db.counts() == dict.fromkeys(STATES, 1)
    return snapshot(db)


def snapshot(db):
    return [db.job(job.id) for job in db.store.list_jobs(7)]


def test_every_dialect_has_every_operation_and_each_file_states_its_locks():
    called = set(re.findall(r'self\._(?:call|number)\(\s*"(\w+)"', (scripts.ROOT / "pysqlq/store.py").read_text()))
    assert "work" in called
    for dialect in CATALOG:
        files = {name: path.read_text() for name, path in scripts.files(dialect).items()}
        assert called | {"acquire", "expire_slots", "promote", "add_job", "add_schedule"} <= files.keys()
        assert [name for name, text in files.items() if not re.match(r"(--.*\n)+-- Locks: ", text)] == []


def test_the_printed_script_gives_a_working_queue(blank_db, site_on):
    site = site_on(blank_db.url)
    shell(blank_db, site.run("migrate", "--print").stdout)
    call = "INSERT INTO sqlq_enqueue VALUES" if blank_db.dialect == "sqlite" else "CALL sqlq_enqueue"
    shell(blank_db, f"{call}('add', '[1, 2]', NULL);")
    site.drain()
    assert blank_db.query("SELECT state, result FROM sqlq_jobs") == [("finished", "3")]
    assert migrate(blank_db.link) == 0


def use_next_release(monkeypatch, folder, dialect, *, new_column):
    """This release's SQL, with one routine changed and perhaps one step added."""
    for part in ("sql", "migrations"):
        shutil.copytree(scripts.ROOT / part, folder / part)
    routine = folder / "sql" / dialect / "internal/enqueue/insert_jobs.sql"
    schema = folder / "sql" / dialect / "schema.sql"
    routine.write_text(routine.read_text().replace("the task name must", "each task name must"))
    if new_column:
        step = len(list((folder / "migrations" / dialect).iterdir()))
        (folder / "migrations" / dialect / f"{step:03}_colour.sql").write_text(
            "ALTER TABLE sqlq_job_rows ADD COLUMN colour INTEGER DEFAULT 7;\n"
        )
        schema.write_text(
            re.sub(r"\n    errors ", r"\n    colour INTEGER DEFAULT 7,\g<0>", schema.read_text(), count=1)
        )
    monkeypatch.setattr(scripts, "ROOT", folder)
    monkeypatch.setattr("pysqlq.db.migrate.__version__", "999.0")


def test_an_upgrade_equals_a_fresh_install_and_keeps_jobs_and_workers(
    blank_db, databases, site_on, tmp_path, monkeypatch
):
    db = blank_db
    migrate(db.link)
    before = jobs_in_every_state(db)
    supervisor = site_on(db.url).supervise("--queues", "live").ready()
    with monkeypatch.context() as patch:
        use_next_release(patch, tmp_path / "next", db.dialect, new_column=True)
        with pytest.raises(SchemaError, match="run: pysqlq migrate"):
            check_schema(db.link)
        assert migrate(db.link) == 3
        check_schema(db.link)
        with closing(Database(db.kind, databases.create(db.kind))) as fresh:
            migrate(fresh.link)
            assert catalog(db) == catalog(fresh)
    assert snapshot(db) == before
    db.wait_for(db.enqueue("nothing", queue="live"), "finished")
    assert "starting another" not in supervisor.log
    for attempt in (lambda: check_schema(db.link), Client(db.url).migrate):
        with pytest.raises(SchemaError, match="upgrade pysqlq"):
            attempt()


def test_an_older_release_accepts_newer_routines_and_leaves_them(blank_db, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        use_next_release(patch, tmp_path, blank_db.dialect, new_column=False)
        migrate(blank_db.link)
    check_schema(blank_db.link)
    assert migrate(blank_db.link) == 0


def test_an_unfit_server_is_refused(blank_db, monkeypatch):
    session = scripts.statements(blank_db.dialect, "session")
    monkeypatch.setitem(session, "unfit", re.sub(r"< 140000|< 38", "< 9999999", session["unfit"]))
    monkeypatch.setitem(session, "unfit", session["unfit"].replace("'10.6.9', '8.0.29'", "'99.0.0', '99.0.0'"))
    with pytest.raises(SchemaError, match="or later is needed"):
        migrate(blank_db.link)


DIES_MIDWAY = """
import os, sys, pysqlq.db.migrate as m
from pysqlq import Client
pending = m._pending
def dying(*arguments):
    parts = list(pending(*arguments))
    return [*parts[:20], ("part", "version", Fatal()), *parts[20:]]
class Fatal:
    def __bool__(self): os.kill(os.getpid(), 9)
m._pending = dying
Client(sys.argv[1]).migrate()
"""


def test_migrations_overlap_and_die_while_producers_and_workers_run(blank_db, site_on):
    db = blank_db
    migrate(db.link)
    expected = catalog(db)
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
            db.query("UPDATE sqlq_ledger SET version = 'stale' WHERE part LIKE '%.sql'")
            assert subprocess.run([sys.executable, "-c", DIES_MIDWAY, db.url]).returncode == -signal.SIGKILL
            loaded = list(threads.map(lambda _: Client(db.url).migrate(), range(2)))
        finally:
            over.set()
    assert min(loaded) == 0 < max(loaded)
    wait_until(lambda: db.counts() == {"finished": len(producing.result())}, 600)
    assert catalog(db) == expected


@pytest.mark.only("postgres", "mariadb", "sqlite")
def test_a_dump_restores_to_a_working_queue(blank_db, databases):
    migrate(blank_db.link)
    before = jobs_in_every_state(blank_db)
    if blank_db.dialect == "sqlite":
        command = [program("sqlite3", "sqlite3"), blank_db.name, ".dump"]
    elif blank_db.dialect == "postgres":
        command = [program("pg_dump", "postgresql"), "--no-owner", blank_db.url]
    else:
        command = [program("mariadb-dump", "mariadb-client"), *login(blank_db), "--routines", "--single-transaction"]
    dump = subprocess.run(command, check=True, capture_output=True, errors="surrogateescape").stdout
    with closing(Database(blank_db.kind, databases.create(blank_db.kind))) as restored:
        shell(restored, dump.replace(blank_db.name, restored.name))  # the owner has the database's name
        check_schema(restored.link)
        assert snapshot(restored) == before
        assert restored.enqueue(unique_key="u") == before[4].id
        new = restored.enqueue()
        restored.store.deregister(1)
        assert restored.worker().claim() == [before[2].id, before[6].id, new]
