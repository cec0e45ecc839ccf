"""The supervisor: one process, with one set of signals and one probe, and a crew for each database. It runs no jobs."""

import logging
import resource
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from pysqlq.client import Client, parts_of
from pysqlq.config import Settings
from pysqlq.errors import PysqlqError
from pysqlq.execution.hooks import fire_once_each, log_thread_error
from pysqlq.execution.log_records import shard_here
from pysqlq.runtime.green_threads import refuse_green_threads
from pysqlq.runtime.logs import follow_logging_changes
from pysqlq.runtime.stop_signals import on_stop
from pysqlq.runtime.supervisor.crew import STOP_HOOK_TIME, Crew, Mode
from pysqlq.runtime.supervisor.health import HealthFile
from pysqlq.runtime.vital_threads import ThreadDied, VitalThreads
from pysqlq.runtime.wake_up import WakeUp

T = TypeVar("T")
log = logging.getLogger("pysqlq")

_WAIT_FOR_SHARDS = 2.0  # A shard that takes longer to answer joins the others later.
_FILES_PER_CHILD = 10


class Supervisor:
    def __init__(self, clients: Sequence[Client], mode: Mode, notes: Sequence[str]) -> None:
        self._settings = [client.settings for client in clients]
        self._registries = [parts_of(client).registry for client in clients]
        self._mode = mode
        self._notes = notes
        self._wake_up = WakeUp()
        self._vital_threads = VitalThreads(self._wake_up)
        self._health = HealthFile()
        _allow_open_files(self._settings)
        self._crews = [Crew(client, mode, self._wake_up) for client in clients]
        self._stop_requested = self._quit_requested = False
        self._shutdown_timeout = max(settings.shutdown_timeout for settings in self._settings)
        # Often enough to kill slot holders in the last quarter of the threshold.
        self._tick = min(0.2, *(settings.process_alive_threshold / 10 for settings in self._settings))

    def run(self) -> None:
        """Call it in the main thread, which alone can handle signals."""
        refuse_green_threads(self._settings[0])
        self._prepare()
        fire_once_each(self._registries, "start")
        follow_logging_changes()
        refuse_green_threads(self._settings[0])  # A hook may have patched.
        for note in self._notes:
            log.warning("%s", note)
        self._handle_signals()
        try:
            self._begin_prepared(is_late=False)
            while not (self._stop_requested or self._is_complete()):
                self._vital_threads.check()
                self._spread_drain()
                self._begin_prepared(is_late=bool(self._at_work()))
                _each(self._at_work(), Crew.tend)
                problems = [problem for crew in self._at_work() for problem in crew.problems()]
                self._health.update(problems if self._at_work() else ["no shard has started yet"])
                self._wake_up.wait(self._tick)
        except ThreadDied as error:
            log_thread_error(self._registries[0], "the supervisor can't go on", error)
            raise PysqlqError(f"the supervisor stopped, as {error}") from error
        finally:
            was_asked = self._stop_requested
            self._shut_down()
        if not was_asked and len(self._at_work()) < len(self._crews):
            raise self._failure_to_start()

    def _prepare(self) -> None:
        if len(self._crews) == 1:
            _each(self._crews, Crew.prepare)
            return
        _each(self._crews, lambda crew: self._vital_threads.start("pysqlq-prepare", crew.keep_preparing))
        deadline = time.monotonic() + _WAIT_FOR_SHARDS
        while time.monotonic() < deadline and not all(crew.is_prepared or crew.trouble for crew in self._crews):
            self._wake_up.wait(deadline - time.monotonic())
        if all(crew.trouble for crew in self._crews):
            raise self._failure_to_start()

    def _failure_to_start(self) -> PysqlqError:
        troubles = [f'the shard "{crew.shard}" did not start: {crew.trouble}' for crew in self._crews if crew.trouble]
        return PysqlqError("; ".join(troubles) or "a shard started too late to do its work")

    def _at_work(self) -> list[Crew]:
        return [crew for crew in self._crews if crew.has_begun]

    def _begin_prepared(self, *, is_late: bool) -> None:
        prepared = [crew for crew in self._crews if crew.is_prepared and not crew.has_begun]
        _each(prepared, lambda crew: crew.begin(self._vital_threads, is_late=is_late))

    def _spread_drain(self) -> None:
        """A drain in one shard holds in all, and in any that the supervisor joins later, or joins again."""
        beats = [crew.heartbeats for crew in self._crews]
        if not beats[0].must_drain and any(each.is_draining for each in beats):
            log.info("draining: running jobs go on, and no more are claimed until this supervisor is restarted")
            for each in beats:
                each.must_drain = True

    def _is_complete(self) -> bool:
        """A job may enqueue on another shard, so all must have been quiet at one moment."""
        if not self._mode.exit_on_complete:
            return False
        looks = [crew.heartbeats.quiet for crew in self._crews if crew.has_begun or not crew.trouble]
        quiet = [each for each in looks if each]
        if len(quiet) < len(looks):
            return False
        return len(quiet) <= 1 or max(each.since for each in quiet) <= min(each.until for each in quiet)

    def _handle_signals(self) -> None:
        def stop(number: int, _frame: object) -> None:
            self._stop_requested = True
            self._quit_requested |= number == signal.SIGQUIT
            for crew in self._crews:
                crew.is_stopping = True

        signal.set_wakeup_fd(self._wake_up.sending_end, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)  # A handler is needed only so that the loop is woken.
        on_stop(stop, signal.SIGQUIT)

    def _shut_down(self) -> None:
        for crew in self._crews:
            crew.is_stopping = True
        crews, timeout = self._at_work(), self._shutdown_timeout
        log.info("stopping at once" if self._quit_requested else f"stopping; running jobs have {timeout:g} s to end")
        _each(crews, Crew.stop)
        while not self._quit_requested and any(_each(crews, Crew.wind_down)):
            self._health.update([])
            self._wake_up.wait(0.02)
        _each(crews, Crew.kill)
        while any(_each(crews, Crew.has_processes)):
            self._wake_up.wait(0.02)
        self._health.remove()
        hooks = threading.Thread(target=fire_once_each, args=(self._registries, "stop"), daemon=True)
        hooks.start()
        hooks.join(STOP_HOOK_TIME if self._quit_requested else max(timeout, STOP_HOOK_TIME))
        _each(crews, Crew.leave)
        _each(crews, lambda crew: crew.heartbeats.finish())
        log.info("stopped")


def _allow_open_files(shards: Sequence[Settings]) -> None:
    """The usual soft limit of 1,024 is too low for some thirty shards."""
    workers = sum(duty.processes for settings in shards for duty in settings.workers_to_run)
    # A worker may have a spare or a successor beside it, and a shard also has a dispatcher and a scheduler.
    wanted = _FILES_PER_CHILD * (2 * workers + 3 * len(shards))
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):  # A child that then can't be started says why.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))


def _each(crews: Sequence[Crew], action: Callable[[Crew], T]) -> list[T]:
    """What the action logs, and the threads that it starts, name the crew's shard."""
    results = []
    for crew in crews:
        token = shard_here.set(crew.shard)
        try:
            results.append(action(crew))
        finally:
            shard_here.reset(token)
    return results
