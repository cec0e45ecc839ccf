"""The supervisor's database thread: it sends heartbeats, deregisters dead processes, and asks what is needed.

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
from pysqlq.runtime.reconnecting import GaveUp, ReconnectingConnection
from pysqlq.runtime.role import Duty, pid_scope, process_details
from pysqlq.runtime.supervisor.aftermath import Aftermath
from pysqlq.runtime.supervisor.children import STALLED_AFTER, Child
from pysqlq.runtime.supervisor.relief import Relief
from pysqlq.runtime.vital_threads import VitalThreads
from pysqlq.runtime.wake_up import WakeUp
from pysqlq.store import Store

log = logging.getLogger("pysqlq")

_POLL = 0.5
_SCHEDULE_POLL = 2.0
_PAUSE_AFTER_ERROR = 1.0
_ids_in_this_process: set[int] = set()  # A supervisor is registered once for each of its shards.


class Quiet(NamedTuple):
    """No job was due, blocked or running between these times. After one look, `until` is still before `since`."""

    since: float
    until: float
    claims: dict[int, float]  # This has how many each child had made by then.


class Heartbeats:
    def __init__(
        self,
        settings: Settings,
        process_id: int,
        fingerprint: str,
        on_registered: Callable[[], None],
        on_error: Callable[[str, BaseException], None],
    ) -> None:
        self._settings = settings
        self._process_id = process_id
        _ids_in_this_process.add(process_id)
        self._fingerprint = fingerprint
        self._on_registered = on_registered
        self._on_error = on_error
        self._wake_up = WakeUp()
        self._to_record: deque[Aftermath | Relief] = deque()
        self._due = dict.fromkeys(("heartbeat", "poll", "schedules"), 0.0)
        self._patience: float | None = None
        self._finish_by = 0.0
        self._failing_since: float | None = None
        self._has_ever_registered = self._has_left = False
        self._database = ReconnectingConnection(settings, settings.database, self._wake_up, self._out_of_time)
        self._database.on_failing = self._note_failing
        self._thread: threading.Thread | None = None
        # Set by the supervisor.
        self.children: list[Child] = []
        self.watch_for_schedules = False
        self.must_drain = False
        self.workers_to_complete: Callable[[], set[int] | None] = lambda: None
        # Read by it.
        self.contact = time.monotonic()  # This is when the last successful heartbeat was sent.
        self.is_registered = False
        self.is_draining = False
        self.pruned: set[int] = set()
        self.cancelled: set[int] = set()
        self.duties_with_suspects: list[Duty] = []
        self.has_stored_schedules = False
        self.quiet: Quiet | None = None

    def start(self, threads: VitalThreads) -> None:
        self._thread = threads.start("pysqlq-heartbeats", self._run)

    def problem(self) -> str | None:
        """Why a liveness probe should fail."""
        if self._failing_since is None or time.monotonic() < self._failing_since + STALLED_AFTER:
            return None
        return "the supervisor's upkeep keeps failing; see its log"

    def record_soon(self, news: Aftermath | Relief) -> None:
        self._to_record.append(news)
        self._wake_up.send()

    def begin_to_finish(self, patience: float) -> None:
        """Deregisters everything, for as long as that makes progress. What is left, other supervisors prune later."""
        self._finish_by, self._patience = time.monotonic() + patience, patience
        self._wake_up.send()

    def finish(self) -> None:
        if self._thread and not self._thread.is_alive():  # The thread has died, so this one does its work.
            self._run()
        while self._thread and self._thread.is_alive() and not self._out_of_time():
            self._thread.join(0.05)
        if not self._has_left:
            log.warning(
                "the database was not told of this stop; any claimed jobs return to their queues when it is noticed"
            )

    def _out_of_time(self) -> bool:
        return self._patience is not None and time.monotonic() > self._finish_by

    def _note_progress(self) -> None:
        if self._patience is not None:
            self._finish_by = time.monotonic() + self._patience

    def _note_failing(self, is_failing: bool) -> None:
        self._failing_since = (self._failing_since or time.monotonic()) if is_failing else None

    def _run(self) -> None:
        with suppress(GaveUp):
            while not (self._has_left or self._out_of_time()):
                try:
                    pause = self._database.call(self._round)
                    self._note_failing(False)
                except GaveUp:
                    raise
                except Exception as error:
                    self._note_failing(True)
                    self._on_error("the supervisor's upkeep met an error, and will be tried again", error)
                    self._database.close()
                    self._to_record.rotate(-1)  # If one process is the cause, the others go first next time.
                    pause = min(_PAUSE_AFTER_ERROR, self._settings.heartbeat_interval)
                self._wake_up.wait(pause)
        self._database.close()

    def _is_due(self, chore: str) -> bool:
        return self._patience is None and time.monotonic() >= self._due[chore]

    def _round(self, store: Store) -> float:
        """Returns how long to sleep."""
        now, is_finishing = time.monotonic(), self._patience is not None
        is_beat = self._is_due("heartbeat")
        if is_beat:
            self._beat(store)
        while self._to_record:
            self._to_record[0].record(store, self._note_progress)
            self._to_record.popleft()
        if is_finishing:
            store.deregister(self._process_id)
            self._has_left = True
            return 0
        if self._is_due("poll"):
            self._poll(store)
            self._due["poll"] = now + _POLL
        if is_beat:
            self._prune(store)
            _deregister_dead_on_this_host(store)
            self._due["heartbeat"] = now + self._settings.heartbeat_interval
        if self.watch_for_schedules and self._is_due("schedules"):
            self.has_stored_schedules = store.peek_schedules().next_at is not None
            self._due["schedules"] = now + _SCHEDULE_POLL
        if (workers := self.workers_to_complete()) is not None:
            self.quiet = self._look_for_quiet(store, workers)
            return min(0.1, self._due["heartbeat"] - now)
        return min(self._due["heartbeat"], self._due["poll"]) - time.monotonic()

    def _look_for_quiet(self, store: Store, workers: set[int]) -> Quiet | None:
        asked_at = time.monotonic()
        # Nothing is pending for a worker that has been forgotten, so each must still be known afterwards.
        if store.pending(self._process_id) or store.break_all_waits() or store.heartbeat(workers) != workers:
            return None
        # A job may have come and gone since the last look, and have enqueued on another shard.
        claims = {child.process_id: child.shared.claims for child in self.children}
        since = self.quiet.since if self.quiet and self.quiet.claims == claims else time.monotonic()
        return Quiet(since, asked_at, claims)

    def _beat(self, store: Store) -> None:
        sent_at = time.monotonic()
        registered = {child.process_id for child in self.children if child.shared.registered}
        alive = store.heartbeat([self._process_id, *(child.process_id for child in self.children)])
        self.is_registered = self._process_id in alive
        self.pruned = registered - alive
        self.contact = sent_at
        if not self.is_registered:
            if self._has_ever_registered:
                log.warning("this supervisor was given up for dead; joining again")
            details = process_details("supervisor", self._settings) | {"fingerprint": self._fingerprint}
            store.register(self._process_id, details)
            if self.must_drain:
                store.drain(self._process_id)
            self.is_registered = self._has_ever_registered = True
            self._on_registered()

    def _poll(self, store: Store) -> None:
        busy = any(child.shared.held for child in self.children)
        self.cancelled = store.list_cancelled(self._process_id) if busy else set()
        needs = store.list_needs(self._process_id)
        self.duties_with_suspects = [child.duty for child in self.children if needs.get(child.process_id) == "spare"]
        self.is_draining = needs.get(self._process_id) == "drain"
        if self.must_drain and not self.is_draining:
            with suppress(Refused):  # It was given up for dead, and drains as it joins again.
                store.drain(self._process_id)
        if "prune" in needs.values():
            self._prune(store)

    def _prune(self, store: Store) -> None:
        for _, kind, hostname, pid, count in store.prune(self._process_id):
            log.warning("%s %s:%s stopped its heartbeats; %d of its jobs were released", kind, hostname, pid, count)


def _deregister_dead_on_this_host(store: Store) -> None:
    """On this host a death is plain to see, so nobody waits for missed heartbeats."""
    scope = pid_scope()
    for process in store.list_processes():
        ours = not _ids_in_this_process.isdisjoint((process.id, process.supervisor_id))
        if scope and process.pid_scope == scope and process.pid and not ours and _is_gone(process.pid):
            if process.supervisor_id and _supervisor_lives(store, process.supervisor_id):
                continue  # Its own supervisor will deregister it, and knows which jobs it was running.
            count = store.deregister(process.id, crashed=True)
            log.warning("%s %d on this host is gone; %d of its jobs were released", process.kind, process.pid, count)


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
