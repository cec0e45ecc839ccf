"""The scheduler: works out ticks, and offers them to the database, which enqueues each at most once.

A round deals with one page of what is due. The database keeps the time of each stored schedule's next tick. The agenda
keeps that of each configured one, since two releases may configure the same name differently.
"""

import functools
import heapq
import logging
import math
import time
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from pysqlq.errors import ConnectionLost, DatabaseError, ScheduleError, Unreachable
from pysqlq.runtime.halving import send_in_halves
from pysqlq.runtime.role import Assignment, Role
from pysqlq.runtime.shared_state import SharedState
from pysqlq.schedule import Schedule
from pysqlq.store import Store
from pysqlq.values.records import FoundSchedule, ScheduleDefinition, Tick, iso, moment

log = logging.getLogger("pysqlq")

_PAGE_SIZE = 200
_CALL_CHARACTERS = 500_000  # This bounds the arguments in one call, which a server limits.
_SHORT_ABSENCE = 3.0  # A scheduler that was away for no longer than this still enqueues every tick.
_LONGEST_DELAY = 60.0  # A scheduler that is busy enqueues every tick, until it has fallen this far behind.
_RETRY_AFTER = 5


class Scheduler(Role):
    def __init__(self, assignment: Assignment, shared: SharedState, configured: list[ScheduleDefinition]) -> None:
        super().__init__(assignment, shared)
        self._configured = configured

    def run(self) -> None:
        self.register(schedules=[definition.name for definition in self._configured])
        ticker = Ticker(self.process_id, self._configured, self.settings.time_zone)
        self.database.call(ticker.review_stored)
        while not self.shared.stopping:
            self.wake_up.wait(self.database.call(ticker.round))


class _Plan(NamedTuple):
    tick: Tick
    first: int  # This is the first tick after those that are done with. Any from it to the offered one are skipped.


class Ticker:
    """One scheduler's rounds."""

    def __init__(self, process_id: int, configured: list[ScheduleDefinition], time_zone: str) -> None:
        self._process_id = process_id
        self._configured = {definition.name: definition for definition in configured}
        self._parse = functools.lru_cache(maxsize=10_000)(lambda text: Schedule(text, time_zone))
        self._agenda = sorted((0, name) for name in self._configured)  # This is a heap of (when to look, name).
        self._passed: dict[str, int] = {}  # This has each schedule's last tick that the database turned down.
        self._problems: dict[str, str] = {}
        self._last_page: dict[str, int] = {}
        self._present_since = 0.0
        self._last_round_ended = -math.inf

    def review_stored(self, store: Store) -> None:
        """Has each stored schedule looked at once, as its next tick may have been worked out for another time zone."""
        names = {row.definition.name for row in store.list_schedules() if row.stored}
        for name in names - self._configured.keys():
            heapq.heappush(self._agenda, (0, name))

    def round(self, store: Store) -> float:
        """Returns how long to sleep."""
        started = time.monotonic()
        now, next_stored_at = store.peek_schedules()
        if started - self._last_round_ended > _SHORT_ABSENCE:
            self._present_since = now
        has_work = (next_stored_at is not None and next_stored_at <= now) or self._is_due(now)
        if has_work:
            last_page, self._last_page = self._last_page, self._do_page(store, now)
            # The same page comes again if the database heeds none of it, as when this process has been pruned.
            has_work = self._last_page != last_page or self._is_due(now)
        self._last_round_ended = time.monotonic()
        # Ticks fall on whole seconds.
        return 0 if has_work else started + 1 - now % 1 - self._last_round_ended

    def _is_due(self, now: float) -> bool:
        return bool(self._agenda) and self._agenda[0][0] <= now

    def _do_page(self, store: Store, now: float) -> dict[str, int]:
        """Returns when to look at each of its schedules again."""
        names: list[str] = []
        while len(names) < _PAGE_SIZE and self._is_due(now):
            names.append(heapq.heappop(self._agenda)[1])
        try:
            found = store.find_schedules(names, _PAGE_SIZE)
            rows = [row for name, row in found.items() if row.stored or name in self._configured]
            next_times = self._tick(store, rows, now)
        except DatabaseError:
            for name in names:
                heapq.heappush(self._agenda, (0, name))
            raise
        for name in self._configured.keys() & names:
            heapq.heappush(self._agenda, (next_times.get(name, int(now) + _RETRY_AFTER), name))
        return next_times

    def _tick(self, store: Store, rows: list[FoundSchedule], now: float) -> dict[str, int]:
        plans, troubled = [], []
        for row in rows:
            definition = row.definition if row.stored else self._configured[row.definition.name]
            try:
                plans.append(self._plan(row._replace(definition=definition), now))
            except ScheduleError as error:
                troubled.append(self._put_off(Tick(definition, row.stored, None, 0), error, now))
        failures = send_in_halves(deque(self._calls(plans)), lambda call: self._offer(store, call, now))
        troubled += [self._put_off(plan.tick, failure, now) for plan, failure in failures]
        if troubled:
            store.tick_all(self._process_id, troubled)
        return {tick.definition.name: tick.next_at for tick in (*(plan.tick for plan in plans), *troubled)}

    def _plan(self, row: FoundSchedule, now: float) -> _Plan:
        """Chooses the last tick that was missed, or else the first that is due."""
        schedule = self._parse(row.definition.schedule)
        done = max(row.done_until, self._passed.get(row.definition.name, 0))
        first = schedule.after(done)
        if first > now:
            return _Plan(Tick(row.definition, row.stored, None, first), first)
        tick_at, next_at = first, schedule.after(first)
        missed_until = self._missed_until(now)
        if next_at <= missed_until:
            tick_at = schedule.latest(first, missed_until) or first
            next_at = schedule.after(tick_at)
        return _Plan(Tick(row.definition, row.stored, tick_at, next_at), first)

    def _missed_until(self, now: float) -> float:
        return max(self._present_since, now - _LONGEST_DELAY)

    def _calls(self, plans: list[_Plan]) -> Iterator[list[_Plan]]:
        """A schedule that has failed goes alone, so that it does not undo the call of the others each time."""
        call: list[_Plan] = []
        characters = 0
        for plan in plans:
            definition = plan.tick.definition
            if definition.name in self._problems:
                yield [plan]
                continue
            call.append(plan)
            characters += len(definition.args or "") + len(definition.options or "")
            if characters > _CALL_CHARACTERS:
                yield call
                call, characters = [], 0
        if call:
            yield call

    def _offer(self, store: Store, plans: list[_Plan], now: float) -> DatabaseError | None:
        # A configured schedule with no tick due has nothing to tell the database.
        ticks = [plan.tick for plan in plans if plan.tick.stored or plan.tick.tick_at is not None]
        try:
            job_ids = store.tick_all(self._process_id, ticks) if ticks else {}
        except (ConnectionLost, Unreachable):  # These are no fault of a schedule, and need a new connection.
            raise
        except DatabaseError as error:
            return error
        for plan in plans:
            self._note(plan, job_ids.get(plan.tick.definition.name), now)
        return None

    def _put_off(self, tick: Tick, error: Exception, now: float) -> Tick:
        name = tick.definition.name
        if self._problems.get(name) != str(error):
            log.error('recurring task "%s" was not enqueued, and will be tried again: %s', name, error)
        self._problems[name] = str(error)
        return tick._replace(tick_at=None, next_at=int(now) + _RETRY_AFTER)

    def _note(self, plan: _Plan, job_id: int | None, now: float) -> None:
        (name, *_, catch_up), tick_at = plan.tick.definition, plan.tick.tick_at
        self._problems.pop(name, None)
        if tick_at is None:
            return
        if job_id is None:
            self._passed[name] = tick_at
            is_missed = tick_at < min(self._missed_until(now), now - _SHORT_ABSENCE)
            if is_missed and catch_up is not None and now - tick_at > catch_up:
                log.warning('recurring task "%s": skipped the ticks since %s (see catch_up)', name, _iso(plan.first))
            return
        self._passed.pop(name, None)
        log.info('recurring task "%s": job %d for %s', name, job_id, _iso(tick_at))
        if plan.first < tick_at:
            log.warning('recurring task "%s": skipped the earlier ticks since %s', name, _iso(plan.first))


@functools.lru_cache(maxsize=64)
def _iso(epoch: int) -> str:
    return iso(moment(epoch))
