"""Finds the days on which a cron line runs. Days are counted from 1970."""

import functools
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

_FIRST = date(1970, 1, 1)
# Solid Queue's parser numbers the weeks from this Monday, which starts week 0.
_WEEK_ZERO = date(2018, 12, 31)


@dataclass(frozen=True)
class Dates:
    """Days that croniter finds from one of the two fields, and what it can't express about them."""

    months: tuple[int, ...]
    day: str = "*"
    weekday: str = "*"
    # The day is this many before the one that the field names, in the same month.
    earlier: int = 0
    only_weekdays: tuple[int, ...] = ()
    # The week's number leaves this remainder when it is divided by `weeks`.
    weeks: int = 1
    remainder: int = 0


@functools.lru_cache(maxsize=4096)
def next_day(choices: tuple[Dates, ...], day: int) -> int:
    """The first day, from the given one on, that is among any of the choices."""
    return (min(_next_date(dates, _FIRST + timedelta(day)) for dates in choices) - _FIRST).days


def _next_date(dates: Dates, start: date) -> date:
    from croniter import croniter  # It is imported here so that processes without schedules don't load it.

    eve = datetime.combine(start + timedelta(dates.earlier - 1), time(12), UTC)
    candidates = croniter(f"0 0 {dates.day} {','.join(map(str, dates.months))} {dates.weekday}", eve)
    while True:
        named: date = candidates.get_next(datetime).date()
        found = named - timedelta(dates.earlier)
        if (
            found.month == named.month
            and (not dates.only_weekdays or found.isoweekday() % 7 in dates.only_weekdays)
            and (found - _WEEK_ZERO).days // 7 % dates.weeks == dates.remainder
        ):
            return found
