"""URLs as libpq reads them, and psycopg's pipelines."""

import traceback
from contextlib import closing, suppress
from urllib.parse import quote

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from pysqlq import Client, ConfigError, EnqueueError, PysqlqError, current_job
from pysqlq.db.connect import connect
from pysqlq.db.url import parse_url
from tests.support.servers import free_port

pytestmark = pytest.mark.only("postgres")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://",
        "postgres:///shop",
        "postgresql://me:secret@h1:5432,h2:5433/shop?target_session_attrs=read-write",
        "postgresql://h1,[::1]:5433,h3:/shop",
        "postgresql://%2Fvar%2Frun%2FPg/shop",
        "postgresql://?host=/tmp&dbname=shop",
        "postgresql:///shop?host=a,b&port=1,2",
        "postgresql://me:a?b#c[d]:e&f@h/shop",
        "postgresql://h/shop?user=me@tenant&password=a+b#c&ssl=true",
    ],
)
def test_a_url_means_what_it_means_to_libpq(url):
    assert conninfo_to_dict(parse_url(url).for_libpq) == conninfo_to_dict(url)


@pytest.mark.parametrize(
    ("url", "name", "value"),
    [
        ("postgresql://me:p@ss@h/shop", "password", "p@ss"),
        ("postgresql://me:100% sure@h/shop", "password", "100% sure"),
        ("postgresql://h/shop?options=-c+search_path=queue&", "options", "-c search_path=queue"),
        ("postgresql+asyncpg://h/shop?application_name=my+app", "application_name", "my app"),
        ("postgresql+asyncpg://h/shop?ssl=verify-full&prepared_statement_cache_size=0", "sslmode", "verify-full"),
        ("postgresql+psycopg:///shop?host=a:1&host=b&host=c%3A3", "host", "a,b,c"),
        ("postgresql+psycopg:///shop?host=a:1&host=b&host=c%3A3", "port", "1,,3"),
    ],
)
def test_spellings_of_other_tools_are_read_too(url, name, value):
    assert conninfo_to_dict(parse_url(url).for_libpq)[name] == value


def test_the_first_of_several_hosts_that_answers_is_used(db):
    own = parse_url(db.url)
    hosts = f"127.0.0.1:{free_port()},{own.host}:{own.port}"
    url = f"postgresql://{own.user}:{quote(own.password)}@{hosts}/{own.database}"
    with closing(Client(url)) as client:
        client.enqueue("task")
        client.enqueue("task", connection=db.application_connection(autocommit=True))
    assert db.counts() == {"ready": 2}
    assert str(parse_url(url)).endswith(f" at {hosts}")


@pytest.mark.parametrize(
    "rest",
    [
        "me:hunter2@HOST,HOST/shop",
        "me:x@hunter2@HOST/shop",
        "me:hunter2%zz@HOST/shop",
        "me:hunter2%00@HOST/shop",
        "me:hunter2%ff@HOST/shop",
        "me:hunter2/x@HOST/shop",
        "me:1/hunter2@HOST/shop",
        "me:1/?hunter2=x@HOST/shop",
        "me:hunter2/shop",
        "me:hunter2@[::1/shop",
        "me:hunter2@HOST,127.0.0.1:x/shop",
        "me:hunter2@HOST/shop?sslmode",
        "me:hunter2@HOST/shop?sslmode=maybe",
        "me:hunter2@HOST/shop?connect_timeout=soon",
        "HOST?password=x@hunter2",
        "HOST/shop?password=x&hunter2=y",
        "HOST/shop?sslpassword=x&hunter2=y",
    ],
)
def test_no_failure_to_connect_quotes_the_password(rest):
    url = f"postgresql://{rest.replace('HOST', f'127.0.0.1:{free_port()}')}"
    with pytest.raises(PysqlqError) as caught:
        connect(parse_url(url), 1)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_an_unknown_option_is_named():
    with pytest.raises(ConfigError, match='"sslmod"; did you mean "sslmode"'):
        connect(parse_url(f"postgresql://me:secret@127.0.0.1:{free_port()}/shop?sslmod=require"), 1)


@pytest.fixture
def orders(db):
    db.query("CREATE TABLE orders (id integer PRIMARY KEY)")
    return lambda: [row[0] for row in db.query("SELECT id FROM orders ORDER BY id")]


@pytest.mark.parametrize("autocommit", [False, True])
def test_a_job_in_a_pipeline_shares_the_fate_of_the_statements_around_it(db, client, orders, autocommit):
    connection = db.application_connection(autocommit=autocommit)

    def order(*numbers):
        with connection.pipeline():
            connection.execute("INSERT INTO orders VALUES (%s)", numbers[:1])
            handle = client.enqueue("task", numbers, connection=connection)
            connection.execute("INSERT INTO orders VALUES (%s)", numbers[1:])
        connection.commit()
        return handle

    kept = order(1, 2)
    with pytest.raises(psycopg.errors.UniqueViolation):
        order(3, 1)
    connection.rollback()
    with pytest.raises(EnqueueError, match="orders_pkey"):
        order(1, 4)
    connection.rollback()
    assert (orders(), db.query("SELECT id, args FROM sqlq_jobs")) == ([1, 2], [(kept.id, "[1,2]")])


@pytest.mark.parametrize("autocommit", [False, True])
def test_several_calls_in_a_pipeline_are_all_or_nothing(db, client, orders, autocommit):
    connection = db.application_connection(autocommit=autocommit)
    with connection.pipeline():
        connection.execute("INSERT INTO orders VALUES (1)")
        with pytest.raises(EnqueueError, match="task"):
            client.enqueue_all([*[client.job("task")] * 4500, client.job("")], connection=connection)
        connection.execute("INSERT INTO orders VALUES (2)")
        with client.batch("kept", connection=connection) as batch:
            batch.add(client.job("task"), client.job("task"))
        with suppress(KeyError), connection.transaction():
            with client.batch("undone", connection=connection) as undone:
                undone.add(client.job("task"))
            raise KeyError
    connection.commit()
    assert (orders(), db.counts(), batch.progress().total) == ([1, 2], {"blocked": 1, "ready": 2}, 2)


def test_an_async_pipeline_enqueues_signals_and_completes(db, client, orders):
    @client.task(transactional=True)
    async def pay():
        async with await psycopg.AsyncConnection.connect(db.url) as connection, connection.pipeline():
            await connection.execute("INSERT INTO orders VALUES (1)")
            async with client.batch("later", connection=connection) as batch:
                await batch.aadd(client.job("task", wait=999))
            await client.asignal(current_job().id, "paid", connection=connection)
            await current_job().acomplete(connection, result="paid")

    handle = pay.delay()
    client.work_off()
    assert (handle.wait(0), orders(), db.counts()) == ("paid", [1], {"finished": 1, "blocked": 1, "scheduled": 1})
