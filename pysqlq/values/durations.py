"""How a length of time may be written, in every setting, option and argument."""

import re
from datetime import timedelta
from typing import Any

Seconds = float | timedelta | str

EXAMPLE = 'text such as "5 minutes"'
_UNITS = {
    name: seconds
    for names, seconds in (
        ("ms millisecond", 0.001),
        ("s sec second", 1),
        ("m min minute", 60),
        ("h hr hour", 3600),
        ("d day", 86400),
        ("w week", 7 * 86400),
    )
    for name in names.split()
}
_TEXT = re.compile(rf"(\d+(?:\.\d+)?)(?:[ .]?({'|'.join(_UNITS)})s?)?")


def in_seconds(value: Any) -> Any:
    """A timedelta, or text that is a duration, as a number. Anything else comes back as it is, to be checked."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, str) and (match := _TEXT.fullmatch(value)):
        return float(match[1]) * _UNITS[match[2] or "s"]
    return value
