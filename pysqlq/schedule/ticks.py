"""When a schedule ticks. croniter finds the dates; zones are applied here, as it fires twice in a repeated hour."""

import bisect
import functools
import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from pysqlq.errors import ScheduleError, suggest
from pysqlq.schedule.cron import Cron, parse_cron
from pysqlq.schedule.days import next_day
from pysqlq.schedule.english import english_to_cron

MAX_LENGTH = 255
_DAY = 86400
_WORD = re.compile(r" (?:(?:in|on) )?(\S+?)(?=,?(?: |$))")
_ENGLISH = re.compile(r"[a-z]|\d+(?::\d| ?[ap]m\b)|.* every ", re.IGNORECASE)
_PLAINLY_A_ZONE = re.compile(r"[A-Za-z][\w+-]*(?:/[A-Za-z][\w+-]*)+|(?i:utc|gmt|z)|[+-]\d\d:?\d\d", re.ASCII)
_SEASONAL_ZONE = re.compile(r"\b(?:[A-Z][SD]T|(?:AK|[ACEW]E|NZ|SA)[SD]T|[CEMP]T|BRT|HKT|SGT)$")

# Some systems keep these in a package that is seldom installed. Each has the clock of the zone beside it.
_OLDER_NAMES = {
    "CET": "Europe/Brussels",
    "MET": "Europe/Brussels",
    "EET": "Europe/Athens",
    "WET": "Europe/Lisbon",
    "EST": "America/Panama",
    "MST": "America/Phoenix",
    "HST": "Pacific/Honolulu",
    "EST5EDT": "America/New_York",
    "CST6CDT": "America/Chicago",
    "MST7MDT": "America/Denver",
    "PST8PDT": "America/Los_Angeles",
}


def find_zone(name: str) -> tzinfo:
    if name.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if offset := re.fullmatch(r"([+-])(0\d|1[0-4]):?([0-5]\d)", name, re.ASCII):
        return timezone(int(offset[1] + "1") * timedelta(hours=int(offset[2]), minutes=int(offset[3])))
    if not name.isascii() or name.lower() not in _zone_names():
        raise ScheduleError(f'"{name}" is not a known time zone{suggest(name, _zone_names().values())}')
    return ZoneInfo(_zone_names()[name.lower()])


@functools.cache
def _zone_names() -> dict[str, str]:
    names = available_timezones()
    older = {name.lower(): zone for name, zone in _OLDER_NAMES.items() if zone in names}
    return older | {name.lower(): name for name in names}


def _split_zone(text: str) -> tuple[str, str | None]:
    """A name with no slash, such as CET or Japan, can be told from English only by looking it up."""
    for word in reversed(list(_WORD.finditer(text))):
        is_name = word[1][0].isalpha()
        # Only a name may stand in the middle of a sentence, where an offset could be the end of a range.
        may_stand_here = word.end() == len(text) or (is_name and _ENGLISH.match(text))
        if may_stand_here and (_PLAINLY_A_ZONE.fullmatch(word[1]) or (is_name and word[1].lower() in _zone_names())):
            return text[: word.start()] + text[word.end() :], word[1]
    if short := _SEASONAL_ZONE.search(text):
        raise ScheduleError(f'"{short[0]}" is not a known time zone; name a place, as in "America/Los_Angeles"')
    return text, None


class Schedule:
    """Ticks are whole seconds since 1970."""

    def __init__(self, text: str, time_zone: str = "UTC") -> None:
        if len(text) > MAX_LENGTH:
            raise ScheduleError(f"a schedule is at most {MAX_LENGTH} characters long")
        try:
            body = " ".join(text.split())
            if not body.isascii():
                raise ScheduleError("it has a character that is not ASCII")
            body, zone = _split_zone(body)
            self.names_zone = zone is not None
            self.zone = find_zone(zone or time_zone)
            lines = english_to_cron(body) if _ENGLISH.match(body) else [body.lower()]
            self._crons = [parse_cron(line) for line in lines]
        except ScheduleError as error:
            raise ScheduleError(f"the schedule {text!r} can't be used: {error}") from None

    def after(self, epoch: float) -> int:
        """The first tick later than the given moment."""
        return min(self._after(cron, math.floor(epoch)) for cron in self._crons)

    def following(self, epoch: float) -> Iterator[int]:
        while True:
            epoch = self.after(epoch)
            yield epoch

    def latest(self, after: float, until: float) -> int | None:
        """The last tick in (after, until], found by halving, since a year has many seconds."""
        low, high = math.floor(after), math.floor(until)
        if self.after(low) > until:
            return None
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if self.after(middle) <= until else (low, middle)
        return self.after(low)

    def _offset(self, epoch: int) -> int:
        return int((datetime.fromtimestamp(epoch, self.zone).utcoffset() or timedelta()).total_seconds())

    def _after(self, cron: Cron, epoch: int) -> int:
        """Walks forward through stretches of constant offset, in each of which local time is simple."""
        every_hour = len(cron.hours) == 24
        start = epoch + 1
        while True:
            offset, earlier_offset = self._offset(start), self._offset(start - _DAY)
            local_start = start + offset
            if offset != earlier_offset and not every_hour:
                change = self._change(start - _DAY, start)
                if offset < earlier_offset:  # When clocks go back, a fixed time runs only the first time that it comes.
                    local_start = max(local_start, change + earlier_offset)
                elif start == change and _next_local(cron, change + earlier_offset) < local_start:
                    return change  # When clocks skip a fixed time, it runs at the first valid moment.
            tick = _next_local(cron, local_start) - offset
            if tick - start > 3 * _DAY:  # No change of clocks before then can matter.
                start = tick - 2 * _DAY
            elif self._offset(tick) == offset:
                return tick
            else:
                start = self._change(start, tick)

    def _change(self, before: int, after: int) -> int:
        """The first second of the offset that holds at `after`."""
        offset = self._offset(after)
        return before + bisect.bisect_left(range(before, after + 1), True, key=lambda at: self._offset(at) == offset)


def _next_local(cron: Cron, local: int) -> int:
    """The first match at or after a wall-clock time, both as seconds since 1970."""
    day, second = divmod(local, _DAY)
    if next_day(cron.dates, day) == day:
        for hour in cron.hours[bisect.bisect_left(cron.hours, second // 3600) :]:
            for minute in cron.minutes:
                base = hour * 3600 + minute * 60
                if base + cron.seconds[-1] >= second:
                    return day * _DAY + base + cron.seconds[bisect.bisect_left(cron.seconds, second - base)]
        day += 1
    return next_day(cron.dates, day) * _DAY + cron.hours[0] * 3600 + cron.minutes[0] * 60 + cron.seconds[0]
