"""Applies a plan beside running producers and workers. It asks for each lock briefly, and tries again."""

import functools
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
# On MySQL each definition makes every connection compile its routines anew, and on Oracle's a call may find one
# missing. Workers would fall ever further behind a long run of those, so after each stretch they get a rest.
_STRETCH, _REST = 0.25, 0.5
_LOCK_TIMEOUT = {"postgres": 0.5, "mysql": 1.0, "sqlite": 1.0}  # These are set in migrate.sql.


def migrate(url: Url, timeout: float = DEFAULT_TIMEOUT, tell: Callable[[str], None] = log.warning) -> int:
    """Installs, upgrades or mends the schema, and returns how many changes that took.

    It gives up once other transactions have held it up for `timeout` seconds in all.
    """
    with ExitStack() as opened:
        return _OwnMigration(url, opened, timeout, tell).run()


def long_timeout(url: Url) -> float:
    """On SQLite a connection's timeout is a wait for a lock, and elsewhere a deadline for the whole statement."""
    return DEFAULT_TIMEOUT if url.dialect == "sqlite" else _LONGEST_STATEMENT


def check_schema(link: Link) -> None:
    """Raises unless this release can work with what is installed. A new SQLite file installs its own."""
    survey = Survey(link)
    if link.dialect == "sqlite" and not survey.has_tables:
        install_in_transaction(link, only_if_new=True)
    else:
        check_installed(survey)


class Migration:
    """This needs only one connection, which may be the application's."""

    def __init__(self, link: Link, timeout: float, tell: Callable[[str], None], *, has_own_session: bool) -> None:
        self._link = link
        self._has_own_session = has_own_session
        self._patience = Patience(timeout, tell)
        self._tell = tell
        self._purpose = ""
        self._blockers: list[str] = []
        self._applied: set[Change] = set()
        self._rest_at = time.monotonic() + _STRETCH

    def _statement(self, name: str) -> str:
        return sources.statement(self._link.dialect, name)

    def run(self) -> int:
        refuse_unfit_server(self._link)
        if self._has_own_session:
            self._link.run_script(self._statement("prepare"))
        if not self._patiently(self._plan).changes:
            return 0
        if self._link.dialect == "sqlite":
            self._purpose = "change the file"
            return self._patiently(lambda: install_in_transaction(self._link, tell=self._tell))
        if self._has_own_session:
            self._keep_other_migrations_out()
        self._patiently(lambda: apply_plans(self._plan, self._apply, self._applied, self._tell))
        return len(self._applied)

    def _keep_other_migrations_out(self) -> None:
        while not self._link.run(self._statement("take_lock"))[0][0]:
            self._patience.spend(_LOCK_POLL, "start", "another migration")
            time.sleep(_LOCK_POLL)

    def _patiently(self, action: Callable[[], T]) -> T:
        # A SQLite writer that waits holds up nobody, so it need not pause.
        pause = 0 if self._link.dialect == "sqlite" else _PAUSE
        paused = 0.0
        while True:
            try:
                return action()
            except (Busy, Deadlock):
                self._patience.spend(
                    paused + _LOCK_TIMEOUT[self._link.dialect], self._purpose, self._describe_blockers()
                )
                time.sleep(paused := pause)

    def _describe_blockers(self) -> str:
        if self._link.dialect == "sqlite":
            return "the transaction that holds its write lock"
        found = self._blockers if self._link.dialect == "postgres" else blockers(self._link)
        return " and ".join(found[:3]) or "other transactions"

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """Only PostgreSQL needs this. On MySQL each definition commits by itself."""
        if self._link.dialect != "postgres":
            yield
            return
        with self._link.atomic():
            self._link.run_script(self._statement("prepare_transaction"))
            yield

    def _plan(self) -> Plan:
        self._purpose = "read the schema"
        with self._transaction():
            return surveyed_plan(Survey(self._link))

    def _apply(self, change: Change) -> None:
        self._purpose, self._blockers = change.purpose, []
        if self._link.dialect != "postgres":
            self._link.run_script(change.script)
            self._let_workers_catch_up()
        elif change.in_transaction:
            self._apply_in_transaction(change)
        else:
            self._apply_outside_transaction(change)

    def _let_workers_catch_up(self) -> None:
        if time.monotonic() >= self._rest_at:
            with suppress(DatabaseError):  # The table of processes may be among what is still to be mended.
                if self._link.run(self._statement("live_processes")):
                    time.sleep(_REST)
            self._rest_at = time.monotonic() + _STRETCH

    def _apply_in_transaction(self, change: Change) -> None:
        with self._transaction():
            self._link.run_script(self._labelled(self._statement("take_lock_for_transaction")))
            # Behind a pooler the lock lasts only for a transaction, so another migration may have got here first.
            if self._has_own_session or change in surveyed_plan(Survey(self._link)).changes:
                self._link.run_script(self._labelled(change.script))

    def _apply_outside_transaction(self, change: Change) -> None:
        try:
            self._link.run(self._labelled(change.script))
        except DatabaseError as error:
            if "statement timeout" not in str(error):
                raise
            raise SchemaError(
                f"migrate could not {change.purpose} within the user's statement_timeout, which it can't lift on "
                "this connection; run pysqlq migrate with a URL that leads straight to the server"
            ) from None

    def _labelled(self, script: str) -> str:
        return f"{self._statement('label')} {script}"


class _OwnMigration(Migration):
    """On PostgreSQL it opens a second connection, to see what the first one waits for."""

    def __init__(self, url: Url, opened: ExitStack, timeout: float, tell: Callable[[str], None]) -> None:
        self._url = url
        self._opened = opened
        self._connection = self._connect()
        super().__init__(self._connection, timeout, tell, has_own_session=self._connection.has_own_session)

    def _connect(self) -> OwnConnection:
        return self._opened.enter_context(closing(connect(self._url, long_timeout(self._url))))

    @functools.cached_property
    def _observer(self) -> OwnConnection:
        return self._connect()

    def _apply_in_transaction(self, change: Change) -> None:
        with watching(self._observer, self._note_blockers):
            super()._apply_in_transaction(change)

    def _apply_outside_transaction(self, change: Change) -> None:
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
            with watching(self._observer, on_blockers):
                super()._apply_outside_transaction(change)
        except DatabaseError:
            if gave_up:
                raise gave_up[0] from None
            raise

    def _note_blockers(self, found: list[str]) -> None:
        self._blockers = found
