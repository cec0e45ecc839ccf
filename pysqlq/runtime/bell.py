"""A wake-up that is safe to ring from any thread or from a signal handler."""

import os
import weakref
from contextlib import suppress

from pysqlq.db.waiting import readable


class Bell:
    def __init__(self) -> None:
        self.descriptor, self.ringing_end = os.pipe()
        for end in (self.descriptor, self.ringing_end):
            os.set_blocking(end, False)
            weakref.finalize(self, os.close, end).atexit = False

    def ring(self) -> None:
        with suppress(BlockingIOError):
            os.write(self.ringing_end, b".")

    def clear(self) -> None:
        with suppress(BlockingIOError):
            os.read(self.descriptor, 4096)

    def wait(self, timeout: float) -> None:
        if readable(timeout, self.descriptor):
            self.clear()
