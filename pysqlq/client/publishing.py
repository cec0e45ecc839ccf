"""What a client publishes: its tasks' rules, and the settings that it was given. The database says what is in force."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from pysqlq.client.connections import Connections
from pysqlq.db.install.plan import in_short
from pysqlq.store import Store
from pysqlq.tasks.registry import Registry
from pysqlq.values.records import REPORT_TASK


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

    def is_in_force(self) -> bool:
        fingerprint = self.declarations()["fingerprint"]
        with self._connections.store() as store:
            is_known = any(each == fingerprint for each, _ in store.list_declared())
            return is_known and not store.list_overruled(fingerprint)

    def conflicts(self) -> list[str]:
        with self._connections.store() as store:
            return conflicts(store, self.declarations())


def conflicts(store: Store, declarations: Mapping[str, Any]) -> list[str]:
    """Says where the release is at odds with the others that are running, or were last published."""
    found = []
    if overruled := store.list_overruled(declarations["fingerprint"]):
        found.append(f"this release is overruled: a newer release's rules stay in force, for {in_short(overruled)}")
    ours = {task["name"] for task in declarations["tasks"]} - {REPORT_TASK}
    for (_, app), declared in store.list_declared().items():
        theirs = declared - {REPORT_TASK}
        if (shared := sorted(ours & theirs)) and _is_another_application(declarations["app"], ours, app, theirs):
            found.append(
                f"another application{f' ({app})' if app else ''} seems to declare {in_short(shared)} too, so the two "
                "share those rules and may run each other's jobs; give one of them other names for its tasks"
            )
    return list(dict.fromkeys(found))


def _is_another_application(app: str | None, tasks: set[str], other_app: str | None, other_tasks: set[str]) -> bool:
    """Two releases of one application have the same module, and most of their tasks in common."""
    if app and other_app and app.partition(":")[0] != other_app.partition(":")[0]:
        return True
    return min(len(tasks - other_tasks), len(other_tasks - tasks)) >= len(tasks & other_tasks)
