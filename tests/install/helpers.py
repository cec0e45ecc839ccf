"""What the tests of installing share."""

import subprocess

from pysqlq.db.connect import borrow
from pysqlq.db.url import parse_url
from pysqlq.store import Store
from pysqlq.values.records import STATES
from tests.support.servers import program

CATALOG = {
    "postgres": [
        "SELECT table_name, column_name, data_type, column_default, is_nullable, collation_name "
        "FROM information_schema.columns WHERE table_schema = 'public' AND table_name LIKE 'sqlq%'",
        "SELECT pg_get_indexdef(indexrelid), indisvalid FROM pg_index WHERE indrelid::regclass::text LIKE 'sqlq%'",
        "SELECT relname, relkind, reloptions::text, pg_get_viewdef(oid) FROM pg_class WHERE relname LIKE 'sqlq%'",
        "SELECT pg_get_functiondef(oid), has_function_privilege('public', oid, 'execute') "
        "FROM pg_proc WHERE proname LIKE 'sqlq%'",
    ],
    "mysql": [
        # A view's columns have no defaults, though MySQL makes some up when it looks at the view again.
        "SELECT table_name, column_name, column_type, collation_name, IF(table_name IN ("
        "SELECT table_name FROM information_schema.views), NULL, column_default) FROM information_schema.columns "
        "WHERE table_schema = DATABASE() AND table_name LIKE 'sqlq%'",
        "SELECT table_name, index_name, seq_in_index, column_name FROM information_schema.statistics "
        "WHERE table_schema = DATABASE() AND table_name LIKE 'sqlq%'",
        "SELECT table_name, REPLACE(view_definition, DATABASE(), '') FROM information_schema.views "
        "WHERE table_schema = DATABASE()",
        "SELECT routine_name, routine_definition, security_type, sql_mode FROM information_schema.routines "
        "WHERE routine_schema = DATABASE()",
        "SELECT specific_name, ordinal_position, parameter_name, dtd_identifier FROM information_schema.parameters "
        "WHERE specific_schema = DATABASE()",
    ],
    "sqlite": [
        "SELECT t.name, c.name, c.type, c.dflt_value, c.[notnull], c.pk "
        "FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND t.name LIKE 'sqlq%'",
        "SELECT sql FROM sqlite_schema WHERE type <> 'table'",
    ],
}
EVERYTHING = {
    "postgres": "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace "
    "UNION ALL SELECT oid::regprocedure::text FROM pg_proc WHERE pronamespace = 'public'::regnamespace "
    "UNION ALL SELECT typname FROM pg_type WHERE typnamespace = 'public'::regnamespace",
    "mysql": "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() "
    "UNION ALL SELECT routine_name FROM information_schema.routines WHERE routine_schema = DATABASE()",
    # SQLite makes this table by itself, and lets nobody drop it.
    "sqlite": "SELECT name FROM sqlite_schema WHERE name <> 'sqlite_sequence'",
}


def everything(db):
    return sorted(name for (name,) in db.query(EVERYTHING[db.dialect]))


def catalog(db):
    queries = [*CATALOG[db.dialect], "SELECT part, version FROM sqlq_ledger WHERE part <> 'upgraded at'"]
    return {row for query in queries for row in db.query(query)}


def login(db):
    url = parse_url(db.url)
    return [
        "--no-defaults",
        "--comments",
        f"-h{url.host}",
        f"-P{url.port}",
        f"-u{url.user}",
        f"-p{url.password}",
        url.database,
    ]


def shell(db, script, *, succeeds=True):
    if db.dialect == "sqlite":
        command = [program("sqlite3", "sqlite3"), "-bail", db.name]
    elif db.dialect == "postgres":
        command = [program("psql", "postgresql"), "-X", "-v", "ON_ERROR_STOP=1", db.url]
    else:
        command = [program("mariadb", "mariadb-client"), *login(db)]
    done = subprocess.run(command, input=script, errors="surrogateescape", capture_output=True)
    assert (done.returncode == 0) == succeeds, done.stderr
    return done.stderr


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


def dump(db, *, routines=True):
    if db.dialect == "sqlite":
        command = [program("sqlite3", "sqlite3"), db.name, ".dump"]
    elif db.dialect == "postgres":
        command = [program("pg_dump", "postgresql"), "--no-owner", db.url]
    else:
        command = [program("mariadb-dump", "mariadb-client"), *login(db), "--single-transaction"]
        command += ["--routines"] * routines
    return subprocess.run(command, check=True, capture_output=True, errors="surrogateescape").stdout


def open_producer(db):
    """A transaction that has enqueued a job in the queue `live`, and stays open."""
    connection = db.application_connection()
    Store(borrow(connection)).enqueue("nothing", None, '{"queue": "live", "unique_key": "open"}')
    return connection


def run_a_job_of_each_sort(db):
    """By SQL alone, takes jobs to each ending, in a queue of their own."""
    ids = [db.enqueue(queue="trial", unique_key="trial"), *db.enqueue_many(3, queue="trial", concurrency_key="trial")]
    worker = db.worker(queues=["trial"])
    assert worker.claim() == ids[:2]
    worker.record(ids[0], result="[1]")
    assert worker.record(ids[1], "failed", error="no", idle=1) == [ids[2]]
    worker.crash()
    assert (db.store.cancel(ids[2:]), db.store.retry(ids[3:])) == (2, 1)
    found = db.query(f"SELECT state, result, error FROM sqlq_jobs WHERE id IN {tuple(ids)} ORDER BY id")
    crashed = "Crashed: its process died"
    assert found == [
        ("finished", "[1]", None),
        ("failed", None, "no"),
        ("cancelled", None, crashed),
        ("ready", None, None),
    ]
    assert db.store.discard(ids) == 4
