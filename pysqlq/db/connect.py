"""Opens our own connections, and wraps the application's."""

import asyncio
import importlib
import os
from typing import Any

from pysqlq.db.link import Link, OwnConnection
from pysqlq.db.url import Url
from pysqlq.errors import ConfigError, import_extra

# By the package that a connection's class comes from: the module whose `borrow` wraps it.
_WRAPPERS = {
    "sqlite3": "pysqlq.db.sqlite",
    "psycopg": "pysqlq.db.postgres_borrowed",
    "pymysql": "pysqlq.db.mysql",
    "sqlalchemy": "pysqlq.contrib.sqlalchemy",
    "django": "pysqlq.contrib.django.link",
}


def connect(url: Url, timeout: float) -> OwnConnection:
    connection: OwnConnection = import_extra(f"pysqlq.db.{url.dialect}", url.dialect).Connection(url, timeout)
    return connection


def is_missing_file(url: Url) -> bool:
    """Connecting would create it."""
    return url.dialect == "sqlite" and not os.path.exists(url.database)


def borrow(connection: Any, loop: asyncio.AbstractEventLoop | None = None) -> Link:
    """loop: the running event loop, if the caller is a helper thread of it."""
    if isinstance(connection, Link):
        return connection
    for cls in type(connection).__mro__:
        package = cls.__module__.partition(".")[0]
        is_async = package in _WRAPPERS and cls.__name__.lower().startswith("async")
        if is_async and (loop is None or package != "psycopg"):
            raise ConfigError("an async connection needs the awaitable form: adelay, aenqueue, asignal or acomplete")
        if package in _WRAPPERS:
            if "Cursor" in cls.__name__:
                break
            module = importlib.import_module(_WRAPPERS[package])
            link: Link = module.BorrowedAsync(connection, loop) if is_async else module.borrow(connection)
            return link
    raise ConfigError(
        f"connection= takes a psycopg, PyMySQL, sqlite3, SQLAlchemy or Django one, not {type(connection).__name__}"
    )
