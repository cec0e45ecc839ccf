"""Migrates on the application's connection, whatever its driver, and leaves its settings as they were."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pysqlq.db.install import sources
from pysqlq.db.install.migrate import Migration
from pysqlq.db.install.plan import Change
from pysqlq.db.link import Link
from pysqlq.errors import ConnectionLost, SchemaError

log = logging.getLogger("pysqlq")


def migrate_on(link: Link, timeout: float) -> int:
    """On PostgreSQL and SQLite the changes join a transaction that is open. On MySQL they commit it."""
    if link.dialect == "postgres" and not link.autocommits():
        return _MigrationInTransaction(link, timeout, log.warning, has_own_session=False).run()
    if link.dialect != "mysql":
        return Migration(link, timeout, log.warning, has_own_session=False).run()
    with keeping_mysql_settings(link):
        return Migration(link, timeout, log.warning, has_own_session=True).run()


@contextmanager
def keeping_mysql_settings(link: Link) -> Iterator[None]:
    link.run(sources.statement("mysql", "save_settings"))
    try:
        yield
    finally:
        with suppress(ConnectionLost):  # The settings and the lock have then gone with the session.
            link.run(sources.statement("mysql", "restore_settings"))
            link.run(sources.statement("mysql", "free_lock"))


class _MigrationInTransaction(Migration):
    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """It is only a savepoint, and releasing that would keep the settings that were made under it."""
        restore_settings = self._link.run(self._statement("settings_restorer"))[0][0]
        with super()._transaction():
            yield
            self._link.run(restore_settings)

    def _apply_outside_transaction(self, change: Change) -> None:
        raise SchemaError(
            f"migrate can't {change.purpose} inside a transaction that the application has opened; "
            "commit that first, or run: pysqlq migrate"
        )
