"""The filters that choose jobs, from what a caller gives to what SQL takes. What they mean is for SQL to say."""

import json
import re
import time
from collections.abc import Callable, Mapping
from datetime import datetime
from enum import Enum
from typing import Any, TypedDict

from pysqlq.config import values
from pysqlq.config.values import checked
from pysqlq.errors import PysqlqError, Refused, suggest
from pysqlq.execution.outcomes import class_name
from pysqlq.tasks.batch import Batch
from pysqlq.tasks.registry import Registry
from pysqlq.tasks.signatures import positions_in
from pysqlq.tasks.task import Task
from pysqlq.values.durations import Seconds, in_seconds
from pysqlq.values.plain import plain
from pysqlq.values.records import MAX_ID, STATES

_LONGEST_TEXT = 1000
_NESTED = re.compile(r"\w+(\.\w+)*(\.\w+|\[.*\](\.\w+)*)\Z")


class Filters(TypedDict, total=False):
    state: str | None
    queue: str | None
    task: str | Task[..., Any, Any] | type | None
    error: str | None
    error_class: str | type[BaseException] | None
    text: str | None
    args: Mapping[str, Any] | None
    since: datetime | Seconds | None
    until: datetime | Seconds | None
    batch: int | Batch | None
    waits_on: str | None


class Selection(Filters, total=False):
    all: bool


def for_sql(filters: Mapping[str, Any], registry: Registry) -> dict[str, Any]:
    """Checks the filters. A time that is relative to now becomes a fixed one."""
    for name in filters.keys() - Filters.__optional_keys__:
        raise TypeError(f'unknown argument "{name}"{suggest(name, Selection.__optional_keys__)}')
    readers: dict[str, Callable[[str, Any], Any]] = {"since": epoch_of, "until": epoch_of, "batch": _batch_id}
    readers["args"] = lambda _name, given: _arguments(given, registry)
    readers["task"] = lambda name, given: _text(name, task_name(given, registry))
    readers["error_class"] = lambda name, given: _text(name, class_name(given) if isinstance(given, type) else given)
    found = {name: readers.get(name, _text)(name, value) for name, value in filters.items() if value not in (None, {})}
    if (state := found.get("state", "ready")) not in STATES:
        raise PysqlqError(f'"{state}" is not a state{suggest(state, STATES)}')
    for name in ("error", "text"):
        if found.get(name) == "":  # An unset variable in a script would otherwise choose every job.
            raise PysqlqError(f"the {name} to look for is empty")
    if "args" in found:  # The app's tasks may not have been published yet.
        known = {name: positions_in(task.signature) for name, task in registry.by_name.items()}
        found["positions"] = {task: each for task, each in known.items() if each.keys() & found["args"].keys()}
    return found


def task_name(task: object, registry: Registry) -> object:
    if isinstance(task, type) and task in registry.job_classes:
        return registry.job_classes[task].definition.name
    return task.name if isinstance(task, Task) else task


def _text(name: str, value: object) -> str:
    if callable(value) or isinstance(value, list | tuple | set | Mapping):  # Its text would match nothing.
        raise PysqlqError(f"the {name} must be text, not a {type(value).__name__}")
    text = str(plain(value))
    if "\0" in text:  # PostgreSQL would reject the JSON before the queue's SQL could name the cause.
        raise Refused(f"the {name} must not contain a NUL character")
    if len(text) > _LONGEST_TEXT:
        raise PysqlqError(f"the {name} must be at most {_LONGEST_TEXT:,} characters long")
    return text


def epoch_of(name: str, value: object) -> float:
    try:
        value = in_seconds(plain(value).removesuffix(" ago") if isinstance(value, str) else plain(value))
        if isinstance(value, str):
            value = datetime.fromisoformat(re.sub(r" UTC\Z", "Z", value))  # The dashboard shows times so.
        if isinstance(value, datetime) and value.tzinfo:
            return value.timestamp()
        ago: float = values.seconds(0)(value)
    except (ValueError, PysqlqError):
        raise PysqlqError(
            f'{name} must say how long ago, such as "2h", or be a time with a zone, such as 2027-01-31T09:00:00Z'
        ) from None
    return time.time() - ago


def _batch_id(_name: str, value: object) -> int:
    batch_id = value.id if isinstance(value, Batch) else value
    if not isinstance(batch_id, int) or isinstance(batch_id, bool) or not 0 < batch_id <= MAX_ID:
        raise PysqlqError("batch must be a batch's id, which is a whole number above 0")
    return int(batch_id)


def _arguments(given: object, registry: Registry) -> dict[str, Any]:
    found = {}
    for name, value in checked("args", values.table, given).items():
        if _NESTED.match(name):
            raise PysqlqError(f'"{name:.100}" is inside an argument, where args= does not look; text= does')
        stored = json.loads(registry.codec.encode(value.value if isinstance(value, Enum) else value))
        stored = stored["value"] if isinstance(stored, dict) and "$type" in stored else stored
        if isinstance(stored, list | dict):
            raise PysqlqError(f'the argument "{name}" must be a single value; text= can look inside larger ones')
        # PostgreSQL would write a float in a way of its own, while text matches a number that is written so.
        stored = json.dumps(stored) if isinstance(stored, float) else stored
        found[_text("argument's name", name)] = _text("argument", stored) if isinstance(stored, str) else stored
    return found
