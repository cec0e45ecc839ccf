"""The project's clients by alias: one, or one for each shard that PYSQLQ["using"] lists."""

from typing import Any, cast

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS

from pysqlq.client import Client, client_with, parts_of
from pysqlq.client.shards import checked_shards
from pysqlq.contrib.django.project_client import share_declarations
from pysqlq.contrib.django.queue import DjangoConnections, client
from pysqlq.errors import ConfigError, suggest
from pysqlq.execution.context import running

clients: dict[str, Client] = {DEFAULT_DB_ALIAS: client}
_shards: list[str] = []


def is_sharded() -> bool:
    return bool(_shards)


def project_app() -> Client | dict[str, Client]:
    return clients if _shards else client


def connections_of(shard: Client) -> DjangoConnections:
    return cast(DjangoConnections, parts_of(shard).connections)


def running_client() -> Client | None:
    """The shard of the job that is running here."""
    job = running.get(None) if _shards else None
    return job.client if job and job.client in clients.values() else None


def make_clients() -> None:
    """Shards are made before any task is declared, and like DATABASES they are then fixed."""
    given = getattr(settings, "PYSQLQ", {})
    using = given.get("using", _shards or DEFAULT_DB_ALIAS)
    aliases, is_list = _checked_aliases(using), not isinstance(using, str)
    if is_list and given.get("database"):
        raise _refusal('shards are in DATABASES, so "database" can\'t go with a list')
    if _shards:
        if not is_list or aliases != _shards:
            raise _refusal(f"the shards are {', '.join(_shards)}, and can't be changed while the project runs")
        return
    made = {aliases[0]: client} | {alias: client_with(DjangoConnections()) for alias in aliases[1:]}
    if is_list:
        _make_shards(made)
    clients.clear()
    clients.update(made)
    for alias, each in made.items():
        connections_of(each).alias = alias


def _make_shards(made: dict[str, Any]) -> None:
    registry = parts_of(client).registry
    if registry.tasks or registry.sets:
        raise _refusal(
            "the shards must be known before any task is declared on pysqlq's client; "
            "list them in the settings file, and import your tasks after django.setup()"
        )
    try:
        checked_shards(made)
    except ConfigError as error:
        raise _refusal(str(error)) from None
    share_declarations(client, list(made.values())[1:])
    _shards.extend(made)


def _checked_aliases(using: object) -> list[str]:
    aliases: list[Any] = list(using) if isinstance(using, list | tuple) else [using]
    if not aliases or not all(isinstance(alias, str) for alias in aliases):
        raise _refusal(f"it must be an alias of DATABASES or a list of them, not {using!r:.60}")
    for alias in aliases:
        # Django supplies the default alias where DATABASES is empty.
        if alias not in settings.DATABASES and alias != DEFAULT_DB_ALIAS:
            raise _refusal(f'DATABASES has no alias "{alias}"{suggest(alias, settings.DATABASES)}')
        if aliases.count(alias) > 1:
            raise _refusal(f'it lists "{alias}" twice')
    return aliases


def _refusal(cause: str) -> ImproperlyConfigured:
    return ImproperlyConfigured(f'settings.PYSQLQ["using"]: {cause}')


def read_django_settings() -> None:
    make_clients()
    for each in clients.values():
        connections_of(each).read_django_settings()


if settings.configured:  # An app may declare tasks as it is imported, long before any app is ready.
    make_clients()
