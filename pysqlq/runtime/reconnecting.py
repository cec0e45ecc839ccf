"""A long-lived connection that reconnects, and repeats its calls, until an outage is over.

A server that is read-only counts as an outage, since a new connection may lead to the one that has taken over.
"""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from pysqlq.config import Settings
from pysqlq.db.primary import PrimaryLink
from pysqlq.db.url import parse_url
from pysqlq.db.waiting import readable
from pysqlq.errors import ConnectionLost, DatabaseError, ReadOnly, Refused, Unreachable, is_outage
from pysqlq.runtime.jitter import jittered
from pysqlq.runtime.wake_up import WakeUp
from pysqlq.store import Store

T = TypeVar("T")
log = logging.getLogger("pysqlq")

# An idle process only reads or listens, so no error would tell it that its server has become read-only.
_CHECK_PRIMARY_EVERY = 1.0


class GaveUp(Exception):
    """The process is ending, and the database has not come back."""


class ReconnectingConnection:
    def __init__(
        self,
        settings: Settings,
        url: str | None,
        wake_up: WakeUp,
        give_up: Callable[[], bool],
        *,
        listens: bool = False,
    ) -> None:
        self._url = parse_url(url)
        self._timeout = settings.database_timeout
        self._longest_pause = min(5.0, settings.heartbeat_interval)
        self._wake_up = wake_up
        self._give_up = give_up
        self._listens = listens
        self._link: PrimaryLink | None = None
        self._check_at = 0.0
        self._down_since: float | None = None
        self._was_turned_away = False
        self._next_try = 0.0
        self.on_failing: Callable[[bool], None] = lambda _is_failing: None  # An outage does not count as failing.

    def call(self, action: Callable[[Store], T], *, tries: float = math.inf) -> T:
        """Repeats the action until it succeeds, so it must be safe to repeat.

        After `tries` failures it raises the last. Failing to reach the primary does not count, as nothing was done.
        """
        while True:
            try:
                result = action(Store(self._connect()))
            except Refused:
                raise
            except DatabaseError as error:
                tries -= not isinstance(error, Unreachable)
                if tries <= 0:
                    self._clean_up_after(error)
                    raise
                self._failed(error)
            else:
                self._recovered()
                return result
            while not self._give_up() and time.monotonic() < self._next_try:
                self._wake_up.wait(min(self._next_try - time.monotonic(), 0.1))
            if self._give_up():
                raise GaveUp

    @property
    def gives_hints(self) -> bool:
        return self._link is not None and self._link.connection.gives_hints

    @property
    def hears_every_change(self) -> bool:
        return self._link is not None and self._link.connection.hears_every_change

    def wait(self, timeout: float) -> bool:
        """Sleeps until the timeout, a wake-up, or a hint of new jobs, and says if it was a hint."""
        hinted = False
        if self._link is None and (pause := self._next_try - time.monotonic()) > 0:
            self._wake_up.wait(min(timeout, pause))
            return False
        try:
            if self._link is None:
                self._connect()
                hinted = True  # A hint may have been sent while nothing was listening.
            else:
                hinted = self._wait_on_primary(timeout)
            self._recovered()
        except DatabaseError as error:
            self._failed(error)
        self._wake_up.clear()
        return hinted

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    def _connect(self) -> PrimaryLink:
        if self._link is None:
            self._link = PrimaryLink(self._url, self._timeout)
            self._check_at = 0.0
            self._on_connect(self._link)
        if time.monotonic() >= self._check_at:
            self._link.require_primary()
            self._check_at = time.monotonic() + _CHECK_PRIMARY_EVERY
        return self._link

    def _on_connect(self, link: PrimaryLink) -> None:
        if self._listens:
            link.connection.listen()

    def _wait_on_primary(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while True:
            connection = self._connect().connection
            if connection.wait(min(deadline, self._check_at) - time.monotonic(), self._wake_up.descriptor):
                return True
            if time.monotonic() >= deadline or readable(0, self._wake_up.descriptor):
                return False

    def _clean_up_after(self, error: DatabaseError) -> None:
        """Keeps a connection that still works, since a caller that looks for a fault may fail many times."""
        if isinstance(error, ConnectionLost):
            self.close()
        elif self._link:
            with suppress(DatabaseError):  # MariaDB lets some errors past a procedure's handler, and its rollback.
                self._link.run("ROLLBACK")

    def _failed(self, error: DatabaseError) -> None:
        self.close()
        self.on_failing(not is_outage(error))
        now = time.monotonic()
        # After a lost connection, it is news that the server which answers now takes no writes.
        is_turned_away = isinstance(error, ReadOnly)
        if self._down_since is None or (is_turned_away and not self._was_turned_away):
            self._down_since, self._was_turned_away = self._down_since or now, is_turned_away
            log.warning("%s%s; trying again", "" if isinstance(error, ConnectionLost) else "database trouble: ", error)
        # Each pause is as long as the outage so far, so they double.
        self._next_try = now + jittered(min(now - self._down_since + 0.02, self._longest_pause), 0.5)

    def _recovered(self) -> None:
        if self._down_since is not None:
            log.info("the database answers again, after %.1f s", time.monotonic() - self._down_since)
            self._down_since = None
            self.on_failing(False)
