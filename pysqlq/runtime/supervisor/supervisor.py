"""The supervisor: starts children, replaces them, and stops them. It runs no jobs."""

import functools
import logging
import secrets
import signal
import threading
import time
from dataclasses import dataclass, replace

from pysqlq.client import Client, parts_of
from pysqlq.client.publishing import conflicts
from pysqlq.config import WorkerSettings
from pysqlq.db.install.migrate import check_schema
from pysqlq.errors import ConfigError, PysqlqError, Refused
from pysqlq.execution.hooks import fire, log_thread_error
from pysqlq.runtime.green_threads import refuse_green_threads
from pysqlq.runtime.logs import follow_logging_changes
from pysqlq.runtime.role import Assignment, kind_of
from pysqlq.runtime.second_import import find_second_import
from pysqlq.runtime.stop_signals import on_stop
from pysqlq.runtime.supervisor.aftermath import Aftermath
from pysqlq.runtime.supervisor.children import Child, ProcessChild, ThreadChild
from pysqlq.runtime.supervisor.health import HealthFile
from pysqlq.runtime.supervisor.heartbeats import Heartbeats
from pysqlq.runtime.supervisor.restart_policy import RestartPolicy
from pysqlq.runtime.supervisor.spares import Spares
from pysqlq.runtime.supervisor.watchdog import Watchdog
from pysqlq.runtime.vital_threads import ThreadDied, VitalThreads
from pysqlq.runtime.wake_up import WakeUp
from pysqlq.runtime.worker.worker import WIND_DOWN_TIME
from pysqlq.tasks.recurring import load_recurring

log = logging.getLogger("pysqlq")

_STOP_HOOK_TIME = 2.0
_DEREGISTER_TIME = 3.0


@dataclass(frozen=True)
class Mode:
    exit_on_complete: bool = False
    skip_recurring: bool = False
    single_process: bool = False


def _new_process_id() -> int:
    return secrets.randbelow(2**53 - 1) + 1  # An id this small is exact in any language's JSON.


class Supervisor:
    def __init__(self, client: Client, mode: Mode) -> None:
        self._client = client
        parts = parts_of(client)
        self._registry, self._connections = parts.registry, parts.connections
        self._settings = settings = client.settings
        self._mode = mode
        self._id = _new_process_id()
        self._wake_up = WakeUp()
        self._vital_threads = VitalThreads(self._wake_up)
        self._declarations = parts.publisher.declarations()
        self._fingerprint: str = self._declarations["fingerprint"]
        on_error = functools.partial(log_thread_error, self._registry)
        self._heartbeats = Heartbeats(settings, self._id, self._fingerprint, self._wake_up.send, on_error)
        self._watchdog = Watchdog(settings, self._heartbeats.record_soon)
        self._health = HealthFile()
        self._children: list[Child] = []
        self._policies = [RestartPolicy(duty) for duty in settings.workers_to_run for _ in range(duty.processes)]
        self._policies += [RestartPolicy(duty) for duty in settings.dispatchers_to_run]
        self._spares = [] if mode.single_process else [Spares(duty) for duty in settings.workers_to_run]
        self._schedules = [] if mode.skip_recurring else load_recurring(parts.enqueuer, parts.registry)[0]
        self._has_booted = False
        self._stop_requested = self._quit_requested = False
        # Often enough to kill slot holders in the last quarter of the threshold.
        self._tick = min(0.2, settings.process_alive_threshold / 10)

    def run(self) -> None:
        """Call it in the main thread, which alone can handle signals."""
        refuse_green_threads(self._settings)
        self._prepare_database()
        fire(self._registry, "start")
        follow_logging_changes()
        refuse_green_threads(self._settings)  # A hook may have patched.
        for note in filter(None, [*self._settings.notes, find_second_import(self._client)]):
            log.warning("%s", note)
        self._handle_signals()
        log.info("started, on the %s", self._connections.pool.url)
        self._heartbeats.watch_for_schedules = not self._mode.skip_recurring
        if self._mode.exit_on_complete:
            self._heartbeats.workers_to_complete = self._workers_at_work
        self._heartbeats.start(self._vital_threads)
        try:
            while not (self._stop_requested or self._heartbeats.complete):
                self._vital_threads.check()
                self._reap()
                self._inspect()
                # Until then, another supervisor would take a dead worker for an orphan, and rerun its successes.
                if self._heartbeats.is_registered:
                    self._start_missing_children()
                self._write_health()
                self._wake_up.wait(self._tick)
        except ThreadDied as error:
            log_thread_error(self._registry, "the supervisor can't go on", error)
            raise PysqlqError(f"the supervisor stopped, as {error}") from error
        finally:
            self._shut_down()

    def _prepare_database(self) -> None:
        with self._connections.pool.connection() as connection:
            check_schema(connection)
        with self._connections.store() as store:
            if self._settings.app:
                store.publish(self._declarations | {"starting": True})
                for conflict in conflicts(store, self._declarations):
                    log.warning("%s", conflict)
            for definition in self._schedules:
                try:
                    store.put_schedule(definition, stored=False)
                except Refused as error:
                    raise ConfigError(f'recurring task "{definition.name}": {error}') from None
        self._client.close()

    def _handle_signals(self) -> None:
        def stop(number: int, _frame: object) -> None:
            self._stop_requested = True
            self._quit_requested |= number == signal.SIGQUIT

        signal.set_wakeup_fd(self._wake_up.sending_end, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)  # A handler is needed only so that the loop is woken.
        on_stop(stop, signal.SIGQUIT)

    def _workers_at_work(self) -> set[int] | None:
        """The workers' ids, once every configured worker is at work."""
        workers = [policy.child for policy in self._policies if isinstance(policy.duty, WorkerSettings)]
        at_work = {
            child.process_id for child in workers if child and child.shared.registered and not child.shared.retiring
        }
        return at_work if len(at_work) == len(workers) else None

    def _start_missing_children(self) -> None:
        wants_scheduler = self._schedules or self._heartbeats.has_stored_schedules
        if wants_scheduler and not any(policy.duty is self._schedules for policy in self._policies):
            self._policies.append(RestartPolicy(self._schedules))
            self._heartbeats.watch_for_schedules = False
        for policy in self._all_policies():
            if policy.child and policy.child.shared.retiring:
                policy.child_ended(failed=False)
        due = [policy for policy in self._policies if policy.is_due()]
        due += filter(None, (spares.adjust(self._heartbeats.duties_with_suspects) for spares in self._spares))
        for policy in due:
            if not self._stop_requested:
                self._start_child(policy)

    def _all_policies(self) -> list[RestartPolicy]:
        return [*self._policies, *(policy for spares in self._spares for policy in spares.policies)]

    def _start_child(self, policy: RestartPolicy) -> None:
        assignment = Assignment(_new_process_id(), self._id, self._settings, policy.duty, self._fingerprint)
        try:
            if self._mode.single_process:
                policy.child = ThreadChild(assignment, self._client)
            else:
                policy.child = ProcessChild(replace(assignment, suspects="only" if policy.is_spare else "never"))
        except OSError as error:
            log.error("a %s can't be started: %s", kind_of(policy.duty), error)
            policy.child_ended(failed=True)
            return
        self._heartbeats.children = self._children = [*self._children, policy.child]

    def _reap(self) -> None:
        for child in self._children:
            status = child.exit_status()
            if status is None:
                continue
            shared, aftermath = child.shared, Aftermath(child)
            shared.close()
            self._heartbeats.children = self._children = [other for other in self._children if other is not child]
            self._heartbeats.record_soon(aftermath)
            for policy in self._all_policies():
                if policy.child is child and not self._stop_requested:
                    # A job that kills its worker is dealt with in SQL, and must not slow the other jobs.
                    crashed_by_itself = (
                        aftermath.crashed and not shared.held and time.monotonic() < child.started_at + 5
                    )
                    pause = policy.child_ended(failed=not shared.booted or crashed_by_itself)
                    ending = f"exited with status {status}" if status >= 0 else f"ended on signal {-status}"
                    if policy.is_spare and not shared.retiring:
                        log.warning("%s, which ran suspects, %s", child, ending)
                    elif not shared.retiring:
                        log.warning("%s %s; starting another%s", child, ending, f" in {pause:g} s" if pause else "")

    def _inspect(self) -> None:
        self._watchdog.note_cancels(self._heartbeats.cancelled)
        # This is read before `pruned`, which the other thread writes first, so a fresh contact never hides a prune.
        contact = self._heartbeats.contact
        for child in self._children:
            if child.process_id in self._heartbeats.pruned and not child.killed_at:
                if child.kill():
                    log.warning("%s was given up for dead, and its jobs have gone to others; killed it", child)
                else:
                    child.shared.retiring = 1
            elif not child.shared.booted and time.monotonic() > child.started_at + self._settings.start_timeout:
                if not child.killed_at and child.can_be_killed:
                    log.error("%s did not start within start_timeout; killing it", child)
                    child.kill()
            else:
                any_is_retiring = any(each.shared.retiring for each in self._children)
                self._watchdog.inspect(child, contact, any_is_retiring=any_is_retiring)

    def _write_health(self) -> None:
        problems = [problem for policy in self._policies if (problem := policy.problem(self._has_booted))]
        self._has_booted |= not problems
        self._health.update([*problems, *filter(None, [self._heartbeats.problem()])])

    def _shut_down(self) -> None:
        self._stop_requested = True
        timeout = self._settings.shutdown_timeout
        log.info("stopping at once" if self._quit_requested else f"stopping; running jobs have {timeout:g} s to end")
        kill_at = time.monotonic() + timeout + WIND_DOWN_TIME + _STOP_HOOK_TIME
        for child in self._children:
            child.stop()
        while self._children and not self._quit_requested and time.monotonic() < kill_at:
            self._wake_up.wait(0.02)
            self._reap()
            self._inspect()
            self._health.update([])
            for child in self._children:
                if child.kind != "worker" and time.monotonic() > kill_at - timeout - _STOP_HOOK_TIME:
                    child.kill()  # It can only be waiting on the database, and has nothing to finish.
            if all(isinstance(child, ThreadChild) and child.has_stopped_working() for child in self._children):
                break
        for child in self._children:
            child.kill()
        while any(child.can_be_killed for child in self._children):
            self._wake_up.wait(0.02)
            self._reap()
        self._run_stop_hooks_and_leave()

    def _run_stop_hooks_and_leave(self) -> None:
        self._health.remove()
        hooks = threading.Thread(target=fire, args=(self._registry, "stop"), daemon=True)
        hooks.start()
        hooks.join(_STOP_HOOK_TIME if self._quit_requested else max(self._settings.shutdown_timeout, _STOP_HOOK_TIME))
        for child in self._children:  # Only threads are left, and their jobs will end with this process in a moment.
            self._heartbeats.record_soon(Aftermath(child, has_exited=False))
        self._heartbeats.finish(_DEREGISTER_TIME)
        log.info("stopped")
