"""A wake-up that is safe to send from any thread or from a signal handler."""

import os
import weakref
from contextlib import suppress

from pysqlq.db.waiting import readable


class WakeUp:
    def __init__(self) -> None:
        self.descriptor, self.sending_end = os.pipe()
        for end in (self.descriptor, self.sending_end):
            os.set_blocking(end, False)
            weakref.finalize(self, os.close, end).atexit = False

    def send(self) -> None:
        with suppress(BlockingIOError):
            os.write(self.sending_end, b".")

    def clear(self) -> None:
        with suppress(BlockingIOError):
            os.read(self.descriptor, 4096)

    def wait(self, timeout: float) -> None:
        if readable(timeout, self.descriptor):
            self.clear()
