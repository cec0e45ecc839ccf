"""Cron text as explicit sets of values, so that the calendar library is never left to guess."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from pysqlq.errors import ScheduleError
from pysqlq.schedule.days import Dates

WEEKDAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
WEEKDAY_NUMBERS = {name[:size]: number for number, name in enumerate(WEEKDAYS) for size in (3, len(name))}
MONTH_NUMBERS = {name[:size]: number for number, name in enumerate(MONTHS, 1) for size in (3, len(name))}
_LONGEST_MONTHS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_MOST_WEEKS = 53
_ANY = ("*", "?", "*/1")
_SHORTHANDS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@noon": "0 12 * * *",
    "@hourly": "0 * * * *",
}


@dataclass(frozen=True)
class Cron:
    """One cron line. It runs on a day that is among any of its dates."""

    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    dates: tuple[Dates, ...]


def parse_cron(text: str) -> Cron:
    fields = _SHORTHANDS.get(text, text).split()
    if len(fields) not in (5, 6):
        raise ScheduleError('it is neither five or six cron fields nor English such as "every day at 9am"')
    second, minute, hour, day, month, weekday = ["0", *fields][-6:]
    return Cron(
        _values(second, "second", 0, 59),
        _values(minute, "minute", 0, 59),
        _values(hour, "hour", 0, 23),
        tuple(_dates(day, _values(month, "month", 1, 12, MONTH_NUMBERS), weekday)),
    )


def _dates(day: str, months: tuple[int, ...], weekday: str) -> list[Dates]:
    """As in cron, a line that restricts both the day and the weekday runs when either matches. With & both must."""
    needs_both = day.endswith("&") or weekday.endswith("&")
    day, weekday = day.removesuffix("&"), weekday.removesuffix("&")
    by_weekday = [] if weekday in _ANY else _weekday_dates(weekday, months)
    if day in _ANY:
        return by_weekday or [Dates(months)]
    by_day = _day_dates(day, months)
    if needs_both and by_weekday:
        if re.search(r"[#%]|\dl", weekday):
            raise ScheduleError("& goes only with plain weekdays, such as mon-fri")
        by_day, by_weekday = [replace(dates, only_weekdays=_weekdays(weekday)) for dates in by_day], []
    if not by_day and not by_weekday:
        raise ScheduleError("that day never comes in that month")
    return by_weekday + by_day


def _join(values: Iterable[int]) -> str:
    return ",".join(map(str, sorted(values)))


def _day_dates(field: str, months: tuple[int, ...]) -> list[Dates]:
    """-1 is the last day, and -7--1 is the last week."""
    days: set[int] = set()
    from_end: set[int] = set()
    for item in field.split(","):
        if match := re.fullmatch(r"-(\d+)(?:--(\d+))?", re.sub(r"(^|(?<=\d-))(last|l)$", "-1", item)):
            first, last = int(match[1]), int(match[2] or match[1])
            if not 1 <= last <= first <= 31:
                raise ScheduleError(f'"{item}" is not a valid day field; days from the end run from -31 to -1')
            from_end.update(range(last, first + 1))
        else:
            days.update(_values(re.sub(r"(?<=\d-)(last|l)\b", "31", item), "day", 1, 31))
    longest = max(_LONGEST_MONTHS[month - 1] for month in months)
    numbered = _join(day for day in days if day <= longest)
    counted_back = [Dates(months, "L", earlier=count - 1) for count in sorted(from_end) if count <= longest]
    return [Dates(months, numbered), *counted_back] if numbered else counted_back


def _weekdays(field: str) -> tuple[int, ...]:
    return tuple(sorted({day % 7 for day in _values(field, "weekday", 0, 7, WEEKDAY_NUMBERS)}))


def _weekday_dates(field: str, months: tuple[int, ...]) -> list[Dates]:
    found: list[Dates] = []
    plain: set[int] = set()
    for item in field.split(","):
        if "%" in item:
            found.append(_every_few_weeks(item, months))
            continue
        name, marked, nth = re.sub(r"^(\d)l$", r"\1#l", item).partition("#")
        nth = "-1" if nth in ("l", "last") else nth
        if not marked:
            plain.update(_weekdays(name))
        elif re.fullmatch("[1-5]", nth):
            found += [Dates(months, weekday=f"{day}#{nth}") for day in _weekdays(name)]
        elif re.fullmatch("-[1-5]", nth):
            found += [Dates(months, weekday=f"L{day}", earlier=7 * (int(nth[1]) - 1)) for day in _weekdays(name)]
        else:
            raise ScheduleError(f'after # comes 1 to 5, -1 to -5 or "last", not "{nth}"')
    return found + ([Dates(months, weekday=_join(plain))] if plain else [])


def _every_few_weeks(item: str, months: tuple[int, ...]) -> Dates:
    """mon%2+1 is the Monday of each week whose number leaves 1 when it is divided by 2."""
    name, _, rule = item.partition("%")
    match = re.fullmatch(r"(\d+)(?:\+(\d+))?", rule)
    if not match or not 1 <= (weeks := int(match[1])) <= _MOST_WEEKS:
        raise ScheduleError(f'after % come 1 to {_MOST_WEEKS} weeks, as in "mon%2" or "mon%2+1", not "{rule}"')
    return Dates(months, weekday=_join(_weekdays(name)), weeks=weeks, remainder=int(match[2] or 0) % weeks)


def _values(field: str, what: str, low: int, high: int, names: dict[str, int] | None = None) -> tuple[int, ...]:
    def number(word: str) -> int:
        value = int(word) if word.isdigit() else (names or {}).get(word)
        if value is None or not low <= value <= high:
            raise ScheduleError(f'"{word}" is not a valid {what} ({low} to {high})')
        return value

    last = 6 if what == "weekday" else high  # 7 is only another name for Sunday.
    values: set[int] = set()
    for item in field.split(","):
        match = re.fullmatch(r"(?:\*|(?=/)|(\w+)(?:-(\w+))?)(?:/(\d+))?", item, re.ASCII)
        if not match:
            raise ScheduleError(f'"{item}" is not a valid {what} field')
        start = number(match[1]) if match[1] else low
        end = number(match[2]) if match[2] else start if match[1] and not match[3] else max(last, start)
        stride = int(match[3] or 1)
        if not 1 <= stride <= last - low + 1:
            raise ScheduleError(f"a step of {stride} does not fit the {what} field")
        span = range(start, end + 1) if start <= end else [*range(start, last + 1), *range(low, end + 1)]
        values.update(span[::stride])
    return tuple(sorted(values))
