"""The settings that the database holds for everyone."""

from collections.abc import Collection
from typing import Any

from pysqlq.config.settings import Settings

_PUBLISHED = (
    "default_queue_name",
    "default_priority",
    "max_attempts",
    "destroy_failed_jobs",
    "preserve_finished_jobs",
    "default_concurrency_control_period",
)


def published_settings(settings: Settings, named_in_code: Collection[str]) -> dict[str, Any]:
    """Their part of sqlq_publish. Without a configuration file, those that the code leaves out stay as they are."""
    values = {name: getattr(settings, name) for name in _PUBLISHED}
    priorities = settings.queue_attributes.items()
    queues = [{"name": name, "priority": priority} for name, priority in priorities if priority is not None]
    overrides = {name: value for name, value in values.items() if name in named_in_code}
    if "queue_attributes" in named_in_code:
        overrides["queues"] = queues
    whole = {"settings": values, "queues": queues} if settings.file else {}
    return {"app": settings.app, "overrides": overrides, **whole}
