"""Database URLs. No message here ever quotes one, as it may hold a password."""

import os
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from pysqlq.config.folders import AnchoredUrl
from pysqlq.errors import ConfigError

_DIALECTS = {"postgresql": "postgres", "postgres": "postgres", "mysql": "mysql", "mariadb": "mysql", "sqlite": "sqlite"}


@dataclass(frozen=True)
class Url:
    dialect: str
    database: str
    host: str | None = None
    port: int | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    options: dict[str, str] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        if self.dialect == "sqlite":
            return f"SQLite file {self.database}"
        server = "PostgreSQL" if self.dialect == "postgres" else "MySQL"
        return (
            f'{server} database "{self.database}" at {self.host or "localhost"}{f":{self.port}" if self.port else ""}'
        )


def parse_url(text: str | None) -> Url:
    if not text:
        raise ConfigError(
            "no database is set: give a URL with --database or to Client(), in PYSQLQ_DATABASE_URL, or in pysqlq.toml"
        )
    dialect, rest = split_url(text)
    if dialect == "sqlite":
        return _sqlite_url(rest, text)
    try:
        parts = urlsplit(f"//{rest}")
        if parts.fragment or "@" in parts.path or ("@" in parts.query and not parts.path):
            raise ValueError
        # A password that a typing mistake has put in another part would be quoted in errors about that part.
        options = dict(parse_qsl(parts.query.strip("&"), keep_blank_values=True, strict_parsing=bool(parts.query)))
        if any("password=" in part for part in (parts.path, *options.values())):
            raise ValueError
        return Url(
            dialect,
            database=unquote(parts.path.removeprefix("/")),
            # Not .hostname, which would lower the case of a socket's folder.
            host=unquote(parts.netloc.rpartition("@")[2].removesuffix(f":{parts.port}").removesuffix(":").strip("[]"))
            or None,
            port=parts.port,
            user=unquote(parts.username or "") or None,
            password=unquote(parts.password or "") or None,
            options=options,
        )
    except ValueError:
        raise ConfigError(
            "the database URL is malformed: check the port and the options, "
            "and percent-encode any / ? # @ & [ ] in the password, as %26 for &"
        ) from None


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
