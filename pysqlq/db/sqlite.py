"""SQLite, through the standard library."""

import io
import math
import os
import sqlite3
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pysqlq.db.failures import translate
from pysqlq.db.install.applying import install_in_transaction
from pysqlq.db.link import Link, OwnConnection, Rows
from pysqlq.db.scripts import statements
from pysqlq.db.url import Url
from pysqlq.db.waiting import readable
from pysqlq.errors import DatabaseError, SchemaError, Unreachable
from pysqlq.values.plain import to_json

_SHORTEST_POLL = 0.001
_LONGEST_POLL = 0.032
_CHECK_STATISTICS_EVERY = 1.0
_CHECK_HELD_WAL_EVERY = 0.2
_WAIT_TO_CHECKPOINT = 0.02
_BACKPORTS = ((3, 44, 6), (3, 50, 7))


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
            if has_checkpoint_bug(sqlite3.sqlite_version_info):
                self.run_script(self.session_statement("checkpoint_by_hand"))
            self._wal_limit = self.run(self.session_statement("wal_limit"))[0][0]
        except (sqlite3.Error, DatabaseError) as error:
            raise Unreachable(f"can't open the {url}: {error}") from None
        self._check_wal_at = -math.inf
        self._wal: io.FileIO | None = None
        self._guard: Borrowed | None = None
        self._seen_version = None
        self._changed_at = 0.0
        self._schema_version = None
        self._statistics_checked_at = -math.inf

    def call(self, operation: str, parameters: Mapping[str, Any]) -> Rows:
        parts = statements("sqlite", operation)
        if "write" not in parts:  # It must not wait for the write lock.
            return super().call(operation, parameters)
        # Every statement waits for the GIL behind the job threads, so one more in each call would slow a worker.
        # Enqueueing names its indexes.
        if operation != "enqueue" and time.monotonic() > self._statistics_checked_at + _CHECK_STATISTICS_EVERY:
            self._statistics_checked_at = time.monotonic()
            self._forget_statistics()
        rows = super().call(operation, parameters)
        if "reply" not in parts:  # One with a reply has had a transaction.
            self.after_commit()
        return rows

    def after_commit(self) -> None:
        """A worker's threads have run out of jobs by now, so a look at the WAL waits for none of them."""
        if time.monotonic() < self._check_wal_at or not self.autocommits():
            return
        is_held = True
        with suppress(OSError, sqlite3.Error, DatabaseError):  # The caller's work is committed, whatever happens here.
            is_held = self._wal_size() > self._wal_limit and not self._checkpoint()
        if is_held:
            self._check_wal_at = time.monotonic() + _CHECK_HELD_WAL_EVERY

    def _wal_size(self) -> int:
        """After a stat, Linux would give the file a new time at the next write, which slows that commit."""
        self._wal = self._wal or io.FileIO(f"{self._file}-wal")  # SQLite has no lock on it that closing could drop.
        return self._wal.seek(0, os.SEEK_END)

    def _checkpoint(self) -> bool:
        """Says whether all was copied. The next write then starts the WAL afresh, and cuts it back to its limit."""
        self._guard = self._guard or Borrowed(_opened(self._file, _WAIT_TO_CHECKPOINT))
        with self._guard.atomic():  # A connection can't make a checkpoint while it holds the write lock itself.
            is_blocked, pages, copied = self.run(self.session_statement("copy_wal"))[0]
        return bool(copied == pages and not is_blocked)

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
        if self._wal:
            self._wal.close()
        if self._guard:
            self._guard.raw.close()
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


def has_checkpoint_bug(version: tuple[int, int, int]) -> bool:
    return not any(version[:2] == fixed[:2] and version >= fixed for fixed in _BACKPORTS) and version < (3, 51, 3)


def _opened(file: str, timeout: float) -> sqlite3.Connection:
    connection = sqlite3.connect(file, timeout=timeout, isolation_level=None, check_same_thread=False)
    connection.executescript(statements("sqlite", "session")["connect"])
    return connection


def borrow(connection: sqlite3.Connection) -> Link:
    return Borrowed(connection)
