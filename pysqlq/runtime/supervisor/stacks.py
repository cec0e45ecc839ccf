"""Where the threads of a worker are, to say where a job has hung. Each stack has its latest call last."""

import os
import re
import sys
import time
import traceback
from collections.abc import Callable

_LONGEST_WAIT = 0.5
_POLL = 0.02
_DUMPED_THREAD = re.compile(r"hread (0x[0-9a-f]+).*\n((?:  .*\n)+)")


def stacks_here() -> dict[int, str]:
    return {thread: "".join(traceback.format_stack(frame)) for thread, frame in sys._current_frames().items()}


def dumped_stacks(descriptor: int, ask: Callable[[], object]) -> dict[int, str]:
    """Reads what faulthandler writes to the file once it is asked. Nothing marks the end, but it comes quickly."""
    start = size = os.fstat(descriptor).st_size
    ask()
    for _ in range(round(_LONGEST_WAIT / _POLL)):
        time.sleep(_POLL)
        before, size = size, os.fstat(descriptor).st_size
        if start < before == size:
            break
    dump = os.pread(descriptor, size - start, start).decode(errors="replace")
    found = _DUMPED_THREAD.findall(dump)
    return {int(thread, 16): "".join(reversed(lines.splitlines(keepends=True))) for thread, lines in found}
