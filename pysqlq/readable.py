"""Stored arguments and results as people read them."""

import json
from contextlib import suppress
from datetime import timedelta
from typing import Any

from pysqlq.codec import split_call
from pysqlq.errors import ArgumentError

_SHOWN_BARE = ("decimal", "uuid", "date", "datetime")


def short_call(args_text: str, most: int) -> str:
    """Arguments as a call would give them, on one line. Text that was cut short, and so is not JSON, stays as it is."""
    with suppress(ValueError, RecursionError, ArgumentError):
        args, kwargs = split_call(json.loads(args_text))
        args_text = ", ".join([*map(_written, args), *(f"{name}={_written(each)}" for name, each in kwargs.items())])
    return args_text if len(args_text) <= most else f"{args_text[: most - 1]}…"


def on_one_line(value: Any) -> str:
    return in_full(value, "")


def in_full(value: Any, line_break: str = "\n") -> str:
    """Much as indented JSON, but a Decimal, a date and the like are values, and not objects with a tag."""
    try:
        return _written(value, line_break)
    except RecursionError:
        return "(It is nested too deeply to show.)"


def _written(value: Any, line_break: str = "") -> str:
    inner_break = line_break and f"{line_break}  "
    match value:
        case {"$type": str(name), "value": inner}:
            return _untagged(name, inner, line_break)
        case dict() if value:
            ends = "{}"
            parts = [f"{_written(key)}: {_written(each, inner_break)}" for key, each in value.items()]
        case list() if value:
            ends, parts = "[]", [_written(each, inner_break) for each in value]
        case _:
            return json.dumps(value, ensure_ascii=False)
    return ends[0] + inner_break + ("," + (inner_break or " ")).join(parts) + line_break + ends[1]


def _untagged(name: str, value: Any, line_break: str) -> str:
    if name in _SHOWN_BARE and isinstance(value, str):
        return value
    if name == "timedelta":
        with suppress(TypeError, OverflowError):
            return str(timedelta(*value))
    return _written(value, line_break) if name == "tuple" else f"{name}({_written(value, line_break)})"
