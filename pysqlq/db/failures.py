"""Turns any driver's exception into one of ours, without importing the driver."""

import re

from pysqlq.errors import (
    Busy,
    ConnectionLost,
    DatabaseError,
    Deadlock,
    DiskFull,
    ReadOnly,
    Refused,
    SchemaError,
    Unsupported,
)

_MYSQL_LOST = {0, 1053, 1152, 1158, 1159, 1160, 1161, 1927, 2006, 2013, 2014, 2055, 4031}
_MYSQL_FULL = {1021, 1114}
_MYSQL_MISSING = {1146, 1305}
_MYSQL_READ_ONLY = {1036, 1290, 1792, 1836, 1874}
_GALERA_NOT_READY = 1047
_POSTGRES_DRIVERS = ("psycopg", "pg8000")
_LINK_FAILURES = ("OperationalError", "InterfaceError")
_POSTGRES_MISSING = {"42P01", "42883", "3F000"}


def translate(error: Exception) -> DatabaseError:
    """Takes the driver's own exception, not a framework's wrapper, whose text quotes the arguments."""
    sqlite_name = getattr(error, "sqlite_errorname", None) or ""
    if sqlite_name.startswith("SQLITE_BUSY"):
        return Busy(str(error))
    if sqlite_name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):  # A quota, or a WAL that can't grow, gives the second.
        return DiskFull(str(error))
    first = error.args[0] if error.args else None
    if isinstance(first, dict):  # pg8000 gives the server's fields by their letters.
        return classify(first.get("M", ""), state=first.get("C"))
    number = first if isinstance(first, int) else None
    message = str(getattr(error, "msg", None) or (error.args[-1] if number is not None else error)).strip()
    state = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None)
    if not state and type(error).__module__.startswith(_POSTGRES_DRIVERS) and type(error).__name__ in _LINK_FAILURES:
        state = "08006"
    return classify(message or type(error).__name__, state=state, number=number)


def classify(message: str, *, state: str | None, number: int | None = None) -> DatabaseError:
    """state is a SQLSTATE, and number one of MySQL's error numbers."""
    line = message.strip().partition("\n")[0]
    if refusal := re.search(r"sqlq: (.*?)'?$", line):
        return Refused(refusal[1])
    # SQLite has one code for most errors, so only its message tells this one.
    if "sqlq_" in line and (state in _POSTGRES_MISSING or number in _MYSQL_MISSING or line.startswith("no such table")):
        return SchemaError("the queue's schema is missing or out of date in this database; run: pysqlq migrate")
    if state in ("40P01", "40001") or number in (1020, 1213):
        return Deadlock(line)
    if state == "55P03" or number == 1205:
        return Busy(line)
    if state == "53100" or number in _MYSQL_FULL:
        return DiskFull(line)
    if number == _GALERA_NOT_READY or (number in _MYSQL_READ_ONLY and "cluster" in line):
        return ReadOnly(f"this node can't be written to: {line}")
    if state == "25006" or number in _MYSQL_READ_ONLY:
        return ReadOnly(f"the database is read-only: {line}")
    if state == "0A000" and number is None:
        return Unsupported(line)
    if number in _MYSQL_LOST or (number is None and (state or "").startswith(("08", "57P"))):
        return ConnectionLost(f"the connection to the database was lost: {line}")
    if number == 1046:
        return DatabaseError("the URL names no database: end it with /NAME")
    if number == 1153:
        return DatabaseError("the call is larger than the server's max_allowed_packet; set that to 16M or more")
    if number == 1665:
        return DatabaseError("the queue can't work under the server's binlog_format=STATEMENT; set it to ROW or MIXED")
    return DatabaseError(line)
