"""How a worker with idle places looks for jobs, and how long it waits between looks."""

import logging
import time
from collections.abc import Callable

from pysqlq.runtime.jitter import jittered
from pysqlq.runtime.reconnecting import ReconnectingConnection
from pysqlq.runtime.role import Role
from pysqlq.runtime.worker.lanes import Lane, Lanes
from pysqlq.runtime.worker.sleeper import Sleeper

log = logging.getLogger("pysqlq")

_LONGEST_PAUSE_AFTER_FALSE_HINT = 0.02
_SHORTEST_REST_WHILE_BUSY = 0.05
# A claim that got nothing may have kept jobs from the worker at their gate, so it rests this many times its duration.
_REST_AFTER_EMPTY_CLAIM = 4


class Poller:
    def __init__(
        self, role: Role, hints: ReconnectingConnection, lanes: Lanes, sleeper: Sleeper, polling_interval: float
    ) -> None:
        self._role = role
        self._hints = hints
        self._lanes = lanes
        self._sleeper = sleeper
        self._polling_interval = polling_interval
        self._fruitless_pause = 0.0
        self._hinted = False
        self._claimed_at = 0.0

    def had_work(self, *, claimed: bool) -> None:
        """A call has recorded outcomes or claimed jobs."""
        self._hinted = False
        self._fruitless_pause = 0.0
        if claimed:
            self._claimed_at = time.monotonic()

    def look_beside(self, busy_lane: Lane | None) -> None:
        """A worker that one lane keeps busy never polls, so it looks for the other's jobs between calls."""
        for lane in self._lanes.with_idle_places():
            if lane is not busy_lane and not lane.has_more and lane.rest_left(_SHORTEST_REST_WHILE_BUSY) <= 0:
                lane.has_more = self._peek([lane]) == 0

    def poll(self, lanes: list[Lane], claim: Callable[[Lane], int]) -> None:
        """Only reads, unless there is something to claim."""
        if self._lanes.is_behind_backlog(lanes[0]) and (rest := lanes[0].rest_left()) > 0:
            self._sleeper.sleep(min(rest, 0.25))
            return
        interval = self._interval()
        wait = self._peek(lanes)
        if not self._role.settings.silence_polling:
            log.info("polled: %s", "jobs are ready" if wait == 0 else "nothing to do")
        if wait == 0:
            started = time.monotonic()
            # If no lane gets any, other workers are claiming the ready jobs, or they have just become waiters.
            if not any(map(claim, lanes)):
                rest = _REST_AFTER_EMPTY_CLAIM * (time.monotonic() - started)
                self._fruitless_pause = max(self._fruitless_pause, rest)
                self._back_off(min(interval, self._polling_interval))
            return
        if wait is not None:
            interval = min(wait, interval)
        if self._hinted:  # The hint was for nothing. A flood of jobs for other workers must not keep this one spinning.
            self._back_off(min(interval, _LONGEST_PAUSE_AFTER_FALSE_HINT))
        else:
            self._fruitless_pause = 0.0
        self._hinted = self._sleeper.sleep(interval, for_hints=True)

    def _interval(self) -> float:
        interval = jittered(self._polling_interval, 0.6)
        if not self._hints.gives_hints:  # Jobs come in bursts, so the next look comes sooner just after a claim.
            return min(interval, max((time.monotonic() - self._claimed_at) / 8, interval / 10))
        if self._hints.hears_every_change:  # Here waiting for a hint is itself a poll, and a cheaper one.
            return 5 * self._polling_interval
        return interval

    def _peek(self, lanes: list[Lane]) -> float | None:
        options, started = lanes[0].options(0) if len(lanes) == 1 else None, time.monotonic()
        wait = self._role.database.call(lambda store: store.peek(self._role.process_id, options))
        for lane in lanes:
            lane.looked(time.monotonic() - started)
        return wait

    def _back_off(self, longest: float) -> None:
        self._sleeper.sleep(min(self._fruitless_pause, longest))
        self._fruitless_pause = min(self._fruitless_pause * 2 + 0.0005, 60)
