"""A client's settings and connections."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Self

from pysqlq.codec import Codec
from pysqlq.config import Settings, load_settings
from pysqlq.config.settings import check_fields
from pysqlq.db.link import Link
from pysqlq.db.pool import Pool
from pysqlq.db.url import parse_url
from pysqlq.errors import ConfigError
from pysqlq.store import Store
from pysqlq.tasks.pending import PendingJob
from pysqlq.tasks.registry import Registry


class Base:
    def __init__(self, url: str | None = None, **settings: Any) -> None:
        self.registry = Registry()
        self.settings_in_code: dict[str, Any] = {}
        self._settings: Settings | None = None
        self._pool: Pool | None = None
        self._current_connection: Callable[[], object] | None = None
        self._should_delay: Callable[[PendingJob], bool] | None = None
        self.configure(url, **settings)

    def configure(self, url: str | None = None, **settings: Any) -> Self:
        """Changes the URL or any setting, for applications that learn them after import."""
        if "connection" in settings:
            self._current_connection = settings.pop("connection")
            if self._current_connection is not None and not callable(self._current_connection):
                raise ConfigError("connection= on a Client takes a callable that gives the current connection")
        if "delay_jobs" in settings:
            self._should_delay = settings["delay_jobs"] if callable(settings["delay_jobs"]) else None
            settings["delay_jobs"] = True if self._should_delay else settings["delay_jobs"]
        if url is not None:
            settings["database"] = url
        self.settings_in_code |= check_fields(Settings, settings)
        self.adopt(None)
        return self

    def adopt(self, settings: Settings | None) -> None:
        """Takes settings that a supervisor has resolved, or with None reads them again at the next use."""
        self.close()
        self._settings, self._pool = settings, None

    @contextmanager
    def overridden(self, url: str | None = None, **settings: Any) -> Iterator[Self]:
        """configure(), undone at the end of the block."""
        saved = dict(self.settings_in_code), self._current_connection, self._should_delay, self._settings
        try:
            yield self.configure(url, **settings)
        finally:
            self.settings_in_code, self._current_connection, self._should_delay, resolved = saved
            self.adopt(resolved)

    @property
    def settings(self) -> Settings:
        settings = self._settings
        if settings is None:
            settings = self._settings = load_settings(self.settings_in_code)
        return settings

    @property
    def codec(self) -> Codec:
        return self.registry.codec

    @property
    def pool(self) -> Pool:
        pool = self._pool
        if pool is None:
            pool = self._pool = Pool(parse_url(self.settings.database), self.settings.database_timeout)
        return pool

    def own_link(self) -> AbstractContextManager[Link]:
        return self.pool.connection()

    @contextmanager
    def store(self) -> Iterator[Store]:
        """The SQL operations, on one of the client's own connections."""
        with self.own_link() as link:
            yield Store(link)

    def close(self) -> None:
        """Closes idle connections. The client can still be used."""
        if self._pool:
            self._pool.close()
