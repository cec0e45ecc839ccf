"""Reads the SQL files. Text before a file's first `-- statement: NAME` line is installed; the rest is run by name."""

import functools
import re
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the two folders inside the package; a checkout has them beside it.
ROOT = _PACKAGE.parent if (_PACKAGE.parent / "sql" / "sqlite" / "schema.sql").exists() else _PACKAGE
_PARAMETER = re.compile(r"(?<![:\w]):(\w+)")
_MARK = re.compile(r"^-- statement: (\w+)\n", re.MULTILINE)
_PROCEDURE = re.compile(r"^CREATE (OR REPLACE )?PROCEDURE ", re.MULTILINE)


def without_opening_comment(text: str) -> str:
    return re.sub(r"\A(--.*\n?)+", "", text).strip()


def definition(path: Path) -> str:
    return _MARK.split(path.read_text(encoding="utf-8"))[0].strip()


def named_statements(path: Path) -> dict[str, str]:
    parts = _MARK.split(path.read_text(encoding="utf-8"))
    return {name: without_opening_comment(text) for name, text in zip(parts[1::2], parts[2::2], strict=True)}


@functools.cache
def files(dialect: str) -> dict[str, Path]:
    """A dialect's files by name. A name is used once, whatever its folder."""
    return dict(sorted((path.stem, path) for path in (ROOT / "sql" / dialect).rglob("*.sql")))


@functools.cache
def statements(dialect: str, file: str) -> dict[str, str]:
    return named_statements(files(dialect)[file])


def filled(dialect: str, file: str, name: str, texts: Mapping[str, object]) -> str:
    """A statement with each {name} filled in, or nothing if this dialect has no need of it."""
    return re.sub(r"\{(\w+)\}", lambda match: str(texts[match[1]]), statements(dialect, file).get(name, ""))


def split_queries(text: str) -> list[str]:
    """For queries that each end their last line with a semicolon. They are given without it."""
    return [query.strip() for query in re.split(r";$", text, flags=re.MULTILINE) if query.strip()]


@functools.cache
def with_percent_parameters(statement: str) -> str:
    """:name as %(name)s, the style of psycopg, PyMySQL and Django."""
    return _PARAMETER.sub(r"%(\1)s", statement.replace("%", "%%"))


@functools.cache
def with_numbered_parameters(statement: str) -> tuple[bytes, list[str]]:
    """:name as $1, the style of libpq; and the names in that order."""
    names = list(dict.fromkeys(_PARAMETER.findall(statement)))
    return _PARAMETER.sub(lambda match: f"${names.index(match[1]) + 1}", statement).encode(), names


def split_sqlite(script: str) -> Iterator[str]:
    """One statement at a time, because executescript would commit the open transaction."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if ";" in line and sqlite3.complete_statement(statement):
            yield statement
            statement = ""


def split_mysql(script: str) -> Iterator[str]:
    """This relies on how the files are laid out: a statement ends its line, and only a procedure's END starts one."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if _PROCEDURE.search(statement):
            is_complete = line.startswith("END;")
        else:
            is_complete = line.partition("-- ")[0].rstrip().endswith(";")
        if is_complete:
            yield statement
            statement = ""
    if without_opening_comment(statement.strip()):
        yield statement
