"""The supervisor's pidfile. Its lock, not its content, says whether a supervisor runs."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pysqlq.errors import ConfigError


@contextmanager
def holding(path: Path) -> Iterator[None]:
    descriptor = _lock(path)
    try:
        os.ftruncate(descriptor, 0)
        os.write(descriptor, f"{os.getpid()}\n".encode())
        yield
    finally:
        path.unlink(missing_ok=True)
        os.close(descriptor)


def _lock(path: Path) -> int:
    # It tries again, as a reader may hold the lock for a moment, or the last owner be deleting the file.
    for _ in range(20):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o644)
        except OSError as error:
            raise ConfigError(f"the pidfile {path} can't be written: {error.strerror}") from None
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                if len(content := os.read(descriptor, 100).strip()) > 0 and not content.isdigit():
                    raise ConfigError(f"{path} holds something other than a pid, so it is not used as the pidfile")
                os.lseek(descriptor, 0, os.SEEK_SET)
                return descriptor
        except (BlockingIOError, FileNotFoundError):
            pass
        os.close(descriptor)
        time.sleep(0.01)
    raise ConfigError(f"a supervisor is already running (pid {owner(path)}, from {path})")


def owner(path: Path) -> int | None:
    """The pid of the supervisor that holds the file, if one does."""
    try:
        with path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                content = file.read(100).strip()
                return int(content) if content.isdigit() else None
    except FileNotFoundError:
        pass
    return None
