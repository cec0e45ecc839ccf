"""What should be installed, as the SQL files say."""

import functools
import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from pysqlq.db import scripts

_DEFINES = re.compile(
    r"^CREATE (?:OR REPLACE |ALGORITHM = \w+ |SQL SECURITY \w+ )*(FUNCTION|PROCEDURE|VIEW|TRIGGER) "
    r"(?:IF NOT EXISTS )?(\w+)",
    re.MULTILINE,
)
_CREATES = re.compile(r"CREATE (?:UNIQUE )?(TABLE|INDEX|SEQUENCE) (?:IF NOT EXISTS )?(\w+)")
_INSERTS = re.compile(r"INSERT (?:OR )?(?:IGNORE )?INTO (\w+)")
# This splits a table's definition at the commas that are outside parentheses.
_TABLE_ITEM = re.compile(r"(?:[^,()]|\((?:[^()]|\([^()]*\))*\))+")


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


class RoutineFile(NamedTuple):
    """A file of routines or views. An object is listed once for each of its overloads."""

    script: str
    objects: list[Object]
    checksum: str

    @property
    def stays_in_place(self) -> bool:
        """On MySQL, dropping some procedures does harm, so their files leave an existing one alone."""
        return "CREATE PROCEDURE IF NOT EXISTS" in self.script


class Step(NamedTuple):
    """A migration file. `tables` runs before the routines are loaded, and the other two after."""

    version: int
    tables: str
    rows: str
    retired: str


def without_comments(text: str) -> str:
    return re.sub(r"--\s.*", "", text)


def statement(dialect: str, name: str, **texts: object) -> str:
    """One of migrate.sql's statements, or nothing if this dialect has no need of it."""
    template = scripts.statements(dialect, "migrate").get(name, "")
    return re.sub(r"\{(\w+)\}", lambda match: str(texts[match[1]]), template)


def ledger_table(dialect: str) -> str:
    return scripts.definition(scripts.ROOT / "migrations" / dialect / "000_ledger.sql")


def tables(dialect: str) -> str:
    return scripts.definition(scripts.files(dialect)["schema"])


@functools.cache
def steps(dialect: str) -> list[Step]:
    """The file numbered N takes the schema from version N to N + 1."""
    found: list[Step] = []
    for path in sorted((scripts.ROOT / "migrations" / dialect).glob("*.sql"))[1:]:
        later = scripts.named_statements(path)
        found.append(Step(len(found) + 2, scripts.definition(path), later.get("rows", ""), later.get("retired", "")))
    return found


def schema_version(dialect: str) -> int:
    return len(steps(dialect)) + 1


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


@functools.cache
def routine_files(dialect: str) -> list[RoutineFile]:
    """Each comes after those that it uses, so that a queue which is halfway through loading them still works."""
    by_name: dict[str, RoutineFile] = {}
    for path in scripts.files(dialect).values():
        script = scripts.without_opening_comment(scripts.definition(path))
        if objects := [Object(sort.lower(), name) for sort, name in _DEFINES.findall(script)]:
            file = RoutineFile(script, objects, hashlib.sha256(script.encode()).hexdigest()[:16])
            by_name |= {each.name: file for each in objects}

    ordered: list[RoutineFile] = []
    seen = set()

    def add(file: RoutineFile) -> None:
        if file.checksum not in seen:
            seen.add(file.checksum)
            for name in re.findall(r"sqlq_\w+", without_comments(file.script)):
                if name in by_name:
                    add(by_name[name])
            ordered.append(file)

    for file in by_name.values():
        add(file)
    return ordered
