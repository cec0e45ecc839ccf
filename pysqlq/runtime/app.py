"""Finds the application's Client, or its shards."""

import functools
import importlib
import os
import sys
import traceback
from collections.abc import Iterable, Mapping, Sequence

from pysqlq.client import Client, TaskSet
from pysqlq.client.shards import checked_shards
from pysqlq.config.folders import current_folder
from pysqlq.errors import ConfigError
from pysqlq.execution.log_records import add_job_fields, keep_loggers_enabled
from pysqlq.execution.outcomes import headline

App = Client | dict[str, Client]

# The app may change folder as it is imported, so a process that imports it again must start where this one did.
STARTED_IN = current_folder()


def module_of(spec: str) -> str:
    return spec.removesuffix("()").partition(":")[0].removesuffix(".py").replace("/", ".")


def load_app(spec: str) -> App:
    """spec is module:attribute, where the attribute is a Client, a dict of them, or a function that returns either."""
    # The app may configure logging, and log, as it is imported.
    add_job_fields()
    keep_loggers_enabled()
    attribute = spec.removesuffix("()").partition(":")[2]
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    try:
        found: object = importlib.import_module(module_of(spec))
        found = functools.reduce(getattr, (attribute or "client").split("."), found)
        client = found() if callable(found) else found
    except (Exception, SystemExit) as error:
        raise ConfigError(f'the app "{spec}" can\'t be loaded: {_cause(error)}') from error
    if isinstance(client, Mapping):
        return checked_shards(client)
    if not isinstance(client, Client):
        hint = "; give it to a client with include(), and name that" if isinstance(client, TaskSet) else ""
        raise ConfigError(f'the app "{spec}" gives a {type(client).__name__}, not a pysqlq Client{hint}')
    return client


def chosen_clients(app: App, shard: str | None = None) -> list[Client]:
    """All of the app's clients, or only the named shard's."""
    if shard is None:
        return [app] if isinstance(app, Client) else list(app.values())
    if isinstance(app, Client):
        raise ConfigError(f'there is no shard "{shard}", as the app is one Client and not a dict of them')
    if shard not in app:
        raise ConfigError(f'there is no shard "{shard}"; the app has {", ".join(app)}')
    return [app[shard]]


def check_shards_settings(app: App, clients: Sequence[Client]) -> None:
    """The shards share one configuration, in which some values can be right for only one of them."""
    names = [] if isinstance(app, Client) else list(app)
    for client in clients:
        for name, entry in client.settings.recurring.items():
            if entry.shard is not None and entry.shard not in names:
                known = f"the app has {', '.join(names)}" if names else "the app is not a dict of clients"
                raise ConfigError(f'recurring task "{name}": there is no shard "{entry.shard}"; {known}')
    for setting in ("database", "listen_url"):
        seen: dict[str, str | None] = {}
        for client in clients:
            if (url := getattr(client.settings, setting)) and seen.setdefault(url, client.shard) != client.shard:
                raise ConfigError(
                    f'the shards "{seen[url]}" and "{client.shard}" have the same {setting}; give each Client its own'
                )


def import_all(modules: Iterable[str]) -> None:
    for module in modules:
        try:
            importlib.import_module(module)
        except (Exception, SystemExit) as error:
            raise ConfigError(f'"{module}", from the setting imports, can\'t be loaded: {_cause(error)}') from error


def _cause(error: BaseException) -> str:
    ours = os.path.dirname(os.path.dirname(__file__)) + os.sep
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((ours, "<")) and "importlib" not in frame.filename
    ]
    return headline(error) + (f" (at {frames[-1].filename}:{frames[-1].lineno})" if frames else "")
