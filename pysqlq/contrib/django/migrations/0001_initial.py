"""This makes no table. The queue's schema is installed after every migrate, by apps.py, until this is unapplied."""

import logging
from typing import Any

from django.core.management.base import CommandError
from django.db import migrations, models

from pysqlq.contrib.django.link import DjangoLink
from pysqlq.contrib.django.shards import clients, connections_of
from pysqlq.db.install.removing import remove_queue
from pysqlq.errors import PysqlqError


def uninstall(_apps: Any, schema_editor: Any) -> None:
    if not (client := clients.get(schema_editor.connection.alias)):
        return
    if connections_of(client).queue_is_elsewhere():  # A test that unapplies every migration must not delete that one.
        logging.getLogger("pysqlq").warning("The queue is in another database; to remove it, run: pysqlq uninstall")
        return
    try:
        remove_queue(DjangoLink(schema_editor.connection), force=False)
    except PysqlqError as error:
        raise CommandError(str(error)) from error


class Migration(migrations.Migration):
    initial = True
    operations = (
        migrations.CreateModel(
            name="Dashboard",
            fields=[("id", models.BigAutoField(primary_key=True, serialize=False))],
            options={"managed": False, "base_manager_name": "objects", "default_permissions": ("view", "change")},
        ),
        # MySQL would commit a transaction that Django opened around it.
        migrations.RunPython(migrations.RunPython.noop, uninstall, atomic=False),
    )
