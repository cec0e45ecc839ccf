"""What every child of a supervisor has in common."""

import os
import socket
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pysqlq.config import DispatcherSettings, Settings, WorkerSettings
from pysqlq.runtime.reconnecting import ReconnectingConnection
from pysqlq.runtime.shared_state import SharedState
from pysqlq.runtime.wake_up import WakeUp
from pysqlq.values.records import ScheduleDefinition

# A scheduler's duty is the list of its configured schedules.
Duty = WorkerSettings | DispatcherSettings | list[ScheduleDefinition]


@dataclass(frozen=True)
class Assignment:
    process_id: int
    supervisor_id: int
    settings: Settings
    duty: Duty
    fingerprint: str  # This names the release that the supervisor has published.
    suspects: Literal["only", "never"] | None = None  # A spare runs only suspects, and a worker with spares none.


def kind_of(duty: Duty) -> str:
    return "worker" if isinstance(duty, WorkerSettings) else "scheduler" if isinstance(duty, list) else "dispatcher"


def pid_scope() -> str | None:
    """Equal for processes that share one table of pids. None where that can't be told."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{socket.gethostname()} {boot} {os.readlink('/proc/self/ns/pid')}"
    return None


def process_details(kind: str, settings: Settings) -> dict[str, Any]:
    return {
        "kind": kind,
        "hostname": socket.gethostname(),
        "pid": os.getpid(),
        "pid_scope": pid_scope(),
        "heartbeat_interval": settings.heartbeat_interval,
        "alive_threshold": settings.process_alive_threshold,
    }


class Role(ABC):
    def __init__(self, assignment: Assignment, shared: SharedState, *, listens: bool = False) -> None:
        self.assignment = assignment
        self.process_id = assignment.process_id
        self.settings = assignment.settings
        self.shared = shared
        self.wake_up = WakeUp()
        self.database = ReconnectingConnection(
            self.settings, self.settings.database, self.wake_up, self.out_of_time, listens=listens
        )
        self.database.on_failing = self._note_failing

    def _note_failing(self, is_failing: bool) -> None:
        self.shared.failing_since = (self.shared.failing_since or time.monotonic()) if is_failing else 0

    @abstractmethod
    def run(self) -> None:
        """Works until asked to stop."""

    def stop(self) -> None:
        """Safe in a signal handler."""
        self.shared.stopping = 1
        self.wake_up.send()

    def out_of_time(self) -> bool:
        return bool(self.shared.stopping)

    def register(self, **details: Any) -> None:
        details |= process_details(kind_of(self.assignment.duty), self.settings)
        details["supervisor_id"] = self.assignment.supervisor_id
        self.database.call(lambda store: store.register(self.process_id, details))
        self.shared.registered = 1
