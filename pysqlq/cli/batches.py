"""pysqlq batches."""

import click

from pysqlq.cli.shared import common_options, echo_json, echo_table, find_client, json_option
from pysqlq.client import parts_of
from pysqlq.values.records import MAX_ID


@click.group()
@common_options
def batches() -> None:
    """List batches. A batch is a job, so `pysqlq jobs` shows, retries and cancels it."""


@batches.command("list")
@common_options
@click.option("--limit", type=click.IntRange(1, 1_000_000), default=100, show_default=True)
@click.option("--before", type=click.IntRange(1, MAX_ID), metavar="ID", help="Start before this batch.")
@json_option
def list_batches(limit: int, before: int | None, as_json: bool) -> None:
    """List batches with their progress, newest first."""
    with parts_of(find_client()).connections.store() as store:
        found = store.list_batches(limit + 1, high_id=before - 1 if before else MAX_ID)
    page = found[:limit]
    if as_json:
        echo_json([{name: value for name, value in vars(batch).items() if name != "meta"} for batch in page])
    elif page:
        echo_table(
            ["ID", "STATE", "TOTAL", "PENDING", "FINISHED", "FAILED", "CANCELLED", "CREATED", "NAME"],
            (
                (b.id, b.state, b.total, b.pending, b.finished, b.failed, b.cancelled, b.created_at, b.name)
                for b in page
            ),
        )
    else:
        click.echo("There are no earlier batches." if before else "There are no batches.")
    if len(found) > limit:
        click.echo(f"There are more: add --before {page[-1].id}.", err=True)
