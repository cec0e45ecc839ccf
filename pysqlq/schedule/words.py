"""The words of an English schedule: numbers, ordinals, units and times of day."""

import re

from pysqlq.errors import ScheduleError

_ONES = "one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_FIRSTS = "first second third fourth fifth sixth seventh eighth ninth"
_TENTHS = "tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"
_TENS = {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "ninety": 90}

CARDINALS = {word: number for number, word in enumerate(f"zero {_ONES} {_TEENS}".split())} | _TENS
ORDINALS = {word: number for number, word in enumerate(f"{_FIRSTS} {_TENTHS} twentieth".split(), 1)} | {"thirtieth": 30}
ORDINALS |= {f"{number}{suffix}": number for number in range(100) for suffix in ("st", "nd", "rd", "th")}
for _tens, _base in _TENS.items():
    CARDINALS |= {_tens + word: _base + number for number, word in enumerate(_ONES.split(), 1)}
    ORDINALS |= {_tens + word: _base + number for number, word in enumerate(_FIRSTS.split(), 1)}

UNITS = {
    spelling: unit
    for unit, short in {
        "second": "s sec secs",
        "minute": "m min mins",
        "hour": "h hr hrs",
        "day": "d",
        "week": "w wk wks",
        "month": "mo",
        "year": "y yr yrs",
    }.items()
    for spelling in (unit, f"{unit}s", *short.split())
}
_NAMED_HOURS = {"noon": 12, "midday": 12, "midnight": 0}
# "twenty five" and "twenty-first" become one word. "thirty second" does not: that is a count and a unit.
_ENDINGS = "|".join(word for word in f"{_ONES} {_FIRSTS}".split() if word != "second")
_COMPOUND = re.compile(rf"\b({'|'.join(_TENS)})(?:[- ](?=(?:{_ENDINGS})\b)|-(?=second\b))")
# As in Solid Queue, 4M is four months and 4m is four minutes. No other word depends on its case.
_CAPITAL_M = re.compile(r"(?<![A-Za-z.])M\b")
_CLAUSE_WORDS = ("at", "on", "in", "every", "each", "from", "between")

# Hour, minute, second, and "am", "pm", "fixed" (needs neither) or None.
Clock = tuple[int, int, int, str | None]


class Words:
    def __init__(self, text: str) -> None:
        text = _CAPITAL_M.sub(" months", text).lower()
        text = _COMPOUND.sub(r"\1", re.sub(r"([ap])\.m\.?", r"\1m", text))
        self._words: list[str] = re.findall(r"\d+(?:st|nd|rd|th)\b|\d+|[a-z']+|\S", text, re.ASCII)

    def peek(self, ahead: int = 0) -> str:
        return self._words[ahead] if ahead < len(self._words) else ""

    def next(self) -> str:
        return self._words.pop(0)

    def take(self, *choices: str) -> bool:
        return self.peek() in choices and bool(self.next())

    def take_all(self, *sequence: str) -> bool:
        found = tuple(self._words[: len(sequence)]) == sequence
        if found:
            del self._words[: len(sequence)]
        return found

    def take_separator(self) -> bool:
        """Whether a list goes on. A separator before the next clause ends it."""
        taken = [self.take(","), self.take("and", "or", "&")]
        return any(taken) and self.peek() not in _CLAUSE_WORDS

    def number_follows(self) -> bool:
        return self.peek().isdigit() or self.peek() in CARDINALS

    def clock_follows(self) -> bool:
        """Whether what comes next can only be a time of day."""
        marks = (":", "am", "pm", "o'clock", *_NAMED_HOURS)
        return self.peek() in _NAMED_HOURS or (self.number_follows() and self.peek(1) in marks)

    def unexpected(self) -> ScheduleError:
        return ScheduleError(f'"{self.peek()}" is not understood here' if self.peek() else "it ends too soon")

    def number(self) -> int:
        if self.peek().isdigit():
            return int(self.next())
        if self.peek() in CARDINALS:
            return CARDINALS[self.next()]
        raise self.unexpected()

    def ordinal(self) -> int:
        return ORDINALS[self.next()] if self.peek() in ORDINALS else self.number()

    def minute_after_colon(self) -> int:
        if not (self.take(":") and self.peek().isdigit() and len(self.peek()) == 2):
            raise self.unexpected()
        return self.number()

    def clock(self) -> Clock:
        if self.peek() in _NAMED_HOURS:
            return _NAMED_HOURS[self.next()], 0, 0, "fixed"
        padded = self.peek().startswith("0")
        hour = self.number()
        minute = self.minute_after_colon() if self.peek() == ":" else self.number() if self.peek() in CARDINALS else 0
        second = self.minute_after_colon() if self.peek() == ":" else 0
        self.take("o'clock")
        if hour == 12 and self.peek() in _NAMED_HOURS:
            return _NAMED_HOURS[self.next()], minute, second, "fixed"
        if self.peek() in ("am", "pm"):
            if hour > 12:
                raise ScheduleError(f"{hour}{self.peek()} is not a time of day")
            return hour, minute, second, self.next()
        if (hour, minute, second) == (24, 0, 0):
            raise ScheduleError('write 24:00 as "midnight", on the day that it starts')
        return hour, minute, second, "fixed" if padded or hour > 12 else None

    @staticmethod
    def settle_meridiems(clocks: list[Clock]) -> list[tuple[int, int, int]]:
        """As 24-hour times. In "at 5 and 7pm" the first could be either, so it is refused."""
        if {None, "pm"} <= {meridiem for *_, meridiem in clocks}:
            raise ScheduleError("give am or pm with every time, or with none")
        return [
            (hour % 12 + 12 * (meridiem == "pm") if meridiem in ("am", "pm") else hour, minute, second)
            for hour, minute, second, meridiem in clocks
        ]
