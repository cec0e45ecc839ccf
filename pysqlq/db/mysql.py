"""MySQL and MariaDB, through PyMySQL."""

import ssl
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pymysql
from pymysql.constants import CLIENT, SERVER_STATUS

from pysqlq.db.failures import translate
from pysqlq.db.link import Address, Link, OwnConnection, Rows
from pysqlq.db.scripts import statements, with_percent_parameters
from pysqlq.db.url import Url, refuse_unknown_options
from pysqlq.db.waiting import readable
from pysqlq.errors import ConfigError, Unreachable

_TLS_MODES = ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")
_TLS_OPTIONS = ("ssl_mode", "ssl_ca", "ssl_capath", "ssl_cert", "ssl_key", "ssl_key_password", "ssl_cipher")
_OPTIONS = (*_TLS_OPTIONS, "unix_socket", "charset", "connect_timeout")


class Borrowed(Link):
    dialect = "mysql"

    def __init__(self, connection: Any) -> None:
        self.connection = connection

    def run(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Rows:
        if not parameters:
            return self._execute(statement)
        literals = {name: self.literal(value) for name, value in parameters.items()}
        return self._execute(with_percent_parameters(statement) % literals)

    def literal(self, value: Any) -> str:
        if type(value) is not str:
            return str(self.connection.escape(value))
        # PyMySQL's own escaping looks up each character, which takes longer than the server needs to store the text.
        if not self.connection.server_status & SERVER_STATUS.SERVER_STATUS_NO_BACKSLASH_ESCAPES:
            value = value.replace("\\", "\\\\")
        return "'{}'".format(value.replace("'", "''"))

    def _execute(self, text: str) -> Rows:
        try:
            cursor = self.connection.cursor(pymysql.cursors.Cursor)
            cursor.execute(text)
            rows: Rows = cursor.fetchall()
            while cursor.nextset():  # An error after the result would otherwise surface in the next call.
                pass
        except pymysql.Error as error:
            raise translate(error) from error
        return rows

    def autocommits(self) -> bool:
        in_transaction = self.connection.server_status & SERVER_STATUS.SERVER_STATUS_IN_TRANS
        return bool(self.connection.get_autocommit() and not in_transaction)

    def address(self) -> Address:
        database = self.connection.db
        return (
            self.connection.host,
            self.connection.port,
            database.decode() if isinstance(database, bytes) else database,
        )


class _Driver(pymysql.Connection):
    def _create_ssl_ctx(self, given: Any) -> Any:
        """Where TLS is only preferred, nothing is verified. PyMySQL would still spend 60 ms loading every authority."""
        if not given:
            given = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            given.check_hostname, given.verify_mode = False, ssl.CERT_NONE
        return super()._create_ssl_ctx(given)  # type: ignore[misc]


class Connection(Borrowed, OwnConnection):
    def __init__(self, url: Url, timeout: float) -> None:
        options = {name.replace("-", "_"): value for name, value in url.options.items()}
        _check_names(options)
        has_authority = options.keys() & {"ssl_ca", "ssl_capath"}
        mode = options.get("ssl_mode", "VERIFY_IDENTITY" if has_authority else "PREFERRED").upper()
        if mode == "PREFERRED" and options.keys() & {"ssl_cert", "ssl_cipher"}:
            mode = "REQUIRED"
        try:
            connection = _Driver(
                host=url.host,
                port=url.port or 3306,
                unix_socket=options.get("unix_socket"),
                user=url.user,
                password=(url.password or "").encode(),
                database=url.database or None,
                charset="utf8mb4",
                autocommit=True,
                init_command=statements("mysql", "session")["set_up"].format(seconds=max(int(timeout), 1)),
                connect_timeout=float(options.get("connect_timeout", min(timeout, 10))),
                read_timeout=timeout,
                write_timeout=timeout,
                client_flag=CLIENT.MULTI_STATEMENTS,
                ssl=_tls_context(mode, options),
                ssl_disabled=mode == "DISABLED",
            )
        except (pymysql.Error, OSError, ValueError) as error:
            raise Unreachable(f"can't connect to the {url}: {error.args[-1]}") from None
        super().__init__(connection)

    def run_script(self, script: str) -> None:
        self._execute(script)

    def is_usable(self) -> bool:
        return bool(self.connection.open) and not readable(0, self.connection._sock.fileno())

    def close(self) -> None:
        with suppress(pymysql.Error):  # PyMySQL refuses to close twice.
            self.connection.close()

    def wait(self, timeout: float, wake_up: int) -> bool:
        readable(timeout, wake_up)
        return False


def _check_names(options: Mapping[str, str]) -> None:
    if any(name.startswith("passw") for name in options):
        raise ConfigError("a MySQL URL takes its password before the host, as in mysql://user:password@host/name")
    refuse_unknown_options(options, _OPTIONS)


def _tls_context(mode: str, options: Mapping[str, str]) -> ssl.SSLContext | None:
    if mode not in _TLS_MODES:
        raise ConfigError(f"ssl_mode in the database URL must be one of {', '.join(_TLS_MODES)}")
    if mode in ("DISABLED", "PREFERRED"):
        return None
    try:
        context = ssl.create_default_context(cafile=options.get("ssl_ca"), capath=options.get("ssl_capath"))
        if "ssl_cert" in options:
            # Given no password at all, OpenSSL would ask the terminal for one.
            context.load_cert_chain(options["ssl_cert"], options.get("ssl_key"), options.get("ssl_key_password", ""))
    except OSError as error:
        raise ConfigError(f"a TLS file named in the database URL can't be used: {error}") from None
    if "ssl_cipher" in options:
        try:
            context.set_ciphers(options["ssl_cipher"])
        except ssl.SSLError:
            raise ConfigError("ssl_cipher in the database URL names no cipher that OpenSSL has") from None
    # The certificates that MySQL makes for itself fail the strict check.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.check_hostname = mode == "VERIFY_IDENTITY"
    context.verify_mode = ssl.CERT_NONE if mode == "REQUIRED" else ssl.CERT_REQUIRED
    return context


def borrow(connection: Any) -> Link:
    return Borrowed(connection)
