"""The database that a call goes to, with the settings and the connections that go with it."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from pysqlq.config import Settings
from pysqlq.config.folders import AnchoredUrl, anchored, current_folder
from pysqlq.config.settings import check_fields
from pysqlq.db.home import Home
from pysqlq.db.pool import Pool
from pysqlq.db.url import parse_url
from pysqlq.errors import ConfigError
from pysqlq.tasks.pending import PendingJob

CALLBACKS = ("connection", "should_delay")  # These are given as settings are, but only in code.


def checked_changes(url: str | None, settings: Mapping[str, Any]) -> dict[str, Any]:
    """What `configure` was given, as settings and callbacks."""
    given, callbacks = dict(settings), {}
    if "connection" in given:
        connection = callbacks["connection"] = given.pop("connection")
        if connection is not None and not callable(connection):
            raise ConfigError("connection= on a Client takes a callable that gives the current connection")
    if "delay_jobs" in given:
        callbacks["should_delay"] = given["delay_jobs"] if callable(given["delay_jobs"]) else None
        given["delay_jobs"] = True if callbacks["should_delay"] else given["delay_jobs"]
    if url is not None:
        given["database"] = url
    changes = check_fields(Settings, given)
    if isinstance(given.get("database"), AnchoredUrl):  # It is a client's `settings.database`.
        changes["database"] = given["database"]
    elif changes.get("database"):
        changes["database"] = anchored(changes["database"], current_folder())
    return changes | callbacks


class Destination:
    def __init__(self, settings: Settings, changes: Mapping[str, Any]) -> None:
        replaced = {name: value for name, value in changes.items() if name not in CALLBACKS}
        self.settings = dataclasses.replace(settings, **replaced) if replaced else settings
        self.current_connection: Callable[[], object] | None = changes.get("connection")
        self.should_delay: Callable[[PendingJob], bool] | None = changes.get("should_delay")
        self._pool: Pool | None = None
        self._home: Home | None = None

    @property
    def pool(self) -> Pool:
        if self._pool is None:
            self._pool = Pool(parse_url(self.settings.database), self.settings.database_timeout)
        return self._pool

    @property
    def home(self) -> Home | None:
        """With no URL there is none, and the queue is wherever a connection leads."""
        if self._home is None and (url := self.settings.database):
            self._home = Home(url, self.settings.database_timeout, self.current_connection)
        return self._home

    def close(self) -> None:
        if self._pool:
            self._pool.close()


class Route:
    """A way to a database: the client's usual one, or one that a block has chosen for its own context."""

    def __init__(self, changes: Mapping[str, Any]) -> None:
        self.changes = changes
        self.made: tuple[object, Destination] | None = None  # The first part tells which settings it was made from.

    def close(self) -> None:
        if self.made:
            self.made[1].close()
