"""Installs or upgrades the schema: pending steps first, then every routine whose file has changed."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from pysqlq.db import scripts
from pysqlq.db.link import Link, OwnConnection
from pysqlq.errors import SchemaError
from pysqlq.version import __version__


def _steps(dialect: str) -> list[Path]:
    """The ledger, then the numbered changes. Step N takes version N to N + 1; a fresh schema has them all."""
    return sorted((scripts.ROOT / "migrations" / dialect).glob("*.sql"))


def _routines(dialect: str) -> Iterator[tuple[str, str, str]]:
    files = {path: scripts.definition(path) for path in sorted((scripts.ROOT / "sql" / dialect).rglob("*.sql"))}
    for path, text in files.items():
        if text and path.stem != "schema":
            yield path.name, hashlib.sha256(text.encode()).hexdigest()[:16], text


def _pending(dialect: str, ledger: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """(part, version, script) for all that the ledger lacks."""
    steps = _steps(dialect)
    if "schema" not in ledger:
        yield "schema", str(len(steps)), scripts.definition(scripts.ROOT / "sql" / dialect / "schema.sql") or ""
    else:
        _refuse_newer(int(ledger["schema"]), len(steps))
        for number in range(int(ledger["schema"]), len(steps)):
            yield "schema", str(number + 1), scripts.definition(steps[number]) or ""
    # In a rolling deploy the older release works with the newer one's routines, and must not put its own back.
    if _release(ledger.get("release", "0")) <= _release(__version__):
        changed = [routine for routine in _routines(dialect) if ledger.get(routine[0]) != routine[1]]
        yield from changed
        if changed:
            yield "release", __version__, ""


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _refuse_newer(installed: int, known: int) -> None:
    if installed > known:
        raise SchemaError(
            f"the database has version {installed} of the queue's schema, and this pysqlq knows only {known}; "
            "upgrade pysqlq"
        )


def _read_ledger(link: Link) -> dict[str, str]:
    return {row[0]: row[1] for row in link.run(link.session_statement("read_ledger"))}


def _refuse_unfit(link: Link) -> None:
    for (problem,) in link.run(link.session_statement("unfit")):
        if problem:
            raise SchemaError(problem)


def install(link: Link, run_script: Callable[[str], None], *, only_if_new: bool = False) -> int:
    """Call it under the migration lock. Returns the number of parts loaded."""
    _refuse_unfit(link)
    run_script(scripts.definition(_steps(link.dialect)[0]) or "")
    ledger = _read_ledger(link)
    parts = [] if ledger and only_if_new else list(_pending(link.dialect, ledger))
    for part, version, script in parts:
        if script:
            run_script(script)
        link.run(link.session_statement("write_ledger"), {"part": part, "version": version})
    return len(parts)


def migrate(connection: OwnConnection) -> int:
    """After a failure, close the connection: that undoes what can be undone and frees the lock."""
    _refuse_unfit(connection)
    connection.run_script(connection.session_statement("migrate_begin"))
    loaded = install(connection, connection.run_script)
    connection.run_script(connection.session_statement("migrate_end"))
    return loaded


def check_schema(connection: OwnConnection) -> None:
    """Raises unless this release can work with what is installed. A new SQLite file installs its own."""
    try:
        ledger = _read_ledger(connection)
    except SchemaError:
        if connection.dialect != "sqlite":
            raise
        migrate(connection)
        return
    if any(_pending(connection.dialect, ledger)):
        raise SchemaError("the queue's schema in this database is older than this pysqlq; run: pysqlq migrate")


def install_script(dialect: str) -> str:
    """A fresh install, as text for psql, mysql or sqlite3."""
    session = scripts.statements(dialect, "session")
    parts = [session["migrate_begin"], scripts.definition(_steps(dialect)[0]) or ""]
    for part, version, script in _pending(dialect, {}):
        parts += [script, session["write_ledger"].replace(":part", f"'{part}'").replace(":version", f"'{version}'")]
    parts.append(session["migrate_end"])
    if dialect == "mysql":
        return "DELIMITER //\n" + "".join(f"{part.removesuffix(';')}\n//\n" for part in parts if part) + "DELIMITER ;\n"
    return "\n\n".join([session["use_wal"], *parts] if dialect == "sqlite" else parts) + "\n"
