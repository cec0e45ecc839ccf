"""A small grammar that turns English into cron lines. What it can't say exactly, it refuses."""

import re
from collections.abc import Callable
from typing import TypeVar

from pysqlq.errors import ScheduleError
from pysqlq.schedule.cron import MONTH_NUMBERS, WEEKDAY_NUMBERS, WEEKDAYS
from pysqlq.schedule.words import ORDINALS, UNITS, Clock, Words

T = TypeVar("T")

_WEEKDAYS = WEEKDAY_NUMBERS | {f"{name}s": number for number, name in enumerate(WEEKDAYS)}
_WEEKDAYS |= {"tues": 2, "weds": 3, "thur": 4, "thurs": 4}
_WEEKDAY_SETS = {"weekday": "1-5", "weekdays": "1-5", "weekend": "6,0", "weekends": "6,0"}
_RANGE_WORDS = ("to", "until", "-")
_ADVERBS = {"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month", "yearly": "year"}
# For each unit: how many fit the next larger one, and that unit.
_WHOLES = {"second": (60, "minute"), "minute": (60, "hour"), "hour": (24, "day"), "month": (12, "year")}


def english_to_cron(text: str) -> list[str]:
    """Several lines, when the times share no one line: 9:15 and 17:30."""
    return _Sentence(Words(text)).cron_lines()


class _Sentence:
    def __init__(self, words: Words) -> None:
        self.words = words
        self.unit: str | None = None
        self.count = 1
        self.times: list[tuple[int, int, int]] = []
        self.offsets: dict[str, list[int]] = {}
        self.hours: str | None = None
        self.on_the_hour = False
        self.days: list[str] = []
        self.weekdays: list[str] = []
        self.months: list[str] = []
        self.repeats = False
        self.uneven: str | None = None
        while words.peek():
            self._clause()
        # "at noon" comes each day and "on monday" each week, but a date could be meant only once.
        if not self.repeats and (self.months or not (self.times or self.hours or self.offsets or self.weekdays)):
            raise ScheduleError('it must say how often, as in "every day at 9am"')

    def _clause(self) -> None:
        words = self.words
        if words.peek() in _ADVERBS:
            self.repeats = True
            self._set_interval(1, _ADVERBS[words.next()])
        elif words.take("every", "each"):
            self.repeats = True
            if not self._interval():
                if words.number_follows() and words.peek(1) != "of":
                    raise ScheduleError(f'"every {words.peek()}" needs a unit, such as minutes')
                self._dates()
        elif words.take("at"):
            self._at()
        elif words.take("on", "in", "of"):
            if words.take_all("the", "hour"):
                self.offsets["minute"], self.on_the_hour = [0], True
            elif words.take_all("the", "minute"):
                self.offsets["minute"] = list(range(60))
            elif words.peek() in ("minute", "minutes"):
                self._at()
            else:
                self._dates()
        elif words.take("from", "between"):
            if words.peek() in _WEEKDAYS:
                self._dates()
            else:
                self._hour_range(words.clock())
        elif self._bare_time_follows():
            self._bare_time()
        elif not words.take(","):
            raise words.unexpected()

    def _bare_time_follows(self) -> bool:
        """A time needs no "at", unless it is a plain number that could be a day, or the minutes of an earlier time."""
        words = self.words
        could_be_an_hour = self.weekdays or self.unit == "day" or words.peek(1) in _RANGE_WORDS
        return not self.times and (words.clock_follows() or (words.number_follows() and bool(could_be_an_hour)))

    def _bare_time(self) -> None:
        clocks = self._list(self.words.clock)
        if len(clocks) == 1 and self.words.peek() in _RANGE_WORDS:
            self._hour_range(clocks[0])
        else:
            self.times += self.words.settle_meridiems(clocks)

    def _interval(self) -> bool:
        words = self.words
        is_ordinal = words.peek() == "second" and (words.peek(1) in _WEEKDAYS or self._of_the_month_follows())
        if words.peek() in UNITS and not is_ordinal:
            self._set_interval(1, UNITS[words.next()])
        elif words.take_all("half", "hour") or words.take_all("half", "an", "hour"):
            self._set_interval(30, "minute")
        elif words.peek(1) in UNITS and (words.number_follows() or words.peek() == "other"):
            self._set_interval(2 if words.take("other") else words.number(), UNITS[words.next()])
        else:
            return False
        return True

    def _of_the_month_follows(self) -> bool:
        return self.words.peek(1) == "of" and "month" in (self.words.peek(2), self.words.peek(3))

    def _set_interval(self, count: int, unit: str) -> None:
        if self.unit:
            raise ScheduleError("it gives two intervals")
        asked = f"every {count} {unit}s"
        while count and unit in _WHOLES and count % _WHOLES[unit][0] == 0:
            count, unit = count // _WHOLES[unit][0], _WHOLES[unit][1]
        if (count, unit) == (7, "day"):
            count, unit = 1, "week"
        whole = _WHOLES[unit][0] if unit in _WHOLES else 1
        if count == 0 or whole % count:
            self.uneven = f'"{asked}" does not divide the clock or the calendar evenly'
            if unit == "week" and count:
                raise ScheduleError(f'{self.uneven}; write a cron line such as "0 9 * * mon%{count}"')
            if not 0 < count < (31 if unit == "day" else whole):
                raise ScheduleError(f"{self.uneven}; list the times instead")
        self.count, self.unit = count, unit

    def _list(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self.words.take_separator():
            items.append(item())
        return items

    def _at(self) -> None:
        if UNITS.get(self.words.peek()) in ("minute", "second"):
            unit = UNITS[self.words.next()]
            self.offsets.setdefault(unit, []).extend(self._list(self.words.number))
        elif self.words.peek() == ":":
            self.offsets.setdefault("minute", []).extend(self._list(self.words.minute_after_colon))
        else:
            self.times += self.words.settle_meridiems(self._list(self.words.clock))

    def _hour_range(self, start: Clock) -> None:
        if self.hours or not self.words.take("and", *_RANGE_WORDS):
            raise self.words.unexpected()
        (first, *first_rest), (last, *last_rest) = self.words.settle_meridiems([start, self.words.clock()])
        if any(first_rest + last_rest) or first == last:
            raise ScheduleError("a range of times must be between two different whole hours")
        self.hours = f"{first}-{last}"

    def _dates(self) -> None:
        self._date()
        while self.words.take_separator() and not self.words.clock_follows():
            self._date()

    def _date(self) -> None:
        words = self.words
        words.take("the")
        if words.peek() == "other" and words.peek(1) in _WEEKDAYS:
            raise ScheduleError(f'for a fortnight, write a cron line such as "0 9 * * {words.peek(1)[:3]}%2"')
        if words.peek() in _WEEKDAY_SETS:
            self.weekdays.append(_WEEKDAY_SETS[words.next()])
        elif words.peek() in _WEEKDAYS:
            self.weekdays.append(self._named_range(_WEEKDAYS))
        elif words.peek() in MONTH_NUMBERS:
            self.months.append(self._named_range(MONTH_NUMBERS))
            if (words.peek().isdigit() and not words.clock_follows()) or words.peek() in ORDINALS:
                self._day()
        elif words.take_all("every", "month") or words.take_all("each", "month") or words.take("month"):
            self.repeats = True
            if not self.unit:
                self._set_interval(1, "month")
        else:
            words.take("day", "days")
            self._day()

    def _day(self) -> None:
        words = self.words
        day = "last" if words.take("last") else str(words.ordinal())
        if words.peek() in _WEEKDAYS:
            self.weekdays.append(f"{_WEEKDAYS[words.next()]}#{day}")
        elif words.take("to", "through", "-"):
            words.take("the")
            self.days.append(f"{day}-{words.ordinal()}")
        else:
            # Alone, "every 2nd day" could mean every other day.
            if words.take("day") and words.peek() not in ("of", "in") and day != "last" and not self.unit:
                raise ScheduleError('say "of the month" after the day')
            self.days.append(day)

    def _named_range(self, numbers: dict[str, int]) -> str:
        first = numbers[self.words.next()]
        if self.words.peek(1) in numbers and self.words.take("to", "through", "thru", "-"):
            return f"{first}-{numbers[self.words.next()]}"
        return str(first)

    def cron_lines(self) -> list[str]:
        dates = self._date_fields()
        lines = [f"{time} {dates}" for time in self._time_fields()]
        if self.uneven and self.unit == "day" and (self.days or self.weekdays):
            raise ScheduleError(f"{self.uneven}; list the days instead")
        if self.uneven:
            # Solid Queue silently runs such a line, whose gaps differ. Here the user has to ask for it.
            nearest = " and ".join(f'"{line.removeprefix("0 ")}"' for line in lines)
            whole = _WHOLES[self.unit][1] if self.unit in _WHOLES else "month"
            raise ScheduleError(
                f"{self.uneven}; list the times instead, or write {nearest} to count afresh each {whole}"
            )
        return lines

    def _time_fields(self) -> list[str]:
        stride = f"*/{self.count}"
        offsets = {unit: ",".join(map(str, values)) for unit, values in self.offsets.items()}
        unit = self.unit
        # A range of hours with no finer interval is hourly, and so is "at minute 5" by itself.
        implied = unit not in ("second", "minute", "hour") and (
            self.hours or (not self.repeats and "minute" in offsets)
        )
        if implied:
            unit = "hour"
        second = offsets.pop("second", "0") if unit in ("minute", "hour") else "0"
        minute = offsets.pop("minute", "0") if unit == "hour" else "0"
        if offsets:
            raise ScheduleError(f'"at {next(iter(offsets))}" needs an interval just longer than that unit')
        if unit not in ("second", "minute", "hour"):
            return [f"{s} {m} {h}" for h, m, s in self.times or [(0, 0, 0)]]
        if self.times and self.hours:
            raise ScheduleError("it gives both a time of day and a range of hours")
        if self.times:
            raise ScheduleError(f'"every {unit}" does not go with a time of day; try "at minute 15"')
        if self.unit == "hour":
            return [f"{second} {minute} {self.hours or '*'}/{self.count}"]
        hours = "*"
        if self.hours:  # Minutes and seconds run up to the closing hour, and not through it.
            first, last = self.hours.split("-")
            hours = f"{first}-{(int(last) - 1) % 24}"
        if implied:
            names_minutes = "minute" in self.offsets and not self.on_the_hour
            return [f"{second} {minute} {hours if names_minutes else self.hours or '*'}"]
        return [f"{second} {stride} {hours}" if self.unit == "minute" else f"{stride} * {hours}"]

    def _date_fields(self) -> str:
        if self.days and self.weekdays:
            raise ScheduleError("it names both days of the month and weekdays")
        by_month = bool(self.days) or any("#" in weekday for weekday in self.weekdays)
        if not self.unit and not self.months and any(re.search("#[2-5]", weekday) for weekday in self.weekdays):
            raise ScheduleError('say "of the month" after the weekday')
        if self.unit in ("month", "year") and self.weekdays and not all("#" in weekday for weekday in self.weekdays):
            raise ScheduleError('say which weekday of the month, as in "the first monday"')
        if (self.unit == "week" and by_month) or (self.unit == "month" and self.count > 1 and self.months):
            raise ScheduleError(f'"every {self.unit}" does not go with those dates')
        monthly = self.unit in ("month", "year") or (not self.unit and self.months)
        day = ",".join(self.days) or ("1" if monthly and not self.weekdays else "*")
        if self.unit == "day" and self.count > 1:
            day = f"*/{self.count}"
        month = ",".join(self.months) or {"year": "1", "month": f"*/{self.count}"}.get(self.unit or "", "*")
        return f"{day} {month} {','.join(self.weekdays) or ('0' if self.unit == 'week' else '*')}"
