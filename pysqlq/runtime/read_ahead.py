"""How many jobs a worker claims beyond its idle threads."""

_HORIZON = 0.02
_MOST_PER_CALL = 500
_MOST_BUFFERED = 1000


class ReadAhead:
    """Enough for the next 20 ms at recent speeds, or the number that the user fixed."""

    def __init__(self, threads: int, fixed: int | None) -> None:
        self._threads = threads
        self._fixed = fixed
        self._jobs = 0.0
        self._seconds = 0.0
        self._stalled = False
        # Asking for far more than was last given would have the database look at jobs that it can't hand out.
        self._ceiling = threads

    def ran(self, jobs: int, seconds: float) -> None:
        self._jobs = self._jobs * 0.7 + jobs
        self._seconds = self._seconds * 0.7 + seconds
        self._stalled = False

    def received(self, wanted: int, claims: int) -> None:
        if wanted:
            self._ceiling = max(2 * claims + self._threads, self._ceiling if claims == wanted else 0)

    def handed_back(self) -> None:
        self._jobs = self._seconds = 0.0
        self._stalled = True

    def amount(self, buffered: int) -> int:
        if self._stalled:
            return 0
        if self._fixed is not None:
            return max(self._fixed - buffered, 0)
        target = min(self._threads * _HORIZON * self._jobs / (self._seconds or 1e-9), _MOST_BUFFERED)
        return max(min(int(target) - buffered, self._ceiling, _MOST_PER_CALL), 0)
