"""Outcomes as the JSON that sqlq_work takes."""

from typing import Any, NamedTuple

from pysqlq.execution.tracebacks import format_error
from pysqlq.values.plain import to_json

_LONGEST_PART = 4000
_LONGEST_TRACE = 14_000
UNSTORED_RESULT = "The job succeeded, but its result was not stored: "


def outcome(job_id: int, name: str, /, **details: Any) -> str:
    given = {key: value for key, value in details.items() if value is not None}
    if "error" in given:
        given["error"] = given["error"].replace("\0", "\\x00").encode(errors="backslashreplace").decode()
    return to_json({"id": job_id, "outcome": name, **given})


def class_name(cls: type) -> str:
    return cls.__qualname__ if cls.__module__ == "builtins" else f"{cls.__module__}.{cls.__qualname__}"


def headline(error: BaseException) -> str:
    """The exception's class and the start of its message, on one line."""
    name = class_name(type(error))
    try:
        message = " ".join(str(error)[:500].split())
    except Exception:
        message = "(its message can't be shown)"
    return f"{name}: {message}" if message else name


class Description(NamedTuple):
    text: str
    is_cut: bool  # Some part of the traceback, such as the message, is too long to store or to log.


def describe(error: BaseException) -> Description:
    """The headline, then as much of the end of the traceback as the database keeps."""
    parts = format_error(error)
    trace = "".join(part if len(part) <= _LONGEST_PART else f"{part[:_LONGEST_PART]}... (cut)\n" for part in parts)
    if len(trace) > _LONGEST_TRACE:
        trace = "... (the start of this traceback is cut)\n" + trace[-_LONGEST_TRACE:].partition("\n")[2]
    return Description(f"{headline(error)}\n\n{trace}", any(len(part) > _LONGEST_PART for part in parts))


def any_pauses_key(outcomes: list[str]) -> bool:
    """It searches the text, which is far quicker than parsing it, so a result with a member of that name counts too."""
    return '"pause_key"' in "".join(outcomes)
