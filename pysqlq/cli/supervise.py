"""pysqlq supervise."""

import dataclasses
import os
import shlex
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from pysqlq.cli.shared import F, common_options, database_flag, export, find_app, schedule_file_option
from pysqlq.client import parts_of
from pysqlq.config import Settings, WorkerSettings, values
from pysqlq.config.settings import check_fields
from pysqlq.errors import ConfigError, import_extra
from pysqlq.runtime.child import exit_now
from pysqlq.runtime.logs import configure_logging
from pysqlq.runtime.second_import import find_second_import
from pysqlq.runtime.stop_signals import on_stop
from pysqlq.runtime.supervisor import pidfile as pidfiles
from pysqlq.runtime.supervisor.crew import Mode
from pysqlq.runtime.supervisor.supervisor import Supervisor

_WORKER_FLAGS = ("queues", "threads", "processes", "min_priority", "max_priority", "max_jobs", "max_memory")


class _Pools(click.types.StringParamType):
    name = "pool"
    envvar_list_splitter = " "


def _option(*names: str, **details: Any) -> Callable[[F], F]:
    variable = "PYSQLQ_" + next(name for name in names if name.startswith("--"))[2:].upper().replace("-", "_")
    return click.option(*names, envvar=variable, **details)


def supervise_options(command: F) -> F:
    for option in reversed(
        [
            click.option(
                "--queues",
                "--queue",
                "queues",
                multiple=True,
                envvar=["PYSQLQ_QUEUES", "PYSQLQ_QUEUE"],
                metavar="A,B*",
                help="The queues to work on, in order. A final * matches any ending.",
            ),
            _option("--threads", type=int, help="Threads in each worker."),
            _option("-n", "--processes", type=int, help="Worker processes."),
            _option("--pool", multiple=True, type=_Pools(), metavar="A,B:N", help="N workers for these queues."),
            _option("--min-priority", type=int, help="Run no job with a lower number."),
            _option("--max-priority", type=int, help="Run no job with a higher number."),
            _option("--max-jobs", type=int, help="Replace a worker after this many jobs."),
            _option("--max-memory", type=int, metavar="MB", help="Replace a worker that has grown to this size."),
            _option("--exit-on-complete", is_flag=True, help="Exit once no job is due, blocked or running."),
            schedule_file_option,
            _option("--skip-recurring", is_flag=True, help="Run no scheduler."),
            _option("--pidfile", metavar="FILE", help="Write the pid here, and refuse to start twice."),
            _option("--single-process", is_flag=True, help="Use threads in place of child processes."),
            click.option(
                "--log-level",
                type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
                envvar="PYSQLQ_LOG_LEVEL",
                expose_value=False,
                callback=export("PYSQLQ_LOG_LEVEL"),
            ),
        ]
    ):
        command = option(command)
    return common_options(command)


@click.command(epilog="Each option can also be set as PYSQLQ_ and its name, such as PYSQLQ_THREADS.")
@supervise_options
@_option("--reload", is_flag=True, help="Restart when a source or configuration file changes.")
@click.option("--stop-with-stdin", is_flag=True, hidden=True)
def supervise(reload: bool, stop_with_stdin: bool, **flags: Any) -> None:
    """Run workers, dispatchers and the scheduler."""
    # Until there are children, a stop has nothing to wait for.
    on_stop(lambda *_: exit_now(0), signal.SIGQUIT)
    if stop_with_stdin:  # This ends the supervisor with the web server that started it, even after kill -9.
        threading.Thread(target=_stop_at_end_of_input, daemon=True).start()
    if reload:
        _run_with_reload(flags)
        return
    pidfile = {"supervisor_pidfile": flags["pidfile"]} if flags["pidfile"] else {}
    clients, unknown_tasks = find_app(with_app=True, **pidfile)
    for client in clients:
        workers = _workers(client.settings, flags)
        parts_of(client).connections.use_settings(dataclasses.replace(client.settings, workers=workers))
    settings = clients[0].settings
    if not settings.app and (settings.workers_to_run or settings.recurring):
        raise ConfigError("no app is set: name your Client with --app module:attr, in PYSQLQ_APP, or in pysqlq.toml")
    configure_logging("supervisor", settings.log_format)
    second_import = find_second_import(clients[0])
    notes = [*settings.notes, *map(str, [second_import] if second_import else unknown_tasks)]
    mode = Mode(flags["exit_on_complete"], flags["skip_recurring"], flags["single_process"])
    supervisor = Supervisor(clients, mode, notes)
    with ExitStack() as held:
        if settings.supervisor_pidfile:
            held.enter_context(pidfiles.holding(Path(settings.supervisor_pidfile).absolute()))
        supervisor.run()
    exit_now(0)


def _stop_at_end_of_input() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _workers(settings: Settings, flags: dict[str, Any]) -> tuple[WorkerSettings, ...]:
    """--pool and --queues replace the configured workers. The other flags change each of them."""
    given = {name: flags[name] for name in _WORKER_FLAGS if flags[name] not in (None, ())}
    if "queues" in given:
        given["queues"] = ",".join(given["queues"])
    if flags["pool"] and given.keys() & {"queues", "processes"}:
        raise ConfigError("--pool gives its own queues and processes, so it does not go with --queues or -n")
    changes = values.checked("the flags", lambda fields: check_fields(WorkerSettings, fields), given)
    workers = settings.workers_to_run
    template = workers[0] if len(workers) == 1 else WorkerSettings()
    if flags["pool"]:
        workers = tuple(dataclasses.replace(template, **_pool(pool)) for pool in flags["pool"])
    elif "queues" in changes or (changes and not workers):
        workers = (template,)
    return tuple(dataclasses.replace(worker, **changes) for worker in workers)


def _pool(text: str) -> dict[str, Any]:
    queues, _, count = text.rpartition(":")
    if not count.isdecimal() or ":" not in text:
        queues, count = text, "1"
    given = {"queues": queues or "*", "processes": int(count)}
    pool: dict[str, Any] = values.checked(f"--pool {text}", lambda fields: check_fields(WorkerSettings, fields), given)
    return pool


def supervise_command(flags: dict[str, Any]) -> list[str]:
    """The same run as a new process. The shared options have become environment variables, and go with it."""
    command = [sys.executable, "-m", "pysqlq", "supervise"]
    if database_flag():
        # The URL stays in the environment, as a command line would show its password to other users.
        os.environ["PYSQLQ_DATABASE_IS_FLAG"] = "1"
    for name, value in flags.items():
        for each in value if isinstance(value, tuple) else [value]:
            if each is not None and each is not False:
                command.append(f"--{name.replace('_', '-')}" + ("" if each is True else f"={each}"))
    return command


def _run_with_reload(flags: dict[str, Any]) -> None:
    watchfiles = import_extra("watchfiles", "reload")
    os.environ.pop("PYSQLQ_RELOAD", None)
    on_stop(signal.default_int_handler)
    watchfiles.run_process(
        os.getcwd(),
        target=shlex.join(supervise_command(flags)),
        target_type="command",
        watch_filter=watchfiles.PythonFilter(extra_extensions=(".toml", ".yml", ".yaml")),
        callback=lambda _changes: click.echo("Files changed; restarting.", err=True),
        sigint_timeout=3600,  # The supervisor keeps to shutdown_timeout by itself.
    )
