"""Noticing that a connection's server is no longer the primary.

A failover can leave the old primary running, read-only, with its connections open. Only a new connection follows the
URL to the new one.
"""

import functools
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from pysqlq.db import scripts
from pysqlq.db.connect import connect
from pysqlq.db.link import Link, Rows
from pysqlq.db.url import Url
from pysqlq.errors import ConnectionLost, ReadOnly, Unreachable


@functools.cache
def writes(operation: str) -> bool:
    """Every dialect has the same operations, and SQLite's files say which of them write."""
    return "write" in scripts.statements("sqlite", operation)


class PrimaryLink(Link):
    """One of our own connections, which never knowingly writes to a read-only server."""

    def __init__(self, url: Url, timeout: float) -> None:
        self.dialect = url.dialect
        self._url = url
        self._timeout = timeout
        self._connect()

    def _connect(self) -> None:
        self.connection = connect(self._url, self._timeout)
        try:
            self._may_override_read_only = self._ask("may_override_read_only")
        except BaseException:
            self.close()
            raise

    def run(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Rows:
        return self.connection.run(statement, parameters)

    def run_script(self, script: str) -> None:
        self.connection.run_script(script)

    def autocommits(self) -> bool:
        return self.connection.autocommits()

    def atomic(self) -> AbstractContextManager[None]:
        return self.connection.atomic()

    def call(self, operation: str, parameters: Mapping[str, Any]) -> Rows:
        # The server refuses anyone else's write, so other users are spared the round trip.
        if self._may_override_read_only and writes(operation):
            self.require_primary()
        self.connection.first_declarations = self.first_declarations
        return self.connection.call(operation, parameters)

    def close(self) -> None:
        self.connection.close()

    def require_primary(self) -> None:
        if self._ask("is_read_only"):
            raise ReadOnly(f"the {self._url} is read-only")

    def _ask(self, question: str) -> bool:
        """The answer is no in a dialect where the question does not arise."""
        statement = scripts.statements(self.dialect, "session").get(question)
        try:
            return bool(statement and self.run(statement)[0][0])
        except ConnectionLost as error:  # The caller's operation was never sent, so it is not in doubt.
            raise Unreachable(str(error)) from error
