"""pysqlq status, and pysqlq queues."""

import dataclasses
from collections.abc import Iterator

import click

from pysqlq.cli.changes import operator_of
from pysqlq.cli.overrides import for_option, n_argument
from pysqlq.cli.processes import echo_processes
from pysqlq.cli.shards import report
from pysqlq.cli.shared import common_options, echo_table, find_client, json_option
from pysqlq.client import Client, parts_of
from pysqlq.db.install import ledger
from pysqlq.db.install.check import refuse_unfinished_copy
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
    report(lambda client: _read_status(client, exact=exact), _echo_status, as_json, _for_json)


def _read_status(client: Client, *, exact: bool) -> Status:
    found = client.status(exact=exact)
    with parts_of(client).connections.store() as store:  # Half a copy would pass for a queue that has lost jobs.
        refuse_unfinished_copy(ledger.read(store.link))
    return found


def _for_json(found: Status) -> object:
    return dataclasses.asdict(found) | {"unserved": found.unserved, "orphaned": found.orphaned}


def _echo_status(found: Status) -> None:
    _echo_queues(found)
    click.echo()
    echo_processes(found.processes)
    notes = list(_alarms(found))
    notes += [f"{_waiting(gate.waiters)}: {gate.explanation}." for gate in found.gates[:20] if gate.waiters]
    notes += [f"{_waiting(turn.waiters)}: {turn.explanation}." for turn in found.turns[:20]]
    notes += [f'No worker serves queue "{name}".' for name in found.unserved]
    notes += [f"Dead rows can't be removed, so the database grows: {each.explanation}." for each in found.holdbacks]
    if notes:
        click.echo("\n" + "\n".join(map(printable, notes)))


def _alarms(found: Status) -> Iterator[str]:
    for process in found.dead:
        if process.claimed:
            yield (
                f"The {process.name} is dead, and holds {process.claimed} jobs. A running supervisor releases them, "
                f"or you can: pysqlq processes release {process.id}"
            )
    for process, held in found.draining:
        yield f"The {process.name} is draining, and holds {held} job{'s' * (held != 1)}. It claims no more."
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
                queue.name
                + (" (paused)" if queue.paused else "")
                + (f" (throttled to {queue.throttle.n})" if queue.throttle else ""),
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
    """List, pause or throttle queues."""


@queues.command("list")
@common_options
@json_option
def list_queues(as_json: bool) -> None:
    """Count each queue's jobs by state."""
    report(lambda client: client.status(), _echo_queues, as_json, lambda found: found.queues)


@queues.command()
@common_options
@click.argument("name")
def pause(name: str) -> None:
    """Stop workers claiming from a queue. Its running jobs go on, and it still takes new ones."""
    client = find_client()
    ending = _ending(client, name, ", which has no jobs")
    operator_of(client).pause(name)
    click.echo(printable(f'Paused "{name}"{ending}'))


def _ending(client: Client, name: str, doubt: str) -> str:
    """Any name is taken, so the reply must show up a misspelt one."""
    known = [queue.name for queue in client.status().queues]
    return "." if name in known else doubt + (suggest(name, known) or ".")


@queues.command()
@common_options
@click.argument("name")
def resume(name: str) -> None:
    """Let workers claim from a queue again."""
    operator_of(find_client()).resume(name)
    click.echo(printable(f'Resumed "{name}".'))


@queues.command()
@common_options
@click.argument("name")
@n_argument
@for_option
def throttle(name: str, n: int, lasts: float | None) -> None:
    """Let at most N of a queue's jobs run at once, on all hosts together."""
    client = find_client()
    ending = _ending(client, name, ". That queue has no jobs")
    click.echo(printable(operator_of(client).override("throttle", name, n, duration=lasts) + ending))


@queues.command()
@common_options
@click.argument("name")
def unthrottle(name: str) -> None:
    """Take a queue's throttle away."""
    click.echo(printable(f"{operator_of(find_client()).override('throttle', name, None)}."))
