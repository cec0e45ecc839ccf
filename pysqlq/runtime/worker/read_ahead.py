"""How many jobs a worker claims beyond its idle threads, or beyond the free places on its event loop."""

import math

from pysqlq.values.records import Claim

_HORIZON = 0.02
_LONGEST_CALL = 0.03
# A worker holds no more claims than this, since all of them may have succeeded unrecorded when its host is lost.
MOST_HELD = 1000
# With half of them in each call, the threads can work through one half while the other is exchanged.
_MOST_PER_CALL = MOST_HELD // 2
_MOST_CHARACTERS_PER_CALL = 4_000_000


class ReadAhead:
    """Enough at recent speeds for the next 20 ms and the call that brings more, or the number that the user fixed."""

    def __init__(self, places: int, fixed: int | None) -> None:
        self._places = places
        self._fixed = fixed
        self._jobs = 0.0
        self._seconds = 0.0
        self._call_seconds = 0.0
        self._stalled = False
        # Asking for far more than was last given would have the database look at jobs that it can't hand out.
        self._ceiling = places

    def ran(self, jobs: int, seconds: float) -> None:
        self._jobs = self._jobs * 0.7 + jobs
        self._seconds = self._seconds * 0.7 + seconds
        self._stalled = False

    def received(self, wanted: int, claims: list[Claim], call_seconds: float) -> None:
        self._call_seconds = 0.7 * self._call_seconds + 0.3 * min(call_seconds, _LONGEST_CALL)
        if claims:
            # It falls by degrees, and not after an empty call, since another worker may have been at the same gate.
            kept = self._ceiling if len(claims) == wanted else self._ceiling * 3 // 4
            self._ceiling = max(2 * len(claims) + self._places, kept)
            characters = sum([len(claim.args) for claim in claims])
            self._ceiling = min(self._ceiling, _MOST_CHARACTERS_PER_CALL * len(claims) // (characters or 1))

    def handed_back(self) -> None:
        self._jobs = self._seconds = 0.0
        self._stalled = True

    def time_for(self, jobs: int) -> float:
        """How long that many jobs would take, one after another."""
        return jobs * self._seconds / self._jobs if self._jobs else math.inf

    def is_stocked(self, buffered: int) -> bool:
        """Whether that many jobs keep the threads busy for most of the horizon."""
        return _HORIZON / 2 < self.time_for(buffered) / self._places < math.inf

    def amount(self, buffered: int) -> int:
        if self._stalled:
            return 0
        if self._fixed is not None:
            return max(self._fixed - buffered, 0)
        horizon = _HORIZON + self._call_seconds
        target = min(self._places * horizon * self._jobs / (self._seconds or 1e-9), MOST_HELD)
        return max(min(int(target) - buffered, self._ceiling, _MOST_PER_CALL), 0)
