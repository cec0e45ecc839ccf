"""SQLite, through the standard library."""

import math
import os
import sqlite3
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from typing import Any

from pysqlq.codec import to_json
from pysqlq.db.failures import translate
from pysqlq.db.install.applying import install_in_transaction
from pysqlq.db.link import Link, OwnConnection, Rows
from pysqlq.db.scripts import statements
from pysqlq.db.url import Url
from pysqlq.db.waiting import readable
from pysqlq.errors import DatabaseError, SchemaError, Unreachable

_SHORTEST_POLL = 0.001
_LONGEST_POLL = 0.032
_CHECK_STATISTICS_EVERY = 1.0
_CHECK_WAL_EVERY = 0.02
_CHECK_HELD_WAL_EVERY = 1.0


class SqliteLink(Link):
    """What every SQLite link shares, whichever library carries its statements. `raw` is a sqlite3 connection."""

    dialect = "sqlite"
    raw: Any

    def autocommits(self) -> bool:
        # When this is -1, or absent as before Python 3.12, isolation_level decides.
        mode = getattr(self.raw, "autocommit", -1)
        return not self.raw.in_transaction and (mode is True or (mode == -1 and self.raw.isolation_level is None))

    def ensure_transaction(self) -> None:
        if not self.raw.in_transaction:  # If a savepoint opened the transaction, releasing it would commit.
            self.run(self.session_statement("begin"))

    def call(self, operation: str, parameters: Mapping[str, Any]) -> Rows:
        try:
            return super().call(operation, parameters)
        except SchemaError:
            with self.atomic():
                if install_in_transaction(self, only_if_new=True) and self.first_declarations:
                    super().call("publish", {"declarations": to_json(self.first_declarations())})
            return super().call(operation, parameters)


class Borrowed(SqliteLink):
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.raw = connection

    def run(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Rows:
        try:
            cursor = self.raw.cursor()
            cursor.row_factory = None
            rows: Rows = cursor.execute(statement, parameters or ()).fetchall()
        except sqlite3.Error as error:
            raise translate(error) from error
        return rows


class Connection(Borrowed, OwnConnection):
    gives_hints = hears_every_change = True

    def __init__(self, url: Url, timeout: float) -> None:
        try:
            super().__init__(_opened(url.database, timeout))
            # SQLite stores any bytes as text, and one bad job must not fail the read of the others.
            self.raw.text_factory = lambda data: data.decode(errors="surrogateescape")
            self._use_wal(time.monotonic() + timeout)
            self._file = self.main_file()
            self._wal_limit = self.run(self.session_statement("wal_limit"))[0][0]
        except (sqlite3.Error, DatabaseError) as error:
            raise Unreachable(f"can't open the {url}: {error}") from None
        self._check_wal_at = -math.inf
        self._copier: Borrowed | None = None
        self._seen_version = None
        self._changed_at = 0.0
        self._schema_version = None
        self._statistics_checked_at = -math.inf

    def call(self, operation: str, parameters: Mapping[str, Any]) -> Rows:
        # A call that only reads must not wait for the write lock.
        if "write" in statements("sqlite", operation):
            # Every statement waits for the GIL behind the job threads, so one more in each call would slow a worker.
            # Enqueueing names its indexes.
            if operation != "enqueue" and time.monotonic() > self._statistics_checked_at + _CHECK_STATISTICS_EVERY:
                self._statistics_checked_at = time.monotonic()
                self._forget_statistics()
            self._tend_wal()
        return super().call(operation, parameters)

    def atomic(self) -> AbstractContextManager[None]:
        self._tend_wal()
        return super().atomic()

    def _tend_wal(self) -> None:
        """It comes just before a write, which then starts the WAL afresh and cuts the file back to its limit."""
        if time.monotonic() < self._check_wal_at or not self.autocommits():
            return
        is_held = False
        with suppress(OSError):
            is_held = os.path.getsize(f"{self._file}-wal") > self._wal_limit and not self._checkpoint()
        self._check_wal_at = time.monotonic() + (_CHECK_HELD_WAL_EVERY if is_held else _CHECK_WAL_EVERY)

    def _checkpoint(self) -> bool:
        """Says whether all was copied. It takes a second connection, as this one holds the write lock meanwhile."""
        with super().atomic(), suppress(sqlite3.Error, DatabaseError):  # The write will meet any real fault.
            self._copier = self._copier or Borrowed(_opened(self._file, 0))
            is_blocked, pages, copied = self._copier.run(self.session_statement("copy_wal"))[0]
            return bool(copied == pages and not is_blocked)
        return False

    def _forget_statistics(self) -> None:
        """Undoes the application's ANALYZE for the queue's tables. A connection loads statistics with the schema."""
        version = self.run(self.session_statement("schema_version"))[0][0]
        if version != self._schema_version:
            for (table,) in self.run(self.session_statement("statistics_tables")):
                self.run(self.session_statement("forget_statistics").format(table=table))
                self.run(self.session_statement("reload_schema"))
            self._schema_version = version

    def _use_wal(self, deadline: float) -> None:
        while True:
            try:
                self.raw.execute(self.session_statement("use_wal")).fetchall()
                return
            except sqlite3.OperationalError as error:  # The busy timeout does not cover a change of journal mode.
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def is_usable(self) -> bool:
        return True

    def close(self) -> None:
        if self._copier:
            self._copier.raw.close()
        self.raw.close()

    def wait(self, timeout: float, wake_up: int) -> bool:
        deadline = time.monotonic() + timeout
        statement = self.session_statement("data_version")
        while (now := time.monotonic()) < deadline:
            # Writes come in bursts, so the file is looked at sooner after the last one.
            pause = min(max((now - self._changed_at) / 30, _SHORTEST_POLL), _LONGEST_POLL)
            if readable(min(deadline - now, pause), wake_up):
                break
            version = self.run(statement)[0][0]
            if version != self._seen_version:
                self._seen_version, self._changed_at = version, now
                return True
        return False


def _opened(file: str, timeout: float) -> sqlite3.Connection:
    connection = sqlite3.connect(file, timeout=timeout, isolation_level=None, check_same_thread=False)
    connection.executescript(statements("sqlite", "session")["connect"])
    return connection


def borrow(connection: sqlite3.Connection) -> Link:
    return Borrowed(connection)
