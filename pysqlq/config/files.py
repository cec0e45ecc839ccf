"""Finds and reads configuration files."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pysqlq.config.documents import Document, read_document
from pysqlq.config.folders import anchored, current_folder
from pysqlq.config.sections import recurring_in, settings_in
from pysqlq.config.settings import Settings
from pysqlq.config.values import checked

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
    notes: list[str] = []
    path = _find("PYSQLQ_CONFIG", folders, DEFAULT_FILE, *([SOLID_QUEUE_FILE] if supervising else []))
    if path:
        found = _read_settings(path, notes) | {"file": path}
    if url := os.environ.get("PYSQLQ_DATABASE_URL"):
        found["database"] = anchored(url, folders[-1])
    found |= in_code
    if supervising and (path := _find("PYSQLQ_RECURRING_SCHEDULE_FILE", folders, SOLID_QUEUE_RECURRING_FILE)):
        found["recurring"] = {**found.get("recurring", {}), **_read(path, recurring_in, notes)}
    return Settings(**found, notes=tuple(notes))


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


def _read(path: Path, pick: Callable[[Document, list[str]], dict[str, Any]], notes: list[str]) -> dict[str, Any]:
    """Errors and notes both name the file."""
    own_notes: list[str] = []
    found: dict[str, Any] = checked(str(path), lambda _: pick(read_document(path), own_notes), path)
    notes += [f"{path}: {note}" for note in dict.fromkeys(own_notes)]
    return found


def _read_settings(path: Path, notes: list[str]) -> dict[str, Any]:
    found = _read(path, settings_in, notes)
    folder = path.absolute().parent
    scheme, is_sqlite, file = (found.get("database") or "").partition(":///")
    if is_sqlite and scheme.startswith("sqlite") and file != ":memory:":
        found["database"] = f"{scheme}:///{folder / file}"
    if found.get("database"):
        found["database"] = anchored(found["database"], folder)
    if found.get("supervisor_pidfile"):
        found["supervisor_pidfile"] = str(folder / found["supervisor_pidfile"])
    return found
