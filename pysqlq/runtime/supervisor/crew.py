"""The children that a supervisor runs for one database. Only `prepare` and the heartbeats' thread wait for it."""

import functools
import logging
import secrets
import time
from dataclasses import dataclass, replace

from pysqlq.client import Client, parts_of
from pysqlq.client.publishing import conflicts
from pysqlq.config import WorkerSettings
from pysqlq.db.install.migrate import check_schema
from pysqlq.errors import ConfigError, PysqlqError, Refused
from pysqlq.execution.hooks import log_thread_error
from pysqlq.runtime.jitter import jittered
from pysqlq.runtime.role import Assignment, kind_of
from pysqlq.runtime.supervisor.aftermath import Aftermath
from pysqlq.runtime.supervisor.children import Child, ProcessChild, ThreadChild
from pysqlq.runtime.supervisor.heartbeats import Heartbeats
from pysqlq.runtime.supervisor.restart_policy import RestartPolicy
from pysqlq.runtime.supervisor.spares import Spares
from pysqlq.runtime.supervisor.watchdog import Watchdog
from pysqlq.runtime.vital_threads import VitalThreads
from pysqlq.runtime.wake_up import WakeUp
from pysqlq.runtime.worker.worker import WIND_DOWN_TIME
from pysqlq.tasks.recurring import load_recurring

log = logging.getLogger("pysqlq")

STOP_HOOK_TIME = 2.0
_DEREGISTER_TIME = 3.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 5.0


@dataclass(frozen=True)
class Mode:
    exit_on_complete: bool = False
    skip_recurring: bool = False
    single_process: bool = False


def _new_process_id() -> int:
    return secrets.randbelow(2**53 - 1) + 1  # An id this small is exact in any language's JSON.


class Crew:
    def __init__(self, client: Client, mode: Mode, wake_up: WakeUp) -> None:
        self._client = client
        parts = parts_of(client)
        self._connections = parts.connections
        self._settings = settings = client.settings
        self.shard = settings.shard
        self._mode = mode
        self._id = _new_process_id()
        self._wake_up = wake_up
        self._declarations = parts.publisher.declarations()
        self._fingerprint: str = self._declarations["fingerprint"]
        on_error = functools.partial(log_thread_error, parts.registry)
        self.heartbeats = Heartbeats(settings, self._id, self._fingerprint, wake_up.send, on_error)
        self._watchdog = Watchdog(settings, self.heartbeats.record_soon)
        self._children: list[Child] = []
        self._policies = [RestartPolicy(duty) for duty in settings.workers_to_run for _ in range(duty.processes)]
        self._policies += [RestartPolicy(duty) for duty in settings.dispatchers_to_run]
        self._spares = [] if mode.single_process else [Spares(duty) for duty in settings.workers_to_run]
        self._schedules = [] if mode.skip_recurring else load_recurring(parts.enqueuer, parts.registry)[0]
        self.is_prepared = self.has_begun = False
        self.trouble: PysqlqError | None = None  # This says why the database could not be prepared so far.
        self.is_stopping = False
        self._has_booted = False
        self._stopped_at = 0.0

    def prepare(self) -> None:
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
        self.is_prepared, self.trouble = True, None

    def keep_preparing(self) -> None:
        """For one of several shards, which may be down or not migrated yet while the others work."""
        pause = _FIRST_PAUSE
        while not (self.is_prepared or self.is_stopping):
            try:
                self.prepare()
            except PysqlqError as error:
                if str(error) != str(self.trouble):
                    log.error("this shard can't start, and will be tried again: %s", error)
                self.trouble = error
            self._wake_up.send()
            time.sleep(0 if self.is_prepared else jittered(pause, 0.5))
            pause = min(2 * pause, _LONGEST_PAUSE)

    def begin(self, threads: VitalThreads, *, is_late: bool) -> None:
        """The start of a shard that is late must not make a probe fail, as the others are at work."""
        log.info("started, on the %s", self._connections.pool.url)
        self.has_begun, self._has_booted = True, is_late
        self.heartbeats.watch_for_schedules = not self._mode.skip_recurring
        if self._mode.exit_on_complete:
            self.heartbeats.workers_to_complete = self._workers_at_work
        self.heartbeats.start(threads)

    def tend(self) -> None:
        self._reap()
        self._inspect()
        # Until then, another supervisor would take a dead worker for an orphan, and rerun its successes.
        if self.heartbeats.is_registered:
            self._start_missing_children()

    def _workers_at_work(self) -> set[int] | None:
        """The workers' ids, once every configured worker is at work."""
        workers = [policy.child for policy in self._policies if isinstance(policy.duty, WorkerSettings)]
        at_work = {
            child.process_id for child in workers if child and child.shared.registered and not child.shared.retiring
        }
        return at_work if len(at_work) == len(workers) else None

    def _start_missing_children(self) -> None:
        wants_scheduler = self._schedules or self.heartbeats.has_stored_schedules
        if wants_scheduler and not any(policy.duty is self._schedules for policy in self._policies):
            self._policies.append(RestartPolicy(self._schedules))
            self.heartbeats.watch_for_schedules = False
        for policy in self._all_policies():
            if policy.child and policy.child.shared.retiring:
                policy.child_ended(failed=False)
        due = [policy for policy in self._policies if policy.is_due()]
        due += filter(None, (spares.adjust(self.heartbeats.duties_with_suspects) for spares in self._spares))
        for policy in due:
            if not self.is_stopping:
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
        self.heartbeats.children = self._children = [*self._children, policy.child]

    def _reap(self) -> None:
        for child in self._children:
            status = child.exit_status()
            if status is None:
                continue
            shared, aftermath = child.shared, Aftermath(child)
            shared.close()
            self.heartbeats.children = self._children = [other for other in self._children if other is not child]
            self.heartbeats.record_soon(aftermath)
            for policy in self._all_policies():
                if policy.child is child and not self.is_stopping:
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
        self._watchdog.note_cancels(self.heartbeats.cancelled)
        # This is read before `pruned`, which the other thread writes first, so a fresh contact never hides a prune.
        contact = self.heartbeats.contact
        for child in self._children:
            if child.process_id in self.heartbeats.pruned and not child.killed_at:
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

    def problems(self) -> list[str]:
        """Why a liveness probe should fail."""
        problems = [problem for policy in self._policies if (problem := policy.problem(self._has_booted))]
        self._has_booted |= not problems
        problems += filter(None, [self.heartbeats.problem()])
        return [f'on the shard "{self.shard}", {problem}' if self.shard else problem for problem in problems]

    def stop(self) -> None:
        self._stopped_at = time.monotonic()
        for child in self._children:
            child.stop()

    def wind_down(self) -> bool:
        """Says whether any child is still worth waiting for. Once none is, it kills those that are left."""
        self._reap()
        self._inspect()
        overtime = time.monotonic() - self._stopped_at - WIND_DOWN_TIME
        for child in self._children:
            # Any other child can only be waiting on the database, and has nothing to finish.
            if overtime > (self._settings.shutdown_timeout + STOP_HOOK_TIME if child.kind == "worker" else 0):
                child.kill()
        if overtime > self._settings.shutdown_timeout + STOP_HOOK_TIME:
            return False
        return not all(isinstance(child, ThreadChild) and child.has_stopped_working() for child in self._children)

    def kill(self) -> None:
        for child in self._children:
            child.kill()

    def has_processes(self) -> bool:
        self._reap()
        return any(child.can_be_killed for child in self._children)

    def leave(self) -> None:
        for child in self._children:  # Only threads are left, and their jobs will end with this process in a moment.
            self.heartbeats.record_soon(Aftermath(child, has_exited=False))
        self.heartbeats.begin_to_finish(_DEREGISTER_TIME)
