"""pysqlq init, migrate and check."""

import os
import re
from pathlib import Path
from urllib.parse import unquote_plus

import click

from pysqlq.cli.changes import operator_of
from pysqlq.cli.shards import on_each, tell
from pysqlq.cli.shared import (
    common_options,
    database_flag,
    duration,
    find_app,
    find_client,
    find_clients,
    schedule_file_option,
)
from pysqlq.cli.stranded import unrunnable_jobs, unrunnable_schedules, unserved_queues
from pysqlq.client import Client, parts_of
from pysqlq.client.managing.installing import check_install, migrate_and_mend
from pysqlq.db.identity import identify
from pysqlq.db.install.migrate import DEFAULT_TIMEOUT
from pysqlq.db.install.printing import printed_script
from pysqlq.db.url import parse_url
from pysqlq.errors import ConfigError, PysqlqError, require_posix
from pysqlq.runtime.green_threads import refuse_green_threads
from pysqlq.runtime.log_formats import printable
from pysqlq.runtime.second_import import find_second_import
from pysqlq.runtime.supervisor import health
from pysqlq.tasks.recurring import load_recurring
from pysqlq.values.plain import to_json
from pysqlq.version import __version__

# This is sought in the whole URL, since a password after a mistyped separator is a password still.
_SECRET_OPTION = re.compile(r"(pass(word|wd|phrase)?\d?|pwd|secret|token|scram_\w+_key)\s*=", re.IGNORECASE)
_STARTER_SETTINGS = """\
app = {app}
database = {database}
# Other general settings go here, above the first table.

[[workers]]
queues = "*"
threads = 3
processes = 1

# [recurring.greeting]
# task = "hello"
# args = ["again"]
# schedule = "every day at 9am"
"""
_STARTER_APP = """\
from pysqlq import Client

client = Client()


@client.task
def hello(name: str) -> str:
    print(f"Hello, {name}!", flush=True)
    return name
"""


def _tasks(client: Client) -> str:
    count = len(parts_of(client).registry.tasks)
    return f"{count} task{'s' * (count != 1)}"


@click.command()
@common_options
def init() -> None:
    """Write a starter configuration, on SQLite unless given --database."""
    path = Path(os.environ.get("PYSQLQ_CONFIG") or "pysqlq.toml")
    app = os.environ.get("PYSQLQ_APP")
    database = database_flag() or "sqlite:///jobs.db"
    url = parse_url(database)
    if url.password or (url.dialect != "sqlite" and _SECRET_OPTION.search(unquote_plus(database))):
        raise PysqlqError("a URL with a password belongs in PYSQLQ_DATABASE_URL, not in a file")
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(_STARTER_SETTINGS.format(app=to_json(app or "jobs:client"), database=to_json(database)))
    except OSError as error:
        raise PysqlqError(f"{path} was not written: {error.strerror}") from None
    if app or Path("jobs.py").exists() or Path("jobs").exists():
        click.echo(f"Wrote {path}. Check its app setting, then run: pysqlq supervise")
        return
    Path("jobs.py").write_text(_STARTER_APP, encoding="utf-8")
    first = "" if database.startswith("sqlite") else "\n  pysqlq migrate"
    click.echo(f"Wrote {path} and jobs.py. Try:{first}\n  pysqlq enqueue hello '[\"world\"]'\n  pysqlq supervise")


@click.command()
@common_options
@click.option("--print", "print_script", is_flag=True, help="Print a script for psql, mysql or sqlite3 instead.")
@click.option("--from", "from_version", type=int, metavar="N", help="Print the upgrade from version N of the schema.")
@click.option(
    "--timeout",
    type=lambda text: click.FloatRange(0)(duration(text)),
    default=DEFAULT_TIMEOUT,
    show_default=True,
    metavar="DURATION",
    help="Give up once other transactions have held it up for this long.",
)
def migrate(print_script: bool, from_version: int | None, timeout: float) -> None:
    """Install, upgrade or mend the queue's schema, and publish the app's tasks."""
    if print_script:
        click.echo(printed_script(parse_url(find_client().settings.database).dialect, from_version), nl=False)
        return
    if from_version is not None:
        raise PysqlqError("--from goes with --print; without it, migrate finds the version by itself")
    on_each(find_clients(with_app=True), lambda client: _migrate(client, timeout))


def _migrate(client: Client, timeout: float) -> None:
    connections = parts_of(client).connections
    changed = migrate_and_mend(connections, timeout, lambda text: tell(client, text, err=True))
    tell(client, f"The schema in the {connections.pool.url} {'is now' if changed else 'was already'} up to date.")
    if changed:
        operator_of(client).log(f"Migrated the schema, with pysqlq {__version__}")
    if client.settings.app:
        # Every host may migrate as it starts, and those entries would crowd out the others.
        is_news = not parts_of(client).publisher.is_in_force()
        client.publish()
        if is_news:
            operator_of(client).log(f"Published the rules of {_tasks(client)}")
        tell(client, f"Published {_tasks(client)}.")
        _warn(client, parts_of(client).publisher.conflicts())


def _warn(client: Client, warnings: list[str]) -> None:
    for warning in warnings:
        tell(client, f"Warning: {warning}", err=True)


@click.command()
@common_options
@click.option("--local", is_flag=True, help="Only check that the supervisor started in this folder is healthy.")
@click.option("--strict", is_flag=True, help="Fail on warnings too, such as jobs or queues that no worker would serve.")
@schedule_file_option
def check(local: bool, strict: bool) -> None:
    """Validate the configuration, the app and the database."""
    if local:
        require_posix()
        if problems := health.local_problems():
            raise PysqlqError("; ".join(problems))
        click.echo("The supervisor and its children are running.")
        return
    clients, unknown_tasks = find_app(with_app=True)
    settings = clients[0].settings
    for note in settings.notes:
        click.echo(f"Note: {printable(note)}", err=True)
    if settings.workers_to_run:  # An app that only enqueues may be patched.
        refuse_green_threads(settings)
    second_import = find_second_import(clients[0])
    if second_import and second_import.lost_tasks:
        raise ConfigError(str(second_import))
    if lost := [str(each) for each in unknown_tasks if each.is_from_imports]:
        raise ConfigError("; ".join(lost))
    of_app = [str(each) for each in (second_import, *unknown_tasks) if each]
    shards: dict[object, str | None] = {}
    on_each(clients, lambda client: _check(client, list(of_app) if client is clients[0] else [], shards, strict=strict))


def _check(client: Client, warnings: list[str], shards: dict[object, str | None], *, strict: bool) -> None:
    """`shards` collects the name of the first shard that was found in each queue."""
    parts, settings = parts_of(client), client.settings
    schedules, _ = load_recurring(parts.enqueuer, parts.registry)
    check_install(parts.connections)
    queue = client.shard and identify(settings.database or "")
    if queue and shards.setdefault(queue, client.shard) != client.shard:
        raise ConfigError(f'its URL leads to the same queue as that of the shard "{shards[queue]}"')
    # These are only warnings, since workers that are configured elsewhere, or in another language, may do the work.
    warnings += unserved_queues(parts.registry, schedules, settings)
    if settings.app:
        with parts.connections.store() as store:
            warnings += unrunnable_jobs(store, parts.registry, settings)
            warnings += unrunnable_schedules(store, parts.registry)
        warnings += parts.publisher.conflicts()
    _warn(client, warnings)
    summary = f"{len(warnings)} warning{'s' * (len(warnings) != 1)}" if warnings else "All is well"
    if warnings and strict:
        raise PysqlqError(f"{summary}, and --strict allows none")
    tasks = _tasks(client) if settings.app else "no app"
    tell(client, f"{summary}: {tasks}, {len(schedules)} recurring, and the {parts.connections.pool.url} is ready.")
