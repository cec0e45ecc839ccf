"""Whether SQLite's write lock is held by another process, which SQLite itself does not say."""

import functools
import os

# In WAL mode the write lock is a POSIX lock on this byte of the file NAME-shm.
_WRITE_LOCK_OFFSET = 120


def is_locked_by_another_process(database: str) -> bool:
    try:
        path = f"{os.path.realpath(database)}-shm"
        descriptor = _opened(path, os.stat(path).st_ino)
    except OSError:
        return False
    try:
        os.lockf(descriptor, os.F_TEST, 1)  # It takes no lock, and passes over those of this process.
    except OSError:
        return True
    return False


@functools.cache
def _opened(path: str, _inode: int) -> int:
    """It is never closed, since closing any descriptor of a file drops all of this process's locks on it."""
    descriptor = os.open(path, os.O_RDWR)
    os.lseek(descriptor, _WRITE_LOCK_OFFSET, os.SEEK_SET)
    return descriptor
