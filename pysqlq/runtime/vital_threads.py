"""Threads that a process can't do without. When one dies, the main thread hears of it."""

import threading
from collections.abc import Callable

from pysqlq.execution.log_records import keeping_shard
from pysqlq.runtime.wake_up import WakeUp


class ThreadDied(Exception):
    """Its cause is the error that ended the thread."""


class VitalThreads:
    def __init__(self, wake_up: WakeUp) -> None:
        self._wake_up = wake_up
        self._death: tuple[str, BaseException] | None = None

    def start(self, name: str, target: Callable[[], object]) -> threading.Thread:
        def run() -> None:
            try:
                target()
            except BaseException as error:
                self.note_death(name, error)

        thread = threading.Thread(target=keeping_shard(run), name=name, daemon=True)
        thread.start()
        return thread

    def note_death(self, name: str, error: BaseException) -> None:
        self._death = (name, error)
        self._wake_up.send()

    def check(self) -> None:
        if self._death:
            raise ThreadDied(f"the thread {self._death[0]} died") from self._death[1]
