"""Checking and mending an install: its schema, and the rows that a restore or a change by hand has left wrong."""

from collections.abc import Callable

from pysqlq.client.connections import Connections
from pysqlq.db.install.check import refuse_unfit_settings
from pysqlq.db.install.migrate import check_schema
from pysqlq.errors import SchemaError

_DAMAGE = {
    "id sequences": "an id sequence has fallen behind the ids in use",
    "reused ids": "jobs have the id of an earlier job, from a sequence that had fallen behind ({})",
    "generations": "jobs or their rows lie where no search looks, after a change by hand ({})",
    "unique keys": "unique keys belong to jobs that are gone ({})",
    "slots": "slots are held by jobs that are gone ({})",
    "ties": "batches or dependents are tied to jobs that are gone ({})",
    "counts": "batches have wrong counts, or should have ended ({})",
    "claims": "jobs are claimed by processes that are gone ({})",
}


def _damage_to_rows(connections: Connections) -> str:
    with connections.store(is_long=True) as store:
        return "; ".join(_DAMAGE.get(name, name).format(found) for name, found in store.list_damage().items())


def check_install(connections: Connections) -> None:
    with connections.own_link() as link:
        refuse_unfit_settings(link)
        check_schema(link)
    if damage := _damage_to_rows(connections):
        raise SchemaError(f"the queue in this database is damaged: {damage}; run: pysqlq migrate")


def migrate_and_mend(connections: Connections, timeout: float, tell: Callable[[str], None]) -> int:
    changes = connections.migrate(timeout, tell)
    if damage := _damage_to_rows(connections):
        tell(f"Mending: {damage}.")
        with connections.store(is_long=True) as store:
            store.mend()
    if changes:  # Jobs that come before the first supervisor must follow the settings too.
        with connections.store() as store:
            store.publish(connections.published_settings())
    return changes + bool(damage)
