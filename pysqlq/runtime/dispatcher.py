"""A dispatcher: makes due jobs ready, ends waits that are stuck, clears old jobs, and keeps the totals for charts."""

import logging
import math
import time
from collections.abc import Callable
from typing import Any

from pysqlq.config import DispatcherSettings, Settings
from pysqlq.runtime.role import Assignment, Role
from pysqlq.runtime.shared_state import SharedState
from pysqlq.store import Store
from pysqlq.values.health import longest_wait

log = logging.getLogger("pysqlq")

_SMALLEST_CLEARING = 1000
_LARGEST_CLEARING = 10_000  # The database deletes no more in one call.
_SAMPLED_WAITERS = 5000
_TALLIES_PER_CALL = 3000
_SWEEP_INTERVAL = 2.0
_RESTS_PER_PAGE = 50  # A sweep rests this many times as long as a page took, unless that changed some job.
_LONGEST_REST = 10.0
_LONGEST_CLEARING_INTERVAL = 3600.0


class Clearer:
    """Deletes old jobs at least twice as fast as others finish, and otherwise in at most half of the time."""

    def __init__(self, keep_for: float) -> None:
        self._keep_for = keep_for
        self._finished: int | None = None
        self._last_cleared = 0

    def clear(self, store: Store) -> float:
        """Makes one call, and returns how long to wait before the next."""
        started = time.monotonic()
        finished = store.list_samples(0)[-1].finished
        # Sized by the workers' progress, a call grows with whatever delays it, such as a loaded machine or a busy lock.
        wanted = 0 if self._finished is None else 2 * (finished - self._finished)
        size = min(max(wanted, _SMALLEST_CLEARING), _LARGEST_CLEARING)
        cleared = store.clear_finished(self._keep_for, size)
        self._finished = finished
        # Jobs with many steps also cut a page short, so a short one is the last only if it is half the one before.
        is_last = cleared < size and 2 * cleared <= self._last_cleared
        self._last_cleared = 0 if is_last else cleared
        if is_last:
            return min(max(self._keep_for / 10, 0.1), 10)
        return 0 if wanted > _SMALLEST_CLEARING else time.monotonic() - started


class Sweep:
    """Goes through the pages of an operation again and again, with `interval` seconds between the passes."""

    def __init__(self, do_page: Callable[[Store, Any], tuple[int, Any]], interval: float = _SWEEP_INTERVAL) -> None:
        self._do_page = do_page
        self._interval = interval
        self._after: object = None
        self.due_at = time.monotonic() + _SWEEP_INTERVAL

    def go_on(self, store: Store) -> int:
        """Does a page if one is due, and returns how many jobs changed."""
        started = time.monotonic()
        if started < self.due_at:
            return 0
        changed, self._after = self._do_page(store, self._after)
        ended = time.monotonic()
        rest = min((ended - started) * (1 if changed else _RESTS_PER_PAGE), _LONGEST_REST)
        self.due_at = ended + max(rest, self._interval if self._after is None else 0)
        return changed


def _clearing_of_ended_jobs(settings: Settings) -> Sweep:
    """A pass reads every such job, so it is made only a few times in the shortest period for which one is kept."""
    ages = settings.clear_cancelled_jobs_after, settings.clear_failed_jobs_after
    shortest = min((age for age in ages if age is not None), default=math.inf)
    interval = min(max(shortest / 10, _SWEEP_INTERVAL), _LONGEST_CLEARING_INTERVAL)
    sweep = Sweep(lambda store, after_id: store.clear_ended(*ages, after_id), interval)
    if shortest == math.inf:
        sweep.due_at = math.inf
    return sweep


class Dispatcher(Role):
    def __init__(self, assignment: Assignment, shared: SharedState, duty: DispatcherSettings) -> None:
        super().__init__(assignment, shared)
        self._duty = duty
        self._clearer = Clearer(self.settings.clear_finished_jobs_after)
        self._waits, self._places = Sweep(Store.break_waits), Sweep(Store.offer_places)
        self._ended = _clearing_of_ended_jobs(self.settings)
        self._dispatch_until = 0.0
        self._clear_at = self._repair_at = self._sample_at = time.monotonic()

    def run(self) -> None:
        self.register()
        while not self.shared.stopping:
            self.wake_up.wait(self.database.call(self._round))

    def _round(self, store: Store) -> float:
        """Returns how long to sleep."""
        duty, now = self._duty, time.monotonic()
        dispatched = store.dispatch(duty.batch_size)
        if not self.settings.silence_polling:
            log.info("polled: %d jobs were due", dispatched)
        more_are_due = dispatched == duty.batch_size or store.follow_up() > 0
        # Dispatching folds a page of tallies too, which is too few only when each call for work has many tasks.
        more_to_fold = store.fold_tallies(_TALLIES_PER_CALL) == _TALLIES_PER_CALL
        if now >= self._clear_at and not (more_are_due and now < self._dispatch_until):
            started = time.monotonic()
            pause = self._clearer.clear(store)
            ended = time.monotonic()
            self._clear_at = ended + pause
            # While both have a backlog, dispatching gets as much time as clearing.
            self._dispatch_until = ended + (ended - started)
        if broken := self._waits.go_on(store):
            log.info("%d jobs were in a circle of waits, or came after a batch that a failure holds up", broken)
            self._waits.due_at = now  # The next job in that order may be in a circle too.
        self._places.go_on(store)
        self._ended.go_on(store)
        if duty.concurrency_maintenance and now >= self._repair_at:
            if promoted := store.repair():
                log.info("maintenance let %d waiting jobs try for a slot", promoted)
            self._repair_at = now + duty.concurrency_maintenance_interval
        if now >= self._sample_at:
            store.sample(longest_wait(store.survey_queues(0, _SAMPLED_WAITERS)[0]))
            # The next sample is taken early in the database's next minute.
            self._sample_at = now + 60.5 - store.list_samples(0)[-1].taken_at % 60
        due_at = min(self._clear_at, self._waits.due_at, self._places.due_at, self._ended.due_at)
        return 0 if more_are_due or more_to_fold else min(duty.polling_interval, due_at - time.monotonic())
