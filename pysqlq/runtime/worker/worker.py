"""A worker: the one thread that sends outcomes to the database and gets claims from it."""

import logging
import threading
import time

from pysqlq.client import Client, parts_of
from pysqlq.client.running.completing import StoredCompleter
from pysqlq.client.running.relatives import StoredRelatives
from pysqlq.config import WorkerSettings
from pysqlq.db.url import parse_url
from pysqlq.execution.executor import Executor
from pysqlq.execution.outcomes import any_pauses_key, outcome
from pysqlq.execution.seats import Seats
from pysqlq.execution.services import Host, Services
from pysqlq.runtime.journal import CALL_BYTES, Journal
from pysqlq.runtime.role import Assignment, Role
from pysqlq.runtime.shared_state import SharedState
from pysqlq.runtime.vital_threads import VitalThreads
from pysqlq.runtime.worker.async_jobs import AsyncJobs
from pysqlq.runtime.worker.job_entry import JobEntry
from pysqlq.runtime.worker.job_queries import JobQueries
from pysqlq.runtime.worker.job_threads import JobThreads
from pysqlq.runtime.worker.lane import Lane
from pysqlq.runtime.worker.listener import Listener
from pysqlq.runtime.worker.pacing import LONGEST_NAP, PAUSE_AFTER_FAILED_CLAIM, Pacing
from pysqlq.runtime.worker.poller import Poller
from pysqlq.runtime.worker.sleeper import Sleeper
from pysqlq.runtime.worker.stalls import Stalls
from pysqlq.runtime.worker.step_writer import StepWriter
from pysqlq.runtime.worker.wear import is_worn, peak_megabytes
from pysqlq.runtime.worker.work_calls import WorkCalls
from pysqlq.tasks.recurring import load_recurring
from pysqlq.values.records import Claim

log = logging.getLogger("pysqlq")

_PULSE_PERIOD = 0.25
_LOG_PERIOD = 5.0
_LINES_PER_PERIOD = 50
# After shutdown_timeout: for cancelled async jobs to unwind, and the last outcomes to be written.
WIND_DOWN_TIME = 0.5


class Worker(Role):
    def __init__(self, assignment: Assignment, shared: SharedState, duty: WorkerSettings, client: Client) -> None:
        listen_url = assignment.settings.listen_url
        urls = listen_url, assignment.settings.database
        if listen_url and any(parse_url(url).dialect != "postgres" for url in urls):
            log.warning("listen_url is not used, as only PostgreSQL sends notifications")
            listen_url = None
        super().__init__(assignment, shared, listens=not listen_url)
        self._hints = Listener(self) if listen_url else self.database
        self._duty = duty
        self._has_ended = threading.Event()
        parts = parts_of(client)
        self._declarations = parts.publisher.declarations()
        commands = load_recurring(parts.enqueuer, parts.registry)[1]
        queries = JobQueries(self.settings, self.process_id)
        self._vital_threads = VitalThreads(self.wake_up)
        services = Services(
            parts.registry,
            StoredRelatives(parts.registry.codec, parts.connections.bound(parts.batches.get), queries.store),
            StepWriter(self.settings, self.process_id, self._vital_threads, self._has_ended.is_set),
            StoredCompleter(parts.connections, self.process_id),
            Host(self.process_id, parts.connections.settings.database, Seats(duty.threads), Seats(duty.async_jobs)),
        )
        self._executor = Executor(services, self.settings, commands, queries.judge_error)
        self._transactional_tasks = parts.registry.transactional_tasks()
        self._journal = Journal(shared)
        self._stalls = Stalls(_PULSE_PERIOD)
        entries = [JobEntry(shared, index, self._stalls) for index in range(duty.threads)]
        async_tasks = sorted(name for name, task in parts.registry.by_name.items() if task.is_async)
        self._sleeper = Sleeper(self.wake_up, self._hints, self._count_unstarted)
        self._pacing = pacing = Pacing[Lane](duty, self.settings.process_alive_threshold)
        on_end, vital, journal = self._sleeper.job_ended, self._vital_threads, self._journal
        self._thread_lane = Lane(duty.threads, {"except": async_tasks} if async_tasks else {}, pacing, on_end)
        self._loop_lane = Lane(duty.async_jobs, {"only": async_tasks}, pacing, on_end)
        pacing.add(self._thread_lane)
        if async_tasks:
            pacing.add(self._loop_lane)
        self._poller = Poller(self, self._hints, pacing, self._sleeper)
        JobThreads(self._executor, self._thread_lane, journal).start(vital, entries)
        loop_entries = range(duty.threads, duty.threads + duty.async_jobs)
        self._async_jobs = AsyncJobs(self._executor, self._loop_lane, shared, loop_entries, vital, journal)
        self._calls = WorkCalls(self.database, self.process_id, shared)
        self._handed_back: list[str] = []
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
            while self._round():
                pass
            self._calls.retry_set_aside(at_once=True)  # A job whose outcome is still missing now will run again.
        finally:
            for lane in self._pacing.lanes:
                lane.take_back()
            self._thread_lane.end_waits()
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
            workflows=True,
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

    def _round(self) -> bool:
        pacing, now = self._pacing, time.monotonic()
        self._vital_threads.check()
        if now > self._log_period[0] + _LOG_PERIOD:
            self._sum_up()
        self._sleeper.forget_ends()
        has_outcomes = self._journal.untaken_bytes() > 0
        started = pacing.kept - self._count_unstarted()
        if not self.shared.retiring and is_worn(self._duty, started, check_memory=has_outcomes):
            log.info("making way for a fresh worker, after %d jobs and at %.0f MB", started, peak_megabytes())
            self.shared.retiring = 1
        if not self.shared.retiring and self._async_jobs.is_lost():
            log.warning("the event loop is blocked, though no job is on it; making way for a fresh worker")
            self.shared.retiring = 1
        if self.shared.is_relieved:
            self.shared.retiring = 1
        self._calls.retry_set_aside()
        leaving = bool(self.shared.stopping or self.shared.retiring)
        for each in pacing.lanes:
            self._tend(each, leaving=leaving)

        outcomes = self._journal.take() if has_outcomes else []
        pacing.took_outcomes(len(outcomes))
        is_backed_up = has_outcomes and self._journal.untaken_bytes() > CALL_BYTES
        # Other workers learn of a pause at the commit, which a claim would put off while it parked the key's backlog.
        is_pausing = any_pauses_key(outcomes)
        pacing.measure_room(
            may_claim=self._calls.may_claim and not (leaving or is_backed_up or is_pausing),
            set_aside=self._calls.set_aside,
            blocked=self._loop_lane if self._async_jobs.is_blocked() else None,
        )
        lane = pacing.next_in_turn()
        if lane or outcomes or self._handed_back:
            lane = lane or pacing.likeliest()
            self._work(lane, outcomes)
            for other in pacing.due_for_look(beside=lane):
                self._poller.look([other])
        elif leaving:
            return self._wait_for_last_jobs(now)
        elif idle_lanes := pacing.idle_lanes():
            self._poller.poll(idle_lanes, lambda each: self._work(each, []))
        else:
            self._sleeper.sleep(LONGEST_NAP)
        return True

    def _tend(self, lane: Lane, *, leaving: bool) -> None:
        """Notes the jobs that have ended, and hands back the claims that can't start in time."""
        if lane.run_times:
            self._pacing.ran(lane, [lane.run_times.popleft() for _ in range(len(lane.run_times))])
        late = lane.take_late()
        if late or lane.was_late:
            lane.was_late = False
            self._pacing.missed_promise(lane)
        is_live_loop = lane is self._loop_lane and not self._async_jobs.is_blocked()
        is_overdue = self._pacing.is_overdue(lane, lane.longest_wait(), is_live_loop=is_live_loop)
        surplus = lane.take_back() if leaving or is_overdue else []
        late += [lane.recalled.popleft() for _ in range(len(lane.recalled))]
        if late or surplus:
            self._hand_back(lane, late + surplus, is_stalled=bool(surplus))

    def _hand_back(self, lane: Lane, claims: list[Claim], *, is_stalled: bool) -> None:
        self._handed_back += [outcome(claim.id, "released") for claim in claims]
        self._pacing.handed_back(lane, len(claims), is_stalled=is_stalled)

    def _count_unstarted(self) -> int:
        return sum([lane.count_unstarted() for lane in self._pacing.lanes])

    def _work(self, lane: Lane | None, outcomes: list[str]) -> int:
        pacing = self._pacing
        idle, ahead, promise = (lane.idle, lane.ahead, pacing.promise(lane)) if lane else (0, 0, 0)
        outcomes, self._handed_back = outcomes + self._handed_back, []
        sent_at, self.shared.asked_for = time.monotonic(), idle + ahead
        claims = self._calls.work(outcomes, idle, ahead, lane.options(promise) if lane else None)
        pacing.called(lane, len(outcomes), claims, time.monotonic() - sent_at, has_failed=self._calls.last_call_failed)
        self.shared.set_aside = self._calls.set_aside
        self._journal.confirm()
        self.shared.contact = sent_at
        self.shared.held, self.shared.claims = pacing.kept - pacing.reported, pacing.kept
        self.shared.asked_for = 0
        if lane and claims:
            self._start(lane, claims, pacing.start_by(sent_at, promise))
        elif not outcomes and self._calls.last_call_failed:
            self._sleeper.sleep(PAUSE_AFTER_FAILED_CLAIM)
        return len(claims)

    def _start(self, lane: Lane, claims: list[Claim], start_by: float) -> None:
        if self.shared.stopping or self.shared.retiring:
            self._hand_back(lane, claims, is_stalled=False)
            return
        lane.give(claims, start_by)
        if lane is self._loop_lane:
            self._async_jobs.wake()
        if gathering := self._pacing.gathering(lane):
            self._sleeper.sleep(gathering[0], until_done=gathering[1])

    def _wait_for_last_jobs(self, now: float) -> bool:
        if self._pacing.kept == self._pacing.reported or self.out_of_time():
            return False
        if self._stop_by is not None and now >= self._stop_by:
            self._async_jobs.cancel_all = True
            if not self._async_jobs.in_flight() and not self._journal.untaken_bytes():
                return False
        self._sleeper.sleep(0.05)
        return True

    def _sum_up(self) -> None:
        """A line for each job would cost more than a short job does."""
        since, ended_before = self._log_period
        now, ended = time.monotonic(), self._pacing.reported
        jobs = ended - ended_before
        if jobs > _LINES_PER_PERIOD:
            log.info("ran %d jobs in %.1f s", jobs, now - since)
        self._executor.log_allowance = _LINES_PER_PERIOD if jobs <= _LINES_PER_PERIOD else 0
        self._log_period = (now, ended)
