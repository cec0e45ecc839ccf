"""PostgreSQL, through psycopg's libpq layer: its cursors have no deadline, and cost as much as a short call."""

import itertools
import math
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.adapt import Transformer
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import DiagnosticField, ExecStatus, TransactionStatus

from pysqlq.db.failures import classify, translate
from pysqlq.db.link import OwnConnection, Rows
from pysqlq.db.scripts import with_numbered_parameters
from pysqlq.db.url import Url, malformed_url, refuse_unknown_options
from pysqlq.db.waiting import readable
from pysqlq.errors import ConnectionLost, Refused, Unreachable, Unsupported

_CANCEL_TIME = 1.0


class Connection(OwnConnection):
    dialect = "postgres"

    def __init__(self, url: Url, timeout: float) -> None:
        options: dict[str, Any] = {
            "connect_timeout": math.ceil(min(timeout, 10)),
            "fallback_application_name": "pysqlq",
            **_parameters_of(url),
            "client_encoding": "UTF8",
        }
        try:
            self.connection = _connect_to_primary_if_any(options)
        except psycopg.Error as error:
            raise Unreachable(f"can't connect to the {url}: {str(error).splitlines()[0]}") from None
        self._libpq = self.connection.pgconn
        self._loader = Transformer(self.connection)
        self._timeout = timeout
        self._prepared: dict[bytes, bytes] = {}
        self._statement_numbers = itertools.count()
        backend, reads_committed, cut_off_at = self.run(self.session_statement("describe"))[0]
        # Behind a pooler, prepared statements and wake-ups would belong to whichever backend was at hand.
        self.has_own_session = backend == self.connection.info.backend_pid
        if self.has_own_session:
            self.run(self.session_statement("set_up"))
        self._is_set_up = self.has_own_session or (reads_committed and (cut_off_at or timeout) >= timeout)

    def run(self, statement: str, parameters: Mapping[str, Any] | None = None) -> Rows:
        try:
            if not parameters:
                self._libpq.send_query(statement.encode())
                return self._answer()
            text, names = with_numbered_parameters(statement)
            values = [None if (value := parameters[name]) is None else str(value).encode() for name in names]
            if any(value and b"\0" in value for value in values):  # libpq would silently end the text there.
                raise Refused("text must not contain a NUL character")
            if self.has_own_session:
                return self._run_prepared(text, values)
            self._libpq.send_query_params(text, values)
            return self._answer()
        except psycopg.Error as error:
            raise translate(error) from error

    def _run_prepared(self, text: bytes, values: list[bytes | None]) -> Rows:
        try:
            self._libpq.send_query_prepared(self._prepare(text), values)
            return self._answer()
        except Unsupported:
            # A migration has changed the routine's columns since the statement was prepared, so nothing ran.
            self._prepared.pop(text, None)
            if not self.autocommits():
                raise
        self._libpq.send_query_prepared(self._prepare(text), values)
        return self._answer()

    def _prepare(self, text: bytes) -> bytes:
        if text not in self._prepared:
            name = b"sqlq_%d" % next(self._statement_numbers)
            self._libpq.send_prepare(name, text)
            self._answer()
            self._prepared[text] = name
        return self._prepared[text]

    def _answer(self) -> Rows:
        deadline = time.monotonic() + self._timeout
        while self._libpq.flush():
            self._await_socket(deadline, or_writable=True)
        last = None
        while True:
            while self._libpq.is_busy():
                self._await_socket(deadline)
            result = self._libpq.get_result()
            if result is None:
                break
            last = result  # An error ends a script, so it is always the last result.
        if last is not None and last.status == ExecStatus.FATAL_ERROR:
            message = last.error_field(DiagnosticField.MESSAGE_PRIMARY) or last.error_message
            # libpq's own errors have no code, and mean that the connection is lost.
            state = last.error_field(DiagnosticField.SQLSTATE) or b"08006"
            raise classify(message.decode(errors="replace"), state=state.decode())
        if last is None or not last.ntuples:
            return []
        self._loader.set_pgresult(last)
        return self._loader.load_rows(0, last.ntuples, tuple)

    def _await_socket(self, deadline: float, *, or_writable: bool = False) -> None:
        if not readable(deadline - time.monotonic(), self._libpq.socket, or_writable=or_writable):
            self.close()
            raise ConnectionLost(f"the database did not answer within {self._timeout:g} s")
        self._libpq.consume_input()

    def autocommits(self) -> bool:
        return self._libpq.transaction_status == TransactionStatus.IDLE

    def call(self, operation: str, parameters: Mapping[str, Any]) -> Rows:
        if self._is_set_up or not self.autocommits():
            return super().call(operation, parameters)
        with self.atomic():
            self.run(self.session_statement("set_up_transaction"))
            return super().call(operation, parameters)

    def run_script(self, script: str) -> None:
        self.run(script)

    def is_usable(self) -> bool:
        return not self.connection.closed and not readable(0, self._libpq.socket)

    def cancel(self) -> None:
        def ask() -> None:
            with suppress(psycopg.Error):
                self.connection.cancel_safe(timeout=_CANCEL_TIME)

        # Before version 17, libpq has no timeout for this, and the server may be out of reach.
        asking = threading.Thread(target=ask, name="pysqlq-cancel", daemon=True)
        asking.start()
        asking.join(_CANCEL_TIME)

    def close(self) -> None:
        # The server does not notice a closed connection while a statement waits or runs.
        if self._libpq.transaction_status == TransactionStatus.ACTIVE:
            self.cancel()
        self.connection.close()

    def listen(self, *, on_trial: bool = False) -> None:
        if self.has_own_session or on_trial:
            self.run(self.session_statement("listen"))
            self.gives_hints = not on_trial

    def wait(self, timeout: float, wake_up: int) -> bool:
        try:
            if self._take_notifications():  # Some may have come during a call.
                return True
            if self._libpq.socket in readable(timeout, wake_up, self._libpq.socket):
                self._libpq.consume_input()
            return self._take_notifications()
        except psycopg.Error as error:
            raise translate(error) from error

    def _take_notifications(self) -> bool:
        has_come = bool(list(iter(self._libpq.notifies, None)))
        self.gives_hints |= has_come
        return has_come


def _parameters_of(url: Url) -> Mapping[str, Any]:
    try:
        return conninfo_to_dict(url.for_libpq)
    except (psycopg.Error, ValueError):  # libpq's own message may quote the password.
        pass
    refuse_unknown_options(url.options, [option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()])
    raise malformed_url()


def _connect_to_primary_if_any(options: dict[str, Any]) -> psycopg.Connection[Any]:
    """Among several hosts or addresses libpq takes the first that answers, which may be a former primary."""
    first = psycopg.connect(autocommit=True, **options)
    is_read_only = "on" in map(first.info.parameter_status, ("in_hot_standby", "default_transaction_read_only"))
    if not is_read_only or "target_session_attrs" in options | first.info.get_parameters():
        return first
    try:
        primary = psycopg.connect(autocommit=True, target_session_attrs="read-write", **options)
    except psycopg.OperationalError:  # A replica still serves those who only read.
        return first
    first.close()
    return primary
