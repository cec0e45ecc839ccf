"""A client's settings, and the connections that they lead to."""

import dataclasses
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar
from weakref import WeakSet

from pysqlq import loops
from pysqlq.client.blocks import Block
from pysqlq.client.destination import CALLBACKS, Destination, Route, checked_changes
from pysqlq.config import Settings, load_settings
from pysqlq.config.files import settings_file
from pysqlq.config.folders import current_folder
from pysqlq.config.published import published_settings
from pysqlq.db.connect import borrow
from pysqlq.db.home import Home, WrongDatabase
from pysqlq.db.identity import is_same_queue
from pysqlq.db.install.migrate import long_timeout, migrate
from pysqlq.db.link import Link
from pysqlq.db.pool import Pool, PooledLink
from pysqlq.db.url import parse_url
from pysqlq.errors import ConfigError, import_extra
from pysqlq.store import Store
from pysqlq.tasks.pending import ELSEWHERE, ForeignHandle, is_from

P = ParamSpec("P")
T = TypeVar("T")


class Connections:
    """A framework that has connections of its own, as Django does, subclasses this."""

    def __init__(self) -> None:
        self.settings_in_code: dict[str, Any] = {}
        self.shard: str | None = None
        self._neighbours: WeakSet[Connections] = WeakSet()
        self._real_home: Home | None = None
        self.folder = current_folder()  # The settings are read at the first use, when the process may be elsewhere.
        self._database_of_command: str | None = None
        self._throwaway_url: str | None = None
        self._settings: Settings | None = None
        self._callbacks: dict[str, Any] = {}
        self._overrides: dict[object, dict[str, Any]] = {}  # These are the open blocks' changes, for every thread.
        self._version = object()  # It is replaced whenever any of the above changes.
        self._usual_route = Route({})
        self._route: ContextVar[Route] = ContextVar("pysqlq_route", default=self._usual_route)
        self.block: ContextVar[Block | None] = ContextVar("pysqlq_block", default=None)

    def configure(self, url: str | None = None, /, **settings: Any) -> None:
        changes = checked_changes(url, settings)
        for overridden, name in itertools.product(list(self._overrides.values()), changes):
            overridden.pop(name, None)
        if "database" in changes:
            self._database_of_command = None
        self._callbacks = self._callbacks | {name: changes.pop(name) for name in CALLBACKS if name in changes}
        self.settings_in_code |= changes
        self._reset(None)

    @contextmanager
    def overridden(self, url: str | None = None, /, **settings: Any) -> Iterator[None]:
        """The database, and a connection that is given with it, change only in this context."""
        changes, block = checked_changes(url, settings), object()
        local = ("database", "connection") if "database" in changes else ()
        own = {name: changes.pop(name) for name in local if name in changes}
        with ExitStack() as undo:
            if own:
                route = undo.enter_context(closing(Route({**self._route.get().changes, **own})))
                undo.enter_context(self.along(route))
            if changes:
                self._overrides[block] = changes
                self._note_change()
                undo.callback(self._note_change)
                undo.callback(self._overrides.pop, block)
            yield

    @contextmanager
    def along(self, route: Route) -> Iterator[None]:
        outer = self._route.get()
        self._route.set(route)
        try:
            yield
        finally:
            self._route.set(outer)  # A reset would fail in an async fixture, which may end in another context.

    def route_to(self, url: str | None) -> Route:
        """The way to the queue that a handle comes from."""
        if url is ELSEWHERE:
            raise ForeignHandle
        if url is None or self.is_confined or is_same_queue(url, self.url):
            return self._route.get()
        with self.along(self._usual_route):
            return self._usual_route if url == self.url else Route({"database": url})

    def bound(self, action: Callable[P, T]) -> Callable[P, T]:
        """The action will use this context's database, wherever and whenever it is called."""
        route = self._route.get()

        def run(*args: P.args, **kwargs: P.kwargs) -> T:
            with self.along(route):
                return action(*args, **kwargs)

        return run

    def require_own(self, job: object) -> None:
        """Refuses a handle from another queue, where its number would stand for some other job."""
        if not (self.is_confined or is_from(job, self.url)):
            raise ForeignHandle

    def name_shard(self, name: str) -> None:
        if name != self.shard:
            self.shard = name
            self._reset(self._settings)

    @staticmethod
    def introduce(group: "Sequence[Connections]") -> None:
        """Clients that share tasks refuse each other's connections, even where their servers look alike."""
        for connections in group:
            connections._neighbours.update(group)

    def _neighbours_homes(self) -> list[Home]:
        return [home for other in list(self._neighbours) if other is not self and (home := other.real_home())]

    def real_home(self) -> Home | None:
        """The database that the client has outside a test."""
        return self._real_home if self.is_confined else self.destination().home

    def leads_here(self, connection: object) -> bool:
        """A framework may know this of its own connections. For any other, the databases are compared."""
        return False

    def description(self) -> str:
        """It has no password. It reads no settings, which would fix them before the application has made them."""
        if self.shard:
            return f'"{self.shard}"'
        url = self._settings.database if self._settings else self.settings_in_code.get("database")
        try:
            return f"on the {parse_url(url)}"
        except ConfigError:
            return "with no database yet"

    def use_settings(self, settings: Settings | None) -> None:
        """Takes settings that a command has resolved. Given None, it reads them again at the next use."""
        self._database_of_command = settings.database if settings else None
        self._reset(settings)

    def _reset(self, settings: Settings | None) -> None:
        if settings and self._throwaway_url:
            settings = dataclasses.replace(settings, database=self._throwaway_url)
        if settings and settings.shard != self.shard:
            settings = dataclasses.replace(settings, shard=self.shard)
        self._settings = settings
        self._note_change()

    def _note_change(self) -> None:
        self._version = object()
        self.close()

    @contextmanager
    def confined_to(self, url: str) -> Iterator[None]:
        """For a test: every job goes to this database, whatever connection is given or URL is configured meanwhile."""
        saved = dict(self.settings_in_code), self._callbacks, self._database_of_command, self._throwaway_url
        with suppress(ConfigError):
            self._real_home = self.real_home()
        resolved, self._throwaway_url = self._settings, url
        self._reset(None)
        try:
            yield
        finally:
            self.settings_in_code, self._callbacks, self._database_of_command, self._throwaway_url = saved
            self._reset(resolved)

    @property
    def is_confined(self) -> bool:
        return self._throwaway_url is not None

    def destination(self) -> Destination:
        route, version = self._route.get(), self._version
        made = route.made
        if made is None or made[0] is not version:
            settings = self._settings = self._settings or self._read_settings()
            changes = self._callbacks | self._overridden() | ({} if self.is_confined else dict(route.changes))
            made = route.made = version, Destination(settings, changes)
        return made[1]

    def _overridden(self) -> dict[str, Any]:
        return {name: value for changes in list(self._overrides.values()) for name, value in changes.items()}

    @property
    def settings(self) -> Settings:
        return self.destination().settings

    @property
    def url(self) -> str | None:
        return self.destination().settings.database

    def _read_settings(self) -> Settings:
        database = self._throwaway_url or self._database_of_command
        given = self.settings_in_code | ({"database": database} if database else {})
        has_database = self.settings_in_code.get("database") or os.environ.get("PYSQLQ_DATABASE_URL")
        if not has_database and not settings_file(self.folder) and settings_file(here := current_folder()):
            self.folder = here  # The program made its client first, and then moved to its project.
        return load_settings(given | {"shard": self.shard}, folders=[self.folder])

    @property
    def pool(self) -> Pool:
        return self.destination().pool

    def own_link(self, *, is_long: bool = False) -> AbstractContextManager[Link]:
        """is_long is for calls that read whole tables, and so can't be held to database_timeout."""
        if innermost := self.block.get():
            for block in innermost.chain(self.url):
                if block.link:
                    return block.using(block.link)
        return closing(PooledLink(self.pool.url, long_timeout(self.pool.url))) if is_long else self.pool.connection()

    @contextmanager
    def inner_block(self, link: Link | None = None) -> Iterator[Block]:
        """Inside it, the block's link stands in for the client's own connections."""
        block = Block(self.block.get(), self.url)
        block.link = link
        token = self.block.set(block)
        try:
            yield block
        finally:
            block.link = None
            self.block.reset(token)

    @contextmanager
    def transaction_of(self, block: Block) -> Iterator[Link]:
        """Every use of the client's own connections inside it is kept, or none is."""
        holder = next((outer for outer in block.chain(block.url) if outer.link), None)
        block.lock = holder.lock if holder else block.lock
        with nullcontext(holder.link) if holder and holder.link else self.pool.connection() as link, link.atomic():
            block.link = link
            try:
                yield link
            finally:
                with block.lock:
                    block.link = None

    @contextmanager
    def store(self, link: Link | None = None, *, is_long: bool = False) -> Iterator[Store]:
        """The SQL operations, on the link if there is one, and else on one of the client's own connections."""
        with nullcontext(link) if link else self.own_link(is_long=is_long) as used:
            yield self.store_on(used)

    def store_on(self, link: Link) -> Store:
        link.first_declarations = self.published_settings
        return Store(link)

    def published_settings(self) -> dict[str, Any]:
        return published_settings(self.settings, self.settings_in_code | self._overridden())

    def chosen(self, connection: object) -> object:
        """The connection that was given, or else the application's current one, if it has one."""
        current = self.destination().current_connection if connection is None else None
        return current() if current else connection

    def application_link(self, connection: object) -> Link | None:
        """The chosen connection, to run the queue's operations on. One to another database is refused."""
        connection = None if self.is_confined else self.chosen(connection)
        if connection is None:
            return None
        link = borrow(connection, loops.calling_loop())
        if home := self.destination().home:
            home.require(link, connection, self._neighbours_homes)
        return link

    def commit_watcher(self, connection: object) -> Callable[[Callable[[], object]], None]:
        """What runs an action once the connection's transaction has committed, whichever database it leads to."""
        innermost = self.block.get()
        for block in innermost.chain(self.url) if innermost else ():
            if block.after_commit is not None:
                return block.after_commit.append
        link, throwaway_url = borrow(connection, loops.calling_loop()), self._throwaway_url
        # A test's job whose commit comes only after the test must not go to the real database instead.
        run = self.bound(lambda action: throwaway_url in (None, self._throwaway_url) and action())
        return lambda action: link.on_commit(lambda: run(action))

    def write_with(
        self, connection: object, write: Callable[[Link | None], None], *, after_commit: bool = False
    ) -> None:
        """Takes the way that an enqueue would: in the connection's transaction, or else after that commits."""
        connection = self.chosen(connection)
        is_elsewhere = self.queue_is_elsewhere() and not self.is_confined
        if connection is not None and (after_commit or is_elsewhere or self.settings.enqueue_after_transaction_commit):
            self.commit_watcher(connection)(lambda: write(None))
        else:
            write(None if connection is None else self.application_link(connection))

    def work_off_link(self, connection: object, *, is_given: bool) -> Link | None:
        """is_given is false for the application's current connection."""
        try:
            return self.application_link(connection)
        except WrongDatabase:
            if not is_given and self.settings.enqueue_after_transaction_commit:
                return None  # The queue is in its own database, and the jobs went there.
            raise

    def queue_is_elsewhere(self) -> bool:
        """Whether the application's connections are known to lead to another database than the queue's."""
        return False

    def chosen_in_task(self, connection: object) -> Any:
        """As `chosen`, but a SQLAlchemy scoped session gives way to the session that it stands for in this task."""
        found: Any = self.chosen(connection)
        return found() if hasattr(found, "session_factory") else found

    async def in_thread(self, connection: Any, action: Callable[[object], T]) -> T:
        """Calls the action with the connection to use, in a way that does not block the event loop."""
        connection = self.chosen_in_task(connection)
        if not hasattr(connection, "run_sync"):  # SQLAlchemy's async classes have this.
            return await loops.in_thread(lambda: action(connection))
        with loops.on_behalf_of_this_loop(import_extra("sqlalchemy.util", "sqlalchemy").await_only):
            result: T = await connection.run_sync(action)
            return result

    async def off_loop(self, action: Callable[[], T], *, is_long: bool = False) -> T:
        """Runs an action that uses the client's own connections, without blocking the event loop."""
        return await loops.in_thread(action, is_long=is_long)

    def migrate(self, timeout: float, tell: Callable[[str], None]) -> int:
        return migrate(self.pool.url, timeout, tell)

    def close(self) -> None:
        self._usual_route.close()
        self._route.get().close()
