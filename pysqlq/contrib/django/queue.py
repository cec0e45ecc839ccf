"""The project's client, which follows Django's settings and connections."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, AsyncExitStack, nullcontext, suppress
from typing import Any, TypeVar

from asgiref.sync import ThreadSensitiveContext, sync_to_async
from django.apps import apps
from django.conf import settings as django_settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS, Error, connections, router
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model
from django.utils.connection import ConnectionProxy

from pysqlq.client import parts_of
from pysqlq.client.connections import Connections
from pysqlq.client.destination import Destination
from pysqlq.config.settings import set_default_time_zone
from pysqlq.contrib.django.language import default_language_and_zone
from pysqlq.contrib.django.link import DjangoLink
from pysqlq.contrib.django.project_client import ProjectClient
from pysqlq.contrib.django.url import IN_MEMORY, database_url
from pysqlq.db.install.applying import install_in_transaction
from pysqlq.db.link import Link
from pysqlq.errors import ConfigError, RecordGone
from pysqlq.loops import on_behalf_of_this_loop

T = TypeVar("T")


class DjangoConnections(Connections):
    alias = DEFAULT_DB_ALIAS
    _url: str | None = None  # This is the URL of Django's database, while the queue is in it.
    _database_name: object = None

    def read_django_settings(self) -> None:
        given = dict(getattr(django_settings, "PYSQLQ", {}))
        given.pop("using", None)
        connection = connections[self.alias]
        self._database_name = connection.settings_dict["NAME"]
        try:
            self._url = None if given.get("database") else self._url_of_alias()
        except ConfigError as error:
            raise ImproperlyConfigured(f'settings.DATABASES["{self.alias}"]: {error}') from None
        if self._url and connection.vendor == "sqlite":
            # Beside a worker, a transaction that reads before it writes would otherwise fail with "locked".
            connection.settings_dict["OPTIONS"].setdefault("transaction_mode", "IMMEDIATE")
        self.settings_in_code = {}
        try:
            self.configure(self._url, connection=lambda: connections[self.alias], **given)
        except ConfigError as error:
            raise ImproperlyConfigured(f"settings.PYSQLQ: {error}") from None
        self.read_time_zone()

    def _url_of_alias(self) -> str:
        url = database_url(connections[self.alias])
        # A handle knows its queue by the URL, which a test's databases in memory would all share.
        return f"{url}?shard={self.shard}" if self.shard and url == IN_MEMORY else url

    def leads_here(self, connection: Any) -> bool:
        return _is_djangos(connection) and connection.alias == self.alias

    def read_time_zone(self) -> None:
        # PYSQLQ's own zone is passed on too, for the commands that read the settings without this client.
        set_default_time_zone(self.settings_in_code.get("time_zone") or django_settings.TIME_ZONE or "UTC")
        self.use_settings(None)

    def destination(self) -> Destination:
        if self._url and self._database_name != (name := connections[self.alias].settings_dict["NAME"]):
            # A test run has swapped the database, and the queue follows unless it was pointed elsewhere.
            following = self.settings_in_code["database"] == self._url
            self._database_name, self._url = name, self._url_of_alias()
            if following:
                self.configure(self._url)
        return super().destination()

    def own_link(self, *, is_long: bool = False) -> AbstractContextManager[Link]:
        connection = connections[self.alias]
        # Django's connection keeps any statement timeout that the server gives it.
        if self.queue_is_elsewhere() or (is_long and connection.vendor != "sqlite" and not connection.in_atomic_block):
            return super().own_link(is_long=is_long)
        if connection.errors_occurred and not connection.in_atomic_block:
            connection.close_if_unusable_or_obsolete()
        return nullcontext(DjangoLink(connection))

    def migrate(self, timeout: float, tell: Callable[[str], None]) -> int:
        connection = connections[self.alias]
        if self.queue_is_elsewhere() or connection.vendor != "sqlite":
            return super().migrate(timeout, tell)
        # A test's database is in memory, where no other connection can reach it.
        return install_in_transaction(DjangoLink(connection), tell=tell)

    def queue_is_elsewhere(self) -> bool:
        return self.settings.database != self._url

    def work_off_link(self, connection: object, *, is_given: bool) -> Link | None:
        return self.application_link(connection) if is_given else None

    async def in_thread(self, connection: Any, action: Callable[[object], T]) -> T:
        if connection is None:
            return await self.off_loop(lambda: action(None))
        if not _is_djangos(connection):
            return await super().in_thread(connection, action)
        # What a coroutine gets from `connections` is never opened, and so stands only for its alias.
        return await self.off_loop(
            lambda: action(connection if connection.connection else connections[connection.alias])
        )

    async def off_loop(self, action: Callable[[], T], *, is_long: bool = False) -> T:
        with on_behalf_of_this_loop():
            return await sync_to_async(action)()  # This runs it on the thread that has this request's connection.


def _is_djangos(connection: object) -> bool:
    return isinstance(connection, BaseDatabaseWrapper | ConnectionProxy)


def close_stale_connections() -> None:
    for connection in connections.all(initialized_only=True):
        if not connection.in_atomic_block:  # A connection inside a transaction belongs to a test, and must stay open.
            # The connection is dropped anyway, and a job that succeeded must not fail because of it.
            with suppress(Error):
                connection.close_if_unusable_or_obsolete()


def _load_model(reference: list[Any]) -> Model:
    # No job's hooks close the connections of asyncio's helper threads.
    if threading.current_thread().name.startswith("asyncio"):
        close_stale_connections()
    label, key, *alias = reference
    model = apps.get_model(label)
    # A replica may not have the row yet, so it is read where it is written.
    rows = model._base_manager.using(alias[0] if alias else router.db_for_write(model))
    found: Model | None = rows.filter(pk=key).first()
    if found is None:
        raise RecordGone(f"the {label} that was stored by its id no longer exists")
    return found


def _dump_model(record: Model) -> list[Any] | None:
    if record.pk is None:
        return None
    alias = router.db_for_write(record.__class__, instance=record)
    return [record._meta.label_lower, record.pk, *([] if alias == DEFAULT_DB_ALIAS else [alias])]


class _AsARequest:
    """Gives a job fresh connections. A plain job enters it plainly, even when it runs inline under an event loop."""

    def __init__(self, _job: object) -> None:
        self._exits = AsyncExitStack()

    def __enter__(self) -> None:
        close_stale_connections()

    def __exit__(self, *_error: object) -> None:
        close_stale_connections()

    async def __aenter__(self) -> None:
        await self._exits.enter_async_context(ThreadSensitiveContext())
        self._exits.push_async_callback(sync_to_async(connections.close_all))

    async def __aexit__(self, *_error: object) -> None:
        await self._exits.aclose()


queue_connections = DjangoConnections()
client = ProjectClient(queue_connections)
codec = parts_of(client).registry.codec
client.register_type(Model, name="model", load=_load_model, dump=_dump_model)
client.around(default_language_and_zone)
client.around(_AsARequest)
