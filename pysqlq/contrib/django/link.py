"""Runs the queue's SQL on a Django connection."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any

from django.db import Error, connections, transaction
from django.utils.connection import ConnectionProxy

from pysqlq.db.failures import translate
from pysqlq.db.link import Address, Link, Rows, T
from pysqlq.db.scripts import with_percent_parameters


class DjangoLink(Link):
    def __init__(self, connection: Any) -> None:
        # The proxy would stand for another connection in each thread.
        self._connection = connections[connection.alias] if isinstance(connection, ConnectionProxy) else connection
        self.dialect = "postgres" if connection.vendor == "postgresql" else connection.vendor

    def run(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Rows:
        try:
            with self._connection.cursor() as cursor:
                cursor.execute(with_percent_parameters(statement) if parameters else statement, parameters or None)
                rows: Rows = cursor.fetchall() if cursor.description else []
                while self.dialect == "mysql" and cursor.nextset():
                    pass
                return rows
        except Error as error:
            raise translate(error.__cause__ if isinstance(error.__cause__, Exception) else error) from error

    def autocommits(self) -> bool:
        connection = self._connection
        return not connection.in_atomic_block and (connection.connection is None or connection.autocommit)

    def address(self) -> Address:
        given = self._connection.settings_dict
        return given["HOST"], given["PORT"], given["NAME"]

    def atomic(self) -> AbstractContextManager[None]:
        block: AbstractContextManager[None] = transaction.atomic(self._connection.alias)
        return block

    def from_anywhere(self, action: Callable[[], T]) -> T:
        """Django refuses a query under an event loop, so a helper thread is lent the connection."""
        self._connection.inc_thread_sharing()
        try:
            with ThreadPoolExecutor(1) as helper:
                return helper.submit(action).result()
        finally:
            self._connection.dec_thread_sharing()

    def on_commit(self, action: Callable[[], object]) -> None:
        self._connection.on_commit(action)


def borrow(connection: Any) -> Link:
    return DjangoLink(connection)
