"""Compares what a database really has with what this release installs. It only reads."""

import functools
import re
from collections import defaultdict
from typing import NamedTuple

from pysqlq.db.install import ledger, sources
from pysqlq.db.install.sources import Object, Part, Routine
from pysqlq.db.link import Link, Rows
from pysqlq.errors import Busy, ConnectionLost, DatabaseError, Refused

_VERSIONED_COMMENT = re.compile(r"/\*(M?!\d*) (.*?)\*/")
_WITH_SNAPSHOT_ISOLATION = "/*M!101108 "
# A server may store a routine without its comments, spacing or escapes.
_INESSENTIAL = re.compile(r"/\*.*?\*/|\\n|[\s\\';]")


class Installed(NamedTuple):
    definition: str | None
    name_to_drop: str | None
    is_usable: bool


class Survey:
    def __init__(self, link: Link) -> None:
        self._link = link
        self.dialect = link.dialect
        self.objects: dict[Object, list[Installed]] = defaultdict(list)
        for sort, name, *details in [*self._run("inventory"), *self._run("inventory_of_routines")]:
            self.objects[Object(sort, name)].append(Installed(*details))
        self.objects = dict(self.objects)
        has_ledger = Object("table", "sqlq_ledger") in self.objects
        self.ledger = ledger.read(link) if has_ledger else ledger.Ledger({})
        self.has_tables = any(part.object in self.objects for part in sources.parts(self.dialect))
        self.is_from_later_release = self.ledger.is_from_later_release(self.dialect)
        self._runs_comment = functools.cache(lambda marker: bool(self._run("runs_comment", marker=marker)[0][0]))

    def _run(self, name: str, **texts: object) -> Rows:
        statement = sources.statement(self.dialect, name, **texts)
        return self._link.run(statement) if statement else []

    @property
    def is_mariadb(self) -> bool:
        return self.dialect == "mysql" and self._runs_comment("M!")

    def can_use(self, wanted: Object) -> bool:
        return any(each.is_usable for each in self.objects.get(wanted, ()))

    def missing_parts(self) -> list[Part]:
        """What schema.sql has and the database lacks. An index whose build was cut short counts as missing."""
        parts = sources.parts(self.dialect)
        missing = [
            part
            for part in parts
            if part.object.sort != "first row" and (part.inside is None or part.inside in self.objects)
            if not self.can_use(part.object)
        ]
        # A copy brings the first rows with it.
        if self.ledger.has_unfinished_copy or any(part.object.sort in ("table", "column") for part in missing):
            return missing
        emptied = {Object("first row", row[0]) for row in self._run("missing_rows")}
        return missing + [part for part in parts if part.object in emptied]

    def missing_routines(self) -> list[str]:
        """The names that the ledger lists and the database lacks. This needs no files, so it suits any release."""
        return sorted(self.ledger.checksums.keys() - {each.name for each in self.objects})

    def is_recorded(self, routine: Routine) -> bool:
        return all(self.ledger.checksums.get(each.name) == routine.checksum for each in routine.objects)

    def flaw_in(self, routine: Routine) -> str | None:
        """Says how the database departs from the routine, if it does."""
        for each in routine.objects:
            installed = self.objects.get(each, [])
            if len(installed) < routine.objects.count(each):
                return f"{each} is missing"
            if len(installed) > routine.objects.count(each):
                return f"{each} has an overload that is not pysqlq's"
            for one in installed:
                if one.definition and _essence(one.definition) not in _essence(self._as_stored(routine.script)):
                    return f"{each} has been changed"
                if not one.is_usable and self.dialect == "postgres":
                    return f"{each} was made for a schema of another name"
        return None

    def for_this_server(self, script: str) -> str:
        """MariaDB gained one setting in several branches at once, so no single version tells whether it has that."""
        if _WITH_SNAPSHOT_ISOLATION not in script or not self.is_mariadb:
            return script
        return script.replace(_WITH_SNAPSHOT_ISOLATION, "/*M! " if self._has_snapshot_isolation else "/* ")

    @functools.cached_property
    def _has_snapshot_isolation(self) -> bool:
        return bool(self._run("has_snapshot_isolation"))

    def _as_stored(self, script: str) -> str:
        script = self.for_this_server(script)
        return _VERSIONED_COMMENT.sub(lambda match: match[2] if self._runs_comment(match[1]) else "", script)

    def failure_of(self, routine: Routine) -> str | None:
        """Tries what runs with another user's rights, which may be gone. Call it only when no routine is missing."""
        for each in routine.objects:
            try:
                if not all(one.is_usable for one in self.objects[each]):
                    self._run(f"try_{each.name}")
            except Refused:
                pass  # The trial's input is wrong on purpose, so that no job is added.
            except (Busy, ConnectionLost):
                raise
            except DatabaseError as error:
                return f"{each} can't be used ({error})"
        return None

    def routine_flaws(self) -> list[tuple[Routine, str]]:
        """The routines that the ledger takes for loaded, but that are not, each with the reason."""
        routines = sources.routines(self.dialect)
        recorded = [routine for routine in routines if self.is_recorded(routine)]
        flaws = [(routine, flaw) for routine in recorded if (flaw := self.flaw_in(routine))]
        if flaws or len(recorded) < len(routines):
            return flaws
        return [(routine, failure) for routine in routines if (failure := self.failure_of(routine))]

    def names_to_drop(self, each: Object) -> list[str]:
        """One for each overload, except those that the application has added."""
        installed = self.objects[each]
        for routine in sources.routines(self.dialect) if len(installed) > 1 else ():
            if 0 < routine.objects.count(each) < len(installed) and self.is_recorded(routine):
                installed = [one for one in installed if _essence(one.definition or "") in _essence(routine.script)]
        return [one.name_to_drop for one in installed if one.name_to_drop]

    def retired_names(self) -> list[str]:
        """What an earlier migration loaded, and this release no longer has. The application's own are never listed."""
        return sorted(self.ledger.checksums.keys() - sources.routine_names(self.dialect))


@functools.cache
def _essence(text: str) -> str:
    return _INESSENTIAL.sub("", sources.without_comments(text))
