"""A worker: the one thread that sends outcomes to the database and gets claims from it."""

import logging
import threading
import time

from pysqlq.client import Client, parts_of
from pysqlq.client.running.completing import StoredCompleter
from pysqlq.client.running.relatives import StoredRelatives
from pysqlq.config import WorkerSettings
from pysqlq.execution.context import Services
from pysqlq.execution.executor import Executor
from pysqlq.execution.outcomes import outcome
from pysqlq.runtime.journal import CALL_BYTES, Journal
from pysqlq.runtime.reconnecting import ReconnectingConnection
from pysqlq.runtime.role import Assignment, Role
from pysqlq.runtime.shared_state import SharedState
from pysqlq.runtime.vital_threads import VitalThreads
from pysqlq.runtime.worker.async_jobs import AsyncJobs
from pysqlq.runtime.worker.job_entry import JobEntry
from pysqlq.runtime.worker.job_queries import JobQueries
from pysqlq.runtime.worker.job_threads import JobThreads
from pysqlq.runtime.worker.lanes import Lane, Lanes
from pysqlq.runtime.worker.poller import Poller
from pysqlq.runtime.worker.read_ahead import MOST_HELD
from pysqlq.runtime.worker.sleeper import Sleeper
from pysqlq.runtime.worker.stalls import Stalls
from pysqlq.runtime.worker.step_writer import StepWriter
from pysqlq.runtime.worker.unstarted import HAND_BACK_AFTER
from pysqlq.runtime.worker.wear import is_worn, peak_megabytes
from pysqlq.runtime.worker.work_calls import WorkCalls
from pysqlq.tasks.recurring import load_recurring
from pysqlq.values.records import Claim

log = logging.getLogger("pysqlq")

_GATHER_TIME = 0.001
_GATHER_TIME_WHEN_STOCKED = 0.008
_PAUSE_AFTER_FAILED_CLAIM = 2.0
_PULSE_PERIOD = 0.25
_LOG_PERIOD = 5.0
_LINES_PER_PERIOD = 50
# After shutdown_timeout: for cancelled async jobs to unwind, and the last outcomes to be written.
WIND_DOWN_TIME = 0.5


class Worker(Role):
    def __init__(self, assignment: Assignment, shared: SharedState, duty: WorkerSettings, client: Client) -> None:
        listen_url = assignment.settings.listen_url
        super().__init__(assignment, shared, listens=not listen_url)
        self._hints = self.database
        if listen_url:
            self._hints = ReconnectingConnection(
                self.settings, listen_url, self.wake_up, self.out_of_time, listens=True
            )
        self._duty = duty
        self._has_ended = threading.Event()
        parts = parts_of(client)
        self._declarations = parts.publisher.declarations()
        commands = load_recurring(parts.enqueuer, parts.registry)[1]
        queries = JobQueries(self.settings, self.process_id)
        self._vital_threads = VitalThreads(self.wake_up)
        services = Services(
            parts.registry,
            StoredRelatives(parts, queries.store),
            StepWriter(self.settings, self.process_id, self._vital_threads, self._has_ended.is_set),
            StoredCompleter(parts.connections, self.process_id),
        )
        self._executor = Executor(services, self.settings, commands, queries.judge_error)
        self._transactional_tasks = parts.registry.transactional_tasks()
        self._journal = Journal(shared)
        self._stalls = Stalls(_PULSE_PERIOD)
        entries = [JobEntry(shared, index, self._stalls) for index in range(duty.threads)]
        async_tasks = (name for name, task in parts.registry.by_name.items() if task.is_async)
        self._sleeper = Sleeper(self.wake_up, self._hints, self._count_unstarted)
        self._lanes = Lanes(duty, self.settings.process_alive_threshold, async_tasks, self._sleeper.job_ended)
        self._poller = Poller(self, self._hints, self._lanes, self._sleeper, duty.polling_interval)
        self._threads = JobThreads(
            self._executor, self._lanes.threads, entries, self._vital_threads, self._journal, self._sleeper.job_ended
        )
        self._async_jobs = AsyncJobs(
            self._executor,
            self._lanes.loop,
            shared,
            range(duty.threads, duty.threads + duty.async_jobs),
            self._vital_threads,
            self._journal,
            self._sleeper.job_ended,
        )
        self._calls = WorkCalls(self.database, self.process_id, shared)
        self._handed_back: list[str] = []
        self._kept = 0  # This counts all the claims that were not handed back.
        self._stop_by: float | None = None
        self._log_period = (0.0, 0)

    def out_of_time(self) -> bool:
        if self.shared.stopping and self._stop_by is None:
            self._stop_by = time.monotonic() + self.settings.shutdown_timeout
        return self._stop_by is not None and (not self.shared.held or time.monotonic() > self._stop_by + WIND_DOWN_TIME)

    def run(self) -> None:
        self._vital_threads.start("pysqlq-pulse", self._pulse)
        try:
            self._join()
            while self._step():
                pass
            self._calls.retry_set_aside(at_once=True)  # A job whose outcome is still missing now will run again.
        finally:
            for lane in self._lanes.all:
                lane.unstarted.take_back()
            self._threads.stop()
            self._hints.close()
            self._has_ended.set()
        self._sum_up()

    def _join(self) -> None:
        duty, fingerprint = self._duty, self._declarations["fingerprint"]
        is_another_release = fingerprint != self.assignment.fingerprint
        if is_another_release:  # The code has changed on disk since the supervisor loaded it.
            self.database.call(lambda store: store.publish(self._declarations | {"starting": True}))
        self.register(
            threads=duty.threads,
            queues=duty.queues,
            min_priority=duty.min_priority,
            max_priority=duty.max_priority,
            suspects=self.assignment.suspects,
            transactional=self._transactional_tasks,
            fingerprint=fingerprint if is_another_release else None,
        )
        doing = "running suspects from" if self.assignment.suspects == "only" else "working on"
        log.info("%s %s with %d threads", doing, ", ".join(duty.queues), duty.threads)

    def _pulse(self) -> None:
        """Shows that Python threads still get to run. It goes on for as long as any job does."""
        while not self._has_ended.is_set() or self.shared.running():
            self.shared.pulse = self._stalls.beat()
            self._async_jobs.note_hog()
            time.sleep(_PULSE_PERIOD)

    def _step(self) -> bool:
        now = time.monotonic()
        self._vital_threads.check()
        if now > self._log_period[0] + _LOG_PERIOD:
            self._sum_up()
        self._sleeper.forget_ends()
        has_outcomes = self._journal.added > self._journal.taken
        started = self._kept - self._count_unstarted()
        if not self.shared.retiring and is_worn(self._duty, started, check_memory=has_outcomes):
            log.info("making way for a fresh worker, after %d jobs and at %.0f MB", started, peak_megabytes())
            self.shared.retiring = 1
        if not self.shared.retiring and self._async_jobs.is_lost():
            log.warning("the event loop is blocked, though no job is on it; making way for a fresh worker")
            self.shared.retiring = 1
        self._calls.retry_set_aside()
        leaving = bool(self.shared.stopping or self.shared.retiring)
        for each in self._lanes.all:
            self._tend(each, leaving=leaving)

        outcomes = self._journal.take() if has_outcomes else []
        self._measure_room(may_claim=self._calls.may_claim and not leaving)
        lane = self._lanes.next_in_turn()
        if lane or outcomes or self._handed_back:
            lane = lane or self._lanes.likeliest()
            self._work(lane, outcomes)
            self._poller.look_beside(lane)
        elif leaving:
            return self._wait_for_last_jobs(now)
        elif idle_lanes := self._lanes.with_idle_places():
            self._poller.poll(idle_lanes, lambda each: self._work(each, []))
        else:
            self._sleeper.sleep(0.25)
        return True

    def _tend(self, lane: Lane, *, leaving: bool) -> None:
        """Notes the jobs that have ended, and hands back the claims that can't start in time."""
        lane.collect_run_times()
        claims = lane.unstarted.take_late()
        if claims or lane.was_late:
            lane.was_late = False
            lane.promise.missed()
        # A loop that is only busy will come to the claims that it has places for.
        is_overstocked = lane is self._lanes.threads or lane.held > lane.places or self._async_jobs.is_blocked()
        is_overdue = lane.unstarted.longest_wait() > HAND_BACK_AFTER and is_overstocked
        if (leaving or is_overdue) and (surplus := lane.unstarted.take_back()):
            lane.read_ahead.handed_back()
            claims += surplus
        lane.held -= len(claims)
        self._hand_back(claims)

    def _hand_back(self, claims: list[Claim]) -> None:
        self._handed_back += [outcome(claim.id, "released") for claim in claims]
        self._kept -= len(claims)

    def _count_unstarted(self) -> int:
        return sum([lane.unstarted.count() for lane in self._lanes.all])

    def _unrecorded(self) -> int:
        """The kept claims whose outcomes have not been taken for a call."""
        return self._kept - self._journal.taken

    def _measure_room(self, *, may_claim: bool) -> None:
        duty = self._duty
        most = max(MOST_HELD, duty.threads + duty.async_jobs) - self._unrecorded() - self._calls.set_aside
        if duty.max_jobs:
            most = min(most, duty.max_jobs - self._kept)
        if not may_claim or most < 0 or self._journal.untaken_bytes() > CALL_BYTES:
            most = 0
        self._lanes.threads.measure_room(most)
        self._lanes.loop.measure_room(0 if self._async_jobs.is_blocked() else most)

    def _work(self, lane: Lane | None, outcomes: list[str]) -> int:
        idle, ahead = (lane.idle, lane.ahead) if lane else (0, 0)
        start_within = lane.promise.seconds(reading_ahead=ahead > 0) if lane else 0
        outcomes, self._handed_back = outcomes + self._handed_back, []
        sent_at = time.monotonic()
        claims = self._calls.work(outcomes, idle, ahead, lane.options(start_within) if lane else None)
        seconds = time.monotonic() - sent_at
        self._journal.confirm()
        self.shared.contact = sent_at
        self._kept += len(claims)
        self.shared.held = self._unrecorded()
        if lane:
            lane.has_more = len(claims) == idle + ahead or self._calls.last_call_failed
            lane.promise.call_took(seconds)
            lane.read_ahead.received(idle + ahead, claims, seconds)
        if lane and claims:
            self._start(lane, claims, lane.promise.start_by(sent_at, start_within))
        if claims or outcomes:
            self._poller.had_work(claimed=bool(claims))
        elif self._calls.last_call_failed:
            self._sleeper.sleep(_PAUSE_AFTER_FAILED_CLAIM)
        return len(claims)

    def _start(self, lane: Lane, claims: list[Claim], start_by: float) -> None:
        if self.shared.stopping or self.shared.retiring:
            self._hand_back(claims)
            return
        self._lanes.was_given_jobs(lane)
        lane.give(claims, start_by)
        if lane is self._lanes.loop:
            self._async_jobs.wake()
        # Outcomes may gather for a moment, where that leaves no place without work.
        if not lane.has_more and lane.read_ahead.time_for(lane.held) < _GATHER_TIME:
            # The jobs in hand will end sooner than another call would.
            self._sleeper.sleep(_GATHER_TIME, until_done=lane.held)
        elif (spare := lane.held - lane.places) > 1 and lane.read_ahead.is_stocked(spare):
            self._sleeper.sleep(_GATHER_TIME_WHEN_STOCKED, until_done=spare // 3 + 1)

    def _wait_for_last_jobs(self, now: float) -> bool:
        if not self._unrecorded() or self.out_of_time():
            return False
        if self._stop_by is not None and now >= self._stop_by:
            self._async_jobs.cancel_all = True
            if not self._async_jobs.in_flight() and self._journal.added == self._journal.taken:
                return False
        self._sleeper.sleep(0.05)
        return True

    def _sum_up(self) -> None:
        """A line for each job would cost more than a short job does."""
        since, ended_before = self._log_period
        now, ended = time.monotonic(), self._journal.added
        jobs = ended - ended_before
        if jobs > _LINES_PER_PERIOD:
            log.info("ran %d jobs in %.1f s", jobs, now - since)
        self._executor.log_allowance = _LINES_PER_PERIOD if jobs <= _LINES_PER_PERIOD else 0
        self._log_period = (now, ended)
