"""What a client publishes: its tasks' rules, and the settings that it was given. The database says what is in force."""

import hashlib
import json
from typing import Any

from pysqlq.client.connections import Connections
from pysqlq.tasks.registry import Registry


class Publisher:
    def __init__(self, registry: Registry, connections: Connections) -> None:
        self._registry = registry
        self._connections = connections

    def declarations(self) -> dict[str, Any]:
        """The whole release, under its fingerprint."""
        rules = self.rules()
        return rules | {"fingerprint": hashlib.sha256(json.dumps(rules, sort_keys=True).encode()).hexdigest()[:16]}

    def rules(self) -> dict[str, Any]:
        return {"tasks": self._registry.declarations(), **self._connections.published_settings()}

    def publish(self) -> None:
        with self._connections.store() as store:
            store.publish(self.declarations())
