"""Lets connection= take a SQLAlchemy Connection or Session. Their async forms arrive here through run_sync."""

import asyncio
import functools
import sqlite3
from collections.abc import Callable, Mapping
from typing import Any

from sqlalchemy import Connection, CursorResult, Dialect, event, text
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session, SessionTransaction, scoped_session
from sqlalchemy.util import await_only

from pysqlq.db import scripts
from pysqlq.db.failures import translate
from pysqlq.db.link import Address, Link, Rows, T
from pysqlq.db.sqlite import Borrowed, SqliteLink
from pysqlq.errors import ConfigError, Unreachable

_DIALECTS = {"postgresql": "postgres", "mariadb": "mysql"}
_WAITING = "pysqlq: waiting for commit"
_COMMITTED = "pysqlq: committed"
_MAIN_FILE = "pysqlq: main file"
_VERBATIM = {"no_parameters": True}  # Otherwise a driver would take each % for a placeholder.
_text = functools.cache(text)


class _ServerLink(Link):
    def __init__(self, connection: Connection, session: Session | None) -> None:
        self._connection = connection
        self._session = session
        self._began = False  # Under AUTOCOMMIT, SQLAlchemy doesn't notice a transaction that we begin with a statement.
        self.dialect = dialect_of(connection.dialect)
        self.raw = connection.connection.driver_connection

    def run(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Rows:
        if statement in (self.session_statement("begin"), "COMMIT", "ROLLBACK"):
            self._began = statement not in ("COMMIT", "ROLLBACK")
        try:
            if parameters:
                result = self._connection.execute(_text(statement), dict(parameters))
            else:
                result = self._connection.exec_driver_sql(statement, execution_options=_VERBATIM)
            if self._connection.dialect.driver == "mysqlconnector":
                return _drained(result)
            return result.all() if result.returns_rows else []
        except (SQLAlchemyError, self._connection.dialect.loaded_dbapi.Error) as error:
            cause = getattr(error, "orig", None) or error
            raise translate(cause) from cause

    def autocommits(self) -> bool:
        driver = self._connection.connection.dbapi_connection
        return not self._began and driver is not None and self._connection.dialect.detect_autocommit_setting(driver)

    def address(self) -> Address:
        url = self._connection.engine.url
        return url.host, url.port, url.database

    def aside(self, action: Callable[[], T]) -> T:
        return await_only(asyncio.to_thread(action)) if self._connection.dialect.is_async else action()

    def on_commit(self, action: Callable[[], object]) -> None:
        session = self._session
        if session is None:
            raise ConfigError(
                "enqueue_after_transaction_commit needs a Session: a Connection has no after-commit event"
            )
        if _WAITING not in session.info:
            session.info[_WAITING] = []
            event.listen(session, "after_commit", _note_commit)
            event.listen(session, "after_soft_rollback", _forget_rolled_back)
            event.listen(session, "after_transaction_end", _run_committed)
        later = functools.partial(self.aside, action)
        session.info[_WAITING].append((session.get_nested_transaction() or session.get_transaction(), later))


class _SqliteLink(SqliteLink, _ServerLink):
    def run(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Rows:
        # SQLAlchemy has seen the write, and reading the id through it would take as long again.
        if statement == scripts.statements("sqlite", "enqueue")["reply"] and isinstance(self.raw, sqlite3.Connection):
            return Borrowed(self.raw).run(statement)
        return super().run(statement, parameters)

    def main_file(self) -> str:
        known = self._connection.info  # This lasts as long as the driver's connection.
        if _MAIN_FILE not in known:
            known[_MAIN_FILE] = super().main_file()
        return str(known[_MAIN_FILE])


def _drained(result: CursorResult[Any]) -> Rows:
    """A procedure's rows are followed by its status, which this driver would give as the answer to the next query."""
    if not result.returns_rows:
        return []
    with result:
        rows: Rows = result.cursor.fetchall()
        while result.cursor.nextset():
            pass
    return rows


def dialect_of(dialect: Dialect) -> str:
    return _DIALECTS.get(dialect.name, dialect.name)


def borrow(source: object) -> Link:
    source = source() if isinstance(source, scoped_session) else source
    if not isinstance(source, Session | Connection):
        raise ConfigError(f"connection= takes a SQLAlchemy Session or Connection, not {type(source).__name__}")
    connection, session = (source.connection(), source) if isinstance(source, Session) else (source, None)
    return (_SqliteLink if connection.dialect.name == "sqlite" else _ServerLink)(connection, session)


def _note_commit(session: Session) -> None:
    """An error raised from this event would leave the session unusable, so the actions run once it has closed."""
    if not session.in_nested_transaction():  # The event also fires when a savepoint is released.
        session.info[_COMMITTED] = [action for _, action in session.info[_WAITING]]


def _forget_rolled_back(session: Session, undone: SessionTransaction) -> None:
    def survives(transaction: SessionTransaction | None) -> bool:
        return transaction is None or (transaction is not undone and survives(transaction.parent))

    # A failed flush rolls back an inner marker, and with it the savepoint or transaction around that.
    while undone.parent is not None and not undone.nested:
        undone = undone.parent
    session.info[_WAITING] = [entry for entry in session.info[_WAITING] if survives(entry[0])]


def _run_committed(session: Session, ended: SessionTransaction) -> None:
    if ended.parent is None:
        session.info[_WAITING] = []
        _run_each(session.info.pop(_COMMITTED, []))


def _run_each(actions: list[Callable[[], object]]) -> None:
    """One job that is refused must not cost the others theirs. The first error is raised, with a note of the rest."""
    errors: list[Exception] = []
    done = 0
    for action in actions:
        try:
            action()
            done += 1
        except Exception as error:
            errors.append(error)
            if isinstance(error, Unreachable) or isinstance(error.__cause__, Unreachable):
                break  # Each of the rest would wait as long, and fail in the same way.
    if errors:
        lost = len(actions) - done
        errors[0].add_note(f"The session has committed, but {lost} of {len(actions)} calls to the queue then failed.")
        for later in errors[1:]:
            errors[0].add_note(f"Also: {later}")
        raise errors[0]
