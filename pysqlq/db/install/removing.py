"""Removes all that `migrate` has made, in this release or an earlier one, and nothing else."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pysqlq.db import scripts
from pysqlq.db.install import sources
from pysqlq.db.install.borrowed import keeping_mysql_settings
from pysqlq.db.install.check import refuse_live_processes, refuse_unfit_server
from pysqlq.db.install.plan import Change, in_lock_order, in_short
from pysqlq.db.install.printing import as_text
from pysqlq.db.install.sources import Object
from pysqlq.db.install.survey import Survey
from pysqlq.db.link import Link
from pysqlq.errors import Busy, ConnectionLost, Deadlock, PysqlqError, SchemaError

_LEDGER = Object("table", "sqlq_ledger")
_ROUTINES = ("view", "trigger", "function", "procedure")
_DROPS = re.compile(r"^DROP (?:FUNCTION|PROCEDURE|VIEW|TYPE) [^;]*", re.MULTILINE)


class Removal:
    """What one database has of the queue."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._survey = survey = Survey(link)
        if survey.is_from_later_release:
            raise SchemaError(
                f"a later release has installed this queue; uninstall with pysqlq {survey.ledger.release}"
            )
        parts = {each for each, *_ in sources.parts(link.dialect) if each.sort in ("table", "sequence", "type")}
        names = sources.routine_names(link.dialect) | survey.ledger.checksums.keys() | self._retired_names()
        self.objects = [
            each
            for each in survey.objects
            if each in parts or each == _LEDGER or (each.sort in (*_ROUTINES, "type") and each.name in names)
        ]
        self.tables = in_lock_order(each.name for each in self.objects if each.sort == "table" and each != _LEDGER)

    def _retired_names(self) -> set[str]:
        """What an upgrade has yet to drop. Once it has, the application is free to use those names."""
        if _LEDGER not in self._survey.objects:
            return set()
        steps = sources.migration_steps(self._link.dialect)
        due = [step for step in steps if step.version > self._survey.ledger.completed_version]
        return {
            name for step in due for name in sources.names_in(" ".join(_DROPS.findall(step.rows + "\n" + step.retired)))
        }

    def refuse_dependents(self) -> None:
        """Dropping the queue would break these, or take them with it."""
        dialect, ours = self._link.dialect, {each.name for each in self.objects}
        queries = scripts.split_queries(sources.statement(dialect, "dependents"))
        found = {
            f"the {sort} {name}"
            for query in queries
            for sort, name, text in self._link.run(query)
            # The first release's ledger does not list its triggers.
            if name not in ours and not (dialect == "sqlite" and sort == "trigger" and _is_body_of(ours, text))
            if ours.intersection(sources.names_in((text or "").lower()))
        }
        if found:
            raise PysqlqError(f"the queue is still used by {in_short(sorted(found))}. Drop or change those first")

    def refuse_if_in_use(self, *, force: bool) -> None:
        if self._survey.ledger.has_unfinished_copy:  # Its jobs and processes are the source's.
            return
        if "sqlq_processes" in self.tables:
            refuse_live_processes(self._link, "this database")
        if "sqlq_job_rows" in self.tables and not force:
            ((jobs,),) = self._link.run(sources.statement(self._link.dialect, "count_unended"))
            if jobs:
                # A whole command would lack the options that chose this database, and so would remove another queue.
                raise PysqlqError(
                    f"{jobs:,} job{'s have' if jobs > 1 else ' has'} not ended; to delete them with the queue, "
                    "run pysqlq uninstall on this same database, and add --force"
                )

    def statements(self) -> list[str]:
        """On MySQL each commits by itself. The tables go first, under their locks, and the ledger goes last."""
        views, functions, procedures, types, sequences = (
            [name for each in self.objects if each.sort == sort for name in self._survey.names_to_drop(each)]
            for sort in ("view", "function", "procedure", "type", "sequence")
        )
        if self._link.dialect == "postgres":  # One statement may drop things that depend on each other.
            groups = [("VIEW", views), ("ROUTINE", functions + procedures), ("TABLE", self.tables)]
            groups += [("TYPE", types), ("SEQUENCE", sequences)]
        elif self._link.dialect == "mysql":
            groups = [("TABLE", self.tables), ("VIEW", views), *(("PROCEDURE", [name]) for name in procedures)]
        else:  # A view takes its triggers with it.
            groups = [*(("VIEW", [name]) for name in views), *(("TABLE", [name]) for name in self.tables)]
        groups.append(("TABLE", [_LEDGER.name] * (_LEDGER in self.objects)))
        return [f"DROP {sort} IF EXISTS " + ",\n    ".join(names) + ";" for sort, names in groups if names]

    def script(self) -> str:
        heading = "Removes pysqlq's queue, with all its jobs. It checks nothing first, so stop every process."
        return as_text(self._link.dialect, heading, [Change("uninstall", each) for each in self.statements()])


def _is_body_of(views: set[str], trigger: str) -> bool:
    found = re.match(r"CREATE TRIGGER sqlq_\w+ INSTEAD OF INSERT ON (\w+)", trigger)
    return bool(found and found[1] in views)


def remove_queue(link: Link, *, force: bool) -> bool:
    """Says whether there was anything to remove. It joins an open transaction, except that on MySQL it commits one."""
    refuse_unfit_server(link)
    try:
        with _apart_from_migrations(link):
            removal = Removal(link)
            removal.refuse_if_in_use(force=force)  # The locks that follow would hold up a queue that is running.
            removal.refuse_dependents()
            statements = removal.statements()
            with _locked(link, removal.tables):
                removal.refuse_if_in_use(force=force)
                for statement in statements[:1]:
                    link.run(statement)
            for statement in statements[1:]:
                link.run(statement)
    except (Busy, Deadlock):
        raise SchemaError("an open transaction is using the queue; uninstall again once that has ended") from None
    return bool(statements)


@contextmanager
def _apart_from_migrations(link: Link) -> Iterator[None]:
    def statement(name: str) -> str:
        return sources.statement(link.dialect, name)

    if link.dialect == "mysql":
        with keeping_mysql_settings(link):
            link.run_script(statement("prepare"))
            if not link.run(statement("take_lock"))[0][0]:
                raise SchemaError("a migration is under way; uninstall again once it has ended")
            yield
    elif link.dialect == "postgres":
        with link.atomic():
            restore_settings = link.run(statement("settings_restorer"))[0][0]
            link.run_script(f"{statement('prepare_transaction')}\n{statement('take_lock_for_transaction')}")
            yield
            link.run(restore_settings)
    else:
        with link.atomic():
            yield


@contextmanager
def _locked(link: Link, tables: list[str]) -> Iterator[None]:
    """Waits for open producers, so that no job comes between the last look and the drop."""
    is_mysql = link.dialect == "mysql"
    listed = ", ".join(f"{table} WRITE" if is_mysql else table for table in tables)
    if tables and (lock := sources.statement(link.dialect, "lock_tables", tables=listed)):
        link.run_script(lock)
    try:
        yield
    finally:
        if is_mysql:
            with suppress(ConnectionLost):
                link.run(sources.statement("mysql", "unlock_tables"))
