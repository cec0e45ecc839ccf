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
        self._stopping = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None
        self._changing = threading.Lock()
        self._thread = threading.Thread(target=self._keep_running, name="pysqlq-embedded", daemon=True)

    def start(self, identity: Identity | None = None) -> None:
        self._identity = identity or Identity()
        if "user" in self._identity:
            note_user(self._identity["user"])
        # The lock is in this process's own folder, as root must not write where another user could leave a link.
        self._lock_file = (private_folder() / f"{site_name()}.lock").open("w")
        self._thread.start()

    def stop(self) -> None:
        with self._changing:
            self._stopping.set()
            if self._process:
                self._process.terminate()
        self._thread.join()
        self._lock_file.close()

    def _keep_running(self) -> None:
        pause = 1.0
        while not self._stopping.is_set():
            try:
                fcntl.flock(self._lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._stopping.wait(0.5)
                continue
            started = time.monotonic()
            try:
                self._run_once()
            except OSError as error:
                user = self._identity.get("user", os.getuid())
                log.error("the pysqlq supervisor can't be started as user %d: %s", user, error)
            pause = 1.0 if time.monotonic() - started > 60 else min(2 * pause, 30)
            if not self._stopping.is_set():
                log.error("the pysqlq supervisor stopped; starting another in %g s", pause)
            self._stopping.wait(pause)

    def _run_once(self) -> None:
        with self._changing:
            if self._stopping.is_set():
                return
            # It inherits the lock, so that no successor starts before it has ended. In a session of its own,
            # it hears of a terminal's Ctrl-C only through stop().
            self._process = subprocess.Popen(
                [sys.executable, "-m", "pysqlq", "supervise", "--stop-with-stdin"],
                stdin=subprocess.PIPE,
                pass_fds=[self._lock_file.fileno()],
                start_new_session=True,
                **self._identity,
            )
        with self._process:
            self._process.wait()
