"""One supervisor beside a web server, however many of the server's processes ask for one."""

import fcntl
import logging
import os
import subprocess
import sys
import threading
import time
from typing import TypedDict

from pysqlq.runtime.supervisor.health import note_user, private_folder, site_name

log = logging.getLogger("pysqlq")


class Identity(TypedDict, total=False):
    """Who the supervisor runs as, in Popen's terms. What is left out is inherited."""

    user: int
    group: int
    extra_groups: list[int]
    umask: int


class EmbeddedSupervisor:
    """Whichever process gets the folder's lock runs the supervisor. If it goes away, another takes over."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._is_stopping = self._is_spawning = False

    def start(self, identity: Identity | None = None) -> None:
        self._take_on(identity or Identity())
        # The lock is in this process's own folder, as root must not write where another user could leave a link.
        self._lock_file = (private_folder() / f"{site_name()}.lock").open("wb", buffering=0)
        self._asked = threading.Event()  # It is set by stop() and replace().
        self._thread = threading.Thread(target=self._keep_running, name="pysqlq-embedded", daemon=True)
        _started.add(self)
        self._thread.start()

    def replace(self, identity: Identity | None = None) -> None:
        """Stops the supervisor as TERM does, and starts one on the code and the settings that are there now."""
        with _changing:
            self._take_on(identity or Identity())
            self._end_process()

    def stop(self) -> None:
        with _changing:
            self._is_stopping = True
            self._end_process()
        self._thread.join()
        self._lock_file.close()
        _started.discard(self)

    def _take_on(self, identity: Identity) -> None:
        self._identity = identity
        if "user" in identity:
            note_user(identity["user"])

    def _end_process(self) -> None:
        self._asked.set()
        if process := self._process:
            process.terminate()

    def _keep_running(self) -> None:
        pause, started_in = 1.0, os.getpid()
        while not self._is_stopping:
            try:
                fcntl.flock(self._lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.2)
                continue
            started = time.monotonic()
            try:
                self._run_once()
            except (OSError, subprocess.SubprocessError) as error:
                user = self._identity.get("user", os.getuid())
                log.error("the pysqlq supervisor can't be started as user %d: %s", user, error)
            if self._is_stopping or self._asked.is_set():
                pause = 1.0
                continue
            pause = 1.0 if time.monotonic() - started > 60 else min(2 * pause, 30)
            log.error("the pysqlq supervisor stopped; starting another in %g s", pause)
            self._asked.wait(pause)
        if os.getpid() != started_in:  # Under gevent a fork has a copy of this thread, whose end would print an error.
            threading.Event().wait()

    def _run_once(self) -> None:
        with _changing:
            if self._is_stopping:
                return
            self._asked.clear()
            self._is_spawning = True
            try:
                # It inherits the lock, so that no successor starts before it has ended. In a session of its own,
                # it hears of a terminal's Ctrl-C only through stop().
                self._process = process = subprocess.Popen(
                    [sys.executable, "-m", "pysqlq", "supervise", "--stop-with-stdin"],
                    stdin=subprocess.PIPE,
                    bufsize=0,
                    pass_fds=[self._lock_file.fileno()],
                    start_new_session=True,
                    **self._identity,
                )
            finally:
                self._is_spawning = False
        while _is_running(process):
            time.sleep(0.1)
        self._process = None
        if process.stdin:
            process.stdin.close()

    def _leave_to_parent(self) -> None:
        """A forked web worker that kept the pipe or the lock would hide the end of its parent."""
        if self._is_spawning:  # Under gevent, Popen itself calls fork.
            return
        self._is_stopping = True  # Under gevent, the thread lives on in the fork.
        self._lock_file.close()
        if self._process and self._process.stdin:
            self._process.stdin.close()


def _is_running(process: "subprocess.Popen[bytes]") -> bool:
    """gevent's Popen never learns of an end that gunicorn's master has reaped first, so its wait would not return."""
    if process.poll() is not None:
        return False
    try:
        os.kill(process.pid, 0)
    except OSError:
        return False
    return True


def _after_fork_in_child() -> None:
    _changing.release()
    for supervisor in _started:
        supervisor._leave_to_parent()


_started: set[EmbeddedSupervisor] = set()
# Popen waits for a pipe to close. A fork in the middle of it would keep that pipe open for as long as it lived.
_changing = threading.RLock()
os.register_at_fork(before=_changing.acquire, after_in_parent=_changing.release, after_in_child=_after_fork_in_child)
