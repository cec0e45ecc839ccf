"""pysqlq limits, and pysqlq rates."""

import click

from pysqlq.cli.changes import operator_of
from pysqlq.cli.shards import report
from pysqlq.cli.shared import common_options, duration, echo_table, find_client, json_option
from pysqlq.config.values import INT_MAX
from pysqlq.runtime.log_formats import printable
from pysqlq.values.overrides import Kind, Override

n_argument = click.argument("n", type=click.IntRange(0, INT_MAX))
for_option = click.option(
    "--for", "lasts", type=duration, metavar="DURATION", help="End it after this long, such as 1h."
)
_key_option = click.option("--key", help="Only this key of the task or the group.")


@click.group()
@common_options
def limits() -> None:
    """List the overrides of all kinds, or override a limit."""


@click.group()
@common_options
def rates() -> None:
    """Override a rate. `limits list` shows those too."""


@limits.command("list")
@common_options
@json_option
def list_overrides(as_json: bool) -> None:
    """Show the limits, rates and throttles that were set at run time, and the keys that jobs have paused."""
    report(lambda client: client.controls(), _echo, as_json)


def _echo(found: list[Override]) -> None:
    if found:
        rows = ((each.kind, each.name, each.key, each.amount, each.set_at, each.ends_at or "never") for each in found)
        echo_table(["KIND", "NAME", "KEY", "VALUE", "SET", "ENDS"], rows)
    else:
        click.echo("Nothing is overridden.")


def _override(
    kind: Kind, name: str, n: int | None, key: str | None, per: float | None = None, lasts: float | None = None
) -> None:
    click.echo(printable(f"{operator_of(find_client()).override(kind, name, n, key, per, lasts)}."))


@limits.command("set")
@common_options
@click.argument("name")
@n_argument
@_key_option
@for_option
def set_limit(name: str, n: int, key: str | None, lasts: float | None) -> None:
    """Let at most N jobs of a task or a group run at once. 0 stops a task."""
    _override("limit", name, n, key, lasts=lasts)


@rates.command("set")
@common_options
@click.argument("name")
@n_argument
@click.option("--per", type=duration, metavar="DURATION", help="By default the window that it has, or else a second.")
@_key_option
@for_option
def set_rate(name: str, n: int, per: float | None, key: str | None, lasts: float | None) -> None:
    """Let at most N jobs of a task or a group start in each window."""
    _override("rate", name, n, key, per, lasts)


def _add_unset(group: click.Group, kind: Kind) -> None:
    @group.command(help=f"Go back to the {kind} that the code declares. This also ends a job's pause of it.")
    @common_options
    @click.argument("name")
    @_key_option
    def unset(name: str, key: str | None) -> None:
        _override(kind, name, None, key)


_add_unset(limits, "limit")
_add_unset(rates, "rate")
