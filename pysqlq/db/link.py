"""A connection, ours or the application's, on which the queue's operations can be called by name."""

import functools
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeVar

from pysqlq.db import scripts
from pysqlq.errors import ConfigError, DatabaseError
from pysqlq.values.plain import BUILT_IN, plain

T = TypeVar("T")
Rows = Sequence[Sequence[Any]]
Address = tuple[str | None, int | str | None, str | None]  # The host, the port and the database.


@functools.cache
def server_statement(verb: str, routine: str, names: tuple[str, ...]) -> str:
    return f"{verb} {routine}({', '.join(':' + name for name in names)})"


def call_on_server(link: "Link", operation: str, parameters: Mapping[str, Any]) -> Rows:
    verb = "CALL" if link.dialect == "mysql" or operation == "enqueue" else "SELECT * FROM"
    return link.run(server_statement(verb, f"sqlq_{operation}", tuple(parameters)), parameters)


class Link(ABC):
    dialect: str
    # On SQLite the first call installs the queue, and publishes these, so that the first jobs follow the settings.
    first_declarations: Callable[[], Mapping[str, Any]] | None = None
    # On an application's connection, this takes the place of call_on_server.
    server_call: Callable[["Link", str, Mapping[str, Any]], Rows] | None = None

    @abstractmethod
    def run(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Rows:
        """Runs a statement with :name parameters. Raises DatabaseError."""

    @abstractmethod
    def autocommits(self) -> bool:
        """Whether a statement run now would be committed by itself."""

    def run_script(self, script: str) -> None:
        """Runs statements without parameters. This form works on a driver that takes only one at a time."""
        if self.dialect == "postgres":
            self.run(f"DO $sqlq_do$ BEGIN EXECUTE $sqlq_script$\n{script}\n$sqlq_script$; END $sqlq_do$")
            return
        for statement in (scripts.split_sqlite if self.dialect == "sqlite" else scripts.split_mysql)(script):
            self.run(statement)

    def needs_begin(self) -> bool:
        """Whether it takes a transaction of our own, and not a savepoint, to make several statements atomic."""
        return self.autocommits()

    def ensure_transaction(self) -> None:  # noqa: B027
        """Opens the transaction that the driver would open only at the first write."""

    def after_commit(self) -> None:  # noqa: B027
        """Follows the end of an `atomic` block."""

    def on_commit(self, action: Callable[[], object]) -> None:
        raise ConfigError(
            "enqueue_after_transaction_commit needs a Django or SQLAlchemy connection: a bare one announces no commit"
        )

    def session_statement(self, name: str) -> str:
        return scripts.statements(self.dialect, "session")[name]

    def address(self) -> Address | None:
        """On a server, where the application asked its driver to connect."""
        return None

    def aside(self, action: Callable[[], T]) -> T:
        """Runs a blocking action without holding up an event loop that this link is used on."""
        return action()

    def from_anywhere(self, action: Callable[[], T]) -> T:
        """Runs an action that uses this link, from a test's job, which may be on an event loop or another thread."""
        return action()

    def main_file(self) -> str:
        """On SQLite, the full path of the database. It is empty for one in memory."""
        return os.fsdecode(self.run(self.session_statement("database_files"))[0][2])

    def call(self, operation: str, parameters: Mapping[str, Any]) -> Rows:
        """Parameters are in the routine's order."""
        if not BUILT_IN.issuperset(map(type, parameters.values())):  # Drivers send an enum's str().
            parameters = {name: plain(value) for name, value in parameters.items()}
        if self.dialect != "sqlite":
            return (self.server_call or call_on_server)(self, operation, parameters)
        parts = scripts.statements("sqlite", operation)
        if "reply" in parts and self.autocommits():
            with self.atomic():  # Outside a transaction, another writer's reply could replace ours.
                self.run(parts["write"], parameters)
                return self.run(parts["reply"])
        if "write" in parts:
            self.run(parts["write"], parameters)
        if "packed" in parts:
            rows: Rows = json.loads(self.run(parts["packed"], parameters)[0][0])
            return rows
        reading = parts.get("reply") or parts.get("read")
        return self.run(reading, parameters) if reading else []

    def atomic(self) -> AbstractContextManager[None]:
        """All or nothing. Never commits a transaction that the application opened."""
        return Atomic(self)


class Atomic:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._keep, self._undo = "COMMIT", "ROLLBACK"

    def __enter__(self) -> None:
        if self._link.needs_begin():
            self._link.run(self._link.session_statement("begin"))
        else:
            self._link.ensure_transaction()
            name = f"sqlq_{id(self)}"  # On MySQL, a savepoint would replace an outer one of the same name.
            self._link.run(f"SAVEPOINT {name}")
            self._keep, self._undo = f"RELEASE SAVEPOINT {name}", f"ROLLBACK TO {name}"

    def __exit__(self, error_type: object, *_: object) -> None:
        kept = False
        try:
            if error_type is None:
                self._link.run(self._keep)
                kept = True
                self._link.after_commit()
        finally:
            if not kept:
                with suppress(DatabaseError):  # The database may have undone it already.
                    self._link.run(self._undo)


class OwnConnection(Link):
    """A connection that pysqlq opened: it commits each call, and no call outlasts its deadline."""

    gives_hints = False
    hears_every_change = False
    has_own_session = True  # Behind a pooler, a session's settings would pass to other clients.

    @abstractmethod
    def is_usable(self) -> bool:
        """False if the server has closed it while it lay idle."""

    @abstractmethod
    def close(self) -> None: ...

    def cancel(self) -> None:
        """Stops the running statement on the server. Any thread may call it."""

    def listen(self, *, on_trial: bool = False) -> None:
        """Asks for the wake-ups that `wait` reports. On trial, it asks anywhere, and gives hints once one has come."""

    @abstractmethod
    def wait(self, timeout: float, wake_up: int) -> bool:
        """Sleeps until the timeout, until the descriptor is readable, or (True) until there may be new jobs."""
