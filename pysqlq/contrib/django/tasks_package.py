"""Finds Django's interface for tasks, which only the backend needs."""

import functools
from importlib import metadata
from importlib.util import find_spec

import django
from django.core.exceptions import ImproperlyConfigured
from packaging.version import Version

BACKPORT = "django_tasks"
_OLDEST_BACKPORT = "0.12"  # Earlier releases differ from Django in their statuses and in the fields of a result.


@functools.cache
def tasks_package() -> str:
    if find_spec("django.tasks"):
        return "django.tasks"
    found = metadata.version(BACKPORT) if find_spec(BACKPORT) else None
    if found and Version(found) >= Version(_OLDEST_BACKPORT):
        return BACKPORT
    raise ImproperlyConfigured(
        f"pysqlq's backend for TASKS needs django.tasks, which Django {django.get_version()} lacks"
        f"{f', and django-tasks {found} is too old to stand in for it' if found else ''}: "
        f"pip install 'django-tasks>={_OLDEST_BACKPORT}', or declare tasks with pysqlq's own @client.task"
    )
