"""Which of a worker's jobs block in `wait` or `watch`, so that it is seen when nothing else could run there."""

import time

_LOOKS_AGAIN_WITHIN = 1.0


class Seats:
    """A worker's threads, or the jobs that its event loop may run at once."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._waits: dict[int, tuple[int, float]] = {}  # Each job has the one that it waits for, and its last look.
        self.jam_broken_at: float | None = None

    def are_all_waiting(self, job_id: int, awaited_id: int) -> bool:
        """A job calls this at each look at what it waits for."""
        self._waits[job_id] = awaited_id, time.monotonic()
        return self.are_taken()

    def are_taken(self) -> bool:
        if len(self._waits) < self._size:
            return False
        since = time.monotonic() - _LOOKS_AGAIN_WITHIN
        return sum(looked_at > since for _, looked_at in self._waits.copy().values()) >= self._size

    def awaited_from(self, job_id: int) -> set[int]:
        """The job that this one waits for, the one that that waits for, and so on."""
        found: set[int] = set()
        while (wait := self._waits.get(job_id)) and wait[0] not in found:
            found.add(job_id := wait[0])
        return found

    def leave(self, job_id: int) -> None:
        self._waits.pop(job_id, None)
