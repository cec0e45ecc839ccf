"""Checks for single values. Each returns the value as stored, or raises ConfigError with the end of a sentence."""

from collections.abc import Callable, Mapping
from os import PathLike, fspath
from typing import Any

from pysqlq.errors import ConfigError
from pysqlq.values.durations import EXAMPLE, in_seconds
from pysqlq.values.plain import plain

Check = Callable[[Any], Any]
INT_MAX = 2**31 - 1
_MAX_NAME_BYTES = 255
_MAX_SECONDS = 1e9


def _expected(what: str, value: Any) -> ConfigError:
    shown = (
        f"{value!r:.60}" if isinstance(value, int | float | str) and "://" not in str(value) else type(value).__name__
    )
    return ConfigError(f"must be {what}, not {'empty' if value is None else shown}")


def text(value: Any) -> str:
    value = plain(fspath(value) if isinstance(value, PathLike) else value)
    if not isinstance(value, str) or not value or "\0" in value:
        raise _expected("text", value)
    return value


def name(value: Any) -> str:
    found = str(text(value))
    if len(found.encode(errors="replace")) > _MAX_NAME_BYTES:
        raise ConfigError(f"must be at most {_MAX_NAME_BYTES} bytes long")
    return found


def flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise _expected("true or false", value)
    return value


def integer(low: int, high: int = INT_MAX) -> Check:
    def check(value: Any) -> int:
        if type(value) is not int or not low <= value <= high:
            raise _expected(f"a whole number from {low} to {high}", value)
        return value

    return check


priority = integer(-INT_MAX - 1)


def seconds(low: float) -> Check:
    def check(value: Any) -> float:
        number = in_seconds(value)
        if type(number) not in (int, float) or not low <= number <= _MAX_SECONDS:
            raise _expected(f"a number of seconds, at least {low:g}, or {EXAMPLE}", value)
        return float(number)

    return check


def optional(check: Check) -> Check:
    return lambda value: None if value is None else check(value)


def key(value: Any) -> str:
    return name(str(value) if type(value) is int else value)


def names(value: Any) -> tuple[str, ...]:
    items = [part.strip() for part in plain(value).split(",")] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not items:
        raise _expected("a name or a list of names", value)
    return tuple(map(name, items))


def table(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise _expected("a table of names and values", value)
    return {plain(key): item for key, item in value.items()}


def catch_up(value: Any) -> float | None:
    """true: any missed tick may run late. false: none. Else the bound in seconds."""
    return None if value is True or value is None else 0.0 if value is False else float(seconds(0)(value))


def checked(label: str, check: Check, value: Any) -> Any:
    try:
        return check(plain(value))
    except ConfigError as error:
        raise type(error)(f"{label}{' ' if str(error).startswith('must') else ': '}{error}") from None
