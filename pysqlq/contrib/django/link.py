"""Runs the queue's SQL on a Django connection, and describes one as a URL for the workers."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any
from urllib.parse import quote, urlencode

from django.db import Error, transaction

from pysqlq.db.failures import translate
from pysqlq.db.link import Link, Rows
from pysqlq.db.scripts import with_percent_parameters
from pysqlq.errors import ConfigError

_NOT_FOR_LIBPQ = {"pool", "isolation_level", "server_side_binding", "cursor_factory", "context", "prepare_threshold"}


class DjangoLink(Link):
    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self.dialect = "postgres" if connection.vendor == "postgresql" else connection.vendor

    def run(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Rows:
        try:
            with self._connection.cursor() as cursor:
                cursor.execute(with_percent_parameters(statement) if parameters else statement, parameters or None)
                rows: Rows = cursor.fetchall() if cursor.description else []
                while self.dialect == "mysql" and cursor.nextset():
                    pass
                return rows
        except Error as error:
            raise translate(error.__cause__ if isinstance(error.__cause__, Exception) else error) from error

    def autocommits(self) -> bool:
        connection = self._connection
        return not connection.in_atomic_block and (connection.connection is None or connection.autocommit)

    def atomic(self) -> AbstractContextManager[None]:
        block: AbstractContextManager[None] = transaction.atomic(self._connection.alias)
        return block

    def on_commit(self, action: Callable[[], object]) -> None:
        self._connection.on_commit(action)


def borrow(connection: Any) -> Link:
    return DjangoLink(connection)


def database_url(connection: Any) -> str:
    given = connection.settings_dict
    host, options = given["HOST"], dict(given["OPTIONS"])
    if connection.vendor == "sqlite":
        return f"sqlite:///{given['NAME']}"
    if connection.vendor == "postgresql":
        if role := options.pop("assume_role", None):
            options["options"] = f"{options.get('options', '')} -c role={role}"
        options = {name: value for name, value in options.items() if name not in _NOT_FOR_LIBPQ}
    elif connection.vendor == "mysql":
        tls = {
            f"ssl_{name}": value
            for name, value in dict(options.get("ssl") or {}).items()
            if name in ("ca", "cert", "key")
        }
        options = tls | {
            name: value for name, value in options.items() if name.startswith("ssl_") or name == "unix_socket"
        }
        if host.startswith("/"):
            host, options["unix_socket"] = "", host
    else:
        raise ConfigError(f'pysqlq does not run on {connection.vendor}; give it a URL as PYSQLQ["database"]')
    login = f"{quote(given['USER'] or '', safe='')}:{quote(given['PASSWORD'] or '', safe='')}"
    place = quote(host or "", safe="") + (f":{given['PORT']}" if given["PORT"] else "")
    return f"{connection.vendor}://{login}@{place}/{quote(given['NAME'] or '', safe='')}?{urlencode(options)}"
