"""Cron text as explicit sets of values, so that the calendar library is never left to guess."""

import re
from dataclasses import dataclass

from pysqlq.errors import ScheduleError

WEEKDAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
WEEKDAY_NUMBERS = {name[:size]: number for number, name in enumerate(WEEKDAYS) for size in (3, len(name))}
MONTH_NUMBERS = {name[:size]: number for number, name in enumerate(MONTHS, 1) for size in (3, len(name))}
_LONGEST_MONTHS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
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
    """One cron line. dates holds (day, month, weekday) fields for croniter; any of them may match."""

    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    dates: tuple[str, ...]


def parse_cron(text: str) -> Cron:
    fields = _SHORTHANDS.get(text, text).split()
    if len(fields) not in (5, 6):
        raise ScheduleError('it is neither five or six cron fields nor English such as "every day at 9am"')
    second, minute, hour, day, month, weekday = ["0", *fields][-6:]
    months = _values(month, "month", 1, 12, MONTH_NUMBERS)
    month_list = _join(months)
    # As in cron, a line that restricts both the day and the weekday runs when either matches.
    dates = [f"* {month_list} {field}" for field in _weekday_fields(weekday)]
    if day not in ("*", "?", "*/1"):
        dates += [f"{field} {month_list} *" for field in _day_fields(day, months)]
        if not dates:
            raise ScheduleError("that day never comes in that month")
    return Cron(
        _values(second, "second", 0, 59),
        _values(minute, "minute", 0, 59),
        _values(hour, "hour", 0, 23),
        tuple(dates or [f"* {month_list} *"]),
    )


def _join(values: tuple[int, ...]) -> str:
    return ",".join(map(str, values))


def _day_fields(field: str, months: tuple[int, ...]) -> list[str]:
    items = field.split(",")
    numbered = [item for item in items if item not in ("l", "last", "-1")]
    longest = max(_LONGEST_MONTHS[month - 1] for month in months)
    days = tuple(day for day in _values(",".join(numbered), "day", 1, 31) if day <= longest) if numbered else ()
    return ([_join(days)] if days else []) + (["L"] if numbered != items else [])


def _weekday_fields(field: str) -> list[str]:
    if field in ("*", "?", "*/1"):
        return []
    fields: set[str] = set()
    plain: set[int] = set()
    for item in field.split(","):
        name, marked, nth = re.sub(r"^(\d)l$", r"\1#l", item).partition("#")
        days = {day % 7 for day in _values(name, "weekday", 0, 7, WEEKDAY_NUMBERS)}
        if not marked:
            plain |= days
        elif nth in ("l", "last", "-1"):
            fields |= {f"L{day}" for day in days}
        elif nth in ("1", "2", "3", "4", "5"):
            fields |= {f"{day}#{nth}" for day in days}
        else:
            raise ScheduleError(f'after # comes 1 to 5 or "last", not "{nth}"')
    return sorted(fields) + ([_join(tuple(sorted(plain)))] if plain else [])


def _values(field: str, what: str, low: int, high: int, names: dict[str, int] | None = None) -> tuple[int, ...]:
    def number(word: str) -> int:
        value = int(word) if word.isdigit() else (names or {}).get(word)
        if value is None or not low <= value <= high:
            raise ScheduleError(f'"{word}" is not a valid {what} ({low} to {high})')
        return value

    last = 6 if what == "weekday" else high  # 7 is only another name for Sunday.
    values: set[int] = set()
    for item in field.split(","):
        match = re.fullmatch(r"(?:\*|(\w+)(?:-(\w+))?)(?:/(\d+))?", item, re.ASCII)
        if not match:
            raise ScheduleError(f'"{item}" is not a valid {what} field')
        start = number(match[1]) if match[1] else low
        end = number(match[2]) if match[2] else start if match[1] and not match[3] else max(last, start)
        step = int(match[3] or 1)
        if not 1 <= step <= last - low + 1:
            raise ScheduleError(f"a step of {step} does not fit the {what} field")
        span = range(start, end + 1) if start <= end else [*range(start, last + 1), *range(low, end + 1)]
        values.update(span[::step])
    return tuple(sorted(values))
