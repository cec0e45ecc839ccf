"""Lets a forked supervisor fork its children too, as starting an interpreter is most of what they cost.

The nursery is a copy of the supervisor from before it ran or imported anything of its own. It forks each child and
abandons it, and Linux hands the orphan to the supervisor, whose real child it then is. The child has the descriptors,
folder, environment, session and blocked signals that Popen would have given it.
"""

import ctypes
import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

NAME = "nursery"
CHILD = [sys.executable, "-m", "pysqlq.runtime.child"]
_SET_CHILD_SUBREAPER = 36
_libc = ctypes.CDLL(None)


def rename(arguments):
    """Gives this process the command line that it stands for. The one that it has must be at least as long."""
    start, end = map(int, Path("/proc/self/stat").read_text().rpartition(") ")[2].split()[45:47])
    line = b"".join(os.fsencode(each) + b"\0" for each in arguments)
    ctypes.memmove(start, line[: end - start - 1].ljust(end - start, b"\0"), end - start)


def open_nursery(kinds):
    """Returns None in the supervisor, and Python's arguments in each of its children of these kinds."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    if os.fork():
        theirs.close()
        ours.recv(1)
        subprocess.Popen = _forking_through(ours, kinds)
        return None
    ours.close()
    os.setsid()
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    rename([NAME])
    with suppress(OSError):
        theirs.send(b"!")
        while True:
            request, descriptors, _, _ = socket.recv_fds(theirs, 2**17, 32)
            if not request:
                break
            if not (parent := os.fork()):
                return _become_the_child(theirs, descriptors, *json.loads(request))
            for descriptor in descriptors:
                os.close(descriptor)
            os.waitpid(parent, 0)
            theirs.send(b"!")
    os._exit(0)


def _become_the_child(line, descriptors, command, numbers, folder, environment, blocked):
    if os.fork():
        os._exit(0)
    os.setsid()
    line.send(str(os.getpid()).encode())
    line.close()
    rename(command)
    moved = [fcntl.fcntl(each, fcntl.F_DUPFD, max(numbers) + 1) for each in descriptors]
    for descriptor in descriptors:
        os.close(descriptor)
    for descriptor, number in zip(moved, numbers, strict=True):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    return command[1:]


def _forking_through(line, kinds):
    one_at_a_time = threading.Lock()

    def fork(command, *, stdin, pass_fds, bufsize, start_new_session, cwd):
        """Any other way of starting a child is an error here, so that this can't drift from what Popen would do."""
        assert (stdin, start_new_session) == (subprocess.PIPE, True)
        blocked = list(signal.pthread_sigmask(signal.SIG_BLOCK, []))
        request = json.dumps([command, [0, 1, 2, *pass_fds], str(cwd), dict(os.environ), blocked])
        reading, writing = os.pipe()
        with one_at_a_time:
            _libc.prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
            socket.send_fds(line, [request.encode()], [reading, 1, 2, *pass_fds])
            _, pid = sorted([line.recv(32), line.recv(32)])  # The nursery's "!" says that the child is an orphan.
            _libc.prctl(_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
        os.close(reading)
        return Child(int(pid), os.fdopen(writing, "wb", bufsize))

    class Popen(subprocess.Popen):
        def __new__(cls, args, *more, **options):
            is_forked = isinstance(args, list) and args[:3] == CHILD and args[-1] in kinds
            return fork(args, *more, **options) if is_forked else super().__new__(cls)

    return Popen


class Child:
    """The part of Popen that a supervisor uses."""

    def __init__(self, pid, stdin):
        self.pid = pid
        self.stdin = stdin
        self.returncode = None
        self._lock = threading.Lock()

    def poll(self):
        if self._lock.acquire(blocking=False):  # As in Popen, since a signal's handler may come here too.
            if self.returncode is None and (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
                self.returncode = os.waitstatus_to_exitcode(ended[1])
            self._lock.release()
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)
