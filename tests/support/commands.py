"""Starts programs, each in a session of its own.

Imports are most of what `python -m pysqlq` and `python manage.py` cost, so in tests they are forked from a process that
has done many of them. Each is still a real process, and a supervisor's children are fresh interpreters.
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

_FIRST_ENVIRONMENT = dict(os.environ)
_one_request_at_a_time = threading.Lock()


def start(command, folder, environment, stdin, stdout, stderr):
    """The streams are open files."""
    starts_alike = _read_at_start(environment) == _read_at_start(_FIRST_ENVIRONMENT)
    in_a_test = "PYTEST_CURRENT_TEST" in os.environ  # A benchmark must pay what a user pays.
    is_common = command[:3] == PYSQLQ or command[:2] == MANAGE
    if in_a_test and is_common and starts_alike and not (folder / "pysqlq").exists():
        return Forked(command, folder, environment, [stdin, stdout, stderr])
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

    def __init__(self, command, folder, environment, streams):
        self.args = command
        self.returncode = None
        self._answers, theirs = os.pipe()
        request = json.dumps([command[1:], folder, environment], default=str).encode()
        with _one_request_at_a_time:
            socket.send_fds(_fork_server()[1], [request], [*(stream.fileno() for stream in streams), theirs])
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


@functools.cache
def _fork_server():
    """The process and the socket to it. The process ends when the socket closes."""
    ours, theirs = socket.socketpair()
    program = [sys.executable, Path(__file__).with_name("fork_server.py")]
    with theirs:
        streams = {"stdin": theirs, "stdout": subprocess.DEVNULL}
        return subprocess.Popen(program, env=_FIRST_ENVIRONMENT, start_new_session=True, **streams), ours


def _read_at_start(environment):
    return {name: value for name, value in environment.items() if name.startswith(READ_AT_START)}


def _pipe():
    reading, writing = os.pipe()
    return os.fdopen(reading), os.fdopen(writing, "w")


def _read_and_close(stream):
    with stream:
        return stream.read()
