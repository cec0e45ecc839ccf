"""The application's own psycopg connections."""

import asyncio
import os
from collections.abc import Mapping
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from psycopg.pq.abc import PGconn
from psycopg.rows import tuple_row

from pysqlq.db.failures import translate
from pysqlq.db.link import Address, Link, Rows
from pysqlq.db.scripts import with_percent_parameters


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

    def address(self) -> Address | None:
        return _address(self.connection.pgconn)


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

    def address(self) -> Address | None:
        return _address(self._connection.pgconn)


def _address(libpq: PGconn) -> Address | None:
    try:
        return os.fsdecode(libpq.host), libpq.port.decode(), os.fsdecode(libpq.db)
    except psycopg.Error:  # The connection is closed, which the call will report.
        return None


def borrow(connection: psycopg.Connection[Any]) -> Link:
    return Borrowed(connection)
