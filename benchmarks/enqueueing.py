"""Enqueueing alone: in bulk where the jobs differ, and one at a time through each interface."""

import asyncio
import itertools
import json
import statistics
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

from pysqlq import Client, Limit
from pysqlq.db.url import parse_url

BULK_JOBS = 10_000
CALL_JOBS = 2000
SINGLE_JOBS = 1500
LATER = datetime(2040, 1, 1, tzinfo=UTC)

client = Client()


@client.task(name="plain")
def plain(value):
    pass


@client.task(name="limited", limit=Limit(2, key="value"))
def limited(value):
    pass


@client.task(name="unique", unique_key="value")
def unique(value):
    pass


# Each kind of job has its task, and the options of job n.
KINDS = {
    "plain": (plain, None),
    "limit key": (limited, None),
    "unique argument": (unique, None),
    "unique key": (plain, lambda n: {"unique_key": f"key {n}"}),
    "concurrency key": (plain, lambda n: {"concurrency_key": f"key {n}"}),
    "priority": (plain, lambda n: {"priority": n % 100}),
    "queue": (plain, lambda n: {"queue": f"queue {n % 100}"}),
    "wait": (plain, lambda n: {"wait": 60 + n}),
    "run_at": (plain, lambda n: {"run_at": LATER + timedelta(seconds=n)}),
}


def rate(count, action):
    started = time.perf_counter()
    action()
    return count / (time.perf_counter() - started)


def against_plain(label, rates):
    plain_rate = rates.pop("plain")
    shares = {f"{label}, own {kind}, % of plain": 100 * each / plain_rate for kind, each in rates.items()}
    return {f"{label}, plain, jobs/s": plain_rate} | shares


def bulk_from_python(db):
    def measure(task, options):
        jobs = ((task.using(**options(n)) if options else task).job(n) for n in range(BULK_JOBS))
        return rate(BULK_JOBS, lambda: client.enqueue_all(jobs))

    return against_plain("enqueue_all", {kind: measure(*how) for kind, how in KINDS.items()})


def groups(task, options, numbers):
    if options is None:
        return [{"task": task.name, "args": [f"[{n}]" for n in numbers]}]
    return [{"task": task.name, "jobs": [{"args": f"[{n}]", **options(n)} for n in numbers]}]


def bulk_from_sql(db):
    def measure(task, options):
        calls = [
            json.dumps(groups(task, options, range(first, first + CALL_JOBS)), default=datetime.isoformat)
            for first in range(0, BULK_JOBS, CALL_JOBS)
        ]
        return rate(BULK_JOBS, lambda: [db.store.enqueue_all(call) for call in calls])

    return against_plain("sqlq_enqueue_all", {kind: measure(*how) for kind, how in KINDS.items()})


def bulk_of_large_jobs(db):
    jobs = [plain.job("x" * 2000) for _ in range(10_000)]
    return {"enqueue_all of 2 KB arguments, jobs/s": rate(len(jobs), lambda: client.enqueue_all(jobs))}


def one_at_a_time(enqueue, count=SINGLE_JOBS):
    enqueue(0)
    return rate(count, lambda: [enqueue(n) for n in range(count)])


def single(db):
    """The bare INSERT takes turns with `delay`, so that a slow spell falls on both."""
    db.query("CREATE TABLE bare (id integer PRIMARY KEY, args text)")
    cursor, ids = db.application_connection(autocommit=True).cursor(), itertools.count()
    insert = "INSERT INTO bare VALUES (?, ?)" if db.dialect == "sqlite" else "INSERT INTO bare VALUES (%s, %s)"
    turns = [
        (one_at_a_time(plain.delay, 250), one_at_a_time(lambda n: cursor.execute(insert, (next(ids), f"[{n}]")), 250))
        for _ in range(9)
    ]

    async def await_each():
        for n in range(SINGLE_JOBS):
            await plain.adelay(n)

    return {
        "delay, jobs/s": statistics.median(delay for delay, _ in turns),
        "delay, % of a bare INSERT": statistics.median(100 * delay / bare for delay, bare in turns),
        "delay with a limit key, jobs/s": one_at_a_time(limited.delay),
        "delay with a unique key, jobs/s": one_at_a_time(unique.delay),
        "adelay, jobs/s": rate(SINGLE_JOBS, lambda: asyncio.run(await_each())),
    }


def through_sqlalchemy(db):
    from sqlalchemy import create_engine
    from sqlalchemy.orm import Session

    driver = {"postgres": "postgresql+psycopg", "mysql": "mysql+pymysql", "sqlite": "sqlite"}[db.dialect]
    engine = create_engine(f"{driver}:{db.url.partition(':')[2]}")

    def enqueue(n):
        with Session(engine) as session, session.begin():
            plain.using(connection=session).delay(n)

    try:
        return {"delay in a SQLAlchemy session, jobs/s": one_at_a_time(enqueue)}
    finally:
        engine.dispose()


def through_django(db):
    import django
    import pymysql
    from django.conf import settings
    from django.db import connections
    from django.db.utils import ConnectionHandler

    pymysql.install_as_MySQLdb()
    if not settings.configured:
        settings.configure()
        django.setup()
    url, engine = parse_url(db.url), {"postgres": "postgresql", "mysql": "mysql", "sqlite": "sqlite3"}[db.dialect]
    given = {"NAME": url.database, "USER": url.user, "PASSWORD": url.password, "HOST": url.host, "PORT": url.port}
    connection = ConnectionHandler({"default": {"ENGINE": f"django.db.backends.{engine}", **given}})["default"]
    connections["default"] = connection
    with closing(connection):
        return {"delay on a Django connection, jobs/s": one_at_a_time(plain.using(connection=connection).delay)}


def measurements():
    def run(workload, db):
        with client.overridden(db.url):
            client.migrate()
            client.publish()
            client.enqueue_all(plain.job(n) for n in range(CALL_JOBS))  # A connection's first call is slow.
            db.enqueue_many(CALL_JOBS)
            return workload(db)

    for workload in (bulk_from_python, bulk_from_sql, bulk_of_large_jobs, single, through_sqlalchemy, through_django):
        for kind in ("postgres", "sqlite", "mariadb"):
            yield workload.__name__, kind, "pysqlq", lambda db, folder, w=workload: run(w, db)
