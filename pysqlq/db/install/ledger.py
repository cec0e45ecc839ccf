"""The table sqlq_ledger, in which migrations record what they have done."""

from collections.abc import Collection, Mapping

from packaging.version import Version

from pysqlq.db.install import sources
from pysqlq.db.link import Link
from pysqlq.version import __version__

# A driver refuses a database whose "schema" row is above its own version of the schema. So that row holds the oldest
# version whose driver still works with this one, and it rises only when a migration step takes something away.
_OLDEST_WORKING_VERSION = 2
_OLDEST, _ALTERED, _COMPLETED = "schema", "schema altered", "schema completed"
_RELEASE = "release"
UPGRADED_AT, UNFINISHED_COPY = "upgraded at", "unfinished copy"


class Ledger:
    def __init__(self, rows: Mapping[str, str]) -> None:
        self.oldest_working_version = int(rows.get(_OLDEST, 0))
        # A migration step's changes to the tables come before the new routines, and the rest of it after them.
        # The ledger of version 1 has neither row.
        self.altered_version = int(rows.get(_ALTERED, self.oldest_working_version))
        self.completed_version = int(rows.get(_COMPLETED, self.oldest_working_version))
        self.release = Version(rows.get(_RELEASE, "0"))
        self.upgraded_at = rows.get(UPGRADED_AT)
        self.has_unfinished_copy = UNFINISHED_COPY in rows
        self.checksums = {name: checksum for name, checksum in rows.items() if name.startswith("sqlq_")}

    def is_from_this_release(self) -> bool:
        return self.release == Version(__version__)

    def is_from_later_release(self, dialect: str) -> bool:
        return self.release > Version(__version__) or self.altered_version > sources.schema_version(dialect)


def read(link: Link) -> Ledger:
    return Ledger({row[0]: row[1] for row in link.run(sources.statement(link.dialect, "read_ledger"))})


def record(dialect: str, rows: Mapping[str, object]) -> str:
    return sources.statement(dialect, "write_ledger", rows=", ".join(f"('{a}', '{b}')" for a, b in rows.items()))


def record_altered(dialect: str, version: int, *, completed: int) -> str:
    return record(dialect, {_OLDEST: _OLDEST_WORKING_VERSION, _ALTERED: version, _COMPLETED: completed})


def record_completed(dialect: str, version: int) -> str:
    return record(dialect, {_COMPLETED: version})


def record_loaded(dialect: str, routine: sources.Routine) -> str:
    return record(dialect, {each.name: routine.checksum for each in routine.objects})


def record_release(dialect: str) -> str:
    return record(dialect, {_RELEASE: __version__})


def forget(dialect: str, names: Collection[str]) -> str:
    parts = ", ".join(f"'{name}'" for name in sorted(names))
    return sources.statement(dialect, "delete_from_ledger", parts=parts) if names else ""
