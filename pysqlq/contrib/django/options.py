"""The OPTIONS of an entry of TASKS."""

from collections.abc import Mapping

from django.core.exceptions import ImproperlyConfigured

from pysqlq.client import Client
from pysqlq.contrib.django.shards import clients


def chosen_client(backend: str, options: object) -> Client | None:
    """The client that the backend keeps to, if it names one."""
    if not isinstance(options, Mapping):
        cause = f"it must be a dict, not a {type(options).__name__}"
    elif unknown := [name for name in options if name != "using"]:
        cause = f'the only option is "using", not "{unknown[0]}"; pysqlq\'s settings go in PYSQLQ'
    elif (alias := options.get("using")) is None:
        return None
    elif isinstance(alias, str) and alias in clients:
        return clients[alias]
    else:
        places = ", ".join(clients)
        cause = f'"using" is {alias!r:.60}, but the queue is only in {places}; list each shard in PYSQLQ["using"]'
    raise ImproperlyConfigured(f'settings.TASKS["{backend}"]["OPTIONS"]: {cause}')
