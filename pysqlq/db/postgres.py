"""PostgreSQL, through psycopg."""

import asyncio
import math
import time
from collections.abc import Mapping
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row

from pysqlq.db.failures import translate
from pysqlq.db.link import Link, OwnConnection, Rows
from pysqlq.db.scripts import with_percent_parameters
from pysqlq.db.url import Url
from pysqlq.db.waiting import Deadline, readable
from pysqlq.errors import ConfigError, ConnectionLost, Unreachable, suggest


class Borrowed(Link):
    dialect = "postgres"

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self.connection = connection
        # Our own cursor, as the application may have set other row and cursor factories.
        self._cursor = psycopg.Cursor(connection, row_factory=tuple_row)

    def run(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Rows:
        try:
            # Never prepared: behind a pooler the next call may reach another backend.
            self._cursor.execute(with_percent_parameters(statement), parameters or {}, prepare=False)
            return self._cursor.fetchall() if self._cursor.rownumber is not None else []
        except psycopg.Error as error:
            raise translate(error) from error

    def autocommits(self) -> bool:
        return self.connection.autocommit and self.connection.pgconn.transaction_status == TransactionStatus.IDLE


class BorrowedAsync(Link):
    """Used from a helper thread, while the connection's event loop runs each statement."""

    dialect = "postgres"

    def __init__(self, connection: psycopg.AsyncConnection[Any], loop: asyncio.AbstractEventLoop) -> None:
        self._connection = connection
        self._loop = loop

    def run(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Rows:
        async def execute() -> Rows:
            cursor = psycopg.AsyncCursor(self._connection, row_factory=tuple_row)
            await cursor.execute(with_percent_parameters(statement), parameters or {}, prepare=False)
            return await cursor.fetchall() if cursor.rownumber is not None else []

        try:
            return asyncio.run_coroutine_threadsafe(execute(), self._loop).result()
        except psycopg.Error as error:
            raise translate(error) from error

    def autocommits(self) -> bool:
        return self._connection.autocommit and self._connection.pgconn.transaction_status == TransactionStatus.IDLE


class Connection(Borrowed, OwnConnection):
    def __init__(self, url: Url, timeout: float) -> None:
        known = [option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()]
        for name in url.options.keys() - set(known):
            raise ConfigError(f'the database URL has an unknown option "{name:.40}"{suggest(name, known)}')
        given = {"host": url.host, "port": url.port, "user": url.user, "password": url.password, "dbname": url.database}
        options: dict[str, Any] = {
            "connect_timeout": math.ceil(min(timeout, 10)),
            "fallback_application_name": "pysqlq",
            **{name: value for name, value in given.items() if value},
            **url.options,
            "client_encoding": "UTF8",
        }
        try:
            super().__init__(psycopg.connect(autocommit=True, prepare_threshold=None, **options))
        except psycopg.Error as error:
            raise Unreachable(f"can't connect to the {url}: {str(error).splitlines()[0]}") from None
        self._timeout = timeout
        self._deadline = Deadline(self.connection.fileno())
        self._notified = False
        backend, self._reads_committed = self.run(self.session_statement("describe"))[0]
        self._direct = backend == self.connection.info.backend_pid

    def run(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Rows:
        self._deadline.expires = time.monotonic() + self._timeout
        try:
            return super().run(statement, parameters)
        except ConnectionLost:
            if self._deadline.passed:
                raise ConnectionLost(f"the database did not answer within {self._timeout:g} s") from None
            raise
        finally:
            self._deadline.expires = None

    def call(self, operation: str, parameters: Mapping[str, Any]) -> Rows:
        if self._reads_committed or not self.autocommits():
            return super().call(operation, parameters)
        with self.atomic():
            return super().call(operation, parameters)

    def run_script(self, script: str) -> None:
        try:
            self._cursor.execute(script)
        except psycopg.Error as error:
            raise translate(error) from error

    def is_usable(self) -> bool:
        return not self.connection.closed and not readable(0, self.connection.fileno())

    def close(self) -> None:
        self._deadline.close()
        self.connection.close()

    def listen(self) -> None:
        if self._direct:  # through a pooler, the wake-ups would go to other clients
            self.connection.add_notify_handler(lambda _: setattr(self, "_notified", True))
            self.run(self.session_statement("listen"))

    def wait(self, timeout: float, bell: int) -> None:
        try:
            socket = self.connection.fileno()
            if socket in readable(0 if self._notified else timeout, bell, socket):
                self.connection.pgconn.consume_input()
                while self.connection.pgconn.notifies():
                    pass
        except psycopg.Error as error:
            raise translate(error) from error
        self._notified = False
