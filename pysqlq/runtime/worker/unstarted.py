"""The claims that a worker holds for one lane and has not started."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from pysqlq.values.records import Claim


class UnstartedClaims:
    """The worker's own thread gives and takes back. Any thread may take the next claim to start it."""

    def __init__(self, alive_threshold: float, on_late: Callable[[], None]) -> None:
        # A worker that was suspended may have been given up for dead, so even a plain claim is good only for so long.
        self._grace = alive_threshold / 4
        self._on_late = on_late
        self._waiting: SimpleQueue[tuple[Claim, float] | None] = SimpleQueue()
        self._late: deque[Claim] = deque()
        self._given = 0
        # Each entry is when some claims came, and the value of _given after them.
        self._arrivals: deque[tuple[float, int]] = deque()
        self.count = self._waiting.qsize

    def give(self, claims: list[Claim], start_by: float) -> None:
        self._given += len(claims)
        self._arrivals.append((time.monotonic(), self._given))
        for claim in claims:
            self._waiting.put((claim, start_by))

    def next(self, *, wait: bool) -> tuple[Claim, float] | None:
        """Gives a claim with its start_by. Gives None if there is no claim, or after `end_one_wait`."""
        try:
            while item := self._waiting.get(wait):
                claim, start_by = item
                # After start_by, its place at a limit or a rate may have passed to another job.
                if time.monotonic() <= (start_by if claim.holds_slot or claim.is_timed else start_by + self._grace):
                    return item
                self._late.append(claim)
                self._on_late()
        except Empty:
            pass
        return None

    def end_one_wait(self) -> None:
        self._waiting.put(None)

    def longest_wait(self) -> float:
        """How long the oldest claim has been here."""
        started = self._given - self.count()
        while self._arrivals and self._arrivals[0][1] <= started:
            self._arrivals.popleft()
        return time.monotonic() - self._arrivals[0][0] if self._arrivals else 0.0

    def take_late(self) -> list[Claim]:
        return [self._late.popleft() for _ in range(len(self._late))]

    def take_back(self) -> list[Claim]:
        claims = []
        with suppress(Empty):
            while item := self._waiting.get_nowait():
                claims.append(item[0])
        return claims
