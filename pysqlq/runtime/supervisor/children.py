"""A supervisor's handle on one child: a fresh interpreter or, under --single-process, a thread."""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from abc import ABC, abstractmethod
from contextlib import suppress

from pysqlq.client import Client
from pysqlq.config import WorkerSettings
from pysqlq.execution.log_records import keeping_shard
from pysqlq.runtime.app import STARTED_IN
from pysqlq.runtime.child import HELD_BACK_SIGNALS, run_assignment
from pysqlq.runtime.log_relay import LogRelay
from pysqlq.runtime.programs import kill_group, kill_group_when_pipe_closes, kill_programs
from pysqlq.runtime.role import Assignment, Role, kind_of
from pysqlq.runtime.shared_state import STACKS, THREAD, Running, SharedState
from pysqlq.runtime.supervisor.stacks import dumped_stacks, stacks_here

log = logging.getLogger("pysqlq")

STALLED_AFTER = 10.0


class Child(ABC):
    pid: int
    can_be_killed = True

    def __init__(self, assignment: Assignment) -> None:
        duty = assignment.duty
        self.duty = duty
        self.process_id = assignment.process_id
        self.kind = kind_of(duty)
        self.threads = duty.threads if isinstance(duty, WorkerSettings) else 0
        self.shared = SharedState.create(duty.threads + duty.async_jobs if isinstance(duty, WorkerSettings) else 0)
        self.started_at = self.shared.pulse = time.monotonic()
        self.killed_at: float | None = None  # The jobs of a child that was killed on purpose are not charged a crash.
        self.awaits_relief = False
        self.hung_at: dict[int, str] = {}  # This has the stacks of jobs that would not stop, by their ids.

    def __str__(self) -> str:
        return f"{self.kind} {self.pid}"

    def lack_of_progress(self) -> str | None:
        since = min(filter(None, (self.shared.failing_since, self.shared.stalled_since)), default=None)
        if since is None or time.monotonic() < since + STALLED_AFTER:
            return None
        return f"{self} can make no progress, as its calls to the database keep failing; see its log"

    def note_hung(self, jobs: list[Running]) -> None:
        stacks = self._stacks() if jobs else {}
        for job in jobs:
            if stack := stacks.get(int(self.shared.entry(job.entry_index)[THREAD]), "").rstrip():
                self.hung_at[job.job_id] = stack
                log.warning("job %d does not stop, and is at:\n%s", job.job_id, stack)

    @abstractmethod
    def _stacks(self) -> dict[int, str]: ...

    @abstractmethod
    def exit_status(self) -> int | None:
        """None while it lives."""

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def kill(self) -> bool:
        """Whether it could be killed."""


class ProcessChild(Child):
    def __init__(self, assignment: Assignment) -> None:
        super().__init__(assignment)
        self._log_relay = None if isinstance(self.duty, WorkerSettings) else LogRelay(self.kind)
        log_pipe = self._log_relay.sending_end if self._log_relay else None
        childs_end, self._pipe = os.pipe()  # Each side learns from it that the other is gone.
        passed = [childs_end] if log_pipe is None else [childs_end, log_pipe]
        blocked_before = signal.pthread_sigmask(signal.SIG_BLOCK, HELD_BACK_SIGNALS)
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "pysqlq.runtime.child", self.kind],
                stdin=subprocess.PIPE,
                pass_fds=[*self.shared.descriptors, *passed],
                bufsize=0,
                start_new_session=True,
                cwd=STARTED_IN,
            )
            kill_group_when_pipe_closes(self._process.pid, childs_end, self._pipe)
        except OSError:
            os.close(self._pipe)
            self.shared.close()
            raise
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked_before)
            for descriptor in passed:
                os.close(descriptor)
        self.pid = self._process.pid
        message = pickle.dumps((assignment, self.shared.descriptors, childs_end, log_pipe, sys.path))
        # From a thread, as a long message would block until the child reads it.
        threading.Thread(target=self._send, args=(memoryview(message),), daemon=True).start()

    def _send(self, message: memoryview) -> None:
        with suppress(OSError, ValueError):
            while message and self._process.stdin:
                message = message[self._process.stdin.write(message) :]

    def _stacks(self) -> dict[int, str]:
        return dumped_stacks(self.shared.descriptors[STACKS], lambda: self._process.send_signal(signal.SIGQUIT))

    def exit_status(self) -> int | None:
        status = self._process.poll()
        if status is not None and self._process.stdin and not self._process.stdin.closed:
            kill_programs(self.pid)
            kill_group(self.pid)
            self._process.stdin.close()
            os.close(self._pipe)
            if self._log_relay:
                self._log_relay.drain()
        return status

    def stop(self) -> None:
        self.shared.stopping = 1
        self._process.send_signal(signal.SIGTERM)

    def kill(self) -> bool:
        self.killed_at = self.killed_at or time.monotonic()
        if self.shared.running() and self._process.poll() is None:
            # Once it is stopped, it can neither start more programs nor record their deaths as its jobs' errors.
            self._process.send_signal(signal.SIGSTOP)
            kill_programs(self.pid)
        self._process.kill()
        return True


class ThreadChild(Child):
    can_be_killed = False

    def __init__(self, assignment: Assignment, client: Client) -> None:
        super().__init__(assignment)
        self.pid = os.getpid()
        self._role: Role | None = None
        self._status = 1
        run = keeping_shard(lambda: self._run(assignment, client))
        self._thread = threading.Thread(target=run, name=self.kind, daemon=True)
        self._thread.start()

    def _run(self, assignment: Assignment, client: Client) -> None:
        self._status = run_assignment(assignment, self.shared, client, lambda role: setattr(self, "_role", role))

    def _stacks(self) -> dict[int, str]:
        return stacks_here()

    def exit_status(self) -> int | None:
        # While a job's thread runs, the job must not be given to another worker.
        return None if self._thread.is_alive() or self.shared.running() else self._status

    def has_stopped_working(self) -> bool:
        return not self._thread.is_alive() or not self.shared.booted

    def stop(self) -> None:
        self.shared.stopping = 1
        if self._role:
            self._role.stop()

    def kill(self) -> bool:
        self.stop()
        return False
