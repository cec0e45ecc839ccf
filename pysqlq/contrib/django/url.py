"""Describes a Django connection as a URL for the workers."""

import os
import re
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode

from pysqlq.contrib.django.mysql_files import option_file_lines
from pysqlq.contrib.django.mysql_tls import tls_options
from pysqlq.db.url import parse_url
from pysqlq.errors import ConfigError, import_extra

# Django and psycopg keep these to themselves.
_NOT_FOR_LIBPQ = "pool isolation_level server_side_binding autocommit context prepare_threshold".split()
IN_MEMORY = "sqlite:///:memory:"  # Tests use this through Django's connection, and a worker refuses it.
_SQLITE_URI = re.compile(r"file:(?://[^/]*)?([^?#]*)\??([^#]*)")


def database_url(connection: Any) -> str:
    given = connection.settings_dict
    options = {name: value for name, value in given["OPTIONS"].items() if value is not None}
    if connection.vendor == "sqlite":
        return _sqlite_url(os.fsdecode(options.get("database", given["NAME"]) or ""))
    login = {name: given[name.upper()] for name in ("user", "password", "host", "port") if given[name.upper()]}
    if connection.vendor == "postgresql":
        return _server_url("postgresql", _postgres_parameters(given["NAME"], login, options))
    if connection.vendor == "mysql":
        return _server_url("mysql", _mysql_parameters(given["NAME"], login, options, _mysql_driver(connection)))
    raise ConfigError(f'pysqlq does not run on {connection.vendor}; give it a URL as PYSQLQ["database"]')


def _postgres_parameters(name: str | None, login: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """Django lets OPTIONS replace NAME, and lets USER, PASSWORD, HOST and PORT replace OPTIONS."""
    if name is None:
        name = "postgres"
        options.pop("service", None)
    found = ({"dbname": name} if name else {}) | options | login
    if text := found.pop("conninfo", None) or found.pop("dsn", None):
        found = _read_conninfo(text) | found
    if role := found.pop("assume_role", None):
        escaped = re.sub(r"[\s\\]", r"\\\g<0>", role)
        found["options"] = f"{found.get('options', os.environ.get('PGOPTIONS', ''))} -c role={escaped}"
    found["database"] = found.pop("dbname", found.get("database"))
    return {key: value for key, value in found.items() if key not in _NOT_FOR_LIBPQ and not key.endswith("_factory")}


def _read_conninfo(text: str) -> dict[str, Any]:
    psycopg = import_extra("psycopg", "postgres")
    try:
        return dict(psycopg.conninfo.conninfo_to_dict(text))
    except psycopg.Error:  # Its message may quote the password.
        raise ConfigError("the connection string in OPTIONS is malformed") from None


def _mysql_driver(connection: Any) -> str:
    """PyMySQL, or the C library that mysqlclient was built with. It is empty for any other driver."""
    module: Any = getattr(connection, "Database", None)
    name = getattr(module, "__name__", "")
    if name == "MySQLdb":
        return "libmariadb" if module.get_client_info().startswith("3.") else "libmysql"
    return name if name == "pymysql" else ""


def _mysql_parameters(name: str | None, login: dict[str, Any], options: dict[str, Any], driver: str) -> dict[str, Any]:
    """Django lets OPTIONS replace everything, and the driver takes what is still missing from the option files."""
    if login.get("host", "").startswith("/"):
        login["unix_socket"] = login.pop("host")
    given = login | ({"database": name} if name else {}) | options
    for old, new in (("db", "database"), ("passwd", "password")):
        if old in given and (driver != "pymysql" or not given.get(new)):
            given[new] = given[old]
    lines = option_file_lines(options, driver)
    names = ("user", "password", "host", "port", "database", "unix_socket")
    found = {key: given.get(key) or lines.get(key.removeprefix("unix_")) for key in names}
    if driver.startswith("lib") and found["host"] not in (None, "", "localhost"):
        found["unix_socket"] = None  # The C libraries use a socket only for localhost.
    found["connect_timeout"] = options.get("connect_timeout")
    return {key: value for key, value in found.items() if value} | tls_options(options, lines, driver)


def _server_url(scheme: str, parameters: dict[str, Any]) -> str:
    def take(name: str) -> str:
        value = parameters.pop(name, None) or ""
        return quote(value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape"), safe="")

    login, database, address = f"{take('user')}:{take('password')}".removesuffix(":"), take("database"), ""
    # Lists of hosts and ports stay among the options, where libpq pairs them as it does for Django.
    if not any("," in str(parameters.get(name)) for name in ("host", "port")):
        address = f"{take('host')}:{take('port')}".removesuffix(":")
    query = urlencode(parameters, quote_via=quote)
    return f"{scheme}://{login and f'{login}@'}{address}/{database}{query and f'?{query}'}"


def _sqlite_url(name: str) -> str:
    """Django has SQLite read a name that starts with file: as a URI. Any other is a path, to the letter."""
    query: dict[str, str] = {}
    if uri := _SQLITE_URI.match(name):
        name, query = unquote(uri[1], errors="surrogateescape"), dict(parse_qsl(uri[2]))
    if name in ("", ":memory:") or query.get("mode") == "memory" or query.get("vfs") == "memdb":
        return IN_MEMORY
    for option, harmless in (("vfs", "unix"), ("nolock", "0 no false off"), ("immutable", "0 no false off")):
        if option in query and query[option].lower() not in harmless.split():
            raise ConfigError(f"with {option}={query[option]} in NAME, Django would not heed the workers' locks")
    path = os.path.realpath(name)
    with suppress(ConfigError):
        if parse_url(url := f"sqlite:///{path}").database == path:
            return url
    raise ConfigError(f"workers can't open {path!r}, as a SQLite URL can't hold a ? or end in a space; rename it")
