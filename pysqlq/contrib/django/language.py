"""Keeps Django's active language and time zone from passing between jobs, or between a job and its caller."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.utils import timezone, translation


@contextmanager
def default_language_and_zone(_job: object) -> Iterator[None]:
    # This is not translation.override(), which would leave a language active where none was.
    callers = translation.get_language()
    translation.deactivate()
    default = translation.get_language()
    try:
        with timezone.override(None):
            yield
    finally:
        if not callers:
            translation.deactivate_all()
        elif callers == default:
            translation.deactivate()
        else:
            translation.activate(callers)
