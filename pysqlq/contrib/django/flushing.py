"""Empties the queue along with the database that it is in."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management.color import no_style

from pysqlq.contrib.django.link import DjangoLink
from pysqlq.contrib.django.shards import clients, connections_of
from pysqlq.db.install.sources import parts
from pysqlq.store import Store

# These describe the code and the processes that run it, which a flush leaves as they are.
_KEPT = {"sqlq_declarations", "sqlq_queues", "sqlq_tasks", "sqlq_schedules", "sqlq_processes", "sqlq_process_queues"}


@contextmanager
def flush_empties_queue(connection: Any) -> Iterator[None]:
    """Django calls execute_sql_flush only once the user has agreed. Other code uses it for single tables."""
    execute = connection.ops.execute_sql_flush

    def execute_with_queue(statements: list[str]) -> None:
        link = DjangoLink(connection)
        schema = [part.object for part in parts(link.dialect)]
        tables = {name for sort, name in schema if sort == "table"} & set(connection.introspection.table_names())
        emptied = tables - _KEPT - {name for sort, name in schema if sort == "first row"}
        # Ids go on rising, so that a job which is still running can't be taken for a new one.
        execute([*statements, *connection.ops.sql_flush(no_style(), sorted(emptied), reset_sequences=False)])
        store = Store(link)
        for schedule in store.list_schedules() if "sqlq_schedules" in tables else ():
            if schedule.stored:
                store.remove_schedule(schedule.definition.name)

    if connection.alias in clients and not connections_of(clients[connection.alias]).queue_is_elsewhere():
        connection.ops.execute_sql_flush = execute_with_queue
    try:
        yield
    finally:
        connection.ops.execute_sql_flush = execute
