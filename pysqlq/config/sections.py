"""Picks what applies to the chosen environment out of a file, and checks it."""

import os
from collections.abc import Mapping
from typing import Any

from pysqlq.config import solid_queue
from pysqlq.config.documents import Document, chosen_environment
from pysqlq.config.housekeeping import why_needless
from pysqlq.config.quoted import unquoted
from pysqlq.config.settings import RecurringEntry, Settings, check_fields, checks_of
from pysqlq.config.values import checked, table
from pysqlq.errors import ConfigError, PysqlqError, suggest

_USUAL_SECTIONS = ("default", "development", "test", "staging", "production")


def settings_in(document: Document, notes: list[str]) -> dict[str, Any]:
    """The general settings, under those of the environment's section."""
    known = checks_of(Settings).keys() | (solid_queue.OWN_KEYS if document.is_yaml else set())
    others = {name: value for name, value in document.content.items() if name not in known}
    sections = {name: value or {} for name, value in others.items() if _is_section(document, name, value)}
    repeated = others.keys() & document.anchored
    general = {name: value for name, value in document.content.items() if name not in sections.keys() | repeated}
    found = _checked_settings(document, general, notes)
    chosen = _environment(sections)
    for name, section in sections.items():
        if name == chosen:
            own = checked(f"[{name}]", lambda part: _checked_settings(document, part, notes), section)
            for key, value in own.items():
                found[key] = {**found.get(key, {}), **value} if isinstance(value, dict) else value
        elif name not in repeated:
            _check_unused(document, name, section, notes)
    if sections and chosen not in sections and not found and document.is_yaml and not os.environ.get("PYSQLQ_ENV"):
        raise ConfigError(f"it has no section for development; choose one of {', '.join(sections)} with --env")
    return found


def recurring_in(document: Document, notes: list[str]) -> dict[str, RecurringEntry]:
    """The entries of a file that has nothing else."""
    sections = {name: value or {} for name, value in document.content.items() if _holds_entries(name, value)}
    chosen = _environment(sections)
    entries = {
        name: value
        for name, value in document.content.items()
        if name not in sections and not (name in document.anchored and _is_template(value, chosen in sections))
    }
    for name in ("recurring", "recurring_tasks", chosen):
        document.refuse_gaps(None if isinstance(sections.get(name), dict) else sections.get(name))
        entries |= checked(f"[{name}]", table, sections.get(name, {}))
    if not entries and chosen not in sections and (others := [name for name in sections if sections[name]]):
        notes.append(f"it has no recurring tasks for {chosen}, only for {', '.join(others)}; choose with --env")
    found: dict[str, RecurringEntry] = _checked_settings(document, {"recurring": entries}, notes).get("recurring", {})
    return found


def _environment(sections: Mapping[str, Any]) -> str:
    chosen = chosen_environment()
    if chosen not in sections:
        # An environment needs no section, but one that nearly names a section is a mistake.
        longer = next((f'; did you mean "{name}"?' for name in sections if name.startswith(chosen)), "")
        if hint := longer or suggest(chosen, sections):
            raise ConfigError(f'it has no section for the environment "{chosen}"{hint}')
    return chosen


def _is_section(document: Document, name: str, value: Any) -> bool:
    if name in _USUAL_SECTIONS:
        return value is None or isinstance(value, dict)
    settings = checks_of(Settings)
    if value is None:
        return document.is_yaml and not suggest(name, settings)
    return isinstance(value, dict) and (
        value.keys() <= settings.keys()
        or name == chosen_environment()
        or (document.is_yaml and "workers" in value)
        or not (suggest(name, settings) or name in document.anchored)
    )


def _holds_entries(name: str, value: Any) -> bool:
    if not isinstance(value, dict):
        return value in (None, []) or name in _USUAL_SECTIONS
    if isinstance(value.get("schedule"), str):
        return False
    has_entries = any(isinstance(item, dict) and "schedule" in item for item in value.values())
    return has_entries or not value.keys() & {*checks_of(RecurringEntry), "class"}


def _is_template(value: Any, has_section: bool) -> bool:
    """Whether an anchored value is only there to be repeated, and is no entry in its own right."""
    return has_section or not isinstance(value, dict) or "schedule" not in value


def _check_unused(document: Document, name: str, section: Any, notes: list[str]) -> None:
    """Solid Queue never looks at another environment's section, so in its files a mistake there earns only a note."""
    try:
        checked(f"[{name}]", lambda part: _checked_settings(document, part, []), section)
    except PysqlqError as error:
        if not document.is_yaml:
            raise
        notes.append(f"a section that is not in use would be refused: {error}")


def _checked_settings(document: Document, given: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    if document.is_yaml:
        document.refuse_gaps({key: value for key, value in given.items() if key == "database"})
        given = solid_queue.translate_section(given, notes)
    if isinstance(entries := given.get("recurring"), dict):
        needless = {name: why for name, entry in entries.items() if (why := why_needless(entry))}
        notes += [f'recurring task "{name}" is passed over, as {why}' for name, why in needless.items()]
        given = given | {"recurring": {name: entry for name, entry in entries.items() if name not in needless}}
    document.refuse_gaps(given)
    return check_fields(Settings, unquoted(given))
