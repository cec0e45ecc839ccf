"""A client's settings, and the connections that they lead to."""

import dataclasses
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, TypeVar

from pysqlq import loops
from pysqlq.client.blocks import Block
from pysqlq.config import Settings, load_settings
from pysqlq.config.files import settings_file
from pysqlq.config.folders import AnchoredUrl, anchored, current_folder
from pysqlq.config.published import published_settings
from pysqlq.config.settings import check_fields
from pysqlq.db.connect import borrow
from pysqlq.db.home import Home, WrongDatabase
from pysqlq.db.install.migrate import long_timeout, migrate
from pysqlq.db.link import Link
from pysqlq.db.pool import Pool, PooledLink
from pysqlq.db.url import parse_url
from pysqlq.errors import ConfigError, import_extra
from pysqlq.store import Store
from pysqlq.tasks.pending import PendingJob

T = TypeVar("T")


class Connections:
    """A framework that has connections of its own, as Django does, subclasses this."""

    def __init__(self) -> None:
        self.settings_in_code: dict[str, Any] = {}
        self.folder = current_folder()  # The settings are read at the first use, when the process may be elsewhere.
        self._database_of_command: str | None = None
        self._throwaway_url: str | None = None
        self._settings: Settings | None = None
        self._pool: Pool | None = None
        self._home: Home | None = None
        self._current_connection: Callable[[], object] | None = None
        self.should_delay: Callable[[PendingJob], bool] | None = None
        self.block: ContextVar[Block | None] = ContextVar("pysqlq_block", default=None)

    def configure(self, url: str | None = None, /, **settings: Any) -> None:
        if "connection" in settings:
            self._current_connection = settings.pop("connection")
            if self._current_connection is not None and not callable(self._current_connection):
                raise ConfigError("connection= on a Client takes a callable that gives the current connection")
        if "delay_jobs" in settings:
            self.should_delay = settings["delay_jobs"] if callable(settings["delay_jobs"]) else None
            settings["delay_jobs"] = True if self.should_delay else settings["delay_jobs"]
        if url is not None:
            settings["database"] = url
        given = check_fields(Settings, settings)
        if "database" in given:
            self._database_of_command = None
            if isinstance(settings["database"], AnchoredUrl):  # It is a client's `settings.database`.
                given["database"] = settings["database"]
            elif given["database"]:
                given["database"] = anchored(given["database"], current_folder())
        self.settings_in_code |= given
        self._reset(None)

    def use_settings(self, settings: Settings | None) -> None:
        """Takes settings that a command has resolved. Given None, it reads them again at the next use."""
        self._database_of_command = settings.database if settings else None
        self._reset(settings)

    def _reset(self, settings: Settings | None) -> None:
        self.close()
        if settings and self._throwaway_url:
            settings = dataclasses.replace(settings, database=self._throwaway_url)
        self._settings, self._pool, self._home = settings, None, None

    @contextmanager
    def restoring_settings(self) -> Iterator[None]:
        saved = dict(self.settings_in_code), self._current_connection, self.should_delay
        resolved, database_of_command = self._settings, self._database_of_command
        try:
            yield
        finally:
            self.settings_in_code, self._current_connection, self.should_delay = saved
            self._database_of_command = database_of_command
            self._reset(resolved)

    @contextmanager
    def confined_to(self, url: str) -> Iterator[None]:
        """For a test: every job goes to this database, whatever connection is given or URL is configured meanwhile."""
        with self.restoring_settings():
            outer, self._throwaway_url = self._throwaway_url, url
            self._reset(None)
            try:
                yield
            finally:
                self._throwaway_url = outer

    @property
    def is_confined(self) -> bool:
        return self._throwaway_url is not None

    @property
    def settings(self) -> Settings:
        settings = self._settings
        if settings is None:
            settings = self._settings = self._read_settings()
        return settings

    def _read_settings(self) -> Settings:
        database = self._throwaway_url or self._database_of_command
        given = self.settings_in_code | ({"database": database} if database else {})
        has_database = self.settings_in_code.get("database") or os.environ.get("PYSQLQ_DATABASE_URL")
        if not has_database and not settings_file(self.folder) and settings_file(here := current_folder()):
            self.folder = here  # The program made its client first, and then moved to its project.
        return load_settings(given, folders=[self.folder])

    @property
    def pool(self) -> Pool:
        pool = self._pool
        if pool is None:
            pool = self._pool = Pool(parse_url(self.settings.database), self.settings.database_timeout)
        return pool

    def own_link(self, *, is_long: bool = False) -> AbstractContextManager[Link]:
        """is_long is for calls that read whole tables, and so can't be held to database_timeout."""
        if innermost := self.block.get():
            for block in innermost.chain():
                if block.link:
                    return block.using(block.link)
        return closing(PooledLink(self.pool.url, long_timeout(self.pool.url))) if is_long else self.pool.connection()

    @contextmanager
    def inner_block(self, link: Link | None = None) -> Iterator[Block]:
        """Inside it, the block's link stands in for the client's own connections."""
        block = Block(self.block.get())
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
        holder = next((outer for outer in block.chain() if outer.link), None)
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
        return published_settings(self.settings, self.settings_in_code)

    @property
    def home(self) -> Home | None:
        """With no URL there is none, and the queue is wherever a connection leads."""
        url = self.settings.database
        if url and self._home is None:
            self._home = Home(url, self._current_connection, self.own_link)
        return self._home

    def chosen(self, connection: object) -> object:
        """The connection that was given, or else the application's current one, if it has one."""
        return self._current_connection() if connection is None and self._current_connection else connection

    def application_link(self, connection: object) -> Link | None:
        """The chosen connection, to run the queue's operations on. One to another database is refused."""
        connection = None if self.is_confined else self.chosen(connection)
        if connection is None:
            return None
        link = borrow(connection, loops.calling_loop())
        if home := self.home:
            home.require(link, connection)
        return link

    def commit_watcher(self, connection: object) -> Callable[[Callable[[], object]], None]:
        """What runs an action once the connection's transaction has committed, whichever database it leads to."""
        innermost = self.block.get()
        for block in innermost.chain() if innermost else ():
            if block.after_commit is not None:
                return block.after_commit.append
        link, throwaway_url = borrow(connection, loops.calling_loop()), self._throwaway_url
        # A test's job whose commit comes only after the test must not go to the real database instead.
        return lambda action: link.on_commit(lambda: throwaway_url in (None, self._throwaway_url) and action())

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
        if self._pool:
            self._pool.close()
