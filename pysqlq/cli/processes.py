"""pysqlq processes."""

from collections.abc import Sequence

import click

from pysqlq.cli.shared import common_options, echo_json, echo_table, find_client, json_option
from pysqlq.client import parts_of
from pysqlq.runtime.log_formats import printable
from pysqlq.values.health import Process
from pysqlq.values.records import duration


@click.group()
@common_options
def processes() -> None:
    """List processes, or give one up for dead."""


@processes.command("list")
@common_options
@json_option
def list_processes(as_json: bool) -> None:
    """Show each process and its health, and those that have died in the last day."""
    with parts_of(find_client()).connections.store() as store:
        found, deaths = store.survey_processes(), store.list_deaths()
    if as_json:
        echo_json(found)
        return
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
        each.health,
    )


@processes.command()
@common_options
@click.argument("process_id", metavar="ID", type=int)
def release(process_id: int) -> None:
    """Give a process up for dead now, so that its jobs run again. A supervisor's children go with it.

    ID is the one that `processes list` shows, and not a pid. If the process is in fact alive, its jobs may run twice.
    """
    parts = parts_of(find_client())
    with parts.connections.store() as store:
        found = next((each for each in store.survey_processes() if each.id == process_id), None)
    count, jobs = parts.jobs.release_process(process_id)
    children = f" and {count - 1} of its children" if found and count > 1 else ""
    click.echo(printable(f"Gave up {found.name if found else 'its children'}{children}, and released {jobs} jobs."))
    if found and found.health == "alive":
        ago = duration(found.silent_for)
        click.echo(f"Its last heartbeat was only {ago} ago. If it is still running, its jobs may run twice.", err=True)
