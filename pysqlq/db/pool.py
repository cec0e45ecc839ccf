"""Idle connections, kept for reuse. Safe across threads and fork."""

import os
import time
import weakref
from collections import deque
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from typing import Any

from pysqlq.db.link import Rows
from pysqlq.db.primary import PrimaryLink, writes
from pysqlq.db.url import Url
from pysqlq.errors import ReadOnly, Refused

_MAX_IDLE_CONNECTIONS = 8
# A firewall can drop an idle connection silently, and a failure on it would leave an enqueue in doubt.
_MAX_IDLE_SECONDS = 30
# A URL may name a replica on purpose, and then a new connection for every read would be waste.
_SECONDS_BETWEEN_MOVES = 1.0

_pools: "weakref.WeakSet[Pool]" = weakref.WeakSet()


class PooledLink(PrimaryLink):
    """Leaves a read-only server for wherever the URL leads now. If that is read-only too, only writes fail."""

    _stays_until = 0.0

    def call(self, operation: str, parameters: Mapping[str, Any]) -> Rows:
        if self.dialect == "sqlite" or not self.autocommits():  # A file has no other server to move to.
            return super().call(operation, parameters)
        if not writes(operation):
            if time.monotonic() >= self._stays_until:
                self._leave_if_read_only()  # A read would succeed there, with ever older answers.
            return super().call(operation, parameters)
        try:
            return super().call(operation, parameters)
        except ReadOnly:
            self._move()
        return super().call(operation, parameters)

    def atomic(self) -> AbstractContextManager[None]:
        if self.autocommits():
            self._leave_if_read_only()  # A transaction can't move once it has begun.
        return super().atomic()

    def is_usable(self) -> bool:
        return self.connection.is_usable()

    def _leave_if_read_only(self) -> None:
        try:
            self.require_primary()
        except ReadOnly:
            self._move()

    def _move(self) -> None:
        self.close()
        self._connect()
        self._stays_until = time.monotonic() + _SECONDS_BETWEEN_MOVES


class Pool:
    def __init__(self, url: Url, timeout: float) -> None:
        self.url = url
        self._timeout = timeout
        self._idle: deque[tuple[PooledLink, float, int]] = deque()
        _pools.add(self)
        weakref.finalize(self, _close_all, self._idle)

    def connection(self) -> "Loan":
        return Loan(self._take(), self._idle)

    def _take(self) -> PooledLink:
        while True:
            try:
                connection, since, pid = self._idle.pop()
            except IndexError:
                break
            if pid != os.getpid():
                _inherited.append(connection)
            elif time.monotonic() - since < _MAX_IDLE_SECONDS and connection.is_usable():
                return connection
            else:
                connection.close()
        return PooledLink(self.url, self._timeout)

    def close(self) -> None:
        _close_all(self._idle)


class Loan:
    """Gives the connection back at the end of a `with` block, unless an error may have left it in a bad state."""

    def __init__(self, connection: PooledLink, idle: deque[tuple[PooledLink, float, int]]) -> None:
        self._connection = connection
        self._idle = idle
        self._pid = os.getpid()

    def __enter__(self) -> PooledLink:
        return self._connection

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if (error is None or isinstance(error, Refused)) and len(self._idle) < _MAX_IDLE_CONNECTIONS:
            self._idle.append((self._connection, time.monotonic(), self._pid))
        else:
            self._connection.close()


# Connections that crossed a fork are never used or closed: either would disturb the parent's.
_inherited: list[PooledLink] = []


def _close_all(idle: deque[tuple[PooledLink, float, int]]) -> None:
    with suppress(IndexError):
        while True:
            connection, _, pid = idle.pop()
            if pid == os.getpid():
                connection.close()
            else:
                _inherited.append(connection)


def _close_before_fork() -> None:
    # An open SQLite handle in a child believes that it holds the parent's file locks.
    for pool in list(_pools):
        pool.close()


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(before=_close_before_fork)
