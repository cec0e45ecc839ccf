"""pysqlq copy and uninstall."""

import sys
from contextlib import ExitStack, closing
from typing import Any

import click

from pysqlq.cli.changes import operator_of
from pysqlq.cli.shared import common_options, find_client
from pysqlq.client import Client
from pysqlq.config.folders import anchored, current_folder
from pysqlq.db.connect import connect, is_missing_file
from pysqlq.db.install.check import refuse_unfit_server
from pysqlq.db.install.migrate import long_timeout
from pysqlq.db.install.removing import Removal, remove_queue
from pysqlq.db.moving.copying import copy_queue
from pysqlq.db.url import parse_url
from pysqlq.errors import ConfigError, PysqlqError
from pysqlq.runtime.log_formats import printable


def _tell(text: str) -> None:
    click.echo(printable(text), err=True)


@click.command()
@common_options
@click.option(
    "--to",
    required=True,
    metavar="URL",
    envvar="PYSQLQ_COPY_TO",
    help="The database to copy into, which must have no jobs. [PYSQLQ_COPY_TO]",
)
def copy(to: str) -> None:
    """Copy a stopped queue into an empty one, on any of the databases."""
    to = anchored(to, current_folder())  # The app may change folder as it is imported.
    try:
        target = parse_url(to or "-")
    except ConfigError as error:
        raise ConfigError(f"--to: {error}") from None
    source = find_client().settings.database
    with ExitStack() as shown:
        bar: Any = None

        def advance(rows: int, total: int) -> None:
            nonlocal bar
            bar = bar or shown.enter_context(click.progressbar(length=total, label="Copying", file=sys.stderr))
            bar.update(rows)

        jobs = copy_queue(source or "", to, advance, _tell)
    with closing(Client(to)) as client:
        operator_of(client).log(f"Copied the queue from the {parse_url(source)}", jobs)
    click.echo(f"Copied {jobs:,} job{'s' * (jobs != 1)} from the {parse_url(source)} to the {target}.")


@click.command()
@common_options
@click.option("--print", "print_script", is_flag=True, help="Print a script for psql, mysql or sqlite3 instead.")
@click.option("--force", is_flag=True, help="Also delete jobs that have not ended.")
def uninstall(print_script: bool, force: bool) -> None:
    """Remove all that migrate made, with every job."""
    url = parse_url(find_client().settings.database)
    nothing = f"The {url} has no queue."
    if is_missing_file(url):
        click.echo(nothing, err=print_script)
        return
    with closing(connect(url, long_timeout(url))) as link:
        if not print_script:
            click.echo(f"Removed the queue from the {url}." if remove_queue(link, force=force) else nothing)
            return
        refuse_unfit_server(link)
        removal = Removal(link)
        if not removal.objects:
            _tell(nothing)
            return
        try:
            removal.refuse_dependents()
            removal.refuse_if_in_use(force=force)
        except PysqlqError as error:  # A script may be made ahead of time, for someone else to run.
            _tell(f"Warning: {error}")
        click.echo(removal.script(), nl=False)
