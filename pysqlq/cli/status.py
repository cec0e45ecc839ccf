"""pysqlq status, and pysqlq queues."""

import dataclasses
from collections.abc import Iterator

import click

from pysqlq.cli.processes import echo_processes
from pysqlq.cli.shared import common_options, echo_json, echo_table, find_client, json_option
from pysqlq.errors import suggest
from pysqlq.runtime.log_formats import printable
from pysqlq.values.health import Status
from pysqlq.values.records import STATES, duration


@click.command()
@common_options
@click.option("--exact", is_flag=True, help="Count every job, however long it takes.")
@json_option
def status(exact: bool, as_json: bool) -> None:
    """Show queues, processes, what jobs are waiting for, and old transactions."""
    found = find_client().status(exact=exact)
    if as_json:
        echo_json(dataclasses.asdict(found) | {"unserved": found.unserved, "orphaned": found.orphaned})
        return
    _echo_queues(found)
    click.echo()
    echo_processes(found.processes)
    notes = list(_alarms(found))
    notes += [f"{_waiting(gate.waiters)}: {gate.explanation}." for gate in found.gates[:20] if gate.waiters]
    notes += [f"{_waiting(turn.waiters)}: {turn.explanation}." for turn in found.turns[:20]]
    notes += [f'No worker serves queue "{name}".' for name in found.unserved]
    notes += [f"Dead rows can't be removed, which slows the queue: {each.explanation}." for each in found.holdbacks]
    if notes:
        click.echo("\n" + "\n".join(map(printable, notes)))


def _alarms(found: Status) -> Iterator[str]:
    for process in found.dead:
        if process.claimed:
            yield (
                f"The {process.name} is dead, and holds {process.claimed} jobs. A running supervisor releases them, "
                f"or you can: pysqlq processes release {process.id}"
            )
    if found.deaths:
        yield f"Processes have died in the last day, most recently the {found.deaths[0].name}: see `processes list`."
    if found.lacks_dispatcher:
        yield "No dispatcher is running, so scheduled jobs and retries wait."
    if found.lacks_scheduler:
        yield "No scheduler is running, so recurring tasks are not enqueued."
    for queue in found.queues:
        if queue.stranded:
            yield f'{_waiting(queue.stranded)} in queue "{queue.name}" at a priority that none of its workers takes.'


def _waiting(jobs: int) -> str:
    return "1 job waits" if jobs == 1 else f"{jobs} jobs wait"


def _echo_queues(found: Status) -> None:
    if not found.queues:
        click.echo("There are no jobs.")
        return
    echo_table(
        ["QUEUE", *map(str.upper, STATES), "OLDEST WAIT"],
        (
            (
                queue.name + (" (paused)" if queue.paused else ""),
                *(f"{jobs}+" if state in found.capped else jobs for state, jobs in queue.counts.items()),
                None if queue.oldest_wait is None else duration(queue.oldest_wait),
            )
            for queue in found.queues
        ),
    )
    if found.capped:
        click.echo("Counts with + stopped early, and some queues may be missing: `status --exact` counts everything.")


@click.group()
@common_options
def queues() -> None:
    """List, pause or resume queues."""


@queues.command("list")
@common_options
@json_option
def list_queues(as_json: bool) -> None:
    """Count each queue's jobs by state."""
    found = find_client().status()
    if as_json:
        echo_json(found.queues)
    else:
        _echo_queues(found)


@queues.command()
@common_options
@click.argument("name")
def pause(name: str) -> None:
    """Stop workers claiming from a queue. Its running jobs go on, and it still takes new ones."""
    client = find_client()
    known = [queue.name for queue in client.status().queues]
    client.pause(name)
    click.echo(
        printable(f'Paused "{name}"' + ("." if name in known else f", which has no jobs{suggest(name, known) or '.'}"))
    )


@queues.command()
@common_options
@click.argument("name")
def resume(name: str) -> None:
    """Let workers claim from a queue again."""
    find_client().resume(name)
    click.echo(printable(f'Resumed "{name}".'))
