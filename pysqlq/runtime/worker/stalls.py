"""The time that jobs lose while another job holds the GIL or blocks the event loop."""

import time
from collections import deque
from typing import NamedTuple

_LATE = 0.1


class _Stall(NamedTuple):
    began: float
    ended: float
    hog: int


class Stalls:
    """Something that should run once in each period calls `beat`. A beat that comes late marks a stall."""

    def __init__(self, period: float) -> None:
        self.period = period
        self.last_beat = time.monotonic()
        self.last_job_ended = 0.0
        self._stalls: deque[_Stall] = deque(maxlen=1000)

    def beat(self, hog: int = 0) -> float:
        """hog is the job that kept the beat waiting, if that is known."""
        now = time.monotonic()
        if late := self._current(now, hog):
            self._stalls.append(late)
        self.last_beat = now
        return now

    def _current(self, now: float, hog: int) -> _Stall | None:
        due = self.last_beat + self.period
        return _Stall(due, now, hog) if now > due + _LATE else None

    def is_stalled(self) -> bool:
        return self._current(time.monotonic(), 0) is not None

    def lost_by(self, job_id: int, since: float) -> float:
        """The seconds of the stalls that the job is not known to have caused."""
        stalls = {stall.began: stall for stall in (self._current(time.monotonic(), 0), *self._stalls.copy()) if stall}
        return sum(max(stall.ended - max(stall.began, since), 0) for stall in stalls.values() if stall.hog != job_id)
