"""Tells whether an application's connection leads to the queue's database."""

import functools
import os
import re
import sqlite3
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from pysqlq.db.connect import borrow
from pysqlq.db.identity import ask, last_answers
from pysqlq.db.link import Address, Link, Rows, call_on_server, server_statement
from pysqlq.db.scripts import statements
from pysqlq.db.sqlite import Borrowed
from pysqlq.db.url import parse_url, split_url, sqlite_file
from pysqlq.errors import ConfigError, DatabaseError, EnqueueError

_PRODUCTS = {"postgres": "PostgreSQL", "mysql": "MySQL", "sqlite": "SQLite"}
_USUAL_PORTS = {"postgres": 5432, "mysql": 3306}
_PLAIN_NAME = re.compile(r"[\w$-]+")


class WrongDatabase(ConfigError, EnqueueError):
    """A connection leads to another database than the queue's, where no worker would find the job."""

    def __init__(self, mismatch: str) -> None:
        super().__init__(mismatch)
        self.mismatch = mismatch

    def __str__(self) -> str:
        return f"{self.mismatch}; pass a connection to the queue's database, or see enqueue_after_transaction_commit"


class Home:
    """The database that a client's URL names. `current_connection` gives the application's, if it has one."""

    def __init__(self, url: str, timeout: float, current_connection: Callable[[], object] | None) -> None:
        self._timeout = timeout
        self._identity: Sequence[object] | None = last_answers.get(url)
        self._addresses: set[Address] = set()  # Nothing says that these lead elsewhere.
        self._proven_addresses: set[Address] = set()
        self._current_connection = current_connection
        self._url = url
        self._dialect = split_url(url)[0]
        self._file = sqlite_file(url) if self._dialect == "sqlite" else None
        self._spellings: set[str] = set()

    def require(self, link: Link, connection: object, neighbours: "Callable[[], list[Home]]" = list) -> None:
        """The link is the one that wraps the connection. Its calls then keep to this queue, wherever it is pointed."""
        if other := self._elsewhere(link, connection, neighbours):
            raise self._refusal(other)
        if self._file is None:
            link.server_call = self._guarded_call if self._dialect == "postgres" else self._qualified_call

    def _refusal(self, other: str) -> WrongDatabase:
        home = f"the {parse_url(self._url)}" if self._file is None else _describe_file(self._file)
        return WrongDatabase(f"the connection leads to {other}, but the queue is in {home}")

    def _guarded_call(self, link: Link, operation: str, parameters: Mapping[str, Any]) -> Rows:
        if not (table := self._table(link)):
            return call_on_server(link, operation, parameters)
        guarded = _guarded("add_job" if operation == "enqueue" else operation, tuple(parameters), table)
        if (rows := link.run(guarded, parameters)) or (theirs := _identify(link)[1]) == table:
            return rows
        self._identity = None  # The queue may have been installed anew.
        if self._table(link) not in (theirs, None):
            raise self._refusal("another schema, by its search_path")
        return self._guarded_call(link, operation, parameters)

    def _table(self, link: Link) -> object:
        """The number by which PostgreSQL knows the queue's table of jobs, if the URL has led to one."""
        identity = self._own_identity(link)
        return identity[1] if identity else None

    @functools.cached_property
    def _plain_name(self) -> str | None:
        with suppress(ConfigError):
            return name if _PLAIN_NAME.fullmatch(name := parse_url(self._url).database) else None
        return None

    def _qualified_call(self, link: Link, operation: str, parameters: Mapping[str, Any]) -> Rows:
        """On MySQL a routine runs in its own database, whichever the application has since chosen with USE."""
        name = (link.address() or (None,))[-1]
        prefix = f"`{name}`." if name and name == self._plain_name else ""
        return link.run(server_statement("CALL", f"{prefix}sqlq_{operation}", tuple(parameters)), parameters)

    def _elsewhere(self, link: Link, connection: object, neighbours: "Callable[[], list[Home]]") -> str | None:
        """Names the connection's database, if that is certainly not the queue's."""
        if link.dialect != self._dialect:
            return f"a {_PRODUCTS.get(link.dialect, link.dialect)} database"
        if self._file is None:
            return self._other_server_database(link, neighbours)
        try:
            link = _unwrapped(link, connection)
            file = link.main_file()
            if file in self._spellings or self._is_queues_file(file) or self._has_it_attached(link):
                return None
        except DatabaseError:  # The call that follows reports a broken connection in its usual way.
            return None
        if file or self._file:
            return _describe_file(file)
        return None if self._is_current(_unwrapped(link, connection)) else "another SQLite database in memory"

    def _other_server_database(self, link: Link, neighbours: "Callable[[], list[Home]]") -> str | None:
        """Another address than the URL's may lead to the same server, so the servers are asked, once for each."""
        address = link.address()
        if address is None or address in self._addresses:
            return None
        if not self._is_urls(address):
            try:
                theirs = _identify(link)
            except DatabaseError:  # The call that follows reports a broken connection in its usual way.
                return None
            if _differ(theirs, self._own_identity(link)):
                self._identity = None  # The server may have been restarted since it was asked.
                if _differ(theirs, self._own_identity(link)):
                    return f'another {_PRODUCTS[link.dialect]} database or schema, in "{theirs[0]}"'
            # MySQL's shards often have one name, and so can be told apart only by their servers.
            if link.dialect == "mysql" and (others := neighbours()):
                found = homes_of(link, None, [self, *others])
                if found and self not in found:
                    return f"the {parse_url(found[0]._url)}"
        self._addresses.add(address)
        return None

    def _is_urls(self, address: Address) -> bool:
        return _spelt_out(address, self._dialect) == self._address

    @functools.cached_property
    def _address(self) -> Address | None:
        with suppress(ConfigError):
            url = parse_url(self._url)
            return _spelt_out((url.host, url.port, url.database), self._dialect)
        return None

    def _own_identity(self, link: Link) -> Sequence[object]:
        identity = self._identity
        if identity is None:
            identity = self._identity = link.aside(lambda: ask(self._url, self._timeout))
        return identity

    def _is_queues_file(self, file: str) -> bool:
        if not file or not self._file:
            return False
        same = os.path.realpath(file) == os.path.realpath(self._file)
        with suppress(OSError):
            # A mount can give a file a second name. So can a hard link, but SQLite keeps a separate log for that.
            same = same or (os.path.samefile(file, self._file) and os.stat(file).st_nlink == 1)
        if same:
            self._spellings.add(file)
        return same

    def _has_it_attached(self, link: Link) -> bool:
        """SQLite uses the first database that has the queue's tables."""
        _, *attached = databases = link.run(link.session_statement("database_files"))
        if any(self._is_queues_file(os.fsdecode(row[2])) for row in attached):
            for _, schema, file in databases:
                if link.run(
                    link.session_statement("queue_columns").format(schema=os.fsdecode(schema).replace('"', '""'))
                ):
                    return self._is_queues_file(os.fsdecode(file))
        return False

    def _is_current(self, link: Link) -> bool:
        """A database in memory has no name, so the queue's is taken to be that of the application's connection."""
        current = self._current_connection() if self._current_connection else None
        if current is None:
            return True
        try:
            current_link = _unwrapped(borrow(current), current)
        except ConfigError:  # An async connection can't be asked from here.
            return True
        return getattr(current_link, "raw", None) is getattr(link, "raw", None)


def homes_of(link: Link, connection: object, homes: Sequence[Home], *, may_ask: bool = True) -> list[Home]:
    """Those of the homes that the connection certainly leads to. One that is down does not delay finding another."""
    homes = [home for home in homes if home._dialect == link.dialect]
    if link.dialect == "sqlite":
        file = (link := _unwrapped(link, connection)).main_file()
        found = [home for home in homes if file in home._spellings]
        return (
            found
            or [home for home in homes if home._is_queues_file(file)]
            or [home for home in homes if home._has_it_attached(link)]
        )
    address = _spelt_out(link.address() or (None, None, None), link.dialect)
    known = [home for home in homes if address == home._address or address in home._proven_addresses]
    if len({home._url for home in known}) == 1 or not (homes and may_ask):
        return known
    # Either the address is new, or it has several queues, each in a schema of its own.
    theirs = tuple(link.run(link.session_statement("identify"))[0])
    match = link.aside(lambda: _first_to_answer(known or homes, theirs))
    if match is None and link.dialect == "mysql":  # Another node of a cluster has only the database's name in common.
        namesakes = [home for home in homes if home._address and str(home._address[2]).lower() == theirs[0]]
        match = namesakes[0] if len({home._url for home in namesakes}) == 1 else None
    for home in homes:
        if match and home._address == match._address:
            home._proven_addresses.add(address)
    return [home for home in homes if match and home._url == match._url]


def _first_to_answer(homes: Sequence[Home], identity: Sequence[object]) -> Home | None:
    for home in homes:
        if home._identity == identity:
            return home
    answered: SimpleQueue[Home] = SimpleQueue()

    def ask_one(home: Home) -> None:
        try:
            home._identity = ask(home._url, home._timeout) or None
        finally:
            answered.put(home)

    for home in homes:
        threading.Thread(target=ask_one, args=(home,), name="pysqlq-identify", daemon=True).start()
    return next((home for _ in homes if (home := answered.get())._identity == identity), None)


def _spelt_out(address: Address, dialect: str) -> Address:
    host, port, database = address
    return host or None, str(port or _USUAL_PORTS[dialect]), database or ""


@functools.cache
def _guarded(operation: str, names: tuple[str, ...], table: object) -> str:
    guard = statements("postgres", "session")["guard"].format(table=table).removesuffix(";")
    return f"{server_statement('SELECT * FROM', f'sqlq_{operation}', names)} {guard}"


def _identify(link: Link) -> Sequence[object]:
    """The nodes of one MySQL cluster differ in all but the database's name."""
    return link.run(link.session_statement("identify"))[0][: 1 if link.dialect == "mysql" else None]


def _differ(one: Sequence[object], other: Sequence[object]) -> bool:
    """What either side does not know is no evidence."""
    return any(None not in pair and pair[0] != pair[1] for pair in zip(one, other, strict=False))


def _unwrapped(link: Link, connection: object) -> Link:
    """Django's own cursor is slow, and would add to the queries that an application's tests count."""
    inner = None if hasattr(link, "raw") else getattr(connection, "connection", None)
    return Borrowed(inner) if isinstance(inner, sqlite3.Connection) else link


def _describe_file(file: str) -> str:
    return f"the SQLite file {file}" if file else "a SQLite database in memory"
