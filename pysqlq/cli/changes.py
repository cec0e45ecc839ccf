"""pysqlq changes, and how the other commands add to its log."""

import getpass
import os
import socket

import click

from pysqlq.cli.shards import report, tell
from pysqlq.cli.shared import common_options, echo_table, json_option
from pysqlq.client import Client, parts_of
from pysqlq.client.operator import Operator
from pysqlq.values.changes import KEPT_CHANGES, Change


def operator_of(client: Client, *, warns: bool = True) -> Operator:
    def warn(text: str) -> None:
        if warns:
            tell(client, f"Warning: {text}", err=True)

    return Operator(parts_of(client), _user(), f"command on {socket.gethostname()}", warn)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):  # A container may run as a user who has no name.
        return f"user {os.getuid()}" if hasattr(os, "getuid") else "an unknown user"


@click.command()
@common_options
@click.option("--limit", type=click.IntRange(1, KEPT_CHANGES), default=KEPT_CHANGES, help="Show only the latest.")
@json_option
def changes(limit: int, as_json: bool) -> None:
    """List the last 10,000 changes that commands and the dashboard made, newest first."""

    def read(client: Client) -> list[Change]:
        with parts_of(client).connections.store() as store:
            return store.list_changes(limit)

    report(read, _echo, as_json)


def _echo(found: list[Change]) -> None:
    if found:
        rows = ((each.changed_at, each.who, each.source, each.jobs, each.what) for each in found)
        echo_table(["WHEN", "WHO", "SOURCE", "JOBS", "WHAT"], rows)
    else:
        click.echo("No change has been logged.")
