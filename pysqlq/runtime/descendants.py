"""The programs that a worker's jobs have started. A job that is stopped by force must not live on in them."""

import os
import signal
from collections import defaultdict
from contextlib import suppress
from pathlib import Path


def kill_descendants(pid: int) -> None:
    """Finds them through /proc, and so only on Linux. Call it while the process still lives."""
    children = defaultdict(list)
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            children[int(stat.read_bytes().rpartition(b") ")[2].split()[1])].append(int(stat.parent.name))
    doomed = children.pop(pid, [])
    while doomed:
        victim = doomed.pop()
        doomed += children.pop(victim, [])
        with suppress(OSError):
            os.kill(victim, signal.SIGKILL)
