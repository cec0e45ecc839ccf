"""pysqlq start, stop and restart."""

import os
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

import click

from pysqlq.cli.shared import common_options, find_clients
from pysqlq.cli.supervise import supervise_command, supervise_options
from pysqlq.config import Settings
from pysqlq.errors import PysqlqError
from pysqlq.runtime.app import STARTED_IN
from pysqlq.runtime.supervisor import health, pidfile

_log_file_option = click.option(
    "--log-file", envvar="PYSQLQ_LOG_FILE", default="pysqlq.log", show_default=True, help="Where output is appended."
)


def _pidfile(flag: str | None, settings: Settings) -> Path:
    return Path(flag or settings.supervisor_pidfile or "pysqlq.pid").absolute()


@click.command()
@supervise_options
@_log_file_option
def start(log_file: str, **flags: Any) -> None:
    """Start a supervisor in the background."""
    _start(find_clients(with_app=True)[0].settings, Path(log_file), flags)


@click.command()
@common_options
@click.option("--pidfile", "flag", envvar="PYSQLQ_PIDFILE", metavar="FILE", help="By default pysqlq.pid.")
def stop(flag: str | None) -> None:
    """Stop the background supervisor, and wait for it."""
    if flag or pidfile.owner(Path("pysqlq.pid")):  # A broken app or configuration must not prevent a stop.
        _stop(_pidfile(flag, Settings()))
    else:
        _stop(_pidfile(None, find_clients()[0].settings))


@click.command()
@supervise_options
@_log_file_option
def restart(log_file: str, **flags: Any) -> None:
    """Stop the background supervisor, then start one. An app that doesn't load leaves the old one running."""
    settings = find_clients(with_app=True)[0].settings
    _stop(_pidfile(flags["pidfile"], settings))
    _start(settings, Path(log_file), flags)


def _start(settings: Settings, log_file: Path, flags: dict[str, Any]) -> None:
    path = _pidfile(flags["pidfile"], settings)
    if pid := pidfile.owner(path):
        raise PysqlqError(f"a supervisor is already running (pid {pid}, from {path})")
    try:
        log_file.parent.mkdir(parents=True, exist_ok=True)
        log = log_file.open("ab")
    except OSError as error:
        raise PysqlqError(f"the log file {log_file} can't be written: {error.strerror}") from None
    with log:
        offset = log.tell()
        command = supervise_command(flags | {"pidfile": path})
        process = subprocess.Popen(
            command, cwd=STARTED_IN, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
    deadline = time.monotonic() + settings.start_timeout
    while problems := health.local_problems(process.pid):
        if process.poll() == 0:
            break
        if process.returncode:
            last_line = log_file.read_bytes()[offset:].decode(errors="replace").strip().rpartition("\n")[2]
            raise PysqlqError(f"the supervisor did not start: {last_line.removeprefix('Error: ')}")
        if time.monotonic() > deadline:
            raise PysqlqError(f"the supervisor (pid {process.pid}) runs, but {problems[0]}; see {log_file}")
        time.sleep(0.05)
    click.echo(f"Started supervisor {process.pid}; its log is {log_file}.")


def _stop(path: Path) -> None:
    pid = pidfile.owner(path)
    if pid is None:
        click.echo(f"No supervisor is running from {path}.")
        return
    try:
        os.kill(pid, signal.SIGTERM)
    except OSError as error:
        raise PysqlqError(f"supervisor {pid} can't be stopped: {error.strerror}") from None
    while pidfile.owner(path) == pid:
        time.sleep(0.05)
    click.echo(f"Stopped supervisor {pid}.")
