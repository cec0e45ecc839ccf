"""What a client publishes: its tasks' rules, and the settings that it was given. The database says what is in force."""

import hashlib
import json
from typing import Any

from pysqlq.client.connections import Connections
from pysqlq.tasks.registry import Registry

_PUBLISHED_SETTINGS = (
    "default_queue_name",
    "default_priority",
    "max_attempts",
    "destroy_failed_jobs",
    "preserve_finished_jobs",
    "default_concurrency_control_period",
)


class Publisher:
    def __init__(self, registry: Registry, connections: Connections) -> None:
        self._registry = registry
        self._connections = connections

    def declarations(self) -> dict[str, Any]:
        """The whole release, under its fingerprint."""
        rules = self.rules()
        return rules | {"fingerprint": hashlib.sha256(json.dumps(rules, sort_keys=True).encode()).hexdigest()[:16]}

    def rules(self) -> dict[str, Any]:
        tasks = [self._registry.declaration(task) for _, task in sorted(self._registry.tasks.items())]
        return {"tasks": tasks, **self.settings()}

    def settings(self) -> dict[str, Any]:
        """Without a configuration file, a setting that the code leaves out is unknown here, and is left as it is."""
        settings, in_code = self._connections.settings, self._connections.settings_in_code
        values = {name: getattr(settings, name) for name in _PUBLISHED_SETTINGS}
        priorities = settings.queue_attributes.items()
        queues = [{"name": name, "priority": priority} for name, priority in priorities if priority is not None]
        overrides = {name: value for name, value in values.items() if name in in_code}
        if "queue_attributes" in in_code:
            overrides["queues"] = queues
        whole = {"settings": values, "queues": queues} if settings.file else {}
        return {"app": settings.app, "overrides": overrides, **whole}

    def publish(self) -> None:
        with self._connections.store() as store:
            store.publish(self.declarations())
