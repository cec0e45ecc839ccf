"""How a liveness probe learns a supervisor's health without the database: a file that the supervisor rewrites."""

import hashlib
import json
import logging
import os
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

log = logging.getLogger("pysqlq")

_REFRESH = 2.0
_SILENT_AFTER = 15.0


def private_folder() -> Path:
    folder = Path(tempfile.gettempdir()) / f"pysqlq-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise PermissionError(f"{folder} belongs to another user")
    return folder


def site_name() -> str:
    """Supervisors are found by the folder that they were started in."""
    return hashlib.sha256(os.fsencode(os.getcwd())).hexdigest()[:16]


def note_user(uid: int) -> None:
    """Tells this user's probes that the supervisor runs as another. No other user's files are believed."""
    (private_folder() / f"{site_name()}.user.{uid}").touch()


def _folders_to_probe() -> Iterator[Path]:
    yield (own := private_folder())
    for note in own.glob(f"{site_name()}.user.*"):
        uid = int(note.suffix[1:])
        for parent in {own.parent, Path("/tmp")}:  # A user who can't write to our TMPDIR falls back to /tmp.
            with suppress(OSError):
                found = (folder := parent / f"pysqlq-{uid}").lstat()
                if stat.S_ISDIR(found.st_mode) and found.st_uid == uid:
                    yield folder


class HealthFile:
    def __init__(self) -> None:
        self._name = f"{site_name()}-{os.getpid()}.json"
        self._written: tuple[float, list[str] | None] = (0.0, None)
        self._warned = False

    def update(self, problems: list[str]) -> None:
        now = time.monotonic()
        if problems == self._written[1] and now < self._written[0] + _REFRESH:
            return
        self._written = (now, problems)
        try:
            draft = private_folder() / f"{self._name}.new"
            draft.write_text(json.dumps({"pid": os.getpid(), "at": now, "problems": problems}))
            draft.replace(private_folder() / self._name)
        except OSError as error:
            if not self._warned:
                log.warning("`check --local` won't work, as the health file can't be written: %s", error)
            self._warned = True

    def remove(self) -> None:
        with suppress(OSError):
            (private_folder() / self._name).unlink()


def local_problems(only_pid: int | None = None) -> list[str]:
    """Empty if a supervisor started in this folder runs, and all is well with every such one."""
    statuses = []
    with suppress(OSError):
        pattern = f"{site_name()}-{only_pid or '*'}.json"
        for path in (path for folder in _folders_to_probe() for path in folder.glob(pattern)):
            try:
                status = json.loads(path.read_text())
                os.kill(status["pid"], 0)
                statuses.append(status)
            except (OSError, ValueError):
                if path.parent == private_folder():
                    path.unlink(missing_ok=True)
    if not statuses:
        return ["no supervisor that was started in this folder is running"]
    silent = [
        f"supervisor {status['pid']} has stopped responding"
        for status in statuses
        if abs(time.monotonic() - status["at"]) > _SILENT_AFTER
    ]
    return silent + [problem for status in statuses for problem in status["problems"]]
