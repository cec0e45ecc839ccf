"""Runs `python -m pysqlq` to its end. Imports are most of a command's cost, so it is forked where it can be."""

import atexit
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

TIMEOUT = 120
# Python or the C library reads these as a process starts, so a fork can't have values of its own.
READ_AT_START = ("PYTHON", "LD_", "LC_", "LANG", "TZ")

_FIRST_ENVIRONMENT = dict(os.environ)
_one_at_a_time = threading.Lock()
_threads = ThreadPoolExecutor()


def run_command(arguments, folder, environment, stdin):
    command = [sys.executable, "-m", "pysqlq", *arguments]
    starts_alike = _read_at_start(environment) == _read_at_start(_FIRST_ENVIRONMENT)
    if starts_alike and not (folder / "pysqlq").exists() and _one_at_a_time.acquire(blocking=False):
        try:
            return subprocess.CompletedProcess(command, *_run_in_fork(arguments, folder, environment, stdin))
        finally:
            _one_at_a_time.release()
    return subprocess.run(
        command, cwd=folder, env=environment, input=stdin, capture_output=True, text=True, timeout=TIMEOUT
    )


def _read_at_start(environment):
    return {name: value for name, value in environment.items() if name.startswith(READ_AT_START)}


@functools.cache
def _fork_server():
    ours, theirs = socket.socketpair()
    with theirs:
        program = [sys.executable, Path(__file__).with_name("fork_server.py")]
        server = subprocess.Popen(program, stdin=theirs, env=_FIRST_ENVIRONMENT)
    atexit.register(lambda: (server.kill(), server.wait()))
    ours.settimeout(TIMEOUT)
    return ours


def _run_in_fork(arguments, folder, environment, stdin):
    """Like subprocess.run, it waits for the exit status and for the end of both outputs."""
    server = _fork_server()
    (their_input, typed), (output, their_output), (errors, their_errors) = os.pipe(), os.pipe(), os.pipe()
    theirs = [their_input, their_output, their_errors]
    socket.send_fds(server, [json.dumps([arguments, str(folder), environment], default=str).encode()], theirs)
    for descriptor in theirs:
        os.close(descriptor)
    printed = [_threads.submit(_read_all, descriptor) for descriptor in (output, errors)]
    pid = _read_number(server)
    try:
        with suppress(BrokenPipeError), open(typed, "w") as stream:
            stream.write(stdin)
        status = _read_number(server)
    except BaseException:
        os.kill(pid, signal.SIGKILL)
        _read_number(server)
        raise
    return status, *(each.result(TIMEOUT) for each in printed)


def _read_all(descriptor):
    with open(descriptor) as stream:
        return stream.read()


def _read_number(server):
    return struct.unpack("i", server.recv(4))[0]
