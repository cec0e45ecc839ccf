"""What should be installed, as the SQL files say."""

import functools
import hashlib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pysqlq.db import scripts

_DEFINES = re.compile(
    r"^CREATE (?:OR REPLACE |ALGORITHM = \w+ |SQL SECURITY \w+ )*(FUNCTION|PROCEDURE|VIEW|TRIGGER) "
    r"(?:IF NOT EXISTS )?(\w+)",
    re.MULTILINE,
)
# A file is cut before each statement that drops or creates a routine or a view. A trigger stays with its view.
_OPENS = re.compile(
    r"^(?:DROP |CREATE (?:OR REPLACE |ALGORITHM = \w+ |SQL SECURITY \w+ )*)(?:FUNCTION|PROCEDURE|VIEW) "
    r"(?:IF (?:NOT )?EXISTS )?(\w+)",
    re.MULTILINE,
)
_CLOSING_COMMENT = re.compile(r"(\n(--.*)?)+\Z")
_CREATES = re.compile(r"CREATE (?:UNIQUE )?(TABLE|INDEX|SEQUENCE|TYPE) (?:IF NOT EXISTS )?(\w+)")
_INSERTS = re.compile(r"INSERT (?:OR )?(?:IGNORE )?INTO (\w+)")
# This splits a table's definition at the commas that are outside parentheses, which may be three deep.
_TABLE_ITEM = re.compile(r"(?:[^,()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))+")


class Object(NamedTuple):
    """Something in a database, such as ("index", "sqlq_jobs_to_claim")."""

    sort: str
    name: str

    def __str__(self) -> str:
        return f"the {self.sort} {'of ' * (self.sort in ('primary key', 'first row'))}{self.name}"


class Part(NamedTuple):
    """A piece of schema.sql, with the statement that adds it alone. One inside a table is made with that table."""

    object: Object
    statement: str
    inside: Object | None = None


class Routine(NamedTuple):
    """A routine with its overloads, or a view with its trigger. It is the same in whichever file it lies."""

    script: str
    objects: list[Object]  # An object is listed once for each of its overloads.
    checksum: str

    @property
    def object(self) -> Object:
        return self.objects[0]

    @property
    def stays_in_place(self) -> bool:
        """On MySQL, dropping some procedures does harm, so their scripts leave an existing one alone."""
        return self.script.startswith("CREATE PROCEDURE IF NOT EXISTS")


class MigrationStep(NamedTuple):
    """A file of migrations/. `tables` runs before the routines are loaded, and the other two after."""

    version: int
    tables: str
    rows: str
    retired: str


def without_comments(text: str) -> str:
    return re.sub(r"--\s.*", "", text)


def names_in(script: str) -> list[str]:
    return re.findall(r"sqlq_\w+", without_comments(script))


def statement(dialect: str, name: str, **texts: object) -> str:
    """One of migrate.sql's statements, or nothing if this dialect has no need of it."""
    return scripts.filled(dialect, "migrate", name, texts)


def ledger_table(dialect: str) -> str:
    return scripts.definition(scripts.ROOT / "migrations" / dialect / "000_ledger.sql")


def tables(dialect: str) -> str:
    return scripts.definition(scripts.files(dialect)["schema"])


@functools.cache
def migration_steps(dialect: str) -> list[MigrationStep]:
    """The file numbered N takes the schema from version N to N + 1."""
    found = []
    for version, path in enumerate(sorted((scripts.ROOT / "migrations" / dialect).glob("*.sql"))[1:], start=2):
        later = scripts.named_statements(path)
        found.append(MigrationStep(version, scripts.definition(path), later.get("rows", ""), later.get("retired", "")))
    return found


def schema_version(dialect: str) -> int:
    return len(migration_steps(dialect)) + 1


@functools.cache
def parts(dialect: str) -> list[Part]:
    found = []
    for text in map(str.strip, without_comments(tables(dialect)).split(";")):
        if inserts := _INSERTS.match(text):
            found.append(Part(Object("first row", inserts[1]), f"{text};"))
        elif creates := _CREATES.match(text):
            found.append(Part(Object(creates[1].lower(), creates[2]), f"{text};"))
            if creates[1] == "TABLE":
                found += _parts_of_table(found[-1].object, text.partition("(")[2])
    return found


def _parts_of_table(table: Object, items: str) -> Iterator[Part]:
    position = 0
    # The items end at the first parenthesis that closes nothing, which is the table's own.
    while item := _TABLE_ITEM.match(items, position):
        text, position = " ".join(item[0].split()), item.end() + 1
        first, second = text.replace("`", "").partition(" ")[::2]
        add = f"ALTER TABLE {table.name} ADD"
        if first == "PRIMARY":
            yield Part(Object("primary key", table.name), f"{add} {text};", table)
        elif first == "KEY":
            yield Part(Object("index", f"{table.name}.{second.split()[0]}"), f"{add} {text};", table)
        elif first.islower():
            yield Part(Object("column", f"{table.name}.{first}"), f"{add} {text.replace(' PRIMARY KEY', '')};", table)
            if "PRIMARY KEY" in text:
                yield Part(Object("primary key", table.name), f"{add} PRIMARY KEY ({first});", table)
        if items[item.end()] == ")":
            return


def routines_in(text: str) -> list[Routine]:
    """Cuts a file's definitions apart. The comment above each is left out, so that rewording it reloads nothing."""
    by_name: dict[str, str] = defaultdict(str)
    openings = list(_OPENS.finditer(text))
    for opening, following in itertools.zip_longest(openings, openings[1:]):
        by_name[opening[1]] += text[opening.start() : following.start() if following else None]
    found = []
    for whole in by_name.values():
        script = _CLOSING_COMMENT.sub("", whole)
        objects = [Object(sort.lower(), name) for sort, name in _DEFINES.findall(script)]
        found.append(Routine(script, objects, hashlib.sha256(script.encode()).hexdigest()[:16]))
    return found


def in_order_of_use(routines: Iterable[Routine]) -> list[Routine]:
    """Each comes after those that it uses, so that a queue which is halfway through loading them still works."""
    waiting = {routine.object.name: routine for routine in routines}
    ordered = []

    def add(name: str) -> None:
        if routine := waiting.pop(name, None):
            for used in names_in(routine.script):
                add(used)
            ordered.append(routine)

    # A view must stop reading a column before the procedures stop writing it.
    for name in sorted(waiting, key=lambda name: waiting[name].object.sort != "view"):
        add(name)
    return ordered


@functools.cache
def routines(dialect: str) -> list[Routine]:
    """All of a dialect's, in the order in which they are loaded."""
    paths = scripts.files(dialect).values()
    return in_order_of_use(routine for path in paths for routine in routines_in(scripts.definition(path)))


def routine_names(dialect: str) -> set[str]:
    return {each.name for routine in routines(dialect) for each in routine.objects}
