"""The scheduler: works out ticks, and offers each to the database, which enqueues it at most once."""

import functools
import itertools
import logging
import time

from pysqlq.errors import ConnectionLost, DatabaseError, ScheduleError, Unreachable
from pysqlq.records import ScheduleDefinition, ScheduleRow, iso, moment
from pysqlq.runtime.role import Assignment, Role
from pysqlq.runtime.shared_state import SharedState
from pysqlq.schedule import Schedule
from pysqlq.store import Store

log = logging.getLogger("pysqlq")

_POLL = 1.0
_SHORT_ABSENCE = 3.0  # A scheduler that was away for no longer than this still enqueues every tick.


class Scheduler(Role):
    def __init__(self, assignment: Assignment, shared: SharedState, configured: list[ScheduleDefinition]) -> None:
        super().__init__(assignment, shared)
        self._configured = {definition.name: definition for definition in configured}
        self._parse = functools.lru_cache(maxsize=10_000)(lambda text: Schedule(text, self.settings.time_zone))
        self._passed: dict[str, int] = {}  # This has each schedule's last tick that the database turned down.
        self._problems: dict[str, str] = {}
        self._last_round = 0.0

    def run(self) -> None:
        self.register(schedules=list(self._configured))
        while not self.shared.stopping:
            self.wake_up.wait(self.database.call(self._round))

    def _round(self, store: Store) -> float:
        """Returns how long to sleep."""
        rows = store.list_schedules()
        wake_at = (started := time.monotonic()) + _POLL
        for row in rows:
            name = row.definition.name
            if not row.stored and name not in self._configured:
                continue
            try:
                wake_at = min(wake_at, started + self._advance(store, row) - row.now)
                self._problems.pop(name, None)
            except (ConnectionLost, Unreachable):  # These are no fault of this schedule, and need a new connection.
                raise
            except (ScheduleError, DatabaseError) as error:
                if self._problems.get(name) != str(error):
                    log.error('recurring task "%s" was not enqueued, and will be tried again: %s', name, error)
                self._problems[name] = str(error)
        if rows:
            self._last_round = rows[0].now
        return wake_at - time.monotonic()

    def _advance(self, store: Store, row: ScheduleRow) -> int:
        """Offers what is due, and returns the next tick."""
        definition = row.definition if row.stored else self._configured[row.definition.name]
        name, schedule = definition.name, self._parse(definition.schedule)
        done = max(row.cursor_at, self._passed.get(name, 0))
        latest = schedule.latest(done, row.now)
        if latest is None:
            return schedule.after(max(done, row.now))
        first = schedule.after(done)
        ticks = [latest]
        if self._last_round and first >= row.now - _SHORT_ABSENCE:
            ticks = list(itertools.takewhile(latest.__ge__, schedule.following(done)))
        for tick in ticks:
            job_id = store.tick(self.process_id, definition, tick, stored=row.stored)
            if job_id is not None:
                log.info('recurring task "%s": job %d for %s', name, job_id, iso(moment(tick)))
                if first < ticks[0]:
                    log.warning('recurring task "%s": skipped the earlier ticks since %s', name, iso(moment(first)))
                continue
            self._passed[name] = tick
            if definition.catch_up is not None and row.now - tick > max(definition.catch_up, _SHORT_ABSENCE):
                log.warning('recurring task "%s": skipped the ticks since %s (see catch_up)', name, iso(moment(first)))
        return schedule.after(row.now)
