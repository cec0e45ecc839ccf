"""Database URLs. No message here ever quotes one, as it may hold a password."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from pysqlq.config.folders import AnchoredUrl
from pysqlq.errors import ConfigError, suggest

_DIALECTS = {"postgresql": "postgres", "postgres": "postgres", "mysql": "mysql", "mariadb": "mysql", "sqlite": "sqlite"}
_HOST_AND_PORT = re.compile(r"(?:\[([^\]]+)\]|([^:@\[\]]*))(?::([0-9]{0,5}))?")


@dataclass(frozen=True)
class Url:
    """On PostgreSQL the parts serve only messages and comparisons, and a connection is made from `for_libpq`."""

    dialect: str
    database: str
    host: str | None = None
    port: int | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    options: dict[str, str] = field(default_factory=dict, repr=False)
    for_libpq: str = field(default="", repr=False)

    def __str__(self) -> str:
        if self.dialect == "sqlite":
            return f"SQLite file {self.database}"
        server = "PostgreSQL" if self.dialect == "postgres" else "MySQL"
        host = self.options.get("host") or self.host or "localhost"
        return f'{server} database "{self.database}" at {host}{f":{self.port}" if self.port else ""}'


def parse_url(text: str | None) -> Url:
    if not text:
        raise ConfigError(
            "no database is set: give a URL with --database or to Client(), in PYSQLQ_DATABASE_URL, or in pysqlq.toml"
        )
    dialect, rest = split_url(text)
    if dialect == "sqlite":
        return _sqlite_url(rest, text)
    try:
        url = _postgres_url(rest, text) if dialect == "postgres" else _mysql_url(rest)
    except ValueError:
        raise malformed_url() from None
    # A password that a typing mistake has put in another part would be quoted in errors about that part.
    if any("password=" in part for part in (url.database, url.host or "", *url.options.values())):
        raise malformed_url()
    return url


def malformed_url() -> ConfigError:
    return ConfigError(
        "the database URL is malformed: check the port and the options, "
        "and percent-encode any / ? # @ & [ ] in the password, as %26 for &"
    )


def refuse_unknown_options(options: Mapping[str, str], known: Collection[str]) -> None:
    follows_password = False
    for name, value in options.items():
        if name not in known:
            if follows_password:  # The name may be the rest of that password.
                raise ConfigError("the database URL has an unknown option after a password; write any & in it as %26")
            if "@" in name + value:  # So may one that comes before the @.
                raise malformed_url()
            raise ConfigError(f'the database URL has an unknown option "{name:.40}"{suggest(name, known)}')
        follows_password |= name.endswith("password")


def _mysql_url(rest: str) -> Url:
    parts = urlsplit(f"//{rest}")
    if parts.fragment or "@" in parts.path or ("@" in parts.query and not parts.path):
        raise ValueError
    return Url(
        "mysql",
        database=unquote(parts.path.removeprefix("/")),
        # Not .hostname, which would lower the case of a socket's folder.
        host=unquote(parts.netloc.rpartition("@")[2].removesuffix(f":{parts.port}").removesuffix(":").strip("[]"))
        or None,
        port=parts.port,
        user=unquote(parts.username or "") or None,
        password=unquote(parts.password or "") or None,
        options=dict(parse_qsl(parts.query.strip("&"), keep_blank_values=True, strict_parsing=bool(parts.query))),
    )


def _postgres_url(rest: str, text: str) -> Url:
    """This needs no libpq, which a producer on another driver lacks. It refuses what could expose a password."""
    before_path, slash, path = rest.partition("/")
    login, at, hosts = before_path.rpartition("@")
    location, _, query = f"{hosts}{slash}{path}".partition("?")
    hosts, _, database = location.partition("/")
    if "@" in database or re.search(r"\?\w+=", login):
        raise ValueError
    user, _, password = login.partition(":")
    addresses = [_host_and_port(each) for each in hosts.split(",")]
    host, port = addresses[0] if len(addresses) == 1 else (unquote(hosts), None)
    driver = text.partition("://")[0].partition("+")[2]
    pairs = _postgres_options(query, is_sqlalchemys=bool(driver))
    if driver == "asyncpg":  # It has its own name for one option, and two that mean nothing to libpq.
        pairs = [
            ("sslmode" if name == "ssl" else name, value) for name, value in pairs if "statement_cache" not in name
        ]
    escaped_query = "&".join(f"{_escaped(name)}={_escaped(value)}" for name, value in pairs)
    return Url(
        "postgres",
        database=unquote(database),
        host=host,
        port=port,
        user=unquote(user) or None,
        password=unquote(password) or None,
        options={unquote(name): unquote(value) for name, value in pairs},
        for_libpq=f"postgresql://{_escaped(login)}{at}{_escaped(hosts)}/{_escaped(database)}?{escaped_query}",
    )


def _host_and_port(address: str) -> tuple[str | None, int | None]:
    match = _HOST_AND_PORT.fullmatch(address)
    if not match or int(match[3] or 0) > 65535:
        raise ValueError
    return unquote(match[1] or match[2]) or None, int(match[3]) if match[3] else None


def _postgres_options(query: str, *, is_sqlalchemys: bool) -> list[tuple[str, str]]:
    """libpq reads + as itself. SQLAlchemy writes it for a space, and so do most tools between the words of options."""
    pairs = [
        (name, value.replace("+", " ") if is_sqlalchemys or name == "options" else value)
        for name, value in (each.split("=", 1) for each in query.split("&") if each)
    ]
    hosts = [unquote(value) for name, value in pairs if name == "host"]
    if is_sqlalchemys and (len(hosts) > 1 or any(host.count(":") == 1 for host in hosts if host[:1] != "/")):
        # SQLAlchemy lists hosts as ?host=a:5432&host=b:5433. To libpq, the last value of an option is the only one.
        names, ports = zip(*map(_host_and_port, hosts), strict=True)
        pairs.append(("host", ",".join(quote(name or "") for name in names)))
        if any(ports):
            pairs.append(("port", ",".join(str(port or "") for port in ports)))
    return pairs


def _escaped(part: str) -> str:
    """Encodes what can only be data here. libpq would refuse it, or would end a password at its first @."""
    return re.sub(r"[@= ]|%(?![0-9A-Fa-f]{2})", lambda match: quote(match[0]), part)


def sqlite_file(text: str) -> str:
    """The file that a SQLite URL names, or "" for a database in memory.

    This also reads the forms that only the application's own driver can open, which parse_url refuses.
    """
    path, _, query = split_url(text)[1].removeprefix("/").partition("?")
    if path.startswith("file:"):
        path = unquote(urlsplit(path).path)
    if path in ("", ":memory:") or ("mode", "memory") in parse_qsl(query):
        return ""
    return _full_path(path, text)


def split_url(text: str) -> tuple[str, str]:
    """The dialect, and what follows the scheme."""
    scheme, _, rest = text.strip().partition("://")
    dialect = _DIALECTS.get(scheme.partition("+")[0].lower())
    if dialect is None:
        raise ConfigError("the database URL must start with postgresql://, mysql://, mariadb:// or sqlite:///")
    return dialect, rest


def _full_path(path: str, url: str) -> str:
    return os.path.abspath(os.path.join(url.folder if isinstance(url, AnchoredUrl) else "", os.path.expanduser(path)))


def _sqlite_url(rest: str, text: str) -> Url:
    path, _, query = rest.removeprefix("/").partition("?")
    if not rest.startswith("/") or path in ("", ":memory:"):
        raise ConfigError("a SQLite URL names a file: sqlite:///relative.db or sqlite:////absolute.db")
    if query:
        raise ConfigError("a SQLite URL takes no options")
    return Url("sqlite", _full_path(path, text))
