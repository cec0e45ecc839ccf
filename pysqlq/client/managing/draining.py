"""Draining a supervisor, and waiting for its jobs to end."""

import time

from pysqlq.client.connections import Connections
from pysqlq.errors import PysqlqError
from pysqlq.values.health import Process, family_of

_POLL = 0.2


class Drainer:
    def __init__(self, connections: Connections) -> None:
        self._store = connections.store

    def _processes(self) -> list[Process]:
        with self._store() as store:
            return store.survey_processes()

    def find(self, process_id: int) -> Process | None:
        """A supervisor's child is refused, since the one that replaced it would claim again."""
        by_id = {each.id: each for each in self._processes()}
        found = by_id.get(process_id)
        if found and found.supervisor_id in by_id:
            raise PysqlqError(
                f"that is the id of the {found.name}; drain its supervisor, whose id is {found.supervisor_id}"
            )
        return found

    def find_twin(self, other: Process) -> Process | None:
        """A supervisor of another shard's, as it is registered in this one."""

        def identity(process: Process) -> tuple[object, ...]:
            return process.kind, process.hostname, process.pid, process.pid_scope

        # A restarted container gives out the same pids again, so the newest comes first.
        twins = (each for each in reversed(self._processes()) if identity(each) == identity(other))
        return next(twins, None) if other.kind == "supervisor" and other.pid else None

    def drain(self, process: Process) -> int:
        """Returns how many jobs it and its children still hold."""
        with self._store() as store:
            store.drain(process.id)
        return sum(each.claimed for each in family_of(process.id, self._processes()))

    def wait(self, process: Process) -> None:
        while holders := [each for each in family_of(process.id, self._processes()) if each.claimed]:
            if all(each.health == "dead" for each in holders):
                raise PysqlqError(
                    f"the {holders[0].name} is dead, so its jobs won't end there; "
                    f"release them with: pysqlq processes release {holders[0].id}"
                )
            time.sleep(_POLL)
