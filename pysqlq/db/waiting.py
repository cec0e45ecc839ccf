"""Waiting on sockets, and deadlines for a driver that has none."""

import os
import select
import socket
import threading
import time
import weakref
from contextlib import suppress


def readable(timeout: float, *descriptors: int) -> list[int]:
    poller = select.poll()  # select() fails on descriptors above 1023
    for descriptor in descriptors:
        poller.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in poller.poll(max(timeout, 0) * 1000)]


class Deadline:
    """Shuts a socket if a call on it is still running at `expires`. One thread watches them all."""

    _watched: "weakref.WeakSet[Deadline]" = weakref.WeakSet()  # noqa: RUF012
    _lock = threading.Lock()
    _watching = False

    def __init__(self, descriptor: int) -> None:
        # A copy, so that a number which the driver has closed and the system reused is never shut.
        self._socket = socket.socket(fileno=os.dup(descriptor))
        self.expires: float | None = None
        self.passed = False
        weakref.finalize(self, self._socket.close)
        with Deadline._lock:
            Deadline._watched.add(self)
            if not Deadline._watching:
                threading.Thread(target=Deadline._watch, name="pysqlq-deadlines", daemon=True).start()
                Deadline._watching = True

    def close(self) -> None:
        with Deadline._lock:
            Deadline._watched.discard(self)
            self._socket.close()

    @classmethod
    def _watch(cls) -> None:
        while cls._shut_overdue():
            time.sleep(0.25)

    @classmethod
    def _shut_overdue(cls) -> bool:
        with cls._lock:
            for deadline in cls._watched:
                expires = deadline.expires
                if expires is not None and time.monotonic() > expires:
                    deadline.passed = True
                    with suppress(OSError):
                        deadline._socket.shutdown(socket.SHUT_RDWR)
            cls._watching = bool(cls._watched)
            return cls._watching

    @classmethod
    def _forget_parent(cls) -> None:
        cls._watched, cls._lock, cls._watching = weakref.WeakSet(), threading.Lock(), False


os.register_at_fork(after_in_child=Deadline._forget_parent)
