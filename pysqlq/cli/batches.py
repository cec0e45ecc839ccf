"""pysqlq batches."""

import click

from pysqlq.cli.shards import report, tell
from pysqlq.cli.shared import common_options, echo_table, json_option
from pysqlq.client import Client, parts_of
from pysqlq.values.records import MAX_ID, Progress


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

    def read(client: Client) -> list[Progress]:
        with parts_of(client).connections.store() as store:
            found = store.list_batches(limit + 1, high_id=before - 1 if before else MAX_ID)
        if len(found) > limit:
            more[client] = f"There are more: add --before {found[limit - 1].id}."
        return found[:limit]

    more: dict[Client, str] = {}
    report(read, lambda page: _echo(page, is_first=not before), as_json, _without_meta)
    for client, text in more.items():
        tell(client, text, err=True)


def _without_meta(page: list[Progress]) -> object:
    return [{name: value for name, value in vars(batch).items() if name != "meta"} for batch in page]


def _echo(page: list[Progress], *, is_first: bool) -> None:
    if page:
        echo_table(
            ["ID", "STATE", "TOTAL", "PENDING", "FINISHED", "FAILED", "CANCELLED", "CREATED", "NAME"],
            (
                (b.id, b.state, b.total, b.pending, b.finished, b.failed, b.cancelled, b.created_at, b.name)
                for b in page
            ),
        )
    else:
        click.echo("There are no batches." if is_first else "There are no earlier batches.")
