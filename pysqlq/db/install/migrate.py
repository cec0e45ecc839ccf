"""Applies a plan beside running producers and workers. It asks for each lock briefly, and tries again."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TypeVar

from pysqlq.db.connect import connect
from pysqlq.db.install import sources
from pysqlq.db.install.applying import apply_plans, install_in_transaction, surveyed_plan
from pysqlq.db.install.check import check_installed, refuse_unfit_server
from pysqlq.db.install.plan import Change, Plan
from pysqlq.db.install.survey import Survey
from pysqlq.db.install.waiting import WATCH_EVERY, Patience, blockers, watching
from pysqlq.db.link import Link, OwnConnection
from pysqlq.db.url import Url
from pysqlq.errors import Busy, DatabaseError, Deadlock, SchemaError

T = TypeVar("T")
log = logging.getLogger("pysqlq")

DEFAULT_TIMEOUT = 60.0
_LONGEST_STATEMENT = 86400.0  # Building an index on a large table may take hours.
# The queue stands still while a migration asks for a lock, so it is left alone for longer than that in between.
_PAUSE = 2.0
_LOCK_POLL = 0.2
_LOCK_TIMEOUT = {"postgres": 0.5, "mysql": 1.0, "sqlite": 1.0}  # These are set in migrate.sql.


def migrate(url: Url, timeout: float = DEFAULT_TIMEOUT, tell: Callable[[str], None] = log.warning) -> int:
    """Installs, upgrades or mends the schema, and returns how many changes that took.

    It gives up once other transactions have held it up for `timeout` seconds in all.
    """
    with ExitStack() as opened:
        return _Migration(url, opened, Patience(timeout, tell), tell).run()


def check_schema(link: Link) -> None:
    """Raises unless this release can work with what is installed. A new SQLite file installs its own."""
    survey = Survey(link)
    if link.dialect == "sqlite" and not survey.has_tables:
        install_in_transaction(link, only_if_new=True)
    else:
        check_installed(survey)


class _Migration:
    def __init__(self, url: Url, opened: ExitStack, patience: Patience, tell: Callable[[str], None]) -> None:
        self._url = url
        self._opened = opened
        self._patience = patience
        self._tell = tell
        self._connection = self._connect()
        self._observer: OwnConnection | None = None
        self._purpose = ""
        self._blockers: list[str] = []
        self._applied: set[Change] = set()

    def _connect(self) -> OwnConnection:
        # On SQLite the timeout is a wait for a lock, and elsewhere a deadline for the whole statement.
        timeout = DEFAULT_TIMEOUT if self._url.dialect == "sqlite" else _LONGEST_STATEMENT
        return self._opened.enter_context(closing(connect(self._url, timeout)))

    def _statement(self, name: str) -> str:
        return sources.statement(self._url.dialect, name)

    def run(self) -> int:
        refuse_unfit_server(self._connection)
        if self._connection.has_own_session:
            self._connection.run_script(self._statement("prepare"))
        if not self._patiently(self._plan).changes:
            return 0
        if self._url.dialect == "sqlite":
            self._purpose = "change the file"
            return self._patiently(lambda: install_in_transaction(self._connection, tell=self._tell))
        if self._connection.has_own_session:
            self._keep_other_migrations_out()
        if self._url.dialect == "postgres":
            self._observer = self._connect()
        self._patiently(lambda: apply_plans(self._plan, self._apply, self._applied, self._tell))
        return len(self._applied)

    def _keep_other_migrations_out(self) -> None:
        while not self._connection.run(self._statement("take_lock"))[0][0]:
            self._patience.spend(_LOCK_POLL, "start", "another migration")
            time.sleep(_LOCK_POLL)

    def _patiently(self, action: Callable[[], T]) -> T:
        # A SQLite writer that waits holds up nobody, so it need not pause.
        pause = 0 if self._url.dialect == "sqlite" else _PAUSE
        paused = 0.0
        while True:
            try:
                return action()
            except (Busy, Deadlock):
                self._patience.spend(
                    paused + _LOCK_TIMEOUT[self._url.dialect], self._purpose, self._describe_blockers()
                )
                time.sleep(paused := pause)

    def _describe_blockers(self) -> str:
        if self._url.dialect == "sqlite":
            return "the transaction that holds its write lock"
        found = self._blockers if self._url.dialect == "postgres" else blockers(self._connection)
        return " and ".join(found[:3]) or "other transactions"

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """Only PostgreSQL needs this. On MySQL each definition commits by itself."""
        if self._url.dialect != "postgres":
            yield
            return
        try:
            self._connection.run_script(self._statement("begin"))
            yield
            self._connection.run("COMMIT")
        except DatabaseError:
            with suppress(DatabaseError):  # The connection may be lost.
                self._connection.run("ROLLBACK")
            raise

    def _plan(self) -> Plan:
        self._purpose = "read the schema"
        with self._transaction():
            return surveyed_plan(Survey(self._connection))

    def _apply(self, change: Change) -> None:
        self._purpose, self._blockers = change.purpose, []
        if self._observer is None:
            self._connection.run_script(change.script)
        elif change.in_transaction:
            with watching(self._observer, self._note_blockers), self._transaction():
                self._run_labelled(self._statement("take_lock_for_transaction"))
                # Behind a pooler the lock lasts only for a transaction, so another migration may have got here first.
                if self._connection.has_own_session or change in surveyed_plan(Survey(self._connection)).changes:
                    self._run_labelled(change.script)
        else:
            self._apply_without_lock_timeout(change, self._observer)

    def _apply_without_lock_timeout(self, change: Change, observer: OwnConnection) -> None:
        """An index build waits for older transactions without holding anyone up, so only the deadline stops it."""
        gave_up: list[SchemaError] = []

        def on_blockers(found: list[str]) -> None:
            self._note_blockers(found)
            try:
                self._patience.spend(WATCH_EVERY, change.purpose, self._describe_blockers())
            except SchemaError as error:
                gave_up.append(error)
                self._connection.cancel()

        try:
            with watching(observer, on_blockers):
                self._run_labelled(change.script)
        except DatabaseError:
            if gave_up:
                raise gave_up[0] from None
            raise

    def _note_blockers(self, found: list[str]) -> None:
        self._blockers = found

    def _run_labelled(self, script: str) -> None:
        self._connection.run_script(f"{self._statement('label')} {script}")
