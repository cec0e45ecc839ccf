"""pysqlq stats."""

import time
from collections.abc import Sequence

import click

from pysqlq.cli.shards import report
from pysqlq.cli.shared import common_options, echo_table, json_option
from pysqlq.client import Client, parts_of
from pysqlq.client.managing.filters import epoch_of
from pysqlq.values.records import fine_duration
from pysqlq.values.stats import LONGEST_SPAN, TaskStats, summarize


@click.command()
@common_options
@click.option(
    "--since",
    metavar="WHEN",
    default="1h",
    show_default=True,
    help="How long ago, up to 30d, or a time. It is rounded back to a whole minute, or further for over 2h.",
)
@json_option
def stats(since: str, as_json: bool) -> None:
    """Show how many of each task's attempts finished or failed, and how long they ran and waited."""
    start = epoch_of("--since", since)
    span = round(time.time() - start)
    if not 0 <= span <= LONGEST_SPAN:
        raise click.BadParameter("must be within the last 30 days", param_hint="--since")
    report(lambda client: _read(client, span), _echo, as_json)


def _read(client: Client, span: int) -> Sequence[TaskStats]:
    with parts_of(client).connections.store() as store:
        return summarize(store.list_task_stats(span))


def _echo(found: Sequence[TaskStats]) -> None:
    if found:
        header = ["TASK", "FINISHED", "RETRIED", "FAILED", "RUN MEDIAN", "RUN P95", "WAIT MEDIAN", "WAIT P95"]
        echo_table(header, map(_row, found))
    else:
        click.echo("No attempt has ended in that time.")


def _row(each: TaskStats) -> tuple[object, ...]:
    times = (each.run_time_median, each.run_time_p95, each.wait_median, each.wait_p95)
    return each.task, each.finished, each.retried, each.failed, *map(fine_duration, times)
