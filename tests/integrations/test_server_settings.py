"""A server's settings either make no difference to the queue, or are named."""

from collections import Counter
from contextlib import closing
from datetime import UTC, datetime

import pytest

from pysqlq import Client, ConfigError, EnqueueError, Limit, Rate, current_job
from pysqlq.client.client import parts_of
from pysqlq.client.managing.installing import check_install
from tests.support.database import Database
from tests.support.servers import OwnServer

TEXT = 'it\'s a \\ "quoted" 100% 😀'
ODD_ON_POSTGRES = {
    "DateStyle": "SQL, DMY",
    "IntervalStyle": "sql_standard",
    "TimeZone": "Asia/Kathmandu",
    "array_nulls": "off",
    "backslash_quote": "off",
    "default_transaction_isolation": "serializable",
    "extra_float_digits": "-10",
    "plpgsql.variable_conflict": "use_column",
    "quote_all_identifiers": "on",
    "standard_conforming_strings": "off",
    "transform_null_equals": "on",
}
ODD_ON_MYSQL = """
    auto_increment_increment = 3, autocommit = 0, binlog_format = 'MIXED', completion_type = 'CHAIN',
    default_storage_engine = 'MyISAM', div_precision_increment = 0, max_join_size = 1000000, max_sort_length = 64,
    sql_auto_is_null = 1, sql_safe_updates = 1, sql_select_limit = 1, time_zone = '+05:45', unique_checks = 0,
    sql_mode = CONCAT('ANSI,NO_BACKSLASH_ESCAPES' /*M! , ',EMPTY_STRING_IS_NULL' */)
    /*!80000 , sql_require_primary_key = 1 */
"""
LATER = datetime(2100, 2, 3, 4, 5, 6, 789000, UTC)


def use_every_feature(db):
    """It installs a queue, enqueues on the application's connection, and works on the client's own."""
    with closing(Client(db.url)) as client:
        client.migrate()
        check_install(parts_of(client).connections)
        echo = client.task(lambda value=None: value, name="echo")
        gated = client.task(lambda: None, name="gated", limit=Limit(1), rate=Rate(100, per=60))
        failing = client.task(lambda: 1 / 0, name="failing", max_attempts=2)

        @client.task(name="long", transactional=True)
        def long():
            job = current_job()
            result = [job.step("first", lambda: TEXT), job.sleep("nap", 60), job.receive("go")]
            job.complete(connection, result=result)
            connection.commit()

        client.publish()
        connection = db.application_connection()

        def enqueue(task, *args, **options):
            return task.using(connection=connection, **options).delay(*args)

        plain, far = enqueue(echo, TEXT), enqueue(echo, run_at=LATER, queue="far")
        twins = [enqueue(echo, unique_key=TEXT).id for _ in range(2)]
        ids = client.enqueue_all(
            [echo.using(unique_key=key).job(key) for key in (TEXT, "a", "a", "b")] + [gated.job()] * 3,
            connection=connection,
        )
        for number in range(2):
            enqueue(echo, order_key="key", fair_key=number, expires_at=LATER)
            enqueue(echo, debounce_key="key", wait=1)
        with client.batch(TEXT, on_success=echo.job(), connection=connection) as batch:
            batch.add(echo.job(), echo.using(after=plain).job())
        failed, resumed = enqueue(failing), enqueue(long)
        client.signal(resumed, "go", TEXT, connection=connection)
        connection.commit()

        assert twins[0] == twins[1] == ids[0] and ids[1] == ids[2] and len(set(ids)) == 6
        assert client.get(far.id).run_at == LATER and client.cancel(far.id) == 1
        for _ in range(2):  # Each call gives a failing job one attempt.
            client.work_off(future=True, raise_errors=False)
        assert (plain.wait(0), resumed.wait(0), client.wait(ids[3], 0)) == (TEXT, [TEXT, None, TEXT], "b")
        assert Counter(job.state for job in client.jobs()) == {"cancelled": 1, "failed": 1, "finished": 15}
        assert client.get(failed.id).attempts == 2
        assert (client.retry(failed.id), client.discard(failed.id, far.id)) == (1, 2)

        # These keys have been freed, and a producer takes them again.
        again = client.enqueue_all([echo.using(unique_key=key).job() for key in "ab"], connection=connection)
        assert len({*again, enqueue(echo, unique_key=TEXT).id} - set(ids)) == 3
        connection.commit()
        assert (client.work_off(), client.migrate()) == (3, 0)


@pytest.mark.only("postgres")
def test_odd_settings_on_postgres_are_harmless_or_named(blank_db):
    db = blank_db
    db.server.admin(*(f"ALTER DATABASE {db.name} SET {name} = '{value}'" for name, value in ODD_ON_POSTGRES.items()))
    use_every_feature(db)
    db.server.admin(f"ALTER DATABASE {db.name} SET plpgsql.extra_errors = 'all'")
    assert "plpgsql.extra_errors=all (set that to none" in refusal_by_check(db)


@pytest.mark.slow
@pytest.mark.only("mysql")
def test_odd_settings_on_mysql_are_harmless_or_named(kind):
    server = OwnServer(kind, "--log-bin")
    try:
        server.admin(f"SET GLOBAL {ODD_ON_MYSQL}")
        with closing(Database(kind, server.create_database("queue"), server)) as db:
            use_every_feature(db)
            server.admin("SET GLOBAL binlog_format = 'STATEMENT', max_error_count = 0")
            refusal = refusal_by_check(db)
            assert "binlog_format=STATEMENT (" in refusal and "max_error_count=0 (" in refusal
            server.admin("SET GLOBAL max_error_count = DEFAULT")
            with closing(Client(db.url)) as client, pytest.raises(EnqueueError, match="STATEMENT; set it to ROW"):
                client.enqueue("task", unique_key="key")
    finally:
        server.remove()


def refusal_by_check(db):
    with closing(Client(db.url)) as client, pytest.raises(ConfigError, match="the queue can't work") as caught:
        check_install(parts_of(client).connections)
    return str(caught.value)
