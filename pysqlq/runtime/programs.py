"""The programs that a worker's jobs have started. They must not live on beside the job's next run.

Each child of a supervisor leads a session and a process group of its own, which those programs inherit.
"""

import fcntl
import os
import signal
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path


def kill_group_when_pipe_closes(leader: int, *pipe_ends: int) -> None:
    """Has Linux kill the leader's group once either side of the pipe is gone, with no Python code needing to run."""
    if sys.platform == "linux":
        for end in pipe_ends:
            fcntl.fcntl(end, fcntl.F_SETOWN, -leader)
            fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)


def kill_programs(leader: int) -> None:
    """Kills the rest of the leader's session, and their descendants. It finds them through /proc, so only on Linux."""
    children, doomed = defaultdict(list), []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, ValueError):
            parent, _group, session = map(int, stat.read_bytes().rpartition(b") ")[2].split()[1:4])
            children[parent].append(int(stat.parent.name))
            if session == leader:
                doomed.append(int(stat.parent.name))
    while doomed:
        victim = doomed.pop()
        doomed += children.pop(victim, [])
        if victim != leader:
            with suppress(OSError):
                os.kill(victim, signal.SIGKILL)


def kill_group(leader: int) -> None:
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
