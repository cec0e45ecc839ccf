"""`include_name` is for context.configure() in env.py, and `install()` and `uninstall()` are for a revision."""

import weakref
from contextlib import nullcontext

from alembic import op
from alembic.runtime.migration import MigrationContext

from pysqlq.config import values
from pysqlq.contrib.sqlalchemy import borrow, dialect_of
from pysqlq.db.install import sources
from pysqlq.db.install.applying import surveyed_plan
from pysqlq.db.install.borrowed import migrate_on
from pysqlq.db.install.check import refuse_unfit_server
from pysqlq.db.install.migrate import DEFAULT_TIMEOUT
from pysqlq.db.install.printing import printed_script
from pysqlq.db.install.removing import remove_queue
from pysqlq.db.install.survey import Survey
from pysqlq.errors import ConfigError
from pysqlq.values.durations import Seconds

_printed_in: "weakref.WeakSet[MigrationContext]" = weakref.WeakSet()


def include_name(name: str | None, type_: str, parent_names: object = None) -> bool:
    """Hides the queue's tables, and with them their indexes. Autogenerate never looks at views or routines."""
    return not (type_ == "table" and (name or "").startswith("sqlq_"))


def install(*, from_version: int | None = None, timeout: Seconds = DEFAULT_TIMEOUT) -> None:
    """Installs, upgrades or mends the queue's schema, on the revision's own connection.

    With --sql there is no database to look at, so it writes a fresh install, or the upgrade from `from_version`.
    """
    context = op.get_context()
    dialect = dialect_of(context.dialect)
    if dialect not in ("postgres", "mysql", "sqlite"):
        raise ConfigError(f"the queue needs PostgreSQL, MySQL, MariaDB or SQLite, and Alembic is using {dialect}")
    if context.as_sql:
        _print_once(context, dialect, from_version)
        return
    link = borrow(context.connection)
    refuse_unfit_server(link)
    survey = Survey(link)
    if not surveyed_plan(survey).changes:
        return
    # In the revision's transaction, an upgrade's locks would stop a running queue until the last revision had ended.
    should_commit = dialect == "postgres" and survey.has_tables and not link.autocommits()
    # Alembic can't commit a transaction that env.py has begun.
    with context.autocommit_block() if should_commit and not context._in_external_transaction else nullcontext():
        migrate_on(link, values.checked("timeout", values.seconds(0), timeout))


def uninstall(*, force: bool = False) -> None:
    """Does as `pysqlq uninstall`, on the revision's own connection. It is for the downgrade() of the first install."""
    context = op.get_context()
    if context.as_sql:
        raise ConfigError("with --sql there is no database to look at; for its script, run: pysqlq uninstall --print")
    remove_queue(borrow(context.connection), force=force)


def _print_once(context: MigrationContext, dialect: str, from_version: int | None) -> None:
    """The first script already leads to this release's schema, so later revisions have nothing to add."""
    if context in _printed_in:
        return
    save, restore = (sources.statement(dialect, name) for name in ("save_settings", "restore_settings"))
    script = "\n".join(filter(None, [save, printed_script(dialect, from_version), restore]))
    with context.autocommit_block():  # The script has transactions of its own.
        context.impl.static_output(script)
    _printed_in.add(context)
