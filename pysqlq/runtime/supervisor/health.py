"""How a liveness probe learns a supervisor's health without the database: a file that the supervisor rewrites."""

import hashlib
import json
import logging
import os
import tempfile
import time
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
        for path in private_folder().glob(f"{site_name()}-{only_pid or '*'}.json"):
            try:
                status = json.loads(path.read_text())
                os.kill(status["pid"], 0)
                statuses.append(status)
            except (OSError, ValueError):
                path.unlink(missing_ok=True)
    if not statuses:
        return ["no supervisor that was started in this folder is running"]
    silent = [
        f"supervisor {status['pid']} has stopped responding"
        for status in statuses
        if abs(time.monotonic() - status["at"]) > _SILENT_AFTER
    ]
    return silent + [problem for status in statuses for problem in status["problems"]]
