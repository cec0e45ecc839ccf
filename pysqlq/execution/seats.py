"""Which of a worker's jobs block in `wait` or `watch`, so that it is seen when nothing else could run there."""

import time

_LOOKS_AGAIN_WITHIN = 1.0


class Seats:
    """A worker's threads, or the jobs that its event loop may run at once."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._looked_at: dict[int, float] = {}
        self.jam_broken_at: float | None = None

    def are_all_waiting(self, job_id: int) -> bool:
        """A job calls this at each look at what it waits for."""
        now = self._looked_at[job_id] = time.monotonic()
        if len(self._looked_at) < self._size:
            return False
        return sum(now - at < _LOOKS_AGAIN_WITHIN for at in self._looked_at.copy().values()) >= self._size

    def leave(self, job_id: int) -> None:
        self._looked_at.pop(job_id, None)
