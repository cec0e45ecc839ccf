"""pysqlq processes."""

from collections.abc import Sequence

import click

from pysqlq.cli.changes import operator_of
from pysqlq.cli.shards import on_each, report, tell
from pysqlq.cli.shared import common_options, echo_table, find_client, find_clients, json_option
from pysqlq.client import Client, parts_of
from pysqlq.errors import PysqlqError
from pysqlq.runtime.log_formats import printable
from pysqlq.values.health import Death, Process
from pysqlq.values.records import duration


@click.group()
@common_options
def processes() -> None:
    """List processes, drain one, or give one up for dead."""


@processes.command("list")
@common_options
@json_option
def list_processes(as_json: bool) -> None:
    """Show each process and its health, and those that have died in the last day."""
    report(_read, lambda found: _echo_all(*found), as_json, lambda found: found[0])


def _read(client: Client) -> tuple[Sequence[Process], Sequence[Death]]:
    with parts_of(client).connections.store() as store:
        return store.survey_processes(), store.list_deaths()


def _echo_all(found: Sequence[Process], deaths: Sequence[Death]) -> None:
    echo_processes(found)
    if deaths:
        click.echo()
        rows = ((death.name, death.heartbeat_at, death.noticed_at, death.released) for death in deaths)
        echo_table(["DIED", "LAST HEARTBEAT", "GIVEN UP", "JOBS RELEASED"], rows)


def echo_processes(found: Sequence[Process]) -> None:
    if not found:
        click.echo("No process is running.")
        return
    header = ["PROCESS", "ID", "HOST", "PID", "QUEUES", "THREADS", "CLAIMED", "HEARTBEAT", "HEALTH"]
    echo_table(header, map(_row, found))


def _row(each: Process) -> tuple[object, ...]:
    queues = ",".join(each.queues) + (f" (priority {each.priorities})" if each.priorities else "")
    heartbeat = f"{duration(each.silent_for)} ago"
    return (
        each.kind,
        each.id,
        each.hostname,
        each.pid,
        queues or None,
        each.threads,
        each.claimed,
        heartbeat,
        each.health + ", draining" * each.is_draining,
    )


@processes.command()
@common_options
@click.argument("process_id", metavar="ID", type=int)
def release(process_id: int) -> None:
    """Give a process up for dead now, so that its jobs run again. A supervisor's children go with it.

    ID is the one that `processes list` shows, and not a pid. If the process is in fact alive, its jobs may run twice.
    """
    operator = operator_of(find_client())
    with operator.parts.connections.store() as store:
        found = next((each for each in store.survey_processes() if each.id == process_id), None)
    count, jobs = operator.release_process(process_id, [found] if found else [])
    children = f" and {count - 1} of its children" if found and count > 1 else ""
    click.echo(printable(f"Gave up {found.name if found else 'its children'}{children}, and released {jobs} jobs."))
    if found and found.health == "alive":
        ago = duration(found.silent_for)
        click.echo(f"Its last heartbeat was only {ago} ago. If it is still running, its jobs may run twice.", err=True)


@processes.command()
@common_options
@click.argument("process_id", metavar="ID", type=int)
@click.option("--wait", "waits", is_flag=True, help="Return only once no job runs there.")
def drain(process_id: int, waits: bool) -> None:
    """Have a supervisor's workers claim no more, while their jobs take as long as they need.

    ID is the one that `processes list` shows in any shard, and not a pid. The supervisor drains in all its shards,
    and stays idle until it is stopped.
    """
    clients = find_clients()
    drained: dict[Client, Process] = {}

    def drain_in(client: Client, found: Process | None) -> None:
        if found:
            held = operator_of(client).drain(found)
            drained[client] = found
            tell(client, f"The {found.name} is draining, and holds {held} job{'s' * (held != 1)}.")

    def wait_in(client: Client) -> None:
        parts_of(client).drainer.wait(drained[client])
        tell(client, "No job runs there now.")

    on_each(clients, lambda client: drain_in(client, parts_of(client).drainer.find(process_id)))
    if not (first := next(iter(drained.values()), None)):
        raise PysqlqError(f"no process has the id {process_id}; `processes list` shows the ids, which are not pids")
    others = [client for client in clients if client not in drained]
    on_each(others, lambda client: drain_in(client, parts_of(client).drainer.find_twin(first)))
    if waits:
        on_each(list(drained), wait_in)
