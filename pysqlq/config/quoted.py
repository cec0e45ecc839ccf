"""Numbers and flags that a file has in quotes, as a template or a cautious writer leaves them."""

import dataclasses
import re
from typing import Any, get_args

from pysqlq.config.settings import DispatcherSettings, QueueAttributes, RecurringEntry, Settings, WorkerSettings

_LISTS = {"workers": WorkerSettings, "dispatchers": DispatcherSettings}
_TABLES = {"recurring": RecurringEntry, "queue_attributes": QueueAttributes}
_NUMBER = re.compile(r"[+-]?\d{1,20}(\.\d+)?", re.ASCII)


def unquoted(given: Any, cls: Any = Settings) -> Any:
    """Only settings that take a number or a flag change, so a queue named "7" and a job's arguments stay text."""
    if not isinstance(given, dict):
        return given
    kinds = {field.name: {field.type, *get_args(field.type)} for field in dataclasses.fields(cls)}
    found = dict(given)
    for key, value in given.items():
        if key in _LISTS and isinstance(value, list):
            found[key] = [unquoted(item, _LISTS[key]) for item in value]
        elif key in _LISTS:
            found[key] = unquoted(value, _LISTS[key])
        elif key in _TABLES and isinstance(value, dict):
            found[key] = {name: unquoted(item, _TABLES[key]) for name, item in value.items()}
        elif isinstance(value, str) and kinds.get(key, set()) & {int, float, bool}:
            found[key] = _scalar(value)
    return found


def _scalar(text: str) -> Any:
    if number := _NUMBER.fullmatch(text.strip()):
        return float(text) if number[1] else int(text)
    return {"true": True, "false": False}.get(text.strip().lower(), text)
