"""Turns tables in Solid Queue's layout into ours."""

import re
from typing import Any

from pysqlq.config.values import checked, table
from pysqlq.errors import ConfigError

_ENTRY_LISTS = ("recurring", "recurring_tasks", "recurring_jobs")
_SCHEDULERS = ("scheduler", "schedulers")
# These are the keys of a section that are no settings here, and yet are understood.
OWN_KEYS = frozenset((*_ENTRY_LISTS, *_SCHEDULERS))
# Stored schedules and batches are always looked after here, at a pace that needs no tuning.
_NEEDLESS_IN_SCHEDULER = ("dynamic_tasks_enabled", "polling_interval")
_NEEDLESS_IN_DISPATCHER = ("batch_maintenance",)


def translate_section(section: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    """Gathers recurring entries from wherever the file has them. What is not understood is left for the checks."""
    entries: dict[str, Any] = {}
    found = _without_entries(section, entries)
    for key in _SCHEDULERS:
        for scheduler in _listed(found.pop(key, None) or []):
            checked(key, lambda given: _read_scheduler(given, entries), scheduler)
    if isinstance(found.get("dispatchers"), list | dict):
        found["dispatchers"] = [_dispatcher(each, entries) for each in _listed(found["dispatchers"])]
    if isinstance(found.get("workers"), list | dict):
        found["workers"] = [_worker(each) for each in _listed(found["workers"])]
    if isinstance(found.get("database"), str) and re.fullmatch(r"\w+", found["database"]):
        notes.append(f'database "{found.pop("database")}" is passed over, as it is a name from Rails and not a URL')
    return found | ({"recurring": _entries(entries)} if entries else {})


def _entries(entries: dict[str, Any]) -> dict[str, Any]:
    """An entry whose lines are all commented out is no entry."""
    return {name: _entry(entry) for name, entry in entries.items() if entry is not None}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _without_entries(given: dict[str, Any], entries: dict[str, Any]) -> dict[str, Any]:
    for key in _ENTRY_LISTS:
        for name, entry in checked(key, table, given.get(key) or {}).items():
            if entries.setdefault(name, entry) != entry:
                raise ConfigError(f'two different recurring tasks are named "{name}"')
    return {key: value for key, value in given.items() if key not in _ENTRY_LISTS}


def _read_scheduler(scheduler: Any, entries: dict[str, Any]) -> None:
    for key, value in _without_entries(table(scheduler), entries).items():
        if isinstance(value, dict) and "schedule" in value:
            _without_entries({"recurring": {key: value}}, entries)
        elif key not in _NEEDLESS_IN_SCHEDULER:
            raise ConfigError(f'unknown key "{key:.60}"')


def _dispatcher(given: Any, entries: dict[str, Any]) -> Any:
    if not isinstance(given, dict):
        return given
    return {key: value for key, value in _without_entries(given, entries).items() if key not in _NEEDLESS_IN_DISPATCHER}


def _worker(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    found = dict(given)
    if "fibers" in found and "async_jobs" not in found:
        found["async_jobs"] = found.pop("fibers")
    return found


def _entry(entry: Any) -> Any:
    """`class` names the task, and a mapping at the end of `args` holds keyword arguments."""
    if not isinstance(entry, dict):
        return entry
    entry = {"task" if key == "class" else key: value for key, value in entry.items() if value is not None}
    if entry.get("description") == "":
        del entry["description"]
    args = list(_listed(entry.pop("args", [])))
    if args and isinstance(args[-1], dict) and "kwargs" not in entry:
        entry["kwargs"] = args.pop()
    return entry | {"args": args}
