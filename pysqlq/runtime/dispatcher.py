"""A dispatcher: makes due jobs ready, clears old ones, repairs limits, and notes the totals for charts."""

import logging
import time

from pysqlq.config import DispatcherSettings
from pysqlq.runtime.role import Assignment, Role
from pysqlq.runtime.shared_state import SharedState
from pysqlq.store import Store

log = logging.getLogger("pysqlq")

_CLEAR_BATCH = 1000


class Dispatcher(Role):
    def __init__(self, assignment: Assignment, shared: SharedState, duty: DispatcherSettings) -> None:
        super().__init__(assignment, shared)
        self._duty = duty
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
        if now >= self._clear_at:
            keep_for = self.settings.clear_finished_jobs_after
            more = store.clear_finished(keep_for, _CLEAR_BATCH) == _CLEAR_BATCH
            # A backlog is cleared in at most half of the time, which leaves the rest to the workers.
            self._clear_at = now + (2 * (time.monotonic() - now) if more else min(max(keep_for / 10, 0.1), 10))
        if duty.concurrency_maintenance and now >= self._repair_at:
            if promoted := store.repair():
                log.info("maintenance let %d waiting jobs try for a slot", promoted)
            self._repair_at = now + duty.concurrency_maintenance_interval
        if now >= self._sample_at:
            store.sample(max((q.oldest_wait or 0.0 for q in store.list_queues(0)[0] if not q.paused), default=0.0))
            # The next sample is taken early in the database's next minute.
            self._sample_at = now + 60.5 - store.list_samples(0)[-1].taken_at % 60
        return 0 if dispatched == duty.batch_size else min(duty.polling_interval, self._clear_at - time.monotonic())
