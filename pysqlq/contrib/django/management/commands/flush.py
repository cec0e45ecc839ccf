"""Django's flush, which also empties the queue.

No signal would do: a test's flush may send none, and migrations send the post_migrate that any other flush does.
"""

import os
from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.core.management import find_commands, load_command_class
from django.db import DEFAULT_DB_ALIAS, connections

from pysqlq.contrib.django.flushing import flush_empties_queue


def _hidden_command() -> type:
    """This command replaces Django's, or that of an app which is listed after this one."""
    configs = list(apps.get_app_configs())
    later = configs[configs.index(apps.get_app_config("pysqlq")) + 1 :]
    owners = (config.name for config in later if "flush" in find_commands(os.path.join(config.path, "management")))
    return type(load_command_class(next(owners, "django.core"), "flush"))


if TYPE_CHECKING:
    from django.core.management.commands.flush import Command as Flush
else:
    Flush = _hidden_command()


class Command(Flush):
    def handle(self, *args: Any, **options: Any) -> Any:
        with flush_empties_queue(connections[options.get("database", DEFAULT_DB_ALIAS)]):
            return super().handle(*args, **options)
