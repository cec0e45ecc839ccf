"""A worker: the one thread that sends outcomes to the database and gets claims from it."""

import logging
import random
import resource
import sys
import time
from collections import deque

from pysqlq.client import Client, parts_of
from pysqlq.config import WorkerSettings
from pysqlq.execution.executor import Executor
from pysqlq.execution.outcomes import outcome
from pysqlq.runtime.reconnecting import ReconnectingConnection
from pysqlq.runtime.role import Assignment, Role
from pysqlq.runtime.shared_state import SharedState
from pysqlq.runtime.worker.job_threads import JobThreads
from pysqlq.runtime.worker.read_ahead import ReadAhead
from pysqlq.runtime.worker.work_calls import WorkCalls
from pysqlq.tasks.recurring import load_recurring

log = logging.getLogger("pysqlq")

_HAND_BACK_AFTER = 0.1
_GATHER_TIME = 0.001
_GATHER_TIME_WHEN_STOCKED = 0.008
_LONGEST_PAUSE_AFTER_FALSE_HINT = 0.02
# A call of this size, plus one of the largest outcomes, still fits MySQL's packet.
_MOST_OUTCOME_CHARACTERS = 1_000_000
_PAUSE_AFTER_FAILED_CLAIM = 2.0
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
        parts = parts_of(client)
        self._executor = Executor(parts.registry, self.settings, load_recurring(parts.enqueuer, parts.registry)[1])
        self._threads = JobThreads(self._executor, duty, self.settings.max_run_time, shared, self.wake_up)
        self._read_ahead = ReadAhead(duty.threads, duty.read_ahead)
        self._outcomes: deque[str] = deque()
        self._calls = WorkCalls(self.database, self.process_id, shared)
        self._held = 0  # This counts the claims that have no outcome yet.
        self._given = 0
        # Each entry is when a call's claims came, and the value of _given after them.
        self._arrivals: deque[tuple[float, int]] = deque()
        self._ended = 0
        self._stop_by: float | None = None
        self._more_may_be_ready = True  # This holds while each call is given all that it asks for.
        self._fruitless_pause = 0.0
        self._hinted = False
        self._claimed_at = 0.0
        self._log_period = (0.0, 0)

    def out_of_time(self) -> bool:
        if self.shared.stopping and self._stop_by is None:
            self._stop_by = time.monotonic() + self.settings.shutdown_timeout
        return self._stop_by is not None and (not self.shared.held or time.monotonic() > self._stop_by + WIND_DOWN_TIME)

    def run(self) -> None:
        duty = self._duty
        self.register(
            threads=duty.threads, queues=duty.queues, min_priority=duty.min_priority, max_priority=duty.max_priority
        )
        log.info("working on %s with %d threads", ", ".join(duty.queues), duty.threads)
        try:
            while self._step():
                pass
            self._calls.retry_set_aside(at_once=True)  # A job whose outcome is still missing now will run again.
        finally:
            self._threads.take_back()
            self._threads.stop()
            self._hints.close()
        self._sum_up()

    def _step(self) -> bool:
        now = time.monotonic()
        if now > self._log_period[0] + _LOG_PERIOD:
            self._sum_up()
        self._collect()
        self._calls.retry_set_aside()
        leaving = bool(self.shared.stopping or self.shared.retiring)
        if leaving or self._buffer_is_stale(now):
            self._hand_back()
        idle, ahead = self._room() if self._calls.may_claim and not leaving else (0, 0)

        if self._outcomes or (self._more_may_be_ready and idle + ahead > 0):
            self._work(idle, ahead)
        elif leaving:
            return self._wait_for_last_jobs(now)
        elif idle:
            self._poll(idle, ahead)
        else:
            self._sleep(_HAND_BACK_AFTER / 4 if self._threads.unstarted() else 0.25)
        return True

    def _collect(self) -> None:
        done = self._threads.done
        finished = [done.popleft() for _ in range(len(done))]
        if not finished:
            return
        outcomes = [result for result, _ in finished if result]
        durations = [seconds for _, seconds in finished if seconds is not None]
        if durations:
            self._read_ahead.ran(len(durations), sum(durations))
        self._outcomes.extend(outcomes)
        self._held -= len(outcomes)
        self._ended += len(outcomes)
        if self._duty.max_jobs or self._duty.max_memory:
            self._retire_if_past_limits()

    def _buffer_is_stale(self, now: float) -> bool:
        started = self._given - self._threads.unstarted()
        while self._arrivals and self._arrivals[0][1] <= started:
            self._arrivals.popleft()
        return bool(self._arrivals) and now - self._arrivals[0][0] > _HAND_BACK_AFTER

    def _hand_back(self) -> None:
        if claims := self._threads.take_back():
            self._outcomes.extend(outcome(claim.id, "released") for claim in claims)
            self._held -= len(claims)
            self._read_ahead.handed_back()

    def _room(self) -> tuple[int, int]:
        in_flight = self._threads.async_jobs.in_flight()
        spare = self._duty.threads - (self._held - in_flight)
        idle, ahead = max(spare, 0), self._read_ahead.amount(max(-spare, 0))
        most = idle + ahead
        if in_flight:
            most = min(most, self._threads.async_jobs.room() - self._threads.unstarted())
        if self._duty.max_jobs:
            most = min(most, self._duty.max_jobs - self._ended - self._held)
        return max(min(idle, most), 0), max(most - idle, 0)

    def _work(self, idle: int, ahead: int) -> int:
        outcomes, size = [], 0
        if sum(map(len, self._outcomes)) < _MOST_OUTCOME_CHARACTERS:
            outcomes = list(self._outcomes)
            self._outcomes.clear()
        while self._outcomes and size < _MOST_OUTCOME_CHARACTERS:
            outcomes.append(self._outcomes.popleft())
            size += len(outcomes[-1])
        sent_at = time.monotonic()
        claims = self._calls.work(outcomes, idle, ahead)
        self.shared.contact = sent_at
        self._held += len(claims)
        self.shared.held = self._held + len(self._outcomes)
        self._more_may_be_ready = len(claims) == idle + ahead or self._calls.last_call_failed
        self._read_ahead.received(idle + ahead, claims, time.monotonic() - sent_at)
        if claims and (self.shared.stopping or self.shared.retiring):
            self._outcomes.extend(outcome(claim.id, "released") for claim in claims)
            self._held -= len(claims)
        elif claims:
            self._given += len(claims)
            self._arrivals.append((time.monotonic(), self._given))
            self._threads.give(claims)
            self._claimed_at = time.monotonic()
            self._let_outcomes_gather()
        if claims or outcomes:
            self._hinted = False
            self._fruitless_pause = 0.0
        elif self._calls.last_call_failed:
            self._sleep(_PAUSE_AFTER_FAILED_CLAIM)
        return len(claims)

    def _let_outcomes_gather(self) -> None:
        """Lets outcomes gather for a moment, where that leaves no thread without work."""
        if (
            not self._more_may_be_ready and self._read_ahead.time_for(self._held) < _GATHER_TIME
        ):  # The jobs in hand will end sooner than another call would.
            self._sleep(_GATHER_TIME, until_done=self._held)
        elif (spare := self._held - self._duty.threads) > 1 and self._read_ahead.is_stocked(spare):
            self._sleep(_GATHER_TIME_WHEN_STOCKED, until_done=spare // 3 + 1)

    def _poll(self, idle: int, ahead: int) -> None:
        """Only reads, unless there is something to claim."""
        # Uneven, so that workers started together don't poll together.
        interval = self._duty.polling_interval * random.uniform(0.6, 1)
        if not self._hints.gives_hints:  # Jobs come in bursts, so the next look comes sooner just after a claim.
            interval = min(interval, max((time.monotonic() - self._claimed_at) / 8, interval / 10))
        elif self._hints.hears_every_change:  # Here waiting for a hint is itself a poll, and a cheaper one.
            interval = 5 * self._duty.polling_interval
        wait = self.database.call(lambda store: store.peek(self.process_id))
        if not self.settings.silence_polling:
            log.info("polled: %s", "jobs are ready" if wait == 0 else "nothing to do")
        if wait == 0:
            # Other workers are claiming the ready jobs, or they have just become waiters.
            if not self._work(idle, ahead):
                self._back_off(min(interval, self._duty.polling_interval))
            return
        if wait is not None:
            interval = min(wait, interval)
        if self._hinted:  # The hint was for nothing. A flood of jobs for other workers must not keep this one spinning.
            self._back_off(min(interval, _LONGEST_PAUSE_AFTER_FALSE_HINT))
        else:
            self._fruitless_pause = 0.0
        self._hinted = self._sleep(interval, for_hints=True)

    def _back_off(self, longest: float) -> None:
        self._sleep(min(self._fruitless_pause, longest))
        self._fruitless_pause = min(self._fruitless_pause * 2 + 0.0005, 60)

    def _sleep(self, timeout: float, *, for_hints: bool = False, until_done: int = 1) -> bool:
        """Returns whether the database hinted at new jobs."""
        self._threads.wake_worker_at = until_done
        hinted = len(self._threads.done) < until_done and (self._hints if for_hints else self.wake_up).wait(timeout)
        self._threads.wake_worker_at = 0
        return bool(hinted)

    def _wait_for_last_jobs(self, now: float) -> bool:
        if not self._held or self.out_of_time():
            return False
        if self._stop_by is not None and now >= self._stop_by:
            self._threads.async_jobs.cancel_all = True
            if not self._threads.async_jobs.in_flight():
                return False
        self._sleep(0.05)
        return True

    def _retire_if_past_limits(self) -> None:
        duty = self._duty
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        past_limits = (duty.max_jobs and self._ended >= duty.max_jobs) or (
            duty.max_memory and megabytes >= duty.max_memory
        )
        if past_limits and not self.shared.retiring:
            log.info("making way for a fresh worker, after %d jobs and at %.0f MB", self._ended, megabytes)
            self.shared.retiring = 1

    def _sum_up(self) -> None:
        """A line for each job would cost more than a short job does."""
        since, ended_before = self._log_period
        now = time.monotonic()
        jobs = self._ended - ended_before
        if jobs > _LINES_PER_PERIOD:
            log.info("ran %d jobs in %.1f s", jobs, now - since)
        self._executor.log_allowance = _LINES_PER_PERIOD if jobs <= _LINES_PER_PERIOD else 0
        self._log_period = (now, self._ended)
