"""The start of a supervisor's child: `python -m pysqlq.runtime.child`, with its assignment on standard input."""

import faulthandler
import gc
import logging
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from pysqlq.client import Client, parts_of
from pysqlq.config import DispatcherSettings, Settings, WorkerSettings
from pysqlq.db.waiting import readable
from pysqlq.errors import PysqlqError
from pysqlq.execution.hooks import fire, log_thread_error
from pysqlq.execution.log_records import name_shard_of_process
from pysqlq.runtime.app import chosen_clients, import_all, load_app
from pysqlq.runtime.dispatcher import Dispatcher
from pysqlq.runtime.green_threads import refuse_green_threads
from pysqlq.runtime.log_relay import send_records
from pysqlq.runtime.logs import configure_logging, follow_logging_changes
from pysqlq.runtime.programs import kill_group, kill_programs
from pysqlq.runtime.reconnecting import GaveUp
from pysqlq.runtime.role import Assignment, Role, kind_of
from pysqlq.runtime.scheduler import Scheduler
from pysqlq.runtime.shared_state import STACKS, SharedState
from pysqlq.runtime.stop_signals import on_stop
from pysqlq.runtime.worker.work_calls import StaleWorker
from pysqlq.runtime.worker.worker import Worker

log = logging.getLogger("pysqlq")

# A child starts with these blocked. During its imports one would give a traceback, and the other a core dump.
HELD_BACK_SIGNALS = (signal.SIGINT, signal.SIGQUIT)


def run_assignment(
    assignment: Assignment, shared: SharedState, client: Client | None, on_ready: Callable[[Role], object]
) -> int:
    """Runs the assignment to its end, in a child or, under --single-process, in a thread. Returns an exit status."""
    duty = assignment.duty
    role: Role
    if isinstance(duty, WorkerSettings):
        assert client is not None
        fire(parts_of(client).registry, "worker_start")
        follow_logging_changes()
        refuse_green_threads(assignment.settings)
        role = Worker(assignment, shared, duty, client)
    else:
        role = (
            Dispatcher(assignment, shared, duty)
            if isinstance(duty, DispatcherSettings)
            else Scheduler(assignment, shared, duty)
        )
    on_ready(role)
    shared.booted = 1
    try:
        with suppress(GaveUp):
            if not shared.stopping:
                role.run()
        shared.left_cleanly = 1
    except StaleWorker:
        log.warning("this worker was given up for dead, and its jobs have gone to others; stopping")
        shared.left_cleanly = 1
        return 1
    except Exception as error:
        log_thread_error(parts_of(client or Client()).registry, f"the {kind_of(duty)} stopped on an error", error)
        return 1
    finally:
        role.database.close()
    if client and isinstance(duty, WorkerSettings):
        fire(parts_of(client).registry, "worker_stop")
    return 0


def exit_now(status: int) -> NoReturn:
    """Without waiting for threads, which may still be running jobs."""
    logging.shutdown()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(status)


def _follow_parent(pipe: int) -> None:
    # Nothing is written to the pipe, so it becomes readable only when the supervisor is gone.
    # It must never be read: on many versions of Linux even a read that waits would set off its signal.
    while not readable(3600, pipe):
        pass
    kill_group(os.getpid())


def _handle_signals(role: Role) -> None:
    signal.set_wakeup_fd(role.wake_up.sending_end, warn_on_full_buffer=False)
    on_stop(lambda *_: role.stop())
    if isinstance(role, Worker):  # This works even while a job holds the GIL.
        faulthandler.register(signal.SIGQUIT, role.shared.descriptors[STACKS])
    os.register_at_fork(after_in_child=_forget_signals)


def _forget_signals() -> None:
    """In a process that a job forks, TERM must end that process, not stop the worker through the shared state."""
    signal.set_wakeup_fd(-1)
    on_stop(signal.SIG_DFL, signal.SIGQUIT)


def _load_worker(settings: Settings) -> Client:
    assert settings.app
    name_shard_of_process(settings.shard)
    try:
        client = chosen_clients(load_app(settings.app), settings.shard)[0]
        parts_of(client).connections.use_settings(settings)
        import_all(settings.imports)
    finally:
        configure_logging("worker", settings.log_format)
    return client


def main() -> NoReturn:
    gc.freeze()  # What has been imported stays to the end, and collecting it would be most of the cost of exiting.
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Until the child can claim, it has nothing to finish.
    signal.signal(signal.SIGQUIT, signal.SIG_IGN)  # If this goes to every process, the supervisor acts on it.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, HELD_BACK_SIGNALS)
    try:
        assignment, descriptors, parent_pipe, log_pipe, sys.path[:] = pickle.load(sys.stdin.buffer)
    except EOFError:
        exit_now(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor in (*descriptors, parent_pipe):
        os.set_inheritable(descriptor, False)
    shared = SharedState(descriptors)
    threading.Thread(target=_follow_parent, args=(parent_pipe,), name="pysqlq-parent", daemon=True).start()

    client = None
    try:
        if isinstance(assignment.duty, WorkerSettings):
            client = _load_worker(assignment.settings)
        else:
            send_records(log_pipe)
        status = run_assignment(assignment, shared, client, _handle_signals)
    except PysqlqError as error:
        log.error("%s", error)
        status = 1
    if shared.running():
        kill_programs(os.getpid())
    if shared.held or status:
        exit_now(status)
    # No job is running, so the application's exit handlers may run; but its leftover threads must not hold us.
    signal.signal(signal.SIGALRM, lambda *_: exit_now(0))
    signal.alarm(2)
    sys.exit(0)


if __name__ == "__main__":
    main()
