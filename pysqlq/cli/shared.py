"""What all commands share: their options, finding the client, and output."""

import dataclasses
import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

import click

from pysqlq.client import Client, parts_of
from pysqlq.config import load_settings
from pysqlq.config.files import settings_file
from pysqlq.config.folders import anchored, current_folder
from pysqlq.db.url import parse_url
from pysqlq.errors import ConfigError, PysqlqError
from pysqlq.runtime.app import check_shards_settings, chosen_clients, import_all, load_app
from pysqlq.runtime.log_formats import printable
from pysqlq.runtime.unknown_tasks import UnknownTasks, declared_so_far, find_unknown_tasks
from pysqlq.values.durations import EXAMPLE, in_seconds
from pysqlq.values.records import iso

F = TypeVar("F", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PysqlqError as error:
            raise click.ClickException(printable(str(error))) from error
        except UnicodeEncodeError as error:
            raise click.ClickException(f"some text is not valid {error.encoding}") from error


def duration(text: str) -> float:
    try:
        return float(in_seconds(text))
    except ValueError:
        raise click.BadParameter(f"must be a number of seconds, or {EXAMPLE}") from None


def export(variable: str) -> Callable[[click.Context, click.Parameter, str | None], None]:
    """A flag becomes its environment variable, so that the application and child processes see it too."""

    def callback(ctx: click.Context, _parameter: click.Parameter, value: str | None) -> None:
        if value is not None:
            os.environ[variable] = ctx.meta[variable] = value

    return callback


schedule_file_option = click.option(
    "--recurring-schedule-file",
    metavar="FILE",
    expose_value=False,
    callback=export("PYSQLQ_RECURRING_SCHEDULE_FILE"),
    help="A file of recurring tasks.",
)


def common_options(command: F) -> F:
    for names, metavar, variable, text in (
        (["--shard"], "NAME", "PYSQLQ_SHARD", "One of the app's shards."),
        (["--env"], "NAME", "PYSQLQ_ENV", "The section of the configuration that overrides the rest."),
        (["-c", "--config"], "FILE", "PYSQLQ_CONFIG", "The configuration file, by default pysqlq.toml."),
        (["--app"], "MODULE:ATTR", "PYSQLQ_APP", "The app's Client, a dict of shards, or a function."),
        (["--database"], "URL", "PYSQLQ_DATABASE_URL", "The database."),
    ):
        option = click.option(
            *names, metavar=metavar, expose_value=False, callback=export(variable), help=f"{text} [{variable}]"
        )
        command = option(command)
    return command


def database_flag() -> str | None:
    """The URL if it came as a flag, to this command or to the one that started it: then it beats the app's own."""
    passed_on = os.environ.get("PYSQLQ_DATABASE_URL") if os.environ.get("PYSQLQ_DATABASE_IS_FLAG") else None
    flag: str | None = click.get_current_context().meta.get("PYSQLQ_DATABASE_URL", passed_on)
    return flag


def find_client(*, with_app: bool = False) -> Client:
    """For a command that works on one database."""
    clients = find_app(with_app=with_app).clients
    if len(clients) > 1:
        names = ", ".join(str(client.shard) for client in clients)
        raise ConfigError(f"this command works on one shard; choose with --shard, from {names}")
    return clients[0]


class Found(NamedTuple):
    clients: list[Client]  # These are all of the app's shards, unless --shard has chosen one.
    unknown_tasks: list[UnknownTasks]


def find_clients(*, with_app: bool = False) -> list[Client]:
    return find_app(with_app=with_app).clients


def find_app(*, with_app: bool, **overrides: Any) -> Found:
    """The application's clients if it is named. A command that needs only the database skips it, given --database."""
    spec = os.environ.get("PYSQLQ_APP") or load_settings({}, supervising=True).app
    flag, shard = database_flag(), os.environ.get("PYSQLQ_SHARD")
    if "" in (flag, shard):
        raise ConfigError(f"{'--database' if flag == '' else '--shard'} is empty")
    started_in = current_folder()  # The app may change folder as it is imported.
    if flag:
        flag = anchored(flag, started_in)
        _export_full_path(flag)
    if shard and not spec:
        raise ConfigError("--shard needs an app that is a dict of clients; name it with --app module:attr")
    try:
        app = load_app(spec) if spec and (with_app or shard or not flag) else Client()
    except ConfigError as error:
        raise ConfigError(f"{error}{'' if with_app else '; with --database URL, this command needs no app'}") from None
    clients = chosen_clients(app, shard)
    if flag and len(clients) > 1:
        raise ConfigError("--database can stand in for only one of the app's shards; choose it with --shard")
    for connections in (parts_of(client).connections for client in clients):
        given = {**connections.settings_in_code, "app": spec, **({"database": flag} if flag else {}), **overrides}
        # The client's folder comes last, so that the environment's URL means what it does to the app's other processes.
        connections.use_settings(load_settings(given, supervising=True, folders=[started_in, connections.folder]))
    if url := os.environ.get("PYSQLQ_DATABASE_URL"):
        _export_full_path(flag or anchored(url, parts_of(clients[0]).connections.folder))
    unknown = []
    if spec and (with_app or not flag):
        check_shards_settings(app, clients)
    if with_app:
        imports, earlier = [module for client in clients for module in client.settings.imports], declared_so_far()
        import_all(imports)
        unknown = find_unknown_tasks(chosen_clients(app), imports, earlier) if spec else []
    if current_folder() != started_in and (path := settings_file(started_in)):
        os.environ["PYSQLQ_CONFIG"] = str(path)  # A worker reads it again if a job changes a setting.
    return Found(clients, unknown)


def _export_full_path(url: str) -> None:
    """A process or a client that is started later, in another folder, must find the same SQLite file."""
    with suppress(ConfigError):  # A bad URL is reported where it is used.
        parsed = parse_url(url)
        if parsed.dialect == "sqlite" and parse_url(full := f"sqlite:///{parsed.database}") == parsed:
            os.environ["PYSQLQ_DATABASE_URL"] = full


def echo_json(value: Any) -> None:
    def plain(item: Any) -> Any:
        return item.isoformat() if isinstance(item, datetime) else dataclasses.asdict(item)

    click.echo(json.dumps(value, indent=2, default=plain))


def shown(value: object) -> str:
    return "-" if value is None else iso(value) if isinstance(value, datetime) else printable(str(value))


def echo_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(header), *([shown(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
