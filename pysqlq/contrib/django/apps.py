import logging
from typing import Any

from django.apps import AppConfig
from django.core.signals import setting_changed
from django.db.models.signals import post_migrate

from pysqlq.client import parts_of
from pysqlq.contrib.django.backend import discover
from pysqlq.contrib.django.queue import client, queue_connections
from pysqlq.execution.log_records import add_job_fields


class PysqlqConfig(AppConfig):
    name = "pysqlq.contrib.django"
    label = "pysqlq"

    def ready(self) -> None:
        add_job_fields()  # The web server has the same LOGGING as the workers, whose formats may name them.
        queue_connections.read_django_settings()
        post_migrate.connect(_install, sender=self)
        setting_changed.connect(_follow_setting)


def _install(using: str, **_: Any) -> None:
    """After every migrate, not as a migration: routines are reloaded whenever a release changes them."""
    if using == queue_connections.alias:
        client.migrate()
        discover()
        client.publish()
        for conflict in parts_of(client).publisher.conflicts():
            logging.getLogger("pysqlq").warning("%s", conflict)


def _follow_setting(setting: str, **_: Any) -> None:
    if setting == "PYSQLQ":
        queue_connections.read_django_settings()
    elif setting == "TIME_ZONE":
        queue_connections.read_time_zone()
