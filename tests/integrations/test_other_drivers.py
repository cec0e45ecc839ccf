"""Producers on other drivers and platforms."""

import sys

import pytest
from sqlalchemy import create_engine, text
from sqlalchemy.orm import Session

from pysqlq import EnqueueError
from tests.integrations.conftest import with_driver

OTHER_DRIVERS = {"postgres": "postgresql+pg8000", "mysql": "mysql+mysqlconnector"}


@pytest.mark.only("postgres", "mysql")
def test_sqlalchemy_on_pg8000_and_mysql_connector(db, client):
    engine = create_engine(with_driver(db, OTHER_DRIVERS))
    echo = client.task(lambda value: value, name="echo")
    with Session(engine) as session:
        job = echo.using(connection=session).delay("100% :it's 😀")
        client.enqueue_all([echo.job(1), echo.job(2)], connection=session)
        client.signal(job, "go", connection=session)
        assert [session.execute(text(f"SELECT {number}")).scalar() for number in (1, 2)] == [1, 2]
        assert db.counts() == {}
        assert client.work_off(connection=session) == 3
        session.commit()
        with pytest.raises(EnqueueError, match=r"^can't enqueue: [^{(]*that this transaction can see$"):
            client.enqueue("echo", [1], batch=999_999_999, connection=session)
    engine.dispose()
    assert job.wait(0) == "100% :it's 😀"


UNDER_EVENTLET = """
import warnings
warnings.simplefilter("ignore")
import eventlet
eventlet.monkey_patch()
from pysqlq import Client

client = Client()
ids = list(eventlet.GreenPool(10).imap(lambda number: client.enqueue("task", ["x" * 10_000 * number]).id, range(40)))
assert [len(client.get(each).args[0]) for each in ids] == [10_000 * number for number in range(40)]
"""


def test_a_server_that_eventlet_has_patched_enqueues(db, site):
    process = site.launch([sys.executable, "-c", UNDER_EVENTLET])
    assert process.wait() == 0, process.log
    assert db.counts() == {"ready": 40}


# Libraries are imported first, since on Windows they would themselves do without these.
AS_ON_WINDOWS = """
import asyncio, concurrent.futures.thread, logging.handlers, multiprocessing, os, select, selectors, signal, ssl, sys
import subprocess, tempfile, uuid, psycopg, pytest
for module, names in (
    (os, "register_at_fork fork getuid killpg lockf pread"),
    (select, "poll POLLIN POLLOUT"),
    (signal, "SIGQUIT SIGKILL SIGHUP SIGCHLD SIGSTOP SIGALRM"),
):
    for name in names.split():
        delattr(module, name)
sys.modules.update(dict.fromkeys(("fcntl", "resource", "pwd")))

from click.testing import CliRunner
import pysqlq.contrib.asgi, pysqlq.contrib.pytest_plugin
from pysqlq import Client
from pysqlq.cli import main

client = Client()
@client.task
async def double(number):
    return 2 * number

job = double.delay(2)
assert (client.work_off(), job.wait()) == (1, 4)
for command in ("--help", "migrate", "check", "enqueue nothing", "status", "jobs list", "web --help"):
    result = CliRunner().invoke(main, command.split())
    assert result.exit_code == 0, (command, result.output, result.exception)
for command in ("supervise --threads 2", "start", "check --local"):
    result = CliRunner().invoke(main, command.split())
    assert result.exit_code == 1 and "needs a POSIX system" in result.output, (command, result.output)
"""


def test_only_supervising_needs_posix(site):
    process = site.launch([sys.executable, "-c", AS_ON_WINDOWS])
    assert process.wait() == 0, process.log
