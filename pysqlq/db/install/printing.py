"""An install or an upgrade as a script for psql, mysql or sqlite3."""

import itertools

from pysqlq.db.install import plan, sources
from pysqlq.db.install.plan import Change
from pysqlq.db.scripts import statements
from pysqlq.errors import ConfigError
from pysqlq.version import __version__


def printed_script(dialect: str, from_version: int | None = None) -> str:
    """A fresh install or, given the schema's version, the upgrade from it."""
    latest = sources.schema_version(dialect)
    routines = plan.loading_routines(dialect, ((each, each.script) for each in sources.routines(dialect)))
    if from_version is None:
        return as_text(dialect, f"Installs pysqlq {__version__}.", [plan.creating_tables(dialect), *routines])
    if not 1 <= from_version <= latest:
        raise ConfigError(f"--from must be a version of the schema from 1 to {latest}, not {from_version}")

    changes = [Change("check the version", sources.statement(dialect, "expect_version", low=from_version, high=latest))]
    migration_steps = sources.migration_steps(dialect)[from_version - 1 :]
    for step in migration_steps:
        changes += plan.altering_tables(dialect, step, from_version, drop_indexes_first=True)
    changes += routines
    for step in migration_steps:
        changes += plan.completing(dialect, step)
    heading = (
        f"Upgrades version {from_version} of the queue's schema to pysqlq {__version__}. It must stop at the first "
        "error, so give sqlite3 -bail.\n-- If it stops because a lock was not free, run it again."
    )
    # Without this, psql would go on to load routines that use a column which it has failed to add.
    return "\\set ON_ERROR_STOP on\n" * (dialect == "postgres") + as_text(dialect, heading, changes)


def as_text(dialect: str, heading: str, changes: list[Change]) -> str:
    if dialect == "mysql":
        scripts = [sources.statement(dialect, "prepare"), *(change.script for change in changes)]
        body = "DELIMITER //\n" + "".join(f"{script.removesuffix(';')}\n//\n" for script in scripts) + "DELIMITER ;"
    elif dialect == "sqlite":
        opening = sources.statement(dialect, "prepare_script")
        body = "\n\n".join([opening, "BEGIN IMMEDIATE;", *(change.script for change in changes), "COMMIT;"])
    else:
        scripts = []
        preparing = [sources.statement(dialect, name) for name in ("prepare_transaction", "take_lock_for_transaction")]
        opening_statements = [statements(dialect, "session")["begin"], *preparing]
        for in_transaction, group in itertools.groupby(changes, lambda change: change.in_transaction):
            inner = [change.script for change in group]
            scripts += [*opening_statements, *inner, "COMMIT;"] if in_transaction else inner
        body = "\n\n".join(scripts)
    return f"-- {heading}\n{body}\n"
