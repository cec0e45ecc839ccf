"""Django's system checks, for mistakes in the settings that would otherwise show late or never."""

from contextlib import suppress
from importlib import import_module
from typing import Any

from django.core import checks
from django.core.exceptions import ImproperlyConfigured

from pysqlq.contrib.django.discovery import own_aliases
from pysqlq.contrib.django.shards import clients, is_sharded
from pysqlq.contrib.django.tasks_package import tasks_package
from pysqlq.errors import ConfigError
from pysqlq.runtime.app import check_shards_settings


def register_checks() -> None:
    checks.register(_check_package)
    checks.register(_check_shards)
    with suppress(ImproperlyConfigured):
        if own_aliases():
            import_module(f"{tasks_package()}.checks")  # This asks each backend, and nothing else may import it.


def _check_package(**_: Any) -> list[checks.CheckMessage]:
    try:
        if own_aliases():
            tasks_package()
    except ImproperlyConfigured as error:
        return [checks.Warning(str(error), id="pysqlq.W001")]  # All but the backend still works.
    return []


def _check_shards(**_: Any) -> list[checks.CheckMessage]:
    try:
        if is_sharded():
            check_shards_settings(clients, list(clients.values()))
    except ConfigError as error:
        return [checks.Error(f"settings.PYSQLQ: {error}", id="pysqlq.E002")]
    return []
