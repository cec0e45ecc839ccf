"""Describes a Django connection as a URL for the workers."""

import os
import re
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode

from pysqlq.contrib.django.mysql_tls import tls_options
from pysqlq.db.url import parse_url
from pysqlq.errors import ConfigError

_NOT_FOR_LIBPQ = {"pool", "isolation_level", "server_side_binding", "cursor_factory", "context", "prepare_threshold"}
_SQLITE_URI = re.compile(r"file:(?://[^/]*)?([^?#]*)\??([^#]*)")


def database_url(connection: Any) -> str:
    given = connection.settings_dict
    host = given["HOST"]
    options = {name: value for name, value in given["OPTIONS"].items() if value is not None}
    if connection.vendor == "sqlite":
        return _sqlite_url(os.fsdecode(options.get("database", given["NAME"]) or ""))
    if connection.vendor == "postgresql":
        if role := options.pop("assume_role", None):
            options["options"] = f"{options.get('options', '')} -c role={role}"
        options = {name: value for name, value in options.items() if name not in _NOT_FOR_LIBPQ}
    elif connection.vendor == "mysql":
        options = tls_options(options) | {name: value for name, value in options.items() if name == "unix_socket"}
        if host.startswith("/"):
            host, options["unix_socket"] = "", host
    else:
        raise ConfigError(f'pysqlq does not run on {connection.vendor}; give it a URL as PYSQLQ["database"]')
    login = f"{quote(given['USER'] or '', safe='')}:{quote(given['PASSWORD'] or '', safe='')}"
    place = quote(host or "", safe="") + (f":{given['PORT']}" if given["PORT"] else "")
    return f"{connection.vendor}://{login}@{place}/{quote(given['NAME'] or '', safe='')}?{urlencode(options)}"


def _sqlite_url(name: str) -> str:
    """Django has SQLite read a name that starts with file: as a URI. Any other is a path, to the letter."""
    query: dict[str, str] = {}
    if uri := _SQLITE_URI.match(name):
        name, query = unquote(uri[1], errors="surrogateescape"), dict(parse_qsl(uri[2]))
    if name in ("", ":memory:") or query.get("mode") == "memory" or query.get("vfs") == "memdb":
        return "sqlite:///:memory:"  # Tests use this through Django's connection, and a worker refuses it.
    for option, harmless in (("vfs", "unix"), ("nolock", "0 no false off"), ("immutable", "0 no false off")):
        if option in query and query[option].lower() not in harmless.split():
            raise ConfigError(f"with {option}={query[option]} in NAME, Django would not heed the workers' locks")
    path = os.path.realpath(name)
    with suppress(ConfigError):
        if parse_url(url := f"sqlite:///{path}").database == path:
            return url
    raise ConfigError(f"workers can't open {path!r}, as a SQLite URL can't hold a ? or end in a space; rename it")
