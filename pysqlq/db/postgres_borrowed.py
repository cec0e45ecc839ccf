"""The application's own psycopg connections."""

import asyncio
import os
from abc import abstractmethod
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.pq import ExecStatus, PipelineStatus, TransactionStatus
from psycopg.rows import tuple_row

from pysqlq.db.failures import translate
from pysqlq.db.link import Address, Link, Rows, T
from pysqlq.db.scripts import with_percent_parameters


class _PsycopgLink(Link):
    """In a pipeline, statements up to the next sync are one transaction, even under autocommit.

    So an operation fetches its rows without a sync, and stays in the transaction of the statements around it.
    """

    dialect = "postgres"
    connection: psycopg.Connection[Any] | psycopg.AsyncConnection[Any]
    _cursor: psycopg.Cursor[Any] | psycopg.AsyncCursor[Any]

    @abstractmethod
    def _execute(self, statement: str, parameters: Mapping[str, Any]) -> Rows:
        """The statement is never prepared, since behind a pooler the next call may reach another backend."""

    @abstractmethod
    def _sync_pipeline(self) -> None: ...

    def run(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Rows:
        try:
            try:
                return self._execute(with_percent_parameters(statement), parameters or {})
            except psycopg.ProgrammingError:
                # In a pipeline, only an attempt to fetch tells that a statement has no rows.
                result = self._cursor.pgresult
                if not (self._is_in_pipeline() and result and result.status == ExecStatus.COMMAND_OK):
                    raise
            self._sync_pipeline()  # It began or ended a transaction, which psycopg learns only from a sync.
            return []
        except psycopg.Error as error:
            if self._is_in_pipeline():
                with suppress(psycopg.Error):  # Until a sync, the server skips every statement, even a rollback.
                    self._sync_pipeline()
            raise translate(error) from error

    def _is_in_pipeline(self) -> bool:
        return self.connection.pgconn.pipeline_status != PipelineStatus.OFF

    def _may_have_rows(self) -> bool:
        return self._cursor.rownumber is not None or self._is_in_pipeline()

    def _is_outside_transaction(self) -> bool:
        return self.connection.autocommit and self.connection.pgconn.transaction_status == TransactionStatus.IDLE

    def autocommits(self) -> bool:
        return self._is_outside_transaction() and not self._is_in_pipeline()

    def needs_begin(self) -> bool:
        if self.connection.autocommit and self._is_in_pipeline():
            try:
                self._sync_pipeline()
            except psycopg.Error as error:
                raise translate(error) from error
        return self._is_outside_transaction()

    def address(self) -> Address | None:
        libpq = self.connection.pgconn
        try:
            return os.fsdecode(libpq.host), libpq.port.decode(), os.fsdecode(libpq.db)
        except psycopg.Error:  # The connection is closed, which the call will report.
            return None


class Borrowed(_PsycopgLink):
    connection: psycopg.Connection[Any]
    _cursor: psycopg.Cursor[Any]

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self.connection = connection
        # Our own cursor, as the application may have set other row and cursor factories.
        self._cursor = psycopg.Cursor(connection, row_factory=tuple_row)

    def _execute(self, statement: str, parameters: Mapping[str, Any]) -> Rows:
        self._cursor.execute(statement, parameters, prepare=False)
        return self._cursor.fetchall() if self._may_have_rows() else []

    def _sync_pipeline(self) -> None:
        with self.connection.pipeline():  # A nested block syncs as it ends.
            pass


class BorrowedAsync(_PsycopgLink):
    """Used from a helper thread, while the connection's event loop runs each statement."""

    connection: psycopg.AsyncConnection[Any]
    _cursor: psycopg.AsyncCursor[Any]

    def __init__(self, connection: psycopg.AsyncConnection[Any], loop: asyncio.AbstractEventLoop) -> None:
        self.connection = connection
        self._cursor = psycopg.AsyncCursor(connection, row_factory=tuple_row)
        self._loop = loop

    def _on_loop(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _execute(self, statement: str, parameters: Mapping[str, Any]) -> Rows:
        async def execute() -> Rows:
            await self._cursor.execute(statement, parameters, prepare=False)
            return await self._cursor.fetchall() if self._may_have_rows() else []

        return self._on_loop(execute())

    def _sync_pipeline(self) -> None:
        async def sync() -> None:
            async with self.connection.pipeline():
                pass

        self._on_loop(sync())


def borrow(connection: psycopg.Connection[Any]) -> Link:
    return Borrowed(connection)
