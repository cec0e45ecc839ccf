"""The supervisor's database thread: it sends heartbeats, and deregisters dead processes.

It is a thread of its own so that an outage never delays a signal or a restart.
"""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pysqlq.config import Settings
from pysqlq.errors import Refused
from pysqlq.execution.outcomes import outcome
from pysqlq.runtime.reconnecting import GaveUp, ReconnectingConnection
from pysqlq.runtime.role import pid_scope, process_details
from pysqlq.runtime.supervisor.children import Child
from pysqlq.runtime.wake_up import WakeUp
from pysqlq.store import Store

log = logging.getLogger("pysqlq")

_LAST_SEQ = 2**62
_CANCEL_POLL = 0.5
_SCHEDULE_POLL = 2.0
_TIMEOUT_ERROR = "pysqlq.errors.JobTimeout: it ran past max_run_time and did not stop, so its process was killed"


class EndedProcess(NamedTuple):
    """A process that has ended, and what it was doing."""

    process_id: int
    crashed: bool = False
    running: list[int] | None = None
    timed_out: tuple[int, ...] = ()


class Heartbeats:
    def __init__(self, settings: Settings, process_id: int, on_error: Callable[[str, BaseException], None]) -> None:
        self._settings = settings
        self._process_id = process_id
        self._on_error = on_error
        self._wake_up = WakeUp()
        self._ended: deque[EndedProcess] = deque()
        self._due = dict.fromkeys(("heartbeat", "cancels", "schedules"), 0.0)
        self._finish_by: float | None = None
        self._registered = False
        self._database = ReconnectingConnection(settings, settings.database, self._wake_up, self._out_of_time)
        self._thread = threading.Thread(target=self._run, name="pysqlq-heartbeats", daemon=True)
        # Set by the supervisor.
        self.children: list[Child] = []
        self.watch_for_schedules = False
        self.workers_to_complete: Callable[[], set[int] | None] = lambda: None
        # Read by it.
        self.contact = time.monotonic()  # This is when the last successful heartbeat was sent.
        self.pruned: set[int] = set()
        self.cancelled: set[int] = set()
        self.has_stored_schedules = False
        self.complete = False

    def start(self) -> None:
        self._thread.start()

    def deregister_soon(self, ended: EndedProcess) -> None:
        self._ended.append(ended)
        self._wake_up.send()

    def finish(self, patience: float) -> None:
        """Deregisters everything. If the database is away, other supervisors prune it all later."""
        self._finish_by = time.monotonic() + patience
        self.deregister_soon(EndedProcess(self._process_id))
        self._thread.join(patience)
        if self._ended:
            log.warning(
                "the database was not told of this stop; any claimed jobs return to their queues when it is noticed"
            )

    def _out_of_time(self) -> bool:
        return self._finish_by is not None and time.monotonic() > self._finish_by

    def _run(self) -> None:
        with suppress(GaveUp):
            while self._finish_by is None or self._ended:
                try:
                    self._wake_up.wait(self._database.call(self._round))
                except Refused as error:
                    self._on_error("the supervisor's upkeep was refused", error)
                    time.sleep(1)
        self._database.close()

    def _is_due(self, chore: str) -> bool:
        return self._finish_by is None and time.monotonic() >= self._due[chore]

    def _round(self, store: Store) -> float:
        """Returns how long to sleep."""
        now = time.monotonic()
        if self._is_due("heartbeat"):
            self._beat(store)
            self._due["heartbeat"] = now + self._settings.heartbeat_interval
        while self._ended:
            self._deregister(store, self._ended[0])
            self._ended.popleft()
        if self._is_due("cancels"):
            busy = any(child.shared.held for child in self.children)
            self.cancelled = store.list_cancelled(self._process_id) if busy else set()
            self._due["cancels"] = now + _CANCEL_POLL
        if self.watch_for_schedules and self._is_due("schedules"):
            self.has_stored_schedules = any(row.stored for row in store.list_schedules())
            self._due["schedules"] = now + _SCHEDULE_POLL
        if self._finish_by is None and (workers := self.workers_to_complete()) is not None:
            # Nothing is pending for a worker that has been forgotten, so each must still be known afterwards.
            self.complete = not store.pending(self._process_id) and store.heartbeat(workers) == workers
            return min(0.1, self._due["heartbeat"] - now)
        return 0 if self._finish_by else min(self._due["heartbeat"], self._due["cancels"]) - time.monotonic()

    def _beat(self, store: Store) -> None:
        sent_at = time.monotonic()
        registered = {child.process_id for child in self.children if child.shared.registered}
        alive = store.heartbeat([self._process_id, *(child.process_id for child in self.children)])
        self.pruned = registered - alive
        self.contact = sent_at
        if self._process_id not in alive:
            if self._registered:
                log.warning("this supervisor was given up for dead; joining again")
            store.register(self._process_id, process_details("supervisor", self._settings))
            self._registered = True
        for _, kind, hostname, pid, released in store.prune(self._process_id):
            log.warning("%s %s:%s stopped its heartbeats; %d of its jobs were released", kind, hostname, pid, released)
        _deregister_dead_on_this_host(store, self._process_id)

    def _deregister(self, store: Store, ended: EndedProcess) -> None:
        if ended.timed_out:
            outcomes = [outcome(job_id, "timed out", error=_TIMEOUT_ERROR) for job_id in ended.timed_out]
            with suppress(Refused):  # The process has been pruned already.
                store.work(ended.process_id, _LAST_SEQ, outcomes, 0, 0)
        released = store.deregister(ended.process_id, crashed=ended.crashed, running=ended.running)
        if released:
            log.info("%d unfinished jobs were released", released)


def _deregister_dead_on_this_host(store: Store, supervisor_id: int) -> None:
    """On this host a death is plain to see, so nobody waits for missed heartbeats."""
    scope = pid_scope()
    for process in store.list_processes():
        ours = supervisor_id in (process.id, process.supervisor_id)
        if scope and process.pid_scope == scope and process.pid and not ours and _is_gone(process.pid):
            if process.supervisor_id and _supervisor_lives(store, process.supervisor_id):
                continue  # Its own supervisor will deregister it, and knows which jobs it was running.
            released = store.deregister(process.id, crashed=True)
            log.warning("%s %d on this host is gone; %d of its jobs were released", process.kind, process.pid, released)


def _supervisor_lives(store: Store, supervisor_id: int) -> bool:
    return any(p.id == supervisor_id and p.pid and not _is_gone(p.pid) for p in store.list_processes())


def _is_gone(pid: int) -> bool:
    if pid == os.getpid():  # A restarted container gives out the same pids again.
        return True
    try:
        os.kill(pid, 0)
        return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(") ")[2].startswith("Z")
    except OSError as error:
        return isinstance(error, ProcessLookupError)
