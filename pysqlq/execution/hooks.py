"""Calls the hooks that the application has declared. Their errors are logged, and change nothing else."""

import logging
from typing import Any

from pysqlq.tasks.registry import Registry
from pysqlq.tasks.task import Definition

log = logging.getLogger("pysqlq")


def fire(registry: Registry, event: str, task: Definition | None = None, *arguments: Any) -> None:
    for hook in registry.hooks_for(event, task):
        try:
            hook(*arguments)
        except (Exception, SystemExit) as error:
            log_thread_error(registry, f"the {event} hook {getattr(hook, '__qualname__', '')} raised an error", error)


def log_thread_error(registry: Registry, what: str, error: BaseException) -> None:
    """Logs an error that belongs to no job, and gives it to the on_thread_error hooks."""
    log.error("%s", what, exc_info=error)
    for hook in registry.hooks_for("thread_error"):
        try:
            hook(error)
        except Exception:
            log.exception("the on_thread_error hook raised an error")
