"""Starts programs, each in a session of its own.

Imports are most of what `python -m pysqlq` and `python manage.py` cost, so in tests they are forked from a process that
has done many of them. Each is still a real process.

A supervisor's children are fresh interpreters, and processes end as any Python program does. But no database affects
those two things, so a test that runs on SQLite and on the servers takes shortcuts. On SQLite only workers are fresh,
and other children are forked. On the servers all are forked, and processes end without freeing their modules.
"""

import functools
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from pysqlq.db.waiting import readable

PYSQLQ = [sys.executable, "-m", "pysqlq"]
MANAGE = [sys.executable, "manage.py"]
TIMEOUT = 120
# Python or the C library reads these as a process starts, so a fork can't have values of its own.
READ_AT_START = ("PYTHON", "LD_", "LC_", "LANG", "TZ")
ON_SQLITE = ("dispatcher", "scheduler")
IN_A_REPEAT = (*ON_SQLITE, "worker", "teardown")

shortcuts = ()  # Each test has one of the two lists above, or none.
earlier_releases = set()  # These are folders for PYTHONPATH in which nothing changes.

_FIRST_ENVIRONMENT = dict(os.environ)
_one_request_at_a_time = threading.Lock()


def start(command, folder, environment, stdin, stdout, stderr):
    """The streams are open files."""
    if server := _server_for(command, folder, environment):
        return Forked(server, command, folder, environment, [stdin, stdout, stderr])
    return subprocess.Popen(
        command, cwd=folder, env=environment, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
    )


def run(command, folder, environment, typed):
    """Like subprocess.run, this waits for the exit status and for the end of both outputs."""
    (stdin, keyboard), (output, stdout), (errors, stderr) = _pipe(), _pipe(), _pipe()
    with stdin, stdout, stderr:
        process = start(command, folder, environment, stdin, stdout, stderr)
    readers = ThreadPoolExecutor(2)
    printed = [readers.submit(_read_and_close, stream) for stream in (output, errors)]
    try:
        with suppress(BrokenPipeError), keyboard:
            keyboard.write(typed)
        return subprocess.CompletedProcess(command, process.wait(TIMEOUT), *(each.result(TIMEOUT) for each in printed))
    finally:
        process.kill()
        readers.shutdown(wait=False)


class Forked:
    """The part of Popen that tests use."""

    def __init__(self, server, command, folder, environment, streams):
        self.args = command
        self.returncode = None
        self._answers, theirs = os.pipe()
        allowed = () if environment.get("PYTHONPATH") in earlier_releases else shortcuts
        request = json.dumps([command[1:], folder, environment, allowed], default=str).encode()
        with _one_request_at_a_time:
            socket.send_fds(server, [request], [*(stream.fileno() for stream in streams), theirs])
            os.close(theirs)
            self.pid = self._next_answer()

    def _next_answer(self):
        return struct.unpack("i", os.read(self._answers, 4))[0]

    def poll(self, timeout=0):
        if self.returncode is None and readable(timeout, self._answers):
            self.returncode = self._next_answer()
            os.close(self._answers)
        return self.returncode

    def wait(self, timeout=TIMEOUT):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _server_for(command, folder, environment):
    """The socket to a process whose fork can stand for the command, if there can be one."""
    in_a_test = "PYTEST_CURRENT_TEST" in os.environ  # A benchmark must pay what a user pays.
    sort = "pysqlq" if command[:3] == PYSQLQ else "django" if command[:2] == MANAGE else None
    own = {"PYTHONPATH": path} if (path := environment.get("PYTHONPATH")) in earlier_releases else {}
    starts_alike = _read_at_start(environment) == _read_at_start(_FIRST_ENVIRONMENT | own)
    if in_a_test and sort and starts_alike and not (folder / "pysqlq").exists():
        return _fork_server("earlier" if own else sort, **own)[1]
    return None


@functools.cache
def _fork_server(sort, **variables):
    """The process and the socket to it. The process ends when the socket closes."""
    ours, theirs = socket.socketpair()
    room_to_rename = " " * 1000
    program = [sys.executable, Path(__file__).with_name("fork_server.py"), sort, room_to_rename]
    with theirs:
        streams = {"stdin": theirs, "stdout": subprocess.DEVNULL}
        return subprocess.Popen(program, env=_FIRST_ENVIRONMENT | variables, start_new_session=True, **streams), ours


def _read_at_start(environment):
    return {name: value for name, value in environment.items() if name.startswith(READ_AT_START)}


def _pipe():
    reading, writing = os.pipe()
    return os.fdopen(reading), os.fdopen(writing, "w")


def _read_and_close(stream):
    with stream:
        return stream.read()
