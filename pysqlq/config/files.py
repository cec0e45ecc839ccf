"""Finds and reads configuration files."""

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pysqlq.config import solid_queue
from pysqlq.config.folders import anchored, current_folder
from pysqlq.config.settings import RecurringEntry, Settings, check_fields, checks_of
from pysqlq.config.values import checked, table
from pysqlq.errors import ConfigError, suggest

DEFAULT_FILE = Path("pysqlq.toml")
SOLID_QUEUE_FILE = Path("config/queue.yml")
SOLID_QUEUE_RECURRING_FILE = Path("config/recurring.yml")


def load_settings(in_code: Mapping[str, Any], *, supervising: bool = False, folders: Sequence[Path] = ()) -> Settings:
    """The file, then the environment, then values given in code (already checked).

    Only a supervisor's commands look for Solid Queue's files and for a file of recurring tasks.
    Files are looked for in each of the folders, by default the current one. A URL in the environment is relative to
    the last.
    """
    folders = folders or [current_folder()]
    found: dict[str, Any] = {}
    path = _find("PYSQLQ_CONFIG", folders, DEFAULT_FILE, *([SOLID_QUEUE_FILE] if supervising else []))
    if path:
        found = checked(str(path), _read_settings, path) | {"file": path}
    if url := os.environ.get("PYSQLQ_DATABASE_URL"):
        found["database"] = anchored(url, folders[-1])
    found |= in_code
    if supervising and (path := _find("PYSQLQ_RECURRING_SCHEDULE_FILE", folders, SOLID_QUEUE_RECURRING_FILE)):
        found["recurring"] = {**found.get("recurring", {}), **checked(str(path), _read_recurring, path)}
    return Settings(**found)


def settings_file(folder: Path) -> Path | None:
    """The file that a client which was made in this folder reads, if it exists."""
    path = _find("PYSQLQ_CONFIG", [folder], DEFAULT_FILE)
    return path.absolute() if path and path.exists() else None


def _find(variable: str, folders: Sequence[Path], *defaults: Path) -> Path | None:
    named = os.environ.get(variable)
    here = current_folder()
    # Messages name a file in the current folder as briefly as the user did.
    paths = [
        name if folder == here else folder / name
        for folder in folders
        for name in ([Path(named)] if named else defaults)
    ]
    return next((path for path in paths if path.exists()), paths[0] if named else None)


def _is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yml", ".yaml")


def _parse(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        if "\0" in text:
            raise ConfigError("it has NUL characters, as UTF-16 does; save it as UTF-8")
        if space := re.search(r"(?m)^[^#'\"\n]*\xa0", text):
            raise ConfigError(f"line {text.count(chr(10), 0, space.end()) + 1} has a no-break space; type a plain one")
        return table(solid_queue.parse_yaml(text) if _is_yaml(path) else tomllib.loads(text))
    except OSError as error:
        raise ConfigError(f"it can't be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError("it is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"it is not valid TOML: {error}") from None


def _environment(sections: Mapping[str, Any]) -> str:
    chosen = os.environ.get("PYSQLQ_ENV") or "development"
    if chosen not in sections:
        # An environment needs no section, but one that nearly names a section is a mistake.
        longer = next((f'; did you mean "{name}"?' for name in sections if name.startswith(chosen)), "")
        if hint := longer or suggest(chosen, sections):
            raise ConfigError(f'it has no section for the environment "{chosen}"{hint}')
    return chosen


def _read_settings(path: Path) -> dict[str, Any]:
    document = _parse(path)
    known = checks_of(Settings)
    sections = {
        name: checked(f"[{name}]", lambda section: check_fields(Settings, section), document.pop(name) or {})
        for name in list(document)
        if name not in known and _is_section(name, document[name])
    }
    found = check_fields(Settings, document)
    for key, value in sections.get(_environment(sections), {}).items():
        found[key] = {**found.get(key, {}), **value} if isinstance(value, dict) else value
    if sections and not found and _is_yaml(path) and not os.environ.get("PYSQLQ_ENV"):
        raise ConfigError(f"it has no section for development; choose one of {', '.join(sections)} with --env")

    folder = path.absolute().parent
    scheme, is_sqlite, file = (found.get("database") or "").partition(":///")
    if is_sqlite and scheme.startswith("sqlite") and file != ":memory:":
        found["database"] = f"{scheme}:///{folder / file}"
    if found.get("database"):
        found["database"] = anchored(found["database"], folder)
    if found.get("supervisor_pidfile"):
        found["supervisor_pidfile"] = str(folder / found["supervisor_pidfile"])
    return found


def _is_section(name: str, value: Any) -> bool:
    if name in ("default", "development", "test", "staging", "production"):
        return value is None or isinstance(value, dict)
    return isinstance(value, dict) and (
        value.keys() <= checks_of(Settings).keys() or not suggest(name, checks_of(Settings))
    )


def _read_recurring(path: Path) -> dict[str, RecurringEntry]:
    document = _parse(path)
    entry_keys = {*checks_of(RecurringEntry), "class"}
    sections = {
        name: document.pop(name) or {}
        for name, value in list(document.items())
        if value is None or (isinstance(value, dict) and not value.keys() & entry_keys)
    }
    entries = {**document, **sections.get("recurring", {}), **sections.get(_environment(sections), {})}
    if _is_yaml(path):
        entries = {name: solid_queue.translate_entry(entry) for name, entry in entries.items()}
    found: dict[str, RecurringEntry] = check_fields(Settings, {"recurring": entries})["recurring"]
    return found
