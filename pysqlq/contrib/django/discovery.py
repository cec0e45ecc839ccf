"""Finds the project's tasks."""

import sys
from importlib import import_module
from typing import Any

import django
from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import autodiscover_modules

from pysqlq.client import Client
from pysqlq.contrib.django.queue import client
from pysqlq.contrib.django.shards import make_clients, project_app
from pysqlq.contrib.django.tasks_package import tasks_package
from pysqlq.runtime.app import import_all


def own_aliases() -> list[str]:
    """The entries of TASKS that name pysqlq's backend."""
    entries = getattr(settings, "TASKS", {})
    return [alias for alias, entry in entries.items() if entry.get("BACKEND", "").startswith("pysqlq.")]


def _own_backends() -> list[Any]:
    try:
        package = tasks_package()
    except ImproperlyConfigured:
        return []  # Then no Django task can be declared, and a system check says why.
    return [import_module(package).task_backends[alias] for alias in own_aliases()]


def discover() -> None:
    """Imports each app's tasks.py, and learns the tasks of other backends too, for .using(backend=...)."""
    autodiscover_modules("tasks")
    import_all(client.settings.imports)
    names = [*client.settings.imports, *(f"{app.name}.tasks" for app in apps.get_app_configs())]
    found = [value for name in names if name in sys.modules for value in vars(sys.modules[name]).values()]
    for backend in _own_backends()[:1]:
        backend.learn_among(found)


def worker_client() -> Client | dict[str, Client]:
    """The app of a Django project, which is its client or its shards: --app pysqlq.contrib.django:worker_client."""
    if not apps.ready:
        make_clients()  # An app that is listed before pysqlq may declare tasks as it is imported.
        django.setup()
    discover()
    return project_app()
