"""pysqlq recurring."""

import itertools
import time
from datetime import datetime

import click

from pysqlq.cli.shards import report
from pysqlq.cli.shared import common_options, echo_table, find_clients, json_option, schedule_file_option
from pysqlq.errors import PysqlqError
from pysqlq.schedule import Schedule
from pysqlq.values.records import RecurringTask, iso, moment


@click.group()
@common_options
def recurring() -> None:
    """Look at recurring tasks and schedules."""


@recurring.command("list")
@common_options
@schedule_file_option
@json_option
def list_recurring(as_json: bool) -> None:
    """Show each recurring task's last and next run."""
    report(lambda client: client.schedules(), _echo, as_json)


def _echo(found: list[RecurringTask]) -> None:
    if found:
        echo_table(
            ["NAME", "SCHEDULE", "TASK", "SOURCE", "LAST RUN", "NEXT RUN", "DESCRIPTION"],
            (
                (
                    r.name,
                    r.schedule,
                    r.task,
                    "stored" if r.stored else "configured",
                    r.last_run_at,
                    r.problem or r.next_run_at,
                    r.description,
                )
                for r in found
            ),
        )
    else:
        click.echo("There are no recurring tasks.")


@recurring.command("next")
@common_options
@click.argument("schedule")
@click.option("--after", metavar="TIME", help="Such as 2027-01-31T09:00:00Z. By default, now.")
@click.option("--count", type=click.IntRange(1, 10000), default=5, show_default=True)
def next_ticks(schedule: str, after: str | None, count: int) -> None:
    """Print a schedule's next ticks, in UTC."""
    ticks = Schedule(schedule, find_clients()[0].settings.time_zone).following(_epoch(after))
    try:
        for tick in itertools.islice(ticks, count):
            click.echo(iso(moment(tick)))
    except (ValueError, OverflowError):
        raise PysqlqError("the next tick is beyond the year 9999") from None


def _epoch(text: str | None) -> float:
    try:
        after = datetime.fromisoformat(text) if text else None
        if after and not after.tzinfo:
            raise ValueError
    except ValueError:
        raise PysqlqError(
            "--after must be an ISO 8601 time with Z or an offset, such as 2027-01-31T09:00:00Z"
        ) from None
    return after.timestamp() if after else time.time()
