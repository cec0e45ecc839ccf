"""Setting and listing overrides."""

from contextlib import suppress

from pysqlq.client.connections import Connections
from pysqlq.client.managing.filters import task_name
from pysqlq.client.managing.jobs import JobManager
from pysqlq.config import values
from pysqlq.config.values import checked, optional
from pysqlq.db.link import Link
from pysqlq.errors import DatabaseError, Refused, suggest
from pysqlq.tasks.keys import storable_key
from pysqlq.tasks.registry import Registry
from pysqlq.values.durations import Seconds
from pysqlq.values.overrides import Kind, Override

_PAGE = 5000


class Overrides:
    def __init__(self, registry: Registry, connections: Connections, jobs: JobManager) -> None:
        self._registry = registry
        self._connections = connections
        self._jobs = jobs

    def set(
        self,
        kind: Kind,
        target: object,
        n: int | None,
        key: object = None,
        per: Seconds | None = None,
        duration: Seconds | None = None,
        connection: object = None,
    ) -> None:
        name = checked("the name", values.name, target if kind == "throttle" else task_name(target, self._registry))
        if kind == "throttle" and n is not None and name.endswith("*"):
            raise Refused("throttle takes the name of one queue, and no pattern")
        n = checked(f"the {kind}", optional(values.integer(0)), n)
        seconds = optional(values.seconds(0.001))
        times = checked("per", seconds, per), checked("duration", seconds, duration)
        key_text = None if key is None else self._key_text(kind, name, key)

        def write(link: Link | None) -> None:
            try:
                with self._connections.store(link) as store:
                    store.set_override(kind, name, key_text, n, *times)
            except Refused as error:
                hint = self._hint(name) if "no published task" in str(error) else ""
                raise Refused(f'the {kind} of "{name}" can\'t be set: {error}{hint}') from None
            if link is None:
                self._jobs.follow_up()

        self._connections.write_with(connection, write)

    def _key_text(self, kind: Kind, name: str, key: object) -> str:
        """As a job's key is stored. A long one is a digest, by a rule in which the length of its group counts."""
        task = self._registry.find(name)
        rule = task and (task.rate if kind == "rate" else task.limit)
        prefix = f"{(rule and rule.group) or (task.name if task else name)}/"
        return storable_key(self._registry.codec, key, prefix).removeprefix(prefix)

    def _hint(self, name: str) -> str:
        if self._registry.find(name):
            return "; `pysqlq migrate` and client.publish() publish it"
        with suppress(DatabaseError), self._connections.store() as store:
            return suggest(name, set().union(*store.list_declared().values()) - {name})
        return ""

    def all(self) -> list[Override]:
        found: list[Override] = []
        with self._connections.store() as store:
            while page := store.list_overrides(None, found[-1].id if found else 0, _PAGE):
                found += page
        return found
