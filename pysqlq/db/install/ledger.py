"""The table sqlq_ledger, in which migrations record what they have done."""

from collections.abc import Mapping

from packaging.version import Version

from pysqlq.db.install import sources
from pysqlq.version import __version__

# A driver refuses a database whose "schema" row is above its own version of the schema. So that row holds the oldest
# version whose driver still works with this one, and it rises only when a step takes something away.
_OLDEST_WORKING_VERSION = 1
_OLDEST, _ALTERED, _COMPLETED = "schema", "schema altered", "schema completed"
_RELEASE, _EXACT_RELEASE = "release", "exact release"


class Ledger:
    def __init__(self, rows: Mapping[str, str]) -> None:
        self.oldest_working_version = int(rows.get(_OLDEST, 0))
        # A step's changes to the tables come before the new routines, and the rest of it after them.
        self.altered_version = int(rows.get(_ALTERED, self.oldest_working_version))
        self.completed_version = int(rows.get(_COMPLETED, self.oldest_working_version))
        self.release = Version(rows.get(_EXACT_RELEASE) or rows.get(_RELEASE) or "0")
        self.checksums = {name: checksum for name, checksum in rows.items() if name.startswith("sqlq_")}

    def is_from_this_release(self) -> bool:
        return self.release == Version(__version__)

    def is_from_later_release(self, dialect: str) -> bool:
        return self.release > Version(__version__) or self.altered_version > sources.schema_version(dialect)


def _write(dialect: str, rows: Mapping[str, object]) -> str:
    return sources.statement(dialect, "write_ledger", rows=", ".join(f"('{a}', '{b}')" for a, b in rows.items()))


def record_altered(dialect: str, version: int, *, completed: int) -> str:
    return _write(dialect, {_OLDEST: _OLDEST_WORKING_VERSION, _ALTERED: version, _COMPLETED: completed})


def record_completed(dialect: str, version: int) -> str:
    return _write(dialect, {_COMPLETED: version})


def record_loaded(dialect: str, file: sources.RoutineFile) -> str:
    return _write(dialect, {each.name: file.checksum for each in file.objects})


def record_release(dialect: str) -> str:
    # Every driver must be able to read the "release" row, and the first reads only numbers and dots.
    release = Version(__version__)
    return _write(dialect, {_RELEASE: ".".join(map(str, release.release)), _EXACT_RELEASE: release})


def forget(dialect: str, name: str) -> str:
    return sources.statement(dialect, "delete_from_ledger", part=name)
