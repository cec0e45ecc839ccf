"""The pysqlq command."""

import click

from pysqlq.cli import background, jobs, recurring, setup, status, supervise, web
from pysqlq.cli.shared import Commands, common_options
from pysqlq.version import __version__


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="pysqlq")
@common_options
def main() -> None:
    """A background job queue in PostgreSQL, MySQL/MariaDB or SQLite."""


for _command in (
    supervise.supervise,
    background.start,
    background.stop,
    background.restart,
    setup.init,
    setup.migrate,
    setup.check,
    jobs.enqueue,
    jobs.jobs,
    status.status,
    status.queues,
    recurring.recurring,
    web.web,
):
    main.add_command(_command)
