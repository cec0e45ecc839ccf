import logging
from typing import Any

from django.apps import AppConfig
from django.core.signals import setting_changed
from django.db.models.signals import post_migrate

from pysqlq.client import parts_of
from pysqlq.contrib.django.checks import register_checks
from pysqlq.contrib.django.discovery import discover
from pysqlq.contrib.django.shards import clients, connections_of, make_clients, read_django_settings
from pysqlq.execution.log_records import add_job_fields


class PysqlqConfig(AppConfig):
    name = "pysqlq.contrib.django"
    label = "pysqlq"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        make_clients()  # A module of models may declare tasks.

    def ready(self) -> None:
        add_job_fields()  # The web server has the same LOGGING as the workers, whose formats may name them.
        read_django_settings()
        register_checks()
        post_migrate.connect(_install, sender=self)
        setting_changed.connect(_follow_setting)


def _install(using: str, apps: Any = None, **_: Any) -> None:
    """After every migrate, not as a migration: routines are reloaded whenever a release changes them."""
    if apps and not apps.all_models.get("pysqlq"):  # Our migration is not applied, as after `migrate pysqlq zero`.
        return
    if client := clients.get(using):
        client.migrate()
        discover()
        client.publish()
        for conflict in parts_of(client).publisher.conflicts():
            logging.getLogger("pysqlq").warning("%s", conflict)


def _follow_setting(setting: str, **_: Any) -> None:
    if setting == "PYSQLQ":
        read_django_settings()
    elif setting == "TIME_ZONE":
        for client in clients.values():
            connections_of(client).read_time_zone()
