"""How a worker's own thread sleeps: until jobs end, a wake-up or a hint comes, or the time is up."""

from collections.abc import Callable

from pysqlq.runtime.reconnecting import ReconnectingConnection
from pysqlq.runtime.wake_up import WakeUp
from pysqlq.runtime.worker.pacing import LONGEST_SLEEP_WITH_UNSTARTED


class Sleeper:
    def __init__(self, wake_up: WakeUp, hints: ReconnectingConnection, count_unstarted: Callable[[], int]) -> None:
        self._wake_up = wake_up
        self._hints = hints
        self._count_unstarted = count_unstarted
        self._ends: list[None] = []  # This has an item for each job that has ended since `forget_ends`.
        self._wake_at = 0  # The sleep ends when there are this many.

    def job_ended(self) -> None:
        """Any thread may call this."""
        self._ends.append(None)
        if self._wake_at and len(self._ends) >= self._wake_at:
            self._wake_at = 0
            self._wake_up.send()

    def forget_ends(self) -> None:
        self._ends.clear()

    def sleep(self, timeout: float, *, for_hints: bool = False, until_done: int = 1) -> bool:
        """Returns whether the database hinted at new jobs."""
        if self._count_unstarted():  # These may have to be handed back.
            timeout = min(timeout, LONGEST_SLEEP_WITH_UNSTARTED)
        self._wake_at = until_done
        hinted = len(self._ends) < until_done and (self._hints if for_hints else self._wake_up).wait(timeout)
        self._wake_at = 0
        return bool(hinted)
